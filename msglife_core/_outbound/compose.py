"""From what a caller wrote to parts: streams, observers, attachments, and then `render`."""

import re
import secrets
from collections.abc import Callable, Sequence
from functools import partial

import anyio
from attrs import evolve, field

from .._model.errors import InvalidMessage
from .._model.message import Attachment, Markdown, Message
from .._model.options import OnUnknown
from .._model.part import File, Part
from .._model.richtext import Span, Style
from .._model.value import value
from .._plugins.account import Account
from .._plugins.context import Context
from .._plugins.hookspecs import Suppress
from .._plugins.observers import Observers
from .._rules.capabilities import needs
from .._store import blobs
from .._store.store import Store
from .._text.clean import clean
from .._text.tail import tail
from . import attachments
from .content import read_stream, stream_in, with_text
from .options import Policy
from .render import Envelope, check_length, render, require, source_of

# Beyond this, parsing and splitting could hold up the event loop noticeably.
_CHARACTERS_RENDERED_INLINE = 4096
_HUGE_TEXT = 50_000
# Longer text is previewed by its end, so that an update costs the same however much came before.
_PREVIEWED_CHARACTERS = 8000
_SECONDS_FILES_ARE_RESERVED = 2 * 24 * 60 * 60


@value
class Rendered:
    """Content that has passed the observers and is split into parts. If suppressed, it has none."""

    parts: tuple[Part, ...]
    messages: tuple[Message, ...] = field(repr=False)
    """As the caller wrote them, with streams read."""
    sources: tuple[tuple[File, Attachment], ...] = field(default=(), repr=False)
    """Where each file came from."""


class Parsers:
    """One thread for long texts, and one for huge ones. More would starve the event loop."""

    def __init__(self) -> None:
        self._for_long, self._for_huge = anyio.CapacityLimiter(1), anyio.CapacityLimiter(1)

    async def run(self, parse: Callable[[], tuple[Part, ...]], characters: int) -> tuple[Part, ...]:
        limiter = self._for_huge if characters > _HUGE_TEXT else self._for_long
        return await anyio.to_thread.run_sync(parse, limiter=limiter)


class Composer:
    """Renders one account's messages.

    Args:
        parsers: Shared by the host.
    """

    def __init__(
        self,
        account: Account,
        context: Context,
        store: Store,
        observers: Observers,
        parsers: Parsers,
    ) -> None:
        self.is_observed = "message_sending" in observers.hooks
        self._account = account
        self._context = context
        self._store = store
        self._observers = observers
        self._parsers = parsers

    async def compose(
        self,
        conversation: str,
        given: Sequence[Message],
        policy: Policy,
        envelope: Envelope,
        *,
        on_growth: Callable[[Callable[[], Message]], None] | None = None,
        editing: str | None = None,
        is_observed: bool = False,
        kept: dict[int, File | None] | None = None,
    ) -> Rendered:
        """Make parts of the messages.

        Args:
            on_growth: Follows the first message's stream, which alone can replace a preview.
            is_observed: The observers have seen them already.
            kept: By `id`, attachments that are copied once for several calls, with their copies.
        """
        account, characters = self._account, 0
        written: list[Message] = []
        payloads: list[tuple[Message, tuple[File, ...]]] = []
        sources: list[tuple[File, Attachment]] = []
        for message in given:
            if stream := stream_in(message):
                require(account, conversation, needs(message))
                message = await read_stream(message, stream, None if written else on_growth)
            written.append(message)
            characters += len(source_of(message))
            check_length(characters)
            if self.is_observed and not is_observed:
                try:
                    message = await self.observe(conversation, message, is_preview=False)
                except Suppress:
                    continue
            files: tuple[File, ...] = ()
            if message.attachments:
                require(account, conversation, needs(message))
                files = tuple(
                    [await self._keep(each, policy, kept) for each in message.attachments]
                )
                sources += zip(files, message.attachments, strict=True)
            payloads.append((message, files))

        room = policy.on_unknown is OnUnknown.RESEND or policy.may_be_marked
        to_parts = partial(
            render, account, conversation, payloads, envelope, room_for_mark=room, editing=editing
        )
        if characters <= _CHARACTERS_RENDERED_INLINE:
            parts = to_parts()
        else:
            with self._context.clock.activity.working():
                parts = await self._parsers.run(to_parts, characters)
        return Rendered(parts, tuple(written), tuple(sources))

    async def draft(
        self, conversation: str, envelope: Envelope, text: Message | None, status: Message | None
    ) -> Part | None:
        """What a preview shows of the text so far, with a status line under it."""
        whole = _with_status(text, status) if text and status else text or status
        if whole is None:
            return None
        # Everything else waits for the final.
        message = Message(
            whole.text,
            reply_to=whole.reply_to,
            thread=whole.thread,
            silent=whole.silent,
            metadata=whole.metadata,
        )
        try:
            message = await self.observe(conversation, message, is_preview=True)
            is_markdown = isinstance(message.text, Markdown)
            end = tail(source_of(message), _PREVIEWED_CHARACTERS, markdown=is_markdown)
            payload = (with_text(message, end), ())
            parts = render(self._account, conversation, [payload], envelope, room_for_mark=False)
        except (Suppress, InvalidMessage):
            return None
        shown = parts[-1].text
        if status:
            start = shown.text.rfind("\n\n") + 2 if text and "\n\n" in shown.text else 0
            shown = evolve(shown, hints=(*shown.hints, Span(Style.STATUS, start, len(shown.text))))
        return evolve(parts[-1], text=shown, serial=0, reply_to=parts[0].reply_to)

    async def toast(self, conversation: str, text: str) -> str:
        """What the observers leave of a toast. Empty for nothing."""
        try:
            message = await self.observe(conversation, Message(text), is_preview=False)
        except Suppress:
            return ""
        return clean(source_of(message)).strip()

    async def reserve_files(self, rendered: Rendered) -> None:
        """Keep its files for a while after it is sent, since the caller may send it again."""
        name, until = self._account.name, self._context.clock.now() + _SECONDS_FILES_ARE_RESERVED
        for file, _ in rendered.sources:
            if file.blob:
                link = partial(blobs.add_link, token=secrets.token_hex(24), account=name, file=file)
                await self._store.write(partial(link, expires_at=until, once=True))

    async def with_files(self, rendered: Rendered, policy: Policy) -> Rendered:
        """The same, with its files copied into the store again if tidying has removed them."""
        files = [file for file, _ in rendered.sources]
        with policy.tolerating_store_errors():
            if not files or await self._store.read(lambda tx: blobs.holds_all(tx, files)):
                return rendered
        again = {file: await self._keep(source, policy) for file, source in rendered.sources}
        for file, copy in again.items():
            if copy.size != file.size:
                raise InvalidMessage(f"The attachment {file.name} has changed; render it again.")
        parts = (
            evolve(part, files=tuple(again[file] for file in part.files)) for part in rendered.parts
        )
        return evolve(rendered, parts=tuple(parts))

    async def observe(self, conversation: str, message: Message, *, is_preview: bool) -> Message:
        to = f"{self._account.name}:{conversation}"
        return await self._observers.message_sending(to, message, is_preview=is_preview)

    async def _keep(
        self, attachment: Attachment, policy: Policy, kept: dict[int, File | None] | None = None
    ) -> File:
        account, context = self._account, self._context
        copy = kept.get(id(attachment)) if kept else None
        with context.clock.activity.working():
            file = await attachments.keep(attachment, account, context, self._store, policy, copy)
        if kept and file.blob and id(attachment) in kept:
            kept[id(attachment)] = file
        return file


def _with_status(text: Message, status: Message) -> Message:
    line = source_of(status)
    if isinstance(text.text, Markdown) and not isinstance(status.text, Markdown):
        line = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", line)
    return with_text(text, f"{source_of(text)}\n\n{line}")
