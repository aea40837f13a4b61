"""The simulated Mac, as a test sees it."""

import shlex
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import SocketStream

from msglife_core.sdk import Clock
from msglife_core.sdk.simulator import ChatMessage, Fault, Speaker

from ._machine import Machine
from ._messages import OWN_HANDLE, Quirks
from ._session import Session

_MEMBER = "+14155550199"
_SPEAKERS = {
    Speaker.PERSON: _MEMBER,
    Speaker.SOMEBODY_ELSE: "+14155550198",
    Speaker.IMPOSTOR: _MEMBER,
}


class IMessageSimulator(Machine):
    """Serves an `imsg` executable. `settings` are added to `account()`."""

    # imsg names no wait for a rate limit, and has no permission for a single chat.
    supported_faults = frozenset(Fault) - {Fault.RATE_LIMIT, Fault.PERMISSION}
    always_given = frozenset({"message_id", "sent_at", "raw", "size", "is_verified"})
    lacks = frozenset({"single_choice_polls"})
    executable: Path

    def __init__(self, clock: Clock | None = None, *, bridge: bool = True, **settings: Any) -> None:
        super().__init__(clock, Quirks(bridge=bridge))
        self.sessions: list[Session] = []
        """One for each `imsg rpc` process that is running."""
        self._settings = settings

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        with tempfile.TemporaryDirectory(prefix="imsg-") as name:
            folder = self.messages.folder = Path(name)
            script = Path(__file__).with_name("_executable.py")
            command = shlex.join([sys.executable, "-IS", str(script), str(folder / "socket")])
            self.executable = folder / "imsg"
            self.executable.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            self.executable.chmod(0o700)
            async with await anyio.create_unix_listener(folder / "socket") as listener:
                accepting = anyio.CancelScope()
                stopped = anyio.Event()

                async def accept() -> None:
                    try:
                        with accepting:
                            await listener.serve(self._serve)
                    finally:
                        stopped.set()

                self.tasks.start_soon(accept)
                try:
                    yield
                finally:
                    accepting.cancel()
                    with anyio.move_on_after(5, shield=True):
                        await stopped.wait()

    def account(self) -> dict[str, Any]:
        command = [str(self.executable), "rpc"]
        return {"plugin": "imessage", "command": command, **self._settings}

    async def new_conversation(self) -> str:
        handle = f"+1415{5560000 + len(self.messages.chats)}"
        return self.messages.add_chat(handle, is_group=False).conversation

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def new_group(self) -> str:
        identifier = f"chat{7000 + len(self.messages.chats)}"
        return self.messages.add_chat(identifier, is_group=True).conversation

    async def self_chat(self) -> str:
        """Begin the chat of the Mac's account with itself."""
        return self.messages.add_chat(OWN_HANDLE, is_group=False).conversation

    async def say(
        self,
        conversation: str,
        text: str,
        *,
        thread: str | None = None,
        reply_to: str | None = None,
        files: Sequence[tuple[str, bytes]] = (),
        age: float = 0,
        service: str | None = None,
        member: str = _MEMBER,
    ) -> ChatMessage:
        """Have a person write. With `age`, Apple delivers it that many seconds late.

        `service`, such as `"SMS"`, is the message's own, if it is not that of its chat. In a group,
        `member` writes it.
        """
        chat = self.messages.chat_of(conversation)
        sender = member if chat.is_group else chat.identifier
        message = self.messages.compose(chat, text, sender=sender, from_bot=False)
        message.reply_to, message.files, message.at = reply_to, list(files), message.at - age
        row = self.messages.post(chat, message)
        row.service = service or row.service
        return message

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        """The bot is addressed by the first of the account's `names`."""
        if speaker not in _SPEAKERS or not (names := self._settings.get("names")):
            raise NotImplementedError
        text = f"@{names[0]} {text}" if addressed else text
        service = "SMS" if speaker is Speaker.IMPOSTOR else None
        return await self.say(group, text, service=service, member=_SPEAKERS[speaker])

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        said = await self.say(message.conversation, text, reply_to=message.id)
        said.quote = message.text
        return said

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        return [await self.say(conversation, caption, files=list(files.items()))]

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> None:
        sender = self._person_in(message.conversation)
        self.messages.tap_back(message, emoji, sender=sender, is_add=not remove)

    async def do_something_else(self, conversation: str) -> None:
        """The person votes in a poll."""
        chat, sender = self.messages.chat_of(conversation), self._person_in(conversation)
        vote = self.messages.compose(chat, " ", sender=sender, from_bot=False)
        row = self.messages.write(chat, vote, is_from_me=False)
        row.overrides = {"poll": {"kind": "vote", "original_guid": row.previous}}

    def _person_in(self, conversation: str) -> str:
        chat = self.messages.chat_of(conversation)
        return _MEMBER if chat.is_group else chat.identifier

    def reflect(self, message: ChatMessage, *, prefix: str = "\0") -> None:
        """Write a sent message again, now, as if it had been received."""
        chat = self.messages.chat_of(message.conversation)
        text = prefix + message.text
        copy = self.messages.compose(chat, text, sender=chat.identifier, from_bot=False)
        self.messages.write(chat, copy, is_from_me=False)

    async def garble(self, line: bytes) -> None:
        """Print a line on the standard output of every running imsg."""
        for session in list(self.sessions):
            await session.print(line)

    async def _serve(self, stream: SocketStream) -> None:
        session = Session(self, stream)
        self.sessions.append(session)
        try:
            async with stream:
                await session.run()
        finally:
            self.sessions.remove(session)
