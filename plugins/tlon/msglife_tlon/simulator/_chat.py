"""%chat: DMs, and the group DMs that it calls clubs."""

from collections.abc import Callable, Collection, Mapping, Sequence

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator import Chats

from ..ids import is_club, writ_id
from . import _marks
from ._conversation import Conversation, Entry
from ._marks import Crash


class ChatAgent:
    """The bot's side of every DM and group DM."""

    paths = ("/v4", "/dm/invited")

    def __init__(
        self,
        our: str,
        clock: Clock,
        chats: Chats,
        uploads: Mapping[str, bytes],
        give: Callable[[str, str, Json], None],
        mismatched: Collection[str],
    ) -> None:
        self.conversations: dict[str, Conversation] = {}
        self.invited: list[str] = []
        """Ships whose invitation to a DM is unanswered."""
        self.blocked_by: list[str] = []
        """Ships that have said that they block this one. They refuse its DMs, and tell nobody."""
        self.clubs: dict[str, Json] = {}
        self._our = our
        self._clock = clock
        self._chats = chats
        self._uploads = uploads
        self._give = give
        self._mismatched = mismatched

    def conversation(self, whom: str) -> Conversation:
        if whom not in self.conversations:
            self.conversations[whom] = Conversation(
                whom, self._our, self._clock, self._chats, self._uploads
            )
        return self.conversations[whom]

    def poke(self, mark: str, body: Json) -> None:
        match mark, body:
            case "chat-dm-action-2", {"ship": peer, "diff": diff}:
                _marks.negotiate([peer], self._mismatched, "chat")
                self._apply(_marks.ship(peer), diff)
                self._accept(peer)
            case "chat-dm-rsvp", {"ship": peer, "ok": True}:
                self._accept(_marks.ship(peer))
            case "chat-club-action-2", {"id": str(id), "diff": {"uid": str(), "delta": delta}}:
                self._poke_club(id, delta)
            case _:
                raise Crash(f"bad {mark}")

    def _poke_club(self, id: str, delta: Json) -> None:
        club = self.clubs.get(id, {"team": [], "hive": []})
        _marks.negotiate(club["team"] + club["hive"], self._mismatched, "chat")
        match delta:
            case {"writ": diff}:
                # In a club that the ship is not in, it is dropped under an `ok`.
                if self._our in club["team"] + club["hive"]:
                    self._apply(id, diff)
            case {"team": {"ship": self._our, "ok": True}}:
                if self._our in club["hive"]:
                    club["hive"].remove(self._our)
                    club["team"].append(self._our)
                    self.notice(id, self._our, "joined the chat")
            case _:
                raise Crash("bad club delta")

    def _accept(self, peer: str) -> None:
        if peer in self.invited:
            self.invited.remove(peer)
            self._give("/dm/invited", "ships", list(self.invited))

    def _apply(self, whom: str, diff: Json) -> None:
        match diff:
            case {"id": id, "delta": {"add": {"essay": essay, "time": None}}}:
                _marks.essay(essay, is_reply=False)
                self.add(whom, _marks.writ_id(id), essay)
            case {"id": id, "delta": {"del": None}}:
                self.delete(whom, _marks.writ_id(id))
            case {"id": top, "delta": {"reply": {"id": id, "meta": None, "delta": delta}}}:
                self._apply_to_reply(whom, _marks.writ_id(top), _marks.writ_id(id), delta)
            case _:
                raise Crash("bad diff")

    def _apply_to_reply(self, whom: str, top: str, id: str, delta: Json) -> None:
        parent = self.conversation(whom).live(top)
        match delta:
            case {"add": {"reply-essay": essay, "time": None}}:
                _marks.essay(essay, is_reply=True)
                if parent:
                    self.add(whom, id, essay, parent)
            case {"del": None}:
                if parent:
                    self.delete(whom, id, parent)
            case _:
                raise Crash("bad reply delta")

    def add(self, whom: str, id: str, essay: Json, parent: Entry | None = None) -> Entry:
        """A known id changes nothing, even after a deletion, but a live one is announced again."""
        if whom not in self.conversations and whom == _marks.author_of(essay) != self._our:
            self.invited.append(whom)
            self._give("/dm/invited", "ships", list(self.invited))
        conversation = self.conversation(whom)
        known = parent.replies if parent else conversation.posts
        entry = known.get(id) or conversation.add(essay, id=id, parent=parent)
        if not entry.is_deleted:
            added = {"reply-essay": essay} if parent else {"essay": essay, "seq": entry.seq}
            self.announce(whom, entry, {"add": {**added, "time": str(entry.time)}})
        return entry

    def notice(self, whom: str, ship: str, text: str) -> None:
        sent = int(self._clock.now() * 1000)
        story = [{"inline": [{"ship": ship}, f" {text}"]}]
        essay = {"content": story, "author": self._our, "sent": sent, "meta": None, "blob": None}
        # One more digit than any message's id has.
        id = writ_id(ship, sent * 10)
        self.add(whom, id, {**essay, "kind": "/chat/notice"}).message.from_bot = False

    def delete(self, whom: str, id: str, parent: Entry | None = None) -> None:
        conversation = self.conversation(whom)
        if entry := conversation.live(id, parent):
            conversation.delete(entry)
            self.announce(whom, entry, {"del": None})

    def announce(self, whom: str, entry: Entry, response: Json) -> None:
        if entry.parent:
            meta = self.conversation(whom).meta(entry.parent)
            response = {"reply": {"id": entry.id, "meta": meta, "delta": response}}
        fact = {"whom": whom, "id": (entry.parent or entry).id, "response": response}
        self._give("/v4", "writ-response-4", fact)

    def scry(self, path: Sequence[str]) -> Json:
        match path:
            case ["dm"]:
                return [w for w in self.conversations if not is_club(w) and w not in self.invited]
            case ["dm", "invited"]:
                return self.invited
            case ["blocked-by"]:
                return self.blocked_by
            case ["clubs"]:
                return self.clubs
            case ["v4", "changes", since]:
                time = _marks.da(since)
                return {w: c for w, it in self.conversations.items() if (c := it.changes(time))}
            case ["v4", kind, whom, "writs", *rest] if whom in self.conversations:
                if kind == ("club" if is_club(whom) else "dm"):
                    return self._scry_writs(self.conversations[whom], rest)
        return None

    def _scry_writs(self, conversation: Conversation, path: Sequence[str]) -> Json:
        match path:
            case ["writ", "id", author, time]:
                entry = conversation.live(_marks.writ_id(f"{author}/{time}"))
                return entry and conversation.record(entry, replies=True)
        return conversation.page(path)
