"""%channels on the bot's ship, and the hosts that it forwards to."""

from collections.abc import Callable, Collection, Sequence

from attrs import Factory, define

from msglife_core.sdk import Json

from ..ids import dotted, to_da
from . import _marks
from ._conversation import Conversation, Entry
from ._marks import Crash

_GROUP = "~nibset-napwyn/example"


@define(eq=False)
class Channel(Conversation):
    """A channel, and how its host treats the bot."""

    is_joined: bool = True
    readers: Collection[str] | None = None
    """The other ships that its group lets read it. None is everybody."""
    may_write: bool = True
    """If not, the host ignores the bot's commands, and tells nobody."""
    hook: Callable[[Json], Json] = dict
    """The host's chance to rewrite a new essay, or to drop it by returning None."""
    pending: dict[tuple[str | None, int], Json] = Factory(dict)
    """Essays that the host has not returned, by parent and `sent`."""
    backlog: list[Callable[[], None]] | None = None
    """While the host is away, the commands that wait for it."""
    heard_at: int = 0
    """When the host last sent anything, by the clock of the bot's ship."""


class ChannelsAgent:
    """The bot's copy of every channel."""

    paths = ("/v4",)

    def __init__(
        self, our: str, give: Callable[[str, str, Json], None], mismatched: Collection[str]
    ) -> None:
        self.channels: dict[str, Channel] = {}
        self.seen: set[tuple[str, int]] = set()
        """The `(nest, sent)` of posts, and not of replies. An update of the agent clears it."""
        self._our = our
        self._give = give
        self._mismatched = mismatched

    def poke(self, mark: str, body: Json) -> None:
        match mark, body:
            case "channel-action-2", {"channel": {"nest": str(nest), "action": {"post": action}}}:
                channel = self._joined().get(nest)
            case _:
                raise Crash(f"bad {mark}")
        if channel is None:
            raise Crash("+got: no such nest")
        _marks.negotiate([nest.split("/")[1]], self._mismatched, "channels-server")
        match action:
            case {"reply": {"id": top, "action": inner}}:
                self._act(channel, inner, dotted(_marks.ud(top)))
            case _:
                self._act(channel, action, None)

    def _act(self, channel: Channel, action: Json, top: str | None) -> None:
        key = "reply-essay" if top else "essay"
        match action:
            case {"add": essay}:
                _marks.essay(essay, is_reply=bool(top))
                if not top and (channel.name, essay["sent"]) in self.seen:
                    return
                if not top:
                    self.seen.add((channel.name, essay["sent"]))
                self._hold(channel, essay, top)
                self._forward(channel, lambda: self._host_add(channel, essay, top))
            case {"edit": {"id": id} as edit} if key in edit:
                _marks.ud(id)
                _marks.essay(edit[key], is_reply=bool(top))
                self._forward(channel, lambda: self._host_change(channel, id, top, edit[key]))
            case {"del": id}:
                _marks.ud(id)
                self._forward(channel, lambda: self._host_change(channel, id, top, None))
            case _:
                raise Crash("bad action")

    def _hold(self, channel: Channel, essay: Json, top: str | None) -> None:
        channel.pending[top, essay["sent"]] = essay
        meta: Json = {"replyCount": 0, "lastReply": None, "lastRepliers": []}
        what = (
            {"reply": {"top": top, "meta": meta, "reply-essay": essay}} if top else {"post": essay}
        )
        id = {"author": self._our, "sent": essay["sent"]}
        self._respond(channel, {"pending": {"id": id, "pending": what}})

    def _forward(self, channel: Channel, command: Callable[[], None]) -> None:
        if channel.backlog is not None:
            channel.backlog.append(command)
        elif channel.may_write:
            command()

    def _host_add(self, channel: Channel, essay: Json, top: str | None) -> None:
        parent = channel.live(top) if top else None
        if (parent or not top) and (rewritten := channel.hook(essay)):
            channel.pending.pop((top, essay["sent"]), None)
            self.announce(channel, channel.add(rewritten, parent=parent))

    def _host_change(self, channel: Channel, id: str, top: str | None, essay: Json) -> None:
        parent = channel.live(top) if top else None
        entry = channel.live(id, parent)
        if entry and entry.message.sender == self._our:
            if essay:
                channel.edit(entry, essay)
            else:
                channel.delete(entry)
            self.announce(channel, entry)

    def announce(self, channel: Channel, entry: Entry, change: Json = None) -> None:
        change = change or {"set": channel.record(entry)}
        if entry.parent:
            meta = channel.meta(entry.parent)
            change = {"reply": {"id": channel.wire_id(entry), "meta": meta, "r-reply": change}}
        id = channel.wire_id(entry.parent or entry)
        self._respond(channel, {"post": {"id": id, "r-post": change}})

    def set_joined(self, channel: Channel, is_joined: bool) -> None:
        channel.is_joined = True
        self._respond(channel, {"join": _GROUP} if is_joined else {"leave": None})
        channel.is_joined = is_joined

    def _respond(self, channel: Channel, response: Json) -> None:
        channel.heard_at = to_da(int(channel.clock.now() * 1000))
        if channel.is_joined:
            self._give("/v4", "channel-response-5", {"nest": channel.name, "response": response})

    def _joined(self) -> dict[str, Channel]:
        return {nest: channel for nest, channel in self.channels.items() if channel.is_joined}

    def scry(self, path: Sequence[str]) -> Json:
        joined = self._joined()
        match path:
            case ["v2", "channels"]:
                perms = {"writers": [], "group": _GROUP}
                return {
                    n: {"pending": self._pending(it), "perms": perms} for n, it in joined.items()
                }
            case ["v6", "changes", since]:
                time = _marks.da(since)
                return {
                    nest: changes
                    for nest, it in joined.items()
                    if (changes := it.changes(time)) or it.heard_at > time
                }
            case ["v5", kind, host, name, "posts", *rest]:
                if not (channel := joined.get(f"{kind}/{host}/{name}")):
                    raise Crash("+got: no such nest")
                return self._scry_posts(channel, rest)
        return None

    def scry_groups(self, path: Sequence[str]) -> Json:
        """What %groups says of these channels, which are all in one group."""
        match path:
            case ["v2", "groups", host, name, "channels", *nest, "can-read", ship]:
                if f"{host}/{name}" == _GROUP and (channel := self.channels.get("/".join(nest))):
                    return channel.readers is None or _marks.ship(ship) in channel.readers
        return None

    def _scry_posts(self, channel: Channel, path: Sequence[str]) -> Json:
        match path:
            case ["post", id]:
                if id not in channel.posts:
                    raise Crash("no such post")
                entry = channel.live(id)
                return entry and channel.record(entry, replies=True)
            case ["post", "id", id, "replies", "newest", count]:
                entry = channel.live(id)
                return entry and channel.records(list(entry.replies.values())[-_marks.ud(count) :])
            case ["changes", first, last, since]:
                times = range(_marks.ud(first), _marks.ud(last) + 1)
                changes = channel.changes(_marks.da(since)).items()
                posts = {time: post for time, post in changes if _marks.ud(time) in times}
                return {"posts": posts, "older": None, "newer": None}
        return channel.page(path)

    def _pending(self, channel: Channel) -> Json:
        pending: Json = {"posts": {}, "replies": {}}
        for (top, sent), essay in channel.pending.items():
            place = pending["replies"].setdefault(top, {}) if top else pending["posts"]
            place[f"{self._our}/{dotted(sent)}"] = essay
        return pending
