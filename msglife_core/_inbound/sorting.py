"""Deciding of each new event whether it is dropped, answers a question, or goes into a turn."""

from attrs import evolve

from .._model.errors import MsglifeError
from .._model.event import ON_REQUEST, DropReason, Event, EventKind, is_said_in_chat
from .._model.part import DUPLICATE_MARK, FAILURE_NOTICE
from .._plugins.account import Account
from .._plugins.context import Context, Echoes
from .._store import codec, inbox
from .._store.inbox import Entry, Sorted
from .._store.questions import Asked, Reply
from .._store.state import Kind
from .._store.state_cache import StateCache
from .._store.threads import Thread
from .._store.turns import NewTurn
from .._text.clean import is_blank
from .answers import clicked_tag, extended, meant_by, reply_in
from .arrivals import Arrivals, Plan, followable_thread
from .grouping import Gathering
from .options import ServeOptions

# Bots that fall silent for this long get a new budget.
_LOOP_FORGOTTEN_AFTER = 10 * 60
_WORDLESS = ON_REQUEST | {EventKind.STOP}


def is_empty(event: Event) -> bool:
    """Whether the event holds nothing for a handler that takes only the usual kinds."""
    return event.kind in _WORDLESS or (
        not event.media
        and event.kind is not EventKind.CLICK
        and is_blank(event.text + event.quoted)
    )


def _is_new_message(event: Event) -> bool:
    return event.kind is EventKind.MESSAGE and is_said_in_chat(event)


class Sorter:
    """Sorts one page of events, in order. It changes nothing until its `plan` is stored."""

    def __init__(
        self,
        account: Account,
        context: Context,
        options: ServeOptions,
        echoes: Echoes,
        cache: StateCache,
        arrivals: Arrivals,
    ) -> None:
        self.plan = Plan()
        self.clicks: list[tuple[Event, bool]] = []
        """The page's clicks, each with whether it starts a turn."""
        self._account = account
        self._context = context
        self._options = options
        self._echoes = echoes
        self._arrivals = arrivals
        self._now = context.clock.now()
        self._restored_at = cache[Kind.RESTORE].get("at", 0)
        self._stored_bot_turns = cache[Kind.LOOP]
        self._bot_turns: dict[str, int] = {}
        for entry in arrivals.entries:
            thread = options.thread_of(account.name, entry.event)
            try:
                self.plan.events.append(self._sort(entry, thread))
            except MsglifeError as error:
                # A channel that cannot judge an event must not block the events behind it.
                self.plan.events.append(Sorted(entry.id, entry.id))
                self.plan.dead[entry.id] = thread, str(error)
            if entry.event.kind is EventKind.CLICK:
                self.clicks.append((entry.event, entry.id in self.plan.turns))

    def note_plan_stored(self) -> None:
        until = self._now + _LOOP_FORGOTTEN_AFTER
        for conversation, spent in self._bot_turns.items():
            if spent:
                self._stored_bot_turns.put(conversation, (spent, until), expires_at=until)
            else:
                self._stored_bot_turns.pop(conversation, None)

    def _sort(self, entry: Entry, thread: Thread) -> Sorted:
        event = entry.event
        if event.kind is EventKind.DELETED:
            self.plan.deletions.append(entry)
        if reason := self._refusal_of_anybody(entry):
            if reason is DropReason.NO_CONTENT and event.kind is EventKind.EDIT:
                self.plan.deletions.append(entry)
            return Sorted(entry.id, None, reason)
        is_allowed = self._account.allows(event.sender)
        if event.kind in _WORDLESS:
            if reason := self._refusal(entry, is_allowed):
                return Sorted(entry.id, None, reason)
            return self._place_wordless(entry, thread)
        is_interrupt = is_allowed and self._options.is_interrupt(event)
        if not is_interrupt and (asker := self._take_answer(entry, thread, is_allowed)):
            return Sorted(entry.id, asker, inbox.ANSWER)
        if reason := self._refusal(entry, is_allowed):
            return Sorted(entry.id, None, reason)
        return self._place_in_turn(entry, thread, is_interrupt)

    def _refusal_of_anybody(self, entry: Entry) -> DropReason | None:
        """The reasons to drop an event that hold even if it would answer a question."""
        event = entry.event
        if event.unreadable:
            return DropReason.UNREADABLE
        if event.is_own:
            return DropReason.ECHO
        is_wordless = event.kind in _WORDLESS
        if not is_wordless and self._account.channel.is_echo(event, self._echoes, self._context):
            return DropReason.ECHO
        # This comes before `allow_bots`, or two bots would trade failure notices for ever.
        if event.origin == FAILURE_NOTICE:
            return DropReason.FAILURE_NOTICE
        is_wanted = event.kind is EventKind.STOP or event.kind in self._options.events
        if not is_wanted if is_wordless else is_empty(event):
            return DropReason.NO_CONTENT
        if event.sender.is_bot:
            # Where a platform has no origin tag, a failure notice is known by its id if its bot
            # shares this store, and otherwise by its words.
            words = event.text.strip().removesuffix(DUPLICATE_MARK).rstrip()
            is_apology = bool(words) and words == self._options.failure_notice
            if not is_wordless and (is_apology or entry.id in self._arrivals.failure_notices):
                return DropReason.FAILURE_NOTICE
            if not self._account.options.allow_bots:
                return DropReason.BOT
        return None

    def _refusal(self, entry: Entry, is_allowed: bool) -> DropReason | None:
        event = entry.event
        if not is_allowed:
            is_listed = event.sender.id in (self._account.options.allow_from or ())
            return DropReason.UNVERIFIED if is_listed else DropReason.NOT_ALLOWED
        if event.kind is EventKind.CLICK:
            return None if clicked_tag(event) is None else DropReason.STALE_ANSWER
        # The same words may now mention the bot, if they did not before.
        if self._arrivals.unchanged_edits.get(entry.id):
            return DropReason.UNCHANGED
        if event.sent_at and event.sent_at < self._restored_at:
            return DropReason.BEFORE_RESTORE
        return None

    def _take_answer(self, entry: Entry, thread: Thread, is_allowed: bool) -> int | None:
        """If the event answers an open question, return the turn that asked it."""
        event, arrivals = entry.event, self._arrivals
        if tag := clicked_tag(event):
            candidates = [arrivals.clicked[tag]] if tag in arrivals.clicked else []
        elif arrivals.open_questions and _is_new_message(event):
            here, main_line = arrivals.open_near(event, thread)
            for asked in (*here, *main_line):
                so_far = self._reply_to(asked)
                if so_far and (reply := extended(so_far, entry, self._now)):
                    self.plan.replies[asked.tag] = asked, reply
                    return asked.turn
            candidates = meant_by(event, here, main_line, arrivals.question_messages)
        else:
            return None
        for asked in candidates:
            question = asked.question
            is_open = asked.state == "open" and not self._reply_to(asked)
            # A click's chat is not compared, since a platform may have renumbered it.
            is_here = asked.thread.account == thread.account and entry.id > asked.after_event
            is_trusted = is_allowed or (question.admits_who and event.sender.is_verified)
            may_answer = is_open and is_here and is_trusted and event.sender.id in question.who
            if may_answer and (reply := reply_in(entry, question, self._now)):
                self.plan.replies[asked.tag] = asked, reply
                return asked.turn
        return None

    def _reply_to(self, asked: Asked) -> Reply | None:
        return self.plan.replies.get(asked.tag, (asked, asked.reply))[1]

    def _place_wordless(self, entry: Entry, thread: Thread) -> Sorted:
        """Place a reaction, a deletion or the like. It joins no other turn and ends no burst."""
        event = entry.event
        if event.kind is EventKind.STOP:
            # A draft has its turn's id, so a late press cannot stop a later turn.
            is_named = event.text.isdecimal() and len(event.text) <= len(str(entry.id))
            before = min(int(event.text) + 1, entry.id) if is_named else entry.id
            self.plan.interrupts.append((thread, before, None))
            return Sorted(entry.id, None, DropReason.STOP_BUTTON)
        if not self._spend_loop_budget(event):
            return Sorted(entry.id, None, DropReason.LOOP_BUDGET)
        self.plan.turns[entry.id] = NewTurn(entry.id, thread, needs_owner=self._needs_owner(event))
        return Sorted(entry.id, entry.id)

    def _place_in_turn(self, entry: Entry, thread: Thread, is_interrupt: bool) -> Sorted:
        event = entry.event
        is_addressed = self._is_addressed(entry)
        turn, gathering = None, None
        if _is_new_message(event) and not is_interrupt:
            turn, gathering = self._gather(entry, thread)
        quiet = gathering.quiet_needed(self._options.debounce) if gathering else 0
        if not (is_addressed or turn or quiet):
            return Sorted(entry.id, None, DropReason.NOT_ADDRESSED)
        is_admitted_now = is_addressed and (turn is None or turn.refusal)
        if is_admitted_now and not self._spend_loop_budget(event):
            return Sorted(entry.id, None, DropReason.LOOP_BUDGET)

        if turn is None:
            self._end_bursts(thread)
            turn = NewTurn(
                entry.id, thread, refusal=DropReason.NOT_ADDRESSED, is_urgent=is_interrupt
            )
            if quiet:
                self._arrivals.gathering[thread].append(turn)
        if is_addressed:
            turn.refusal = None
            if followed := followable_thread(self._account, event):
                self._arrivals.followed.add(followed)
        turn.needs_owner = turn.needs_owner or self._needs_owner(event)
        turn.gathering, turn.due_at = (
            (codec.dump(gathering), self._now + quiet) if quiet else (None, 0)
        )
        self.plan.turns[turn.id] = turn
        if is_interrupt:
            # Only a command also ends its sender's suspended turns. A function may call every
            # message an interrupt, and would then end every long wait.
            commander = None if callable(self._options.interrupt) else event.sender.id
            self.plan.interrupts.append((thread, entry.id, commander))
            if event.is_command and not event.thread:
                self.plan.commands_without_thread.add(entry.id)
        return Sorted(entry.id, turn.id)

    def _gather(self, entry: Entry, thread: Thread) -> tuple[NewTurn | None, Gathering | None]:
        """The turn that the event joins, if any, and what its turn then knows of its events."""
        event = entry.event
        for turn in reversed(self._arrivals.gathering.get(thread, ())):
            if turn.gathering:
                gathering = codec.load(turn.gathering, Gathering)
                if gathering.takes(event, entry.received_at):
                    return turn, gathering.with_event(event, entry.received_at)
        is_in_burst = bool(self._options.debounce)
        if not (is_in_burst or event.album or event.continues):
            return None, None
        gathering = Gathering(sender=event.sender, thread=event.thread, is_in_burst=is_in_burst)
        return None, gathering.with_event(event, entry.received_at)

    def _end_bursts(self, thread: Thread) -> None:
        """Something else has been said, so only the rest of an album or a text can still join."""
        for turn in self._arrivals.gathering.get(thread, ()):
            if turn.gathering and (gathering := codec.load(turn.gathering, Gathering)).is_in_burst:
                gathering = evolve(gathering, is_in_burst=False)
                turn.gathering = codec.dump(gathering) if gathering.quiet_needed(0) else None
                self.plan.turns[turn.id] = turn

    def _needs_owner(self, event: Event) -> bool:
        """Two consoles that share a store may well be two different programs."""
        return event.has_callback or self._account.channel.profile.is_local

    def _is_addressed(self, entry: Entry) -> bool:
        event, arrivals = entry.event, self._arrivals
        if not event.is_group or not is_said_in_chat(event):
            return True
        is_followed = followable_thread(self._account, event) in arrivals.followed
        if is_followed and entry.id not in arrivals.unchanged_edits:
            return True
        return self._account.channel.is_addressed(event, self._context)

    def _spend_loop_budget(self, event: Event) -> bool:
        """A bot's turn spends the conversation's budget, and a person's restores it."""
        conversation = event.conversation
        spent, until = self._stored_bot_turns.get(conversation, (0, 0))
        spent = self._bot_turns.get(conversation, spent if until > self._now else 0)
        if event.sender.is_bot:
            if spent >= self._account.options.loop_budget:
                return False
            self._bot_turns[conversation] = spent + 1
        elif spent:
            self._bot_turns[conversation] = 0
        return True
