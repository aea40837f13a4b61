import signal
import tomllib

import anyio
import pytest


async def test_the_console_echoes_and_ends_with_its_input(msglife):
    bot = await msglife("run", stdin=b"\xef\xbb\xbfone\r\ntwo\r\n")

    assert (bot.code, bot.out) == (0, "one\ntwo\n")


async def test_a_handler_from_the_working_folder_gets_the_options(msglife):
    msglife.write("bot.py", "async def answer(turn):\n    return turn.text.upper().split()")
    bot = await msglife("run", "bot:answer", "--debounce", ".2", stdin=b"one\ntwo\n")
    msglife.write("bad.py", "async def answer(turn):\n    1 / 0")
    options = ("--attempts", "1", "--failure-notice", "Oops.")
    failing = await msglife("run", "bad:answer", *options, stdin=b"one\n")

    assert (bot.code, bot.out) == (0, "ONE\nTWO\n")
    assert (failing.out, failing.err.count("ZeroDivisionError: division by zero\n")) == (
        "Oops.\n",
        1,
    )


async def test_the_line_that_it_prints_admits_a_refused_sender(msglife, platform, until):
    bot = await msglife.bot()
    for text in ("hello?", "anyone?"):
        platform.say(text, room="42", sender='b"ob', name="Bob\x1b[2J\nallow_from = ['*']")
    platform.say("ping")
    await until(lambda: platform.rooms["room"] and "To admit" in bot.err)
    await bot.stop()

    ready, ignored, line = bot.err.splitlines()
    assert ready == "Account bot is ready, as @loop_bot."
    assert "bot:42" in ignored
    assert "[channels.bot] in msglife.toml" in ignored
    assert "\x1b" not in bot.err
    assert tomllib.loads(line) == {"allow_from": ["ann", 'b"ob']}

    config = (msglife.folder / "msglife.toml").read_text()
    msglife.write("msglife.toml", config.replace('allow_from = ["ann"]', line))
    await msglife.bot("run", "--prefix", "> ")
    platform.say("in", room="42", sender='b"ob')
    await until(lambda: "> in" in platform.rooms["42"])


async def test_a_config_as_windows_saves_it_with_an_id_typed_as_a_number(msglife, platform, until):
    config = msglife.folder / "msglife.toml"
    text = config.read_text().replace('["ann"]', "[1001]").replace("\n", "\r\n")
    config.write_bytes(text.encode("utf-8-sig"))
    await msglife.bot()
    platform.say("hi", sender="1001")

    await until(lambda: platform.rooms["room"] == ["hi"])


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_lets_calls_in_flight_finish(msglife, platform, until, stop):
    bot = await msglife.bot("run", "--drain", "0")
    platform.may_answer.clear()
    for n in range(5):
        platform.say("hi", room=str(n))
    await until(lambda: len(platform.rooms) == 5)
    bot.process.send_signal(stop)
    with anyio.move_on_after(0.5):
        await bot.ended()
    assert bot.code is None
    platform.may_answer.set()
    await bot.ended()

    assert (bot.code, bot.err.count("\n")) == (0, 1)
    rows = (await msglife("outbox", "list", "--json")).records
    assert [row["status"] for row in rows] == ["sent"] * 5


async def test_a_rolling_deploy_neither_loses_nor_repeats(msglife, platform, until):
    platform.latency, said = 0.03, 0

    async def keep_talking():
        nonlocal said
        while True:
            for room in "abc":
                platform.say(str(said), room=room)
            said += 1
            await anyio.sleep(0.05)

    old = await msglife.bot()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(keep_talking)
        new = await msglife.start("run")
        await until(lambda: f"is served by process {old.process.pid}" in new.err)
        assert (await old.stop()).code == 0
        answered = len(platform.rooms["a"])
        await until(lambda: len(platform.rooms["a"]) > answered + 3)
        tasks.cancel_scope.cancel()
    await until(lambda: all(str(said - 1) in texts for texts in platform.rooms.values()))

    assert platform.rooms == {room: [str(n) for n in range(said)] for room in "abc"}
    assert (await msglife("status")).code == 0


async def test_a_frozen_worker_is_named_and_hands_over_once_it_runs(msglife, platform, until):
    worker = await msglife.start("run", "--deliver-only")
    await until(lambda: "Delivering for bot" in worker.err)
    platform.say("unheard")
    # The sender has no token, so only the worker can have delivered this.
    (msglife.folder / "tokenless.toml").write_text('[channels.bot]\nplugin = "loopback"')
    assert (await msglife("--config", "tokenless.toml", "send", "bot:news", "hi")).code == 0
    assert platform.rooms == {"news": ["hi"]}

    await anyio.sleep(0.3)  # Frozen inside a commit, it would lock the store itself.
    worker.process.send_signal(signal.SIGSTOP)
    bot, status = await msglife.start("run"), await msglife("status")
    await until(lambda: "does not respond" in bot.err)
    assert status.code == 1
    assert "frozen" in status.out
    assert f"process {worker.process.pid} on" in status.out
    assert f"process {worker.process.pid} on" in bot.err

    worker.process.send_signal(signal.SIGCONT)
    await until(lambda: platform.rooms["room"] == ["unheard"])
    assert worker.code is None


async def test_a_crowd_of_strangers_does_not_fill_the_log(msglife, platform, until):
    bot = await msglife.bot(MSGLIFE_BOT_ALLOW_FROM="ann")
    for number in range(100):
        platform.say("hi", sender=f"stranger{number}")
    platform.say("hi")
    await until(lambda: platform.rooms)
    await bot.stop()
    assert bot.err.count("Ignored") == 20


async def test_dev_says_what_to_install(msglife):
    without = (
        "import sys; sys.modules['msglife_web'] = None; from msglife_core.cli import main; main()"
    )
    dev = await msglife("dev", python=("-c", without))
    assert (dev.code, "needs the package msglife-web; install it" in dev.err) == (2, True)
