"""What a member's client would show, worked out from the events that the server gives them."""

from collections import defaultdict

import anyio

from msglife_core.sdk import Json
from msglife_core.sdk.simulator import ChatMessage, Chats

from ._user import User

_PAGE_SIZE = 500


class View:
    """Keeps `chats` as `reader` sees the rooms."""

    def __init__(self, chats: Chats, reader: User, bot: User, breaches: list[str]) -> None:
        self._breaches = breaches
        self._encrypted: set[str] = set()
        self._chats = chats
        self._reader = reader
        self._bot = bot
        self._positions: dict[str, dict[str, str]] = {}
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def refresh(self, room: str) -> None:
        async with self._locks[room]:
            while True:
                page = await self._reader.call(
                    "GET",
                    f"rooms/{room}/messages",
                    dir="f",
                    limit=_PAGE_SIZE,
                    **self._positions.get(room, {}),
                )
                for event in page["chunk"]:
                    await self._apply(room, await self._opened(room, event))
                if "end" in page:
                    self._positions[room] = {"from": page["end"]}
                if len(page["chunk"]) < _PAGE_SIZE:
                    return

    async def _opened(self, room: str, event: Json) -> Json:
        """Decrypted if need be. What the bot should not have posted is noted."""
        type, content, breach = event["type"], event["content"], None
        if type == "m.room.encryption":
            self._encrypted.add(room)
        elif type == "m.room.encrypted" and content and self._reader.nio:
            try:
                event = await self._reader.nio.decrypt(room, event)
            except ValueError as error:
                breach = f"cannot be decrypted: {error}"
            if "url" in event["content"]:
                breach = "has a file in the clear"
        elif room in self._encrypted and type in ("m.room.message", "m.reaction"):
            breach = "is in the clear"
        if breach and event["sender"] == self._bot.id:
            self._breaches.append(f"{event['event_id']} {breach}")
        return event

    async def _apply(self, room: str, event: Json) -> None:
        content = event["content"]
        relation = content.get("m.relates_to", {})
        target = self._chats.find(room, relation.get("event_id") or event.get("redacts", ""))
        match event["type"], relation.get("rel_type"):
            case "m.room.redaction", _ if target:
                target.deleted = True
            case "m.reaction", "m.annotation" if target:
                target.reactions.append(relation["key"])
            case "m.room.message", "m.replace":
                if target and target.sender == event["sender"]:
                    target.wire = content["m.new_content"]
                    target.edit(_words(target.wire))
                    target.pinged |= _pings(content)
            case "m.room.message", _ if content:
                self._chats.add(await self._message(room, event, relation))

    async def _message(self, room: str, event: Json, relation: Json) -> ChatMessage:
        content = event["content"]
        answered = {} if relation.get("is_falling_back") else relation.get("m.in_reply_to", {})
        files = []
        if content.get("file", content).get("url", "").startswith("mxc://localhost/"):
            name = content.get("filename", content["body"])
            files.append((name, await self._reader.download(content)))
        return ChatMessage(
            id=event["event_id"],
            conversation=room,
            sender=event["sender"],
            from_bot=event["sender"] == self._bot.id,
            at=event["origin_server_ts"] / 1000,
            text=_words(content),
            thread=relation["event_id"] if relation.get("rel_type") == "m.thread" else None,
            reply_to=answered.get("event_id"),
            silent=content["msgtype"] == "m.notice",
            pinged=_pings(content),
            mentioned=_mentioned(content),
            files=files,
            origin=content.get("dev.msglife.origin"),
            wire=content,
        )


def _words(content: Json) -> str:
    body: str = content["body"]
    has_file = "url" in content or "file" in content
    return "" if has_file and content.get("filename", body) == body else body


def _mentioned(content: Json) -> set[str]:
    mentions = content.get("m.mentions", {})
    return {*mentions.get("user_ids", ()), *(["@room"] if mentions.get("room") else [])}


def _pings(content: Json) -> bool:
    """By the default push rules, which search the body only if there is no `m.mentions`."""
    if "m.mentions" in content:
        return any(content["m.mentions"].values())
    return "@" in content["body"]
