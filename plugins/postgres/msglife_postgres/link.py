"""One connection of our own: it reconnects, can be cut when it hangs, and survives a fork."""

from __future__ import annotations

import math
import os
import socket
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import anyio
import psycopg

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Row

from .dialect import explain, numbered, storable
from .location import Location

T = TypeVar("T")

_SETTINGS = """
    -- A frozen host must not keep its locks, nor a vanished one its connections.
    SET idle_in_transaction_session_timeout = {lease_ms};
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    SET idle_session_timeout = 0;
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = {lock_timeout_ms};
    -- A queue is often empty when its statements are planned, and long a moment later.
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
"""
_OLDEST_SERVER = 14


class Link:
    """Connects on first use. One thread uses it at a time, which `call` sees to."""

    def __init__(
        self,
        location: Location,
        *,
        lock_timeout: float = 0,
        on_connect: Callable[[Link], object] | None = None,
    ) -> None:
        self.location = location
        self._lock_timeout = lock_timeout
        self._on_connect = on_connect
        self._connection: psycopg.Connection[Row] | None = None
        self._cursor: psycopg.RawCursor[Row]
        # A second handle on libpq's socket, which stays ours whatever libpq does with its own.
        self._socket: socket.socket | None = None
        self._asked_at = math.inf
        self._was_notified = False
        self._one_thread = anyio.CapacityLimiter(1)
        _links.add(self)

    @property
    def is_connected(self) -> bool:
        return self._connection is not None

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Run `function(link, *arguments)` in a thread."""
        return await anyio.to_thread.run_sync(function, self, *arguments, limiter=self._one_thread)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """One statement, which the server prepares once it has seen it a few times."""
        return self._run(numbered(sql), storable(parameters), None)

    def script(self, sql: str) -> list[Row]:
        """Several statements in one round trip. Returns the rows of the last."""
        return self._run(sql, None, False)

    def roll_back(self) -> None:
        if connection := self._connection:
            self._asked_at = time.monotonic()
            try:
                connection.rollback()
            except psycopg.Error:
                self.close()
            finally:
                self._asked_at = math.inf

    def connect(self) -> None:
        if self._connection:
            return
        location = self.location
        try:
            connection = psycopg.Connection.connect(
                autocommit=True,
                **location.parameters,  # type: ignore[arg-type]
            )
        except psycopg.Error as error:
            raise explain(error, location.name, is_connected=False) from None
        self._connection, self._cursor = connection, psycopg.RawCursor(connection)
        self._socket = socket.socket(fileno=socket.dup(connection.fileno()))
        connection.add_notify_handler(self._note_notification)
        try:
            self._configure(connection.info)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for handle in (self._connection, self._socket):
            if handle:
                handle.close()
        self._connection = self._socket = None

    def cut_if_hanging(self) -> None:
        """From another thread. TCP cannot tell that a server or a proxy has stopped answering."""
        if time.monotonic() - self._asked_at > self.location.patience and (held := self._socket):
            with suppress(OSError):
                held.shutdown(socket.SHUT_RDWR)

    async def until_notified(self) -> None:
        """Return once a notification has come since the last return."""
        while not self._was_notified:
            assert self._connection
            assert self._socket
            await anyio.wait_readable(self._socket)
            try:
                self._connection.pgconn.consume_input()
            except psycopg.Error as error:
                self.close()
                raise explain(error, self.location.name, is_connected=False) from None
            while self._connection.pgconn.notifies():
                self._was_notified = True
        self._was_notified = False

    def _note_notification(self, _: psycopg.Notify) -> None:
        self._was_notified = True

    def _configure(self, server: psycopg.ConnectionInfo) -> None:
        location = self.location
        if server.server_version < _OLDEST_SERVER * 10_000:
            raise StoreError(
                f"The store {location.name} needs PostgreSQL {_OLDEST_SERVER} or later."
            )
        if (encoding := server.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise StoreError(
                f"The store {location.name} is encoded in {encoding}, which cannot hold every "
                "message; use a UTF8 database."
            )
        settings = _SETTINGS.format(
            lease_ms=round(location.lease * 1000), lock_timeout_ms=round(self._lock_timeout * 1000)
        )
        self.script(
            settings + (f'SET search_path = "{location.schema}"' if location.schema else "")
        )
        if self._on_connect:
            self._on_connect(self)

    def _run(self, sql: str, parameters: list[object] | None, prepare: bool | None) -> list[Row]:
        self.connect()
        cursor, self._asked_at = self._cursor, time.monotonic()
        try:
            cursor.execute(sql, parameters, prepare=prepare)
            while parameters is None and cursor.nextset():
                pass
            return [] if cursor.rownumber is None else cursor.fetchall()
        except psycopg.Error as error:
            if cursor.connection.closed or error.diag.severity_nonlocalized in ("FATAL", "PANIC"):
                self.close()
            raise explain(error, self.location.name, is_connected=self.is_connected) from None
        finally:
            self._asked_at = math.inf

    def _disown(self) -> None:
        if self._connection and self._socket:
            with Path(os.devnull).open("rb") as nothing, suppress(psycopg.Error):
                self._socket.close()
                os.dup2(nothing.fileno(), self._connection.fileno(), inheritable=False)
            # Not closed, for a thread that the fork left behind may have been inside libpq.
            _inherited.append(self._connection)
        self._connection = self._socket = None


# A child that kept its parent's sockets open would hide the parent's death from other hosts.
_links: weakref.WeakSet[Link] = weakref.WeakSet()
_inherited: list[object] = []


def _after_fork() -> None:
    for link in list(_links):
        link._disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
