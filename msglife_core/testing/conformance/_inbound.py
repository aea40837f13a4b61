"""Receiving: the journal comes before the ack, and replies find their way back."""

from functools import partial

import anyio
import pytest

from ... import Message, Turn
from ...sdk import FAILURE_NOTICE, AckPolicy, Capability, ConfigError, Operation
from .._hosts import ACCOUNT
from ._abilities import not_tried
from ._person import Person, stay_silent
from ._rig import Rig

_REDELIVERED_WITHIN = 600
_A_FEW_POLLS = 3
_BURST = 20


class InboundChecks:
    """The checks of acknowledgements, and of a turn's way back to the chat."""

    async def test_a_message_is_answered_once_and_no_echo_is(
        self, rig: Rig, person: Person
    ) -> None:
        await person.meet()
        await person.say("a *literal* <one> & 茶")
        await person.expect_answers(["a *literal* <one> & 茶"])
        await person.say("the next")
        await person.expect_answers(["a *literal* <one> & 茶", "the next"])
        assert {turn.address for turn in person.turns} == {rig.to}
        assert len(person.turns) == 2, "The handler ran for a repeat, or for the bot's own message."

    async def test_a_forged_webhook_is_refused(self, rig: Rig, person: Person) -> None:
        await person.meet()
        genuine = rig.simulator.webhook_for(await rig.simulator.say(rig.conversation, "forged"))
        if genuine is None:
            pytest.skip("The channel does not receive by webhook.")
        # The last character differs, so a timestamp stays recent and a prefix stays right.
        near = {n: v[:-1] + ("1" if v.endswith("0") else "0") for n, v in genuine.headers.items()}
        for headers in ({}, dict.fromkeys(near, ""), near):
            response = await rig.host.handle_webhook(ACCOUNT, genuine.body, headers)
            assert 400 <= response.status < 500, f"A forged webhook got {response.status}."
        await person.linger()
        assert not person.turns, "A forged webhook reached the handler."

    async def test_a_reply_stays_in_its_thread(self, rig: Rig, person: Person) -> None:
        await person.meet()
        thread = await rig.new_thread_if_able()
        await person.say("where", thread=thread)
        await person.expect_answers(["where"])
        assert rig.shown()[-1].thread == thread

    @pytest.mark.parametrize("policy", AckPolicy)
    async def test_nothing_is_acknowledged_before_the_journal(
        self, rig: Rig, person: Person, policy: AckPolicy
    ) -> None:
        if policy not in rig.profile.ack_policies:
            with pytest.raises(ConfigError):
                await rig.restart(ack=policy.value)
            return
        await person.meet(ack=policy.value)
        rig.store.fail_writes(containing="unjournalled")
        message = await person.say("unjournalled")
        await person.expect(lambda: rig.store.failed_writes, "The event never reached the journal.")
        await person.linger()
        assert not person.is_acknowledged(message), "It acknowledged what the journal had refused."

        await rig.crash()
        await person.restart_bot()
        await person.expect_answers(["unjournalled"])

    async def test_each_ack_policy_acknowledges_at_its_moment(
        self, rig: Rig, person: Person
    ) -> None:
        for policy in rig.profile.ack_policies:
            await rig.new_conversation()
            await _exercise_ack(rig, person, policy)

    async def test_a_later_ack_does_not_cover_an_earlier_message(
        self, rig: Rig, person: Person
    ) -> None:
        policy, may_answer = AckPolicy.AFTER_DURABLE_SEND, anyio.Event()
        if policy not in rig.profile.ack_policies:
            pytest.skip(f"The channel has no `{policy}` ack policy.")

        async def answer(turn: Turn) -> str | None:
            if "slow" in turn.text:
                with rig.clock.activity.waiting():
                    await may_answer.wait()
            return None if "burst" in turn.text else "done"

        await person.meet(answer, ack=policy.value)
        burst = [await person.say("burst 0")]
        if rig.simulator.webhook_for(burst[0]):
            pytest.skip("Each webhook has its own answer.")
        burst += [await person.say(f"burst {number}") for number in range(1, _BURST)]
        await person.expect(
            lambda: all(map(person.is_acknowledged, burst)), "The acks fell behind."
        )
        slow, _ = await person.next_turn(person.say("slow"), "A message")
        await rig.new_conversation()
        await person.say("quick too")
        await person.expect(rig.shown, "One unacknowledged message held up another chat.")
        await rig.clock.advance(_A_FEW_POLLS)
        assert not person.is_acknowledged(slow), "It moved its cursor past an unanswered message."
        may_answer.set()
        await person.expect(lambda: person.is_acknowledged(slow), "No ack came.")

    async def test_what_a_handler_refuses_is_acknowledged_later(
        self, rig: Rig, person: Person
    ) -> None:
        if AckPolicy.MANUAL not in rig.profile.ack_policies:
            pytest.skip("The channel has no `manual` ack policy.")

        async def refuse_once(turn: Turn) -> str | None:
            if turn.attempt == 1:
                await turn.nack(RuntimeError("not yet"))
                return None
            await turn.ack()
            return "done"

        await person.meet(refuse_once, ack=AckPolicy.MANUAL.value)
        message = await person.say("try twice")
        await rig.expect(rig.shown, "It was never answered.", within=_REDELIVERED_WITHIN)
        await person.heard()
        if person.has_seen_an_ack:
            await rig.expect(
                lambda: person.is_acknowledged(message),
                "After `on_nack` it must take the redelivery, and acknowledge that.",
                within=_REDELIVERED_WITHIN,
            )
        assert rig.texts() == ["done"]

    async def test_a_click_reaches_the_asker(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.BUTTONS)

        async def ask(turn: Turn) -> str:
            return f"chose {await turn.ask('Which?', ['Left', 'Right'])}"

        await person.meet(ask)
        await person.say("ask me")
        await person.expect(lambda: any(m.buttons for m in rig.shown()), "No buttons showed.")
        await person.click(rig.shown()[-1], "Right")
        await person.expect(lambda: "chose Right" in rig.texts(), "The click never arrived.")

    async def test_no_click_is_left_spinning(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.BUTTONS)
        await person.meet(stay_silent)
        (question,) = await rig.deliver(Message("Which?", buttons=["Left", "Right"]))
        for label in ("Left", "Right"):
            await person.click(question, label)
        if not rig.simulator.unanswered_clicks:
            not_tried("answering clicks", "If they need it, count the `unanswered_clicks`.")
        await person.heard()
        await person.linger()
        assert not rig.simulator.unanswered_clicks, "A click is journalled, and still spins."

    async def test_typing_shows_during_a_turn(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.TYPING)
        assert person.is_heard, "`typing` is implemented, but a send-only channel has no turns."

        async def think(turn: Turn) -> None:
            rig.simulator.faults.requests.clear()
            rig.simulator.typed_in.clear()
            await rig.clock.sleep(rig.forever)

        await person.meet(think)
        thread = await rig.new_thread_if_able()
        await person.say("think hard", thread=thread)
        await person.expect(lambda: person.turns, "The handler never ran.")
        await rig.expect(
            lambda: any(op is Operation.TYPING for op, _ in rig.simulator.faults.requests),
            "`typing` is implemented, but the platform got no such request.",
            within=3 * rig.profile.typing_interval,
        )
        await rig.clock.settle()
        assert not rig.spy.failures()
        assert set(rig.simulator.typed_in) <= {(rig.conversation, thread)}, "It typed elsewhere."

    async def test_a_failure_notice_carries_its_origin_tag(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.ORIGIN_TAG)
        assert person.is_heard, (
            "`origin_tag` is declared, but a send-only channel sends no notices."
        )

        async def fail(turn: Turn) -> None:
            raise RuntimeError("a handler that always fails")

        await person.meet(fail)
        # Two, since a tag that travels in the nonce must leave each nonce its own.
        for _ in range(2):
            since = rig.position()
            await person.next_turn(person.say("break"), "A message")
            await rig.expect(partial(rig.shown, since), "No failure notice showed.", within=60)
        assert [message.origin for message in rig.shown()] == [FAILURE_NOTICE] * 2


async def _exercise_ack(rig: Rig, person: Person, policy: AckPolicy) -> None:
    may_ack, may_answer = anyio.Event(), anyio.Event()

    async def answer(turn: Turn) -> str:
        with rig.clock.activity.waiting():
            await may_ack.wait()
        if policy is AckPolicy.MANUAL:
            await turn.ack()
        with rig.clock.activity.waiting():
            await may_answer.wait()
        return "done"

    await person.meet(answer, ack=policy.value)
    message = await person.say("when")
    await person.expect(lambda: person.turns, "The handler never ran.")
    await person.linger()
    if policy is AckPolicy.AFTER_DURABLE_SEND:
        assert not person.is_acknowledged(message), f"Under {policy} it did not wait for the reply."
        may_answer.set()
    may_ack.set()
    # A source that is only a cursor has no ack to see, and so no later moment to offer.
    is_deferred = policy in (AckPolicy.AFTER_AGENT_DISPATCH, AckPolicy.AFTER_DURABLE_SEND)
    if is_deferred or person.has_seen_an_ack:
        await person.expect(lambda: person.is_acknowledged(message), f"Under {policy} no ack came.")
    may_answer.set()
    await rig.expect_texts(["done"])
