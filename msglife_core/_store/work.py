"""What a store is asked to run: plain work, and writes that many callers share a statement for."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from typing import Any, Generic, Protocol, TypeVar

import orjson

from .._text.clean import clean

T = TypeVar("T")
Item = TypeVar("Item")
Row = tuple[Any, ...]
"""One row of a query's answer."""

LARGEST_FLOAT = 1e308
"""JSON has no infinity."""

LOCKED = "/* FOR NO KEY UPDATE */"
"""Ends a SELECT. A store that lets transactions write side by side must uncomment it."""
LOCKED_OR_SKIPPED = "/* FOR NO KEY UPDATE SKIP LOCKED */"
"""As `LOCKED`, but passing over the rows that another transaction has locked."""


class Transaction(Protocol):
    """Each transaction is a new object.

    Placeholders are `?`. `jsonb_each(?)` gives a JSON array's elements as `value`, numbered in
    order by `key`.
    """

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Run one statement, and return its rows."""

    def change(self, sql: str, parameters: Sequence[object] = ()) -> int:
        """Run one statement, and return how many rows it changed."""

    def insert(self, sql: str, parameters: Sequence[object] = ()) -> Sequence[int]:
        """Run one INSERT into a table with a serial `id`, and return the new ids in order."""

    def announce(self) -> None:
        """Have `on_change` called in every process, this one too, once this commits."""


Work = Callable[[Transaction], T]
"""It may run in another thread, and again if a neighbour in its commit fails: it only queries."""


class Stage(IntEnum):
    """The order in which a commit runs its batched queries. So a read misses no earlier write."""

    STATE = auto()
    EVENTS = auto()
    SORTING = auto()
    STEPS = auto()
    TURN_ENDS = auto()
    UPDATES = auto()
    INSERTS = auto()
    READS = auto()


class BatchedQuery(Generic[Item, T]):
    """A query that takes many callers' items at once. Call it with one item to get `Work`."""

    def __init__(self, stage: Stage, run: Callable[[Transaction, list[Item]], Sequence[T]]) -> None:
        self.stage = stage
        self.run = run
        """Gives one answer for each item."""

    def __call__(self, item: Item) -> Batched[T]:
        return Batched(self, item)


class Batched(Generic[T]):
    """One caller's item for a `BatchedQuery`."""

    __slots__ = ("item", "query")

    def __init__(self, query: BatchedQuery[Any, T], item: object) -> None:
        self.query = query
        self.item = item

    def __call__(self, tx: Transaction) -> T:
        return self.query.run(tx, [self.item])[0]


class Together(Generic[T]):
    """Two pieces of work that commit or fail as one. The answer is the second's."""

    __slots__ = ("first", "second")

    def __init__(self, first: Work[object], second: Work[T]) -> None:
        self.first = first
        self.second = second

    def __call__(self, tx: Transaction) -> T:
        self.first(tx)
        return self.second(tx)


def batched(
    stage: Stage,
) -> Callable[[Callable[[Transaction, list[Item]], Sequence[T]]], BatchedQuery[Item, T]]:
    return lambda run: BatchedQuery(stage, run)


def in_stage(stage: Stage, work: Work[T]) -> Batched[T]:
    """For work that is a batch already, and brief enough to run on the event loop.

    Unlike plain work, it splits no other's statement.
    """
    return Batched(_EACH_IN_TURN[stage], work)


_EACH_IN_TURN: dict[Stage, BatchedQuery[Work[Any], Any]] = {
    stage: BatchedQuery(stage, lambda tx, works: [work(tx) for work in works]) for stage in Stage
}


def given(**columns: type) -> str:
    """A table named `given`, with a `position` and these columns. Its parameter is `as_rows`."""
    types = {int: "BIGINT", float: "DOUBLE PRECISION", str: "TEXT"}
    selected = ", ".join(
        f"CAST(value->>{index} AS {types[kind]}) AS {name}"
        for index, (name, kind) in enumerate(columns.items())
    )
    return f"(SELECT element.key AS position, {selected} FROM jsonb_each(?) AS element) AS given"


def as_rows(rows: Sequence[Sequence[object]]) -> str:
    try:
        return orjson.dumps(rows).decode()
    except orjson.JSONEncodeError:
        # It refuses a lone surrogate.
        return clean(json.dumps(rows, ensure_ascii=False))


def among(column: str = "id") -> str:
    """A condition on a column of ids. Its parameter is `as_ids`."""
    return f"{column} IN (SELECT given.id FROM {given(id=int)})"


def as_ids(ids: Sequence[int]) -> str:
    return as_rows([(id,) for id in ids])
