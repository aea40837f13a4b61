"""Rate limits, timeouts, and repeats that are slow enough to outlast their nonce."""

import math

import pytest

from ... import Attachment, Message
from ...sdk import DUPLICATE_MARK, Call, Capability, MediaMode
from ...sdk.simulator import Fault
from ._abilities import needs, not_tried
from ._doubt import judge
from ._person import Person, stay_silent
from ._requests import Request, watching_requests
from ._rig import Rig
from ._samples import PIXEL
from ._trouble import crash_in_send, lose_answer

_BURST = 12
_UNTIL_LIMITS_REFILL = 120
_LARGE_FILE = 10_000_000
_NEARLY = 0.9
_BRIEFLY = 5


class TimingChecks:
    """The checks of how soon a channel calls, and of how long it waits."""

    @needs("rate limits", "limit_rates")
    async def test_a_burst_stays_within_the_rate_limits(self, rig: Rig) -> None:
        rig.simulator.limit_rates()
        await rig.restart(pace=True)
        shown = await rig.deliver([f"burst {number}" for number in range(_BURST)])
        if rig.has(Capability.EDIT):
            rig.clock.jump(_UNTIL_LIMITS_REFILL)
            for message in shown:
                await rig.finish(rig.host.edit(rig.to, message.id, "new", timeout=rig.forever))
        assert not rig.spy.failures(), "It called too often. See `rates` and `context.hold`."

    async def test_a_long_poll_is_given_time_to_end(self, rig: Rig, person: Person) -> None:
        simulator = rig.simulator
        with watching_requests() as requests:
            await person.meet(stay_silent)
            await person.linger()
            if not (simulator.poll_seconds and requests):
                not_tried("long polls", "If the bot polls, have the simulator set `poll_seconds`.")

            def may_wait_it_out() -> bool:
                polls = [requests[-1], *(request for request in requests if request.is_open)]
                return any(poll.timeout > simulator.poll_seconds for poll in polls)

            await person.expect(
                may_wait_it_out,
                f"The platform may hold a poll for {simulator.poll_seconds:g} s, and the "
                "request's `timeout` is no longer, so it fails whenever nobody speaks.",
            )

    async def test_an_upload_is_not_retried(self, rig: Rig) -> None:
        """A second upload of a stream that is used up never reaches the simulator's count."""
        message, counts = _with_a_file(rig, size=1), []

        async def count(_: object) -> None:
            counts.append(sum(request.is_upload for request in requests))
            requests.clear()

        rig.spy.after_call = count
        with watching_requests() as requests:
            await rig.deliver(message)
            usual = max(counts)
            rig.inject(Fault.HANG_UP)
            await rig.outcome(await rig.enqueue(message))
        assert max(counts) <= usual, f"One call made {max(counts)} uploads: it retries by itself."

    async def test_a_copy_has_as_long_to_upload_as_the_original(self, rig: Rig) -> None:
        message = _with_a_file(rig, size=_LARGE_FILE // 10)
        rig.spy.distrusts_repeats = rig.spy.defers_reconciling = True
        await rig.restart(on_unknown="resend")
        with watching_requests() as requests:
            await rig.outcome(await lose_answer(rig, message, posted=True, skip=0))
        timeouts = [request.timeout for request in requests if request.is_upload]
        if len(timeouts) < 2:
            pytest.skip("The channel does not upload again through `context.http`.")
        assert timeouts[-1] >= timeouts[0], f"The uploads' timeouts were {timeouts}."

    async def test_a_slow_upload_does_not_outlast_its_nonce(self, rig: Rig) -> None:
        def take_nearly_too_long(request: Request) -> None:
            if request.is_upload and sum(earlier.is_upload for earlier in requests) == 1:
                rig.clock.jump(request.timeout * _NEARLY)

        id = await _crash_until_the_window_nearly_ends(rig, _with_a_file(rig, size=_LARGE_FILE))
        with watching_requests(take_nearly_too_long) as requests:
            await rig.restart()
            await rig.outcome(id)
        await rig.flush()
        unmarked = [m for m in rig.shown() if m.files and DUPLICATE_MARK not in m.text]
        assert len(unmarked) == 1, (
            "A repeat may upload for so long that the platform forgets its nonce, and posts twice."
        )

    @needs("throttled reads", "throttle_reads")
    async def test_a_slow_look_up_does_not_outlast_the_nonce(self, rig: Rig) -> None:
        thread = await rig.new_thread_if_able()
        id = await _crash_until_the_window_nearly_ends(rig, Message("in doubt", thread=thread))

        async def throttle(_: Call) -> None:
            rig.spy.before_call = None
            rig.simulator.throttle_reads(rig.spy.repeat_safe_for * 1.25)

        rig.spy.before_call = throttle
        await rig.restart()
        await judge(rig, id, "in doubt")

    @needs("throttled reads", "throttle_reads")
    async def test_reconciling_survives_a_rate_limit(self, rig: Rig) -> None:
        rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
        rig.spy.distrusts_repeats = rig.spy.defers_reconciling = True
        id = await lose_answer(rig, "in doubt", posted=True, skip=0)
        rig.simulator.throttle_reads(_BRIEFLY)
        rig.spy.defers_reconciling = False
        await judge(rig, id, "in doubt")
        rig.spy.require_no_bug()


def _with_a_file(rig: Rig, *, size: int) -> Message:
    uploads = rig.profile.media_mode not in (MediaMode.URL_ONLY, MediaMode.LINK)
    if not (rig.has(Capability.MEDIA) and uploads):
        pytest.skip("The channel uploads no files.")
    # A picture, since some platforms take nothing else.
    content = PIXEL.ljust(min(size, rig.profile.max_attachment_bytes), b"\0")
    return Message(attachments=[Attachment(content, name="large.png")])


async def _crash_until_the_window_nearly_ends(rig: Rig, message: Message) -> int:
    """Post it, lose the answer, and stay down until it is only just safe to repeat."""
    await rig.flush()
    if not 0 < (window := rig.spy.repeat_safe_for) < math.inf:
        pytest.skip("The channel has no nonce that runs out.")
    id = await crash_in_send(rig, message, posted=True)
    rig.clock.jump(window * _NEARLY)
    return id
