"""Where the bot was last active, which is where it looks first for what it missed."""

from msglife_core.sdk import Context

_CHANNELS, _THREADS = "channels", "threads"


class RecentPlaces:
    """Stores the latest `most` conversations, and as many threads."""

    def __init__(self, context: Context, most: int) -> None:
        self.is_kept = False
        """Set once the account receives. One that only sends has nothing to catch up on."""
        self._context = context
        self._most = most

    def note(self, channel: str, thread: str | None) -> None:
        if self.is_kept and self._most:
            self._put_first(_CHANNELS, [channel])
            if thread:
                self._put_first(_THREADS, [channel, thread])

    def all(self) -> list[tuple[str, str | None]]:
        """Each as a channel and a thread, which is None for the main line."""
        channels, threads = (
            self._context.state.get(key, [])[: self._most] for key in (_CHANNELS, _THREADS)
        )
        return [(channel, None) for (channel,) in channels] + [*map(tuple, threads)]

    def channels(self) -> set[str]:
        return {channel for channel, _ in self.all()}

    def _put_first(self, key: str, place: list[str]) -> None:
        places = self._context.state.get(key, [])
        # One that is far from dropping out stays where it is, which saves a write.
        if place not in places[: self._most // 2 + 1]:
            others = (other for other in places if other != place)
            self._context.state[key] = [place, *others][: self._most]
