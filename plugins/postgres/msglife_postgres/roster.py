"""The queries on who runs and who owns what.

Two advisory locks belong to each host. Its session holds the *presence* lock, which the server
frees when that connection closes. Each of its write transactions shares the *fence* lock and then
checks its leases, and whoever removes a lease takes that lock alone. So no write of a former owner
can commit after its successor has begun.

No transaction here spans two round trips, so a host that freezes holds up no other's turn.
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

from .link import Link

_IS_ABSENT = "pg_try_advisory_xact_lock_shared(id)"
_HAS_EXPIRED = "expires_at < clock_timestamp()"
_MILLISECONDS_TO_EXIT = 2000


class Member(NamedTuple):
    id: int
    process: str
    state: object
    """Differs whenever its wants or its leases do."""
    is_absent: bool
    has_expired: bool


class Holding(NamedTuple):
    host: int
    epoch: int


class Roster:
    def __init__(self) -> None:
        self.host = 1 << 62 | secrets.randbits(61) << 1
        """The key of its presence lock. That of its fence lock is one more."""

    def appear(self, link: Link) -> None:
        """The server may not have noticed yet that this host's last session is gone."""
        link.script(f"{_end_holders(self.host, 'Exclusive')}; SELECT pg_advisory_lock({self.host})")

    def end_former_writer(self, link: Link) -> None:
        """Settle the fate of a commit that was cut, before any write that follows it."""
        link.script(_end_holders(self.host + 1, "Share"))

    def begin_fenced(self, link: Link, epochs: Collection[int]) -> set[int]:
        """Begin a write transaction, and return the epochs that are current until it ends."""
        begin = f"BEGIN; SELECT pg_advisory_xact_lock_shared({self.host + 1})"
        check = f"; SELECT epoch FROM msglife_leases WHERE {self._mine(epochs)}" if epochs else ""
        return {epoch for (epoch,) in link.script(begin + check)}

    def renew(self, link: Link, wants: Mapping[str, int], revision: int, seconds: float) -> None:
        """Also to join, at first or after an eviction."""
        process = f"process {os.getpid()} on {socket.gethostname()}"
        link.execute(
            """INSERT INTO msglife_hosts (id, process, wants, revision, expires_at)
               VALUES (?, ?, ?, ?, clock_timestamp() + make_interval(secs => ?))
               ON CONFLICT (id) DO UPDATE SET wants = excluded.wants,
                   revision = excluded.revision, expires_at = excluded.expires_at""",
            (self.host, process, json.dumps(wants), revision, seconds),
        )

    def members(self, link: Link) -> list[Member]:
        rows = link.execute(
            f"""SELECT id, process, (revision, held, epochs)::text, {_IS_ABSENT}, {_HAS_EXPIRED}
                FROM msglife_hosts, LATERAL (
                    SELECT count(*) AS held, sum(epoch) AS epochs
                    FROM msglife_leases WHERE host = id
                ) AS leases"""
        )
        return [Member(*row) for row in rows]

    def wants(self, link: Link) -> dict[int, dict[str, Interest]]:
        return {
            host: {account: Interest(interest) for account, interest in json.loads(wants).items()}
            for host, wants in link.execute("SELECT id, wants FROM msglife_hosts")
        }

    def holdings(self, link: Link) -> dict[str, Holding]:
        rows = link.execute("SELECT account, host, epoch FROM msglife_leases")
        return {account: Holding(host, epoch) for account, host, epoch in rows}

    def take(self, link: Link, accounts: Collection[str]) -> dict[str, int]:
        """Return the epoch of each account that was still free."""
        rows = link.execute(
            """INSERT INTO msglife_leases (account, host)
               SELECT account, id FROM msglife_hosts, unnest(?::text[]) AS account WHERE id = ?
               ORDER BY account ON CONFLICT DO NOTHING RETURNING account, epoch""",
            (list(accounts), self.host),
        )
        return dict(rows)

    def give_up(self, link: Link, epochs: Collection[int]) -> None:
        link.script(f"{_fence(self.host)}; DELETE FROM msglife_leases WHERE {self._mine(epochs)}")

    def leave(self, link: Link) -> None:
        link.script(f"{_fence(self.host)}; DELETE FROM msglife_hosts WHERE id = {self.host}")

    def evict(self, link: Link, host: int) -> bool:
        """Free a host's accounts, unless it has come back."""
        is_gone = f"id = {host} AND CASE WHEN id = {host} THEN {_HAS_EXPIRED} OR {_IS_ABSENT} END"
        # Frozen inside a transaction, it holds its fence. If it logs in as another role, this is
        # refused, and the server ends that transaction within one lease.
        with suppress(StoreError):
            for key, mode in ((host + 1, "Share"), (host, "Exclusive")):
                only_if = f"EXISTS (SELECT 1 FROM msglife_hosts WHERE {is_gone})"
                link.script(f"{_end_holders(key, mode, wait=0)} AND {only_if}")
        sql = f"{_fence(host)}; DELETE FROM msglife_hosts WHERE {is_gone} RETURNING id"
        return bool(link.script(sql))

    def _mine(self, epochs: Collection[int]) -> str:
        return f"host = {self.host} AND epoch IN ({', '.join(map(str, epochs))})"


def is_owned(account: str, tx: Transaction) -> bool:
    rows = tx.execute(
        f"""SELECT NOT ({_HAS_EXPIRED} OR {_IS_ABSENT})
            FROM msglife_leases JOIN msglife_hosts ON id = host WHERE account = ?""",
        (account,),
    )
    return rows == [(True,)]


def _fence(host: int) -> str:
    return f"SELECT pg_advisory_xact_lock({host + 1})"


def _end_holders(key: int, mode: str, wait: int = _MILLISECONDS_TO_EXIT) -> str:
    return f"""SELECT pg_terminate_backend(pid, {wait}) FROM pg_locks
        WHERE locktype = 'advisory' AND granted AND mode = '{mode}Lock' AND objsubid = 1
        AND classid::bigint = {key >> 32} AND objid::bigint = {key & 0xFFFFFFFF}"""
