"""Edits, deletions, reactions, previews, and the hooks around a send."""

from collections.abc import AsyncIterator, Awaitable, Callable

import pytest

from ... import Markdown, Message, Result
from ...sdk import Capability, InvalidMessage, Operation, hookimpl
from ...sdk.simulator import Fault
from ._rig import Rig, as_read

_AWKWARD = "Set **max_age** to 1.5 (a<b & c)! See [docs](https://example.org/a_(b))"


class OperationChecks:
    async def test_edit(self, rig: Rig) -> None:
        (shown,) = await rig.deliver("a draft")
        if await _twice(rig, Capability.EDIT, lambda: rig.host.edit(rig.to, shown.id, "a *fix*")):
            await rig.expect_texts(["a *fix*"])

    async def test_delete(self, rig: Rig) -> None:
        _, doomed = await rig.deliver(["stays", "goes"])
        if await _once(rig, Capability.DELETE, rig.host.delete(rig.to, doomed.id)):
            await rig.expect_texts(["stays"])

    async def test_react(self, rig: Rig) -> None:
        (shown,) = await rig.deliver("good news")
        if await _twice(rig, Capability.REACT, lambda: rig.host.react(rig.to, shown.id, "👍")):
            await rig.expect(lambda: rig.shown()[0].reactions, "The reaction never showed.")
            assert len(rig.shown()[0].reactions) == 1

    async def test_a_stream_ends_as_one_whole_message(self, rig: Rig) -> None:
        previews = rig.has(Capability.PREVIEW)

        async def deltas() -> AsyncIterator[str]:
            for start in range(0, len(_AWKWARD), 9):
                calls = len(rig.spy.ended("send", "edit"))
                yield _AWKWARD[start : start + 9]
                if previews:
                    await _next_preview(rig, calls)

        result = await rig.finish(rig.host.send(rig.to, Markdown(deltas()), timeout=rig.forever))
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
                await _next_preview(rig, 0)
                rig.inject(Fault.NOT_FOUND, operation=Operation.EDIT, times=rig.forever)
            yield " and the end"

        await rig.finish(rig.host.send(rig.to, deltas(), timeout=rig.forever))
        await rig.expect_texts(["The beginning and the end"])

    async def test_observers_can_rewrite_a_message(self, rig: Rig) -> None:
        class Censor:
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


async def _next_preview(rig: Rig, calls_before: int) -> None:
    """Wait for a preview call. None comes if the text so far renders as it did before."""
    with rig.clock.timeout(3 * rig.profile.preview_interval + 1):
        while len(rig.spy.ended("send", "edit")) == calls_before:
            await rig.spy.next_end()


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
