"""Taking the messages that wait behind a turn into it."""

import json

from .._model.event import Sender, is_said_in_chat
from .._store import inbox, steps, turns
from .._store.inbox import Sorted
from .._store.steps import StepRecord
from .._store.threads import Thread
from .._store.work import Transaction
from .grouping import LARGEST_TURN


def take(thread: Thread, sender: Sender, record: StepRecord, tx: Transaction) -> str:
    """Store the ids of the events as the step's result, and return that. Safe to repeat."""
    if text := steps.result_of(tx, record):
        return text
    entries = inbox.of_turns(tx, turns.queued_behind(tx, thread, LARGEST_TURN))
    # Other people's messages, and clicks, commands and the like, still get turns of their own.
    theirs = [e for e in entries if e.event.sender == sender and is_said_in_chat(e.event)]
    inbox.sort(tx, [Sorted(entry.id, record.turn, inbox.FOLLOW_UP) for entry in theirs])
    turns.remove(tx, [entry.turn for entry in theirs if entry.turn])
    text = json.dumps([entry.id for entry in theirs])
    steps.save(record._replace(result=text))(tx)
    return text
