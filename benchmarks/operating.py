"""How long each of an operator's reads takes on a large store. The target is 200 ms.

    python -m benchmarks.operating [--rows N] [--postgres] [history] [backlog]

`history` is a day of answered turns, with a little of every trouble. In `backlog`, nearly every
message is queued. The store has N messages, and in `history` as many events and turns.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from pathlib import Path

import anyio
import apsw

from msglife_core import Host
from msglife_core.operations import Operator
from msglife_core.sdk import Sent, hookimpl

DAY = 86400
TARGET_MS = 200
_ROWS_AT_ONCE = 50_000

# `n` is a row's id. One chat has a tenth of the rows, and one account has only the first few.
_NUMBERS = """(
    WITH RECURSIVE numbers (n) AS (
        SELECT CAST({first} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {last}
    )
    SELECT n, CAST(n AS TEXT) AS name, {start} + n * CAST({pace} AS DOUBLE PRECISION) AS moment,
           CASE WHEN n < 100 THEN 'quiet' ELSE 'bot' END AS account,
           CASE WHEN n % 10 = 0 THEN 'busy' ELSE CAST(n % 5003 AS TEXT) END AS conversation,
           {message} AS message_state, {turn} AS turn_state, n % 9973 AS lot
    FROM numbers) AS numbers"""
_MESSAGES = """
    INSERT INTO msglife_intents (id, token, account, conversation, thread, role, key, on_unknown,
        created_at, expires_at, state, status, due_at, settled_at, progress, parts, priority, turn)
    SELECT n, name, account, conversation, '', 'message', 'key-' || name, 'hold', moment, 1e10,
        message_state,
        CASE message_state WHEN 'pending' THEN 'queued' WHEN 'held' THEN 'unknown_after_send'
                           ELSE message_state END,
        0, CASE WHEN message_state <> 'pending' THEN moment + 0.2 END,
        '{{"state":"' || message_state || '","receipts":[' || CASE WHEN message_state = 'sent'
            THEN '{{"kind":"text","index":0,"platform_message_ids":["' || name || '"],"sent_at":'
                || moment || '}}' ELSE '' END || ']}}',
        '[{{"text":{{"text":"Your order has shipped, and should be with you on Tuesday."}}}}]',
        {priority}, {turn} FROM {numbers} WHERE {which}"""
_EVENTS = """
    INSERT INTO msglife_inbox (id, account, identity, conversation, thread, message, state, turn,
        detail, received_at, body)
    SELECT n, account, name, conversation, '', name,
        CASE WHEN lot = 5 THEN 'dropped' ELSE 'taken' END, CASE WHEN lot <> 5 THEN n END,
        CASE WHEN lot = 5 THEN 'not_addressed' END, moment,
        '{{"id":"' || name || '","conversation":"' || conversation || '","sender":{{"id":"1001",'
            || '"name":"Ann"}},"text":"Where is my order?","raw":"{padding}"}}'
    FROM {numbers}"""
_TURNS = """
    INSERT INTO msglife_turns (id, account, conversation, thread, state, runs, detail, reply,
        opened_at, finished_at)
    SELECT n, account, conversation, '', turn_state, 1, CASE WHEN lot = 6 THEN 'silent' END,
        CASE WHEN lot <> 6 THEN name END, moment,
        CASE WHEN turn_state <> 'suspended' THEN moment + 0.1 END
    FROM {numbers} WHERE lot <> 5"""
_STEPS = (
    "INSERT INTO msglife_steps SELECT n, 'plan', 1, '{{}}', moment FROM {numbers} WHERE lot > 6"
)


class Instant:
    @hookimpl
    async def send(self) -> Sent:
        return Sent("1")


async def fill(store: str, shape: str, rows: int) -> None:
    """With plain SQL, since a million real turns would take many minutes."""
    usual = "pending" if shape == "backlog" else "sent"
    states = {
        "message": f"""CASE n % 9973 WHEN 1 THEN 'failed' WHEN 2 THEN 'held' WHEN 7 THEN 'pending'
                                     WHEN 8 THEN 'sent' ELSE '{usual}' END""",
        "turn": "CASE n % 9973 WHEN 3 THEN 'dead' WHEN 4 THEN 'suspended' ELSE 'done' END",
    }
    start, script = time.time() - DAY, []
    for first in range(1, rows + 1, _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE - 1, rows)
        numbers = _NUMBERS.format(first=first, last=last, start=start, pace=DAY / rows, **states)
        statements = [_MESSAGES.format(numbers=numbers, priority=1, turn="NULL", which="true")]
        if shape == "history":
            statements = [
                _MESSAGES.format(numbers=numbers, priority=0, turn="n", which="lot NOT IN (5, 6)"),
                *(sql.format(numbers=numbers, padding="x" * 300) for sql in (_EVENTS, _TURNS)),
                _STEPS.format(numbers=numbers),
            ]
        script += statements
    script.append("INSERT INTO msglife_accounts (name) VALUES ('bot'), ('quiet')")
    await anyio.to_thread.run_sync(_execute, store, script)


def _execute(store: str, statements: list[str]) -> None:
    if "://" in store:
        server, _, schema = store.rpartition("schema=")
        import psycopg

        connection = psycopg.connect(server[:-1], autocommit=True)
        connection.execute(f"SET search_path = {schema.partition('&')[0]}")
    else:
        connection = apsw.Connection(store)
        connection.set_busy_timeout(10_000)
    with closing(connection):
        for sql in statements:
            connection.execute(sql)


def reads(operator: Operator, rows: int) -> dict[str, Callable[[], Awaitable[object]]]:
    outbox, inbox, noon = operator.outbox, operator.inbox, DAY / 2
    return {
        "status": operator.status,
        "metrics": operator.metrics,
        "trace, everything": operator.trace,
        "trace, at a time": lambda: operator.trace(around=noon),
        "trace, a chat": lambda: operator.trace("bot:77", around=noon),
        "trace, a busy chat": lambda: operator.trace("bot:busy", around=noon),
        "trace, an account": lambda: operator.trace("bot", around=noon),
        "trace, a quiet account": lambda: operator.trace("quiet"),
        "trace, a key": lambda: operator.trace(key="key-777"),
        "outbox, all": outbox.page,
        "outbox, far back": lambda: outbox.page(cursor=str(rows // 2)),
        **{
            f"outbox, {status}": lambda status=status: outbox.page(status=status)
            for status in ("queued", "sent", "held", "failed", "suppressed")
        },
        "outbox, a chat": lambda: outbox.page(to="bot:77"),
        "outbox, a busy chat's held": lambda: outbox.page(to="bot:busy", status="held"),
        "outbox, a quiet account": lambda: outbox.page(to="quiet"),
        "outbox, a key": lambda: outbox.page(key="key-777"),
        "outbox, until a time": lambda: outbox.page(older_than=noon),
        "outbox, since just now": lambda: outbox.page(newer_than=0),
        "outbox, count": outbox.count,
        "outbox, count of queued": lambda: outbox.count(status="queued"),
        "outbox, count of sent": lambda: outbox.count(status="sent"),
        "outbox, show": lambda: outbox.show(777),
        "inbox, unanswered": inbox.page,
        **{
            f"inbox, {outcome}": lambda outcome=outcome: inbox.page(outcome=outcome)
            for outcome in ("dead", "undelivered", "silent", "replying", "waiting", "answered")
        },
        "inbox, dropped": lambda: inbox.page(status="dropped"),
        "inbox, echoes": lambda: inbox.page(reason="echo"),
        "inbox, a busy chat": lambda: inbox.page(source="bot:busy"),
        "inbox, a quiet account": lambda: inbox.page(source="quiet", status="done"),
        "inbox, until a time": lambda: inbox.page(status="done", older_than=noon),
    }


async def measure(store: str, shape: str, rows: int, tidy: Callable[[], object]) -> None:
    async with Host(store, {"bot": Instant(), "quiet": Instant()}, worker=False) as host:
        await fill(store, shape, rows)
        tidy()
        print(f"\n{f'{shape}, {rows:,} rows':32} {'ms':>7} {'CPU ms':>7}")
        for name, read in reads(host.operator, rows).items():
            taken = []
            for _ in range(7):
                began, cpu = time.perf_counter(), time.process_time()
                await read()
                taken.append((time.perf_counter() - began, time.process_time() - cpu))
            wall, used = (statistics.median(column) * 1000 for column in zip(*taken, strict=True))
            print(f"{name:32} {wall:7.1f} {used:7.1f}{'  too slow' if wall > TARGET_MS else ''}")


def _on_postgres(stack: ExitStack) -> tuple[str, Callable[[], object]]:
    """A store, and what autovacuum would have done by the time that it had grown so large."""
    import psycopg

    from msglife_postgres.testing import Cluster, find_programs, throwaway_store

    server = os.environ.get("MSGLIFE_TEST_POSTGRES")
    server = server or stack.enter_context(Cluster(find_programs())).url
    store = stack.enter_context(throwaway_store(server))
    admin = stack.enter_context(psycopg.connect(server, autocommit=True))
    return store, lambda: admin.execute("VACUUM ANALYZE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["history", "backlog"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    for shape in options.shapes:
        with ExitStack() as stack:
            if options.postgres:
                store, tidy = _on_postgres(stack)
            else:
                folder = tempfile.TemporaryDirectory(prefix=".benchmark", dir=Path.cwd())
                store, tidy = f"{stack.enter_context(folder)}/bot.db", lambda: None
            anyio.run(measure, store, shape, options.rows, tidy)


if __name__ == "__main__":
    main()
