"""This host among the others: renewing its leases, evicting dead hosts, and taking its share.

All of it happens in rounds, whose cost does not grow with the number of accounts while nothing
changes. So `claim` is answered from memory.
"""

import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from msglife_core.sdk import StoreError
from msglife_core.sdk.store import Blocked, Interest

from .connection import Connection
from .lease import LeaseDeadline, PostgresLease, now
from .roster import PRESENCE, Member, Roster
from .spread import spread

log = logging.getLogger("msglife.postgres")

# As shares of the lease: a host renews, stops calling, and can be evicted, all before it is up.
_RENEW_AFTER, _STOP_AFTER, _EVICT_AFTER = 0.2, 0.7, 0.85
# In seconds, from when a host's connection closes. One that is only dropped reconnects in time.
_STOP_WHEN_ABSENT, _EVICT_WHEN_ABSENT = 0.5, 0.8
# After an outage, the first host to be back gives the others time.
_GRACE = 2


class Membership:
    """The accounts that this host wants, and the leases that it holds."""

    def __init__(
        self,
        roster: Roster,
        connection: Connection,
        *,
        ask_for_round: Callable[[], None],
        until_written: Callable[[], Awaitable[None]],
    ) -> None:
        self._roster = roster
        self._connection = connection
        self._ask_for_round = ask_for_round
        self._until_written = until_written
        self._deadline = LeaseDeadline()
        self._wants: dict[str, Interest] = {}
        self._on_offer: dict[str, Callable[[], None]] = {}
        self._leases: dict[str, PostgresLease] = {}
        self._attending: set[str] = set()
        """The leases on its presence that this host is waiting for."""
        self._has_joined = False
        # How often this host's wants or leases have changed, and how far a round has acted on that.
        self._revision = self._settled_revision = 0
        self._round_ended = anyio.Event()
        self._failure: str | None = None
        self._seen: dict[int, object] | None = None
        self._absent_since: dict[int, float] = {}
        self._seen_alive: set[int] = set()
        self._renew_at = self._grace_until = -math.inf

    @property
    def is_active(self) -> bool:
        """A host that only enqueues needs no rounds."""
        return self._has_joined or bool(self._wants or self._leases or self._attending)

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def declare(self, account: str, interest: Interest, on_offer: Callable[[], None]) -> None:
        if interest:
            self._on_offer[account] = on_offer
        if interest == self._wants.get(account, Interest.NONE):
            return
        if interest:
            self._wants[account] = interest
        else:
            del self._wants[account], self._on_offer[account]
        self._note_change()

    async def claim(self, account: str) -> PostgresLease | None:
        await self._until_settled()
        lease = self._leases.get(account)
        if lease and not lease.is_claimed and lease.is_valid():
            lease.is_claimed = True
            return lease
        if self._failure:
            raise StoreError(self._failure)
        return None

    async def attend(self, name: str) -> PostgresLease:
        self._attending.add(name := PRESENCE + name)
        try:
            while True:
                self._note_change()
                if lease := await self.claim(name):
                    return lease
        finally:
            self._attending.remove(name)

    def recall_if_expired(self) -> None:
        if self._deadline.has_passed:
            for lease in self._leases.values():
                if lease.is_claimed:
                    lease.recall()

    async def take_round(self) -> None:
        revision = self._revision
        try:
            if self.is_active:
                await self._act(revision)
        except Blocked:
            # Another host's lock is not an outage, and the next round does it all again.
            self._seen, self._renew_at = None, -math.inf
        self._settled_revision, self._failure = revision, None
        self._end_round()

    def note_failure(self, error: StoreError) -> None:
        if self._failure is None and self._leases:
            log.warning("%s This host's accounts stop unless it is back at once.", error)
        self._failure, self._seen, self._renew_at = str(error), None, -math.inf
        self._deadline.at = min(self._deadline.at, now() + _STOP_WHEN_ABSENT)
        self._absent_since.clear()
        self._end_round()

    async def leave(self) -> None:
        for lease in self._leases.values():
            lease.lose()
        self._failure = "The store is closed."
        self._end_round()
        if self._has_joined and self._connection.is_connected:
            with suppress(StoreError):
                await self._connection.call(self._roster.leave)

    async def _act(self, revision: int) -> None:
        connection, roster, began = self._connection, self._roster, now()
        is_changed = revision != self._settled_revision
        if renews := is_changed or began >= self._renew_at:
            expiry = connection.location.lease * _EVICT_AFTER
            await connection.call(roster.renew, dict(self._wants), revision, expiry)
        if self._has_joined and (self._failure or self._deadline.has_passed):
            self._grace_until, self._seen_alive = now() + _GRACE, set()
        self._has_joined = True

        members = await connection.call(roster.members)
        state = {member.id: member.state for member in members}
        is_changed, self._seen = is_changed or state != self._seen, None
        holdings = await connection.call(roster.holdings) if is_changed else None
        if holdings is not None:
            self._lose_all_but({h.epoch for h in holdings.values() if h.host == roster.host})
        # The deadline moves only after that check, since a host that was evicted has renewed
        # nothing but its place in the roster.
        if roster.host not in state:
            self._renew_at = -math.inf
        elif renews:
            self._renew_at = began + connection.location.lease * _RENEW_AFTER
            self._deadline.at = began + connection.location.lease * _STOP_AFTER

        if await self._evict_dead_hosts(members) or is_changed:
            await self._take_share()
        self._seen = state
        for account, lease in self._leases.items():
            if not lease.is_claimed and account in self._on_offer:
                self._on_offer[account]()
        if not (self._wants or self._leases or self._attending):
            await connection.call(roster.leave)
            self._has_joined = False

    def _lose_all_but(self, epochs: set[int]) -> None:
        lost = [lease for lease in self._leases.values() if lease.epoch not in epochs]
        for lease in lost:
            del self._leases[lease.account]
            lease.lose()
        if lost:
            names = ", ".join(dict.fromkeys(lease.subject for lease in lost))
            log.warning("This host was out of touch for too long, and has lost %s.", names)

    async def _evict_dead_hosts(self, members: list[Member]) -> bool:
        others = [member for member in members if member.id != self._roster.host]
        since, evicted = self._absent_since, False
        self._absent_since = {m.id: since.get(m.id, now()) for m in others if m.is_absent}
        if is_grace := now() < self._grace_until:
            self._seen_alive.update(m.id for m in others if not (m.is_absent or m.has_expired))
        for member in others:
            has_left = now() - self._absent_since.get(member.id, math.inf) >= _EVICT_WHEN_ABSENT
            if (has_left or member.has_expired) and (not is_grace or member.id in self._seen_alive):
                with suppress(Blocked):
                    if await self._connection.call(self._roster.evict, member.id):
                        evicted = True
                        why = "has lost its connection" if member.is_absent else "does not respond"
                        log.warning(
                            "The host in %s %s; its work is taken over.", member.process, why
                        )
        return evicted

    async def _take_share(self) -> None:
        connection, roster = self._connection, self._roster
        wants, holdings = (
            await connection.call(roster.wants),
            await connection.call(roster.holdings),
        )
        mine = {name: held.epoch for name, held in holdings.items() if held.host == roster.host}
        self._lose_all_but(set(mine.values()))
        released = {
            account: epoch for account, epoch in mine.items() if account not in self._leases
        }
        owners = {name: held.host for name, held in holdings.items() if name not in released}
        share = {account for account, host in spread(wants, owners).items() if host == roster.host}
        share |= self._attending
        share |= {n for n, it in self._leases.items() if n.startswith(PRESENCE) and it.is_claimed}

        for account in self._leases.keys() - share:
            if self._leases[account].is_claimed:
                self._leases[account].recall()
            else:
                released[account] = self._leases.pop(account).epoch
        if released:
            await connection.call(roster.give_up, released.values())
        if free := share - owners.keys():
            for account, epoch in (await connection.call(roster.take, free)).items():
                self._leases[account] = PostgresLease(account, epoch, self._deadline, self._release)

    async def _release(self, lease: PostgresLease) -> None:
        await self._until_written()
        lease.lose()
        if self._leases.get(lease.account) is lease:
            del self._leases[lease.account]
            self._note_change()
            await self._until_settled()

    def _note_change(self) -> None:
        self._revision += 1
        self._ask_for_round()

    async def _until_settled(self) -> None:
        revision = self._revision
        while self._settled_revision < revision and not self._failure:
            await self._round_ended.wait()

    def _end_round(self) -> None:
        self._round_ended.set()
        self._round_ended = anyio.Event()
