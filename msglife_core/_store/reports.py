"""Queries on what a platform has said of a part after the call that sent it."""

from collections.abc import Sequence
from typing import NamedTuple

from attrs import frozen

from .._model.failure import Failure
from . import codec, signals
from .signals import Signal, Topic
from .work import Stage, Transaction, among, as_ids, as_rows, batched, given

_PAGE = 500
_ADD = f"""
    INSERT INTO msglife_reports (account, made_at, due_at, body)
    SELECT account, made_at, 0, body FROM {given(account=str, made_at=float, body=str)}
    ORDER BY position"""
_PUT_OFF = f"""
    UPDATE msglife_reports SET due_at = given.due_at FROM {given(id=int, due_at=float)}
    WHERE msglife_reports.id = given.id"""


@frozen
class Report:
    """A platform's word on a part: it failed, it arrived as `ids`, or else the next may follow."""

    conversation: str
    nonce: str | None
    ids: tuple[str, ...] = ()
    thread: str | None = None
    failure: Failure | None = None


class StoredReport(NamedTuple):
    """Unlike a signal, a report outlasts its reading and a change of owner."""

    id: int
    made_at: float
    due_at: float
    report: Report


@batched(Stage.INSERTS)
def add(tx: Transaction, reports: list[tuple[str, float, Report]]) -> list[None]:
    """Each item is an account, the time, and a report."""
    rows = [(account, now, codec.dump(report)) for account, now, report in reports]
    tx.execute(_ADD, (as_rows(rows),))
    signals.leave(tx, (Signal(account, Topic.REPORT) for account, *_ in reports))
    return [None] * len(reports)


def earliest(tx: Transaction, account: str) -> list[StoredReport]:
    rows = tx.execute(
        """SELECT id, made_at, due_at, body FROM msglife_reports
           WHERE account = ? ORDER BY due_at, id LIMIT ?""",
        (account, _PAGE),
    )
    return [StoredReport(id, made, due, codec.load(body, Report)) for id, made, due, body in rows]


def finish(tx: Transaction, done: Sequence[int], later: Sequence[tuple[int, float]]) -> None:
    """Remove those that are done, and give the others the time of their next turn."""
    if done:
        tx.execute(f"DELETE FROM msglife_reports WHERE {among()}", (as_ids(done),))
    if later:
        tx.execute(_PUT_OFF, (as_rows(later),))
