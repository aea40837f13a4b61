"""Refusals are classified truly, and no failure shows a credential."""

import logging

import pytest

from ... import Status
from ...sdk import Failure, FailureKind, Posted
from ...sdk.simulator import Fault
from ._abilities import not_tried
from ._rig import Rig
from ._trouble import send_into

_RETRY_AFTER = 7
_ENDS_AS = {
    Fault.RATE_LIMIT: {Status.SENT},
    Fault.PERMISSION: {Status.FAILED},
    Fault.NOT_FOUND: {Status.FAILED},
    # Whether there is a plainer form to fall back to is core's affair.
    Fault.INVALID_PAYLOAD: {Status.SENT, Status.FAILED},
}


class RefusalChecks:
    """The checks of what a channel makes of a platform's refusal."""

    @pytest.mark.parametrize("fault", _ENDS_AS)
    async def test_a_refusal_is_classified(self, rig: Rig, fault: Fault) -> None:
        id, failure = await send_into(rig, fault, "refused", seconds=_RETRY_AFTER)
        failure = _require_refusal(failure, fault)
        is_told = failure.retry_after is not None or "retry_after" in rig.simulator.always_given
        if fault is Fault.RATE_LIMIT and is_told:
            assert (failure.retry_after or 0) >= _RETRY_AFTER, "It would call again too soon."

        result = await rig.outcome(id)
        await rig.flush()
        assert result.status in _ENDS_AS[fault], str(result)
        assert rig.texts().count("refused") == (result.status is Status.SENT)

    async def test_the_bot_knows_whose_credential_it_has(self, rig: Rig) -> None:
        if "bot_id" not in rig.simulator.always_given:
            not_tried("the bot's id", "If `identify` can give it, put `bot_id` in `always_given`.")
        (shown,) = await rig.deliver("who am I")
        ids = {getattr(ending.answer, "id", None) for ending in rig.spy.ended("identify")}
        assert ids == {shown.sender}, "`identify` must give the id under which the bot posts."

    async def test_a_refused_credential_keeps_the_queue(self, rig: Rig) -> None:
        id, failure = await send_into(rig, Fault.AUTH, "kept")
        _require_refusal(failure, Fault.AUTH)
        await rig.clock.advance(60)
        assert (await rig.host.result(id)).status is Status.QUEUED
        assert "kept" not in rig.texts()

    async def test_credentials_stay_out_of_logs_and_the_store(
        self, rig: Rig, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level(logging.DEBUG)
        await rig.restart()
        await rig.deliver("fine")
        traces = []
        for fault in filter(rig.supports, (Fault.ERROR, Fault.HANG_UP, Fault.AUTH)):
            await rig.new_conversation()
            id, _ = await send_into(rig, fault, "troubled")
            if fault is not Fault.AUTH:
                await rig.outcome(id)
            await rig.clock.settle()
            traces.append(repr(await rig.host.result(id)))
        await rig.crash()
        rig.require_no_leak(log=caplog.text, result="".join(traces))


def _require_refusal(failure: Failure | None, fault: Fault) -> Failure:
    assert failure, f"The platform's '{fault}' was taken as success."
    assert (failure.kind, failure.posted) == (FailureKind(fault), Posted.NO), (
        f"The platform's '{fault}' was taken as {failure.kind}, posted: {failure.posted}."
    )
    return failure
