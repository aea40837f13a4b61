"""Private replies arrive, once each, under receipts of their own."""

from collections.abc import Awaitable, Callable

from ... import Message, Result, Status, Turn
from ...sdk import DUPLICATE_MARK, Capability
from ...sdk.simulator import Fault
from ._abilities import needs
from ._interactions import require_any, turn_of
from ._person import Person
from ._rig import Rig

_UNTIL_TOKENS_RUN_OUT = 3600


class PrivateReplyChecks:
    """Each is skipped unless the channel declares `private_reply`."""

    async def test_a_private_reply_is_not_repeated(self, rig: Rig, person: Person) -> None:
        confide = await _confiding(rig, person)
        ids = [(await confide(Message(text))).receipt.primary_id for text in ("one", "two")]
        await rig.expect_texts(["one", "two"])
        assert ids[0] != ids[1], "Two private replies have the same id in their receipts."
        rig.inject(Fault.POST_THEN_HANG_UP)
        await confide(Message("in doubt"))
        await person.linger()
        unmarked = [text for text in rig.texts()[2:] if DUPLICATE_MARK not in text]
        assert len(unmarked) == 1, f"A private reply shows {len(unmarked)} times, with no mark."

    @needs("private replies that come late", "direct_with")
    async def test_a_late_private_reply_arrives_directly(self, rig: Rig, person: Person) -> None:
        confide = await _confiding(rig, person, after=_UNTIL_TOKENS_RUN_OUT)
        (public,) = await rig.deliver("for everybody")
        answers = public.id if rig.has(Capability.REPLY_TO) else None
        thread = await rig.new_thread() if rig.has(Capability.THREAD) else None
        messages = Message("one", reply_to=answers), Message("two", thread=thread)
        results = [await confide(message) for message in messages]
        assert all(result.status is Status.SENT for result in results), str(results)
        assert results[0].receipt.primary_id != results[1].receipt.primary_id, (
            "Two private replies have the same id in their receipts."
        )
        rig.conversation = rig.simulator.direct_with(person.turns[0].sender.id)
        await rig.expect_texts(["one", "two"])
        assert not any(shown.reply_to or shown.thread for shown in rig.shown()), (
            "The group's ids were used in the direct chat."
        )


async def _confiding(
    rig: Rig, person: Person, *, after: float = 0
) -> Callable[[Message], Awaitable[Result]]:
    """Move to a group, and return a function that answers a private command with its message."""
    require_any(rig, Capability.PRIVATE_REPLY)
    messages: list[Message] = []
    results: list[Result] = []

    async def answer(turn: Turn) -> None:
        rig.clock.skew(after)
        results.append(await turn.send(messages.pop(), timeout=rig.forever))

    async def confide(message: Message) -> Result:
        messages.append(message)
        await turn_of(person, "use_command", rig.conversation, "order", private=True)
        await rig.expect(lambda: results, "The private reply never settled.", within=rig.forever)
        return results.pop()

    await person.meet(answer, serve={"attempts": 1, "timeout": rig.forever})
    rig.conversation = await rig.simulator.new_group()
    return confide
