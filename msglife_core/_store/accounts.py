"""Queries on what the store knows of each account."""

from enum import StrEnum

from attrs import fields, frozen

from .work import Transaction


class PausedBy(StrEnum):
    """Who paused an account."""

    OPERATOR = "operator"
    PLATFORM = "platform"
    """A change of configuration lifts it too."""


@frozen
class AccountRecord:
    """An account's row."""

    name: str
    identity: str | None = None
    identity_name: str | None = None
    fingerprint: str | None = None
    """A hash of the settings that it last ran with."""
    vetted_for: str | None = None
    """The fingerprint under which `identity` was last confirmed."""
    paused_by: str | None = None
    state: str | None = None
    detail: str | None = None
    owner_host: str | None = None
    """The owner columns outlive a killed owner. `Database.is_owned` says if there is one."""
    owner_pid: int | None = None
    owner_serves: int | None = None
    serving_since: float | None = None
    polled_at: float | None = None
    settings: str | None = None
    """For an account that was added at run time: as JSON, what another process needs to send."""


_COLUMNS = tuple(field.name for field in fields(AccountRecord))


def get(tx: Transaction, name: str) -> AccountRecord:
    rows = tx.execute(f"SELECT {', '.join(_COLUMNS)} FROM msglife_accounts WHERE name = ?", (name,))
    return AccountRecord(*rows[0]) if rows else AccountRecord(name)


def tenants(tx: Transaction) -> dict[str, str]:
    """The `settings` of each account that was added at run time, by its name."""
    sql = "SELECT name, settings FROM msglife_accounts WHERE settings IS NOT NULL"
    return dict(tx.execute(sql))


def update(tx: Transaction, name: str, **columns: str | float | None) -> None:
    """Set the named fields of `AccountRecord`."""
    tx.execute(
        f"""INSERT INTO msglife_accounts (name, {", ".join(columns)})
            VALUES (?{", ?" * len(columns)}) ON CONFLICT (name)
            DO UPDATE SET {", ".join(f"{column} = excluded.{column}" for column in columns)}""",
        (name, *columns.values()),
    )
