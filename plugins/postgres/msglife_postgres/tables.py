"""Creating the store's tables, once, however many hosts start together."""

from attrs import frozen

from msglife_core.sdk.store import Row, migrate, versions_missing

from .dialect import COLUMN_TYPES
from .link import Link
from .transaction import OwnTransaction

# "msglife" in ASCII. It is odd and too small to be a host's lock.
_MIGRATION_LOCK = 0x6D73676C696665

# These say only who runs now, so a move leaves them out.
_OWNERSHIP = """
    CREATE TABLE IF NOT EXISTS msglife_hosts (
        id BIGINT PRIMARY KEY,
        process TEXT NOT NULL,
        wants TEXT NOT NULL,
        revision BIGINT NOT NULL,
        expires_at TIMESTAMPTZ NOT NULL
    );
    CREATE TABLE IF NOT EXISTS msglife_leases (
        account TEXT PRIMARY KEY,
        host BIGINT NOT NULL REFERENCES msglife_hosts ON DELETE CASCADE,
        epoch BIGINT GENERATED ALWAYS AS IDENTITY
    );
    CREATE INDEX IF NOT EXISTS msglife_leases_host ON msglife_leases (host, epoch)
"""
WHICH_DATABASE = """
    SELECT (SELECT system_identifier::text FROM pg_control_system()), current_database()::text
"""


@frozen
class Tables:
    database: Row
    """The answer to `WHICH_DATABASE`."""
    schema: str
    """Quoted."""
    channel: str
    """Where changes are announced."""


def set_up(link: Link) -> Tables:
    location, tx = link.location, OwnTransaction(link)
    [(exists,)] = link.execute("SELECT to_regclass('msglife_leases') IS NOT NULL")
    # A role that may not create tables can use a store that is up to date.
    if not exists or versions_missing(tx, location.name):
        # The transaction begins after the wait, so that it sees the last holder's tables.
        link.script(f"BEGIN; SELECT pg_advisory_lock({_MIGRATION_LOCK}); COMMIT; BEGIN")
        if location.schema and link.execute("SELECT current_schema()") == [(None,)]:
            link.script(f'CREATE SCHEMA "{location.schema}"')
        migrate(tx, COLUMN_TYPES, location.name)
        link.script(f"{_OWNERSHIP}; COMMIT; SELECT pg_advisory_unlock({_MIGRATION_LOCK})")
    [(schema, channel)] = link.execute(
        """SELECT quote_ident(nspname), 'msglife_' || relnamespace
           FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
           WHERE pg_class.oid = 'msglife_leases'::regclass"""
    )
    [database] = link.execute(WHICH_DATABASE)
    return Tables(database, schema, channel)
