"""Queries on broadcasts.

A recipient is a row. While it waits it has a `place` in its audience's order; it gives that up in
the commit that makes it an intent. An intent that is sent needs no counting, so the counts cannot
drift: they are the audiences' totals, and the intents that are not sent.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._model.broadcast import BroadcastProgress, BroadcastState
from .._model.intent import UNSETTLED, Progress, State
from . import codec
from .work import LARGEST_FLOAT, Transaction, as_rows, given

UNSENT = "audience IS NOT NULL AND state <> 'sent'"
"""The condition of a partial index."""

_QUEUED = f"{UNSENT} AND state IN ('pending', 'sending', 'unknown_after_send')"
_ADD = f"""
    INSERT INTO msglife_recipients (broadcast, account, audience, conversation, place, parts)
    SELECT ?, ?, ?, conversation, ? + place, parts
    FROM {given(conversation=str, place=int, parts=str)} WHERE true ON CONFLICT DO NOTHING"""
_PLACE = f"""
    UPDATE msglife_recipients AS r SET place = given.place, parts = given.parts
    FROM {given(broadcast=int, account=str, conversation=str, place=int, parts=str)}
    WHERE r.broadcast = given.broadcast AND r.account = given.account
    AND r.conversation = given.conversation"""
_HAS_ENDED = f"""active_at < ? AND NOT EXISTS (
    SELECT 1 FROM msglife_audiences a WHERE a.broadcast = b.id AND (
        (a.waiting > 0 AND b.state <> 'cancelled') OR EXISTS (
            SELECT 1 FROM msglife_intents WHERE audience = a.id AND {UNSENT}
            AND state IN ('pending', 'sending', 'unknown_after_send', 'held'))))"""


class Record(NamedTuple):
    """A broadcast's row."""

    id: int
    key: str
    digest: str
    state: str
    ttl: float
    due_at: float
    was_restored: int
    created_at: float


class Audience(NamedTuple):
    """Those of a broadcast's recipients who share an account and a rendering."""

    id: int
    broadcast: int
    account: str
    variant: str
    """Tells it from the broadcast's other audiences on the account."""
    on_unknown: str
    total: int
    waiting: int


class Recipient(NamedTuple):
    """A recipient who has no intent yet."""

    conversation: str
    place: int
    parts: str | None
    """None if the recipient gets the same parts as the rest of the audience."""


_RECORD = ", ".join(Record._fields)
_AUDIENCE = ", ".join(f"a.{name}" for name in Audience._fields)
_NOT_CANCELLED = """msglife_audiences a JOIN msglife_broadcasts b ON b.id = a.broadcast
    WHERE a.waiting > 0 AND b.state <> 'cancelled'"""
_RUNNING = f"{_NOT_CANCELLED} AND b.state = 'running'"


def named(tx: Transaction, key: str) -> Record | None:
    rows = tx.execute(f"SELECT {_RECORD} FROM msglife_broadcasts WHERE key = ?", (key,))
    return Record(*rows[0]) if rows else None


def newest(tx: Transaction, before: int, limit: int) -> list[Record]:
    sql = f"SELECT {_RECORD} FROM msglife_broadcasts WHERE id < ? ORDER BY id DESC LIMIT ?"
    return [Record(*row) for row in tx.execute(sql, (before, limit))]


def create(tx: Transaction, key: str, digest: str, ttl: float, due_at: float, now: float) -> Record:
    """Store a broadcast, or return the one that has this key."""
    [row] = tx.execute(
        f"""INSERT INTO msglife_broadcasts (key, digest, state, ttl, due_at, created_at, active_at)
            VALUES (?, ?, 'running', ?, ?, ?, ?)
            ON CONFLICT (key) DO UPDATE SET active_at = excluded.active_at RETURNING {_RECORD}""",
        (key, digest, min(ttl, LARGEST_FLOAT), due_at, now, now),
    )
    return Record(*row)


def lock(tx: Transaction, id: int, now: float) -> Record:
    """All that changes a broadcast does this first, so that nothing is added as it is stopped."""
    sql = f"UPDATE msglife_broadcasts SET active_at = ? WHERE id = ? RETURNING {_RECORD}"
    [row] = tx.execute(sql, (now, id))
    return Record(*row)


def set_state(tx: Transaction, id: int, state: BroadcastState) -> None:
    tx.execute("UPDATE msglife_broadcasts SET state = ? WHERE id = ?", (state.value, id))


def audiences_of(tx: Transaction, broadcast: int) -> list[Audience]:
    sql = f"SELECT {_AUDIENCE} FROM msglife_audiences a WHERE broadcast = ? ORDER BY id"
    return [Audience(*row) for row in tx.execute(sql, (broadcast,))]


def running_audiences(tx: Transaction, account: str) -> list[tuple[Audience, float]]:
    """The running audiences that have waiting recipients, each with the time that it is due."""
    sql = f"SELECT b.due_at, {_AUDIENCE} FROM {_RUNNING} AND a.account = ? ORDER BY a.id"
    return [(Audience(*row), due_at) for due_at, *row in tx.execute(sql, (account,))]


def add_audience(
    tx: Transaction, broadcast: int, account: str, variant: str, on_unknown: str, parts: str
) -> int:
    """Store an audience, or return the id of the one that has this account and variant."""
    [(id,)] = tx.execute(
        """INSERT INTO msglife_audiences (broadcast, account, variant, on_unknown)
           VALUES (?, ?, ?, ?)
           ON CONFLICT (broadcast, account, variant) DO UPDATE SET variant = excluded.variant
           RETURNING id""",
        (broadcast, account, variant, on_unknown),
    )
    sql = """INSERT INTO msglife_audience_parts (audience, parts) VALUES (?, ?)
             ON CONFLICT DO NOTHING"""
    tx.execute(sql, (id, parts))
    return int(id)


def parts_of(tx: Transaction, audience: int) -> str:
    [(parts,)] = tx.execute(
        "SELECT parts FROM msglife_audience_parts WHERE audience = ?", (audience,)
    )
    return str(parts)


def keep_blobs(tx: Transaction, broadcast: int, blobs: Iterable[str]) -> None:
    for blob in blobs:
        tx.execute("UPDATE msglife_blobs SET broadcast = ? WHERE id = ?", (broadcast, blob))


def add_recipients(
    tx: Transaction, broadcast: int, account: str, audience: int, first_place: int, rows: str
) -> None:
    """`rows` are `Recipient`s, from `as_rows`. Those whom the broadcast has are passed over."""
    added = tx.change(_ADD, (broadcast, account, audience, first_place, rows))
    sql = "UPDATE msglife_audiences SET total = total + ?, waiting = waiting + ? WHERE id = ?"
    tx.execute(sql, (added, added, audience))


def last_place(tx: Transaction, audience: int) -> int:
    sql = """SELECT place FROM msglife_recipients WHERE audience = ? AND place IS NOT NULL
             ORDER BY place DESC LIMIT 1"""
    rows = tx.execute(sql, (audience,))
    return max(int(rows[0][0]), 0) if rows else 0


def waiting(
    tx: Transaction, audience: int, limit: int, after: Recipient | None = None
) -> list[Recipient]:
    """The audience's recipients who have no intent yet, in their order."""
    place, name = (after.place, after.conversation) if after else (-(2**63), "")
    rows = tx.execute(
        """SELECT conversation, place, parts FROM msglife_recipients
           WHERE audience = ? AND place IS NOT NULL AND place >= ?
           AND (place > ? OR conversation > ?) ORDER BY place, conversation LIMIT ?""",
        (audience, place, place, name, limit),
    )
    return [Recipient(*row) for row in rows]


def take(tx: Transaction, audience: Audience, limit: int) -> list[Recipient]:
    """Take the next waiting recipients. The caller makes intents of them in the same commit."""
    taken = waiting(tx, audience.id, limit)
    _place(tx, audience, [(each.conversation, None, None) for each in taken], -len(taken))
    return taken


def take_back(tx: Transaction, audience: Audience) -> None:
    """Turn intents that cannot have posted anything back into recipients, at the front."""
    rows = tx.execute(
        f"""SELECT id, revision, progress, conversation,
                coalesce(parts, (SELECT l.parts FROM msglife_long_parts l WHERE l.intent = i.id))
            FROM msglife_intents i WHERE audience = ? AND {UNSENT} AND state = 'pending'""",
        (audience.id,),
    )
    rows = [row for row in rows if codec.load(row[2], Progress).is_recallable]
    removed = set(
        tx.execute(
            f"""DELETE FROM msglife_intents WHERE (id, revision) IN (
                    SELECT given.id, given.revision FROM {given(id=int, revision=int)})
                RETURNING id""",
            (as_rows([row[:2] for row in rows]),),
        )
    )
    last = max((id for (id,) in removed), default=0)
    places = [(name, id - last - 1, parts) for id, *_, name, parts in rows if (id,) in removed]
    _place(tx, audience, places, len(places))
    tx.announce()


def stopped(tx: Transaction, audience: int, now: float) -> tuple[Record, Audience] | None:
    """Lock the audience's broadcast, and return both if it is paused or cancelled."""
    for row in tx.execute(f"SELECT {_AUDIENCE} FROM msglife_audiences a WHERE id = ?", (audience,)):
        found = Audience(*row)
        if (broadcast := lock(tx, found.broadcast, now)).state != BroadcastState.RUNNING:
            return broadcast, found
    return None


def take_back_if_stopped(tx: Transaction, audience: int, now: float) -> None:
    if found := stopped(tx, audience, now):
        take_back(tx, found[1])


def count_queued(tx: Transaction, audience: int, up_to: int) -> int:
    """How many of the audience's intents are queued."""
    sql = f"""SELECT count(*) FROM (
                  SELECT 1 FROM msglife_intents WHERE audience = ? AND {_QUEUED} LIMIT ?) AS few"""
    return int(tx.execute(sql, (audience, up_to))[0][0])


def has_waiting(tx: Transaction, account: str) -> bool:
    """Whether any recipient waits, even in a paused broadcast."""
    return bool(tx.execute(f"SELECT 1 FROM {_NOT_CANCELLED} AND a.account = ? LIMIT 1", (account,)))


def count_waiting(tx: Transaction, account: str) -> int:
    """Count the waiting recipients, leaving out paused broadcasts, which nobody delivers."""
    return sum(audience.waiting for audience, _ in running_audiences(tx, account))


def waiting_by_account(tx: Transaction) -> list[tuple[str, int]]:
    sql = f"SELECT a.account, sum(a.waiting) FROM {_RUNNING} GROUP BY a.account"
    return [(account, int(count)) for account, count in tx.execute(sql)]


def is_over(tx: Transaction, broadcast: Record) -> bool:
    is_cancelled = broadcast.state == BroadcastState.CANCELLED
    return not any(
        (audience.waiting and not is_cancelled) or count_queued(tx, audience.id, 1)
        for audience in audiences_of(tx, broadcast.id)
    )


def progress(tx: Transaction, broadcast: Record) -> BroadcastProgress:
    audiences, unsent = audiences_of(tx, broadcast.id), Counter[str]()
    sql = f"""SELECT state, count(*) FROM msglife_intents
              WHERE audience = ? AND {UNSENT} GROUP BY state"""
    for audience in audiences:
        unsent.update(dict(tx.execute(sql, (audience.id,))))
        is_cancelled = broadcast.state == BroadcastState.CANCELLED
        unsent[State.CANCELLED if is_cancelled else State.PENDING] += audience.waiting
    total = sum(audience.total for audience in audiences)
    return BroadcastProgress(
        key=broadcast.key,
        state=BroadcastState(broadcast.state),
        created_at=broadcast.created_at,
        accounts=tuple(sorted({audience.account for audience in audiences})),
        total=total,
        queued=sum(unsent[state] for state in UNSETTLED),
        sent=total - unsent.total(),
        failed=unsent[State.FAILED],
        held=unsent[State.HELD],
        cancelled=unsent[State.CANCELLED] + unsent[State.ABANDONED],
    )


def ended_before(tx: Transaction, moment: float) -> list[int]:
    sql = f"SELECT id FROM msglife_broadcasts b WHERE {_HAS_ENDED}"
    return [id for (id,) in tx.execute(sql, (moment,))]


def forget_page(tx: Transaction, id: int, before: float, limit: int) -> bool:
    """Remove a broadcast that has ended, and then its recipients. Whether more of those remain."""
    if tx.execute("SELECT 1 FROM msglife_broadcasts WHERE id = ? AND active_at >= ?", (id, before)):
        return False
    # Its key is freed first, so that nobody adds to a broadcast that has forgotten some.
    tx.execute("UPDATE msglife_broadcasts SET key = ? WHERE id = ?", (f"\n{id}", id))
    removed = tx.change(
        """DELETE FROM msglife_recipients WHERE (broadcast, account, conversation) IN (
               SELECT broadcast, account, conversation FROM msglife_recipients
               WHERE broadcast = ? LIMIT ?)""",
        (id, limit),
    )
    if removed < limit:
        tx.execute("UPDATE msglife_blobs SET broadcast = NULL WHERE broadcast = ?", (id,))
        tx.execute("DELETE FROM msglife_broadcasts WHERE id = ?", (id,))
    return removed == limit


def _place(
    tx: Transaction, audience: Audience, rows: Sequence[Sequence[object]], more_waiting: int
) -> None:
    if rows:
        tx.execute(
            _PLACE, (as_rows([(audience.broadcast, audience.account, *row) for row in rows]),)
        )
        sql = "UPDATE msglife_audiences SET waiting = waiting + ? WHERE id = ?"
        tx.execute(sql, (more_waiting, audience.id))
