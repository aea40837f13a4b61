"""Completing a reaction or a deletion from what the store knows of its message."""

from attrs import evolve

from .._model.event import Event, EventKind
from .._store import history, inbox
from .._store.inbox import Entry
from .._store.work import Transaction


def completed(tx: Transaction, account: str, entry: Entry) -> Entry:
    """Many platforms give only the message's id, and neither its thread nor its author."""
    event = entry.event
    lacks_author = event.kind is EventKind.DELETED and not event.sender.id
    if not event.message_id or (event.thread and not lacks_author):
        return entry
    if said := inbox.last_version(tx, account, event.conversation, event.message_id):
        event = evolve(event, thread=said.thread)
        if lacks_author:
            event = evolve(event, sender=said.sender, is_own=said.is_own)
    else:
        event = evolve(event, thread=event.thread or _thread_of_send(tx, account, event))
    if event != entry.event:
        inbox.rewrite(tx, entry.id, event)
    return entry._replace(event=event)


def _thread_of_send(tx: Transaction, account: str, event: Event) -> str | None:
    for intent in history.latest_sends(tx, account, event.conversation):
        if any(event.message_id in each.platform_message_ids for each in intent.progress.receipts):
            return intent.thread or None
    return None
