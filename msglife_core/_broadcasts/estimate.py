"""A broadcast's dry run: whom it would reach, and how long that would take."""

from collections import Counter
from collections.abc import Collection
from contextlib import closing

import anyio
import orjson

from .._model.broadcast import BroadcastEstimate
from .._model.message import Content
from .._model.part import Operation
from .._model.profile import Rate
from .._plugins.account import Account
from .._store.distinct import DistinctCount
from .accept import whole_messages
from .reading import Addresses, FindAccount, RecipientList
from .renderings import Renderings

_USUAL_SECONDS_FOR_CALL = 0.25


async def estimate(
    addresses: Addresses, content: Content, find_account: FindAccount
) -> BroadcastEstimate:
    renderings = Renderings(whole_messages(content), {"dry_run": True}, stored=())
    accounts: dict[str, Account] = {}
    # Of each account, the limits that all of its recipients count against.
    shared: dict[str, set[Rate]] = {}
    total, calls = 0, Counter[str]()
    with (
        closing(RecipientList(renderings, find_account)) as recipients,
        closing(DistinctCount()) as seen,
    ):
        await recipients.read(addresses)
        for rendering, rows in recipients.pages():
            if (name := rendering.account) not in accounts:
                accounts[name], _ = await find_account(name)
            conversations = [conversation for conversation, *_ in orjson.loads(rows)]
            new = seen.add(name, conversations)
            total += new
            calls[name] += new * len(orjson.loads(rendering.parts))
            for sample in (conversations[0], conversations[-1]):
                rates = set(accounts[name].channel.rates(Operation.SEND, sample))
                shared[name] = shared.get(name, rates) & rates
            await anyio.lowlevel.checkpoint()
    times = (_time_for(count, accounts[name], shared[name]) for name, count in calls.items())
    seconds, is_paced = max(times, default=(0, False))
    return BroadcastEstimate(total=total, seconds=seconds, is_paced=is_paced)


def _time_for(calls: int, account: Account, rates: Collection[Rate]) -> tuple[float, bool]:
    """The seconds, and whether a published limit decides them."""
    rounds = -(-calls // account.channel.profile.calls_in_flight)
    times = [(rounds * _USUAL_SECONDS_FOR_CALL, False)]
    if account.options.pace:
        times += [((calls - 1) // rate.calls * rate.per, True) for rate in rates if rate.calls]
    return max(times)
