"""Talking to a bot while killing it."""

from __future__ import annotations

import math
import os
import random
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import anyio

from ..._model.receipt import Status
from ...sdk.simulator import Fault, Simulator
from .._hosts import ACCOUNT, account_for, free_address
from ._process import BotProcess
from ._webhooks import WebhookSender

KILLS_VARIABLE = "MSGLIFE_KILLS"
_DEFAULT_ODDS = {
    Fault.ERROR: 0.015,
    Fault.POST_THEN_ERROR: 0.015,
    Fault.HANG_UP: 0.015,
    Fault.POST_THEN_HANG_UP: 0.015,
    Fault.RATE_LIMIT: 0.01,
}
_STARTUP_SECONDS = 60
_NUDGE_SECONDS = 2


class _CountsLosses(Protocol):
    """What every kind of campaign reports."""

    @property
    def lost(self) -> int: ...


ReportT = TypeVar("ReportT", bound=_CountsLosses)


class Campaign(ABC, Generic[ReportT]):
    """Runs the kills. A subclass says what people do between them, and judges the outcome."""

    def __init__(self, simulator: Simulator, handler: str, seed: int, patience: float) -> None:
        self._simulator = simulator
        self._handler = handler
        self._seed = seed
        self._chance = random.Random(seed)
        self._patience = patience
        self._asked: dict[str, list[int]] = {}
        self._threads: dict[str, str | None] = {}
        self._questions = 0
        self._webhooks: WebhookSender | None = None

    async def run(
        self,
        kills: int,
        *,
        chats: int,
        account: Mapping[str, Any] | None,
        faults: Mapping[Fault, float] | None,
        pause: float,
        folder: Path | None,
    ) -> ReportT:
        simulator, kills = self._simulator, kills_wanted(kills)
        if faults is None:
            faults = {f: p for f, p in _DEFAULT_ODDS.items() if f in simulator.supported_faults}
        with nullcontext(folder) if folder else tempfile.TemporaryDirectory() as place:
            async with simulator.running():
                settings = account_for(simulator, account or {})
                await self._open_chats(chats, settings)
                bot = BotProcess(Path(place), settings, self._handler)
                try:
                    await self._greet(bot)
                    simulator.faults.at_random(faults, seed=self._seed)
                    for _ in range(kills):
                        await self._talk(bot)
                        bot.require_alive()
                        await bot.kill()
                        await anyio.sleep(pause)
                        bot.start()
                    simulator.faults.at_random({}, seed=self._seed)
                    await self._drain(bot)
                    await bot.stop()
                    return await self._report(bot, kills)
                finally:
                    await bot.kill()
                    if self._webhooks:
                        await self._webhooks.aclose()

    @abstractmethod
    async def _talk(self, bot: BotProcess) -> None:
        """Give a bot that is starting work, and return at the moment to kill it."""

    @abstractmethod
    async def _report(self, bot: BotProcess, kills: int) -> ReportT: ...

    async def _open_chats(self, count: int, settings: dict[str, Any]) -> None:
        """Create the conversations, and give the account a listener if they need one."""
        self._asked = {await self._simulator.new_conversation(): [] for _ in range(count)}
        first = await self._simulator.say(next(iter(self._asked)), "hello")
        if self._simulator.webhook_for(first):
            address = settings.setdefault("listen", free_address())
            self._webhooks = WebhookSender(f"http://{address}/{ACCOUNT}")

    async def _greet(self, bot: BotProcess) -> None:
        """A first start skips history, so say hello until the bot is heard in every chat."""
        bot.start()
        with anyio.move_on_after(_STARTUP_SECONDS):
            while silent := self._chats_without("ready"):
                for conversation in silent:
                    await self._say(conversation, "hello")
                await self._wait(bot, lambda: not self._chats_without("ready"), 1)
            # Order is promised within a thread, so the talk stays where the bot has answered.
            answers = self._simulator.chats.from_bot
            self._threads = {chat: answers(chat)[-1].thread for chat in self._asked}
            # Once this is answered, no greeting is left to use up a fault or a kill.
            for conversation in self._asked:
                await self._say(conversation, "go")
            await self._wait(bot, lambda: not self._chats_without("ready go"), math.inf)
            return
        raise bot.failure(f"The bot had not answered every chat after {_STARTUP_SECONDS} s.")

    async def _ask_until_it_calls(self, bot: BotProcess, at_first: int) -> None:
        called = self._next_call()
        await self._ask(at_first)
        with anyio.move_on_after(_STARTUP_SECONDS + self._patience) as waiting:
            # Those chats may all be waiting behind a send in doubt.
            while not await self._wait(bot, called, _NUDGE_SECONDS):
                await self._ask(1)
        if waiting.cancelled_caught:
            raise bot.failure("The restarted bot made no call.")

    async def _drain(self, bot: BotProcess) -> None:
        last_call = anyio.current_time()
        while anyio.current_time() - last_call < self._patience:
            if await self._wait(bot, self._next_call(), 0.5):
                last_call = anyio.current_time()
                continue
            report = await self._report(bot, 0)
            if not report.lost and not await bot.outbox(Status.QUEUED):
                return

    def _shown(self) -> dict[str, list[str]]:
        return {chat: self._simulator.chats.texts(chat) for chat in self._asked}

    def _chats_without(self, words: str) -> list[str]:
        texts = self._simulator.chats.texts
        return [chat for chat in self._asked if words not in " ".join(texts(chat))]

    def _next_call(self) -> Callable[[], bool]:
        def progress() -> tuple[int, int]:
            shown = sum(len(self._simulator.chats.from_bot(chat)) for chat in self._asked)
            return len(self._simulator.faults.requests), shown

        before = progress()
        return lambda: progress() != before

    async def _ask(self, count: int) -> None:
        for _ in range(count):
            conversation = self._chance.choice(list(self._asked))
            self._questions += 1
            self._asked[conversation].append(self._questions)
            await self._say(conversation, f"question {self._questions}")

    async def _say(self, conversation: str, text: str) -> None:
        thread = self._threads.get(conversation)
        message = await self._simulator.say(conversation, text, thread=thread)
        if self._webhooks and (request := self._simulator.webhook_for(message)):
            self._webhooks.post(conversation, request)

    async def _wait(self, bot: BotProcess, predicate: Callable[[], bool], seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            while not predicate():
                bot.require_alive()
                await self._pass_a_moment()
            return True
        return False

    async def _pass_a_moment(self) -> None:
        await anyio.sleep(0.004)


def kills_wanted(default: int) -> int:
    given = os.environ.get(KILLS_VARIABLE) or str(default)
    if not given.isdecimal():
        raise ValueError(
            f"The number of kills ({KILLS_VARIABLE}) is a whole number, not {given!r}."
        )
    return int(given)
