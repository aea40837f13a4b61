"""Queries that gather what a trace shows: some events and intents, and the whole of their turns."""

from collections.abc import Sequence
from typing import NamedTuple

from .._model.intent import Intent
from . import fates, intents, questions, runs
from .fates import FoundEvent, FoundTurn
from .questions import Asked
from .runs import RunRecord
from .search import INBOX, INTENTS, TIME_IN
from .steps import StepRecord
from .work import Transaction, among, as_ids

MOST_PER_TURN = 100
_START_OF_RESULT = 200


class Timeline(NamedTuple):
    """Of a turn's events, steps and intents, it has the last `MOST_PER_TURN` each."""

    events: list[FoundEvent]
    turns: dict[int, FoundTurn]
    runs: list[RunRecord]
    steps: list[StepRecord]
    """With only the start of each result."""
    questions: list[Asked]
    intents: list[Intent]


def times_of(tx: Transaction, table: str, ids: Sequence[int]) -> dict[int, float]:
    sql = f"SELECT id, {TIME_IN[table]} FROM {table} WHERE {among()}"
    return dict(tx.execute(sql, (as_ids(ids),)))


def gather(tx: Transaction, event_ids: Sequence[int], intent_ids: Sequence[int]) -> Timeline:
    def turns_of(table: str, ids: Sequence[int]) -> set[int]:
        rows = tx.execute(f"SELECT turn FROM {table} WHERE {among()}", (as_ids(ids),))
        return {turn for (turn,) in rows if turn}

    def with_their_turns(table: str, ids: Sequence[int], condition: str = "true") -> list[int]:
        rows = tx.execute(_latest("id", table, "id + 0", condition), (as_ids(turns),))
        return [*{*ids, *(id for (id,) in rows)}]

    turns = sorted(turns_of(INBOX, event_ids) | turns_of(INTENTS, intent_ids))
    step_columns = f"turn, name, number, substr(result, 1, {_START_OF_RESULT}), stored_at"
    steps = tx.execute(_latest(step_columns, "msglife_steps", "stored_at"), (as_ids(turns),))
    return Timeline(
        fates.events(tx, with_their_turns(INBOX, event_ids)),
        fates.turns(tx, turns),
        runs.of_turns(tx, turns),
        [StepRecord(*row) for row in steps],
        questions.of_turns(tx, turns),
        intents.by_ids(tx, with_their_turns(INTENTS, intent_ids, "role || '' = 'message'")),
    )


def _latest(columns: str, table: str, order: str, condition: str = "true") -> str:
    return f"""SELECT {columns} FROM (
                   SELECT *, row_number() OVER (PARTITION BY turn + 0 ORDER BY {order} DESC) AS age
                   FROM {table} WHERE {among("turn")} AND turn IS NOT NULL AND {condition}
               ) AS numbered WHERE age <= {MOST_PER_TURN} ORDER BY age DESC"""
