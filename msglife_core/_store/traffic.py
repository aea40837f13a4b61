"""Queries on recent sends and turns. No index has them by time, so a great many are sampled."""

from collections.abc import Iterator
from typing import NamedTuple

from .fates import DISMISSED
from .search import INTENTS, all_ids
from .work import Transaction, among, as_ids

# Each pair is a number of ids, going back from the newest intent, and how far apart the sampled
# ones are.
_STRATA = ((5000, 1), (20_000, 8), (160_000, 64), (1_280_000, 512))
_SAMPLES_OF_THE_REST = 1000
_READ_AFTER_A_SAMPLE = 5000
_LATEST_TURNS = 2000

_SETTLED = "role || '' = 'message' AND settled_at + 0 >= ? AND state || '' <> 'cancelled'"
_WAIT = "settled_at - CASE WHEN send_at > created_at THEN send_at ELSE created_at END"


class Settled(NamedTuple):
    """An account's messages that settled in one minute."""

    account: str
    minute: int
    sent: int
    undelivered: int
    longest_wait: float
    is_estimate: bool


def settled_since(tx: Transaction, start: float) -> Iterator[Settled]:
    """Minutes count from `start`. An account may have several rows for one."""
    for ids, stride in _strata(all_ids(tx, INTENTS)):
        if stride == 1:
            yield from _sum_up(tx, start, "id BETWEEN ? AND ?", ids[0], ids[-1])
            continue
        # One id is sampled from each block. Blocks are aligned, so that a figure does not change
        # between reads. The place within a block is a hash, so that no pattern in the traffic can
        # bias the sample.
        blocks = range(ids[0] // stride, ids[-1] // stride + 1)
        sample = [block * stride + (block * 2654435761 >> 13) % stride for block in blocks]
        sql = f"SELECT id FROM {INTENTS} WHERE {among()} AND {_SETTLED}"
        hits = [
            id for (id,) in tx.execute(sql, (as_ids([*filter(ids.__contains__, sample)]), start))
        ]
        if len(hits) * stride > _READ_AFTER_A_SAMPLE:
            yield from _sum_up(tx, start, among(), as_ids(hits), weight=stride)
        elif hits:
            near = (id // stride * stride + place for id in hits for place in range(stride))
            yield from _sum_up(tx, start, among(), as_ids([*filter(ids.__contains__, near)]))


def turn_times(tx: Transaction, since: float) -> list[tuple[str, float]]:
    """Of the latest turns that have ended since then, the account and the seconds that it took."""
    return [
        (account, max(seconds, 0))
        for account, seconds in tx.execute(
            f"""SELECT account, finished_at - opened_at FROM (
                    SELECT account, opened_at, finished_at, detail FROM msglife_turns
                    ORDER BY id DESC LIMIT {_LATEST_TURNS}) AS latest
                WHERE finished_at >= ? AND coalesce(detail, '') <> ?""",
            (since, DISMISSED),
        )
    ]


def _strata(ids: range) -> Iterator[tuple[range, int]]:
    for size, stride in _STRATA:
        if ids:
            yield ids[-size:], stride
            ids = ids[:-size]
    if ids:
        yield ids, max(1 << (len(ids) // _SAMPLES_OF_THE_REST).bit_length(), _STRATA[-1][1])


def _sum_up(
    tx: Transaction, start: float, which: str, *values: object, weight: int = 1
) -> Iterator[Settled]:
    rows = tx.execute(
        f"""SELECT account, floor((settled_at - ?) / 60), count(*),
                   count(CASE WHEN state = 'sent' THEN 1 END), max({_WAIT})
            FROM {INTENTS} WHERE {which} AND {_SETTLED} GROUP BY 2, 1""",
        (start, *values, start),
    )
    for account, minute, count, sent, wait in rows:
        yield Settled(
            account, int(minute), sent * weight, (count - sent) * weight, max(wait, 0), weight > 1
        )
