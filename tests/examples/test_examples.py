"""Each example, as its own process where it is one, against a simulator."""

import asyncio
import json
import os
import runpy
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import anyio
import pytest

from msglife_core.testing import FakeClock
from msglife_core.testing._hosts import free_address
from msglife_slack.simulator import SlackSimulator
from msglife_telegram.simulator import TelegramSimulator

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MSGLIFE_STORE", str(tmp_path / "bot.db"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
async def telegram():
    async with TelegramSimulator().running() as simulator:
        simulator.chat = await simulator.new_conversation()
        configure(simulator)
        yield simulator


@pytest.fixture
async def slack():
    async with SlackSimulator().running() as simulator:
        simulator.chat = await simulator.new_conversation()
        yield simulator


def configure(simulator, **more):
    settings = simulator.account() | {"allow_from": ["*"]} | more
    lines = (f"{key} = {json.dumps(value)}" for key, value in settings.items())
    Path("msglife.toml").write_text("\n".join([f"[channels.{settings['plugin']}]", *lines]))


@asynccontextmanager
async def running(*command):
    process = await asyncio.create_subprocess_exec(*command, stdin=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        await process.wait()


async def until(predicate):
    await FakeClock().until(predicate, within=0, timeout=60)


async def sees(simulator, ending):
    await until(lambda: "".join(simulator.chats.texts(simulator.chat)[-1:]).endswith(ending))


async def is_ready():
    status = await anyio.run_process(["msglife", "status", "--json"], check=False)
    # Until the program has made its store, `status` has only an error to print.
    return bool(status.stdout) and json.loads(status.stdout)["state"] == "ready"


def test_the_assistant_on_the_console():
    command = [sys.executable, EXAMPLES / "assistant.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bot:

        def say(text, until_printed):
            print(text, file=bot.stdin, flush=True)
            assert any(until_printed in line for line in bot.stdout)

        say("hello there", until_printed="You wrote 2 words")
        say("deploy", until_printed="Deny")
        say("approve", until_printed="Deployed.")
        bot.stdin.close()
    assert bot.returncode == 0


async def test_the_assistant_on_telegram(telegram):
    chat = telegram.chat
    async with running(sys.executable, EXAMPLES / "assistant.py"):
        await until(is_ready)
        await telegram.say(chat, "hello there")
        await until(lambda: telegram.draft_in(chat) == "Thinking…")
        await sees(telegram, "ask first.")

        await telegram.say(chat, "deploy")
        await sees(telegram, "production?")
        await telegram.click(telegram.chats.from_bot(chat)[-1], "Deny")
        await sees(telegram, "Left as it is.")

        await telegram.say(chat, "never mind")
        await telegram.say(chat, "/stop")
        await sees(telegram, "Stopped.")
    assert sum("ask first" in text for text in telegram.chats.texts(chat)) == 1


async def test_django_stores_and_a_worker_delivers(telegram, monkeypatch):
    monkeypatch.setenv("ORDERS_CHAT", f"telegram:{telegram.chat}")
    address = free_address()

    async def ship():
        try:
            async with aiohttp.request("POST", f"http://{address}/orders/7/ship") as response:
                return await response.json() == {"message": 1}
        except aiohttp.ClientConnectorError:
            return False

    async with running(
        sys.executable, EXAMPLES / "django_site.py", "runserver", "--noreload", address
    ):
        await until(ship)
        assert await ship()
    assert telegram.chats.texts(telegram.chat) == []
    async with running("msglife", "run", "--deliver-only"):
        await sees(telegram, "shipped.")
    assert telegram.chats.texts(telegram.chat) == ["Order 7 has shipped."]


async def test_fastapi_takes_the_webhook(telegram):
    address = free_address()
    configure(telegram, public_url=f"http://{address}/webhooks")
    port = address.partition(":")[2]
    async with running("uvicorn", "--app-dir", EXAMPLES, "--port", port, "fastapi_webhook:app"):
        await until(is_ready)
        await telegram.say(telegram.chat, "hello")
        await sees(telegram, "You said: hello")
        for path, status in (("telegram", 401), ("nobody", 404)):
            async with aiohttp.request(
                "POST", f"http://{address}/webhooks/{path}", json={}
            ) as forged:
                assert forged.status == status


async def test_aiogram_receives_and_its_keyboard_passes_through(telegram):
    from aiogram import Bot
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import TelegramAPIServer

    example = runpy.run_path(str(EXAMPLES / "aiogram_bot.py"))
    session = AiohttpSession(api=TelegramAPIServer.from_base(telegram.url))
    bot = asyncio.create_task(example["main"](Bot(telegram.account()["token"], session)))
    await telegram.say(telegram.chat, "hello")
    await sees(telegram, "Noted.")
    await telegram.click(telegram.chats.from_bot(telegram.chat)[0], "Thanks")
    await sees(telegram, "You are welcome.")
    await example["dispatcher"].stop_polling()
    await bot


@asynccontextmanager
async def restarted_mid_handler(example, simulator, monkeypatch, request):
    """Kill the bot between the two messages that `request` draws, and start it again."""
    configure(simulator, require_mention=False)
    account = simulator.account()
    account["api_url"] += "/api" if account["plugin"] == "slack" else ""
    for key in ("token", "api_url"):
        monkeypatch.setenv(f"MSGLIFE_{account['plugin']}_{key}".upper(), account[key])
    async with running(sys.executable, EXAMPLES / example):
        await until(is_ready)
        said = await simulator.say(simulator.chat, request)
        await until(
            lambda: simulator.chats.texts(simulator.chat) and said.id in simulator.acknowledged
        )
    before = simulator.chats.texts(simulator.chat)
    async with running(sys.executable, EXAMPLES / example):
        await until(lambda: len(simulator.chats.texts(simulator.chat)) == len(before) + 2)
        assert simulator.chats.texts(simulator.chat)[-2] == before[0] == "Working on it."
        yield simulator.chats.from_bot(simulator.chat)[-1]


async def test_aiograms_handlers_outlive_a_kill(telegram, monkeypatch):
    async with restarted_mid_handler(
        "aiogram_inbound.py", telegram, monkeypatch, "/report"
    ) as report:
        # Behind this turn the click waits for longer than it can be answered in.
        for _ in range(2):
            await telegram.say(telegram.chat, "/report")
        await telegram.click(report, "Thanks")
        await sees(telegram, "You are welcome.")
        await telegram.leave_reaction(report, "👍")
        await telegram.leave_reaction(report, "🔥")
        await telegram.say(telegram.chat, "/report")
        await sees(telegram, "Working on it.")
    assert telegram.chats.texts(telegram.chat).count("Noted.") == 2


async def test_bolts_listeners_outlive_a_kill(slack, monkeypatch):
    async with restarted_mid_handler("bolt_inbound.py", slack, monkeypatch, "report") as report:
        await slack.click(report, "OK")
        await sees(slack, "You are welcome.")
        await slack.post(slack.chat, "ping")
        await sees(slack, "pong")
        await slack.leave_reaction(report, "👍")
        await sees(slack, "Noted +1.")
        await slack.use_command(slack.chat, "order", "tea")
        await sees(slack, "Ordered tea.")
    assert slack.chats.from_bot(slack.chat)[-1].only_for


async def test_the_cron_job_reports_once_a_day(telegram):
    for _ in range(2):
        await anyio.run_process([EXAMPLES / "nightly_report.sh", f"telegram:{telegram.chat}"])
    [report] = telegram.chats.texts(telegram.chat)
    assert report.startswith("Filesystem")
