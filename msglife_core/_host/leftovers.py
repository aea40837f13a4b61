"""Saying what a host leaves queued when it gives up its accounts."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from .._model.errors import StoreError
from .._model.log import log
from .._store import intents
from .._store.store import Store
from .ownership import Ownership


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
