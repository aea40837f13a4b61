"""Previews as Slack's streams.

A stream is a message, so core stores and cleans it up as it does any preview. Its `send` starts the
stream, and each `edit` appends. Whenever that cannot be done, the stream is stopped, and the
message is rewritten whole from then on. The final always is, so nothing rests on an append.
"""

import re
from collections import deque

from cachetools import FIFOCache

from msglife_core.sdk import (
    Call,
    Context,
    FailureKind,
    Json,
    PlatformError,
    Posted,
    Refusal,
    Sent,
)

from .client import Client
from .ids import is_direct
from .stream_text import StreamText, stream_text

# Slack allows about 20 starts and 20 stops a minute, and a final must not wait for its stop.
_STARTS_A_MINUTE = 15
_MOST_REMEMBERED = 1000
_LONGEST_MARKDOWN = 12_000
_LONGEST_STATUS = 256
_NOTHING = StreamText("", "")
# A stream that begins with no chunk takes none later.
_BLANK = [{"type": "markdown_text", "text": "\N{WORD JOINER}\n"}]


class Streams:
    """What each open stream shows. After a restart that is unknown, so it is only stopped."""

    def __init__(self, client: Client, context: Context) -> None:
        self._client = client
        self._context = context
        self._starts = deque[float](maxlen=_STARTS_A_MINUTE)
        self._shown = FIFOCache[tuple[str, str], StreamText | None](_MOST_REMEMBERED)
        """None while an append is in doubt."""

    async def start(self, call: Call, channel: str) -> Sent | None:
        """None, with nothing posted, if this preview is to be an ordinary message."""
        part, now = call.part, self._context.clock.monotonic()
        recipient = part.route or {}
        has_room = len(self._starts) < _STARTS_A_MINUTE or now - self._starts[0] > 60
        if not (has_room and part.thread and (recipient or is_direct(channel))):
            return None
        text = stream_text(part.text)
        if (chunks := _chunks(_NOTHING, text)) is None:
            return None
        self._starts.append(now)
        arguments = {
            "channel": channel,
            "thread_ts": part.thread,
            "chunks": chunks or _BLANK,
            **recipient,
        }
        try:
            answer = await self._client.read("chat.startStream", arguments)
        except PlatformError as error:
            if _is_refusal_of_streams(error):
                return None
            raise
        self._shown[channel, answer["ts"]] = text
        return Sent(answer["ts"])

    async def append(self, call: Call, channel: str) -> bool:
        """False if the message must be rewritten instead."""
        stream = channel, str(call.part.target)
        if not (shown := self._shown.get(stream)):
            return False
        text = stream_text(call.part.text)
        if shown.markdown.startswith(text.markdown):
            # More is held back than before.
            text = StreamText(shown.markdown, text.status)
        if (chunks := _chunks(shown, text)) is None:
            return False
        self._shown[stream] = None
        try:
            if chunks:
                arguments = {"channel": channel, "ts": stream[1], "chunks": chunks}
                await self._client.read("chat.appendStream", arguments)
        except PlatformError as error:
            if _is_refusal_of_streams(error):
                return False
            raise
        self._shown[stream] = text
        return True

    def is_open(self, channel: str, ts: str) -> bool:
        return (channel, ts) in self._shown

    async def stop(self, call: Call, channel: str, *, is_working: bool) -> None:
        """Slack changes no message that still streams. One that has ended already is no matter."""
        arguments = {"channel": channel, "ts": call.part.target}
        arguments |= {"session_status": "processing"} if is_working else {}
        try:
            await self._client.write("chat.stopStream", arguments)
        except Refusal as refusal:
            if refusal.failure.retry_after or not _is_refusal_of_streams(refusal):
                raise
        self._shown.pop((channel, str(call.part.target)), None)


def is_start_of(call: Call, message: Json) -> bool:
    """A start carries no marker, so it is known by its words."""
    text = stream_text(call.part.text)
    readings = map(_letters, (text.markdown, text.markdown + text.status))
    is_reply = message["ts"] != call.part.thread and "files" not in message
    return is_reply and _letters(message.get("text", "")) in readings


def _chunks(shown: StreamText, text: StreamText) -> list[Json] | None:
    """What turns one into the other. None if appending cannot."""
    if not text.markdown.startswith(shown.markdown):
        return None
    more = text.markdown.removeprefix(shown.markdown)
    if len(more) > _LONGEST_MARKDOWN:
        return None
    chunks = [{"type": "markdown_text", "text": more}] if more else []
    if text.status != shown.status:
        title = (text.status or shown.status)[:_LONGEST_STATUS]
        state = "in_progress" if text.status else "complete"
        chunks.append({"type": "task_update", "id": "status", "title": title, "status": state})
    return chunks


def _is_refusal_of_streams(error: PlatformError) -> bool:
    failure = error.failure
    is_refusal = isinstance(error, Refusal) or failure.kind is FailureKind.RATE_LIMIT
    return is_refusal and failure.posted is Posted.NO and failure.kind is not FailureKind.AUTH


def _letters(text: str) -> str:
    return re.sub(r"&\w+;|[\W_]", "", text)
