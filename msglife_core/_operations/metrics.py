"""Each account's figures for the last hour."""

import math
from collections import defaultdict
from collections.abc import Sequence

from .._store import traffic
from .._store.traffic import Settled
from .context import AdminContext
from .records import AccountMetrics, AccountStatus, Minute, TurnTimes, moment

_MINUTES = 60


async def measure(context: AdminContext, statuses: Sequence[AccountStatus]) -> list[AccountMetrics]:
    start = (context.clock.now() // 60 - _MINUTES + 1) * 60
    settled = defaultdict[tuple[str, int], list[Settled]](list)
    for row in await context.store.read(lambda tx: list(traffic.settled_since(tx, start))):
        settled[row.account, row.minute].append(row)
    seconds = defaultdict[str, list[float]](list)
    for account, taken in await context.store.read(lambda tx: traffic.turn_times(tx, start)):
        seconds[account].append(taken)

    idle = [Minute(moment(start + 60 * number)) for number in range(_MINUTES)]
    return [
        AccountMetrics(
            status,
            tuple(
                _minute(minute, settled.get((status.name, number), ()))
                for number, minute in enumerate(idle)
            ),
            _turn_times(sorted(seconds[status.name])),
        )
        for status in statuses
    ]


def _minute(idle: Minute, rows: Sequence[Settled]) -> Minute:
    if not rows:
        return idle
    return Minute(
        idle.start,
        sum(row.sent for row in rows),
        sum(row.undelivered for row in rows),
        max(row.longest_wait for row in rows),
        any(row.is_estimate for row in rows),
    )


def _turn_times(seconds: Sequence[float]) -> TurnTimes | None:
    def quantile(share: float) -> float:
        return seconds[math.ceil(share * len(seconds)) - 1]

    if not seconds:
        return None
    return TurnTimes(len(seconds), sum(seconds), quantile(0.5), quantile(0.95), seconds[-1])
