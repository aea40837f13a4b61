"""The previewer that shows a platform's own drafts, which are no messages and need no store."""

import asyncio
import math
import secrets
from contextlib import suppress
from contextvars import copy_context
from enum import StrEnum, auto
from typing import Protocol

from .._model.errors import StoreError
from .._model.part import Draft, Operation, Part
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks
from .editing import SECONDS_BETWEEN_OFFERS, DraftOutbox, EditingPreviewer

_LARGEST_ID = 2**31 - 1
_LONGEST_WAIT_FOR_A_DRAFT = 2


class Showing(StrEnum):
    """What became of one draft."""

    SHOWN = auto()
    FAILED = auto()
    """A later one may show."""
    REFUSED = auto()
    """This conversation takes none."""


class NativeDraftOutbox(DraftOutbox, Protocol):
    """What a native previewer needs of an account's outbox."""

    async def show_draft(self, draft: Draft) -> Showing: ...


class NativePreviewer:
    """Once a draft is refused, `editing` takes over. Each draft is whole, so no word is lost.

    Args:
        turn: The one that the draft's stop button would interrupt.
    """

    def __init__(
        self,
        outbox: NativeDraftOutbox,
        editing: EditingPreviewer,
        conversation: str,
        turn: int | None,
        clock: Clock,
        lasts: float,
    ) -> None:
        self._outbox = outbox
        self._editing = editing
        self._conversation = conversation
        self._turn = turn
        self._id = turn
        self._clock = clock
        self._lasts = lasts
        self._is_editing = False
        self._call: asyncio.Task[Showing] | None = None

    @property
    def tasks(self) -> Tasks | None:
        return self._editing.tasks

    @property
    def can_finalize_in_place(self) -> bool:
        return self._editing.can_finalize_in_place

    @property
    def lasts(self) -> float:
        return math.inf if self._is_editing else self._lasts

    async def ready(self) -> bool:
        # An earlier run may have left a message, which must be taken over.
        self._is_editing = self._is_editing or await self._editing.may_exist()
        while not self._is_editing:
            with suppress(StoreError):
                if await self._outbox.takes_draft(self._conversation, Operation.DRAFT):
                    return True
            await self._clock.sleep(SECONDS_BETWEEN_OFFERS)
        return await self._editing.ready()

    async def update(self, draft: Part) -> bool:
        if not self._is_editing and (tasks := self.tasks):
            self._id = self._id or 1 + secrets.randbelow(_LARGEST_ID)
            whole = Draft(self._id, self._conversation, draft, can_stop=self._turn is not None)
            # A request that is cut could still land, and then stand under the final.
            self._call = tasks.start(self._outbox.show_draft(whole), copy_context())
            showing = await asyncio.shield(self._call)
            if showing is not Showing.REFUSED:
                return showing is Showing.SHOWN
            self._is_editing = True
        return await self._editing.ready() and await self._editing.update(draft)

    open = update

    async def finish(self) -> str | None:
        if self._call and not self._call.done():
            with self._clock.timeout(_LONGEST_WAIT_FOR_A_DRAFT):
                await asyncio.wait([self._call])
            self._call = None
        return await self._editing.finish()

    async def abort(self) -> None:
        """A draft goes by itself."""
        await self._editing.abort()
