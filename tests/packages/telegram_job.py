"""Runs the given `msglife` command against the Telegram simulator, and prints the bot's messages.

An installed environment runs it, so it needs nothing but core and the plugin.
"""

import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from msglife_telegram.simulator import TelegramSimulator

MSGLIFE = sys.argv[1]


@asynccontextmanager
async def bot_until_killed():
    async with await anyio.open_process([MSGLIFE, "run", "bot:answer"]) as bot:
        try:
            # A first start skips what was written before it.
            await BufferedByteReceiveStream(bot.stderr).receive_until(b"is ready", 10_000)
            yield
        finally:
            bot.kill()


async def until_answered(count):
    """A kill before the receipt is stored would bring a marked copy."""
    listing = [MSGLIFE, "outbox", "list", "--status", "sent", "--json"]
    with anyio.fail_after(120):
        while len((await anyio.run_process(listing, stderr=None)).stdout.splitlines()) < count:
            await anyio.sleep(0.5)


async def main():
    async with TelegramSimulator().running() as telegram:
        chat = await telegram.new_conversation()
        account = {**telegram.account(), "plugin": "telegram", "allow_from": ["*"]}
        settings = [f"{name} = {json.dumps(value)}" for name, value in account.items()]
        Path("msglife.toml").write_text("\n".join(['store = "bot.db"\n[channels.bot]', *settings]))
        Path("bot.py").write_text("async def answer(turn):\n    return turn.text.upper()\n")

        async with bot_until_killed():
            await telegram.say(chat, "before the kill")
            await until_answered(1)
        await telegram.say(chat, "while it was down")
        async with bot_until_killed():
            await until_answered(2)
        for _ in range(2):
            command = [MSGLIFE, "send", f"bot:{chat}", "from cron", "--key", "once"]
            await anyio.run_process(command, stderr=None)
        print(*telegram.chats.texts(chat), sep="\n")


anyio.run(main)
