"""What `Outbox.broadcast` gives."""

import math
from collections.abc import Iterator

from .._model.broadcast import BroadcastProgress
from .._model.receipt import Result
from .background import BackgroundHost


class SyncBroadcast:
    """`Broadcast`, with methods that block."""

    def __init__(self, key: str, host: BackgroundHost) -> None:
        self.key = key
        self._host = host

    def __repr__(self) -> str:
        return f"SyncBroadcast({self.key!r})"

    def progress(self) -> BroadcastProgress:
        return self._host.call(lambda host: host.broadcast_named(self.key).progress())

    def pause(self) -> BroadcastProgress:
        return self._host.call(lambda host: host.broadcast_named(self.key).pause())

    def resume(self) -> BroadcastProgress:
        return self._host.call(lambda host: host.broadcast_named(self.key).resume())

    def cancel(self) -> BroadcastProgress:
        return self._host.call(lambda host: host.broadcast_named(self.key).cancel())

    def wait(self, timeout: float = math.inf) -> BroadcastProgress:
        return self._host.call(lambda host: host.broadcast_named(self.key).wait(timeout))

    def undelivered(self) -> Iterator[Result]:
        return self._host.iterate(lambda host: host.broadcast_named(self.key).undelivered())
