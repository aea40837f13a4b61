"""Queries on what became of events and their turns, as far as the reply's delivery."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from .._model.event import DropReason, Event
from .._model.intent import Progress
from .._model.options import Priority
from . import codec
from .inbox import ANSWER, event_in
from .intents import QUEUED_BY_PRIORITY, TROUBLED
from .search import INBOX, INTENTS, Search, Shortcut, indexed
from .turns import INTERRUPTED, NOT_DONE, SILENT
from .work import Transaction, among, as_ids

DISMISSED = "dismissed"


class Outcome(StrEnum):
    """What has become of an event, for the person who sent it."""

    QUEUED = "queued"
    RUNNING = "running"
    RETRYING = "retrying"
    """A run failed or put itself off, and another will follow."""
    WAITING = "waiting"
    """For the answer to a question, or for the end of a sleep."""
    REPLYING = "replying"
    """The reply is queued."""
    ANSWERED = "answered"
    UNDELIVERED = "undelivered"
    """The reply failed, or was cancelled."""
    IN_DOUBT = "in_doubt"
    """The reply may or may not have arrived."""
    SILENT = "silent"
    """The handler ended without sending anything."""
    INTERRUPTED = "interrupted"
    DEAD = "dead"
    DROPPED = "dropped"
    ANSWER = "answer"
    """It was itself the answer to a turn's question."""
    DONE = "done"
    """Its turn has ended, and the store does not hold the reply."""


# The final reply of the turn `t`, or else the last thing that it sent.
_OF_REPLY = f"""(
    SELECT {{}} FROM {INTENTS} i WHERE i.turn = t.id AND i.turn IS NOT NULL
    AND CASE WHEN t.reply IS NULL THEN i.role = 'message' AND i.state <> 'scheduled'
             ELSE i.token = t.reply END
    ORDER BY i.id + 0 DESC LIMIT 1)"""
_DELIVERY = """CASE WHEN i.state = 'sent' THEN 'answered' WHEN i.settled_at IS NULL THEN 'replying'
                    WHEN i.state IN ('held', 'abandoned') THEN 'in_doubt' ELSE 'undelivered' END"""
_TURN_OUTCOME = f"""CASE
    WHEN t.state = 'done' THEN CASE t.detail
        WHEN '{INTERRUPTED}' THEN 'interrupted' WHEN '{DISMISSED}' THEN 'dropped'
        ELSE coalesce({_OF_REPLY.format(_DELIVERY)},
                      CASE WHEN t.detail = '{SILENT}' THEN 'silent' ELSE 'done' END) END
    WHEN t.state IN ('dead', 'running') THEN t.state
    WHEN t.state IN ('waiting', 'suspect') AND t.detail IS NOT NULL THEN 'retrying'
    WHEN t.state IN ('waiting', 'asking', 'suspended') AND t.runs > 0 THEN 'waiting'
    ELSE 'queued' END"""
_HAS_STEP_IN_DOUBT = """CASE WHEN t.state <> 'dead' THEN false
    ELSE EXISTS (SELECT 1 FROM msglife_steps s WHERE s.turn = t.id AND s.result IS NULL) END"""
_TURN_STATUS = """CASE WHEN t.state IN ('done', 'dead') THEN t.state
                       WHEN t.state IN ('running', 'asking') THEN 'running' ELSE 'pending' END"""
_OF_EVENT = f"""CASE WHEN state = 'new' THEN '{{}}' WHEN state = 'dropped' THEN 'dropped'
    WHEN detail = '{ANSWER}' THEN '{{}}'
    ELSE coalesce((SELECT {{}} FROM msglife_turns t WHERE t.id = {INBOX}.turn), 'done') END"""
_OUTCOME = _OF_EVENT.format("queued", "answer", _TURN_OUTCOME)
_STATUS = _OF_EVENT.format("pending", "done", _TURN_STATUS)
_IS_NO_ECHO = f"coalesce(detail, '') <> '{DropReason.ECHO}'"


def _in_turns(column: str, rows: Shortcut) -> Shortcut:
    """The events of the turns that a column of other rows names."""
    found = f"(SELECT {column} + 0 AS wanted FROM {rows.rows}) AS found"
    return Shortcut(f"{found} CROSS JOIN {INBOX} WHERE turn = wanted AND turn IS NOT NULL")


def _in_state(*states: str) -> Shortcut:
    listed = ", ".join(f"'{state}'" for state in states)
    return _in_turns("id", indexed("msglife_turns", f"{NOT_DONE} AND state || '' IN ({listed})"))


_DROPPED = f"state = 'dropped' AND detail <> '{DropReason.ECHO}'"
_NEW, _DROPS = indexed(INBOX, "state = 'new'"), indexed(INBOX, _DROPPED)
_UNFINISHED = _in_turns("id", indexed("msglife_turns", NOT_DONE))
_UNSPOKEN = _in_turns("id", indexed("msglife_turns", "state = 'done' AND detail IS NOT NULL"))
_TROUBLED = _in_turns("turn", indexed(INTENTS, TROUBLED))
_REPLYING = _in_turns(
    "turn",
    indexed(
        f"msglife_accounts CROSS JOIN {INTENTS}",
        f"account = name AND priority = {Priority.URGENT.value} "
        f"AND {QUEUED_BY_PRIORITY.replace('state', f'{INTENTS}.state')}",
    ),
)
_PENDING = (_NEW, _in_state("queued", "waiting", "suspect", "ready", "suspended"))

STATUSES = {
    "dead": (_in_state("dead"),),
    "dropped": (_DROPS,),
    "pending": _PENDING,
    "running": (_in_state("running", "asking"),),
    "done": (),
}
_UNANSWERED = {
    Outcome.QUEUED: _PENDING,
    Outcome.RUNNING: (_in_state("running"),),
    Outcome.RETRYING: (_in_state("waiting", "suspect"),),
    Outcome.WAITING: (_in_state("waiting", "asking", "suspended"),),
    Outcome.REPLYING: (_REPLYING,),
    Outcome.UNDELIVERED: (_TROUBLED,),
    Outcome.IN_DOUBT: (_TROUBLED,),
    Outcome.SILENT: (_UNSPOKEN,),
    Outcome.INTERRUPTED: (_UNSPOKEN,),
    Outcome.DEAD: STATUSES["dead"],
    Outcome.DROPPED: (_DROPS, _UNSPOKEN),
}


def unanswered() -> Search:
    listed = ", ".join(f"'{outcome}'" for outcome in _UNANSWERED)
    shortcuts = (_NEW, _UNFINISHED, _DROPS, _UNSPOKEN, _REPLYING, _TROUBLED)
    return Search(INBOX, [f"{_OUTCOME} IN ({listed})"], (_IS_NO_ECHO,), shortcuts=shortcuts)


def having(status: str | None, outcome: Outcome | None, reason: str | None) -> Search:
    """The events that match every argument that is given. Echoes only if `reason` asks."""
    shortcuts: Sequence[Shortcut] = STATUSES[status] if status else ()
    if reason:
        is_indexed = reason != DropReason.ECHO
        shortcuts = [indexed(INBOX, f"{_DROPPED} AND detail = ?", reason)] if is_indexed else ()
    elif outcome:
        shortcuts = _UNANSWERED.get(outcome, shortcuts)
    found = Search(INBOX, ["true" if reason else _IS_NO_ECHO], shortcuts=shortcuts)
    found = found.where("detail = ?", reason).where(f"{_STATUS} = ?", status)
    return found.where(f"{_OUTCOME} = ?", outcome and outcome.value)


class FoundTurn(NamedTuple):
    """A turn, with what became of its reply."""

    id: int
    account: str
    conversation: str
    runs: int
    detail: str | None
    """How its handler last failed, or why its reply has not arrived."""
    opened_at: float
    changed_at: float
    due_at: float
    finished_at: float | None
    reply: int | None
    has_step_in_doubt: bool
    """Always false unless the turn is a dead letter."""
    outcome: Outcome


class FoundEvent(NamedTuple):
    """An event, with its turn if the store has that."""

    id: int
    account: str
    status: str
    outcome: Outcome
    detail: str | None
    turn: int | None
    received_at: float
    event: Event
    found_turn: FoundTurn | None


def turns(tx: Transaction, ids: Sequence[int]) -> dict[int, FoundTurn]:
    rows = tx.execute(
        f"""SELECT id, account, conversation, runs, detail, opened_at, waits_since, due_at,
                   finished_at, {_OF_REPLY.format("i.id")}, {_HAS_STEP_IN_DOUBT}, {_TURN_OUTCOME},
                   {_OF_REPLY.format("CASE WHEN i.state <> 'sent' THEN i.progress END")}
            FROM msglife_turns t WHERE {among()}""",
        (as_ids(ids),),
    )
    found = {}
    for *columns, outcome, progress in rows:
        turn = FoundTurn._make((*columns, Outcome(outcome)))
        if turn.detail in (SILENT, INTERRUPTED):
            turn = turn._replace(detail=None)
        if progress and turn.finished_at and not turn.detail:
            turn = turn._replace(detail=_obstacle(codec.load(progress, Progress)))
        found[turn.id] = turn
    return found


def events(tx: Transaction, ids: Sequence[int]) -> list[FoundEvent]:
    rows = tx.execute(
        f"""SELECT id, account, {_STATUS}, {_OUTCOME}, detail, turn, received_at, body
            FROM {INBOX} WHERE {among()} AND body IS NOT NULL ORDER BY id + 0""",
        (as_ids(ids),),
    )
    known = turns(tx, list({row[5] for row in rows if row[5]}))
    return [
        FoundEvent(
            id, account, status, Outcome(outcome), detail, turn, at, event_in(body), known.get(turn)
        )
        for id, account, status, outcome, detail, turn, at, body in rows
    ]


def _obstacle(progress: Progress) -> str | None:
    if failure := progress.attempts.failure:
        return str(failure)
    return progress.history[-1].text if progress.history else None
