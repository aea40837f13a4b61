"""What `Host.sending` gives."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from types import TracebackType
from typing import Self

from .._model.errors import InvalidMessage, MsglifeError
from .._model.log import log
from .._model.message import Content, Markdown, Message
from .._model.receipt import Result, Status
from .._previews.stream import Phase
from .compose import Composer, Rendered
from .content import messages_in, whole_message
from .outgoing import Outgoing


class Sending:
    """One outbound message, step by step. Leaving the context commits it, or fails it."""

    def __init__(
        self, outgoing: Outgoing, composer: Composer, around: AbstractAsyncContextManager[None]
    ) -> None:
        self._outgoing = outgoing
        self._composer = composer
        self._around = around
        self._result: Result | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        await self._around.__aenter__()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if not self._is_closed:
                await (self.fail(error) if error else self.commit())
        finally:
            await self._around.__aexit__(None, None, None)

    @property
    def phase(self) -> Phase:
        """Of the live preview."""
        return self._outgoing.preview.phase if self._outgoing.preview else Phase.IDLE

    @property
    def can_finalize_in_place(self) -> bool:
        """Whether `send` would now edit the preview, rather than replace it."""
        preview = self._outgoing.preview
        return bool(preview and preview.previewer.can_finalize_in_place)

    async def render(self, content: Content) -> Rendered:
        """Read streams, run `message_sending`, keep attachments and split. No intent is stored."""
        self._check_open()
        rendered = await self._outgoing.render(messages_in(content))
        await self._composer.reserve_files(rendered)
        return rendered

    async def preview_update(self, text: str | Markdown | Message) -> None:
        """Show this text, in place of the last, as soon as the platform allows."""
        self._check_open()
        message = whole_message(text, "A preview")
        self._outgoing.live_preview().update(lambda: message)

    async def send(self, content: Content | Rendered) -> Result:
        """Store the message, as the final of the preview if there is one, and wait for it."""
        if isinstance(content, Rendered):
            rendered = await self._composer.with_files(content, self._outgoing.policy)
            return await self._take(lambda: self._outgoing.submit(rendered))
        return await self._take(lambda: self._outgoing.send(content))

    async def edit(self, message_id: str | int, content: str | Markdown | Message) -> Result:
        """Replace a message's text and buttons. Text that does not fit follows as new messages."""
        return await self._take(lambda: self._outgoing.edit(message_id, content))

    async def delete(self, message_id: str | int, *, thread: str | None = None) -> Result:
        """Remove a message."""
        return await self._take(lambda: self._outgoing.delete(message_id, thread))

    async def react(
        self, message_id: str | int, emoji: str, *, thread: str | None = None
    ) -> Result:
        """Put an emoji on a message."""
        return await self._take(lambda: self._outgoing.react(message_id, emoji, thread))

    async def commit(self) -> Result:
        """Finish: remove a preview that no `send` replaced, and return the last step's result."""
        self._is_closed = True
        await self._outgoing.remove_unfinished_preview()
        return self._result or Result(Status.SUPPRESSED, self._outgoing.to)

    async def fail(self, error: BaseException) -> None:
        """Give up: remove the preview. What `send` has stored is still delivered."""
        self._is_closed = True
        log.debug("A send to %s is given up after %s.", self._outgoing.to, type(error).__name__)
        await self._outgoing.remove_unfinished_preview()

    async def _take(self, step: Callable[[], Awaitable[Result]]) -> Result:
        self._check_open()
        if self._outgoing.policy.key and self._result and self._result.durable:
            raise InvalidMessage("A key names one message, so its context can store only one.")
        self._result = await step()
        return self._result

    def _check_open(self) -> None:
        if self._is_closed:
            raise MsglifeError("This sending context was already committed or failed.")
