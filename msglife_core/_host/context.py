"""The `Context` that an account's hooks are given."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, MutableMapping
from typing import TYPE_CHECKING
from urllib.parse import quote

from .._model.errors import ConfigError, MsglifeError
from .._model.jsontype import Json
from .._model.part import File, Sent
from .._model.profile import Identity
from .._outbound.dispatch import Dispatcher
from .._outbound.owner import Services
from .._plugins.account import Account
from .._store import blobs, intents
from .._store.memory import Space

if TYPE_CHECKING:
    from .._net.http import Http

_LONGEST_LINK = 24 * 60 * 60


class ChannelContext:
    def __init__(self, account: Account, services: Services) -> None:
        self.account = account.name
        self.clock = services.clock
        self.identity: Identity | None = None
        base = account.options.public_url
        self.public_url = base and f"{base.rstrip('/')}/{account.name}"
        self.dispatcher: Dispatcher | None = None
        self._account = account
        self._database = services.database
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
            self._http = Http(proxy=self._account.options.proxy, redact=self._account.redact)
        return self._http

    async def close_http(self) -> None:
        if self._http:
            http, self._http = self._http, None
            await http.aclose()

    @property
    def state(self) -> MutableMapping[str, Json]:
        return self._owned.owner.store.memory[Space.CHANNEL]

    async def save(self) -> None:
        await self._owned.owner.store.save_memory()

    def next_counter(self, at_least: int = 0) -> int:
        counters = self._owned.owner.store.memory[Space.COUNTER]
        counters["last"] = number = max(int(counters.get("last", 0)) + 1, at_least)
        return number

    def hold(self, scope: str, seconds: float) -> None:
        self._owned.gate.pacer.hold(scope, seconds)

    def conceal(self, secret: str) -> None:
        self._account.redact.add(secret)

    def read(self, file: File) -> AsyncIterator[bytes]:
        return self.http.download(file.url) if file.url else blobs.read(self._database, file)

    async def publish(self, file: File, *, seconds: float = 600, once: bool = True) -> str:
        if file.url:
            return file.url
        if not self.public_url:
            raise ConfigError(f"Account {self.account} needs a public_url to send local files.")
        token, until = secrets.token_urlsafe(24), self.clock.now() + min(seconds, _LONGEST_LINK)
        await self._database.write(
            lambda tx: blobs.add_link(tx, token, self.account, file, until, once=once)
        )
        return f"{self.public_url}/media/{token}/{quote(file.name, safe='')}"

    async def confirm(self, conversation: str, nonce: str, sent: Sent) -> None:
        if self.dispatcher and sent.ids:
            await self.dispatcher.confirm(conversation, nonce, sent)

    async def receipted_ids(self, conversation: str) -> set[str]:
        settler = self._owned.settler
        stored = await self._database.read(
            lambda tx: intents.receipted_ids(tx, self.account, conversation)
        )
        unrecorded = {id for where, id in settler.unrecorded_ids if where == conversation}
        return stored | unrecorded | settler.previews.message_ids(conversation)

    @property
    def _owned(self) -> Dispatcher:
        if self.dispatcher is None:
            raise MsglifeError(f"This process does not own account {self.account}.")
        return self.dispatcher
