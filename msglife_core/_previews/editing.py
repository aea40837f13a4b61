"""The previewer that sends a message and edits it. Each draft is an intent like any other."""

import math
from contextlib import suppress
from typing import Protocol

from .._model.errors import StoreError
from .._model.options import Priority
from .._model.part import Operation, Part
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .book import Preview

SECONDS_BETWEEN_OFFERS = 0.1


class DraftOutbox(Protocol):
    """What an editing previewer needs of an account's outbox."""

    def preview_tasks(self, conversation: str) -> Tasks | None:
        """None if the conversation can have no preview."""

    def remembered(self, conversation: str, key: str) -> Preview | None:
        """Always None unless this process owns the account."""

    async def look_up(self, conversation: str, key: str) -> Preview | None: ...

    async def takes_draft(self, conversation: str, operation: Operation) -> bool: ...

    async def send_draft(self, conversation: str, key: str, part: Part, priority: Priority) -> bool:
        """False if it is worth offering the same one again."""

    async def remove_preview(self, conversation: str, key: str, priority: Priority) -> None: ...


class EditingPreviewer:
    """The `PreviewBook` decides whether each draft, and the final, is a send or an edit."""

    lasts = math.inf

    def __init__(
        self,
        outbox: DraftOutbox,
        conversation: str,
        key: str,
        priority: Priority,
        clock: Clock,
        *,
        is_enabled: bool,
        is_rerun: bool,
    ) -> None:
        self._outbox = outbox
        self._conversation = conversation
        self._key = key
        self._priority = priority
        self._clock = clock
        self._is_enabled = is_enabled
        self._is_rerun = is_rerun
        self._has_drafts = False

    @property
    def tasks(self) -> Tasks | None:
        return self._outbox.preview_tasks(self._conversation) if self._is_enabled else None

    @property
    def can_finalize_in_place(self) -> bool:
        stored = self._outbox.remembered(self._conversation, self._key)
        return bool(stored and stored.message_id and stored.can_finalize_in_place)

    async def ready(self) -> bool:
        while True:
            with suppress(StoreError):
                stored = await self._outbox.look_up(self._conversation, self._key)
                if stored and stored.is_stopped:
                    return False
                operation = Operation.EDIT if stored and stored.message_id else Operation.SEND
                if await self._outbox.takes_draft(self._conversation, operation):
                    return True
            await self._clock.sleep(SECONDS_BETWEEN_OFFERS)

    async def update(self, draft: Part) -> bool:
        self._has_drafts = True
        return await self._outbox.send_draft(self._conversation, self._key, draft, self._priority)

    open = update

    async def finish(self) -> str | None:
        return self._key if await self.may_exist() else None

    async def abort(self) -> None:
        if await self.may_exist():
            self._has_drafts = False
            await self._outbox.remove_preview(self._conversation, self._key, self._priority)

    async def may_exist(self) -> bool:
        """Whether a draft was stored, by this run or by one that a crash cut short."""
        if self._has_drafts or not self._is_rerun:
            return self._has_drafts
        try:
            return await self._outbox.look_up(self._conversation, self._key) is not None
        except StoreError:
            return True
