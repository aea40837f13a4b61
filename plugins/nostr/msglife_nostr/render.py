"""From a part to a rumor."""

import json
import re

from msglife_core.sdk import Call, Context, InvalidMessage, Json, Operation, Part

from .addresses import to_hex
from .events import Kind, Rumor

OUR_TAG = "msglife"
"""`[OUR_TAG, the part's id, its origin if it has one]`. It is encrypted with the text."""

EVENT_ID = re.compile("[0-9a-f]{64}")
_STAMP = "stamp "
_SWEEP_EVERY = 600
# How far a person's clock may draw a reply into the future.
_MOST_SKEW = 300


def size_of(text: str) -> int:
    """Its bytes inside the rumor, which is JSON."""
    return len(json.dumps(text, ensure_ascii=False).encode()) - len('""')


def validate(part: Part) -> None:
    for id in (part.reply_to, part.target):
        if id is not None and not EVENT_ID.fullmatch(id):
            raise InvalidMessage("A Nostr message's id is 64 hex digits, in lower case.")


def to_rumor(call: Call, author: str, created_at: int, file: Json = None) -> Rumor:
    """`file` is the part's, as it was uploaded."""
    part = call.part
    # The part's id also keeps equal texts of the same second from being one event.
    tags = [["p", to_hex(call.conversation)], [OUR_TAG, call.id, *filter(None, [part.origin])]]
    if part.operation is Operation.DELETE:
        # The target may be of either kind.
        tags += [["e", str(part.target)], *(["k", str(k.value)] for k in (Kind.CHAT, Kind.FILE))]
        return Rumor(author, created_at, Kind.DELETION, tags, "")
    if part.reply_to:
        tags.append(["e", part.reply_to])
    if file:
        tags += map(list, sorted(file["tags"].items()))
        return Rumor(author, created_at, Kind.FILE, tags, file["url"])
    return Rumor(author, created_at, Kind.CHAT, tags, call.body)


class Stamps:
    """Clients order a chat by whole seconds, so each message gets a later one than the last."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._sweep_at = 0

    def next(self, call: Call) -> int:
        state, now = self._context.state, int(self._context.clock.now())
        if now >= self._sweep_at:
            self._sweep_at = now + _SWEEP_EVERY
            for key in [key for key in state if key.startswith(_STAMP)]:
                if state[key] < now - _SWEEP_EVERY:
                    del state[key]
        key = _STAMP + call.conversation
        asked_at = min(call.part.route or 0, now + _MOST_SKEW)
        stamp: int = max(now, state.get(key, 0) + 1, asked_at + 1)
        state[key] = stamp
        return stamp
