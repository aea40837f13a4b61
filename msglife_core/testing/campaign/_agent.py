"""The campaign against a refund agent, which has steps, an approval and state."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anyio

from ...sdk.simulator import ChatMessage, Fault, Simulator
from ._agent_report import QUESTION, AgentReport, choice_for, tally
from ._bot import LEDGER
from ._campaign import Campaign
from ._process import BotProcess

_ASKED_WHILE_DOWN = 2
_MOST_ASKED_WHILE_UP = 4
_MOST_WAITING = 20
_LONGEST_LIFE = 20
_SECONDS_BETWEEN_LOOKS = 0.04
_SECONDS_BETWEEN_CLICKS = 0.5


async def run_agent_campaign(
    simulator: Simulator,
    kills: int = 50,
    seed: int = 1,
    *,
    chats: int = 10,
    account: Mapping[str, Any] | None = None,
    faults: Mapping[Fault, float] | None = None,
    pause: float = 0,
    patience: float = 60,
    folder: Path | None = None,
) -> AgentReport:
    """SIGKILL a refund agent again and again, and count the work that it did twice or never.

    It takes the arguments of `run_campaign`. The simulator must have `click`.
    """
    return await _AgentCampaign(simulator, seed, patience).run(
        kills, chats=chats, account=account, faults=faults, pause=pause, folder=folder
    )


class _AgentCampaign(Campaign[AgentReport]):
    """People who ask for refunds, and click until a click has an effect."""

    def __init__(self, simulator: Simulator, seed: int, patience: float) -> None:
        super().__init__(simulator, "refund_agent", seed, patience)
        self._next_look = 0.0
        self._next_click: dict[int, float] = {}
        self._first_plans: dict[int, str] = {}

    async def _talk(self, bot: BotProcess) -> None:
        await self._ask_until_it_calls(bot, _ASKED_WHILE_DOWN)
        # Turns that two kills have cut wait for a longer life. Were every thread left behind
        # one, later kills would find no work to cut.
        await self._wait(bot, self._is_keeping_up, _LONGEST_LIFE)
        for _ in range(self._chance.randint(0, _MOST_ASKED_WHILE_UP)):
            await self._ask(1)
            await self._wait(bot, lambda: False, self._chance.uniform(0, 0.15))
        # A third of the kills follow a call, a third the start or end of a step, the rest nothing.
        if aim := self._chance.choice([self._next_call(), _next_note(bot), None]):
            await self._wait(bot, aim, 0.5)

    def _is_keeping_up(self) -> bool:
        return self._questions - len(self._first_plans) <= _MOST_WAITING

    async def _report(self, bot: BotProcess, kills: int) -> AgentReport:
        ledger = bot.folder / LEDGER
        notes = ledger.read_text().splitlines() if ledger.exists() else []
        return tally(kills, self._asked, self._shown(), notes)

    async def _pass_a_moment(self) -> None:
        await super()._pass_a_moment()
        if (now := anyio.current_time()) < self._next_look:
            return
        self._next_look = now + _SECONDS_BETWEEN_LOOKS
        for chat in self._asked:
            for message in self._simulator.chats.from_bot(chat):
                if match := QUESTION.search(message.text):
                    await self._consider(message, int(match[1]), match[2], now)

    async def _consider(self, question: ChatMessage, request: int, plan: str, now: float) -> None:
        # An agent that words its question anew in each run would otherwise never be left alone.
        if self._first_plans.setdefault(request, plan) != plan:
            return
        if not question.buttons:
            self._next_click[request] = math.inf
        elif now >= self._next_click.get(request, now):
            # Some platforms drop a click that comes while the bot is down.
            self._next_click[request] = now + _SECONDS_BETWEEN_CLICKS
            webhook = await self._simulator.click(question, choice_for(request))
            if webhook and self._webhooks:
                self._webhooks.post(question.conversation, webhook)


def _next_note(bot: BotProcess) -> Callable[[], bool]:
    ledger = bot.folder / LEDGER
    ledger.touch()
    before = ledger.stat().st_size
    return lambda: ledger.stat().st_size != before
