"""SQLite's group commit, which spares the thread where the disk is fast."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..commits import Batch, GroupCommit
from ..database import Blocked
from ..lease import LeaseLost
from ..work import Transaction
from .connection import Connection
from .locks import FileLease

_MOST_AT_ONCE = 256
_COMMITS_CONSIDERED = 9
_FAST_COMMIT, _STALL = 0.001, 0.02
# Copying a row into the log takes about this long, however fast the disk is.
_SECONDS_A_ROW = 5e-6


class Writer(GroupCommit):
    """Where the disk syncs in under a millisecond, waking a thread costs more than the commit does.

    So a small batch of batched queries then runs on the event loop. Anything else, and any batch
    that would have to wait for another process, goes to the thread.
    """

    def __init__(self, connection: Connection, require_file: Callable[[], None]) -> None:
        super().__init__(self._fenced_transaction)
        self._connection = connection
        self._require_file = require_file
        self._recent = deque([_STALL] * _COMMITS_CONSIDERED, _COMMITS_CONSIDERED)
        self._is_on_loop = False
        connection.on_commit = self._note_commit

    def commit_at_once(self, batch: Batch) -> bool:
        is_fast = sorted(self._recent)[_COMMITS_CONSIDERED // 2] < _FAST_COMMIT
        if not is_fast or len(batch) > _MOST_AT_ONCE or not all(each.pieces for each in batch):
            return False
        self._is_on_loop = True
        try:
            self.commit_batch(batch)
        except Blocked:
            return False
        finally:
            self._is_on_loop = False
        return True

    def on_failure(self, error: Exception, running: Batch, batch: Batch) -> None:
        if self._is_on_loop and isinstance(error, Blocked):
            raise error
        super().on_failure(error, running, batch)

    @contextmanager
    def _fenced_transaction(self, batch: Batch) -> Iterator[Transaction]:
        self._require_file()
        with self._connection.writing(may_wait=not self._is_on_loop) as tx:
            # Under SQLite's write lock, so before any commit of a process that has taken over.
            for lease in {commit.lease for commit in batch}:
                if isinstance(lease, FileLease) and not lease.confirm():
                    lost = LeaseLost("Another process has taken over this one's work.")
                    for commit in batch:
                        commit.error = lost if commit.lease is lease else commit.error
            yield tx

    def _note_commit(self, seconds: float, rows: int) -> None:
        if seconds > _STALL:
            self._recent.extend([seconds] * _COMMITS_CONSIDERED)
        else:
            self._recent.append(seconds - rows * _SECONDS_A_ROW)
