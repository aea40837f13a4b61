"""A step for each capability that a channel can declare."""

import base64
import itertools
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

import anyio
from attrs import frozen

from .. import Attachment, Button, Markdown, Message, MsglifeError, Poll
from ..sdk import Call, Capability, Json, MediaMode, NotSent, Sent, Unresolved
from ._account import CheckedAccount
from ._chat import Chat
from ._outcomes import OWNED_ELSEWHERE, Failed, Skipped

Step: TypeAlias = Callable[[], Awaitable[str | None]]
"""Returns a remark, if it has one, or raises `Failed` or `Skipped`."""

_GREEN_SQUARE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEUuoEPUe/rzAAAA"
    "D0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC"
)
_SECONDS_BETWEEN_LOOKS = 0.05


@frozen
class Samples:
    """What only the person can supply, since it depends on the platform or the chat."""

    attachment: str | None
    thread: str | None
    native: Mapping[str, Json]


class Steps:
    """The later ones act on the message that `text` sent."""

    def __init__(
        self, account: CheckedAccount, chat: Chat, samples: Samples, timeout: float
    ) -> None:
        self._account = account
        self._watch = account.watch
        self._mark = account.watch.mark
        self._chat = chat
        self._samples = samples
        self._timeout = timeout
        self._first = ""

    def after_text(self) -> dict[Capability, Step]:
        return {
            Capability.BATCH: self._batch,
            Capability.SILENT: lambda: self._send("this notifies nobody", silent=True),
            Capability.REPLY_TO: lambda: self._send("a reply", reply_to=self._first),
            Capability.NATIVE_QUOTE: self._quote,
            Capability.THREAD: self._thread,
            Capability.MEDIA: self._media,
            Capability.POLL: self._poll,
            Capability.BUTTONS: self._buttons,
            Capability.PAYLOAD: self._native,
            Capability.ORIGIN_TAG: self._origin_tag,
            Capability.EDIT: self._edit,
            Capability.REACT: self._react,
            Capability.TYPING: self._typing,
            Capability.PREVIEW: self._preview,
            Capability.RECONCILE_UNKNOWN_SEND: self._look_up,
        }

    async def text(self) -> None:
        words = f"{self._mark} **bold**, _italic_, `a < b && c`, and Grüße 世界 🙂"
        self._first = (await self._chat.send(Markdown(words))).receipt.primary_id or ""

    async def _send(self, words: str, **more: Any) -> None:
        await self._chat.send(Message(f"{self._mark} {words}", **more))

    async def _batch(self) -> None:
        await self._chat.send([f"{self._mark} first of two", f"{self._mark} second of two"])

    async def _quote(self) -> None:
        await self._send("a quote", reply_to=self._first, quote=self._watch.code)

    async def _thread(self) -> None:
        if not (self._samples.thread or self._account.profile.follow_threads):
            raise Skipped("No message starts a thread here; name one with --thread.")
        await self._send("in a thread", thread=self._samples.thread or self._first)

    async def _media(self) -> None:
        mode, options = self._account.profile.media_mode, self._account.options
        can_serve_it = mode is MediaMode.LINK and options.public_url and options.listen
        if not (self._samples.attachment or mode is MediaMode.UPLOAD or can_serve_it):
            raise Skipped("The platform takes a link; give one with --attach.")
        picture = self._samples.attachment or Attachment(_GREEN_SQUARE, name="check.png")
        await self._send("an attachment", attachments=[picture])

    async def _poll(self) -> None:
        await self._chat.send(Message(poll=Poll(f"{self._mark} a poll", ["One", "Two"])))

    async def _buttons(self) -> None:
        await self._send("a button", buttons=[Button("Example", url="https://example.org")])

    async def _native(self) -> None:
        if not self._samples.native:
            raise Skipped("Give the platform's own options with --native.")
        await self._send("native options", native=self._samples.native)

    async def _origin_tag(self) -> None:
        self._require_ownership()
        self._watch.tags_origin = True
        try:
            await self._send("with a hidden tag")
        finally:
            self._watch.tags_origin = False

    async def _edit(self) -> None:
        id = (await self._chat.send(f"{self._mark} not yet edited")).receipt.primary_id or ""
        await self._chat.do(lambda sending: sending.edit(id, f"{self._mark} edited"))

    async def _react(self) -> None:
        await self._chat.do(lambda sending: sending.react(self._first, "👍"))

    async def _typing(self) -> None:
        self._require_ownership()
        with anyio.fail_after(self._timeout):
            await self._account.show_typing()

    async def _preview(self) -> None:
        self._require_ownership()
        async with self._chat.sending() as sending:
            for words in ("an answer", "an answer that grows"):
                draft = f"{self._mark} {words}"
                await sending.preview_update(draft)
                with anyio.fail_after(self._timeout):
                    while not self._watch.has_shown(draft):
                        await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
            final = f"{self._mark} an answer that has grown"
            await self._chat.finish(sending, lambda sending: sending.send(final))

    async def _look_up(self) -> None:
        """Before the receipt is stored, as after a crash, but with no risk of a second copy."""
        self._require_ownership()
        trouble: str | None = "Another process sent it."

        async def ask_until_found(call: Call, sent: Sent) -> None:
            nonlocal trouble
            trouble = "The platform did not answer in time."
            with asking:
                for asks in itertools.count():
                    if not (trouble := await self._trouble_finding(call, sent)):
                        break
                    await anyio.sleep(0.5 * 2**asks)

        asking = anyio.CancelScope(deadline=anyio.current_time() + self._timeout / 2)
        self._watch.before_receipt = ask_until_found
        try:
            await self._send("to be looked up")
        finally:
            self._watch.before_receipt = None
            asking.cancel()
        if trouble:
            raise Failed(trouble)

    async def _trouble_finding(self, call: Call, sent: Sent) -> str | None:
        try:
            verdict = await self._account.look_up(call)
        except MsglifeError as error:
            verdict = Unresolved(str(error))
        match verdict:
            case Sent(ids):
                return None if ids == sent.ids else "Another message was taken for it."
            case NotSent(detail):
                return f"It was sent, but is said to be absent: {detail}."
            case Unresolved(detail):
                return f"It was not found: {detail}."
        return "The channel gave no verdict."

    def _require_ownership(self) -> None:
        if not self._account.is_owned_here:
            raise Skipped(OWNED_ELSEWHERE)
