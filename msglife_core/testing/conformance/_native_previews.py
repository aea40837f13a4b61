"""A platform's own ways to show an answer in the making, and to stop it."""

from collections.abc import AsyncIterator
from functools import partial

import anyio

from ... import Message, Turn
from ...sdk import Capability, EventKind, Operation
from ...sdk.simulator import Fault
from ._person import Person
from ._rig import Rig, as_read

_FIRST, _REST = "The *first* <words> ", "and the rest"


class NativePreviewChecks:
    """Each is skipped unless the channel declares its capability."""

    async def test_a_draft_is_no_message_and_outlasts_a_silence(self, rig: Rig) -> None:
        rig.require_any(Capability.DRAFT)
        simulator, rig.spy.withholds_drafts = rig.simulator, False
        rig.conversation = await simulator.new_direct()
        thread = await rig.new_thread_if_able()

        def shows(text: str) -> bool:
            return as_read(simulator.draft_in(rig.conversation, thread) or "") == text.strip()

        async with rig.host.sending(rig.to) as sending:
            for text in (_FIRST, _FIRST + _REST):
                await sending.preview_update(Message(text, thread=thread))
                await rig.expect(partial(shows, text), "The draft never showed.", within=5)
            for _ in range(6):
                await rig.clock.advance(rig.profile.draft_lasts / 4)
                await rig.expect(partial(shows, text), "The draft ran out during a silence.")
            assert not rig.shown(), "A draft must not be a message."
            await rig.finish(sending.send(Message(text, thread=thread)))
        await rig.expect_texts([text])
        assert not simulator.draft_in(rig.conversation, thread), "The draft outlasts the final."

    async def test_a_refused_draft_gives_way_to_edits(self, rig: Rig) -> None:
        rig.require_any(Capability.DRAFT)
        rig.spy.withholds_drafts = False
        rig.conversation = await rig.simulator.new_direct()
        rig.inject(Fault.INVALID_PAYLOAD, operation=Operation.DRAFT)

        async with rig.host.sending(rig.to) as sending:
            await sending.preview_update(_FIRST)
            await rig.expect(rig.shown, "No preview showed in place of the draft.", within=5)
            await rig.finish(sending.send(_FIRST + _REST))
        await rig.expect_texts([_FIRST + _REST])

    async def test_a_stop_button_interrupts_and_a_status_ends(
        self, rig: Rig, person: Person
    ) -> None:
        rig.require_any(Capability.STOP_BUTTON, Capability.AGENT_STATUS)
        simulator, rig.spy.withholds_drafts = rig.simulator, False
        may_end, ended = anyio.Event(), []

        async def words(turn: Turn) -> AsyncIterator[str]:
            try:
                yield _FIRST
                with rig.clock.activity.waiting():
                    await may_end.wait()
            finally:
                ended.append(turn)

        async def write(turn: Turn) -> AsyncIterator[str]:
            return words(turn)

        await person.meet(write)
        thread = await rig.new_thread_if_able()
        _, turn = await person.next_turn(person.say("write an essay", thread=thread), "A message")
        place = rig.conversation, turn.thread
        if rig.has(Capability.PREVIEW):
            complaint = "No preview showed."
            await rig.expect(lambda: rig.shown() or simulator.draft_in(*place), complaint, within=5)
        if rig.has(Capability.AGENT_STATUS):
            await rig.expect(lambda: place in simulator.working_in, "No status showed.", within=5)
        if rig.has(Capability.STOP_BUTTON):
            person.post("stop", await simulator.press_stop(*place))
            await person.expect(lambda: ended, "The stop button did not interrupt the turn.")
            await person.expect(lambda: not rig.shown(), "The preview was left behind.")
            if "draft_id" in simulator.always_given:
                stop = next(event for event in rig.spy.offered if event.kind is EventKind.STOP)
                assert stop.text == str(rig.spy.draft_id), (
                    "A stop's `text` must be `Draft.id`, or a late press stops a later turn."
                )
        may_end.set()
        await person.expect(lambda: place not in simulator.working_in, "The status never ended.")
        assert len(await person.heard()) == 1, "The stop button started a turn."
