"""A host, a simulator and one conversation between them, as the suite's checks handle them."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any, NoReturn, Self

import anyio
import pytest
from anyio.abc import TaskStatus

from ... import Host, Message, Result, Status
from ..._model.message import Content
from ..._model.secret import Redactor
from ..._plugins.loading import load_account
from ..._store.sqlite import connection as sqlite
from ...sdk import Capability, InvalidMessage, MediaMode, Operation, Secret, StoreError, hookimpl
from ...sdk.simulator import ChatMessage, Fault, Simulator
from .._clock import FakeClock
from .._hosts import ACCOUNT, HostStarter, account_for, crash, free_address
from .._store import FaultyStore
from ._abilities import require_known_promises
from ._spy import Spy

_SENTINEL = "sentinel"
_CREDENTIAL = re.compile("token|secret|password")
_SHORTEST_CREDENTIAL = 6


def as_read(text: str) -> str:
    """Without the invisible characters that some platforms need in place of an escape."""
    return text.replace("\N{ZERO WIDTH SPACE}", "").replace("\N{WORD JOINER}", "")


class Rig:
    """What every check is given. `conversation` is the one that its methods act in."""

    forever = 10 * 24 * 3600
    patience: float = 15
    """Real seconds to wait for something to show, since a view of a real server lags."""
    host: Host
    conversation: str

    def __init__(self, simulator: Simulator, clock: FakeClock, folder: Path) -> None:
        self.simulator = simulator
        self.clock = clock
        self.folder = folder / "store"
        self.store = FaultyStore(self.folder / "msglife.db")
        self.spy = Spy()
        self.undelivered: set[int | None] = set()
        self.settings: dict[str, Any] = {}
        """Over the simulator's, for every host from now on."""
        self._stop: Callable[[], Awaitable[None]] | None = None
        self._crashed = anyio.Event()

    @asynccontextmanager
    async def running(self, *, with_host: bool = True) -> AsyncIterator[Self]:
        require_known_promises(self.simulator)
        with self.spy.installed(), pytest.MonkeyPatch.context() as patch:
            # No crash here takes the machine down, so no commit need wait for the disk.
            patch.setattr(sqlite, "_SETTINGS", f"{sqlite._SETTINGS} PRAGMA synchronous = OFF;")
            async with self.simulator.running():
                self.account = load_account(ACCOUNT, account_for(self.simulator, {}))
                self.profile = self.account.channel.profile
                await self.new_conversation()
                if with_host:
                    await self.restart()
                try:
                    yield self
                finally:
                    await self.crash()

    # What the channel and the simulator say of themselves.

    def has(self, capability: Capability) -> bool:
        return capability in self.account.channel.capabilities_in(self.conversation)

    def supports(self, fault: Fault) -> bool:
        return fault in self.simulator.supported_faults

    def _secrets(self) -> dict[str, str]:
        """The `Secret` settings, and those whose names say that they should have been."""
        settings = {
            name: value.reveal() if isinstance(value, Secret) else value
            for name, value in self.simulator.account().items()
        }
        return {
            name: value
            for name, value in settings.items()
            if isinstance(value, str) and len(value) >= _SHORTEST_CREDENTIAL
            if _CREDENTIAL.search(name) or self.account.channel.guard.redact(value) == "***"
        }

    def require_no_leak(self, **texts: str) -> None:
        """No credential may show in the store, which must be closed, or in any of `texts`."""
        stored = b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())
        credentials = {f"The setting `{name}`": [value] for name, value in self._secrets().items()}
        credentials["An interaction's token"] = list(self.simulator.interaction_tokens())
        leaks = [
            f"{name} shows in the {place}."
            for name, secrets in credentials.items()
            for place, text in {**texts, "store": stored.decode(errors="replace")}.items()
            if Redactor(secrets)(text) != text
        ]
        assert not leaks, " ".join(leaks)

    async def declares(self, flag: Capability, message: Message, words: Sequence[str] = ()) -> bool:
        """True if it has `flag`. Else see `message` refused, or show `words` by a fallback."""
        if self.has(flag):
            return True
        if flag in self.profile.fallbacks:
            text = as_read(" ".join(shown.text for shown in await self.deliver(message)))
            assert all(word in text for word in words), f"The fallback for `{flag}` lost words."
        else:
            with pytest.raises(InvalidMessage):
                await self.host.enqueue(self.to, message)
        return False

    # The host.

    @property
    def is_up(self) -> bool:
        return self._stop is not None

    async def restart(self, observers: Sequence[object] = (), **overrides: Any) -> None:
        await self._leave()
        start_host = HostStarter(self.store, self.clock)
        overrides = self.settings | overrides
        leaving, left = anyio.Event(), anyio.Event()

        async def run(task_status: TaskStatus[Host]) -> None:
            try:
                async with start_host(self.simulator, [self, *observers], **overrides) as host:
                    task_status.started(host)
                    await leaving.wait()
            finally:
                left.set()

        async def stop() -> None:
            leaving.set()
            await left.wait()

        self.host = await self.simulator.tasks.start(run)
        self._stop = stop

    def host_elsewhere(self) -> AbstractAsyncContextManager[Host]:
        """The same bot on another store, whose posts this one has no receipts for."""
        store = FaultyStore(self.folder.with_name("elsewhere") / "msglife.db")
        return HostStarter(store, self.clock)(self.simulator, **self.settings)

    async def serve_links(self) -> None:
        """Give the host a public URL, if the platform fetches attachments and it has none."""
        has_url = "public_url" in self.simulator.account() | self.settings
        if self.profile.media_mode is MediaMode.LINK and not has_url:
            address = free_address()
            self.settings |= {"listen": address, "public_url": f"http://{address}"}
            await self.restart()

    async def crash(self) -> None:
        if self._stop:
            await crash(self.host)
        await self._leave()
        self._crashed.set()
        self._crashed = anyio.Event()
        self.store.heal()
        self.simulator.faults.clear()

    async def hang_until_the_crash(self) -> NoReturn:
        """For a spy's inbox, since a crash does not cancel the task that carries a webhook."""
        await self._crashed.wait()
        raise StoreError("The host has crashed.")

    async def _leave(self) -> None:
        if stop := self._stop:
            self._stop = None
            await stop()

    @hookimpl
    def message_undelivered(self, result: Result) -> None:
        self.undelivered.add(result.id)

    # The conversation.

    @property
    def to(self) -> str:
        return f"{ACCOUNT}:{self.conversation}"

    async def new_conversation(self) -> None:
        self.conversation = await self.simulator.new_conversation()

    async def new_thread(self) -> str:
        try:
            return await self.simulator.new_thread(self.conversation)
        except NotImplementedError:
            raise AssertionError(
                "`thread` is declared, but the simulator has no `new_thread`."
            ) from None

    async def new_thread_if_able(self) -> str | None:
        return await self.new_thread() if self.has(Capability.THREAD) else None

    def require_any(self, *capabilities: Capability) -> None:
        """Skip the check unless the channel has one of these."""
        if not any(map(self.has, capabilities)):
            pytest.skip(f"The channel does not declare {' or '.join(capabilities)}.")

    def position(self) -> int:
        """Where the conversation has come to. Ids cannot say, since a copy may share one."""
        return len(self.simulator.chats.history(self.conversation))

    def shown(self, since: int = 0) -> list[ChatMessage]:
        """The bot's visible messages, from a `position` on."""
        posted = self.simulator.chats.history(self.conversation)[since:]
        return [m for m in posted if m.from_bot and not m.deleted and m.text != _SENTINEL]

    def texts(self) -> list[str]:
        return [as_read(message.text) for message in self.shown()]

    async def expect(
        self, predicate: Callable[[], object], complaint: str, *, within: float = 0
    ) -> None:
        """Wait on real time, which is all that a real server or a child process knows."""
        try:
            await self.clock.until(predicate, within=within, timeout=self.patience)
        except AssertionError:
            raise AssertionError(f"{complaint} The chat shows {self.texts()!r:.500}.") from None

    async def expect_texts(self, texts: list[str]) -> None:
        await self.expect(lambda: self.texts() == texts, f"Expected {texts}.")

    async def flush(self) -> None:
        """Bring the view up to date, so that what it does not show is really not there."""
        await self.deliver(_SENTINEL)

    # Sending.

    async def finish(self, operation: Awaitable[Result]) -> Result:
        result = await self.clock.run(operation, within=self.forever)
        assert result.status is Status.SENT, f"With no fault injected: {result}"
        return result

    async def deliver(self, content: Content) -> list[ChatMessage]:
        """Send it, and return the messages that the receipt names. There must be no others."""
        chats, conversation = self.simulator.chats, self.conversation
        before = self.position()
        result = await self.finish(self.host.send(self.to, content, timeout=self.forever))
        ids = result.receipt.platform_message_ids
        await self.expect(
            lambda: all(chats.find(conversation, id) for id in ids),
            f"The receipt names {ids}, which the platform does not have.",
        )
        named = [message for id in ids if (message := chats.find(conversation, id))]
        if content != _SENTINEL:
            new = [message.id for message in self.shown(before)]
            assert len(new) == len(set(new)), (
                "The chat shows two copies under one id. A simulator that adds a message again "
                "only to bring it up to date must call `chats.update` instead."
            )
            assert sorted(new) == sorted(ids), "The receipt and the chat differ."
        return named

    async def enqueue(self, content: Content) -> int:
        """A text goes under a key, so that asking again finds the first."""
        key = f"{self.conversation} {content}" if isinstance(content, str) else None
        result = await self.host.enqueue(self.to, content, key=key, ttl=self.forever)
        assert result.id is not None, "The suite needs an account whose sends are durable."
        return result.id

    async def outcome(self, id: int) -> Result:
        return await self.clock.run(self.host.result(id, wait=self.forever), within=self.forever)

    def inject(self, fault: Fault, **options: Any) -> None:
        if not self.supports(fault):
            pytest.skip(f"The platform has no '{fault}'.")
        self.simulator.faults.inject(fault, **options)

    def requests(self) -> int:
        """How many requests to post the platform has had."""
        return sum(operation is Operation.SEND for operation, _ in self.simulator.faults.requests)
