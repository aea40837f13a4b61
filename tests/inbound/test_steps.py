import asyncio
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import TypeVar

import pytest
from pydantic import BaseModel, JsonValue

from msglife_core import RetryLater, StepInDoubt
from msglife_core.testing import crash, serving


@dataclass
class Plan:
    amount: Decimal
    at: datetime
    items: tuple[str, ...]


async def dead_letter(host):
    [dead] = [stored async for stored in host.operator.inbox.list(status="dead")]
    return dead


async def run_until_killed(start_host, clock, handler, condition):
    async with start_host as host, serving(host, handler):
        await clock.until(condition, within=0)
        await crash(host)


async def test_a_rerun_gets_each_stored_result_with_its_type(start_host, chat, clock):
    async def plan(amount) -> Plan:
        calls.append("plan")
        return Plan(Decimal(amount), datetime.now(UTC), ("tea",))

    def look_up():
        calls.append(threading.current_thread() is threading.main_thread())
        return {"pair": (1, 2)}

    async def handler(turn):
        results.append(
            [await turn.step("plan", plan, amount="9.10"), await turn.step("look", look_up)]
        )
        await clock.sleep(3600 * (turn.attempt == 1))
        return f"run {turn.attempt}"

    calls, results = [], []
    await chat.say("room", "hi")
    await run_until_killed(start_host(chat), clock, handler, lambda: results)
    async with start_host(chat, handler=handler) as host:
        await chat.idle(host)
    assert (calls, chat.texts()) == (["plan", False], ["run 2"])
    assert results[0] == results[1]
    assert (results[1][0].amount, results[1][1]) == (Decimal("9.10"), {"pair": [1, 2]})


class Approved(BaseModel):
    amount: int


class Declined(BaseModel):
    reason: str


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (object, {"a": [1]}),
        (dict[str, object], {"a": [1]}),
        (dict | list, [1]),
        (str | list[str], "ab"),
        (Sequence[str], ["ab"]),
        (tuple[set[str], ...], ({"ab"},)),
        (tuple[time, timedelta], (time(9, 30), timedelta(days=2, microseconds=1))),
        (list[TypeVar("T")], [1]),
        (JsonValue, {"a": None}),
        (list[Approved | Declined], [Declined(reason="late"), Approved(amount=3)]),
    ],
    ids=repr,
)
async def test_any_usual_annotation_gives_the_value_back(start_host, chat, annotation, value):
    async def work() -> annotation:
        return value

    async def handler(turn):
        results.append(await turn.step("work", work))

    results = []
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler) as host:
        await chat.idle(host)
    assert results == [value]


async def test_steps_are_told_apart_by_name_count_and_nesting(start_host, chat, clock):
    async def number(name):
        calls.append(name)
        return len(calls)

    async def handler(turn):
        async def outer():
            return await turn.step("same", number, "inner")

        together = await asyncio.gather(*(turn.step("same", number, n) for n in "ab"))
        results.append(
            [await turn.step("outer", outer), await turn.step("same", number, "c"), together]
        )
        if turn.attempt == 1:
            raise RuntimeError("a bug")

    calls, results = [], []
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(lambda: len(results) == 2, within=5)
    assert (calls, results) == (["a", "b", "inner", "c"], [[3, 4, [1, 2]]] * 2)


async def test_a_step_that_raised_runs_again(start_host, chat, clock):
    async def flaky():
        calls.append(clock.now())
        if len(calls) < 3:
            raise ConnectionError("the model is down")
        return "answer"

    async def handler(turn):
        return await turn.step("model", flaky)

    calls = []
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts, within=20)
    assert chat.texts() == ["answer"]
    assert [calls[1] - calls[0], calls[2] - calls[1]] == pytest.approx([2, 10], rel=0.25)


@pytest.mark.parametrize("cut_by", ["a kill", "the timeout", "an exception"])
async def test_a_step_that_must_not_repeat_is_left_in_doubt(start_host, chat, clock, cut_by):
    async def refund():
        refunds.append(1)
        if cut_by == "an exception":
            raise TimeoutError("the bank did not answer")
        await clock.sleep(3600)

    async def handler(turn):
        try:
            await turn.step("refund", refund, repeat=False)
        except StepInDoubt as doubt:
            return f"Somebody must check the {doubt.step}."

    refunds = []
    await chat.say("room", "hi")
    if cut_by == "a kill":
        await run_until_killed(start_host(chat), clock, handler, lambda: refunds)
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts, within=700)
    assert (refunds, chat.texts()) == ([1], ["Somebody must check the refund."])


async def test_an_operator_can_have_a_step_in_doubt_run_again(start_host, chat, clock):
    async def refund():
        refunds.append(1)
        return 1 / (len(refunds) - 1)

    async def handler(turn):
        await turn.step("plan", plans.append, 1)
        await turn.step("refund", refund, repeat=False)
        return "Refunded."

    plans, refunds = [], []
    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, failure_notice=""):
        await clock.advance(20)
        dead = await dead_letter(host)
        assert "'refund' began in an earlier run" in dead.reason
        assert dead.has_step_in_doubt
        await host.operator.inbox.dismiss(dead.id)
        await host.operator.outbox.purge()
        await host.operator.inbox.retry(dead.id)
        await clock.advance(20)
        assert (refunds, chat.texts()) == ([1], [])
        await host.operator.inbox.retry(dead.id, repeat_steps=True)
        await chat.idle(host)
    assert (plans, refunds, chat.texts()) == ([1], [1, 1], ["Refunded."])


async def test_a_finished_stream_is_replayed_and_a_cut_one_runs_again(start_host, chat, clock):
    async def words():
        streams.append(1)
        yield "Hello, "
        await clock.sleep(3600 * (len(streams) == 1))
        yield "world"

    async def handler(turn):
        async for word in turn.stream("model", words):
            yield word
        finished.append(turn.attempt)
        await clock.sleep(3600 * (turn.attempt < 3))

    async def has_stored_preview():
        """A kill before the preview's receipt would leave it in the chat."""
        if is_shown := chat.texts():
            await clock.settle()
        return is_shown

    streams, finished = [], []
    await chat.say("room", "hi")
    await run_until_killed(start_host(chat), clock, handler, has_stored_preview)
    await run_until_killed(start_host(chat), clock, handler, lambda: finished)
    async with start_host(chat, handler=handler) as host:
        await chat.idle(host)
    assert (streams, finished, chat.texts()) == ([1, 1], [2, 3], ["Hello, world"])


async def wrong_type() -> int:
    return "seven"


async def no_list() -> list[str]:
    return "seven"


async def no_set() -> set[str]:
    return "seven"


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (7, "takes a function and then its arguments"),
        (no_set, "str is not list"),
        (object, "cannot be stored"),
        (lambda: {1, 2}, "cannot be stored"),
        (lambda: "x" * 2**20, "longer than 1,048,576"),
        (no_list, "str is not list"),
        (wrong_type, "does not fit its function's return annotation"),
    ],
)
async def test_a_result_that_cannot_be_kept_names_its_step(
    start_host, chat, clock, function, words
):
    async def handler(turn):
        return str(await turn.step("odd one", functions[0]))

    functions = [function]
    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, attempts=1, failure_notice=""):
        await chat.idle(host)
        dead = await dead_letter(host)
        assert "'odd one'" in dead.reason
        assert words in dead.reason
        functions[0] = lambda: 7
        await host.operator.inbox.retry(dead.id)
        await chat.idle(host)
    assert chat.texts() == ["7"]


async def test_a_result_that_a_deploy_has_outdated_is_refused_and_kept(start_host, chat, clock):
    async def before():
        return {"amount": "1"}

    async def after() -> Plan:
        raise AssertionError("It must not run again.")

    def handler_with(function, pause):
        async def handler(turn):
            results.append(await turn.step("plan", function))
            await clock.sleep(pause)

        return handler

    results = []
    await chat.say("room", "hi")
    await run_until_killed(start_host(chat), clock, handler_with(before, 3600), lambda: results)
    async with start_host(chat) as host:
        async with serving(host, handler_with(after, 0), attempts=1):
            await chat.idle(host)
        dead = await dead_letter(host)
        assert "'plan' no longer fits its type" in dead.reason
        await host.operator.inbox.retry(dead.id)
        async with serving(host, handler_with(before, 0)):
            await chat.idle(host)
    assert results == [{"amount": "1"}] * 2


async def endless():
    while True:
        yield {"page": "x" * 100_000}


@pytest.mark.parametrize(
    ("function", "words"),
    [(endless, "longer than"), (lambda: [object()], "cannot be stored"), (int, "give a stream")],
)
async def test_a_stream_that_cannot_be_kept_names_its_step(start_host, chat, function, words):
    async def handler(turn):
        await turn.step("plan", plans.append, 1)
        return str([item async for item in turn.stream("odd one", functions[0])])

    functions, plans = [function], []
    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, attempts=1, failure_notice=""):
        await chat.idle(host)
        dead = await dead_letter(host)
        assert "'odd one'" in dead.reason
        assert words in dead.reason
        functions[0] = lambda: [7]
        await host.operator.inbox.retry(dead.id)
        await chat.idle(host)
    assert (plans, chat.texts()) == ([1], ["[7]"])


async def test_a_stream_gives_its_first_run_what_it_gives_a_rerun(start_host, chat, clock):
    async def progress():
        report = {}
        for done in range(2):
            report["done"] = (done, 2)
            yield report

    async def handler(turn):
        runs.append([item async for item in turn.stream("progress", progress)])
        await turn.sleep(1)

    runs = []
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(lambda: len(runs) == 2, within=5)
    assert runs == [[{"done": [0, 2]}, {"done": [1, 2]}]] * 2


async def test_too_many_steps_are_refused_and_the_rest_are_kept(start_host, chat, monkeypatch):
    async def work():
        calls.append(1)

    async def handler(turn):
        for _ in range(wanted):
            await turn.step("again", work)
        return "Done."

    calls, wanted = [], 21
    monkeypatch.setattr("msglife_core._inbound.steps.MOST_STEPS", 20)
    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, attempts=1, failure_notice=""):
        await chat.idle(host)
        dead, wanted = await dead_letter(host), 20
        assert "'again' is past the limit of 20" in dead.reason
        await host.operator.inbox.retry(dead.id)
        await chat.idle(host)
    assert (len(calls), chat.texts()) == (20, ["Done."])


@pytest.mark.parametrize(("is_nested", "outcome"), [(False, (2, "Paid.")), (True, (1, "Check."))])
async def test_only_a_step_itself_can_say_that_it_has_done_nothing(
    start_host, chat, clock, is_nested, outcome
):
    async def busy_once():
        if len(begun) == 1:
            raise RetryLater(5)

    async def handler(turn):
        async def pay():
            begun.append(1)
            await (turn.step("receipt", busy_once) if is_nested else busy_once())

        try:
            await turn.step("pay", pay, repeat=False)
        except StepInDoubt:
            return "Check."
        return "Paid."

    begun = []
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts, within=10)
    assert (len(begun), *chat.texts()) == outcome


async def test_a_turn_can_sleep_until_a_deadline(start_host, chat, clock):
    async def handler(turn):
        await turn.sleep(deadline - clock.now())
        return f"Time, in run {turn.attempt}."

    deadline = clock.now() + 60
    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts, within=90)
    assert chat.texts() == ["Time, in run 2."]


@pytest.mark.parametrize("by", ["steps", "extend"])
async def test_a_long_job_that_makes_progress_is_not_cut(start_host, chat, clock, by):
    async def handler(turn):
        for _ in range(4):
            if by == "extend":
                turn.extend(500)
                await clock.sleep(400)
            else:
                await turn.step("work", clock.sleep, 400)
        return f"Done in run {turn.attempt}."

    await chat.say("room", "hi")
    async with start_host(chat, handler=handler):
        await clock.until(chat.texts, within=1800)
    assert chat.texts() == ["Done in run 1."]


async def test_retrying_later_costs_no_attempt_and_keeps_the_threads_order(start_host, chat, clock):
    async def handler(turn):
        if turn.text == "first" and turn.attempt < 6:
            raise RetryLater(60)
        return turn.text

    await chat.say("room", "first")
    await chat.say("room", "second")
    async with start_host(chat, handler=handler):
        await clock.until(lambda: len(chat.texts()) == 2, within=320)
    assert chat.texts() == ["first", "second"]


async def test_retrying_later_for_more_than_a_day_is_a_failure(start_host, chat, clock):
    async def handler(turn):
        raise RetryLater(10 * 3600)

    await chat.say("room", "hi")
    async with start_host(chat) as host, serving(host, handler, failure_notice="Sorry."):
        await clock.until(chat.texts, within=24 * 3600)
    assert chat.texts() == ["Sorry."]


async def test_a_sleeping_turn_lets_its_thread_move_on_and_outlasts_a_restart(
    start_host, chat, clock
):
    async def handler(turn):
        runs.append(turn.text)
        if turn.text == "remind me":
            await turn.send("In an hour.")
            await turn.sleep(3600)
        return f"re: {turn.text}"

    runs, began = [], clock.now()
    await chat.say("room", "remind me")
    await chat.say("room", "thanks")
    await run_until_killed(start_host(chat), clock, handler, lambda: len(chat.texts()) == 2)
    async with start_host(chat, handler=handler):
        await clock.advance(3000)
        assert runs == ["remind me", "thanks"]
        await clock.until(lambda: len(chat.texts()) == 3, within=700)
    assert chat.texts() == ["In an hour.", "re: thanks", "re: remind me"]
    assert chat.messages()[2].at - began >= 3600


async def test_sleeping_turns_hold_no_tasks(start_host, chat, clock):
    async def handler(turn):
        await turn.sleep(3600)

    async with start_host(chat, handler=handler) as host:
        await chat.idle(host)
        before = len(asyncio.all_tasks())
        for number in range(200):
            await chat.say(f"room{number}", "hi")
        await chat.idle(host)
        assert len(asyncio.all_tasks()) == before
        assert (await host.operator.status())[0].unanswered == 200
