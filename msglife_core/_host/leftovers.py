"""Saying what a host leaves queued when it gives up its accounts."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from .._model.errors import StoreError
from .._model.log import log
from .._runtime.wakeup import poll_until
from .._store import holders, intents
from .._store.store import Store
from .ownership import Ownership

_SECONDS_TO_TAKE_OVER = 1


async def warn_of_what_remains(
    ownerships: Iterable[Ownership], store: Store, *, is_worker: bool
) -> None:
    for ownership in ownerships:
        name = ownership.hosted.account.name
        if not (ownership.hosted.submitter.was_used or ownership.had_work):
            continue
        with suppress(StoreError):
            if remaining := await store.read(partial(intents.count_unsettled, account=name)):
                is_owned = await _is_delivered_elsewhere(store, name)
                fate = (
                    "another process is delivering for it"
                    if is_owned
                    else "no process will deliver for it until one runs, such as `msglife run`"
                )
                what = "1 message is" if remaining == 1 else f"{remaining} messages are"
                # Beside a busy bot the queue is seldom empty, and cron mails each warning.
                level = logging.INFO if is_owned and not is_worker else logging.WARNING
                log.log(level, "%s still queued for account %s; %s.", what, name, fate)


async def _is_delivered_elsewhere(store: Store, account: str) -> bool:
    """A process that runs the account's turns is about to own it, unless it is stopping too."""
    has_peer = any(holder.account == account for holder in await store.read(holders.records))
    is_owned = partial(store.database.is_owned, account)
    return await poll_until(is_owned, _SECONDS_TO_TAKE_OVER if has_peer else 0)
