import csv
import os
import re
import signal
import sys

import anyio
import pyte
import pytest

ROOMS = [str(number) for number in range(1000, 1150)]
SALE = ("broadcast", "list.csv", "Sale")


@pytest.fixture(autouse=True)
def _list(msglife):
    rows = "".join(f"Zoë;{room}\r\n" for room in [*ROOMS, ROOMS[0]])
    msglife.write("list.csv", f"\ufeffCustomers\r\n\r\nName;Chat ID\r\n{rows}")


def received(platform):
    return {room: texts for room, texts in platform.rooms.items() if texts}


def once_each(rooms=ROOMS):
    return {room: ["Sale"] for room in rooms}


async def test_everybody_gets_it_once_however_often_it_is_typed(msglife, numbered):
    first = await msglife(*SALE)
    assert (first.code, "done: of 150 recipients, 150 sent." in first.out) == (0, True)

    with (msglife.folder / "list.csv").open("a") as file:
        file.write("New;7\n")
    repeat = await msglife(*SALE)
    assert (repeat.code, received(numbered)) == (2, once_each())

    key = repeat.err.rstrip(".\n").split()[-1]
    assert (await msglife(*SALE, "--key", key)).code == 0
    assert received(numbered) == once_each([*ROOMS, "7"])
    [listed] = (await msglife("broadcast", "list", "--json")).records
    assert (listed["key"], listed["sent"]) == (key, 151)


async def test_a_bad_row_is_named_and_nobody_gets_it_unless_told_to(msglife, numbered):
    piped = {"stdin": "\n".join([*ROOMS, "1.23457E+11", "\x1b[2J"]).encode()}
    refused = await msglife("broadcast", "-", "Sale", **piped)

    assert (refused.code, received(numbered)) == (2, {})
    assert "Line 151 of standard input: '1.23457E+11' is an id that a spreadsheet" in refused.err
    assert r"Line 152 of standard input: 'bot:\x1b[2J' is not" in refused.err
    assert (await msglife("broadcast", "-", "Sale", "--skip-bad", **piped)).code == 0
    assert received(numbered) == once_each()


async def test_a_dry_run_gives_the_count_and_the_duration(msglife, numbered):
    msglife.write("list.csv", "\n".join(map(str, [*range(1, 15_002), 1, 2])))
    dry = await msglife(*SALE, "--dry-run")

    assert "15,001 recipients in about 1 minute 15 seconds, at the platform's pace" in dry.out
    assert (dry.code, received(numbered), (msglife.folder / "bot.db").exists()) == (0, {}, False)


@pytest.mark.parametrize("has_bot", [False, True])
async def test_ctrl_c_pauses_it_and_the_printed_command_ends_it(msglife, numbered, until, has_bot):
    if has_bot:
        await msglife.bot()
    numbered.may_answer.clear()
    sending = await msglife.start(*SALE)
    await until(lambda: numbered.rooms)
    sending.process.send_signal(signal.SIGINT)
    await until(lambda: "is paused" in sending.err)
    numbered.may_answer.set()

    assert (await sending.ended()).code == 130
    resume = sending.suggested("is paused")
    [shown] = (await msglife("broadcast", "show", resume[-1], "--json")).records
    assert shown["state"] == "paused"
    assert 0 < len(received(numbered)) < len(ROOMS)
    assert (await msglife(*resume)).code == 0
    assert received(numbered) == once_each()


async def test_ctrl_c_while_the_list_is_stored_loses_none_of_it(msglife, numbered, until):
    msglife.write("list.csv", "\n".join(map(str, range(1, 40_001))))
    msglife.write(
        "hurry.py",
        """
import os, signal
from msglife_core._store import broadcasts
from msglife_core.cli import main

create = broadcasts.create
broadcasts.create = lambda *given: (os.kill(os.getpid(), signal.SIGINT), create(*given))[1]
main()
""",
    )
    stopped = await msglife(*SALE, python=["hurry.py"])

    assert stopped.code == 130
    assert "is paused: of 40,000 recipients" in stopped.err


async def test_after_a_kill_the_same_command_sends_no_copy(msglife, numbered, until):
    numbered.may_answer.clear()
    sending = await msglife.start(*SALE)
    await until(lambda: numbered.rooms)
    sending.process.kill()
    await sending.ended()
    numbered.may_answer.set()
    again = await msglife(*SALE, "--json")

    [progress] = again.records
    assert (again.code, progress["sent"] + progress["held"]) == (4, len(ROOMS))
    assert len(received(numbered)) >= progress["sent"] > 0
    assert received(numbered) == once_each(received(numbered))


async def test_another_process_pauses_and_cancels_it(msglife, numbered, until):
    numbered.may_answer.clear()
    sending = await msglife.start(*SALE, "--key", "-sale 1")
    await until(lambda: numbered.rooms)
    paused = await msglife("broadcast", "pause", "--", "-sale 1")
    assert paused.suggested("To go on") == ["broadcast", "resume", "--", "-sale 1"]
    numbered.may_answer.set()
    assert (await sending.ended()).code == 3

    assert (await msglife("broadcast", "cancel", "--", "-sale 1")).code == 2
    [ended] = (await msglife("broadcast", "cancel", "--yes", "--json", "--", "-sale 1")).records
    assert ended["cancelled"] == len(ROOMS) - len(received(numbered)) > 0
    assert (await msglife(*SALE, "--key", "-sale 1")).code == 2
    assert "cancelled" in (await msglife("broadcast", "list")).out


async def test_it_does_not_wait_for_an_account_that_is_refused(msglife, numbered):
    numbered.token = "revoked"
    stuck = await msglife(*SALE)

    assert (stuck.code, "Account bot: It is paused" in stuck.err) == (3, True)


async def test_the_failures_open_as_text_and_can_be_sent_to_again(msglife, numbered):
    numbered.refusals = {
        "1001": {"refused": "permission", "why": '=HYPERLINK("x");+1\nZoë', "gone": True},
        "1002": {"refused": "not_found", "why": "404"},
    }
    sent = await msglife(*SALE)
    assert sent.code == 1
    assert (await msglife(*sent.suggested("did not get it"), "-o", "failed.csv")).code == 0

    saved = (msglife.folder / "failed.csv").read_bytes().decode()
    assert sorted(row[:5] for row in csv.reader(saved.splitlines())) == [
        ["bot:1001", "failed", "yes", "permission", r"""'=HYPERLINK("x");'+1\nZoë"""],
        ["bot:1002", "failed", "no", "not_found", "'404"],
        ["\ufeffaddress", "outcome", "gone", "kind", "reason"],
    ]
    numbered.refusals = {}
    assert (await msglife("broadcast", "failed.csv", "Sale")).code == 0
    assert received(numbered) == once_each()


@pytest.mark.skipif(sys.platform == "win32", reason="It has no pseudo-terminal.")
async def test_a_terminal_shows_a_bar_and_the_time_left(msglife, numbered):
    msglife.write("list.csv", "\n".join(map(str, range(1, 100_000, 5))))
    display, terminal = os.openpty()
    os.set_blocking(display, False)
    screen = pyte.Screen(100, 20)
    stream = pyte.ByteStream(screen)
    async with await anyio.open_process(
        [sys.executable, "-m", "msglife_core", *SALE],
        cwd=msglife.folder,
        env=msglife.environment | {"TERM": "xterm", "COLUMNS": "100"},
        stderr=terminal,
    ) as sending:
        with anyio.fail_after(60):
            while not re.search(
                r"Sending ━.* \d+/20000 \d+:\d\d:\d\d left", "".join(screen.display)
            ):
                await anyio.wait_readable(display)
                stream.feed(os.read(display, 65536))
        sending.kill()
    os.close(display)
    os.close(terminal)

    assert received(numbered)
