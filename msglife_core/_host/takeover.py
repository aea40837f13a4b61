"""What a new owner does to an account's stored state."""

import os
import socket
from collections.abc import Callable
from functools import partial

from attrs import frozen

from .._model.failure import FailureKind
from .._model.intent import Intent
from .._model.options import Priority
from .._outbound.new_intents import preview_removal
from .._plugins.account import Account
from .._previews.keys import turn_of_preview
from .._rules import outcomes
from .._store import accounts, blobs, intents, outbox, signals, state, turns
from .._store.accounts import AccountRecord, PausedBy
from .._store.outbox import NewIntent, Update
from .._store.owned import OwnedStore
from .._store.work import Row, Transaction

_PAGE = 200


@frozen
class TakeoverState:
    """What the owner's first commit finds."""

    record: AccountRecord
    state: list[Row]
    in_doubt: list[tuple[str, Priority]]
    """The conversations whose first intent may have been posted."""
    last_intent: int
    """The highest id of any intent."""
    has_work: bool


def take_over(tx: Transaction, account: Account, now: float) -> TakeoverState:
    name = account.name
    before = accounts.get(tx, name)
    signals.clear(tx, name)
    if before.fingerprint not in (None, account.fingerprint):
        state.save([state.Change(name, state.Kind.SETTINGS, "changed_at", str(now))])(tx)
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
    return TakeoverState(
        accounts.get(tx, name),
        state.load(tx, name),
        intents.conversations_in_doubt(tx, name),
        intents.last_id(tx),
        intents.has_queued(tx, name),
    )


def hand_on(tx: Transaction, account: str) -> None:
    accounts.update(tx, account, owner_host=None, owner_pid=None, owner_serves=0)


async def retry_what_was_forbidden(
    store: OwnedStore, now: float, wake: Callable[[str, Priority], None]
) -> None:
    """If the settings have changed, the new ones may have the permission that the old lacked."""
    settings = store.cache[state.Kind.SETTINGS]
    if (changed_at := settings.get("changed_at")) is None:
        return
    after: tuple[str, int] | None = ("", 0)
    while after:
        page = partial(_retry_page, store.account, changed_at, now, after)
        retried, after = await store.write_until_committed(page)
        for intent in retried:
            wake(intent.conversation, intent.priority)
    del settings["changed_at"]
    await store.save_cache_until_committed()


def remove_preview_if_orphaned(
    tx: Transaction, account: str, conversation: str, key: str, now: float
) -> None:
    turn = turn_of_preview(key)
    is_adopted = turn is not None and turns.are_open(tx, [turn])
    if not is_adopted and key not in intents.previews_in_use(tx, account, conversation):
        outbox.insert(NewIntent(preview_removal(account, conversation, now, key=key)))(tx)


def _retry_page(
    account: str, changed_at: float, now: float, after: tuple[str, int], tx: Transaction
) -> tuple[list[Intent], tuple[str, int] | None]:
    failed = intents.failed_before(tx, account, changed_at, now, after, _PAGE)
    updates = [
        Update(
            intent,
            intent.revision,
            outcomes.retry(intent.progress, now, "the configuration changed"),
            now,
        )
        for intent in failed
        if intent.parts
        and (failure := intent.progress.attempts.failure)
        and failure.kind is FailureKind.PERMISSION
        # One that failed late was sent for a while, and may have given up its attachments.
        and blobs.holds_all(tx, (file for part in intent.parts for file in part.files))
        and not (failure.recipient_gone or intent.audience)
    ]
    if updates:
        outbox.update.run(tx, updates)
    last = (failed[-1].conversation, failed[-1].id or 0) if len(failed) == _PAGE else None
    return [update.intent for update in updates], last
