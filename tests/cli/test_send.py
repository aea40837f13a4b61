import signal

import apsw
import pytest


@pytest.mark.parametrize(
    "saved",
    [b"\xef\xbb\xbfCaf\xc3\xa9\r\n\r\n  *done*\r\n", b"Caf\xc3\xa9\r\r  *done*"],
    ids=["windows", "classic mac"],
)
async def test_standard_input_arrives_as_typed_however_it_was_saved(msglife, platform, saved):
    sent = await msglife("send", "bot:room", stdin=saved, LC_ALL="C")

    assert (sent.code, sent.out, sent.err) == (0, "Message 1 to bot:room is sent.\n", "")
    assert platform.rooms["room"] == ["Café\n\n  *done*"]


async def test_files_markdown_and_a_repeated_key(msglife, platform):
    msglife.write("report.csv", "a,b")
    command = ("send", "bot:room", "**done**", "--markdown", "--attach", "report.csv")
    [first] = (await msglife(*command, "--key", "k", "--json")).records
    again = await msglife(*command, "--key", "k", "--json")

    assert (platform.rooms["room"], platform.files) == (["done"], {"report.csv": "a,b"})
    assert (first["status"], first["receipt"]["platform_message_ids"]) == ("sent", ["room-1"])
    assert (again.code, again.records) == (0, [first | {"duplicate": True}])


@pytest.mark.parametrize(
    ("arguments", "code", "status"),
    [
        (["bot:gone"], 1, "failed"),
        (["bot:room", "--wait", "0"], 3, "queued"),
        (["bot:flaky"], 4, "unknown_after_send"),
    ],
)
async def test_the_exit_code_tells_the_outcome(msglife, platform, arguments, code, status):
    sent = await msglife("send", *arguments, stdin=b"hi")

    assert (sent.code, sent.out) == (code, "")
    assert sent.err.count(f" is {status}") == 1
    assert sent.suggested("outbox show") == ["outbox", "show", "1"]


async def test_json_is_alone_on_standard_output_and_no_slow_module_is_imported(msglife):
    python = ("-X", "importtime", "-m", "msglife_core")
    sent = await msglife("send", "console:me", "hello", "--json", python=python)

    assert [record["to"] for record in sent.records] == ["console:me"]
    imported = {line.rpartition("|")[2].strip() for line in sent.err.splitlines()}
    assert {"hello", "click"} <= imported
    assert not imported & {"rich", "pydantic", "aiohttp", "markdown_it", "msglife_core._operations"}


async def test_ctrl_c_lets_the_call_finish(msglife, platform, until):
    platform.may_answer.clear()
    sending = await msglife.start("send", "bot:room", "hi")
    await until(lambda: platform.rooms["room"])
    sending.process.send_signal(signal.SIGINT)
    platform.latency = 0.2
    platform.may_answer.set()
    await sending.ended()

    assert "Traceback" not in sending.err
    assert [row["status"] for row in (await msglife("outbox", "list", "--json")).records] == [
        "sent"
    ]


# Forked after the imports, which would otherwise take all of the test's time.
HUNDRED_SENDS = """
import os, sys
import anyio._backends._asyncio, loopback, msglife_core.cli._send
from msglife_core.cli import main

codes = []
for wave in range(5):
    for n in range(wave * 20, wave * 20 + 20):
        if not os.fork():
            sys.argv[1:] = ["send", f"bot:room{n % 7}", str(n), "--wait", "60"]
            try:
                main()
            except SystemExit as exit:
                os._exit(exit.code)
    codes += [os.wait()[1] for _ in range(20)]
sys.exit(any(codes))
"""


async def test_a_hundred_sends_beside_a_running_bot_all_arrive(msglife, platform, until):
    bot = await msglife.bot()
    senders = await msglife.start(python=("-c", HUNDRED_SENDS))
    for n in range(20):
        platform.say(str(n), room="chat")
        await until(lambda n=n: sum(map(len, platform.rooms.values())) > n * 5 or senders.code)
    await senders.ended()
    await until(lambda: len(platform.rooms["chat"]) == 20)

    assert (senders.code, senders.err) == (0, "")
    assert platform.rooms.pop("chat") == [str(n) for n in range(20)]
    assert sorted(int(text) for room in platform.rooms.values() for text in room) == [*range(100)]
    assert (await bot.stop()).err.count("is ready") == 1
    store = apsw.Connection(str(msglife.folder / "bot.db"))
    assert store.pragma("integrity_check") == "ok"
