"""Doing, as an account's owner, what its turns and previews request, in any process."""

import math
from collections.abc import Awaitable
from typing import assert_never

from .._model.errors import MsglifeError
from .._model.event import Event, Media
from .._model.jsontype import Json
from .._model.log import log
from .._model.part import File, Operation
from .._model.profile import Capability
from .._model.requests import (
    Ack,
    FetchMedia,
    LeaveAck,
    Nack,
    Request,
    SetStatus,
    ShowDraft,
    ShowToast,
    ShowTyping,
)
from .._outbound.limits import Permit
from .._outbound.owned import OwnedOutbox
from .._outbound.relay import request_in
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._plugins.lifecycle import Lifecycle
from .._rules.outcomes import PERMANENT
from .._store import blobs, codec
from .._store.owned import OwnedStore
from .._store.signals import Signal
from .._store.state import Kind
from .._store.store import Store
from .acks import AckBook
from .toasts import Toaster

_RESPONSES_KEPT = 60


class Performer:
    """Performs requests. A call such as typing is left out if it cannot go at once."""

    def __init__(
        self,
        channel: Channel,
        context: Context,
        store: Store,
        owned_store: OwnedStore,
        lifecycle: Lifecycle,
        outbox: OwnedOutbox,
        acks: AckBook,
    ) -> None:
        self.toaster = Toaster(channel, context, outbox.limits, outbox.tasks)
        self._channel = channel
        self._context = context
        self._store = store
        self._owned_store = owned_store
        self._responses = owned_store.cache[Kind.RESPONSE]
        self._lifecycle = lifecycle
        self._limits, self._tasks, self._show_draft = outbox.limits, outbox.tasks, outbox.show_draft
        self._acks = acks
        self._in_progress: set[str] = set()

    def take(self, signal: Signal) -> None:
        """Perform another process's request, once however often it is repeated."""
        request, key = request_in(signal)
        if key is None:
            self._tasks.start(self.perform(request))
        elif key not in self._in_progress and key not in self._responses:
            self._in_progress.add(key)
            self._tasks.start(self._respond(request, key))

    def note_stop(self, press: Event) -> None:
        """Remove a status that a crash has left, and that no run's end will remove."""
        # A press that names a draft may be for an earlier turn than the one that runs.
        if Capability.AGENT_STATUS in self._channel.capabilities and not press.text:
            self._tasks.start(self._set_status(press, is_working=False))

    async def perform(self, request: Request) -> Json:
        match request:
            case ShowTyping(conversation, thread):
                await self._show_typing(conversation, thread)
            case SetStatus(event, is_working):
                return await self._set_status(event, is_working)
            case ShowToast(click, ""):
                self.toaster.end_wait(click)
            case ShowToast(click, text):
                return await self.toaster.toast(click, text)
            case ShowDraft(draft):
                return await self._show_draft(draft)
            case FetchMedia(media):
                return await self._fetch(media)
            case Ack(identities):
                await self._acks.ack(identities)
            case Nack(identities, why):
                return await self._acks.nack(identities, MsglifeError(why))
            case LeaveAck(identities):
                self._acks.forget(identities)
            case _:
                assert_never(request)
        return None

    async def _respond(self, request: Request, key: str) -> None:
        try:
            response = await self.perform(request)
        finally:
            self._in_progress.remove(key)
        expires_at = self._context.clock.now() + _RESPONSES_KEPT
        self._responses.put(key, [response], expires_at=expires_at)
        await self._owned_store.write_until_committed(lambda tx: tx.announce())

    async def _show_typing(self, conversation: str, thread: str | None) -> None:
        permit = self._limits.ask(Operation.TYPING, conversation, spare=True)
        if not isinstance(permit, Permit):
            return
        self._limits.use(permit)
        try:
            await self._channel.typing(conversation, thread, self._context)
        except HookFailed as failed:
            self._limits.apply_failure(failed.failure, conversation)
        finally:
            self._limits.release(permit)

    async def _set_status(self, event: Event, is_working: bool) -> bool:
        permit = self._limits.ask(None, event.conversation)
        if not isinstance(permit, Permit):
            return False
        try:
            await self._channel.agent_status(event, is_working, self._context)
        except HookFailed as failed:
            log.debug("The status in %s is not changed: %s", event.conversation, failed)
            return failed.failure.kind in PERMANENT
        finally:
            self._limits.release(permit)
        return True

    async def _fetch(self, media: Media) -> Json:
        channel, clock, lifecycle = self._channel, self._context.clock, self._lifecycle

        def copy() -> Awaitable[tuple[str, int]]:
            return blobs.keep(self._store, channel.fetch_media(media, self._context), clock.now())

        lifecycle.want()
        await lifecycle.changed.until(lambda: lifecycle.is_open)
        try:
            blob, size = await channel.guard.run(clock, math.inf, copy)
        except HookFailed as failed:
            return {"failure": codec.dump(failed.failure)}
        return {"file": codec.dump(File(media.name, media.kind, media.media_type, size, blob))}
