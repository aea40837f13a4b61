"""Real `msglife run` processes that share one SQLite file and one account."""

import os
import signal

import anyio
import pytest

BOT = """
import asyncio, os, pathlib

async def answer(turn):
    planner = await turn.step("plan", os.getpid)
    await turn.send(f"begun by {os.getpid()}")
    while not pathlib.Path("go").exists():
        await asyncio.sleep(0.01)
    return f"{turn.text}: planned by {planner}, ended by {os.getpid()}"
"""


@pytest.fixture
async def two_busy(msglife, platform, until):
    """The owner runs the turn of room "a", and another process that of room "b"."""
    msglife.write("bot.py", BOT)
    command = "run", "bot:answer", "--concurrency", "1", "--grace", "60"
    owner = await msglife.bot(*command)
    platform.say("one", room="a")
    await until(lambda: platform.rooms["a"])
    other = await msglife.start(*command)
    platform.say("two", room="b")
    await until(lambda: platform.rooms["b"])
    assert platform.rooms["b"] == [f"begun by {other.process.pid}"]
    return owner, other


def ended(text, planner, ender):
    return f"{text}: planned by {planner.process.pid}, ended by {ender.process.pid}"


async def test_status_shows_what_each_process_runs(two_busy, msglife):
    owner, other = (bot.process.pid for bot in two_busy)
    [status] = (await msglife("status", "--json")).records
    rows = [line.split() for line in (await msglife("status")).out.splitlines()]

    assert {host["pid"]: host["running"] for host in status["hosts"]} == {owner: 1, other: 1}
    assert rows[-3] == ["Host", "Running", "Accounts", "Owns"]
    assert {int(row[0].partition("@")[0]): row[1:] for row in rows[-2:]} == {
        owner: ["1", "1", "bot"],
        other: ["1", "1", "-"],
    }


async def test_a_running_turn_survives_the_owners_death(two_busy, msglife, platform, until):
    owner, other = two_busy
    while (await msglife("status", "--json")).records[0]["queued"]:
        await anyio.sleep(0.05)
    owner.process.kill()
    await owner.ended()
    msglife.write("go", "")

    await until(lambda: ended("one", owner, other) in platform.rooms["a"])
    assert platform.rooms["b"][1:] == [ended("two", other, other)]


async def test_the_owner_goes_on_with_a_killed_ones_turn(two_busy, msglife, platform, until):
    owner, other = two_busy
    platform.say("three", room="b")
    other.process.kill()
    await other.ended()
    msglife.write("go", "")

    await until(lambda: ended("three", owner, owner) in platform.rooms["b"])
    finals = [text for text in platform.rooms["b"] if "ended" in text]
    assert finals == [ended("two", other, owner), ended("three", owner, owner)]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
async def test_a_stopping_owner_hands_over_and_finishes_its_turn(
    two_busy, msglife, platform, until
):
    owner, other = two_busy
    owner.process.send_signal(signal.SIGTERM)
    await until(lambda: "is ready" in other.err)
    assert owner.code is None
    msglife.write("go", "")

    assert (await owner.ended()).code == 0
    await until(lambda: len(platform.rooms["a"] + platform.rooms["b"]) == 4)
    assert platform.rooms["a"][1:] == [ended("one", owner, owner)]
    assert platform.rooms["b"][1:] == [ended("two", other, other)]
