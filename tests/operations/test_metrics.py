import asyncio
from datetime import UTC, datetime

import pytest

from msglife_core.testing import Fault


async def test_sends_are_counted_in_the_minute_in_which_they_settled(start_host, chat, clock):
    await clock.advance(61 - clock.now() % 60)
    async with start_host(chat) as bot:
        await bot.send("bot:room", "too long ago")
        later = datetime.fromtimestamp(clock.now() + 3600, UTC)
        await bot.enqueue("bot:room", "scheduled", send_at=later)
        await clock.advance(3601)
        chat.faults.inject(Fault.RATE_LIMIT, conversation="slow", seconds=120)
        chat.faults.inject(Fault.NOT_FOUND, conversation="gone")
        for room in ("slow", "gone", "room"):
            await bot.enqueue(f"bot:{room}", "text")
        await clock.advance(130)
        [metrics] = await bot.operator.metrics()

    *idle, first, second, third = metrics.minutes
    assert len(idle) == 57
    assert not any(minute.sent or minute.longest_wait for minute in idle)
    assert [(m.sent, m.undelivered) for m in (first, second, third)] == [(2, 1), (0, 0), (1, 0)]
    assert first.longest_wait < 5
    assert third.longest_wait == pytest.approx(120, abs=5)
    assert third.start.timestamp() == clock.now() // 60 * 60
    assert (metrics.status.failed, metrics.turn_times) == (1, None)


async def test_turns_are_timed_and_those_that_wait_are_counted(start_host, chat, clock):
    async def handler(turn):
        if turn.text == "ask":
            await turn.ask("Sure?", ["Yes"], suspend=True)
        await clock.sleep(int(turn.text))

    async with start_host(chat, handler=handler) as bot:
        for text in ("1", "2", "30", "ask", "500"):
            await chat.say(text, text)
        await chat.say("500", "1")
        await clock.advance(60)
        [metrics] = await bot.operator.metrics("bot")

    status, times = metrics.status, metrics.turn_times
    assert (status.unanswered, status.running, status.waiting) == (3, 1, 1)
    assert (times.count, times.total, times.median, times.p95) == pytest.approx(
        (3, 33, 2, 30), abs=1
    )


@pytest.mark.parametrize(("read_in_full", "is_estimate"), [(0, True), (5000, False)])
async def test_sampling_is_fair_to_accounts_that_take_turns(
    start_host, chat, monkeypatch, read_in_full, is_estimate
):
    monkeypatch.setattr("msglife_core._store.traffic._STRATA", ((40, 1), (200, 2), (1000, 4)))
    monkeypatch.setattr("msglife_core._store.traffic._READ_AFTER_A_SAMPLE", read_in_full)
    async with start_host(chat) as bot:
        await bot.add_account("twin", {**chat.account(), "pace": False})
        await asyncio.gather(
            *(bot.send(f"{name}:{n}", "text") for n in range(300) for name in ("bot", "twin"))
        )
        for metrics in await bot.operator.metrics():
            assert sum(m.sent for m in metrics.minutes) == pytest.approx(
                300, rel=0.15 if is_estimate else 0.02
            )
            assert any(m.is_estimate for m in metrics.minutes) == is_estimate
