"""The synchronous way in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain
from typing import Any, Self, Unpack

from .._broadcasts.accept import BroadcastOptions
from .._broadcasts.reading import in_lists
from .._broadcasts.spool import Spool
from .._model.broadcast import BroadcastEstimate, BroadcastProgress
from .._model.message import Content, Markdown, Message
from .._model.receipt import Result
from .._model.webhook import WebhookResponse
from .._outbound.options import SendOptions
from .._store.opening import locate
from .background import BackgroundHost
from .config import Config
from .host import Host
from .sync_broadcast import SyncBroadcast


class Outbox:
    """`Host` for Django, Celery and scripts. One can be shared by threads, and survives a fork.

    `enqueue` only stores, and leaves delivery to a worker such as `msglife run`. The methods
    that wait deliver by themselves when no other process does. It connects on first use and
    closes at exit, so it can be a module's global.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        accounts: Mapping[str, object] | None = None,
        observers: Iterable[object] = (),
    ) -> None:
        store, observers = locate(store), list(observers)
        self._host = BackgroundHost(lambda: Host(store, accounts, observers, worker=False))

    @classmethod
    def from_config(
        cls, path: str | os.PathLike[str] | None = None, *, observers: Iterable[object] = ()
    ) -> Self:
        config = Config.read(path)
        return cls(config.store, config.accounts, [*config.observers, *observers])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the calls in flight, and disconnect."""
        self._host.close()

    def enqueue(
        self, to: str, content: Content, *, connection: Any = None, **options: Unpack[SendOptions]
    ) -> Result:
        """Store a message. On PostgreSQL it can join a psycopg or Django `connection`."""
        own = _unwrapped(connection)
        return self._host.call(lambda h: h.enqueue(to, content, connection=own, **options))

    def send(
        self, to: str, content: Content, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        """Store a message, and wait up to `timeout` seconds for it to be delivered."""
        return self._host.call(lambda host: host.send(to, content, timeout=timeout, **options))

    def edit(
        self,
        to: str,
        message_id: str | int,
        content: str | Markdown | Message,
        *,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        return self._host.call(
            lambda h: h.edit(to, message_id, content, timeout=timeout, **options)
        )

    def delete(
        self,
        to: str,
        message_id: str | int,
        *,
        thread: str | None = None,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        return self._host.call(
            lambda host: host.delete(to, message_id, thread=thread, timeout=timeout, **options)
        )

    def react(
        self,
        to: str,
        message_id: str | int,
        emoji: str,
        *,
        thread: str | None = None,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        return self._host.call(
            lambda host: host.react(
                to, message_id, emoji, thread=thread, timeout=timeout, **options
            )
        )

    def upsert(
        self,
        to: str,
        content: str | Markdown | Message,
        *,
        timeout: float = 0,
        connection: Any = None,
        **options: Unpack[SendOptions],
    ) -> Result:
        own = _unwrapped(connection)
        return self._host.call(
            lambda host: host.upsert(to, content, timeout=timeout, connection=own, **options)
        )

    def cancel(self, to: str, *, key: str, connection: Any = None) -> bool:
        own = _unwrapped(connection)
        return self._host.call(lambda host: host.cancel(to, key=key, connection=own))

    def reschedule(self, to: str, *, key: str, send_at: datetime, connection: Any = None) -> bool:
        own = _unwrapped(connection)
        return self._host.call(lambda h: h.reschedule(to, key=key, send_at=send_at, connection=own))

    def broadcast(
        self, addresses: Iterable[str], content: Content, **options: Unpack[BroadcastOptions]
    ) -> SyncBroadcast:
        """Store a broadcast. A worker delivers it, or else its `wait` does."""
        with _read_in_this_thread(addresses) as read:
            stored = self._host.call(lambda host: host.broadcast(read, content, **options))
        return self.broadcast_named(stored.key)

    def estimate_broadcast(self, addresses: Iterable[str], content: Content) -> BroadcastEstimate:
        with _read_in_this_thread(addresses) as read:
            return self._host.call(lambda host: host.estimate_broadcast(read, content))

    def broadcast_named(self, key: str) -> SyncBroadcast:
        return SyncBroadcast(key, self._host)

    def broadcasts(self) -> Iterator[BroadcastProgress]:
        return self._host.iterate(lambda host: host.broadcasts())

    def resolve_address(self, address: str) -> str:
        return self._host.call(lambda host: host.resolve_address(address))

    def result(self, id: int, *, wait: float = 0) -> Result:
        return self._host.call(lambda host: host.result(id, wait=wait))

    def handle_webhook(
        self,
        account: str,
        body: bytes,
        headers: Mapping[str, str],
        query: Mapping[str, str] | None = None,
    ) -> WebhookResponse:
        """Verify and journal a platform's request, for the process that serves the account."""
        return self._host.call(lambda host: host.handle_webhook(account, body, headers, query))


def _unwrapped(connection: Any) -> object:
    """Django's is a proxy for the calling thread's, so it must be unwrapped in that thread."""
    if hasattr(connection, "ensure_connection"):
        connection.ensure_connection()
        return connection.connection
    return connection


@contextmanager
def _read_in_this_thread(addresses: Iterable[str]) -> Iterator[Iterator[str]]:
    """A database's cursor may belong to the caller's thread."""
    with closing(Spool[list[str]]()) as spool:
        for few in in_lists(addresses, 1000):
            spool.append([str(each) if isinstance(each, str) else repr(each) for each in few])
        yield chain.from_iterable(spool)
