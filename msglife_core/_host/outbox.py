"""The synchronous way in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self, Unpack

from .._model.message import Content, Markdown, Message
from .._model.receipt import Result
from .._model.webhook import WebhookResponse
from .._outbound.options import SendOptions
from .._store.opening import locate
from .background import BackgroundHost
from .config import read_config
from .host import Host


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
        config = read_config(path)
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
        if hasattr(connection, "ensure_connection"):
            # Django's is a proxy for this thread's, so it must be unwrapped here.
            connection.ensure_connection()
            connection = connection.connection
        return self._host.call(lambda h: h.enqueue(to, content, connection=connection, **options))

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
        self, to: str, message_id: str | int, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        return self._host.call(lambda host: host.delete(to, message_id, timeout=timeout, **options))

    def react(
        self,
        to: str,
        message_id: str | int,
        emoji: str,
        *,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        return self._host.call(lambda h: h.react(to, message_id, emoji, timeout=timeout, **options))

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
