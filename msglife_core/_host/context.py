"""The `Context` that an account's hooks are given."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, MutableMapping
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from attrs import evolve

from .._model.errors import ConfigError, MsglifeError
from .._model.failure import PlatformError, Posted
from .._model.jsontype import Json
from .._model.part import File, Sent
from .._model.profile import Identity
from .._outbound.file_in_memory import FileInMemory, in_chunks
from .._outbound.owned import OwnedOutbox
from .._plugins.account import Account
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._store import blobs, reports
from .._store.owned import OwnedStore
from .._store.reports import Report
from .._store.state import Kind
from .._store.store import Store

if TYPE_CHECKING:
    from .._net.http import Http

T = TypeVar("T")

_LONGEST_LINK = 7 * 24 * 60 * 60


class ChannelContext:
    """Its state, counters and cooldowns exist only while this process owns the account."""

    def __init__(
        self,
        account: Account,
        store: Store,
        owned_store: Slot[OwnedStore],
        outbox: Slot[OwnedOutbox],
        clock: Clock,
    ) -> None:
        self.account = account.name
        self.clock = clock
        self.identity: Identity | None = None
        base = account.options.public_url
        self.public_url = base and f"{base.rstrip('/')}/{account.name}"
        self._proxy = account.options.proxy
        self._redact = account.channel.guard.redact
        self._tidy = account.channel.guard.tidy
        self._store = store
        self._owned_store = owned_store
        self._outbox = outbox
        self._http: Http | None = None

    @property
    def http(self) -> Http:
        if self._http is None:
            try:
                from .._net.http import Http
            except ImportError:
                raise ConfigError(
                    "This needs aiohttp; install msglife-core's `http` extra."
                ) from None
            self._http = Http(proxy=self._proxy, redact=self._redact)
        return self._http

    async def close_http(self) -> None:
        if self._http:
            http, self._http = self._http, None
            await http.aclose()

    @property
    def state(self) -> MutableMapping[str, Json]:
        return self._owned(self._owned_store).cache[Kind.CHANNEL]

    @property
    def restored_at(self) -> float | None:
        at: float | None = self._owned(self._owned_store).cache[Kind.RESTORE].get("at")
        return at

    async def save(self) -> None:
        await self._owned(self._owned_store).save_cache()

    def next_counter(self, at_least: int = 0) -> int:
        counters = self._owned(self._owned_store).cache[Kind.COUNTER]
        counters["last"] = number = max(int(counters.get("last", 0)) + 1, at_least)
        return number

    def hold(self, scope: str, seconds: float) -> None:
        self._owned(self._outbox).limits.cool_down(scope, seconds)

    def conceal(self, secret: str, *, is_brief: bool = False) -> None:
        self._redact.add(secret, is_brief=is_brief)

    def read(self, file: File) -> AsyncIterator[bytes]:
        if isinstance(file, FileInMemory):
            return in_chunks(file.data)
        return self.http.download(file.url) if file.url else blobs.read(self._store, file)

    async def publish(self, file: File, *, seconds: float = 600, once: bool = True) -> str:
        if file.url:
            return file.url
        if not self.public_url:
            raise ConfigError(f"Account {self.account} needs a public_url to send local files.")
        if isinstance(file, FileInMemory) and file.not_stored:
            raise file.not_stored
        token, until = secrets.token_urlsafe(24), self.clock.now() + min(seconds, _LONGEST_LINK)
        await self._store.write(
            lambda tx: blobs.add_link(tx, token, self.account, file, until, once=once)
        )
        return f"{self.public_url}/media/{token}/{quote(file.name, safe='')}"

    async def confirm(self, conversation: str, nonce: str, sent: Sent) -> None:
        outbox = self._outbox.value
        if sent.ids and not (outbox and await outbox.reports.confirm(conversation, nonce, sent)):
            await self._store_report(Report(conversation, nonce, sent.ids, sent.thread))

    async def report_failure(
        self,
        conversation: str,
        nonce: str | None,
        error: PlatformError,
        *,
        message_id: str | None = None,
    ) -> None:
        if not (nonce or message_id):
            raise ValueError("report_failure needs a nonce or a message_id.")
        failure = evolve(error.failure, posted=Posted.NO, detail=self._tidy(error.failure.detail))
        ids = Sent(message_id or ()).ids
        await self._store_report(Report(conversation, nonce, ids, failure=failure))

    def hold_next(self, conversation: str, nonce: str, seconds: float) -> None:
        self._owned(self._outbox).reports.hold_next(conversation, nonce, seconds)

    async def release_next(self, conversation: str, nonce: str) -> None:
        if self._outbox.value:
            self._outbox.value.reports.release(conversation, nonce)
        else:
            await self._store_report(Report(conversation, nonce))

    async def receipted_ids(self, conversation: str) -> set[str]:
        return await self._owned(self._outbox).receipted_ids(conversation)

    async def _store_report(self, report: Report) -> None:
        await self._store.write(reports.add((self.account, self.clock.now(), report)))
        if self._outbox.value:
            self._outbox.value.reports.look_again()

    def _owned(self, slot: Slot[T]) -> T:
        if slot.value is None:
            raise MsglifeError(f"This process does not own account {self.account}.")
        return slot.value
