"""Upserts: several intents that are wordings of one message.

Each upsert only adds an intent, so it can neither disturb a call nor lock a row that the owner
needs. The owner collapses them as it comes to them.
"""

from functools import partial

from attrs import evolve

from .._model.intent import Intent, State
from .._model.part import Operation, Part, Sent
from .._rules import outcomes
from .._rules.clock_steps import has_clock_stepped
from .._runtime.clock import Clock
from .._runtime.moments import moment_on
from .._store import intents
from .._store.owned import OwnedStore
from .._store.work import Transaction
from .new_intents import removal_key
from .record import Recorder, Superseded

_PAGE = 200
_CHANGES = (Operation.EDIT, Operation.DELETE)
_MAY_BE_SHOWN = (State.SENT, State.HELD, State.ABANDONED)


class Wordings:
    """Decides, just before its call, what a wording says and whether it is a send or an edit."""

    def __init__(
        self, store: OwnedStore, recorder: Recorder, clock: Clock, lands_within: float
    ) -> None:
        self._store = store
        self._recorder = recorder
        self._clock = clock
        self._lands_within = lands_within

    async def bind(self, intent: Intent) -> Intent | None:
        """The intent as it is now to go. None if it needs no call, and has been settled."""
        # A part that stands in for a refused one has a new serial, and must stay as it is.
        if not intent.progress.is_recallable or intent.part.serial:
            return intent
        newest, shown, is_certain = await self._store.read(partial(_neighbours, intent))
        assert intent.id
        if shown and shown.id and shown.id > intent.id:
            await self._recorder.record(
                intent, outcomes.outdate(intent.progress, self._clock.now())
            )
            return None
        # This intent takes the newest words but keeps its place in the queue. When the newest
        # intent's turn comes, its words are already shown.
        if newest.id != intent.id:
            await self._outdate_between(intent, newest)
        part = evolve(newest.parts[0], operation=Operation.SEND, target=None, is_copy=False)
        if shown is None:
            return evolve(intent, parts=(part,))
        if (id := _message_id(shown)) is None:
            progress = evolve(intent.progress, replaces=shown.progress.replaces)
            return evolve(intent, parts=(evolve(part, is_copy=True),), progress=progress)
        if is_certain and shown.parts and _says(shown.parts[0]) == _says(part):
            now = self._clock.now()
            progress = outcomes.succeed(intent, Sent(id), now, "the message says this already")
            # The next wording is compared with this one's words, so they must be those shown.
            taken = evolve(part, operation=intent.part.operation, target=intent.part.target)
            await self._recorder.record(intent, progress, [taken])
            return None
        if not is_certain and await self._store.read(partial(_is_being_removed, intent, id)):
            return evolve(intent, parts=(part,))
        edit = evolve(part, operation=Operation.EDIT, target=id)
        return evolve(intent, parts=(edit,), progress=evolve(intent.progress, replaces=id))

    async def bind_correction(self, correction: Intent) -> Intent | None:
        """With the words of the message's last edit. None if the edit in doubt has the same."""
        if not correction.progress.is_recallable:
            return correction
        at, attempts = moment_on(self._clock), correction.progress.attempts
        if not attempts.count and has_clock_stepped(attempts, at):
            # It may have come due too soon, so its wait starts again.
            later = outcomes.reschedule(correction.progress, at.now, at.now + self._lands_within)
            attempts = evolve(attempts, clock_lead=at.lead, boot=at.boot)
            await self._recorder.record(correction, evolve(later, attempts=attempts))
            raise Superseded
        last = await self._store.read(partial(_last_change, correction))
        if last is None or last.operation is not Operation.EDIT:
            return None
        # From its first attempt on, it holds the last edit's words instead.
        if not attempts.count and _says(last) == _says(correction.part):
            return None
        return evolve(correction, parts=(last,))

    async def _outdate_between(self, first: Intent, last: Intent) -> None:
        read, after = (
            partial(intents.waiting_wordings, of=first, before=last.id, limit=_PAGE),
            first.id,
        )
        while page := await self._store.read(partial(read, after=after)):
            now, after = self._clock.now(), page[-1].id
            waiting = (each for each in page if each.progress.is_recallable)
            await self._recorder.record_all(
                [(i, outcomes.outdate(i.progress, now)) for i in waiting]
            )


def may_be_shown(tx: Transaction, wording: Intent) -> bool:
    """Whether an earlier wording, which takes the newest words, has gone with this one's."""
    assert wording.upsert_key
    where = wording.account, wording.conversation, wording.upsert_key
    underway = State.PENDING, State.SENDING, State.UNKNOWN_AFTER_SEND
    earlier = [intents.last_wording(tx, *where, *underway, *_MAY_BE_SHOWN)]
    failed_late = intents.last_wording(tx, *where, State.FAILED)
    if failed_late and failed_late.progress.is_in_doubt:
        earlier.append(failed_late)
    words = _says(wording.parts[0])
    return any(each and each.parts and _says(each.parts[0]) == words for each in earlier)


def _last_change(correction: Intent, tx: Transaction) -> Part | None:
    """What last edited, deleted or replaced its message: an upsert, or the caller's own call."""
    target = correction.part.target
    assert target
    where = correction.account, correction.conversation
    recent, _ = intents.page_with(tx, *where, [target], range(2**62))
    for each in sorted(recent, key=lambda each: each.id or 0, reverse=True):
        if each.parts and each.progress.state in _MAY_BE_SHOWN:
            part = each.parts[0]
            is_change = part.target == target and part.operation in _CHANGES
            if is_change or each.progress.replaces == target:
                return part
    return None


def _neighbours(intent: Intent, tx: Transaction) -> tuple[Intent, Intent | None, bool]:
    """The newest wording that waits, the newest that may be in the chat, and whether it must be."""
    assert intent.upsert_key
    where = intent.account, intent.conversation, intent.upsert_key
    newest = intents.last_wording(tx, *where, State.PENDING) or intent
    shown = intents.last_wording(tx, *where, *_MAY_BE_SHOWN)
    if shown is None:
        sent = intents.by_key(tx, intent.account, intent.upsert_key)
        is_one_text = sent and [each.kind for each in sent.progress.receipts] == ["text"]
        shown = sent if sent and is_one_text and sent.conversation == intent.conversation else None
    if shown is None or shown.progress.state is not State.SENT:
        return newest, shown, False
    # A later wording may have taken the message's place, had it removed, and then failed late.
    failed = intents.last_wording(tx, *where, State.FAILED)
    return newest, shown, failed is None or (failed.id or 0) < (shown.id or 0)


def _is_being_removed(wording: Intent, message_id: str, tx: Transaction) -> bool:
    key = removal_key(wording.conversation, message_id)
    return intents.by_key(tx, wording.account, key) is not None


def _message_id(shown: Intent) -> str | None:
    """None if its send is in doubt, or an operator found it sent and gave no id."""
    # The message that a send replaces is removed as soon as that send is found to have arrived.
    is_send = shown.parts and shown.parts[0].operation is Operation.SEND
    return shown.result().receipt.primary_id or (None if is_send else shown.progress.replaces)


def _says(part: Part) -> object:
    return part.text, part.buttons, part.native
