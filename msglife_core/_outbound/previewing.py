"""What previews need of an account, whether or not this process owns it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count

from .._model.errors import StoreError
from .._model.intent import Intent, Role
from .._model.options import Priority
from .._model.part import Draft, Operation, Part
from .._model.profile import Capability
from .._model.receipt import Result, Status
from .._model.requests import ShowDraft
from .._plugins.account import Account
from .._previews import book
from .._previews.book import Preview
from .._previews.native import Showing
from .._runtime.clock import Clock
from .._runtime.retrying import back_off
from .._runtime.slot import Slot
from .._runtime.tasks import Tasks
from .._store import intents, outbox
from .._store.outbox import NewIntent
from .._store.store import Store
from .new_intents import new_intent, preview_removal
from .owned import OwnedOutbox
from .relay import Relay

# A draft expires soon, since its writer may have ended and would then never remove the preview.
_DRAFT_TTL = 30


class PreviewOutbox:
    """A `NativeDraftOutbox`. Its drafts are stored by their writer, and so before its final."""

    def __init__(
        self,
        account: Account,
        submit: Callable[..., Awaitable[Result]],
        owned: Slot[OwnedOutbox],
        relay: Relay,
        store: Store,
        clock: Clock,
        tasks: Tasks,
    ) -> None:
        self._name, self._channel = account.name, account.channel
        self._submit = submit
        self._owned = owned
        self._relay = relay
        self._store = store
        self._clock = clock
        self._tasks = tasks

    def preview_tasks(self, conversation: str) -> Tasks | None:
        can_show = Capability.PREVIEW in self._channel.capabilities_in(conversation)
        return self._tasks if can_show else None

    def remembered(self, conversation: str, key: str) -> Preview | None:
        return self._owned.value.previews.get(conversation, key) if self._owned.value else None

    async def look_up(self, conversation: str, key: str) -> Preview | None:
        if self._owned.value:
            return self.remembered(conversation, key)
        return await self._store.read(partial(book.stored, self._name, conversation, key))

    async def takes_draft(self, conversation: str, operation: Operation) -> bool:
        if owned := self._owned.value:
            return owned.takes_draft(conversation, operation)
        # The owner drops a draft that cannot go at once, and it is then offered again.
        return await self._store.database.is_owned(self._name)

    async def send_draft(self, conversation: str, key: str, part: Part, priority: Priority) -> bool:
        now, patience = self._clock.now(), self._channel.profile.call_timeout
        draft = new_intent(
            self._name,
            conversation,
            (part,),
            now,
            expires_at=now + _DRAFT_TTL,
            role=Role.DRAFT,
            preview=key,
            priority=priority,
        )
        result = await self._submit(draft, wait=patience if self._owned.value else None)
        if result.status is Status.QUEUED and not self._owned.value:
            await self._until_removed(draft, patience)
        preview = await self.look_up(conversation, key)
        return preview is not None and preview.drafted_at == now

    async def show_draft(self, draft: Draft) -> Showing:
        response = await self._relay.ask(ShowDraft(draft), self._channel.profile.call_timeout)
        return Showing(response or Showing.FAILED)

    async def remove_preview(self, conversation: str, key: str, priority: Priority) -> None:
        now = self._clock.now()
        removal = preview_removal(self._name, conversation, now, key=key, priority=priority)
        try:
            await self._submit(removal)
        except StoreError:
            self._tasks.start(self._store_eventually(removal))

    async def _store_eventually(self, removal: Intent) -> None:
        """A removal does no harm twice, so it needs no lease, and outlasts a change of owner."""
        for failures in count(1):
            await back_off(self._clock, failures, first=0.1, longest=5)
            with suppress(StoreError):
                insert = outbox.insert(NewIntent(removal, signals_owner=True))
                await self._store.write_for_owner(insert)
                return

    async def _until_removed(self, draft: Intent, patience: float) -> None:
        """A draft that has settled leaves no row, and so no result."""
        with self._clock.timeout(patience):
            await self._store.watch(lambda tx: intents.by_id(tx, draft.id) is None)
