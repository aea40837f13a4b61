"""The previewer that sends a message and edits it. Each draft is an intent like any other."""

import math
from typing import Protocol

from .._model.failure import FailureKind
from .._model.options import Priority
from .._model.part import Operation, Part
from .._model.receipt import Result, Status
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .book import Preview, PreviewBook

SECONDS_BETWEEN_OFFERS = 0.1


class DraftOutbox(Protocol):
    """What an editing previewer needs of an account's outbox."""

    @property
    def previews(self) -> PreviewBook | None:
        """None unless this process owns the account."""

    def preview_tasks(self, conversation: str) -> Tasks | None:
        """None if the conversation can have no preview from this process."""

    def takes_draft(self, conversation: str, operation: Operation) -> bool: ...

    async def send_draft(
        self, conversation: str, key: str, draft: Part, priority: Priority
    ) -> Result: ...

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
    ) -> None:
        self._outbox = outbox
        self._conversation = conversation
        self._key = key
        self._priority = priority
        self._clock = clock
        self._is_enabled = is_enabled
        self._has_drafts = False

    @property
    def tasks(self) -> Tasks | None:
        return self._outbox.preview_tasks(self._conversation) if self._is_enabled else None

    @property
    def can_finalize_in_place(self) -> bool:
        stored = self._stored()
        return bool(stored and stored.message_id and stored.can_finalize_in_place)

    async def ready(self) -> bool:
        while self._outbox.previews and not ((stored := self._stored()) and stored.is_stopped):
            operation = Operation.EDIT if stored and stored.message_id else Operation.SEND
            if self._outbox.takes_draft(self._conversation, operation):
                return True
            await self._clock.sleep(SECONDS_BETWEEN_OFFERS)
        return False

    async def update(self, draft: Part) -> bool:
        self._has_drafts = True
        result = await self._outbox.send_draft(self._conversation, self._key, draft, self._priority)
        is_refused = result.failure and result.failure.kind is FailureKind.INVALID_PAYLOAD
        return result.status is Status.SENT or bool(is_refused)

    open = update

    async def finish(self) -> str | None:
        return self._key if self.may_exist else None

    async def abort(self) -> None:
        if self.may_exist:
            self._has_drafts = False
            await self._outbox.remove_preview(self._conversation, self._key, self._priority)

    @property
    def may_exist(self) -> bool:
        """Whether a draft was stored, by this run or by one that a crash cut short."""
        return self._has_drafts or self._stored() is not None

    def _stored(self) -> Preview | None:
        previews = self._outbox.previews
        return previews.get(self._conversation, self._key) if previews else None
