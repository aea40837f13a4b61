"""Bringing a store to the present format, by forward migrations."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from .._model.errors import StoreError
from . import format_1, older_processes
from .work import Transaction

FORMAT = 2
TABLES = tuple(
    f"msglife_{name}"
    for name in (
        *("accounts", "intents", "long_parts", "followups", "inbox", "turns", "runs", "steps"),
        *("questions", "threads", "state", "wakeups", "blobs", "blob_uses", "chunks", "links"),
        *("reports", "holders"),
        *("fallbacks", "broadcasts", "audiences", "audience_parts", "recipients"),
    )
)
"""Each comes after those that it refers to."""

_SECONDS_TO_FINISH_CALLS = 30


class WrongFormat(StoreError):
    """The store has been moved, or upgraded by a newer release."""


def migrate(
    transaction: Callable[[], AbstractContextManager[Transaction]],
    store_name: str,
    *,
    column_types: Mapping[str, str],
    continue_serial: Callable[[Transaction, str, int], None],
    is_owned: Callable[[str], bool],
) -> None:
    """Bring the store up to date. The caller keeps other processes from doing so at once.

    Args:
        column_types: Spells `serial`, an increasing primary key that is never reused, `integer`,
            of 64 bits, and `bytes`.
    """

    def run(script: str) -> None:
        for statement in script.format_map(column_types).split(";"):
            tx.execute(statement)

    with transaction() as tx:
        tx.execute(
            """CREATE TABLE IF NOT EXISTS msglife_schema
               (version BIGINT PRIMARY KEY, moved_from TEXT, moved_to TEXT)"""
        )
        missing = versions_missing(tx, store_name)
        accounts = older_processes.pause(tx) if missing and missing[0] == 2 else []
    if not missing:
        return
    give_up_at = time.monotonic() + _SECONDS_TO_FINISH_CALLS
    while accounts and time.monotonic() < give_up_at:
        with transaction() as tx:
            accounts = [name for name in accounts if not older_processes.has_paused(tx, name)]
        if accounts := list(filter(is_owned, accounts)):
            time.sleep(0.05)

    from . import format_2

    with transaction() as tx:
        if 1 in missing:
            run(format_1.TABLES)
        run(format_2.TABLES)
        format_2.convert_rows(tx)
        if last_event := format_2.last_event_id(tx):
            continue_serial(tx, "msglife_inbox", last_event)
        older_processes.shut_out(tx, was_in_use=1 not in missing)
        for version in missing:
            tx.execute("INSERT INTO msglife_schema (version) VALUES (?)", (version,))


def versions_missing(tx: Transaction, store_name: str) -> range:
    """For a store that has been migrated before. Raises if it must not be used."""
    [(found, moved_to)] = tx.execute(
        "SELECT coalesce(max(version), 0), max(moved_to) FROM msglife_schema"
    )
    if moved_to:
        raise WrongFormat(f"The store {store_name} was moved to {moved_to}; point `store` there.")
    if found > FORMAT:
        raise WrongFormat(
            f"The store {store_name} has format version {found}, and this msglife reads up to "
            f"{FORMAT}; upgrade msglife-core."
        )
    return range(found + 1, FORMAT + 1)
