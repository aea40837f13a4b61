import asyncio
import gc
import math
import time
import weakref

import anyio
import pytest

from msglife_core.sdk import Clock
from msglife_core.testing import FakeClock, serving

DAY = 24 * 3600


async def test_advancing_wakes_sleepers_in_order_and_no_others(clock):
    woken = []

    async def sleep(seconds):
        await clock.sleep(seconds)
        woken.append(seconds)

    async with anyio.create_task_group() as tasks:
        for seconds in (3000, 1000, 2000, 9000):
            tasks.start_soon(sleep, seconds)
        await clock.advance(5000)
        tasks.cancel_scope.cancel()

    assert woken == [1000, 2000, 3000]
    assert clock.now() - time.time() == pytest.approx(5000, abs=60)


async def test_advancing_ends_though_the_event_loop_stalls_as_it_begins(clock):
    asyncio.get_running_loop().call_soon(time.sleep, 0.2)
    began = clock.monotonic()
    await clock.advance(3600)
    assert clock.monotonic() - began >= 3600


async def test_a_timeout_says_that_it_was_cut(clock):
    async def wait():
        scope = clock.timeout(DAY)
        with scope:
            await anyio.sleep_forever()
        return scope.cancelled_caught

    assert await clock.run(wait())


async def test_a_day_of_heartbeats_passes(clock):
    async def beat():
        while True:
            await clock.sleep(1)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(beat)
        await clock.advance(DAY)
        tasks.cancel_scope.cancel()

    assert clock.now() - time.time() == pytest.approx(DAY, abs=60)


async def test_time_does_not_jump_while_a_thread_works(clock):
    async def work():
        with clock.timeout(600) as scope:
            await anyio.to_thread.run_sync(time.sleep, 0.1, abandon_on_cancel=True)
        return scope.cancelled_caught

    assert not await clock.run(work())


async def test_time_does_not_jump_during_a_loopback_call(clock):
    async def echo(stream):
        async with stream:
            async for data in stream:
                await stream.send(data)

    async def talk(port):
        with clock.timeout(600) as scope:
            async with await anyio.connect_tcp("127.0.0.1", port) as stream:
                for _ in range(300):
                    await stream.send(b"ping")
                    await stream.receive()
        return scope.cancelled_caught

    listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
    async with listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, echo)
        timed_out = await clock.run(talk(listener.extra(anyio.abc.SocketAttribute.local_port)))
        tasks.cancel_scope.cancel()

    assert not timed_out


async def waits_plainly(turn):
    await anyio.sleep(3.3)
    return "answer"


async def waits_in_a_step(turn):
    await turn.send("a moment")
    await turn.step("think", anyio.sleep, 0.3)
    await turn.step("think in a thread", time.sleep, 0.3)
    return "answer"


async def waits_while_it_streams(turn):
    for delta in ("an", "sw", "er"):
        await turn.status("thinking")
        await anyio.sleep(0.2)
        yield delta


async def waits_after_a_question(turn):
    await asyncio.gather(turn.ask("Go?", ["Yes"], timeout=30))
    await anyio.sleep(0.3)
    return "answer"


@pytest.mark.parametrize(
    "handler", [waits_plainly, waits_in_a_step, waits_while_it_streams, waits_after_a_question]
)
async def test_a_handler_that_waits_on_real_time_is_not_outrun(start_host, chat, clock, handler):
    async with start_host(chat, handler=handler):
        await chat.say("room", "hello")
        await clock.until(lambda: "answer" in chat.texts(), within=DAY)
    assert clock.monotonic() - time.monotonic() < 60


async def test_a_handler_that_hangs_is_timed_out_in_the_end(start_host, chat, clock):
    async def hang(turn):
        await anyio.sleep_forever()

    async with start_host(chat) as host, serving(host, hang, attempts=1):
        await chat.say("room", "hello")
        await clock.until(chat.texts, within=DAY, timeout=8)
    assert "went wrong" in chat.texts()[0]


async def test_a_condition_that_never_holds_is_named(clock):
    with pytest.raises(AssertionError, match=r"test_clock.py:\d+ did not hold after 0.05 real"):
        await clock.until(lambda: False, timeout=0.05)


async def test_within_bounds_the_jumps(clock):
    with pytest.raises(AssertionError, match="had not finished"):
        await clock.run(clock.sleep(DAY), within=60, timeout=0.05)


async def test_an_endless_sleep_is_never_jumped_to(clock):
    with pytest.raises(AssertionError, match="jumped 0 s"):
        await clock.run(clock.sleep(math.inf), timeout=0.05)


async def test_run_raises_what_the_awaitable_raised(clock):
    async def fail():
        await clock.sleep(DAY)
        raise KeyError("late")

    with pytest.raises(KeyError):
        await clock.run(fail())


def test_skew_moves_only_the_wall_clock(clock):
    clock.skew(-DAY)
    assert time.time() - clock.now() == pytest.approx(DAY, abs=60)
    assert time.monotonic() - clock.monotonic() == pytest.approx(0, abs=60)


def test_jitter_follows_from_the_seed():
    assert FakeClock(1).jitter() == FakeClock(1).jitter() != FakeClock(2).jitter()


def test_a_clock_keeps_no_event_loop_that_has_closed():
    async def time_a_call():
        clock.call_later(60, print).cancel()
        loops.add(asyncio.get_running_loop())

    clock, loops = Clock(), weakref.WeakSet()
    for _ in range(10):
        asyncio.run(time_a_call())
    gc.collect()
    assert len(loops) <= 1
