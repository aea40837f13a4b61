"""Which stretches of which channels the Gateway did not deliver, as the state records them.

The state holds how far each shard has `heard`. A new session replays nothing, so it opens a gap
from there in each of its direct channels and servers. A server's gap passes to those of its
channels that have changed, once the server is announced. A channel's gap stays stored until it has
been read.

Nothing here writes. Each method returns the changes to store with the commit that they belong to.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from attrs import asdict, frozen

from msglife_core.sdk import Event, Json

from .ids import created_at, first_snowflake_at
from .payloads import EPHEMERAL
from .shard import Shard, all_shards

Changes = dict[str, Json]

STANDING_ASIDE: Changes = {"received_elsewhere": True}
"""Another program answers for now, so taking over from it will be a first start."""
CHANNEL_GAP = "behind:"

_FIRST_START, _HEARD, _GUILD_GAP, _ACTIVE = "first_start", "heard", "gap:", "active:"
# Version 0.1 stored one gap for all direct channels.
_DIRECT_GAP = "gap:direct"
# Channels are not dispatched in step, so a gap starts early. The journal drops what it has...
_OVERLAP = 60
# ...while it remembers it.
_OVERLAP_WITHIN = _ACTIVE_FOR = 7 * 24 * 3600


@frozen
class Gap:
    """What is still to be read of one channel."""

    guild: str | None
    after: int
    """Every message up to this id is journalled."""
    latest: int
    """About the id of the channel's last known message."""
    opened_at: float


def resharding(state: Mapping[str, Json], old: Sequence[Shard], new: Sequence[Shard]) -> Changes:
    """A new shard may hold servers of whichever old one had heard least."""
    heard = {shard.key(_HEARD): state[shard.key(_HEARD)] for shard in old}
    return dict.fromkeys(heard) | _heard_by(new, min(heard.values()))


def _heard_by(shards: Iterable[Shard], id: int) -> Changes:
    return {shard.key(_HEARD): id for shard in shards}


class Gaps:
    """Works out from the state where one shard's gaps open."""

    def __init__(self, state: Mapping[str, Json], shard: Shard) -> None:
        self._state = state
        self._shard = shard
        self._heard = shard.key(_HEARD)
        # Channels that the bot has lately written in, by server. Direct ones are under None.
        self._active: defaultdict[str | None, dict[str, float]] = defaultdict(dict)
        for key, value in state.items():
            if key.startswith(_ACTIVE) and shard.holds(value[0]):
                self._active[value[0]][key.removeprefix(_ACTIVE)] = value[1]

    @property
    def heard_until(self) -> float:
        """By Discord's clock."""
        return created_at(self._state[self._heard])

    def starting(self, direct: Iterable[str], serving_since: float, now: float) -> Changes:
        """For the first shard, on behalf of all. What came before a first start is never read."""
        if STANDING_ASIDE.keys() & self._state.keys():
            serving_since = now
        elif _FIRST_START in self._state:
            start = self._state.get(_DIRECT_GAP)
            return {} if start is None else {_DIRECT_GAP: None, **self._direct(direct, start, now)}
        start = first_snowflake_at(serving_since + 0.001) - 1
        heard = _heard_by(all_shards(self._shard.count), start)
        gaps = (key for key in self._state if key.startswith((_GUILD_GAP, CHANNEL_GAP)))
        return {**dict.fromkeys([*STANDING_ASIDE, *gaps]), _FIRST_START: start} | heard

    def hearing(self, messages: Iterable[Event]) -> Changes:
        changes: Changes = {}
        heard = self._state[self._heard]
        for message in messages:
            changes[self._heard] = heard = max(heard, int(message.id))
            # A direct channel that the bot wrote in is read first, and such a thread even if it
            # is archived by the next session, and so is not announced.
            if message.is_own and not message.raw.get("flags", 0) & EPHEMERAL:
                guild = str(message.raw["guild_id"]) if message.is_group else None
                channel, at = message.raw["channel_id"], created_at(message.id)
                self._active[guild][channel] = at
                changes[_ACTIVE + channel] = [guild, at]
        return changes

    def new_session(self, guilds: Iterable[str], direct: Iterable[str], now: float) -> Changes:
        behind = (key for key in self._state if key.startswith(_GUILD_GAP))
        stale = [key for key in behind if self._shard.holds(key.removeprefix(_GUILD_GAP))]
        for channels in self._active.values():
            for channel in [channel for channel, at in channels.items() if now - at > _ACTIVE_FOR]:
                del channels[channel]
                stale.append(_ACTIVE + channel)
        return {
            **dict.fromkeys(stale),
            **self.losing(guilds, now),
            **self._direct(direct if self._shard.holds(None) else (), self._start(now), now),
            self._heard: max(self._state[self._heard], first_snowflake_at(now)),
        }

    def losing(self, guilds: Iterable[str], now: float) -> Changes:
        """Open a gap for each of these servers, or keep its earlier one."""
        start = self._start(now)
        return {_GUILD_GAP + id: self._state.get(_GUILD_GAP + id, start) for id in guilds}

    def announcing(self, guild: Json, now: float) -> Changes:
        """Pass the server's gap, if it has one, to the channels that may have changed."""
        id, joined_at = guild["id"], guild.get("joined_at")
        if (start := self._state.get(_GUILD_GAP + id)) is None:
            return {}
        if joined_at:
            start = max(start, first_snowflake_at(datetime.fromisoformat(joined_at).timestamp()))
        listed = {
            channel["id"]: int(channel.get("last_message_id") or 0)
            for channel in (*guild.get("channels", ()), *guild.get("threads", ()))
        }
        changed = {channel: latest for channel, latest in listed.items() if latest > start}
        unlisted = {
            channel: first_snowflake_at(at)
            for channel, at in self._active[id].items()
            if channel not in listed
        }
        return {_GUILD_GAP + id: None, **self._opening(changed | unlisted, id, start, now)}

    def _start(self, now: float) -> int:
        if now - self.heard_until >= _OVERLAP_WITHIN:
            return int(self._state[self._heard])
        return max(int(self._state[_FIRST_START]), first_snowflake_at(self.heard_until - _OVERLAP))

    def _direct(self, channels: Iterable[str], start: int, now: float) -> Changes:
        """Discord does not say which direct channels have changed."""
        active = self._active[None]
        latest = {channel: first_snowflake_at(active.get(channel, 0)) for channel in channels}
        return self._opening(latest, None, start, now)

    def _opening(
        self, latest: Mapping[str, int], guild: str | None, start: int, now: float
    ) -> Changes:
        changes: Changes = {}
        for channel, id in latest.items():
            gap = Gap(guild, start, id, now)
            if earlier := self._state.get(CHANNEL_GAP + channel):
                gap = Gap(**{**earlier, "latest": id})
            changes[CHANNEL_GAP + channel] = asdict(gap)
        return changes
