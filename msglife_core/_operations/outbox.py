"""Looking through outbound messages, and deciding what becomes of them."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import ClassVar, Unpack

import anyio
from attrs import evolve

from .._model.intent import Intent
from .._plugins.channel import Channel
from .._store import accounts, intents, outbox, repairs, search, signals
from .._store.intents import QUEUED, SCHEDULED, TROUBLED
from .._store.retention import HAS_NO_KEY, KEYS_KEPT
from .._store.search import Search
from .._store.work import Transaction
from . import actions
from .context import AdminContext
from .filters import Ages, check_names, choice, is_id, of_age
from .messages import describe_message
from .paging import OnProgress, Pager
from .records import Flushed, Page, Refused, StoredMessage, Tally

_HELD, _FAILED = f"{TROUBLED} AND state = 'held'", f"{TROUBLED} AND state = 'failed'"
_STATUSES = {
    "queued": (QUEUED, SCHEDULED),
    "scheduled": (SCHEDULED,),
    "sent": ("status = 'sent'",),
    "held": (_HELD,),
    "failed": (_FAILED,),
    **{
        status: (f"{TROUBLED} AND status = '{status}'",)
        for status in ("partial_failed", "unknown_after_send", "suppressed")
    },
}
_ANY, _UNSENT = ("true",), (QUEUED, SCHEDULED, TROUBLED)
_IS_MESSAGE = "role = 'message'"
# The same condition, spelt differently so that the planner cannot use the index of all history
# where a far smaller one would do.
_IS_UNSENT_MESSAGE = "role NOT IN ('draft', 'cleanup')"
_SECONDS_BETWEEN_LOOKS = 0.1
# A search of a platform's history begins a little before the attempt, for clocks differ.
_HISTORY_SLACK = 600

_Action = Callable[[Transaction, Intent], None]


class MessageFilter(Ages, total=False):
    """Which messages an operator means."""

    status: str | None
    """A `Status`, `held` or `scheduled`. `failed` includes those that failed partway."""
    to: str | None
    """An account, or an address."""
    key: str | None
    in_broadcast: bool | None
    """Only the messages to broadcasts' recipients, or only the others."""


class OutboxOperator:
    """An action on one message raises `Refused` if it does not apply. One on many counts that."""

    STATUSES: ClassVar[Sequence[str]] = tuple(_STATUSES)
    """What a filter's `status` takes."""

    def __init__(self, context: AdminContext) -> None:
        self._context = context
        self._store = context.store
        self._clock = context.clock
        self._pager = Pager(context.store, context.clock)

    async def list(
        self, *, last: int | None = None, **where: Unpack[MessageFilter]
    ) -> AsyncIterator[StoredMessage]:
        """Oldest first, a page at a time. With `last`, only that many of the newest."""
        async for message in self._pager.each(await self._search(where), where, last, _load):
            yield message

    async def page(
        self, *, cursor: str | None = None, limit: int = 50, **where: Unpack[MessageFilter]
    ) -> Page[StoredMessage]:
        """Newest first. For the older ones, give its `next` as the cursor."""
        return await self._pager.page(await self._search(where), where, cursor, limit, _load)

    async def count(self, **where: Unpack[MessageFilter]) -> int:
        """History is counted in its index, and only the unsent and the ends of a period by row."""
        rows, status = await self._search(where), where.get("status")
        if status not in (None, "sent") or where.get("key") is not None:
            return await self._store.read(rows.count)
        of_any_age = await self._search(
            where | {"status": None, "older_than": None, "newer_than": None}
        )
        of_any_status = await self._search(where | {"status": None})
        unsent = await self._search(where | {"status": None}, _UNSENT if status else ())
        ids, margin = await self._pager.ids_of_age(rows, where), 2 * search.ROWS_PER_STEP
        middle = ids[margin:-margin]
        ends = [ids[:margin], ids[-margin:]] if middle else [ids]
        in_middle = of_any_age.where("id + 0 >= ? AND id + 0 < ?", middle.start, middle.stop)

        def count(tx: Transaction) -> int:
            total = in_middle.count(tx)
            total += sum(of_any_status.count_among(tx, end) for end in ends)
            return total - unsent.count(tx)

        return await self._store.read(count)

    async def show(self, id: int) -> StoredMessage:
        return describe_message(await self._store.read(partial(_get, id)))

    async def retry(self, id: int) -> StoredMessage:
        """Queue a failed or held message again. A held one is marked as a possible duplicate."""
        return await self._decide(id, self._with_channel(actions.retry))

    async def resolve(
        self, id: int, *, sent: bool, message_ids: Sequence[str] = ()
    ) -> StoredMessage:
        """Say whether a held message is in the chat. If it is not, it goes out unmarked."""
        if message_ids and not sent:
            raise ValueError("A message that was not sent has no id on the platform.")
        if sent:
            ids = [message_ids] if isinstance(message_ids, str) else message_ids
            return await self._decide(id, self._with_channel(partial(actions.resolve_sent, ids)))
        return await self._decide(id, self._with_channel(actions.resolve_not_sent))

    async def cancel(self, id: int) -> StoredMessage:
        """Stop pursuing a queued, held or failed message. A call in flight cannot be recalled."""
        return await self._decide(id, self._cancel)

    async def retry_all(
        self, *, on_progress: OnProgress | None = None, **where: Unpack[MessageFilter]
    ) -> Tally:
        """Those that match. Without a `status`, the failed ones."""
        rows = await self._search(where, unless_given=(_FAILED,))
        await self._context.load_tenants(await self._store.read(rows.accounts))
        retry = partial(_decide_each, self._with_channel(actions.retry))
        return await self._pager.work_through(rows, retry, on_progress)

    async def cancel_all(
        self, *, on_progress: OnProgress | None = None, **where: Unpack[MessageFilter]
    ) -> Tally:
        """Those that match. Without a `status`, the queued ones."""
        rows = await self._search(where, unless_given=_STATUSES["queued"])
        await self._context.load_tenants(await self._store.read(rows.accounts))
        return await self._pager.work_through(
            rows, partial(_decide_each, self._cancel), on_progress
        )

    async def flush(
        self, to: str | None = None, *, wait: float = 60, on_progress: OnProgress | None = None
    ) -> Flushed:
        """End the backoff of what is queued now, and wait for it to settle.

        An account that no process owns is delivered from here meanwhile, as it is for a `send`.
        """
        context, began = self._context, self._clock.now()
        queued = await self._pager.as_of_now(await self._search({"to": to}, unless_given=(QUEUED,)))
        total = remaining = await self._store.read(queued.count)
        hurry = partial(_decide_each, lambda tx, intent: actions.hurry(tx, intent, began))
        await self._pager.work_through(queued.where("underway = 1 AND due_at > ?", began), hurry)

        names = await self._store.read(partial(self._accounts_with, queued))
        with ExitStack() as stack, self._clock.timeout(wait):
            for name in context.accounts.keys() & names:
                stack.enter_context(context.accounts[name].demand)
            while remaining and await self._may_move(queued):
                await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
                remaining = await self._store.read(queued.count)
                if on_progress:
                    on_progress(max(total - remaining, 0), total)
        troubled = evolve(queued, sets=(_HELD, _FAILED))
        undelivered, remaining = await self._store.read(
            lambda tx: (troubled.where("settled_at >= ?", began).count(tx), queued.count(tx))
        )
        return Flushed(max(total - remaining, 0), undelivered, remaining)

    async def purge(
        self,
        *,
        forget_keys: bool = False,
        on_progress: OnProgress | None = None,
        **where: Unpack[MessageFilter],
    ) -> int:
        """Remove finished messages ahead of retention, and never a queued or held one.

        A key goes on stopping a repeat for its 30 days, unless `forget_keys`. Their turns'
        steps go with them, and without a `status` or `key`, so does the chats' `turn.state`.
        """
        now = self._clock.now()
        rows = (await self._search(where)).where(repairs.PURGEABLE)
        if not forget_keys:
            rows = rows.where(
                f"({repairs.HAS_BODY} OR {HAS_NO_KEY} OR settled_at < ?)", now - KEYS_KEPT
            )
        # A send in doubt is looked for by its content. Without its receipt, an earlier message
        # with the same content would be mistaken for it.
        if doubt := await self._store.read(repairs.oldest_doubt):
            rows = rows.where("settled_at < ?", doubt - _HISTORY_SLACK)

        def purge(ids: Sequence[int], tx: Transaction) -> Tally:
            return Tally(repairs.purge(tx, ids, now, forget_keys=forget_keys), {})

        purged = await self._pager.work_through(rows, purge, on_progress)
        if not (where.get("status") or where.get("key") or where.get("in_broadcast")):
            await self._purge_turns(where)
        return purged.changed

    async def _purge_turns(self, where: MessageFilter) -> None:
        async def matching(table: str, rows: str, time: str) -> Search:
            found = of_age(Search(table, [rows]), time, where, self._clock)
            return await self._context.narrow(found, where.get("to"))

        def purge(ids: Sequence[int], tx: Transaction) -> Tally:
            repairs.purge_turns(tx, ids)
            return Tally(len(ids), {})

        finished = await matching("msglife_turns", "state = 'done'", "finished_at")
        await self._pager.work_through(finished, purge)
        threads = await matching("msglife_threads", "state IS NOT NULL", "used_at")
        await self._store.write(partial(repairs.purge_states, threads=threads))

    async def _search(self, where: MessageFilter, unless_given: Sequence[str] = _ANY) -> Search:
        check_names(where, MessageFilter.__optional_keys__, "messages")
        status = where.get("status")
        sets = choice(_STATUSES, status, "a message's status") if status else unless_given
        rows = Search("msglife_intents", sets).where(
            _IS_MESSAGE if sets in (_ANY, _STATUSES["sent"]) else _IS_UNSENT_MESSAGE
        )
        if (key := where.get("key")) is not None:
            rows = rows.with_key(key)
        if (in_broadcast := where.get("in_broadcast")) is not None:
            # As part of each set, so that a few such rows are found among many in its index.
            test = "audience + 0 IS NOT NULL" if in_broadcast else "audience IS NULL"
            rows = evolve(rows, sets=[f"{each} AND {test}" for each in sets])
        rows = of_age(rows, "created_at", where, self._clock)
        return await self._context.narrow(rows, where.get("to"))

    async def _decide(self, id: int, action: _Action) -> StoredMessage:
        def decide(tx: Transaction) -> Intent:
            intent = _get(id, tx)
            action(tx, intent)
            signals.leave(tx, [outbox.signal_for(intent)])
            return intents.by_id(tx, id) or intent

        await self._context.load_tenants([(await self._store.read(partial(_get, id))).account])
        return describe_message(await self._store.write_for_owner(decide))

    def _with_channel(
        self, action: Callable[[Transaction, Intent, Channel, float], None]
    ) -> _Action:
        context = self._context
        return lambda tx, intent: action(
            tx, intent, context.channel_of(intent.account), self._clock.now()
        )

    def _cancel(self, tx: Transaction, intent: Intent) -> None:
        channel = self._context.find_channel(intent.account)
        actions.cancel(tx, intent, channel, self._clock.now())

    def _accounts_with(self, queued: Search, tx: Transaction) -> Sequence[str]:
        """The accounts that have some of these messages, and are not paused."""
        return [name for name in queued.accounts(tx) if not accounts.get(tx, name).paused_by]

    async def _may_move(self, queued: Search) -> bool:
        for name in await self._store.read(partial(self._accounts_with, queued)):
            managed = self._context.accounts.get(name)
            can_own = managed and not managed.account.missing_secret
            if can_own or await self._store.database.is_owned(name):
                return True
        return False


def _get(id: int, tx: Transaction) -> Intent:
    if is_id(id) and (intent := intents.by_id(tx, id)):
        return intent
    raise Refused(f"The store has no message {id}; see `msglife outbox list`.")


def _load(ids: Sequence[int], tx: Transaction) -> list[StoredMessage]:
    return [describe_message(intent) for intent in intents.by_ids(tx, ids)]


def _decide_each(action: _Action, ids: Sequence[int], tx: Transaction) -> Tally:
    changed, refusals = [], {}
    for intent in intents.by_ids(tx, ids):
        assert intent.id
        try:
            action(tx, intent)
            changed.append(intent)
        except Refused as refusal:
            refusals[intent.id] = str(refusal)
    signals.leave(tx, map(outbox.signal_for, changed))
    return Tally(len(changed), refusals)
