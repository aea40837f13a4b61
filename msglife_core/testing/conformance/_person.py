"""The person in the rig's conversation, and the handler that answers them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import anyio
import pytest

from ... import Host, Turn
from ...sdk import Event, WebhookRequest
from ...sdk.simulator import ChatMessage, Simulator
from .._hosts import ACCOUNT
from ._rig import Rig

T = TypeVar("T")

_GREETING = "are you listening"
_LAST_WORD = "that is all"
_RECALL = "what did I say"
_GREET_AGAIN_AFTER = 0.5
_LINGER = 0.1
# A source may pause between polls. Any more would upset a real server's idea of the time.
_LONGEST_JUMP = 2


async def stay_silent(turn: Turn) -> None:
    """A handler that only listens."""


async def _echo(turn: Turn) -> str:
    return f"heard {turn.text}"


class Person:
    """Speaks through the simulator, and carries its webhooks to the host."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.turns: list[Turn] = []
        self._handler: Callable[[Turn], Awaitable[Any]] = _echo
        self._overrides: dict[str, Any] = {}
        self._greeted = False
        self._home = rig.conversation
        self._last_words: list[str] = []
        self._history: list[str] | None = None
        self._answered_webhooks: set[str] = set()
        self._webhooks: list[tuple[str, Callable[[], WebhookRequest | None]]] = []
        self._one_at_a_time = anyio.Lock()

    @property
    def is_heard(self) -> bool:
        return self.rig.account.channel.receives

    @property
    def has_seen_an_ack(self) -> bool:
        return bool(self._answered_webhooks or self.rig.simulator.acknowledged)

    @property
    def awaits_a_response(self) -> bool:
        return bool(self._webhooks)

    def is_acknowledged(self, message: ChatMessage) -> bool:
        return message.id in self._answered_webhooks | self.rig.simulator.acknowledged

    async def meet(
        self, handler: Callable[[Turn], Awaitable[Any]] = _echo, **overrides: Any
    ) -> None:
        """Start serving. A first start skips history, so greet the bot until it hears."""
        if not self.is_heard:
            pytest.skip("The channel only sends.")
        assert type(self.rig.simulator).say is not Simulator.say, (
            "The channel receives, but the simulator has no `say`."
        )
        self._handler, self._overrides, self._greeted = handler, overrides, False
        self._home = self.rig.conversation
        self.turns.clear()
        spy = self.rig.spy
        spy.is_receiving = False
        await self.restart_bot()
        if "receive" in self.rig.account.channel.hooks:
            await self.expect(lambda: spy.is_receiving, "`receive` was never called.")
        await self.rig.clock.settle()
        greetings = 0
        with anyio.move_on_after(self.rig.patience):
            while not self._greeted:
                await self.say(_GREETING)
                greetings += 1
                with anyio.move_on_after(_GREET_AGAIN_AFTER):
                    await self.expect(lambda: self._greeted, "")
        assert self._greeted, "Nothing that was said reached the handler."
        # Only a further greeting can still be on its way.
        await (self.linger() if greetings > 1 else self.rig.clock.settle())

    async def restart_bot(self) -> None:
        await self.rig.restart(handler=self._answer, **self._overrides)
        self._redeliver()

    async def say(self, text: str, *, thread: str | None = None) -> ChatMessage:
        return self.tell(await self.rig.simulator.say(self.rig.conversation, text, thread=thread))

    def tell(self, message: ChatMessage) -> ChatMessage:
        """Deliver a message that the simulator has made, if it comes by webhook."""
        # Made anew for each delivery, since a signature may be good only for a while.
        self._queue(message.id, partial(self.rig.simulator.webhook_for, message))
        return message

    async def next_turn(self, action: Awaitable[T], what: str) -> tuple[T, Turn]:
        """Await `action`, which must start a turn."""
        before = len(self.turns)
        done = await action
        await self.expect(lambda: len(self.turns) > before, f"{what} started no turn.")
        return done, self.turns[before]

    async def twice(
        self,
        action: Awaitable[WebhookRequest | None],
        is_it: Callable[[Event], bool],
        what: str,
        *,
        journalled: bool = False,
    ) -> Event:
        """Crash before the action's event is acknowledged. If it comes again, its id must too.

        With `journalled` the crash follows the commit, so a cursor in it may keep the event away.
        """
        spy = self.rig.spy
        before = len(spy.offered)

        def events() -> list[Event]:
            return list(filter(is_it, spy.offered[before:]))

        async def hang(*_: object) -> None:
            if events():
                is_cut.set()
                await self.rig.hang_until_the_crash()

        is_cut = anyio.Event()
        spy.before_accept, spy.after_accept = (None, hang) if journalled else (hang, None)
        self.post(what, await action)
        await self.expect(is_cut.is_set, f"{what} never reached the journal.")
        spy.before_accept = spy.after_accept = None
        await self.rig.crash()
        await self.restart_bot()
        await self.heard()
        ids = {event.id for event in events()}
        assert len(ids) == 1, f"{what} came under the ids {ids}."
        return events()[0]

    async def heard(self) -> list[str]:
        """The text of every turn, once all that was said so far has been through."""
        word = f"{_LAST_WORD} {len(self._last_words)}"
        self.tell(await self.rig.simulator.say(self._home, word))
        await self.expect(lambda: word in "".join(self._last_words), "The bot stopped hearing.")
        await self.rig.clock.settle()
        self.rig.spy.require_no_bug()
        return [turn.text for turn in self.turns]

    async def remembered(self, thread: str | None = None) -> list[str]:
        """The texts in the history that a turn is given now."""
        await self.heard()
        self._history = None
        await self.say(_RECALL, thread=thread)
        await self.expect(lambda: self._history is not None, "The bot stopped hearing.")
        return self._history or []

    async def click(self, message: ChatMessage, label: str) -> None:
        assert type(self.rig.simulator).click is not Simulator.click, (
            "`buttons` is declared, but the simulator has no `click`."
        )
        self.post(f"click on {message.id}", await self.rig.simulator.click(message, label))

    async def expect(self, predicate: Callable[[], object], complaint: str) -> None:
        await self.rig.expect(predicate, complaint, within=_LONGEST_JUMP)

    async def expect_answers(self, said: list[str]) -> None:
        """Addressing the bot may add a mention to what is said."""
        await self.expect(lambda: len(self.rig.shown()) >= len(said), f"{said} went unanswered.")
        await self.linger()
        answers = self.rig.texts()
        assert len(answers) == len(said), f"{said} was answered with {answers}."
        assert all(map(str.__contains__, answers, said)), f"{said} was answered with {answers}."

    async def linger(self) -> None:
        """Leave time for what must not happen, such as an early ack or an answer to an echo."""
        await self.rig.clock.settle()
        await anyio.sleep(_LINGER)
        await self.rig.clock.settle()

    async def _answer(self, turn: Turn) -> Any:
        if _GREETING in turn.text:
            await turn.ack()
            self._greeted = True
            return None
        if _LAST_WORD in turn.text:
            self._last_words.append(turn.text)
            return None
        if _RECALL in turn.text:
            self._history = [past.text for past in await turn.history()]
            return None
        # A crash may cut a turn that has been counted, and its rerun is no second one.
        if turn.attempt == 1 or all(turn.id != earlier.id for earlier in self.turns):
            self.turns.append(turn)
        return await self._handler(turn)

    def post(self, id: str, request: WebhookRequest | None) -> None:
        """Deliver what the simulator answered to a click or an edit."""
        self._queue(id, lambda: request)

    def _queue(self, id: str, make_request: Callable[[], WebhookRequest | None]) -> None:
        if make_request():
            self._webhooks.append((id, make_request))
            self._redeliver()

    def _redeliver(self) -> None:
        if self.rig.is_up:
            self.rig.simulator.tasks.start_soon(self._deliver_webhooks, self.rig.host)

    async def _deliver_webhooks(self, host: Host) -> None:
        async with self._one_at_a_time:
            while self._webhooks and self.rig.is_up and host is self.rig.host:
                id, make_request = self._webhooks[0]
                request = make_request()
                assert request
                response = await host.handle_webhook(ACCOUNT, request.body, request.headers)
                if response.status != 200:
                    return
                self._answered_webhooks.add(id)
                del self._webhooks[0]
