"""Several statements in one round trip, through libpq's pipeline mode.

psycopg's own pipeline sends each statement as it is given. A process that froze between two would
keep its locks, because the server's timeout for an idle transaction runs only after a whole batch.
"""

import selectors
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGresult

from msglife_core.sdk.store import Row

from .dialect import Statement

_MOST_PREPARED = 250
# These hold no descriptor of their own, which a fork would share.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)

_Signature = tuple[str, tuple[int, ...]]
"""A statement's text, and the types of its parameters."""


class Answer(NamedTuple):
    """What one statement gave."""

    rows: list[Row]
    changed: int


class NoAnswer(psycopg.OperationalError):
    """The server or a proxy has been silent for too long, which TCP does not notice."""


class Pipeline:
    """Sends batches of statements, each of which is atomic unless it begins or ends a transaction.

    Args:
        prepares: Keep statements with parameters prepared, which changes the server's session.
    """

    def __init__(self, connection: psycopg.Connection[Row], *, prepares: bool) -> None:
        self._libpq = connection.pgconn
        self._adapter = Transformer(connection)
        self._selector = _Selector()
        self._descriptor = connection.fileno()
        self._selector.register(self._descriptor, selectors.EVENT_READ)
        self._prepares = prepares
        self._prepared: dict[_Signature, bytes] = {}
        self._names_used = 0
        # For each result that is due: what it prepares, or None if it is a statement's answer.
        self._expected: deque[_Signature | None] = deque()
        self._results: list[PGresult] = []
        self._batches_due = 0
        self._libpq.enter_pipeline_mode()

    @property
    def is_waiting(self) -> bool:
        """A batch is unanswered. After an error, that means that the connection is of no use."""
        return self._batches_due > 0

    def send(self, statements: Sequence[Statement], timeout: float | None) -> None:
        # All are converted first, so that a value of a wrong type leaves nothing half sent.
        adapter, converted = self._adapter, []
        for sql, parameters in statements:
            values = adapter.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
            converted.append(((sql, adapter.types or ()), values, adapter.formats))
        self._batches_due += 1
        for signature, values, formats in converted:
            self._libpq.send_query_prepared(self._name_for(signature), values, formats)
            self._expected.append(None)
        self._libpq.pipeline_sync()
        while self._libpq.flush():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE, timeout)

    def receive(self, timeout: float | None) -> list[Answer]:
        """Return the last batch's answers, or raise its first error. Retry after `NoAnswer`."""
        libpq = self._libpq
        while self._batches_due:
            if libpq.is_busy():
                self._wait(selectors.EVENT_READ, timeout)
            elif result := libpq.get_result():
                self._note(result)
            elif libpq.status == ConnStatus.BAD:
                raise psycopg.OperationalError("the connection is lost")
        results, self._results = self._results, []
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
        return [self._answer(result) for result in results]

    def _name_for(self, signature: _Signature) -> bytes:
        """Prepare the statement if need be. The empty name lasts only until it is used again."""
        if name := self._prepared.get(signature):
            return name
        name, (sql, types) = b"", signature
        if self._prepares and types and len(self._prepared) < _MOST_PREPARED:
            self._names_used += 1
            name = self._prepared[signature] = b"msglife_%d" % self._names_used
        self._libpq.send_prepare(name, sql.encode(), types)
        self._expected.append(signature)
        return name

    def _note(self, result: PGresult) -> None:
        if result.status == ExecStatus.PIPELINE_SYNC:
            self._batches_due -= 1
            if self._batches_due:
                self._results.clear()
        elif result.status == ExecStatus.FATAL_ERROR and _ends_session(result):
            raise error_from_result(result)
        elif (signature := self._expected.popleft()) is None:
            self._results.append(result)
        elif result.status != ExecStatus.COMMAND_OK:
            self._prepared.pop(signature, None)
            self._results.append(result)

    def _answer(self, result: PGresult) -> Answer:
        if not result.ntuples:
            return Answer([], result.command_tuples or 0)
        self._adapter.set_pgresult(result)
        return Answer(self._adapter.load_rows(0, result.ntuples, tuple), result.ntuples)

    def _wait(self, events: int, timeout: float | None) -> None:
        self._selector.modify(self._descriptor, events)
        if not self._selector.select(timeout):
            raise NoAnswer(f"it has not answered for {timeout:g} seconds")
        self._libpq.consume_input()


def _ends_session(error: PGresult) -> bool:
    """libpq's own errors have no code, and a pooler's are of the class of lost connections."""
    found = error_from_result(error).diag
    is_fatal = found.severity_nonlocalized in ("FATAL", "PANIC")
    return is_fatal or (found.sqlstate or "08").startswith("08")
