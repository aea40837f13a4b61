"""Queries that sum up each account, from the partial indexes alone."""

from collections import Counter, defaultdict

from . import broadcasts
from .intents import QUEUED, SCHEDULED, TROUBLED
from .turns import NOT_DONE
from .work import Transaction

_COUNTED = (
    ("scheduled", f"msglife_intents WHERE {SCHEDULED}"),
    ("unanswered", "msglife_inbox WHERE state = 'new'"),
)
_BY_STATE = (
    (f"msglife_intents WHERE {TROUBLED}", {"held": ["held"], "failed": ["failed"]}),
    (
        f"msglife_turns WHERE {NOT_DONE}",
        {
            "dead": ["dead"],
            "running": ["unanswered", "running"],
            **{state: ["unanswered"] for state in ("queued", "ready")},
            **{s: ["unanswered", "waiting"] for s in ("waiting", "suspect", "asking", "suspended")},
        },
    ),
)


def account_names(tx: Transaction) -> list[str]:
    return [name for (name,) in tx.execute("SELECT name FROM msglife_accounts")]


def by_account(tx: Transaction) -> defaultdict[str, Counter[str]]:
    """For each account that the store knows of. `first_queued` is the id of an intent."""
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for account, settings in tx.execute("SELECT name, settings FROM msglife_accounts"):
        found[account] = Counter(is_tenant=int(settings is not None))
    for account, count in broadcasts.waiting_by_account(tx):
        found[account].update(queued=count)
    for account, count, first in tx.execute(
        f"SELECT account, count(*), min(id) FROM msglife_intents WHERE {QUEUED} GROUP BY account"
    ):
        found[account].update(queued=count, first_queued=first)
    for name, rows in _COUNTED:
        for account, count in tx.execute(f"SELECT account, count(*) FROM {rows} GROUP BY account"):
            found[account][name] += count
    for rows, names in _BY_STATE:
        sql = f"SELECT account, state, count(*) FROM {rows} GROUP BY account, state"
        for account, state, count in tx.execute(sql):
            found[account].update(dict.fromkeys(names.get(state, ()), count))
    return found
