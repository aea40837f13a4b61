"""Reading the Messages database through imsg."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

import anyio
from attrs import frozen

from msglife_core.sdk import FailureKind, Json, not_posted

from . import errors
from .client import Imsg
from .handles import conversation_of
from .rows import Mark, Row
from .settings import Settings

T = TypeVar("T")

_PAGE = 500
_CHATS_LISTED = 5000
_RECENT = 200


@frozen
class Chat:
    """A chat, as imsg's methods name it."""

    id: int
    guid: str


@frozen
class SendStatus:
    """How a message travelled. imsg gives this for received ones too."""

    guid: str
    """As the database spells it."""
    state: str
    """`pending`, `sent`, `delivered` or `failed`."""
    error: int
    service: str | None


class Database:
    """Finds rows and chats, and passes over those that are garbled."""

    def __init__(self, imsg: Imsg, settings: Settings) -> None:
        self._imsg = imsg
        self._settings = settings
        self._chats: dict[str, Chat] = {}
        self._end = Mark()

    def parse(self, wire: Json) -> Row:
        row = Row.parse(wire, self._settings.region)
        match wire:
            case {"chat_id": int(id), "chat_guid": str(guid)} if row.conversation and id and guid:
                self._chats[row.conversation] = Chat(id, guid)
        return row

    async def chat(self, conversation: str) -> Chat | None:
        """The chat in which this conversation was last active, if it has begun."""
        if conversation not in self._chats:
            for chat in (await self._imsg.call("chats.list", limit=_CHATS_LISTED))["chats"]:
                match chat:
                    case {"id": int(id), "guid": str(guid), "identifier": str(identifier)}:
                        is_group, region = bool(chat.get("is_group")), self._settings.region
                        name = conversation_of(identifier, is_group=is_group, region=region)
                        self._chats.setdefault(name, Chat(id, guid))
        return self._chats.get(conversation)

    async def existing_chat(self, conversation: str) -> Chat:
        if chat := await self.chat(conversation):
            return chat
        detail = f"Messages has no chat {conversation}. `imsg chats` on the Mac lists them."
        raise not_posted(detail, FailureKind.NOT_FOUND)

    async def own_rows(self, conversation: str, after: Mark) -> list[Row]:
        """What this account wrote to the conversation, or to no chat at all, since the mark."""
        rows = []
        async for wire in self._after(after.rowid):
            if row := self._parse_if_readable(wire):
                rows.append(row)
            elif self._could_be_own(wire, conversation):
                raise not_posted(errors.GARBLED_ROW)
        own = (row for row in rows if row.is_from_me and not row.is_tapback)
        return [row for row in own if row.conversation in (conversation, None)]

    async def marks_after(self, rowid: int, *, limit: int = _PAGE) -> AsyncIterator[Mark]:
        async for wire in self._after(rowid, limit):
            row = self._parse_if_readable(wire)
            if mark := row.mark if row else Mark.undated(wire):
                yield mark

    async def latest(self, chat: Chat) -> list[Row]:
        history = await self._imsg.call(
            "messages.history", chat_id=chat.id, limit=_RECENT, attachments=True
        )
        return list(filter(None, map(self._parse_if_readable, history["messages"])))

    async def recent(self, chat: Chat, guid: str) -> Row | None:
        """The message, if it is among the chat's latest."""
        rows = await self.latest(chat)
        return next((row for row in rows if row.guid.lower() == guid.lower()), None)

    async def row_at(self, mark: Mark) -> Row | None:
        """The marked row as it is now, unless it has left its place."""
        return self._parse_if_readable(await self._wire_at(mark))

    async def holds(self, mark: Mark) -> bool:
        """Whether the marked row is in its place. If not, row numbers may mean other rows."""
        return not mark.guid or await self._wire_at(mark) is not None

    async def end(self) -> Mark:
        """The last row. Usually one call, which reads on from the previous answer."""
        marks = []
        if self._end.guid:
            marks = [mark async for mark in self.marks_after(self._end.rowid - 1)]
        if marks[:1] != [self._end]:
            self._chats.clear()
            marks = [mark async for mark in self.marks_after(await self._near_the_end())]
        self._end = marks[-1] if marks else Mark()
        return self._end

    async def status(self, guid: str) -> SendStatus | None:
        """None if there is no such row, which imsg reports as `pending`."""
        # Versions of imsg differ in the case that they give an attempt's id.
        for spelling in dict.fromkeys((guid, guid.upper(), guid.lower())):
            answer = await self._imsg.call("message.send_status", guid=spelling)
            if fields := answer.get("status_fields"):
                spelt, service = answer.get("guid", spelling), answer.get("service")
                return SendStatus(spelt, answer["send_state"], fields.get("error", 0), service)
        return None

    async def wait_for(self, look: Callable[[], Awaitable[T | None]]) -> T | None:
        """Look until there is an answer, for as long as Messages may take to write a row."""
        deadline = anyio.current_time() + self._settings.confirm_timeout
        pause = 0.01
        while (found := await look()) is None and anyio.current_time() < deadline:
            await anyio.sleep(pause)
            pause = min(2 * pause, 0.25)
        return found

    async def _near_the_end(self) -> int:
        """A number with a row after it, and under a page more. No method gives the last."""

        async def has_rows_after(rowid: int) -> bool:
            return await anext(self.marks_after(rowid, limit=1), None) is not None

        low, high = 0, _PAGE
        while await has_rows_after(high):
            low, high = high, 4 * high
        while high - low > _PAGE:
            middle = (low + high) // 2
            low, high = (middle, high) if await has_rows_after(middle) else (low, middle)
        return low

    def _parse_if_readable(self, wire: Json) -> Row | None:
        """Receiving records a row that cannot be read, so everything else can pass over it."""
        try:
            return self.parse(wire)
        except Exception:
            return None

    def _could_be_own(self, garbled: Json, conversation: str) -> bool:
        match garbled:
            case {"is_from_me": False}:
                return False
            case {"chat_identifier": str(identifier), "is_group": bool(is_group)} if identifier:
                region = self._settings.region
                return conversation_of(identifier, is_group=is_group, region=region) == conversation
        return True

    async def _wire_at(self, mark: Mark) -> Json:
        page = await self._page(mark.rowid - 1, 1)
        return next((wire for wire in page["messages"] if Mark.undated(wire) == mark), None)

    async def _after(self, rowid: int, limit: int = _PAGE) -> AsyncIterator[Json]:
        has_more = True
        while has_more:
            page = await self._page(rowid, limit)
            for wire in page["messages"]:
                yield wire
            # A page can be empty and not the last, when imsg hides all of its rows.
            rowid, has_more = page["next_rowid"], page["has_more"]

    async def _page(self, rowid: int, limit: int) -> Json:
        # With tapbacks, as the watch has them, since its cursor can rest on one.
        return await self._imsg.call(
            "messages.after",
            since_rowid=rowid,
            limit=limit,
            attachments=True,
            include_reactions=True,
        )
