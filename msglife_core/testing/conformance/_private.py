"""Private replies arrive whole, once each, and under receipts of their own."""

from collections.abc import Sequence

import pytest

from ... import Message, Result, Status, Turn
from ...sdk import DUPLICATE_MARK, Call, Capability
from ...sdk.simulator import ChatMessage, Fault
from ._abilities import needs
from ._content import require_whole
from ._interactions import turn_of
from ._person import Person
from ._rig import Rig
from ._samples import Kind, sample
from ._trouble import require_no_retry, striking

_UNTIL_TOKENS_RUN_OUT = 3600
_DIRECTLY = "private replies that cannot show in place", "direct_with"


class PrivateReplyChecks:
    """Each is skipped unless the channel declares `private_reply`."""

    async def test_a_private_reply_is_not_repeated(self, rig: Rig, person: Person) -> None:
        confidant = await _Confidant.meet(rig, person)
        _require_distinct(await confidant.answer(Message("one"), Message("two")))
        await rig.expect_texts(["one", "two"])
        await _lose_answers(rig, confidant)
        await person.linger()
        _require_once(rig.shown())

    @needs(*_DIRECTLY)
    async def test_a_late_private_reply_arrives_directly(self, rig: Rig, person: Person) -> None:
        confidant = await _Confidant.meet(rig, person)
        confidant.delay = _UNTIL_TOKENS_RUN_OUT
        (public,) = await rig.deliver("for everybody")
        answers = public.id if rig.has(Capability.REPLY_TO) else None
        thread = await rig.new_thread_if_able()
        messages = Message("one", reply_to=answers), Message("two", thread=thread)
        _require_distinct(await confidant.answer(*messages))
        shown = confidant.shown_directly()
        assert [message.text for message in shown] == ["one", "two"], "It never arrived."
        assert not any(message.reply_to or message.thread for message in shown), (
            "The group's ids were used in the direct chat."
        )

        async def outlast_the_token(_: Call) -> None:
            rig.spy.before_call = None
            rig.clock.skew(_UNTIL_TOKENS_RUN_OUT)

        confidant.delay, rig.spy.before_call = 0, outlast_the_token
        _require_distinct(await confidant.answer(Message("late once prepared")))
        assert len(confidant.shown_directly()) == len(shown) + 1, "It never arrived."
        confidant.delay = _UNTIL_TOKENS_RUN_OUT
        await _lose_answers(rig, confidant)
        _require_once(confidant.shown_directly())

    @needs(*_DIRECTLY)
    @pytest.mark.parametrize("kind", [kind for kind in Kind if kind is not Kind.TEXT])
    async def test_each_kind_of_private_reply_is_whole(
        self, rig: Rig, person: Person, kind: Kind
    ) -> None:
        await rig.serve_links()
        confidant = await _Confidant.meet(rig, person)
        if not (message := sample(rig, kind)):
            pytest.skip(f"The channel sends no {kind}.")
        # A platform may post the first answer to a command otherwise than later ones.
        for messages in ([message], [Message("first"), message]):
            since, directly = rig.position(), len(confidant.shown_directly())
            _require_distinct(await confidant.answer(*messages))
            in_place = rig.shown(since)
            assert all(shown.only_for for shown in in_place), f"Others can see a private {kind}."
            require_whole([*in_place, *confidant.shown_directly()[directly:]], message)
        if message.buttons:
            button = rig.shown()[-1].buttons[0]
            confidant.replies = [Message("clicked")]
            _, turn = await person.next_turn(person.click(rig.shown()[-1], button.label), "A click")
            assert turn.is_private, "A click on a private message must have `is_private`."
            await rig.expect(lambda: "clicked" in rig.texts(), "Its answer never showed in place.")
            assert rig.shown()[-1].only_for, "Others can see the answer to a private click."


class _Confidant:
    """A handler that answers each private command in a group with its `replies`."""

    def __init__(self, rig: Rig, person: Person) -> None:
        self.replies: Sequence[Message] = ()
        self.delay: float = 0
        """By the wall clock, before it answers."""
        self._rig = rig
        self._person = person
        self._results: list[Result] = []

    @classmethod
    async def meet(cls, rig: Rig, person: Person) -> "_Confidant":
        rig.require_any(Capability.PRIVATE_REPLY)
        confidant = cls(rig, person)
        await person.meet(confidant._handle, serve={"attempts": 1, "timeout": rig.forever})
        rig.conversation = await rig.simulator.new_group()
        return confidant

    async def answer(self, *replies: Message) -> list[Result]:
        rig, self.replies, self._results = self._rig, replies, []
        await turn_of(self._person, "use_command", rig.conversation, "order", private=True)
        await rig.expect(
            lambda: len(self._results) == len(replies),
            "A private reply never settled.",
            within=rig.forever,
        )
        return self._results

    def shown_directly(self) -> list[ChatMessage]:
        simulator, turns = self._rig.simulator, self._person.turns
        direct = simulator.direct_with(turns[0].sender.id) if turns else ""
        return simulator.chats.from_bot(direct)

    async def _handle(self, turn: Turn) -> None:
        self._rig.clock.skew(self.delay)
        for reply in self.replies:
            self._results.append(await turn.send(reply, timeout=self._rig.forever))


async def _lose_answers(rig: Rig, confidant: _Confidant) -> None:
    if not rig.supports(Fault.POST_THEN_HANG_UP):
        return
    with striking(rig) as usual:
        await confidant.answer(Message("sure 0"), Message("sure 1"))
    with striking(rig, Fault.POST_THEN_HANG_UP, times=max(usual)) as requests:
        await confidant.answer(Message("in doubt 0"), Message("in doubt 1"))
    require_no_retry(max(requests), max(usual))


def _require_distinct(results: list[Result]) -> None:
    assert all(result.status is Status.SENT for result in results), str(results)
    ids = {result.receipt.primary_id for result in results}
    assert len(ids) == len(results), "Two private replies have the same id in their receipts."


def _require_once(shown: list[ChatMessage]) -> None:
    unmarked = [m.text for m in shown if "in doubt" in m.text and DUPLICATE_MARK not in m.text]
    assert len(unmarked) == len(set(unmarked)), "A private reply shows twice, with no mark."
