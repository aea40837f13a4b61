"""Queries that sum up each account, from the partial indexes alone."""

from collections import Counter, defaultdict

from .database import Transaction
from .intents import QUEUED, TROUBLED
from .search import DEAD_EVENT, OPEN_EVENT, SCHEDULED
from .signals import Signal, leave

_COUNTED = {
    "queued": f"msglife_intents WHERE {QUEUED}",
    "scheduled": f"msglife_intents WHERE {SCHEDULED}",
    "held": f"msglife_intents WHERE {TROUBLED} AND state = 'held'",
    "failed": f"msglife_intents WHERE {TROUBLED} AND state = 'failed'",
    "unanswered": f"msglife_events WHERE {OPEN_EVENT}",
    "dead": f"msglife_events WHERE {DEAD_EVENT}",
}
# An owner takes a signal for a conversation that cannot exist like any other, and finds no work.
_NOWHERE = ""


def counts(tx: Transaction) -> defaultdict[str, Counter[str]]:
    """For each account that the store knows of."""
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (account,) in tx.execute("SELECT name FROM msglife_accounts"):
        found[account] = Counter()
    for name, rows in _COUNTED.items():
        for account, count in tx.execute(f"SELECT account, count(*) FROM {rows} GROUP BY account"):
            found[account][name] = count
    return found


def ping(tx: Transaction, accounts: list[str]) -> None:
    """Leave a signal that asks nothing of each owner but to take it."""
    for account in set(accounts) - pings_unanswered(tx):
        leave(tx, account, Signal.OUTBOX, _NOWHERE)


def pings_unanswered(tx: Transaction) -> set[str]:
    sql = "SELECT account FROM msglife_signals WHERE kind = ? AND conversation = ?"
    return {account for (account,) in tx.execute(sql, (Signal.OUTBOX.value, _NOWHERE))}
