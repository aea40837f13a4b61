"""Queries on the runs of a turn that went wrong. One that goes well stores nothing here."""

from collections.abc import Sequence
from typing import NamedTuple

from .work import Transaction, among, as_ids, as_rows, given

# A turn that keeps putting itself off leaves its first runs, and its latest.
_MOST_KEPT = 50
_SAVE = f"""
    INSERT INTO msglife_runs (turn, place, number, ending, detail, ended_at)
    SELECT turn, place, number, ending, detail, ended_at
    FROM {given(place=int, turn=int, number=int, ending=str, detail=str, ended_at=float)} WHERE true
    ON CONFLICT (turn, place) DO UPDATE SET number = excluded.number, ending = excluded.ending,
        detail = excluded.detail, ended_at = excluded.ended_at"""

FAILED, PUT_OFF, CUT = "failed", "put_off", "cut"


class RunRecord(NamedTuple):
    """How a run ended, and why."""

    turn: int
    number: int
    ending: str
    detail: str
    ended_at: float


def save(tx: Transaction, runs: Sequence[RunRecord]) -> None:
    if runs:
        tx.execute(_SAVE, (as_rows([(min(run.number, _MOST_KEPT), *run) for run in runs]),))


def of_turns(tx: Transaction, turns: Sequence[int]) -> list[RunRecord]:
    sql = f"SELECT {', '.join(RunRecord._fields)} FROM msglife_runs WHERE {among('turn')}"
    return sorted(RunRecord(*row) for row in tx.execute(sql, (as_ids(turns),)))
