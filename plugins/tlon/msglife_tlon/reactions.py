"""Reactions, of which each ship has at most one on a message.

A channel reports all of a message's reactions and not which has changed, and a DM does not say
which emoji was taken back. So those of the latest messages are stored, with the events that told
of them, and each report is compared with that.
"""

from collections.abc import Iterator, Mapping
from itertools import islice

from attrs import frozen

from msglife_core.sdk import Json

from .ids import MessageId, canonical_id, is_dm, number, to_ms

MOST_MESSAGES = 2000

_MOST_ON_A_MESSAGE = 200
_LONGEST_EMOJI = 100
_PREFIX = "reactions:"
_FORGOTTEN_UNTIL = "reactions_forgotten_until"


@frozen
class Reaction:
    """One that was added or taken back."""

    conversation: str
    message: MessageId
    author: str
    """A ship, followed by `/` if it reacted as a bot."""
    emoji: str
    is_removal: bool


class Reactions:
    """Reads one batch. `changes` must be stored in the commit that journals what it yields."""

    def __init__(
        self, state: Mapping[str, Json], us: str, serving_since: float, now: float
    ) -> None:
        self._state = state
        self._us = us
        self._known_since = max(serving_since, state.get(_FORGOTTEN_UNTIL, 0))
        self._now = now
        self._records: dict[str, Json] = {}

    def in_fact(self, fact: Json) -> Iterator[Reaction]:
        match fact:
            case {"nest": str(nest), "response": {"post": {"id": top, "r-post": dict(change)}}}:
                reply = change.get("reply")
                change = reply["r-reply"] if reply else change
                if "reacts" in change:
                    id = _message_id(nest, top, reply)
                    yield from self.on(nest, id, number(id.reply or id.post), change["reacts"])
            case {"whom": str(whom), "id": top, "response": dict(change)}:
                reply = change.get("reply")
                match reply["delta"] if reply else change:
                    case {"add-react": {"author": author, "react": emoji}}:
                        yield from self._set(whom, _message_id(whom, top, reply), author, emoji)
                    case {"del-react": author}:
                        yield from self._set(whom, _message_id(whom, top, reply), author, None)

    def on(self, conversation: str, id: MessageId, time: int, reacts: Json) -> Iterator[Reaction]:
        """Take all the reactions of a message that arrived at `time`."""
        after = {
            self._author(conversation, author): _emoji(emoji) for author, emoji in reacts.items()
        }
        before = self._stored(conversation, id)
        changes = self._replace(conversation, id, before or {}, after)
        # Of a message from before the records, any of these could be years old.
        if before is not None or to_ms(time) / 1000 >= self._known_since:
            yield from changes

    def changes(self) -> dict[str, Json]:
        if self._records.keys() <= self._state.keys():
            return self._records
        stored = {key: it for key, it in self._state.items() if key.startswith(_PREFIX)}
        by_age = sorted((it["at"], key) for key, it in (stored | self._records).items())
        if len(by_age) <= MOST_MESSAGES:
            return self._records
        oldest = by_age[: -MOST_MESSAGES // 2]
        forgotten = dict.fromkeys(key for _, key in oldest)
        return {**self._records, **forgotten, _FORGOTTEN_UNTIL: oldest[-1][0]}

    def _set(self, whom: str, id: MessageId, author: Json, emoji: Json) -> list[Reaction]:
        if isinstance(author, dict):
            author = f"{author['ship']}/"
        before, author = self._stored(whom, id) or {}, self._author(whom, author)
        return self._replace(whom, id, before, {**before, author: _emoji(emoji or "")})

    def _replace(
        self, conversation: str, id: MessageId, before: dict[str, str], after: dict[str, str]
    ) -> list[Reaction]:
        # Those who were there first stay, or a crowd would seem to come and go.
        present = ((author, after[author]) for author in {**before, **after} if after.get(author))
        after = dict(islice(present, _MOST_ON_A_MESSAGE))
        if after != before:
            self._records[f"{_PREFIX}{conversation}:{id}"] = {"at": self._now, "by": after}
        return [
            Reaction(conversation, id, author, emoji, is_removal)
            for these, others, is_removal in ((before, after, True), (after, before, False))
            for author, emoji in these.items()
            if others.get(author) != emoji
        ]

    def _stored(self, conversation: str, id: MessageId) -> dict[str, str] | None:
        key = f"{_PREFIX}{conversation}:{id}"
        record = self._records.get(key) or self._state.get(key)
        return record and record["by"]

    def _author(self, conversation: str, claimed: str) -> str:
        """In a DM the other ship could name anybody."""
        ship, slash, _ = claimed.partition("/")
        return (conversation if is_dm(conversation) and ship != self._us else ship) + slash


def _message_id(conversation: str, top: str, reply: Json) -> MessageId:
    return MessageId(
        canonical_id(top, conversation), reply and canonical_id(reply["id"], conversation)
    )


def _emoji(react: Json) -> str:
    match react:
        case {"react": inner}:
            return _emoji(inner)
        case str(emoji) | {"any": str(emoji)}:
            return emoji[:_LONGEST_EMOJI]
    raise ValueError("a reaction has no emoji")
