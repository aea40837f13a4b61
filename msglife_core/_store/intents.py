"""Reading outbound intents. `outbox.py` writes them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._model.intent import Intent, Progress, Role, State
from .._model.options import OnUnknown, Priority
from .._model.part import Part
from . import broadcasts, codec
from .work import Row, Stage, Transaction, among, as_ids, as_rows, batched, given

# The conditions of partial indexes. A query uses one only if it repeats the condition to the
# letter, so the first two, which mean the same, choose between two indexes.
QUEUED = "settled_at IS NULL AND state <> 'scheduled'"
QUEUED_BY_PRIORITY = "status = 'queued' AND state <> 'scheduled'"
_CAME_DUE = "state IN ('pending', 'sending', 'unknown_after_send') AND send_at IS NOT NULL"
SCHEDULED = "state = 'scheduled'"
TROUBLED = "settled_at IS NOT NULL AND status <> 'sent'"
_WORDINGS = "account = ? AND conversation = ? AND upsert_key = ? AND state = ?"

_RECENT_RECEIPTS = 200
_SEARCHED_AT_ONCE = 500
_ROLES = {role.value: role for role in Role}
_POLICIES = {policy.value: policy for policy in OnUnknown}
_PRIORITIES = tuple(Priority)

_OWN_COLUMNS = """
    i.id, token, i.account, i.conversation, role, i.key, digest, preview, on_unknown, created_at,
    expires_at, priority, send_at, turn, revision, progress"""
_COLUMNS = f"""{_OWN_COLUMNS},
    coalesce(parts, (SELECT l.parts FROM msglife_long_parts l WHERE l.intent = i.id),
             (SELECT p.parts FROM msglife_audience_parts p WHERE p.audience = i.audience)),
    upsert_key, audience, CASE WHEN audience IS NOT NULL THEN (
        SELECT b.key FROM msglife_audiences a JOIN msglife_broadcasts b ON b.id = a.broadcast
        WHERE a.id = i.audience) END"""

# An intent that is underway keeps its turn from any that appears later with a lower id, as one
# does when a caller's own transaction commits, or a `send_at` comes due.
_IN_GIVEN = """FROM msglife_intents
    WHERE account = given.account AND conversation = given.conversation AND"""
_FIRST_IN_GIVEN = f"SELECT id {_IN_GIVEN} {QUEUED} ORDER BY underway DESC, id LIMIT 1"
# Intents that were scheduled swap places with each other, so that they go in the order of their
# times.
_NEXT_IN_GIVEN = f"""
    SELECT CASE WHEN underway = 1 OR send_at IS NULL THEN id ELSE (
        SELECT id {_IN_GIVEN} {_CAME_DUE} ORDER BY send_at, id LIMIT 1) END AS next_id
    {_IN_GIVEN} {QUEUED} ORDER BY underway DESC, id LIMIT 1"""
_MOST_URGENT_BEHIND = " ".join(
    f"""WHEN EXISTS (
            SELECT 1 FROM msglife_intents WHERE account = i.account AND priority = {priority}
            AND conversation = i.conversation AND {QUEUED_BY_PRIORITY} AND id <> i.id
        ) THEN {priority}"""
    for priority in Priority
)
_HEADS = f"""
    SELECT CASE {_MOST_URGENT_BEHIND} END, {_COLUMNS}
    FROM {given(account=str, conversation=str)} CROSS JOIN msglife_intents i
    WHERE i.id = ({_NEXT_IN_GIVEN})"""
_BUSY = f"""
    SELECT account, conversation FROM {given(account=str, conversation=str)}
    WHERE ({_FIRST_IN_GIVEN}) IS NOT NULL"""
_BY_KEYS = f"""
    SELECT {_COLUMNS} FROM {given(account=str, name=str)} CROSS JOIN msglife_intents i
    WHERE i.account = given.account AND i.key = given.name"""
# One seek for each conversation, however long its queue is.
_WAITING = f"""
    WITH RECURSIVE names (name, number) AS (
        SELECT CAST(? AS TEXT), 0
        UNION ALL
        SELECT (SELECT min(conversation) FROM msglife_intents
                WHERE account = ? AND priority = ? AND {QUEUED_BY_PRIORITY}
                AND conversation > name),
               number + 1
        FROM names WHERE name IS NOT NULL AND number < ?
    )
    SELECT name, (SELECT min(id) FROM msglife_intents WHERE account = ? AND priority = ?
                  AND {QUEUED_BY_PRIORITY} AND conversation = name)
    FROM names WHERE number > 0 AND name IS NOT NULL ORDER BY number"""


class Head(NamedTuple):
    """The front of a conversation's queue."""

    intent: Intent
    behind: Priority | None
    """The priority of the most urgent intent behind the head. None if the head is alone."""


@batched(Stage.READS)
def head(tx: Transaction, conversations: list[tuple[str, str]]) -> list[Head | None]:
    """For each account and conversation, the intent whose turn it is."""
    found = {}
    for behind, *row in tx.execute(_HEADS, (as_rows(conversations),)):
        intent, priority = _intent(row), None if behind is None else _PRIORITIES[behind]
        found[intent.account, intent.conversation] = Head(intent, priority)
    return [found.get(conversation) for conversation in conversations]


def busy_among(tx: Transaction, conversations: Sequence[tuple[str, str]]) -> set[Row]:
    """The accounts and conversations that have something queued."""
    return set(tx.execute(_BUSY, (as_rows(conversations),))) if conversations else set()


def conversations_waiting(
    tx: Transaction, account: str, priority: Priority, after: str, limit: int
) -> list[tuple[str, int]]:
    """By name, the next that have an intent of this priority, each with its oldest one's id."""
    where = (account, priority.value)
    return [(name, id) for name, id in tx.execute(_WAITING, (after, *where, limit, *where))]


def last_id(tx: Transaction) -> int:
    return int(tx.execute("SELECT coalesce(max(id), 0) FROM msglife_intents")[0][0])


def conversations_in_doubt(tx: Transaction, account: str) -> list[tuple[str, Priority]]:
    rows = tx.execute(
        f"""SELECT conversation, priority FROM msglife_intents
            WHERE account = ? AND {QUEUED} AND underway = 1 AND state <> 'pending'""",
        (account,),
    )
    return [(conversation, _PRIORITIES[priority]) for conversation, priority in rows]


def select(tx: Transaction, clause: str, *parameters: object) -> list[Intent]:
    """`clause` is what follows WHERE, and holds no user's text."""
    sql = f"SELECT {_COLUMNS} FROM msglife_intents i WHERE {clause}"
    return [_intent(row) for row in tx.execute(sql, parameters)]


def by_id(tx: Transaction, id: int | None) -> Intent | None:
    return next(iter(select(tx, "id = ?", id)), None)


def by_ids(tx: Transaction, ids: Sequence[int]) -> list[Intent]:
    return select(tx, f"{among()} ORDER BY id", as_ids(ids))


def by_key(tx: Transaction, account: str, key: str) -> Intent | None:
    return by_keys(tx, [(account, key)]).get((account, key))


def by_keys(
    tx: Transaction, keys: Sequence[tuple[str, str]]
) -> dict[tuple[str, str | None], Intent]:
    found = map(_intent, tx.execute(_BY_KEYS, (as_rows(keys),)) if keys else ())
    return {(intent.account, intent.key): intent for intent in found}


def settled_among(tx: Transaction, ids: Sequence[int]) -> list[Intent]:
    return select(tx, f"{among()} AND settled_at IS NOT NULL", as_ids(ids))


def count_unsettled(tx: Transaction, account: str) -> int:
    [(count,)] = tx.execute(
        f"""SELECT (SELECT count(*) FROM msglife_intents WHERE account = ? AND {QUEUED})
                 + (SELECT count(*) FROM msglife_intents WHERE account = ? AND {SCHEDULED})""",
        (account, account),
    )
    return int(count) + broadcasts.count_waiting(tx, account)


def has_queued(tx: Transaction, account: str) -> bool:
    sql = f"SELECT 1 FROM msglife_intents WHERE account = ? AND {QUEUED} LIMIT 1"
    return bool(tx.execute(sql, (account,)) or broadcasts.has_waiting(tx, account))


def has_unfinished(tx: Transaction, account: str) -> bool:
    sql = "SELECT 1 FROM msglife_intents WHERE account = ? AND {} LIMIT 1"
    conditions = (SCHEDULED, f"{TROUBLED} AND state = 'held'")
    return has_queued(tx, account) or any(
        tx.execute(sql.format(condition), (account,)) for condition in conditions
    )


def coming_due(tx: Transaction, account: str, now: float, limit: int) -> list[Intent]:
    """Without their parts."""
    clause = f"account = ? AND {SCHEDULED} AND due_at <= ? ORDER BY due_at, id LIMIT ?"
    return _select_without_parts(tx, clause, account, now, limit)


def overdue(tx: Transaction, account: str, now: float, limit: int) -> list[Intent]:
    clause = "account = ? AND state = 'pending' AND expires_at <= ? ORDER BY expires_at LIMIT ?"
    return select(tx, clause, account, now, limit)


def next_deadlines(tx: Transaction, account: str) -> list[float]:
    """When the next intent comes due, and when the next expires."""
    [times] = tx.execute(
        f"""SELECT (SELECT due_at FROM msglife_intents WHERE account = ? AND {SCHEDULED}
                    ORDER BY due_at LIMIT 1),
                   (SELECT expires_at FROM msglife_intents WHERE account = ? AND state = 'pending'
                    ORDER BY expires_at LIMIT 1)""",
        (account, account),
    )
    return [math.inf if time is None else time for time in times]


def troubled(tx: Transaction, account: str, conversation: str, state: State) -> list[Intent]:
    """A conversation's intents that settled in a state other than sent."""
    clause = f"account = ? AND state = ? AND {TROUBLED} AND conversation = ?"
    return select(tx, clause, account, state.value, conversation)


def failed_before(
    tx: Transaction, account: str, moment: float, now: float, after: tuple[str, int], limit: int
) -> list[Intent]:
    """By conversation and id, the next that had failed by `moment`, and have not expired."""
    clause = f"""account = ? AND state = 'failed' AND {TROUBLED} AND settled_at <= ?
                 AND expires_at > ? AND conversation >= ? AND (conversation > ? OR id > ?)
                 ORDER BY conversation, id LIMIT ?"""
    return select(tx, clause, account, moment, now, after[0], *after, limit)


def of_audience(
    tx: Transaction, audience: int, state: State, after: int, limit: int
) -> list[Intent]:
    """The next of a broadcast's that are in a state other than sent, without their parts."""
    clause = f"audience = ? AND {broadcasts.UNSENT} AND state = ? AND id > ? ORDER BY id LIMIT ?"
    return _select_without_parts(tx, clause, audience, state.value, after, limit)


def last_wording(
    tx: Transaction, account: str, conversation: str, key: str, *states: State
) -> Intent | None:
    """The newest of an upsert's intents that is in one of these states."""
    clause = f"{_WORDINGS} ORDER BY id DESC LIMIT 1"
    found = (i for s in states for i in select(tx, clause, account, conversation, key, s.value))
    return max(found, key=lambda intent: intent.id or 0, default=None)


def waiting_wordings(
    tx: Transaction, of: Intent, after: int | None, before: int | None, limit: int
) -> list[Intent]:
    """Those of the same upsert whose ids lie between these two."""
    clause = f"{_WORDINGS} AND id > ? AND id < ? ORDER BY id LIMIT ?"
    upsert = of.account, of.conversation, of.upsert_key
    return select(tx, clause, *upsert, State.PENDING.value, after, before, limit)


def previews_in_use(tx: Transaction, account: str, conversation: str) -> set[str]:
    """The previews that a queued intent will finalize or remove."""
    rows = tx.execute(
        f"""SELECT preview FROM msglife_intents WHERE account = ? AND conversation = ?
            AND {QUEUED} AND preview IS NOT NULL AND role <> 'draft'""",
        (account, conversation),
    )
    return {preview for (preview,) in rows}


def receipted_ids(tx: Transaction, account: str, conversation: str) -> set[str]:
    rows = tx.execute(
        """SELECT progress FROM msglife_intents
           WHERE account = ? AND conversation = ? AND role = 'message' AND revision > 0
           ORDER BY id DESC LIMIT ?""",
        (account, conversation, _RECENT_RECEIPTS),
    )
    receipts = (part for (text,) in rows for part in codec.load(text, Progress).receipts)
    return {id for receipt in receipts for id in receipt.platform_message_ids}


def page_with(
    tx: Transaction, account: str, conversation: str, words: Sequence[str], ids: range
) -> tuple[list[Intent], range]:
    """Search the newest page of a conversation's messages among `ids`.

    Return those with a word in their token or progress, and the ids that are left to search.
    """
    rows = tx.execute(
        """SELECT id, token || progress FROM msglife_intents
           WHERE account = ? AND conversation = ? AND role = 'message' AND id >= ? AND id < ?
           ORDER BY id DESC LIMIT ?""",
        (account, conversation, ids.start, ids.stop, _SEARCHED_AT_ONCE),
    )
    written = [codec.dump(word)[1:-1] for word in words]
    found = [id for id, text in rows if any(word in text for word in written)]
    left = range(ids.start, rows[-1][0]) if len(rows) == _SEARCHED_AT_ONCE else range(0)
    return by_ids(tx, found) if found else [], left


def _select_without_parts(tx: Transaction, clause: str, *parameters: object) -> list[Intent]:
    sql = f"SELECT {_OWN_COLUMNS}, NULL, NULL, audience, NULL FROM msglife_intents i WHERE {clause}"
    return [_intent(row) for row in tx.execute(sql, parameters)]


def _intent(row: Sequence[object]) -> Intent:
    fields: Row = tuple(row)
    id, token, account, conversation, role, key, digest, preview, on_unknown = fields[:9]
    created_at, expires_at, priority, send_at, turn, revision, progress, parts = fields[9:17]
    upsert_key, audience, broadcast = fields[17:]
    return Intent(
        id=id,
        token=token,
        account=account,
        conversation=conversation,
        role=_ROLES[role],
        key=key,
        digest=digest,
        preview=preview,
        on_unknown=_POLICIES[on_unknown],
        created_at=created_at,
        expires_at=expires_at,
        priority=_PRIORITIES[priority],
        send_at=send_at,
        turn=turn,
        upsert_key=upsert_key,
        audience=audience,
        broadcast=broadcast,
        revision=revision,
        is_watched=True,
        progress=codec.load(progress, Progress),
        # Retention removes the parts long before the row.
        parts=codec.load(parts or "[]", tuple[Part, ...]),
    )
