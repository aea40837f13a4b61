"""Edits, deletions, reactions, previews, and the hooks around a send."""

from collections.abc import AsyncIterator, Awaitable, Callable

import pytest

from ... import Markdown, Message, Result, Status
from ...sdk import Capability, InvalidMessage, Operation, hookimpl
from ...sdk.simulator import Fault
from ._content import LITERAL
from ._rig import Rig, as_read
from ._samples import growing, next_preview, picture, placed, require_in_place

_AWKWARD = "Set **max_age** to 1.5 (a<b & c)! See [docs](https://example.org/a_(b))"


class OperationChecks:
    """The checks of what changes a message that is already there."""

    async def test_edit(self, rig: Rig) -> None:
        _, shown, _ = await rig.deliver(["before", "a draft", "after"])
        if await _twice(rig, Capability.EDIT, lambda: rig.host.edit(rig.to, shown.id, LITERAL)):
            await rig.expect_texts(["before", LITERAL, "after"])

    async def test_editing_a_caption_keeps_the_file(self, rig: Rig) -> None:
        if not (rig.has(Capability.EDIT) and rig.has(Capability.MEDIA) and rig.profile.captions):
            pytest.skip("The channel has no captions to edit.")
        await rig.serve_links()
        shown = await rig.deliver(Message("a draft", attachments=[picture(rig, 0)]))
        files = [list(message.files) for message in shown]
        edit = rig.host.edit(rig.to, shown[0].id, "a fix", timeout=rig.forever)
        # A platform may refuse, as long as that is reported.
        result = await rig.clock.run(edit, within=rig.forever)
        assert result.status in (Status.SENT, Status.FAILED), f"With no fault injected: {result}"
        if result.status is Status.SENT:
            await rig.expect(lambda: "a fix" in rig.texts(), "The new caption never showed.")
        assert [message.files for message in rig.shown()] == files, "The edit changed the files."

    async def test_delete(self, rig: Rig) -> None:
        _, doomed, _ = await rig.deliver(["before", "goes", "after"])
        if await _once(rig, Capability.DELETE, rig.host.delete(rig.to, doomed.id)):
            await rig.expect_texts(["before", "after"])

    async def test_react(self, rig: Rig) -> None:
        good, _, bad = await rig.deliver(["good news", "no news", "bad news"])
        if await _twice(rig, Capability.REACT, lambda: rig.host.react(rig.to, good.id, "👍")):
            await rig.finish(rig.host.react(rig.to, bad.id, "👎"))
            await rig.expect(lambda: rig.shown()[2].reactions, "The reaction never showed.")
            up, none, down = (message.reactions for message in rig.shown())
            assert (len(up), none, len(down)) == (1, [], 1), "A reaction is on the wrong message."
            are_names = f"{up}{down}".isascii() and up != down
            assert are_names or (up, down) == (["👍"], ["👎"]), f"They show as {up} and {down}."

    async def test_a_stream_stays_in_its_place(self, rig: Rig) -> None:
        message = await placed(rig, Message(growing(rig, "The beginning", " and the end")))
        before = rig.position()
        await rig.finish(rig.host.send(rig.to, message, timeout=rig.forever))
        await rig.flush()
        assert [as_read(shown.text) for shown in rig.shown(before)] == ["The beginning and the end"]
        require_in_place(rig.shown(before), message)

    async def test_a_stream_ends_as_one_whole_message(self, rig: Rig) -> None:
        previews = rig.has(Capability.PREVIEW)

        deltas = growing(rig, *(_AWKWARD[at : at + 9] for at in range(0, len(_AWKWARD), 9)))
        result = await rig.finish(rig.host.send(rig.to, Markdown(deltas), timeout=rig.forever))
        await rig.expect(lambda: "docs" in "".join(rig.texts()), "The final text never showed.")
        await rig.flush()
        (shown,) = rig.shown()
        assert "max_age" in as_read(shown.text)
        assert "1.5 (a<b & c)! See" in as_read(shown.text)
        assert result.receipt.platform_message_ids == (shown.id,)
        assert not rig.spy.failures(), "The platform refused a preview."
        assert bool(shown.earlier_texts) == previews, "Previews must grow in place, if declared."

    async def test_a_refused_final_edit_is_sent_afresh(self, rig: Rig) -> None:
        refused = rig.has(Capability.PREVIEW) and rig.supports(Fault.NOT_FOUND)

        async def deltas() -> AsyncIterator[str]:
            yield "The beginning"
            if refused:
                await next_preview(rig, 0)
                rig.inject(Fault.NOT_FOUND, operation=Operation.EDIT, times=rig.forever)
            yield " and the end"

        await rig.finish(rig.host.send(rig.to, deltas(), timeout=rig.forever))
        await rig.expect_texts(["The beginning and the end"])

    async def test_observers_can_rewrite_a_message(self, rig: Rig) -> None:
        class Censor:
            """An observer that replaces every message."""

            @hookimpl
            def message_sending(self, message: Message) -> Message:
                return Message("rewritten")

        await rig.restart(observers=[Censor()])
        assert [message.text for message in await rig.deliver("original")] == ["rewritten"]

    @pytest.mark.parametrize("hook", [Capability.AFTER_SEND_SUCCESS, Capability.AFTER_COMMIT])
    async def test_side_effects_run_without_failing(self, rig: Rig, hook: Capability) -> None:
        await rig.deliver("with effects")
        if rig.has(hook):
            await rig.expect(lambda: rig.spy.ended(hook), f"`{hook}` never ran.")
        assert not rig.spy.failures()


async def _once(rig: Rig, flag: Capability, operation: Awaitable[Result]) -> bool:
    if not rig.has(flag):
        with pytest.raises(InvalidMessage):
            await operation
        return False
    await rig.finish(operation)
    return True


async def _twice(rig: Rig, flag: Capability, operation: Callable[[], Awaitable[Result]]) -> bool:
    """Core repeats an operation whose outcome is unknown, so a repeat must be harmless."""
    return await _once(rig, flag, operation()) and await _once(rig, flag, operation())
