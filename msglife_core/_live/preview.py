"""A message that shows an answer while it is being written."""

from collections.abc import Callable
from enum import StrEnum

import anyio
from attrs import evolve

from .._model.errors import InvalidMessage, StoreError
from .._model.failure import FailureKind
from .._model.intent import Role
from .._model.log import log
from .._model.message import Markdown, Message
from .._model.part import Part
from .._model.profile import Capability
from .._model.receipt import Status
from .._outbound.bell import Bell
from .._outbound.new_intents import new_intent, preview_removal
from .._outbound.render import Envelope, render, source_of
from .._outbound.submit import Outlet
from .._plugins.hookspecs import Suppress
from .._text.tail import tail
from .content import with_text

# Longer text is previewed by its end, so that an update costs the same however much came before.
_PREVIEWED_CHARACTERS = 8000
_SECONDS_BETWEEN_LOOKS = 0.1


class Phase(StrEnum):
    IDLE = "idle"
    PREVIEWING = "previewing"
    FINALIZING = "finalizing"
    FINALIZED = "finalized"
    CANCELLED = "cancelled"


class LivePreview:
    """Updates are coalesced: whenever the platform can take one, it gets the newest text."""

    def __init__(
        self, outlet: Outlet, conversation: str, key: str, envelope: Envelope, *, is_enabled: bool
    ) -> None:
        self.key = key
        self.phase = Phase.IDLE
        self._outlet = outlet
        self._conversation = conversation
        self._envelope = envelope
        self._is_enabled = is_enabled and not envelope.callback
        self._newest: Callable[[], Message] | None = None
        self._updates: anyio.CancelScope | None = None
        self._changed = Bell()
        self._has_drafts = False

    @property
    def may_exist(self) -> bool:
        """Whether a draft was stored, by this run or by one that a crash cut short."""
        dispatcher = self._outlet.dispatcher
        adopted = dispatcher and dispatcher.settler.previews.get(self._conversation, self.key)
        return self._has_drafts or bool(adopted)

    @property
    def can_finalize_in_place(self) -> bool:
        dispatcher = self._outlet.dispatcher
        stored = dispatcher and dispatcher.settler.previews.get(self._conversation, self.key)
        return bool(stored and stored.message_id and stored.can_finalize_in_place)

    def update(self, newest: Callable[[], Message]) -> None:
        """Returns at once. Where there can be no preview, nothing is shown."""
        self._newest = newest
        if self._updates:
            self._changed.ring()
        elif self._is_possible():
            self.phase = Phase.PREVIEWING
            self._updates = anyio.CancelScope()
            self._outlet.services.tasks.start_soon(self._keep_showing, self._updates)

    def stop(self, phase: Phase) -> None:
        self.phase = phase
        if self._updates:
            self._updates.cancel()
            self._updates = None

    def hand_to_final(self) -> str | None:
        """Stop updating, and return the key by which the final takes the preview's place."""
        self.stop(Phase.FINALIZING)
        return self.key if self.may_exist else None

    def finalized(self) -> None:
        self.phase, self._has_drafts = Phase.FINALIZED, False

    async def remove(self) -> None:
        self.stop(Phase.CANCELLED)
        if self.may_exist:
            self._has_drafts = False
            account, now = self._outlet.account.name, self._outlet.services.clock.now()
            removal = preview_removal(account, self._conversation, now, key=self.key)
            try:
                await self._outlet.submit(removal)
            except StoreError:
                # Without a dispatcher, the next owner finds the preview orphaned.
                if dispatcher := self._outlet.dispatcher:
                    dispatcher.owner.tasks.start_soon(dispatcher.insist_on, removal)

    def _is_possible(self) -> bool:
        if not self._is_enabled or not self._outlet.dispatcher:
            return False
        return Capability.PREVIEW in self._outlet.account.channel.capabilities_in(
            self._conversation
        )

    async def _keep_showing(self, scope: anyio.CancelScope) -> None:
        clock, profile = self._outlet.services.clock, self._outlet.account.channel.profile
        shown = None
        with scope:
            while (dispatcher := self._outlet.dispatcher) and not scope.cancel_called:
                stored = dispatcher.settler.previews.get(self._conversation, self.key)
                if stored and stored.is_stopped:
                    return
                if not dispatcher.takes_draft(self._conversation, self.key):
                    await clock.sleep(_SECONDS_BETWEEN_LOOKS)
                    continue
                rings = self._changed.rings
                try:
                    draft = await self._draft()
                    if scope.cancel_called:
                        return
                    is_current = draft in (None, shown) or await self._show(draft)
                except StoreError:
                    is_current = False
                except Exception:
                    log.exception("A preview was stopped; its final is not affected.")
                    return
                if draft and draft != shown:
                    shown = draft if is_current else None
                    await clock.sleep(profile.preview_interval)
                else:
                    await clock.sleep(min(profile.preview_interval, _SECONDS_BETWEEN_LOOKS))
                if is_current:
                    await self._changed.wait(rings)

    async def _draft(self) -> Part | None:
        assert self._newest
        account, observers = self._outlet.account, self._outlet.services.observers
        whole = self._newest()
        # Everything else waits for the final.
        message = Message(
            whole.text,
            reply_to=whole.reply_to,
            thread=whole.thread,
            silent=whole.silent,
            metadata=whole.metadata,
        )
        try:
            to = f"{account.name}:{self._conversation}"
            message = await observers.message_sending(to, message, is_preview=True)
            is_markdown = isinstance(message.text, Markdown)
            end = tail(source_of(message), _PREVIEWED_CHARACTERS, markdown=is_markdown)
            payload = (with_text(message, end), ())
            parts = render(
                account, self._conversation, [payload], self._envelope, room_for_mark=False
            )
        except (Suppress, InvalidMessage):
            return None
        return evolve(parts[-1], serial=0, reply_to=parts[0].reply_to)

    async def _show(self, draft: Part | None) -> bool:
        """Whether there is no point in offering the same draft again."""
        assert draft
        self._has_drafts = True
        account, now = self._outlet.account, self._outlet.services.clock.now()
        intent = new_intent(
            account.name, self._conversation, (draft,), now, role=Role.DRAFT, preview=self.key
        )
        result = await self._outlet.submit(intent, wait=account.channel.profile.call_timeout)
        is_refused = result.failure and result.failure.kind is FailureKind.INVALID_PAYLOAD
        return result.status is Status.SENT or bool(is_refused)
