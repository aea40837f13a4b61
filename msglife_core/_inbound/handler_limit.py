"""Sharing `concurrency` fairly between a host's accounts."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_MOST_AT_ONCE = 500


class HandlerLimit:
    """Hands out slots, one for each running handler. The account that holds fewest comes first."""

    def __init__(self, size: float) -> None:
        self._free = size
        # Slots that busy accounts leave free, so that a quiet one's first turn starts at once.
        self._most_reserved = size // 4 if size < math.inf else 0
        self._kept_for_quiet_chats = size // 8 if size < math.inf else 0
        self._most: dict[str, float] = {}
        self._held = Counter[str]()
        self._requests: dict[str, Callable[[int], None]] = {}
        self._held_back: dict[str, Callable[[], None]] = {}
        self._resuming: dict[asyncio.Future[None], str] = {}

    @contextmanager
    def shared_with(self, account: str, most: int | None = None) -> Iterator[None]:
        """`most` is the account's own limit."""
        self._most[account] = most or math.inf
        try:
            yield
        finally:
            self._most.pop(account, None)
            self._requests.pop(account, None)
            self._held_back.pop(account, None)
            self.give_back(account, self._held[account])

    def request(self, account: str, on_grant: Callable[[int], None]) -> None:
        """Call `on_grant` once, with as many slots as the account may take, when there are any."""
        self._requests[account] = on_grant
        self._hand_out()

    def how_many_for_busy_chats(self, granted: int) -> int:
        """How many of the slots just granted may go to chats that already have a running turn.

        Without this limit, the threads of one throttled chat could hold every slot.
        """
        return int(max(min(granted, granted + self._free - self._kept_for_quiet_chats), 0))

    def tell_when_busy_chats_fit(self, account: str, callback: Callable[[], None]) -> None:
        self._held_back[account] = callback

    def withdraw(self, account: str) -> None:
        self._requests.pop(account, None)

    async def resume(self, account: str) -> None:
        """Take one slot for a handler that gave its own up to wait, ahead of new turns."""
        granted = asyncio.get_running_loop().create_future()
        self._resuming[granted] = account
        self._hand_out()
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.give_back(account)
            raise

    def give_back(self, account: str, count: int = 1) -> None:
        count = min(count, self._held[account])
        self._free += count
        self._held[account] -= count
        if not self._held[account]:
            del self._held[account]
        self._hand_out()
        while self._held_back and self._free > self._kept_for_quiet_chats:
            self._held_back.pop(next(iter(self._held_back)))()

    def _hand_out(self) -> None:
        while self._resuming and self._free >= 1:
            granted = next((f for f, name in self._resuming.items() if self._room(name)), None)
            if granted is None:
                break
            account = self._resuming.pop(granted)
            if not granted.cancelled():
                self._take(account, 1)
                granted.set_result(None)
        while self._free >= 1 and (asking := list(filter(self._room, self._requests))):
            account = min(asking, key=self._held.__getitem__)
            is_quiet = account not in self._held
            others_quiet = len(self._most) - len(self._held) - is_quiet
            spare = min(self._free - min(others_quiet, self._most_reserved), _MOST_AT_ONCE)
            share = max(math.ceil(spare // 1 / len(asking)), int(is_quiet))
            count = int(min(share, self._room(account)))
            if count < 1:
                return
            self._take(account, count)
            self._requests.pop(account)(count)

    def _room(self, account: str) -> float:
        return self._most.get(account, math.inf) - self._held[account]

    def _take(self, account: str, count: int) -> None:
        self._free -= count
        self._held[account] += count
