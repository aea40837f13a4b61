"""The housekeeping of a host that delivers, and its last word on what it leaves queued."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

import anyio

from .._model.errors import StoreError
from .._model.log import log
from .._runtime.clock import Clock
from .._store import intents, retention
from .._store.store import Store
from .ownership import Ownership

_SECONDS_BETWEEN_TIDYING = 60
_SECONDS_BETWEEN_RETENTION = 3600
_LONGEST_RETENTION_ON_CLOSING = 1


class Tidier:
    """A process that only stores messages leaves this to the one that delivers them."""

    def __init__(self, ownerships: Mapping[str, Ownership], store: Store, clock: Clock) -> None:
        self._ownerships = ownerships
        self._store = store
        self._clock = clock
        self._retention_due_at: float | None = None

    async def run(self) -> None:
        while True:
            await self._clock.sleep(_SECONDS_BETWEEN_TIDYING)
            for ownership in self._ownerships.values():
                if ownership.owned.value:
                    ownership.owned.value.tidy()
            await self._apply_retention()

    async def finish(self) -> None:
        """A store may be used only by scripts, none of which lives until the first tidying."""
        if self._retention_due_at is None:
            with anyio.move_on_after(_LONGEST_RETENTION_ON_CLOSING):
                await self._apply_retention()

    async def _apply_retention(self) -> None:
        store, clock = self._store, self._clock
        if not any(ownership.has_owned for ownership in self._ownerships.values()):
            return
        accounts = (ownership.hosted.account for ownership in self._ownerships.values())
        final_for = [account.name for account in accounts if not account.channel.profile.fails_late]
        with suppress(StoreError):
            await retention.remove_spent_blobs(store, clock.now(), final_for)
            if self._retention_due_at is None or self._retention_due_at <= clock.monotonic():
                self._retention_due_at = clock.monotonic() + _SECONDS_BETWEEN_RETENTION
                await retention.remove_old(store, clock.now())


async def warn_of_what_remains(
    ownerships: Iterable[Ownership], store: Store, *, is_worker: bool
) -> None:
    for ownership in ownerships:
        name = ownership.hosted.account.name
        if not (ownership.hosted.submitter.was_used or ownership.had_work):
            continue
        with suppress(StoreError):
            if remaining := await store.read(partial(intents.count_unsettled, account=name)):
                is_owned = await store.database.is_owned(name)
                fate = (
                    "another process is delivering for it"
                    if is_owned
                    else "no process will deliver for it until one runs, such as `msglife run`"
                )
                what = "1 message is" if remaining == 1 else f"{remaining} messages are"
                # Beside a busy bot the queue is seldom empty, and cron mails each warning.
                level = logging.INFO if is_owned and not is_worker else logging.WARNING
                log.log(level, "%s still queued for account %s; %s.", what, name, fate)
