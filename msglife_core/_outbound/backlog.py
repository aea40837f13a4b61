"""The conversations that wait in the store, because the scheduler has enough in memory."""

from functools import partial

from .._model.options import Priority
from .._store import intents
from .._store.owned import OwnedStore
from .._store.work import Stage, in_stage


class Backlog:
    """Sweeps each priority's conversations in order of name, so that every one gets its turn."""

    def __init__(self, store: OwnedStore) -> None:
        self._store = store
        # For each sweep in progress, the last name that it has read.
        self._swept_to: dict[Priority, str] = {}
        self._to_sweep_again: set[Priority] = set()

    def __contains__(self, priority: Priority) -> bool:
        return priority in self._swept_to

    def __bool__(self) -> bool:
        return bool(self._swept_to)

    def add(self, priority: Priority) -> None:
        """Note that the store may have a conversation of this priority that nobody knows of."""
        if priority in self._swept_to:
            self._to_sweep_again.add(priority)
        else:
            self._swept_to[priority] = ""

    async def next_page(self, priority: Priority, limit: int) -> list[str]:
        """The one that has waited longest comes first."""
        page = partial(
            intents.conversations_waiting,
            account=self._store.account,
            priority=priority,
            after=self._swept_to[priority],
            limit=limit,
        )
        # Asked of the writer, so that it sees what was queued just before.
        found = await self._store.write_until_committed(in_stage(Stage.READS, page))
        if len(found) == limit:
            self._swept_to[priority] = found[-1][0]
        elif priority in self._to_sweep_again:
            self._to_sweep_again.remove(priority)
            self._swept_to[priority] = ""
        else:
            del self._swept_to[priority]
        return [name for name, _ in sorted(found, key=lambda row: row[1])]
