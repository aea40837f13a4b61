"""The console's hooks."""

import sys
from collections.abc import AsyncIterator, Collection, Sequence
from typing import TextIO
from uuid import uuid4

import anyio.to_thread

from ..sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    FailureKind,
    File,
    Inbox,
    OnUnknown,
    PlatformError,
    Posted,
    Profile,
    Sender,
    Sent,
    hookimpl,
)
from . import buttons
from .buttons import Clickable
from .keyboard import Keyboard
from .screen import Screen

ME = "me"
"""The sender of every line of input, and its conversation."""
_QUESTION = "question-"


class ConsoleChannel:
    """Reads messages from `stdin`, one a line, and prints what is sent to `stdout`."""

    def __init__(self, *, stdin: TextIO | None = None, stdout: TextIO | None = None) -> None:
        self._keyboard = Keyboard(stdin or sys.stdin)
        self._screen = Screen(stdout or sys.stdout)
        self._unrecorded: list[Event] = []

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities=(Capability.TEXT, Capability.MEDIA, Capability.BUTTONS),
            fallbacks=(
                Capability.POLL,
                Capability.NATIVE_QUOTE,
                Capability.REPLY_TO,
                Capability.SILENT,
                Capability.THREAD,
            ),
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            # Output cannot be read back, so nothing could ever prove a message absent.
            on_unknown=OnUnknown.RESEND,
            captions=True,
            buttons_on_albums=True,
            calls_in_flight=1,
            lands_within=0,
            preview_interval=0.1,
            is_local=True,
        )

    @hookimpl
    def lacks(self) -> Collection[Capability]:
        return () if self._screen.is_live else (Capability.PREVIEW,)

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return True

    @hookimpl
    async def open(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self._screen.close()

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        id = _QUESTION + call.id if buttons.is_question(call.part) else call.id
        await self._show(call, context, id, call.body, *map(_describe, call.part.files))
        return Sent(id)

    @hookimpl
    async def edit(self, call: Call, context: Context) -> None:
        target = str(call.part.target)
        is_draft = call.is_preview or self._screen.has_draft(target)
        # A question is edited to show its answer, which the person has only just typed.
        if not target.startswith(_QUESTION):
            text = call.body if is_draft else f"(edited) {call.body}"
            await self._show(call, context, target, text)

    @hookimpl
    async def delete(self, call: Call, context: Context) -> None:
        target = str(call.part.target)
        is_draft = call.is_preview or self._screen.has_draft(target)
        await self._show(call, context, target, "" if is_draft else "(deleted a message)")

    @hookimpl
    async def react(self, call: Call, context: Context) -> None:
        await self._show(call, context, call.id, f"(reacted with {call.part.emoji})")

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        while True:
            # Input cannot be read twice, so what the journal refused is kept for the next call.
            if self._unrecorded:
                await inbox.accept(self._unrecorded)
                self._unrecorded = []
            lines = await self._keyboard.read_lines()
            if not lines:
                return
            now, as_meant = context.clock.now(), Clickable(context.state).as_meant
            self._unrecorded = [as_meant(_event(line, now)) for line in lines if line.strip()]

    async def _show(self, call: Call, context: Context, message_id: str, *lines: str) -> None:
        text = "\n".join(filter(None, lines))
        text = "\n\n".join(filter(None, (text, buttons.numbered(call.part))))
        # Before they are printed, since a script can answer at once.
        if text and call.conversation == ME and not call.is_preview:
            Clickable(context.state).note_shown(message_id, call.part)
        place = "/".join(filter(None, (call.conversation, call.part.thread)))
        if text and place != ME:
            text = f"[{place}] {text}"
        show = self._screen.draft if call.is_preview else self._screen.print
        try:
            # A full pipe or a paused terminal must not stall the other accounts.
            await anyio.to_thread.run_sync(show, message_id, text)
        except BrokenPipeError as error:
            detail = "nothing reads the console's output any more"
            raise PlatformError(FailureKind.PERMISSION, detail, posted=Posted.NO) from error


def _event(line: str, now: float) -> Event:
    id = uuid4().hex
    return Event(id=id, message_id=id, conversation=ME, sender=Sender(ME), text=line, sent_at=now)


def _describe(file: File) -> str:
    return f"({file.kind}: {file.name}, {file.size:,} bytes)"
