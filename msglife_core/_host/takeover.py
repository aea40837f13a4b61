"""What a new owner does to an account's stored state, in its first commit."""

import os
import socket

from attrs import frozen

from .._model.failure import FailureKind
from .._model.intent import State
from .._plugins.account import Account
from .._rules import outcomes
from .._store import accounts, intents, journal, memory, signals
from .._store.accounts import AccountRecord, PausedBy
from .._store.database import Row, Transaction


@frozen
class Inheritance:
    record: AccountRecord
    memory: list[Row]
    conversations: list[str]
    """Those with something to send."""


def take_over(tx: Transaction, account: Account, now: float) -> Inheritance:
    name = account.name
    signals.clear(tx, name)
    journal.release_crashed(tx, name)
    before = accounts.get(tx, name)
    if before.fingerprint not in (None, account.fingerprint):
        _retry_what_was_forbidden(tx, name, now)
        if before.paused_by == PausedBy.PLATFORM:
            accounts.update(tx, name, paused_by=None)
    accounts.update(
        tx,
        name,
        fingerprint=account.fingerprint,
        owner_host=socket.gethostname(),
        owner_pid=os.getpid(),
        owner_serves=0,
    )
    return Inheritance(
        accounts.get(tx, name), memory.load(tx, name), intents.conversations_waiting(tx, name)
    )


def _retry_what_was_forbidden(tx: Transaction, account: str, now: float) -> None:
    for intent in intents.troubled(tx, account, State.FAILED):
        failure = intent.progress.attempts.failure
        if (
            failure
            and failure.kind is FailureKind.PERMISSION
            and now < intent.expires_at
            and intent.parts
        ):
            progress = outcomes.retry(intent.progress, now, "the configuration changed")
            intents.save(tx, intent, progress, now)
