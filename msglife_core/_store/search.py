"""Queries that find the intents or events that an operator's filter means."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from .._text.clean import clean
from .database import Transaction
from .intents import QUEUED, TROUBLED

SCHEDULED = "state = 'scheduled'"
OPEN_EVENT = "finished_at IS NULL"
DEAD_EVENT = "state = 'dead'"
_INDEXED = (QUEUED, SCHEDULED, TROUBLED, OPEN_EVENT, DEAD_EVENT)


@frozen
class Search:
    """The rows of `table` that are in any of `sets`, and meet all of `conditions`."""

    table: str
    sets: Sequence[str]
    """They do not overlap. One that begins with a partial index's predicate is read from it."""
    conditions: tuple[str, ...] = ()
    values: tuple[object, ...] = ()

    def where(self, condition: str, *values: object) -> "Search":
        """Narrow it, unless a value is None. `condition` holds no user's text."""
        if None in values:
            return self
        # Bytes that a shell could not decode match nothing, and no database would take them.
        values = tuple(clean(value) if isinstance(value, str) else value for value in values)
        return evolve(
            self, conditions=(*self.conditions, condition), values=(*self.values, *values)
        )

    def count(self, tx: Transaction) -> int:
        return sum(int(self._select(tx, "count(*)", rows)[0]) for rows in self.sets)

    def accounts(self, tx: Transaction) -> set[str]:
        return {name for rows in self.sets for name in self._select(tx, "DISTINCT account", rows)}

    def ids(self, tx: Transaction, after: int, limit: int) -> list[int]:
        """The lowest ids above `after`."""
        found = []
        for rows in self.sets:
            id = self._id_in(rows)
            found += self._select(
                tx, "id", rows, f"AND {id} > ? ORDER BY {id} LIMIT ?", after, limit
            )
        return sorted(found)[:limit]

    def last_ids(self, tx: Transaction, limit: int) -> list[int]:
        """The highest ids, in rising order."""
        found = []
        for rows in self.sets:
            found += self._select(
                tx, "id", rows, f"ORDER BY {self._id_in(rows)} DESC LIMIT ?", limit
            )
        return sorted(found)[-limit:]

    def _id_in(self, rows: str) -> str:
        # To save a sort, a planner would walk the whole table in the order of its primary key.
        return "id + 0" if rows.startswith(_INDEXED) else "id"

    def _select(
        self, tx: Transaction, what: str, rows: str, tail: str = "", *more: object
    ) -> list[Any]:
        where = " AND ".join((rows, *self.conditions))
        sql = f"SELECT {what} FROM {self.table} WHERE {where} {tail}"
        return [value for (value,) in tx.execute(sql, (*self.values, *more))]


def among(ids: Sequence[int], column: str = "id") -> str:
    """A condition that takes `ids` as its parameters."""
    return f"{column} IN ({', '.join('?' * len(ids))})"


def highest_id(tx: Transaction, table: str) -> int:
    [(id,)] = tx.execute(f"SELECT coalesce(max(id), 0) FROM {table}")
    return int(id)
