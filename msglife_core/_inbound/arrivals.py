"""A page of new events with all that the store knows of them, and storing where they go."""

from collections import defaultdict

from attrs import Factory, define

from .._model.event import DropReason, Event, EventKind
from .._outbound.echoes import notice_key
from .._plugins.account import Account
from .._store import inbox, intents, questions, signals, state, threads, turns
from .._store.inbox import Entry, Sorted
from .._store.questions import Asked, Reply
from .._store.retention import KEYS_KEPT
from .._store.signals import Signal, Topic
from .._store.state import Kind
from .._store.threads import Thread
from .._store.turns import NewTurn
from .._store.work import Transaction
from .answers import clicked_tag
from .options import ServeOptions
from .referents import completed

PAGE = 200


@define
class Arrivals:
    """Events that are not yet sorted, oldest first."""

    entries: list[Entry]
    clicked: dict[str, Asked] = Factory(dict)
    open_questions: dict[Thread, list[Asked]] = Factory(dict)
    question_messages: dict[str, tuple[str, ...]] = Factory(dict)
    """By tag, the ids of the messages that put the open questions."""
    gathering: defaultdict[Thread, list[NewTurn]] = Factory(lambda: defaultdict(list))
    followed: set[Thread] = Factory(set)
    unchanged_edits: dict[int, bool] = Factory(dict)
    """By the id of an edit that changes no words, whether the last version addressed the bot."""
    failure_notices: set[int] = Factory(set)
    has_new_state: bool = False
    """Another process has changed the channel's state, perhaps along with these events."""

    def open_near(self, event: Event, thread: Thread) -> tuple[list[Asked], list[Asked]]:
        """The open questions in the event's thread, and those in its chat's main line."""
        *own, main_line = (self.open_questions.get(each, []) for each in _near(event, thread))
        here = [asked for questions in own for asked in questions]
        return (here, main_line) if thread.name else (here + main_line, [])


@define
class Plan:
    """Where each of a page of events goes."""

    events: list[Sorted] = Factory(list)
    turns: dict[int, NewTurn] = Factory(dict)
    """The turns that are new, or have changed."""
    replies: dict[str, tuple[Asked, Reply]] = Factory(dict)
    interrupts: list[tuple[Thread, int, str | None]] = Factory(list)
    """Each is a thread, the id of the event that interrupts it, and a command's sender."""
    commands_without_thread: set[int] = Factory(set)
    """The interrupts that could not be given in a thread, and so may be meant for any."""
    dead: dict[int, tuple[Thread, str]] = Factory(dict)
    """Events that the channel failed to judge, and why."""
    deletions: list[Entry] = Factory(list)


def followable_thread(account: Account, event: Event) -> Thread | None:
    """The thread in which, once the bot has answered, nobody need address it again."""
    if event.is_group and event.thread and account.follows_threads and not event.is_private:
        return Thread(account.name, event.conversation, inbox.indexable(event.thread))
    return None


def _near(event: Event, thread: Thread) -> list[Thread]:
    """The event's own thread, even if `scope` has changed since a question was put there."""
    names = [inbox.indexable(event.thread), ""] if event.thread else [""]
    return [Thread(thread.account, thread.conversation, name) for name in names]


def read(account: Account, options: ServeOptions, now: float, tx: Transaction) -> Arrivals:
    name = account.name
    found = Arrivals(inbox.unsorted(tx, name, PAGE))
    places, in_groups, tags = dict[Thread, None](), set[Thread](), set[str]()
    has_replies = False
    for index, entry in enumerate(found.entries):
        if entry.event.kind in options.events:
            entry = found.entries[index] = completed(tx, name, entry)
        event = entry.event
        thread = options.thread_of(name, event)
        if event.kind is EventKind.MESSAGE:
            places.update(dict.fromkeys(_near(event, thread)))
            has_replies |= bool(event.reply_to or event.thread)
        elif tag := clicked_tag(event):
            tags.add(tag)
        elif event.kind is EventKind.EDIT:
            for detail in inbox.same_version_before(tx, name, entry):
                found.unchanged_edits[entry.id] = detail != DropReason.NOT_ADDRESSED
        if followable := followable_thread(account, event):
            in_groups.add(followable)
        if event.sender.is_bot and not event.is_own:
            key = notice_key(account.plugin_name, event.conversation, event.message_id)
            if state.any_account_has(tx, Kind.NOTICE, key):
                found.failure_notices.add(entry.id)

    if found.entries and "handle_webhook" in account.channel.hooks:
        found.has_new_state = signals.is_unread(tx, name, Topic.STATE)
    found.clicked = questions.by_tags(tx, tags)
    found.open_questions = questions.open_in(tx, places)
    if has_replies:
        keys = {
            (name, a.question.key): a.tag for each in found.open_questions.values() for a in each
        }
        for intent in intents.by_keys(tx, list(keys)).values():
            tag = keys[name, intent.key or ""]
            found.question_messages[tag] = intent.result().receipt.platform_message_ids
    for turn in turns.gathering_in(tx, places):
        found.gathering[turn.thread].append(turn)
    found.followed = threads.answered_since(tx, in_groups, now - KEYS_KEPT)
    found.followed |= turns.being_answered(tx, in_groups - found.followed)
    return found


def store(account: str, plan: Plan, now: float, tx: Transaction) -> list[int] | None:
    """Store the plan, and return the turns that it interrupts. A stale plan gives None."""
    ids = [event.id for event in plan.events]
    is_current = (
        inbox.are_unsorted(tx, ids)
        and turns.are_gathering(tx, list(plan.turns.keys() - ids))
        and not questions.decided_among(tx, plan.replies)
    )
    if not is_current:
        return None
    inbox.sort(tx, plan.events)
    for deletion in plan.deletions:
        inbox.take_back(tx, account, deletion)
    details = {event.detail for event in plan.events}
    for reason in inbox.FROM_STRANGERS:
        if reason in details:
            inbox.forget_older_strangers(tx, account, reason)
    turns.save_new(tx, plan.turns.values(), now)
    turns.promote(tx, dict.fromkeys(turn.thread for turn in plan.turns.values()), now)
    for id, (thread, why) in plan.dead.items():
        turns.save_dead(tx, id, thread, why, now)
    for tag, (_, reply) in plan.replies.items():
        questions.answer(tx, tag, reply)
    woken = turns.end_waits(tx, [asked.turn for asked, _ in plan.replies.values()], now)
    for foreign in (thread for thread in woken if thread.account != account):
        signals.leave(tx, [*turns.signals_for(foreign), Signal(foreign.account, Topic.ANSWER)])
    interrupted = []
    for thread, by, commander in plan.interrupts:
        if running := turns.interrupt(tx, thread, by):
            interrupted.append(running)
        elif commander:
            turns.interrupt_suspended(tx, thread, commander, now)
            if by in plan.commands_without_thread:
                theirs = turns.threads_busy_for(tx, thread, commander)
                interrupted += filter(None, (turns.interrupt(tx, each, by) for each in theirs))
    if interrupted or plan.replies:
        # The handlers that must hear of these may run in another process.
        tx.announce()
    return interrupted
