"""The bot's process: starting it, killing it, and starting it again."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import anyio
from anyio.abc import Process
from attrs import asdict, frozen

from msglife_core import Host

from .channel import PlaygroundChannel
from .chats import Chats

ACCOUNT = "playground"
_VARIABLE = "MSGLIFE_DEV_LINK"
# Long enough for a person to see that the bot is down.
_SECONDS_DOWN = 1.5
_SECONDS_TO_STOP = 10

State = Literal["starting", "running", "crashed", "stopped"]


@frozen
class Link:
    """All that a process needs to take part in a playground."""

    store: str
    url: str
    token: str

    def host(self, *, worker: bool) -> Host:
        account = {"plugin": PlaygroundChannel, "url": self.url, "token": self.token}
        return Host(self.store, {ACCOUNT: account}, worker=worker, drain=0)


def bot_host() -> Host | None:
    """In a process that a playground has started, the host that is to serve the handler."""
    link = os.environ.pop(_VARIABLE, None)
    return Link(**json.loads(link)).host(worker=True) if link else None


class BotProcess:
    """Supervises the bot as systemd would. One that cannot even start waits for `start`."""

    def __init__(self, command: Sequence[str], chats: Chats) -> None:
        self.state: State = "starting"
        self.pid: int | None = None
        self._command = command
        self._chats = chats
        self._process: Process | None = None
        self._has_connected = False
        self._is_wanted = anyio.Event()

    async def supervise(self, link: Link) -> int:
        """It returns only if the very first start fails, with that process's exit code."""
        environment = {**os.environ, _VARIABLE: json.dumps(asdict(link))}
        while True:
            code = await self._run(environment)
            if not self._has_connected:
                return code
            self._chats.stop_typing()
            if self.state == "starting":
                self._is_wanted = anyio.Event()
                self._become("stopped")
                await self._is_wanted.wait()
            else:
                self._become("crashed")
                await anyio.sleep(_SECONDS_DOWN)

    def note_connected(self) -> None:
        self._has_connected = True
        if self.state == "starting":
            self._become("running")

    def kill(self) -> bool:
        """With SIGKILL, so that it gets no chance to tidy up. False if it was not running."""
        if self.state != "running" or self._process is None:
            return False
        self._become("crashed")
        with suppress(ProcessLookupError):
            self._process.kill()
        return True

    def start(self) -> None:
        self._is_wanted.set()

    async def _run(self, environment: dict[str, str]) -> int:
        # It shares the terminal, so that logs, tracebacks and `breakpoint()` are where expected.
        process = await anyio.open_process(
            self._command, env=environment, stdin=None, stdout=None, stderr=None
        )
        self._process, self.pid = process, process.pid
        self._become("starting")
        async with process:
            try:
                return await process.wait()
            finally:
                with (
                    anyio.move_on_after(_SECONDS_TO_STOP, shield=True),
                    suppress(ProcessLookupError),
                ):
                    process.terminate()
                    await process.wait()

    def _become(self, state: State) -> None:
        self.state = state
        self._chats.note_change()
