"""Sends whose outcome the channel cannot know: lost answers, and crashes."""

import itertools
import math

import anyio
import pytest

from ... import Message, Status
from ...sdk import DUPLICATE_MARK, Capability, NotSent, Posted, Sent
from ...sdk.simulator import Fault
from ._abilities import needs, not_tried, trying
from ._guarantee import Guarantee, Ledger
from ._person import Person, stay_silent
from ._rig import Rig
from ._trouble import crash_in_send, lose_answer, send_and_crash, send_into

_HOUR = 3600
_CLOCK_ERROR = 3
_ECHOES = 5


class DoubtChecks:
    """Every way for a send to fall into doubt, each tried on plain text."""

    @pytest.mark.parametrize("fault", [fault for fault in Fault if not fault.is_refusal])
    async def test_a_lost_answer_loses_and_repeats_nothing(
        self, rig: Rig, ledger: Ledger, fault: Fault
    ) -> None:
        lateness = rig.profile.lands_within / 2
        id, failure = await send_into(rig, fault, "in doubt", seconds=lateness)
        if failure and (fault.posts_first or fault is Fault.LAND_LATE):
            assert failure.posted is Posted.MAYBE, "It called a send unposted that had posted."
        await rig.outcome(id)
        if fault is Fault.LAND_LATE:
            await rig.clock.advance(lateness)
        ledger.record(await judge(rig, id, "in doubt"))

    async def test_a_crash_at_any_step_loses_and_repeats_nothing(
        self, rig: Rig, ledger: Ledger
    ) -> None:
        await rig.deliver("warming up")
        for commit in itertools.count(1):
            for survives in (False, True):
                text = f"cut at commit {commit}, which {'holds' if survives else 'is lost'}"
                await rig.new_conversation()
                if not await send_and_crash(rig, text, commit=commit, survives=survives):
                    assert commit > 2, "A durable send takes at least two commits."
                    return
                await rig.restart()
                # The caller never heard back, so it sends again under the same key.
                ledger.record(await judge(rig, await rig.enqueue(text), text))

    @pytest.mark.parametrize("share_of_window", [0.9, 1.1])
    async def test_a_late_restart_repeats_nothing(self, rig: Rig, share_of_window: float) -> None:
        await rig.deliver("warming up")
        await crash_in_send(rig, "before the outage", posted=True)
        window = rig.spy.repeat_safe_for
        rig.clock.jump((window if 0 < window < math.inf else _HOUR) * share_of_window)
        await rig.restart()
        await judge(rig, await rig.enqueue("before the outage"), "before the outage")

    @needs("a post that a moderator removes", "remove")
    async def test_a_message_that_was_removed_does_not_come_back(self, rig: Rig) -> None:
        await crash_in_send(rig, "unwelcome", posted=True)
        await rig.expect(rig.shown, "The message never showed.")
        rig.simulator.remove(rig.shown()[0])
        await rig.restart(on_unknown="resend")
        await rig.outcome(await rig.enqueue("unwelcome"))
        await rig.flush()
        assert not rig.shown(), "It posted again what a moderator had removed."

    @needs("a post that is deleted at once", "remove_next_post")
    async def test_a_post_that_a_filter_removes_is_not_copied(self, rig: Rig) -> None:
        rig.simulator.remove_next_post()
        await _require_no_copy(rig)

    @needs("a post with no id", "withhold_next_id")
    async def test_a_post_that_gets_no_id_is_not_copied(self, rig: Rig) -> None:
        rig.simulator.withhold_next_id()
        await _require_no_copy(rig)

    async def test_a_platform_that_deduplicates_is_relied_on(self, rig: Rig) -> None:
        if not rig.simulator.deduplicates:
            pytest.skip("The simulator does not say that it `deduplicates`.")
        rig.spy.defers_reconciling = True
        id = await lose_answer(rig, "safe to repeat", posted=False, skip=0)
        assert await judge(rig, id, "safe to repeat") is Guarantee.EXACTLY_ONCE, (
            "It had to wait, though repeating is safe. Say so in `Prepared.repeat_safe_for`."
        )

    async def test_an_echo_settles_a_send_in_doubt(self, rig: Rig, person: Person) -> None:
        if "echoed_nonce" not in rig.simulator.always_given:
            not_tried("echoed nonces", "If posts come back with theirs, see `always_given`.")
        await person.meet(stay_silent)
        rig.spy.distrusts_repeats = rig.spy.defers_reconciling = True
        may_accept, sends = anyio.Event(), {}

        async def hold_up(_: object) -> None:
            await may_accept.wait()

        sends[rig.conversation] = await lose_answer(rig, "in doubt", posted=True, skip=0)
        await person.heard()
        # The other echoes come in one batch, behind another message.
        rig.spy.before_accept = hold_up
        await person.say("first")
        await rig.clock.settle()
        await person.say("second")
        for _ in range(_ECHOES):
            await rig.new_conversation()
            thread = await rig.new_thread_if_able()
            message = Message("in doubt", thread=thread)
            sends[rig.conversation] = await lose_answer(rig, message, posted=True, skip=0)
        may_accept.set()
        await person.heard()
        for rig.conversation, id in sends.items():
            assert await judge(rig, id, "in doubt") is Guarantee.EXACTLY_ONCE, (
                "The post came back with its nonce, which must be given to `context.confirm`."
            )

    async def test_reconciling_allows_for_clock_error(self, rig: Rig) -> None:
        rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
        rig.spy.distrusts_repeats, rig.spy.clock_was_ahead_by = True, _CLOCK_ERROR
        await rig.outcome(await lose_answer(rig, "a moment early", posted=True, skip=0))
        assert not _has_denied_it(rig), (
            f"It missed a message that the platform dates {_CLOCK_ERROR} s before "
            "`first_attempt_at`. Clocks differ, so begin the scan earlier."
        )

    @needs("a hidden history", "hide_history")
    async def test_an_empty_history_is_told_from_a_hidden_one(
        self, rig: Rig, ledger: Ledger
    ) -> None:
        rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
        rig.spy.distrusts_repeats = True
        id = await lose_answer(rig, "the first word", posted=False, skip=0)
        ledger.record(await judge(rig, id, "the first word"))

    async def test_a_hidden_history_proves_nothing(self, rig: Rig) -> None:
        rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
        rig.spy.distrusts_repeats = True
        with trying("a hidden history", "`hide_history`"):
            rig.simulator.hide_history(rig.conversation)
        id = await lose_answer(rig, "out of sight", posted=True, skip=0)
        await judge(rig, id, "out of sight")
        assert not _has_denied_it(rig), "It answered `NotSent` from a history that it cannot see."

    async def test_an_old_twin_is_not_taken_for_the_send(self, rig: Rig) -> None:
        rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
        await rig.crash()
        async with rig.host_elsewhere() as host:
            twin = await rig.finish(host.send(rig.to, "good morning", timeout=rig.forever))
        rig.clock.jump(_HOUR)
        rig.spy.distrusts_repeats = True
        await rig.restart()
        result = await rig.outcome(await lose_answer(rig, "good morning", posted=False, skip=0))
        assert result.receipt.primary_id != twin.receipt.primary_id, "It looked too far back."

    async def test_a_persons_words_are_not_taken_for_the_send(self, rig: Rig) -> None:
        rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
        rig.spy.distrusts_repeats = True
        id = await crash_in_send(rig, "good evening", posted=False)
        with trying("a person who writes the same words", "`say`"):
            said = await rig.simulator.say(rig.conversation, "good evening")
        await rig.restart()
        result = await rig.outcome(id)
        assert result.receipt.primary_id != said.id, "It took somebody else's message for its own."

    @pytest.mark.parametrize("posted", [True, False], ids=["posted", "unposted"])
    async def test_reconciling_tells_the_truth(self, rig: Rig, posted: bool) -> None:
        await rig.restart(on_unknown="hold")
        rig.spy.distrusts_repeats = True
        # An earlier twin must not be taken for the send in doubt.
        await rig.deliver("twin")
        after_twin = rig.position()
        await crash_in_send(rig, "twin", posted=posted)
        await rig.restart(on_unknown="hold")
        result = await rig.outcome(await rig.enqueue("twin"))
        await rig.flush()

        verdicts = [call.answer for call in rig.spy.ended(Capability.RECONCILE_UNKNOWN_SEND)]
        copies = [message.id for message in rig.shown(after_twin)]
        if not rig.has(Capability.RECONCILE_UNKNOWN_SEND):
            assert (result.status, len(copies)) == (Status.UNKNOWN_AFTER_SEND, posted)
        elif posted:
            assert not _has_denied_it(rig), "It answered `NotSent` for a message that is there."
            assert result.status is Status.SENT, f"It never found the message: {verdicts[-1:]}"
            assert list(result.receipt.platform_message_ids) == copies
        else:
            assert not any(isinstance(verdict, Sent) for verdict in verdicts), (
                "It answered `Sent` for a message that was never posted."
            )
            assert list(result.receipt.platform_message_ids) == copies


async def _require_no_copy(rig: Rig) -> None:
    await rig.restart(on_unknown="resend")
    await rig.outcome(await rig.enqueue("taken"))
    await rig.flush()
    posts = [m for m in rig.simulator.chats.history(rig.conversation) if "taken" in m.text]
    assert len(posts) == 1, "It copied a post that the platform took. Give `may_resend=False`."


def _has_denied_it(rig: Rig) -> bool:
    verdicts = [call.answer for call in rig.spy.ended(Capability.RECONCILE_UNKNOWN_SEND)]
    return any(isinstance(verdict, NotSent) for verdict in verdicts)


async def judge(rig: Rig, id: int, text: str) -> Guarantee:
    """Compare what the store says of a send with what the chat shows."""
    result = await rig.outcome(id)
    await rig.flush()
    copies = [message for message in rig.shown() if text in message.text]
    unmarked = [message for message in copies if DUPLICATE_MARK not in message.text]
    assert len(unmarked) <= 1, f"{text!r} shows {len(unmarked)} times, with no mark."
    if result.status is Status.UNKNOWN_AFTER_SEND:
        await rig.expect(lambda: id in rig.undelivered, "A held send was never reported.")
        return Guarantee.HELD
    assert result.status is Status.SENT, f"A send in doubt must arrive or be held. {result}"
    assert copies, f"{text!r} counts as sent, but is not in the chat."
    assert result.receipt.primary_id in [message.id for message in copies], (
        "The receipt names another message."
    )
    return Guarantee.EXACTLY_ONCE if copies == unmarked else Guarantee.MARKED
