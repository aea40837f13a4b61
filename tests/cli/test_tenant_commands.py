"""The commands, with no configuration, beside a program that adds its accounts at run time."""

import pytest

PROGRAM = """
import asyncio, sys, tomllib
from msglife_core import Host

async def main():
    async with Host("bot.db") as host:
        settings = tomllib.load(open("tenant.toml", "rb"))["channels"]["bot"]
        await host.add_account("acme", settings)
        print("is ready", file=sys.stderr, flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


@pytest.fixture
async def program(msglife, platform):
    (msglife.folder / "msglife.toml").rename(msglife.folder / "tenant.toml")
    return await msglife.bot("acme", python=("-c", PROGRAM))


async def test_it_is_listed_sent_to_and_mended(msglife, platform, program, until):
    assert [(r["name"], r["findings"]) for r in (await msglife("status", "--json")).records] == [
        ("acme", [])
    ]
    assert (await msglife("send", "acme:room", "Hello")).code == 0
    assert platform.rooms["room"] == ["Hello"]

    assert (await msglife("send", "acme:flaky", "Lost")).code == 4
    assert (await msglife("outbox", "resolve", 2, "--not-sent")).code == 0
    await until(lambda: platform.rooms["flaky"] == ["Lost"])

    assert (await msglife("send", "acme:gone", "Refused")).code == 1
    [tally] = (await msglife("outbox", "retry", "--all", "--json")).records
    assert tally == {"changed": 1, "refusals": {}}


async def test_findings_point_at_the_program(msglife, platform, program):
    platform.token = "revoked"
    await msglife("send", "acme:room", "Hello", "--wait", 1)
    paused = await msglife("status")
    assert (paused.code, "add it again, with valid credentials" in paused.out) == (1, True)

    await program.stop()
    stopped = await msglife("resume", "acme")
    assert "no process has it. Start the program that adds it." in stopped.out


async def test_a_list_of_ids_is_broadcast_through_it(msglife, platform, program):
    assert (await msglife("broadcast", "-", "Sale", stdin=b"ann\nbob\n")).code == 0
    assert platform.rooms == {"ann": ["Sale"], "bob": ["Sale"]}
