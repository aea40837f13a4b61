"""Long polling: nothing is confirmed too soon, and the bot is never deaf for long."""

import anyio
import pytest

from msglife_core.testing import FakeChat, crash, serving
from msglife_telegram.simulator import TelegramSimulator

CONFLICT = "Conflict: terminated by other getUpdates request"


@pytest.fixture
def listening(telegram, clock):
    """Wait until a long poll is waiting."""
    return lambda: clock.until(lambda: any(c["timeout"] for c in telegram.called("getUpdates")))


async def test_a_first_start_skips_history_and_a_later_one_does_not(
    telegram, chat, start_host, echo, clock, shows
):
    for number in range(150):
        await telegram.say(chat, f"old {number}")
    await clock.advance(5)
    async with start_host(telegram, handler=echo):
        await telegram.say(chat, "new")
        await shows(chat, "re: new")

    for text in ("one", "two", "three"):
        await telegram.say(chat, text)
    await clock.advance(3600)
    async with start_host(telegram, handler=echo):
        await shows(chat, "re: new", "re: one", "re: two", "re: three")


async def test_a_first_start_counts_from_the_call_of_serve(
    telegram, chat, start_host, echo, clock, shows
):
    async with start_host(telegram) as host, serving(host, echo):
        await telegram.say(chat, "before the account is open")
        clock.jump(5)
        await shows(chat, "re: before the account is open")


async def test_an_account_that_is_added_later_skips_what_was_said_before(
    telegram, chat, start_host, echo, clock, shows
):
    async with start_host(FakeChat(clock), handler=echo) as host:
        await telegram.say(chat, "old")
        await clock.advance(5)
        await host.add_account("later", telegram.account() | {"allow_from": "*"})
        await telegram.say(chat, "new")
        await shows(chat, "re: new")


async def test_a_first_start_that_never_connects_still_counts(
    telegram, chat, start_host, echo, clock, shows
):
    await telegram.say(chat, "old")
    await clock.advance(5)
    await telegram.go_offline()
    async with start_host(telegram, handler=echo) as host:
        await clock.advance(60)
        await telegram.say(chat, "while it was connecting")
        await clock.advance(60)
        await crash(host)
    await telegram.come_online()

    async with start_host(telegram, handler=echo):
        await shows(chat, "re: while it was connecting")


@pytest.mark.parametrize("skew", [-3600, 3600])
async def test_history_is_judged_by_telegrams_clock(start_host, echo, clock, skew):
    telegrams_clock = type(clock)()
    clock.skew(skew)
    async with TelegramSimulator(telegrams_clock).running() as telegram:
        chat = await telegram.new_conversation()
        await telegram.say(chat, "old")
        telegrams_clock.jump(60)
        async with start_host(telegram, handler=echo):
            await telegram.say(chat, "new")
            await clock.until(lambda: telegram.chats.texts(chat), within=0)

    assert telegram.chats.texts(chat) == ["re: new"]


async def test_a_message_that_comes_again_is_not_handled_again(
    telegram, chat, start_host, clock, shows
):
    handled = []

    async def answer(turn):
        handled.append(turn.text)
        return None if turn.text == "quiet" else "ok"

    async with start_host(telegram, handler=answer):
        messages = [await telegram.say(chat, text) for text in ("quiet", "loud")]
        await shows(chat, "ok")
    clock.jump(24 * 3600)

    async with start_host(telegram, handler=answer):
        for message in messages:
            telegram.redeliver(message)
        await telegram.say(chat, "new")
        await shows(chat, "ok", "ok")

    assert handled == ["quiet", "loud", "new"]


@pytest.mark.parametrize("step_back", [1, 5, 400_000])
async def test_update_ids_may_start_anew(telegram, chat, start_host, echo, clock, shows, step_back):
    async with start_host(telegram, handler=echo):
        first = await telegram.say(chat, "before")
        await shows(chat, "re: before")
        await clock.until(lambda: first.id in telegram.acknowledged)
    clock.jump(8 * 24 * 3600)
    telegram.updates.next_id -= step_back
    await telegram.say(chat, "after")

    async with start_host(telegram, handler=echo):
        await shows(chat, "re: before", "re: after")


async def test_nothing_is_confirmed_while_the_journal_fails(
    telegram, chat, start_host, echo, clock, shows, listening
):
    async with start_host(telegram, handler=echo):
        await listening()
        start_host.store.fail_writes()
        await telegram.say(chat, "hello")
        await clock.advance(120)
        assert len(telegram.updates.pending) == 1
        start_host.store.heal()
        await shows(chat, "re: hello")


async def test_a_poll_that_is_never_answered_is_replaced(
    telegram, chat, start_host, echo, clock, shows, listening
):
    async with start_host(telegram, handler=echo, poll_timeout=1, timeout=1) as host:
        await listening()
        telegram.stall_next("getUpdates")
        await telegram.say(chat, "one")
        await shows(chat, "re: one")
        clock.jump(100)
        [status] = await host.operator.status()
        assert status.last_poll >= 100
        await telegram.say(chat, "two")
        await shows(chat, "re: one", "re: two")


async def test_polling_outlasts_another_poller_and_names_it(
    telegram, chat, start_host, echo, witness, clock, shows
):
    for _ in range(1000):
        telegram.refuse_next("getUpdates", 409, CONFLICT)

    async with start_host(telegram, [witness], handler=echo):
        await telegram.say(chat, "hello")
        await clock.advance(600)
        assert witness.state == "unreachable"
        assert "Another process is polling with this token" in witness.detail
        telegram.clear_script()
        await shows(chat, "re: hello")
        assert witness.state == "ready"


async def test_somebody_elses_webhook_is_named_and_left_alone(
    telegram, start_host, echo, witness, clock
):
    telegram.updates.set_webhook({"url": "https://other.invalid/hook"})

    async with start_host(telegram, [witness], handler=echo):
        await clock.until(lambda: "This bot has a webhook" in witness.detail)

    assert telegram.updates.webhook["url"] == "https://other.invalid/hook"


@pytest.mark.parametrize("chatter", [1, 120])
async def test_a_late_ack_stalls_no_other_chat(telegram, chat, start_host, clock, shows, chatter):
    other = await telegram.new_conversation()
    may_finish = anyio.Event()

    async def answer(turn):
        if turn.text == "slow":
            await may_finish.wait()
        return None if turn.text == "noise" else turn.text

    async with start_host(telegram, handler=answer, ack="after_durable_send"):
        slow = await telegram.say(chat, "slow")
        for text in [*["noise"] * chatter, "quick"]:
            await telegram.say(other, text)
        await shows(other, "quick")
        # Telegram shows 100 updates at most, so a full batch has to be confirmed regardless.
        assert (slow.id in telegram.acknowledged) is (chatter > 100)
        may_finish.set()
        await shows(chat, "slow")
        await clock.until(lambda: not telegram.updates.pending)
