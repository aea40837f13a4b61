"""Each channel's send rate against its simulator or test server, which usually sets the pace."""

import asyncio
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from msglife_core import Host

from .common import TEXT, Figures, rate

CHANNELS = {
    "telegram": "TelegramSimulator",
    "discord": "DiscordSimulator",
    "slack": "SlackSimulator",
    "googlechat": "GoogleChatSimulator",
    "matrix": "MatrixSimulator",
    "imessage": "IMessageSimulator",
    "tlon": "TlonSimulator",
    "line": "LineSimulator",
    "zalo": "ZaloSimulator",
    "teams": "TeamsSimulator",
    "whatsapp": "WhatsAppSimulator",
    "nostr": "NostrSimulator",
}
_CONVERSATIONS = 16


async def channels(url: str) -> Figures:
    return {name: await _rate_on(name) for name in CHANNELS}


async def _rate_on(name: str) -> float:
    simulator = getattr(import_module(f"msglife_{name}.simulator"), CHANNELS[name])()
    with ProcessPoolExecutor(1, get_context("spawn")) as bot:
        async with simulator.running():
            conversations = [await simulator.new_conversation() for _ in range(_CONVERSATIONS)]
            sending = bot.submit(_send, name, simulator.account(), conversations)
            return await asyncio.wrap_future(sending)


def _send(name: str, account: dict[str, Any], conversations: list[str]) -> float:
    async def measure() -> float:
        async def one(chat: int) -> None:
            (await host.send(f"bot:{conversations[chat - 1]}", TEXT)).raise_for_status()

        async with Host(f"{name}.db", {"bot": account | {"pace": False}}) as host:
            return await rate(one, seconds=2, senders=len(conversations))

    return asyncio.run(measure())
