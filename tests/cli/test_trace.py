from datetime import UTC, datetime, timedelta, timezone

import click
import pytest

from msglife_core.cli._times import age_or_time

BOT = """
async def answer(turn):
    if turn.attempt == 1 and turn.text == "flaky":
        raise RetryLater(0)
    return "\\x1b[2J" + turn.text

from msglife_core import RetryLater
"""
REFUNDS = """
from pathlib import Path

async def answer(turn):
    return await turn.step("refund", Path("mended").read_text, repeat=False)
"""


async def test_a_missing_answer_is_explained_from_a_clock_time(msglife, platform, until):
    msglife.write("bot.py", BOT)
    msglife.environment["TZ"] = "XYZ-5:30"
    minute = datetime.now(timezone(timedelta(hours=5.5))).strftime("%H:%M")
    bot = await msglife.bot("run", "bot:answer")
    platform.say("flaky", room="gone", name="Ann\nFORGED")
    platform.say("hello")
    await until(lambda: platform.rooms["room"] and "no such room" in bot.err)
    await bot.stop()

    trace = await msglife("trace", "bot:gone", "--around", minute)
    [listed] = (await msglife("inbox", "list", "--since", minute, "--json")).records
    earlier = await msglife("inbox", "list", "--until", minute)
    paged = await msglife("trace", "bot", "--limit", "1")
    bare_id = await msglife("trace", "1001")
    before = await msglife(*paged.suggested("For earlier"), "--json")
    bad = await msglife("trace", "--cursor", "x")

    assert "Ann\\nFORGED wrote" in trace.out
    assert "Run 1 was put off" in trace.out
    assert "Turn 1 ended, but its reply was not delivered (2 runs): message" in trace.out
    assert "not posted: no such room" in trace.out
    assert "hello" not in trace.out
    assert "\x1b" not in trace.out
    assert trace.suggested("To mend") == ["outbox", "show", str(listed["reply"])]
    assert (listed["text"], listed["outcome"]) == ("flaky", "undelivered")
    assert earlier.out == "No event matches.\n"
    assert "event" in {entry["kind"] for entry in before.records}
    assert (bad.code, bad.err) == (2, "The cursor is not one that an earlier page gave.\n")
    assert "ACCOUNT:1001" in bare_id.err


async def test_a_step_in_doubt_is_offered_whatever_the_turn_died_of(msglife, platform, until):
    msglife.write("bot.py", REFUNDS)
    bot = await msglife.bot("run", "bot:answer", "--attempts", "1", "--failure-notice", "")
    platform.say("Refund me")
    await until(lambda: "dead letter" in bot.err)
    msglife.write("mended", "Refunded.")

    event = await msglife("inbox", "show", "1")
    await msglife(*event.suggested("step in doubt"))

    assert "FileNotFoundError" in event.out
    await until(lambda: platform.rooms["room"] == ["Refunded."])


def test_a_clock_time_is_the_last_time_that_the_clock_showed_it():
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    for minutes in (2, 600, 1438):
        then = now - timedelta(minutes=minutes)
        assert age_or_time(f"{then.hour}:{then:%M}Z") == then
    assert age_or_time("today 0:00Z") - age_or_time("Yesterday 0:00Z") == timedelta(days=1)
    assert age_or_time("2027-01-02 14:02+01:00") == datetime(2027, 1, 2, 13, 2, tzinfo=UTC)
    assert age_or_time("15m") == 900


@pytest.mark.parametrize("text", ["", "noon", "25:00", "14:2", "2027-02-30", "0001-01-01", "-5m"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(click.BadParameter, match="not a time"):
        age_or_time(text)
