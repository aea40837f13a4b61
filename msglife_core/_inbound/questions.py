"""An account's open questions: who waits for them here, and taking their buttons away."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from attrs import evolve

from .._model.errors import MsglifeError
from .._model.intent import Intent
from .._model.options import Priority
from .._model.part import DUPLICATE_MARK, Operation, Part
from .._model.profile import Capability
from .._model.richtext import RichText
from .._outbound.destination import Destination, Route
from .._outbound.new_intents import new_intent
from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import questions
from .._store.leased import LeasedStore
from .._store.questions import Asked, Reply

LONGEST_WAIT_TO_POST = 30
_LONGEST_ANSWER_SHOWN = 100
_SECONDS_BETWEEN_LOOKS = 0.25


class QuestionBoard:
    """Shared by all the turns of an account."""

    def __init__(self, store: LeasedStore, route: Route, clock: Clock) -> None:
        self.route = route
        self._store = store
        self._clock = clock
        self._waiting: dict[str, Wakeup] = {}

    def destination_of(self, asked: Asked) -> Destination:
        return self.route(f"{asked.thread.account}:{asked.thread.conversation}")

    @contextmanager
    def watching(self, tag: str) -> Iterator[Wakeup]:
        """Give a `Wakeup` that is notified when the question may have been answered."""
        self._waiting[tag] = wakeup = Wakeup()
        try:
            yield wakeup
        finally:
            self._waiting.pop(tag, None)

    def note_answer(self, tag: str) -> bool:
        """Return whether a handler in this process waits for the answer."""
        if wakeup := self._waiting.get(tag):
            wakeup.notify()
        return wakeup is not None

    async def look_for_answers(self) -> None:
        """Wake the handlers whose answer another process or another account has admitted."""
        answered = partial(questions.answered_among, tags=list(self._waiting))
        for tag in await self._store.write_until_committed(answered):
            self.note_answer(tag)

    async def close_all_of(self, turn: int) -> None:
        for asked in await self._store.write_until_committed(
            partial(questions.unclosed, turn=turn)
        ):
            await self.close(asked)

    async def close(self, asked: Asked) -> Asked:
        """Decide the question if it is open, and show the outcome in place of its buttons."""
        while asked.state == "open":
            decide = partial(questions.decide, tag=asked.tag, now=self._clock.now())
            asked = await self._store.write_until_committed(decide)
            if asked.state == "open":
                await self._clock.sleep(_SECONDS_BETWEEN_LOOKS)
        if asked.state != "closed":
            # The turn goes on, even if its chat has gone or its store is full for the moment.
            with suppress(MsglifeError):
                await self._show_outcome(asked)
                self._store.write(partial(questions.close, tag=asked.tag))
        return asked

    async def _show_outcome(self, asked: Asked) -> None:
        submitter, _, conversation = self.destination_of(asked)
        channel, key = submitter.account.channel, asked.question.key
        if not {Capability.EDIT, Capability.BUTTONS} <= channel.capabilities_in(conversation):
            return
        message = await submitter.find(key)
        if message and not message.progress.receipts and not await submitter.withdraw(message):
            await submitter.result_of(message, LONGEST_WAIT_TO_POST)
            message = await submitter.find(key)
        if (
            message is None
            or not message.parts
            or len(message.progress.receipts) < len(message.parts)
            # What only one person sees cannot be edited by its id.
            or message.parts[-1].only_for
        ):
            return
        edit = _without_buttons(message, asked.reply)
        if not channel.fits(edit.text, mentions=False):
            edit = evolve(edit, text=message.parts[-1].text)
        intent = new_intent(
            message.account,
            conversation,
            (edit,),
            submitter.clock.now(),
            key=f"{key}:closed",
            priority=Priority.URGENT,
            turn=asked.turn,
        )
        await submitter.submit(intent)


def _without_buttons(message: Intent, reply: Reply | None) -> Part:
    part, receipt = message.parts[-1], message.progress.receipts[-1]
    outcome = f"\n\n→ {reply.label.strip()[:_LONGEST_ANSWER_SHOWN] if reply else 'no answer'}"
    if receipt.marked:
        outcome += f"\n{DUPLICATE_MARK}"
    return Part(
        operation=Operation.EDIT,
        target=next(iter(receipt.platform_message_ids), ""),
        text=part.text + RichText(outcome),
        thread=part.thread,
        route=part.route,
    )
