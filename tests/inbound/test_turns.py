import asyncio
import itertools

import anyio
import pytest

from msglife_core import InvalidMessage, Markdown, Message, hookimpl
from msglife_core.sdk import DUPLICATE_MARK, Operation, Sent
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash, serving

NOTICE = "Sorry, something went wrong and I could not answer that."


async def test_what_came_during_downtime_is_answered_in_order(start_host, chat, echo):
    for text in "abc":
        await chat.say("room", text)
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
    assert chat.texts() == ["re: a", "re: b", "re: c"]


@pytest.mark.parametrize("answer", ["hello", None, ""])
async def test_a_completed_event_that_comes_again_runs_nothing(start_host, chat, clock, answer):
    async def handler(turn):
        runs.append(turn.id)
        return answer

    runs = []
    message = await chat.say("room", "hi")
    for _ in range(2):
        async with start_host(chat, handler=handler) as host:
            await chat.idle(host)
        clock.jump(24 * 3600)
        chat.redeliver(message)
    assert (len(runs), chat.texts()) == (1, [answer] if answer else [])


async def test_a_recovered_reply_keeps_its_thread_and_what_it_answers(
    start_host, chat, clock, echo
):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=30)
    question = await chat.say("room", "hi", thread="t", route={"token": "r"})
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
        await crash(host)
    async with start_host(chat):
        await clock.until(chat.texts)
    [reply] = chat.messages()
    assert (reply.thread, reply.reply_to, reply.wire["route"]) == ("t", question.id, {"token": "r"})


@pytest.mark.parametrize("survives", [False, True])
@pytest.mark.parametrize("platform", [{"on_unknown": "resend"}, {"reconciles": True}])
async def test_a_kill_at_each_step_from_journal_to_after_commit(
    start_host, clock, platform, survives
):
    class WithEffect(FakeChannel):
        @hookimpl
        def after_commit(self, conversation):
            effects.add(conversation)

    async def handler(turn):
        return f"wording {next(wordings)}"

    wordings, effects = itertools.count(), set()
    chat = FakeChat(clock, channel=WithEffect, **platform)
    for step in itertools.count(1):
        room = f"room{step}"
        async with start_host(chat, handler=handler) as host:
            await chat.idle(host)
            start_host.store.crash_at(step, survives=survives)
            await chat.say(room, "hi")
            await clock.until(
                lambda room=room: start_host.store.crashed or room in effects, within=0
            )
            await clock.settle()
            start_host.store.heal()
        async with start_host(chat, handler=handler) as host:
            await clock.until(lambda room=room: room in effects)
            await chat.idle(host)

        first, *copies = chat.texts(room)
        assert copies in ([], [f"{first}\n{DUPLICATE_MARK}"] if "on_unknown" in platform else [])
        if not start_host.store.crashed:
            break
    assert step > 5


async def test_conversations_run_side_by_side_up_to_the_cap(start_host, chat, clock):
    async def handler(turn):
        running.add(turn.address)
        peaks.append(len(running))
        await clock.sleep(10)
        running.remove(turn.address)

    running, peaks = set(), []
    for n in range(10):
        await chat.say(f"c{n % 5}", "hi")
    async with start_host(chat) as host, serving(host, handler, concurrency=3):
        await clock.until(lambda: len(peaks) == 10 and not running)
    assert max(peaks) == 3


async def raising(clock):
    raise RuntimeError("password=hunter2")


async def hanging(clock):
    await anyio.sleep_forever()


async def awaiting_a_cancelled_task(clock):
    task = asyncio.create_task(clock.sleep(1))
    task.cancel()
    await task


@pytest.mark.parametrize("poison", [raising, hanging, awaiting_a_cancelled_task])
async def test_a_poisonous_turn_is_given_up_and_the_rest_run(
    start_host, chat, clock, caplog, poison
):
    async def handler(turn):
        if turn.text == "bad":
            attempts.append(turn.attempt)
            await poison(clock)
        return f"re: {turn.text}"

    attempts = []
    for text in ("bad", "good", "also good"):
        await chat.say("room", text)
    async with start_host(chat) as host, serving(host, handler, timeout=20):
        await clock.until(lambda: len(chat.texts()) == 3)
    assert chat.texts() == [NOTICE, "re: good", "re: also good"]
    assert attempts == [1, 2, 3]
    assert chat.messages()[0].origin == "msglife.failure"
    assert "dead letter" in caplog.text


async def test_a_turn_that_kills_the_process_is_blamed_and_its_bystander_is_not(
    start_host, chat, clock
):
    async def handler(turn):
        await clock.sleep(1 if turn.text == "bad" else 5)
        if turn.text == "bad":
            crashes.append(turn.attempt)
            host._halt()
            await anyio.sleep_forever()
        return f"re: {turn.text}"

    crashes = []
    await chat.say("room", "bad")
    await chat.say("room", "good")
    await chat.say("bystander", "slow")
    while len(chat.texts()) < 2:
        before = len(crashes)
        async with start_host(chat, handler=handler) as host:
            await clock.until(lambda before=before: len(crashes) > before or len(chat.texts()) == 2)
    assert (chat.texts(), chat.texts("bystander")) == ([NOTICE, "re: good"], ["re: slow"])
    assert crashes == [1, 2, 3, 4, 5]


async def test_processes_that_keep_dying_young_give_up_no_turn(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(0.9)
        return "answer"

    await chat.say("room", "hi")
    for _ in range(8):
        async with start_host(chat, handler=handler) as host:
            await clock.advance(0.2)
            await crash(host)
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts)
    assert chat.texts() == ["answer"]


async def test_a_clean_stop_costs_no_attempt(start_host, chat, clock):
    async def handler(turn):
        attempts.append(turn.attempt)
        await anyio.sleep_forever()

    attempts = []
    await chat.say("room", "hi")
    for runs in range(1, 6):
        async with start_host(chat) as host, serving(host, handler, grace=0):
            await clock.until(lambda runs=runs: len(attempts) == runs, within=0)
    assert (attempts, chat.texts()) == ([1, 2, 3, 4, 5], [])


async def test_a_reply_outlasts_a_store_failure_without_a_rerun(start_host, chat, clock, echo):
    async with start_host(chat, handler=echo):
        start_host.store.fail_writes(3, containing="re: hi")
        await chat.say("room", "hi")
        await clock.until(chat.texts)
    assert (chat.texts(), len(echo.turns)) == (["re: hi"], 1)


async def test_an_outage_is_not_logged_for_each_turn(start_host, chat, clock, echo, caplog):
    rooms = [f"room{number}" for number in range(20)]
    async with start_host(chat, handler=echo):
        start_host.store.fail_writes(containing="re: hi")
        for room in rooms:
            await chat.say(room, "hi")
        await clock.until(lambda: len(echo.turns) == len(rooms))
        await clock.advance(10)
        start_host.store.heal()
        await clock.until(lambda: all(chat.texts(room) for room in rooms))
    assert [each.levelname for each in caplog.records if "waits for it" in each.message] == [
        "ERROR"
    ]


async def test_a_rerun_repeats_nothing_that_was_posted_on_the_way(start_host, chat, clock):
    async def handler(turn):
        await turn.send("working")
        await turn.send("working")
        await turn.send(f"attempt {turn.attempt}", key="note")
        if turn.attempt == 1:
            raise RuntimeError
        return "done"

    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(lambda: "done" in chat.texts())
    assert chat.texts() == ["working", "working", "attempt 1", "done"]


async def test_an_album_is_one_turn_also_across_a_crash(start_host, chat, clock):
    async def handler(turn):
        return f"{turn.text}: {[await file.read() for file in turn.attachments]}"

    async with start_host(chat, handler=handler) as host:
        await chat.say("room", "Holiday", files={"1.png": b"1"}, album="a")
        await chat.say("room", "", files={"2.png": b"2"}, album="a")
        await clock.until(lambda: len(chat.acknowledged) == 2, within=0)
        await crash(host)
    clock.jump(60)
    await chat.say("room", "", files={"3.png": b"3"}, album="a")
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts)
    assert chat.texts() == ["Holiday: [b'1', b'2', b'3']"]


async def test_a_burst_is_one_turn_and_a_rerun_has_the_same_members(start_host, chat, clock):
    async def handler(turn):
        if turn.text == "a\nb" and turn.attempt == 1:
            await chat.say("room", "c")
            raise RuntimeError
        return f"re: {turn.text}"

    async with start_host(chat) as host, serving(host, handler, debounce=5):
        await chat.say("room", "a")
        await clock.advance(3)
        await chat.say("room", "b")
        await clock.until(lambda: len(chat.texts()) == 2)
    assert chat.texts() == ["re: a\nb", "re: c"]


async def test_a_file_name_from_the_chat_chooses_no_path(start_host, chat, tmp_path):
    async def handler(turn):
        saved.append(await turn.attachments[0].save(tmp_path))

    saved = []
    await chat.say("room", "", files={"../../.bashrc": b"data"})
    async with start_host(chat, handler=handler) as host:
        await chat.idle(host)
    assert (saved[0].parent, saved[0].read_bytes()) == (tmp_path, b"data")


async def test_a_generator_handler_streams_and_gets_the_prefix(start_host, chat):
    async def handler(turn):
        yield Markdown("**Hel")
        yield Markdown("lo**")

    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, prefix="[bot] "):
        await chat.idle(host)
    assert chat.texts() == ["[bot] Hello"]


async def test_a_click_is_a_turn(start_host, chat):
    async def handler(turn):
        return (
            Message("Pick", buttons=["A", "B"]) if turn.kind == "message" else f"picked {turn.text}"
        )

    await chat.say("room", "hi")
    async with start_host(chat, handler=handler) as host:
        await chat.idle(host)
        await chat.click(chat.messages()[0], "B")
        await chat.idle(host)
    assert chat.texts() == ["Pick", "picked B"]


@pytest.mark.parametrize("ending", ["returns", "raises"])
async def test_typing_lasts_only_for_the_turn_and_its_failure_blocks_nothing(
    start_host, chat, clock, ending
):
    async def handler(turn):
        await clock.sleep(10)
        if ending == "raises":
            raise RuntimeError
        return "done"

    chat.faults.inject(Fault.ERROR, operation=Operation.TYPING, times=2)
    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, attempts=1):
        await clock.until(chat.texts)
        await clock.advance(60)
    assert [operation for operation, _ in chat.faults.requests] == ["typing"] * 3 + ["send"]


async def test_a_callback_route_is_the_only_way_back(start_host, chat, clock, witness):
    async def callback(call):
        via_callback.append(call.body)
        return Sent("dm1")

    async def handler(turn):
        with pytest.raises(InvalidMessage, match="memory"):
            await turn.send("x", durability="required")
        await clock.sleep(5)
        return f"re: {turn.text}"

    via_callback = []
    async with start_host(chat, handler=handler) as host:
        await chat.say("room", "one", callback=callback)
        await clock.until(lambda: via_callback)
        await chat.say("room", "two", callback=callback)
        await clock.advance(1)
        await crash(host)
    async with start_host(chat, [witness], handler=handler):
        await clock.until(lambda: witness.undelivered)
    assert (via_callback, chat.texts()) == (["re: one"], [])


async def test_a_reply_is_stored_although_the_chat_s_call_before_it_hangs(
    start_host, chat, clock, echo
):
    chat.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(chat, handler=echo) as host:
        for text in ("one", "two"):
            await chat.say("room", text)
            await clock.advance(0.2)
        await crash(host)
    async with start_host(chat, handler=echo):
        await clock.until(lambda: chat.texts() == ["re: one", "re: two"], within=60)
    assert [turn.text for turn in echo.turns] == ["one", "two"]
