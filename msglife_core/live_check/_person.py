"""Asking the person in the chat for a reply and a click."""

import os
import sys
from collections.abc import Callable

import anyio

from .. import Button, EventKind, Message
from ._account import CheckedAccount
from ._chat import Chat
from ._outcomes import OWNED_ELSEWHERE, Failed, Skipped

_SECONDS_BETWEEN_LOOKS = 0.05


class Person:
    """Whoever is in the chat, and usually at the keyboard too."""

    def __init__(
        self,
        account: CheckedAccount,
        chat: Chat,
        wait: float,
        tell: Callable[[str], object],
        keyboard: bool,
    ) -> None:
        self._account = account
        self._watch = account.watch
        self._chat = chat
        self._wait = wait
        self._tell = tell
        # The console channel reads the keyboard itself, and Windows cannot wait on one.
        self._has_keyboard = keyboard and not account.profile.is_local and sys.platform != "win32"

    async def reply(self) -> str:
        request = f"reply to this message with {self._watch.code}"
        await self._chat.send(f"{self._watch.mark} please {request}")
        return await self._answer(EventKind.MESSAGE, f"reply with {self._watch.code}")

    async def click(self) -> str:
        button = Button("Click me", self._watch.button_value)
        await self._chat.send(Message(f"{self._watch.mark} please click", buttons=[button]))
        return await self._answer(EventKind.CLICK, f'click "{button.label}"')

    async def _answer(self, kind: EventKind, request: str) -> str:
        account, answers = self._account, self._watch.answers
        skip = " Enter skips this." if self._has_keyboard else ""
        self._tell(f"In the chat, {request} within {self._wait:g} s.{skip}")
        with anyio.move_on_after(self._wait) as waiting:
            await self._until_or_enter(lambda: kind in answers or not account.is_owned_here)
        if event := answers.get(kind):
            return "" if account.allows(event.sender) else "allow_from does not admit its sender."
        if waiting.cancelled_caught:
            raise Failed(f"Nothing arrived within {self._wait:g} s.")
        raise Skipped("At your wish." if account.is_owned_here else OWNED_ELSEWHERE)

    async def _until_or_enter(self, is_over: Callable[[], bool]) -> None:
        while not is_over():
            with anyio.move_on_after(_SECONDS_BETWEEN_LOOKS):
                if not self._has_keyboard:
                    await anyio.sleep_forever()
                await anyio.wait_readable(sys.stdin)
                os.read(sys.stdin.fileno(), 4096)
                return
