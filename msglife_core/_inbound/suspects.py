"""Rerunning the turns that crashes keep cutting, so that the evidence shows which is to blame."""

from collections.abc import Callable
from functools import partial

from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import crashes
from .._store.owned import OwnedStore
from .._store.state import Kind
from .._store.work import Together

_SECONDS_BETWEEN_LOOKS = 0.25
_LONGEST_PROOF_OF_LIFE = 600


async def try_suspects(
    store: OwnedStore,
    attempts: int,
    accounts_on_trial: set[str],
    look_for_turns: Callable[[], None],
    holders_changed: Wakeup,
    clock: Clock,
) -> None:
    """Rerun the suspects a group at a time, once this process has lived well beyond the last one.

    If something else keeps killing the process, it never lives that long, and no turn is blamed.
    """
    while True:
        seen = holders_changed.count
        try:
            await _try_in_groups(store, attempts, accounts_on_trial, look_for_turns, clock)
        finally:
            accounts_on_trial.discard(store.account)
        await holders_changed.wait(seen)


async def _try_in_groups(
    store: OwnedStore,
    attempts: int,
    accounts_on_trial: set[str],
    look_for_turns: Callable[[], None],
    clock: Clock,
) -> None:
    """Return when no turn that a crash has cut is left to run."""
    account, stored = store.account, store.cache[Kind.CRASH]
    convict = partial(crashes.release_convicted, account=account, attempts=attempts)
    began_at, last_life = clock.monotonic(), stored.get("lived", 0)
    proof = min(1.5 * (last_life + _SECONDS_BETWEEN_LOOKS) + 1, _LONGEST_PROOF_OF_LIFE)
    groups_passed = 0
    while True:
        active, on_trial, suspects = await store.write_until_committed(
            Together(convict, partial(crashes.count_survivors, account=account))
        )
        if not active:
            return
        lived = clock.monotonic() - began_at
        if not on_trial:
            accounts_on_trial.discard(account)
        if suspects and not on_trial and not accounts_on_trial and lived >= proof:
            accounts_on_trial.add(account)
            # Outside kills can leave every group small, so groups that keep passing grow again.
            scale = 2 ** max(groups_passed - 1, 0)
            on_trial = await store.write_until_committed(
                partial(crashes.release_group, account=account, scale=scale)
            )
            groups_passed += 1
        # A crash during a group's trial blames nobody, so the next proof need not be longer.
        stored["lived"] = last_life if on_trial > 1 else lived
        await store.save_cache_until_committed()
        look_for_turns()
        await clock.sleep(max(_SECONDS_BETWEEN_LOOKS, lived / 20))
