"""Records in the channel's state, whose number stays bounded."""

from collections import Counter

from msglife_core.sdk import Context, Json

_MOST_RECORDS = 20_000
_SHARE_EVICTED = 0.02


class Records:
    """The stored records of one kind, each of which came from some user or room: its source.

    When there are too many, the least recently used of the sources that have most are dropped,
    so that whoever floods the bot displaces their own.
    """

    def __init__(self, context: Context, kind: str) -> None:
        self._context = context
        self._prefix = f"{kind} "
        self._count: int | None = None

    def get(self, name: str) -> Json:
        return self._context.state.get(self._prefix + name)

    def put(self, name: str, record: Json, *, source: str) -> None:
        state, key = self._context.state, self._prefix + name
        if self._count is None:
            self._count = len(self._keys())
        self._count += key not in state
        state[key] = {**record, "source": source, "used_at": self._context.clock.now()}
        if self._count > _MOST_RECORDS:
            self._evict(self._count - int(_MOST_RECORDS * (1 - _SHARE_EVICTED)))

    def discard(self, name: str) -> None:
        if self._context.state.pop(self._prefix + name, None) and self._count:
            self._count -= 1

    def _evict(self, count: int) -> None:
        state = self._context.state
        seen, ranks = Counter[str](), {}
        for key in sorted(self._keys(), key=lambda key: -state[key]["used_at"]):
            seen[state[key]["source"]] += 1
            ranks[key] = (seen[state[key]["source"]], -state[key]["used_at"])
        for key in sorted(ranks, key=ranks.__getitem__)[-count:]:
            self.discard(key.removeprefix(self._prefix))

    def _keys(self) -> list[str]:
        return [key for key in self._context.state if key.startswith(self._prefix)]
