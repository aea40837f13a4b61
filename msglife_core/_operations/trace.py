"""Choosing the stretch of history that a trace shows."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from .._model.errors import bad_cursor
from .._store import intents, search, timeline
from .._store.search import INBOX, INTENTS, Search
from .._store.store import Store
from .._store.work import Transaction
from .context import AdminContext
from .filters import Time, as_timestamp
from .narration import narrate
from .paging import Pager, check_limit
from .records import Refused, Trace

_CURSOR = re.compile(r"(older|newer)-([1-9][0-9]{0,17})-([1-9][0-9]{0,17})")
_TABLES = (INBOX, INTENTS)
_Place = dict[str, int]
"""A point in history: for each table, the first id after it."""


class _Stretch(NamedTuple):
    """The rows on one side of a place, and the place at which they end."""

    ids: dict[str, list[int]]
    end: _Place
    has_more: bool


async def trace(
    context: AdminContext,
    address: str | None,
    key: str | None,
    around: Time | None,
    cursor: str | None,
    limit: int,
) -> Trace:
    check_limit(limit)
    store, pager = context.store, Pager(context.store, context.clock)
    searches = {
        INBOX: await context.narrow(Search(INBOX, ["body IS NOT NULL"]), address),
        INTENTS: await context.narrow(Search(INTENTS, ["role = 'message'"]), address),
    }
    moment, keyed = as_timestamp(around, context.clock), None
    if key is not None:
        keyed = await _with_key(store, pager, searches[INTENTS], key)
        sent = await store.read(partial(intents.by_id, id=keyed))
        assert sent
        searches = {t: rows.within(sent.account, sent.conversation) for t, rows in searches.items()}
        if moment is None:
            moment = sent.created_at
        else:
            keyed = None

    if cursor is None:
        place = await store.read(partial(_place_at, moment))
        if keyed:
            place[INTENTS] = keyed
        later = 0 if moment is None else (limit + 1) // 2
    elif match := _CURSOR.fullmatch(cursor):
        place = dict(zip(_TABLES, map(int, match.groups()[1:]), strict=True))
        later = limit if match[1] == "newer" else 0
    else:
        raise bad_cursor()

    newer = await _stretch(store, pager, searches, place, later, is_newer=True)
    earlier = 0 if cursor and later else limit - sum(map(len, newer.ids.values()))
    older = await _stretch(store, pager, searches, place, earlier, is_newer=False)
    ids = {table: older.ids[table] + newer.ids[table] for table in _TABLES}
    found = await store.read(lambda tx: timeline.gather(tx, ids[INBOX], ids[INTENTS]))
    return Trace(narrate(found), _cursor("older", older), _cursor("newer", newer))


async def _with_key(store: Store, pager: Pager, messages: Search, key: str) -> int:
    """The id of the latest message that has this key."""
    ids = await store.read(partial(search.all_ids, table=INTENTS))
    found, _ = await pager.find(messages.with_key(key), ids[::-1], 1)
    if not found:
        raise Refused(f"The store has no message with the key {key!r}; see `msglife outbox list`.")
    return found[0]


def _place_at(moment: float | None, tx: Transaction) -> _Place:
    if moment is None:
        return {table: search.all_ids(tx, table).stop for table in _TABLES}
    return {table: search.first_id_after(tx, table, moment) for table in _TABLES}


async def _stretch(
    store: Store,
    pager: Pager,
    searches: Mapping[str, Search],
    place: _Place,
    count: int,
    *,
    is_newer: bool,
) -> _Stretch:
    """The `count` rows that are nearest in time, from both tables, each in the order of its ids."""
    nearest: dict[str, list[tuple[int, float]]] = {}
    for table, rows in searches.items():
        every = await store.read(partial(search.all_ids, table=table))
        side = every[place[table] - 1 :] if is_newer else every[: place[table] - 1][::-1]
        found, _ = await pager.find(rows, side, count + 1)
        times = await store.read(partial(timeline.times_of, table=table, ids=found))
        nearest[table] = [(id, times[id]) for id in reversed(found) if id in times]

    ids, end = {table: list[int]() for table in _TABLES}, dict(place)
    for _ in range(min(count, sum(map(len, nearest.values())))):
        heads = {table: rows[-1][1] for table, rows in nearest.items() if rows}
        table = (min if is_newer else max)(heads, key=heads.__getitem__)
        id, _time = nearest[table].pop()
        ids[table].append(id)
        end[table] = id + is_newer
    return _Stretch(ids, end, any(nearest.values()))


def _cursor(direction: str, stretch: _Stretch) -> str | None:
    return f"{direction}-{stretch.end[INBOX]}-{stretch.end[INTENTS]}" if stretch.has_more else None
