"""The queries on who runs and who owns what.

Two advisory locks belong to each host. Its session holds the *presence* lock, which the server
frees when that connection closes. Each of its write transactions shares the *fence* lock and then
checks its leases, and whoever removes a lease takes that lock alone. So no write of a former owner
can commit after its successor has begun.

No transaction here spans two round trips, so a host that freezes holds up no other host.
"""

import json
import os
import secrets
import socket
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Interest, Transaction

from .connection import Connection
from .dialect import Statement, translate

# These say only who runs now, so a move leaves them out.
CREATE_TABLES = (
    Statement(
        """CREATE TABLE IF NOT EXISTS msglife_hosts (
               id BIGINT PRIMARY KEY,
               process TEXT NOT NULL,
               wants TEXT NOT NULL,
               revision BIGINT NOT NULL,
               expires_at TIMESTAMPTZ NOT NULL)"""
    ),
    Statement(
        """CREATE TABLE IF NOT EXISTS msglife_leases (
               account TEXT PRIMARY KEY,
               host BIGINT NOT NULL REFERENCES msglife_hosts ON DELETE CASCADE,
               epoch BIGINT GENERATED ALWAYS AS IDENTITY)"""
    ),
    Statement("CREATE INDEX IF NOT EXISTS msglife_leases_host ON msglife_leases (host, epoch)"),
)

PRESENCE = ":"
"""Begins the name of a lease that is on a holder of turns, as no account's name can."""

_IS_ABSENT = "pg_try_advisory_xact_lock_shared(id)"
_HAS_EXPIRED = "expires_at < clock_timestamp()"
_IS_GONE = f"id = ? AND CASE WHEN id = ? THEN {_HAS_EXPIRED} OR {_IS_ABSENT} END"
_HELD = "host = ? AND epoch = ANY(?::bigint[])"
_END_HOLDERS = """
    SELECT pg_terminate_backend(pid, ?) FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND mode = ?::text || 'Lock' AND objsubid = 1
    AND (classid::bigint << 32) | objid::bigint = ?"""
_MILLISECONDS_TO_EXIT = 2000


class Member(NamedTuple):
    """A host that wants or holds accounts."""

    id: int
    process: str
    state: object
    """Differs whenever its wants or its leases do."""
    is_absent: bool
    has_expired: bool


class Holding(NamedTuple):
    """Who holds an account's lease."""

    host: int
    epoch: int


class Roster:
    """The tables of hosts and leases, as one host uses them."""

    def __init__(self) -> None:
        self.host = 1 << 62 | secrets.randbits(61) << 1
        """The key of its presence lock. That of its fence lock is one more."""

    def take_presence_lock(self, connection: Connection) -> None:
        """The server may not have noticed yet that this host's last session is gone."""
        lock = translate("SELECT pg_advisory_lock(?)", (self.host,))
        connection.run([_end_holders(self.host, "Exclusive"), lock])

    def end_former_writer(self, connection: Connection) -> None:
        """Settle the fate of a commit that was cut, before any write that follows it."""
        connection.run([_end_holders(self.host + 1, "Share")])

    def begin_fenced(self, epochs: Collection[int]) -> list[Statement]:
        """These begin a write. The last gives the epochs that stay current until it ends."""
        return [
            Statement("BEGIN"),
            translate("SELECT pg_advisory_xact_lock_shared(?)", (self.host + 1,)),
            translate(f"SELECT epoch FROM msglife_leases WHERE {_HELD}", (self.host, list(epochs))),
        ]

    def renew(
        self, connection: Connection, wants: Mapping[str, int], revision: int, seconds: float
    ) -> None:
        """Renew this host's row, or add it if the host is new or was evicted."""
        process = f"process {os.getpid()} on {socket.gethostname()}"
        connection.execute(
            """INSERT INTO msglife_hosts (id, process, wants, revision, expires_at)
               VALUES (?, ?, ?, ?, clock_timestamp() + make_interval(secs => ?))
               ON CONFLICT (id) DO UPDATE SET wants = excluded.wants,
                   revision = excluded.revision, expires_at = excluded.expires_at""",
            (self.host, process, json.dumps(wants), revision, seconds),
        )

    def members(self, connection: Connection) -> list[Member]:
        rows = connection.execute(
            f"""SELECT id, process, (revision, held, epochs)::text, {_IS_ABSENT}, {_HAS_EXPIRED}
                FROM msglife_hosts, LATERAL (
                    SELECT count(*) AS held, sum(epoch) AS epochs
                    FROM msglife_leases WHERE host = id
                ) AS leases"""
        )
        return [Member(*row) for row in rows]

    def wants(self, connection: Connection) -> dict[int, dict[str, Interest]]:
        return {
            host: {account: Interest(interest) for account, interest in json.loads(wants).items()}
            for host, wants in connection.execute("SELECT id, wants FROM msglife_hosts")
        }

    def holdings(self, connection: Connection) -> dict[str, Holding]:
        rows = connection.execute("SELECT account, host, epoch FROM msglife_leases")
        return {account: Holding(host, epoch) for account, host, epoch in rows}

    def take(self, connection: Connection, accounts: Collection[str]) -> dict[str, int]:
        """Return the epoch of each account that was still free."""
        rows = connection.execute(
            """INSERT INTO msglife_leases (account, host)
               SELECT account, id FROM msglife_hosts, unnest(?::text[]) AS account WHERE id = ?
               ORDER BY account ON CONFLICT DO NOTHING RETURNING account, epoch""",
            (list(accounts), self.host),
        )
        return dict(rows)

    def give_up(self, connection: Connection, epochs: Collection[int]) -> None:
        delete = translate(f"DELETE FROM msglife_leases WHERE {_HELD}", (self.host, list(epochs)))
        connection.run([_fence(self.host), delete])

    def leave(self, connection: Connection) -> None:
        delete = translate("DELETE FROM msglife_hosts WHERE id = ?", (self.host,))
        connection.run([_fence(self.host), delete])

    def evict(self, connection: Connection, host: int) -> bool:
        """Free a host's accounts, unless it has come back."""
        # Frozen inside a transaction, it holds its fence. If it logs in as another role, this is
        # refused, and the server ends that transaction within one lease.
        with suppress(StoreError):
            for key, mode in ((host + 1, "Share"), (host, "Exclusive")):
                sql = f"{_END_HOLDERS} AND EXISTS (SELECT 1 FROM msglife_hosts WHERE {_IS_GONE})"
                connection.execute(sql, (0, mode, key, host, host))
        delete = translate(f"DELETE FROM msglife_hosts WHERE {_IS_GONE}", (host, host))
        return connection.run([_fence(host), delete])[-1].changed > 0


def is_owned(account: str, tx: Transaction) -> bool:
    rows = tx.execute(
        f"""SELECT NOT ({_HAS_EXPIRED} OR {_IS_ABSENT})
            FROM msglife_leases JOIN msglife_hosts ON id = host WHERE account = ?""",
        (account,),
    )
    return rows == [(True,)]


def departed(names: Collection[str], tx: Transaction) -> list[str]:
    """A host that only seems gone may yet write, so this waits for its eviction."""
    sql = "SELECT account FROM msglife_leases WHERE account = ANY(?::text[])"
    present = {name for (name,) in tx.execute(sql, ([PRESENCE + name for name in names],))}
    return [name for name in names if PRESENCE + name not in present]


def _fence(host: int) -> Statement:
    return translate("SELECT pg_advisory_xact_lock(?)", (host + 1,))


def _end_holders(key: int, mode: str) -> Statement:
    return translate(_END_HOLDERS, (_MILLISECONDS_TO_EXIT, mode, key))
