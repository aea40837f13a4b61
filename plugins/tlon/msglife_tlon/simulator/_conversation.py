"""What a ship keeps of one conversation, and the JSON in which it reports it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import Factory, define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import ChatMessage, Chats

from ..ids import dotted, is_channel, is_gallery_or_notebook, to_da, to_ms
from . import _marks


@define(eq=False)
class Entry:
    """A post or a reply."""

    id: str
    time: int
    seq: int
    essay: Json
    message: ChatMessage
    parent: Entry | None
    changed_at: int
    revision: int = 0
    replies: dict[str, Entry] = Factory(dict)
    reacts: dict[str, str] = Factory(dict)

    @property
    def is_deleted(self) -> bool:
        return self.message.deleted


@define(eq=False)
class Conversation:
    """The messages of a DM, a group DM or a channel."""

    name: str
    our: str
    clock: Clock
    chats: Chats
    uploads: Mapping[str, bytes]
    """What anybody can fetch from the bot's storage, by URL."""
    skew: float = 0
    """Seconds by which the clock that stamps its messages is ahead."""
    posts: dict[str, Entry] = Factory(dict)
    _last_time: int = 0

    @property
    def is_hosted(self) -> bool:
        return is_channel(self.name) or is_gallery_or_notebook(self.name)

    def stamp(self) -> int:
        self._last_time = max(self._last_time + 1, to_da(int(self.now() * 1000)))
        return self._last_time

    def now(self) -> float:
        return self.clock.now() + self.skew

    def add(self, essay: Json, *, id: str | None = None, parent: Entry | None = None) -> Entry:
        time = self.stamp()
        id = id or dotted(time)
        shown, author = _marks.essay(essay, is_reply=bool(parent)), _marks.author_of(essay)
        message = ChatMessage(
            id=f"{parent.id}:{id}" if parent else id,
            conversation=self.name,
            sender=author,
            from_bot=author == self.our,
            at=self.clock.now(),
            text=shown.text,
            thread=parent.id if parent else None,
            pinged=bool(shown.mentioned),
            mentioned=shown.mentioned,
            files=self._fetched(shown),
            wire=essay,
        )
        siblings = parent.replies if parent else self.posts
        entry = Entry(id, time, len(siblings) + 1, essay, self.chats.add(message), parent, time)
        siblings[id] = entry
        self._touch(entry)
        return entry

    def edit(self, entry: Entry, essay: Json) -> None:
        shown = _marks.essay(essay, is_reply=bool(entry.parent))
        entry.essay = entry.message.wire = essay
        entry.revision += 1
        entry.message.edit(shown.text)
        entry.message.files = self._fetched(shown)
        entry.message.pinged |= bool(shown.mentioned)
        entry.message.mentioned |= shown.mentioned
        self._touch(entry)

    def react(self, entry: Entry, author: str, emoji: str | None) -> None:
        entry.reacts = {ship: it for ship, it in {**entry.reacts, author: emoji}.items() if it}
        self._touch(entry)

    def _fetched(self, shown: _marks.Shown) -> list[tuple[str, bytes]]:
        uploads = self.uploads
        return [(name, uploads[url]) if url in uploads else (url, b"") for name, url in shown.files]

    def delete(self, entry: Entry) -> None:
        for gone in (entry, *entry.replies.values()):
            gone.message.deleted = True
        self._touch(entry)

    def entry(self, message_id: str) -> Entry:
        top, _, reply = message_id.partition(":")
        return self.posts[top].replies[reply] if reply else self.posts[top]

    def live(self, id: str, parent: Entry | None = None) -> Entry | None:
        entry = (parent.replies if parent else self.posts).get(id)
        return entry if entry and not entry.is_deleted else None

    def _touch(self, entry: Entry) -> None:
        entry.changed_at = (entry.parent or entry).changed_at = self.stamp()

    def changes(self, since: int) -> Json:
        changed = [entry for entry in self.posts.values() if entry.changed_at > since]
        return self.records(changed, replies=True)

    def page(self, path: Sequence[str]) -> Json:
        """Answer `newest/N/MODE`, `newer/TIME/N/MODE` or `older/TIME/N/MODE`."""
        every = list(self.posts.values())
        match path:
            case ["newest", count, mode]:
                chosen = every[-_marks.ud(count) :]
            case ["newer", time, count, mode]:
                after = _marks.ud(time)
                chosen = [e for e in every if e.time > after][: _marks.ud(count)]
            case ["older", time, count, mode]:
                before = _marks.ud(time)
                chosen = [e for e in every if e.time < before][-_marks.ud(count) :]
            case _:
                return None
        light, heavy = ("outline", "post") if is_channel(self.name) else ("light", "heavy")
        if mode not in (light, heavy):
            return None
        records = self.records(chosen, replies=mode == heavy)
        # `seq` counts from 1, so these index the neighbours.
        older = every[chosen[0].seq - 2] if chosen and chosen[0].seq > 1 else None
        newer = every[chosen[-1].seq] if chosen and chosen[-1].seq < len(every) else None
        return {
            "posts" if is_channel(self.name) else "writs": records,
            "older": older and str(older.time),
            "newer": newer and str(newer.time),
            "newest": len(every),
            "total": len(every),
        }

    def records(self, entries: Sequence[Entry], *, replies: bool = False) -> Json:
        return {dotted(entry.time): self.record(entry, replies=replies) for entry in entries}

    def record(self, entry: Entry, *, replies: bool = False) -> Json:
        if entry.is_deleted:
            return {
                **({} if self.is_hosted else {"time": str(entry.time)}),
                "type": "tombstone",
                "id": self.wire_id(entry),
                "author": entry.essay["author"],
                "seq": entry.seq,
                "deleted-at": to_ms(entry.changed_at),
            }
        seal: Json = {"id": self.wire_id(entry), "reacts": entry.reacts}
        record: Json = {"seal": seal}
        if self.is_hosted:
            record["revision"] = str(entry.revision)
        else:
            seal["time"] = str(entry.time)
        if entry.parent:
            seal["parent-id"] = self.wire_id(entry.parent)
            return {**record, "reply-essay": entry.essay}
        seal["replies"] = self.records(list(entry.replies.values()) if replies else [])
        seal |= {"seq": entry.seq, "mod-at": str(entry.changed_at), "meta": self.meta(entry)}
        return {**record, "type": "post", "essay": entry.essay}

    def wire_id(self, entry: Entry) -> str:
        """A channel's ids come back without the dots that a poke must have."""
        return str(entry.time) if self.is_hosted else entry.id

    def meta(self, entry: Entry) -> Json:
        replies = [reply for reply in entry.replies.values() if not reply.is_deleted]
        return {
            "replyCount": len(replies),
            "lastReply": to_ms(replies[-1].time) if replies else None,
            "lastRepliers": list({reply.message.sender: None for reply in replies[-3:]}),
        }
