"""Which host should own each account. Every host works out the same answer from the same facts."""

from collections import Counter
from collections.abc import Mapping

from msglife_core.sdk.store import Interest


def spread(
    wants: Mapping[int, Mapping[str, Interest]], owners: Mapping[str, int]
) -> dict[str, int]:
    """Share each wanted account among the hosts that want it most, evenly and with few moves."""
    strongest: dict[str, Interest] = {}
    for interests in wants.values():
        for account, interest in interests.items():
            strongest[account] = max(interest, strongest.get(account, interest))
    candidates = {
        account: [host for host in sorted(wants) if wants[host].get(account) == interest]
        for account, interest in sorted(strongest.items())
    }
    plan = {
        account: host for account, host in owners.items() if host in candidates.get(account, ())
    }
    load = Counter(plan.values())

    # Those with the least choice go first, so that the others can fill in around them.
    for account in sorted(candidates, key=lambda account: len(candidates[account])):
        if account not in plan:
            plan[account] = min(candidates[account], key=load.__getitem__)
            load[plan[account]] += 1

    # An account that is held for one send is not worth moving, and one that is free costs nothing.
    movable = [account for account in candidates if strongest[account] > Interest.PASSING]
    movable.sort(key=lambda account: owners.get(account) == plan[account])
    while move := _best_move(movable, candidates, plan, load):
        account, host = move
        load[plan[account]] -= 1
        load[host] += 1
        plan[account] = host
    return plan


def _best_move(
    accounts: list[str],
    candidates: Mapping[str, list[int]],
    plan: Mapping[str, int],
    load: Counter[int],
) -> tuple[str, int] | None:
    """Choose a move from the busiest host that can be relieved, so no account moves twice."""
    for busy, count in sorted(load.items(), key=lambda item: (-item[1], item[0])):
        for account in accounts:
            if plan[account] == busy:
                idle = min(candidates[account], key=load.__getitem__)
                if count - load[idle] > 1:
                    return account, idle
    return None
