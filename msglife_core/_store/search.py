"""Queries that find the intents or events that an operator's filter means.

No index serves every filter, since each would cost every send. So a search goes through a range
of ids in short steps, and takes a partial index as a shortcut where that holds few of them.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from attrs import evolve, frozen

from .._text.clean import clean
from .intents import QUEUED, SCHEDULED, TROUBLED
from .work import Transaction, among, as_ids

INTENTS, INBOX = "msglife_intents", "msglife_inbox"
TIME_IN = {INTENTS: "created_at", INBOX: "received_at"}
ROWS_PER_STEP = 5000

_ROWS_TESTED_AT_ONCE = 500
_INDEXED = (QUEUED, SCHEDULED, TROUBLED)
# The conditions of the indexes by account, conversation and id.
_HISTORY = {INTENTS: "role = 'message'", INBOX: "true"}


class Shortcut(NamedTuple):
    """Rows that an index gives without reading any others."""

    rows: str
    """What follows FROM. Its conditions have `{account}`, for the search's own."""
    values: tuple[object, ...] = ()


def indexed(table: str, condition: str, *values: object) -> Shortcut:
    return Shortcut(f"{table} WHERE {{account}} AND {condition}", values)


def _keyed(key: str) -> Shortcut:
    """The index of keys is by account first, so this takes one seek for each account."""
    first = f"SELECT min(i.account) FROM {INTENTS} i WHERE key IS NOT NULL"
    found = f"""
        WITH RECURSIVE names (account) AS (
            {first} UNION ALL
            SELECT ({first} AND i.account > names.account) FROM names WHERE account IS NOT NULL
        ), chosen AS (SELECT account AS name FROM names WHERE {{account}})
        SELECT (SELECT id FROM {INTENTS} WHERE account = name AND key = ?) AS id FROM chosen"""
    return Shortcut(f"({found}) AS found WHERE true", (clean(key),))


@frozen
class Search:
    """The rows of `table` that are in any of `sets`, and meet all of `conditions`."""

    table: str
    sets: Sequence[str]
    """Conditions that do not overlap. One that begins with a partial index's is read from it."""
    conditions: tuple[str, ...] = ()
    values: tuple[object, ...] = ()
    shortcuts: Sequence[Shortcut] = ()
    """Together, these hold every row that the search means, and perhaps others."""
    account: str | None = None
    conversation: str | None = None

    def where(self, condition: str, *values: object) -> "Search":
        """Narrow the search, unless a value is None. `condition` holds no user's text."""
        if None in values:
            return self
        # Bytes that a shell could not decode match nothing, and no database would take them.
        values = tuple(clean(value) if isinstance(value, str) else value for value in values)
        return evolve(
            self, conditions=(*self.conditions, condition), values=(*self.values, *values)
        )

    def within(self, account: str, conversation: str | None) -> "Search":
        narrowed = self.where("account = ?", account).where("conversation = ?", conversation)
        return evolve(narrowed, account=account, conversation=conversation and clean(conversation))

    def with_key(self, key: str) -> "Search":
        """Narrow a search of intents to those that were sent with this key."""
        return evolve(self.where("key = ?", key), shortcuts=[_keyed(key)])

    def count(self, tx: Transaction) -> int:
        if self.shortcuts:
            return len(self._matching(tx, self._candidates(tx, all_ids(tx, self.table))))
        return sum(int(self._select(tx, "count(*)", rows)[0]) for rows in self.sets)

    def count_among(self, tx: Transaction, ids: range) -> int:
        sql = f"SELECT count(*) FROM {self.table} WHERE id BETWEEN ? AND ? AND {self._test()}"
        return int(tx.execute(sql, (*_ends(ids), *self.values))[0][0])

    def accounts(self, tx: Transaction) -> set[str]:
        return {name for rows in self.sets for name in self._select(tx, "DISTINCT account", rows)}

    def step(self, tx: Transaction, ids: range, limit: int) -> tuple[list[int], range]:
        """The first that match in a rising or falling range, and what is left of the range."""
        has_shortcut, found, rest = bool(self._shortcuts()), list[int](), ids
        if has_shortcut and not self._own_shortcuts():
            # An account's index is of all its history, and a busy one's rows are close at hand.
            found, rest = self._walk(tx, rest, limit)
        if rest and (room := limit - len(found)):
            if has_shortcut and self._has_few_candidates(tx, rest):
                more, rest = self._matching(tx, self._candidates(tx, rest), room), rest[:0]
            else:
                more, rest = self._walk(tx, rest, room)
                if has_shortcut and rest and not more:
                    rest = self._from_first_candidate(tx, rest)
            found += more
        return found, ids[ids.index(found[-1]) + 1 :] if len(found) == limit else rest

    def _walk(self, tx: Transaction, ids: range, limit: int) -> tuple[list[int], range]:
        """Test the next rows of the table, or of the conversation."""
        rows, values = f"{self.table} WHERE id BETWEEN ? AND ?", list[str]()
        if self.account and self.conversation and self.table in _HISTORY:
            rows += f" AND account = ? AND conversation = ? AND {_HISTORY[self.table]}"
            values = [self.account, self.conversation]
        order = "ORDER BY id" if ids.step > 0 else "ORDER BY id DESC"
        beyond = tx.execute(
            f"SELECT id FROM {rows} {order} LIMIT 1 OFFSET {ROWS_PER_STEP}", (*_ends(ids), *values)
        )
        edge = ids.index(beyond[0][0]) if beyond else len(ids)
        found = tx.execute(
            f"SELECT id FROM {rows} AND {self._test()} {order} LIMIT ?",
            (*_ends(ids[:edge]), *values, *self.values, limit),
        )
        return [id for (id,) in found], ids[edge:]

    def _test(self) -> str:
        """All the conditions, wrapped in CASE so that no planner takes an index for them."""
        tests = " AND ".join((*self.conditions, f"({' OR '.join(self.sets)})"))
        return f"CASE WHEN {tests} THEN true ELSE false END"

    def _matching(self, tx: Transaction, ids: list[int], limit: int | None = None) -> list[int]:
        sql, found = f"SELECT id FROM {self.table} WHERE {among()} AND {self._test()}", list[int]()
        for start in range(0, len(ids), _ROWS_TESTED_AT_ONCE):
            some = ids[start : start + _ROWS_TESTED_AT_ONCE]
            passed = {id for (id,) in tx.execute(sql, (as_ids(some), *self.values))}
            found += filter(passed.__contains__, some)
            if limit and len(found) >= limit:
                break
        return found[:limit]

    def _own_shortcuts(self) -> Sequence[Shortcut]:
        if not self.shortcuts and all(rows.startswith(_INDEXED) for rows in self.sets):
            return [indexed(self.table, rows) for rows in self.sets]
        return self.shortcuts

    def _shortcuts(self) -> Sequence[Shortcut]:
        is_whole_account = self.account and not self.conversation and self.table in _HISTORY
        history = [indexed(self.table, _HISTORY[self.table])] if is_whole_account else ()
        return self._own_shortcuts() or history

    def _over_candidates(self, tx: Transaction, sql: str, ids: range) -> list[Any]:
        """Run `sql`, in which `{}` stands for a query of the ids that the shortcuts give."""
        # With no condition on an index's first column, SQLite may scan the table instead.
        account = "account = ?" if self.account else "account >= ?"
        queries, values = [], []
        for rows, more in self._shortcuts():
            # Given a bare `id`, a planner would walk the whole range by the primary key.
            queries.append(f"SELECT id + 0 AS id FROM {rows} AND id + 0 BETWEEN ? AND ?")
            values += [self.account or "", *more, *_ends(ids)]
        union = " UNION ALL ".join(queries).replace("{account}", account)
        return [value for (value,) in tx.execute(sql.format(union), values)]

    def _has_few_candidates(self, tx: Transaction, ids: range) -> bool:
        return not self._over_candidates(tx, f"{{}} LIMIT 1 OFFSET {ROWS_PER_STEP}", ids)

    def _candidates(self, tx: Transaction, ids: range) -> list[int]:
        return sorted(set(self._over_candidates(tx, "{}", ids)), reverse=ids.step < 0)

    def _from_first_candidate(self, tx: Transaction, ids: range) -> range:
        sql = f"SELECT {'min' if ids.step > 0 else 'max'}(id) FROM ({{}}) AS candidates"
        [first] = self._over_candidates(tx, sql, ids)
        return ids[ids.index(first) :] if first else ids[:0]

    def _select(self, tx: Transaction, what: str, rows: str) -> list[Any]:
        sql = f"SELECT {what} FROM {self.table} WHERE {' AND '.join((rows, *self.conditions))}"
        return [value for (value,) in tx.execute(sql, self.values)]


def all_ids(tx: Transaction, table: str) -> range:
    [(highest,)] = tx.execute(f"SELECT coalesce(max(id), 0) FROM {table}")
    return range(1, highest + 1)


def first_id_after(tx: Transaction, table: str, moment: float) -> int:
    """A binary search, since ids grow with time. No row may have the answer as its id yet."""
    sql = f"SELECT {TIME_IN[table]} FROM {table} WHERE id >= ? ORDER BY id LIMIT 1"
    return 1 + bisect_left(all_ids(tx, table), moment, key=lambda id: tx.execute(sql, (id,))[0][0])


def ids_between(tx: Transaction, table: str, since: float | None, until: float | None) -> range:
    """The ids of a period, with a margin for rows that were committed out of order."""
    ids = all_ids(tx, table)
    if until is not None:
        ids = ids[: first_id_after(tx, table, until) + ROWS_PER_STEP]
    if since is not None:
        ids = ids[max(first_id_after(tx, table, since) - ROWS_PER_STEP, 0) :]
    return ids


def _ends(ids: range) -> tuple[int, int]:
    return (min(ids[0], ids[-1]), max(ids[0], ids[-1])) if ids else (1, 0)
