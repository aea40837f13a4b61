"""One of the Gateway sessions among which Discord divides a large bot's servers."""

from attrs import frozen

from .ids import TIME_SHIFT


@frozen
class Shard:
    """Direct messages go to the first."""

    index: int = 0
    count: int = 1

    def holds(self, guild: str | None) -> bool:
        return (int(guild or 0) >> TIME_SHIFT) % self.count == self.index

    def key(self, name: str) -> str:
        """Where the state keeps something that each shard has its own of."""
        return f"{name}:{self.index}" if self.index else name


def all_shards(count: int) -> list[Shard]:
    return [Shard(index, count) for index in range(count)]
