"""The campaign against a bot that is delivering a broadcast."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ... import Host
from ...sdk.simulator import Fault, Simulator
from .._hosts import ACCOUNT
from ._broadcast_report import NEWS, BroadcastReport, tally
from ._campaign import Campaign, kills_wanted
from ._process import BotProcess

_KEY = "news"
_ONE_BLOCKED_IN = 50
# No kill is aimed at the last of the calls, since it might fall after the end.
_SHARE_WITH_KILLS = 0.9


async def run_broadcast_campaign(
    simulator: Simulator,
    kills: int = 50,
    seed: int = 1,
    *,
    recipients: int = 20_000,
    account: Mapping[str, Any] | None = None,
    faults: Mapping[Fault, float] | None = None,
    pause: float = 0,
    patience: float = 60,
    folder: Path | None = None,
) -> BroadcastReport:
    """SIGKILL a bot again and again while it delivers a broadcast, and check every chat.

    One in 50 of the `recipients` refuses the bot. The other arguments are `run_campaign`'s.
    """
    campaign = _BroadcastCampaign(simulator, seed, patience, recipients, kills_wanted(kills))
    return await campaign.run(
        kills, chats=1, account=account, faults=faults, pause=pause, folder=folder
    )


class _BroadcastCampaign(Campaign[BroadcastReport]):
    """A shop that makes its `broadcast` call from another process, and now and then repeats it."""

    def __init__(
        self, simulator: Simulator, seed: int, patience: float, recipients: int, kills: int
    ) -> None:
        super().__init__(simulator, "answer", seed, patience)
        self._size = recipients
        self._recipients: list[str] = []
        self._blocked: list[str] = []
        self._settings: dict[str, Any] = {}
        aims = (self._chance.uniform(0, recipients * _SHARE_WITH_KILLS) for _ in range(kills))
        self._kill_after = sorted(aims, reverse=True)
        """For each kill, how many chats must have been tried. It is used from its end."""
        self._tried: set[str] = set()
        self._requests_seen = 0
        self._kills_midway = 0

    async def _open_chats(self, count: int, settings: dict[str, Any]) -> None:
        await super()._open_chats(count, settings)
        simulator, self._settings = self._simulator, settings
        self._recipients = [await simulator.new_conversation() for _ in range(self._size)]
        self._blocked = self._chance.sample(self._recipients, self._size // _ONE_BLOCKED_IN)
        can_forbid = Fault.PERMISSION in simulator.supported_faults
        for chat in self._blocked:
            refusal = Fault.PERMISSION if can_forbid else Fault.NOT_FOUND
            simulator.faults.inject(refusal, conversation=chat, times=math.inf)

    async def _talk(self, bot: BotProcess) -> None:
        aim = max(self._kill_after.pop(), self._count_tried() + 1)
        if not self._tried:
            await self._broadcast(bot)
        while self._count_tried() < min(aim, self._size):
            called = self._next_call()
            if not await self._wait(bot, called, self._patience):
                raise bot.failure("The bot has stopped delivering the broadcast.")
        if len(self._kill_after) % 10 == 5:
            await self._broadcast(bot)
        self._kills_midway += self._count_tried() < self._size

    async def _drain(self, bot: BotProcess) -> None:
        if not self._tried:
            await self._broadcast(bot)
        await super()._drain(bot)

    async def _broadcast(self, bot: BotProcess) -> None:
        async with self._enqueuing_host(bot) as host:
            await host.broadcast((f"{ACCOUNT}:{c}" for c in self._recipients), NEWS, key=_KEY)

    async def _report(self, bot: BotProcess, kills: int) -> BroadcastReport:
        async with self._enqueuing_host(bot) as host:
            news = host.broadcast_named(_KEY)
            progress, missed = await news.progress(), [each async for each in news.undelivered()]
        shown = {f"{ACCOUNT}:{c}": self._simulator.chats.texts(c) for c in self._recipients}
        blocked = {f"{ACCOUNT}:{chat}" for chat in self._blocked}
        return tally(self._kills_midway, shown, blocked, progress, missed)

    def _enqueuing_host(self, bot: BotProcess) -> Host:
        """A host on the bot's store that never delivers."""
        store = f"sqlite:///{bot.folder / 'bot.db'}"
        return Host(store, {ACCOUNT: self._settings}, worker=False)

    def _count_tried(self) -> int:
        requests = self._simulator.faults.requests
        self._tried.update(c for _, c in requests[self._requests_seen :] if c not in self._asked)
        self._requests_seen = len(requests)
        return len(self._tried)
