"""No statement on a live path reads more because a table is large, whatever its statistics say.

The server's own `auto_explain` records each statement with the plan that it really ran.
"""

import asyncio
import json
import re
from datetime import UTC, datetime
from urllib.parse import quote

import psycopg
import pytest

from msglife_core import Attachment, Markdown, Message, hookimpl
from msglife_core.testing import FakeChannel, FakeChat, Fault
from msglife_postgres.testing import throwaway_store

ROWS = 20_000
# A page of work is a few hundred rows, and a scan would read thousands.
MOST_ROWS_READ = 2000
# Finished work leaves dead entries to step over. The smallest whole index has 100 pages.
MOST_PAGES_TO_FIND_A_ROW = 60
PAGE_COUNTS = ("Shared Hit Blocks", "Shared Read Blocks")
EXPLAINING = (
    "-csession_preload_libraries=auto_explain -cauto_explain.log_min_duration=0 "
    "-cauto_explain.log_analyze=on -cauto_explain.log_buffers=on -cauto_explain.log_timing=off "
    "-cauto_explain.log_nested_statements=on -cauto_explain.log_format=json"
)

INTENTS = """
    INSERT INTO msglife_intents (id, token, account, conversation, role, key, on_unknown,
        created_at, expires_at, state, status, due_at, settled_at, progress, parts, priority, turn)
    SELECT n, n, 'bot', {conversation}, 'message', {key}, 'hold', 4e9, 5e9, '{state}',
        CASE WHEN '{state}' IN ('pending', 'scheduled') THEN 'queued' ELSE '{state}' END, 4e9,
        CASE WHEN '{state}' NOT IN ('pending', 'scheduled') THEN 4e9 END,
        '{{"state": "{state}"}}', '[{{}}]', 1, n FROM {numbers}"""
EVENTS = """
    INSERT INTO msglife_inbox (id, account, identity, conversation, thread, message, state, turn,
        received_at)
    SELECT n, 'bot', 'old-' || n, {conversation}, '', 'old-' || n, 'taken', n, 4e9 FROM {numbers}"""
TURNS = """
    INSERT INTO msglife_turns (id, account, conversation, thread, state, due_at, opened_at,
        finished_at)
    SELECT n, 'bot', {conversation}, '', '{state}', 4e9, 4e9,
        CASE WHEN '{state}' IN ('done', 'dead') THEN 4e9 END FROM {numbers}"""
STEPS = "INSERT INTO msglife_steps SELECT n, 'step', 0, '1', 4e9 FROM {numbers}"
QUESTIONS = """
    INSERT INTO msglife_questions SELECT n, n, 'bot', {conversation}, '', '{state}', n, '{{}}'
    FROM {numbers}"""
THREADS = "INSERT INTO msglife_threads SELECT 'bot', 'old-' || n, '', NULL, 4e9, 4e9 FROM {numbers}"
STATE = "INSERT INTO msglife_state SELECT 'bot', 'echo', n, NULL, '1', NULL FROM {numbers}"
LONG_PARTS = "INSERT INTO msglife_long_parts SELECT n, '[{{}}]' FROM {numbers}"
FOLLOWUPS = """
    INSERT INTO msglife_followups SELECT n, 'after_commit', 'idle', 1, 4e9 FROM {numbers}"""
WAKEUPS = "INSERT INTO msglife_wakeups SELECT n, 'idle', 'outbox', n, 1 FROM {numbers}"
REPORTS = "INSERT INTO msglife_reports SELECT n, 'idle', 4e9, 0, '{{}}' FROM {numbers}"
WORDINGS = "UPDATE msglife_intents SET upsert_key = 'job' WHERE id IN (SELECT n FROM {numbers})"
FALLBACKS = "INSERT INTO msglife_fallbacks SELECT n, '[]' FROM {numbers}"
RECIPIENTS = """
    INSERT INTO msglife_recipients SELECT id, 'bot', 'old-' || n, 0, n
    FROM {numbers}, (VALUES (1), (2)) AS broadcasts (id)"""

EACH, SOME, ONE = "'old-' || n", "'old-' || n % 500", "'stuck'"
HISTORY = [
    [(INTENTS, "sent", SOME), (LONG_PARTS,), (EVENTS, "", SOME), (TURNS, "done", SOME), (STEPS,)],
    [(INTENTS, "sent", SOME), (TURNS, "done", SOME), (QUESTIONS, "closed", SOME), (THREADS,)],
    [(INTENTS, "sent", "'late-status'"), (WORDINGS,), (FALLBACKS,), (RECIPIENTS,)],
]
BACKLOG = [
    [(INTENTS, "pending", ONE), (TURNS, "suspended", EACH), (QUESTIONS, "open", EACH)],
    [(INTENTS, "scheduled", EACH), (EVENTS, "", ONE), (TURNS, "queued", ONE), (WAKEUPS,)],
    [(INTENTS, "failed", EACH), (FOLLOWUPS,), (TURNS, "waiting", EACH), (STATE,), (REPORTS,)],
]


class Channel(FakeChannel):
    @hookimpl
    async def after_commit(self, conversation, context):
        if conversation == "noted":
            context.state["noted"] = True
            del context.state["noted"]


@pytest.fixture
def server_url(cluster):
    return cluster.url


@pytest.fixture
def msglife_store(cluster):
    with throwaway_store(f"{cluster.url}?options={quote(EXPLAINING)}") as url:
        # Filling the tables blocks the host. If its lease ran out, the account would start again,
        # and a start reads what a live path may not.
        yield f"{url}&lease=3600"


def fill(sql, groups, first):
    """The rows of a group share their ids, which lie before any that the host will give out."""
    for number, group in enumerate(groups, first):
        numbers = f"generate_series({number * ROWS + 1}, {(number + 1) * ROWS}) AS n"
        key = "NULL" if groups is HISTORY else "'key-' || n"
        for template, *details in group:
            names = dict(zip(("state", "conversation"), details, strict=False))
            sql(template.format(numbers=numbers, key=key, **names))


async def handler(turn):
    async def words():
        yield "streamed"

    if turn.text == "sleep":
        await turn.sleep(5)
    elif turn.text in ("ask", "suspend"):
        await turn.step("look", lambda: 1, repeat=False)
        await turn.ask("Sure?", ["Yes", "No"], suspend=turn.text == "suspend")
    elif turn.text == "stream":
        return Markdown(words())
    turn.state["seen"] = len(await turn.history()) + len(await turn.take_pending())
    return "done"


async def live(host, chat, clock, connection, name):
    """Sends of each kind, scheduled ones that make a backlog, and turns."""

    async def shown(room, text):
        await clock.until(lambda: text in chat.texts(f"{name}-{room}"), within=20)

    to = f"bot:{name}-send"
    for number in range(8):
        await host.send(to, "plain")
        await host.send(to, "keyed", key=f"{name}-{number}")
    await host.send("bot:noted", ["two", "parts " * 2000])
    await host.send(to, Message(attachments=[Attachment(b"data", name="a.bin")]))
    chat.faults.inject(Fault.NOT_FOUND, conversation=f"{name}-send")
    await host.send(to, "refused")
    await chat.fail_late(host, chat.messages(f"{name}-send")[0])
    for _ in range(2):
        await host.enqueue(to, "ordered", key=f"{name}-order", connection=connection)
        connection.commit()
    await shown("send", "ordered")

    await host.enqueue(to, "never", key=name, send_at=datetime(2999, 1, 1, tzinfo=UTC))
    await host.reschedule(to, key=name, send_at=datetime(2998, 1, 1, tzinfo=UTC))
    await host.cancel(to, key=name, connection=connection)
    connection.commit()
    chat.faults.inject(Fault.NOT_FOUND, conversation=f"{name}-gone")
    await host.send(f"bot:{name}-gone", "alert", fallback=to)
    for number in range(8):
        await host.upsert(f"bot:{name}-status", str(number), key="job")
    await shown("status", "7")
    chat.faults.inject(Fault.RATE_LIMIT, conversation=f"{name}-sale0", seconds=60)
    sale = await host.broadcast((f"bot:{name}-sale{number}" for number in range(20)), "sale")
    await shown("sale19", "sale")
    await sale.cancel()
    assert len([each async for each in sale.undelivered()]) == 1

    soon = datetime.fromtimestamp(clock.now() + 10, UTC)
    rooms = [f"due{number}" for number in range(700)]
    await asyncio.gather(*(host.enqueue(f"bot:{name}-{r}", "due", send_at=soon) for r in rooms))
    for room in rooms:
        await shown(room, "due")

    for number in range(2):
        for text in ("hello", "sleep", "ask", "suspend", "stream"):
            room = f"{text}{number}"
            await chat.say(f"{name}-{room}", text, group=bool(number), thread="t" * number or None)
            if text in ("ask", "suspend"):
                await shown(room, "Sure?")
                await chat.click(chat.messages(f"{name}-{room}")[0], "Yes")
            await shown(room, "streamed" if text == "stream" else "done")
    await chat.idle(host)


def plans_in(log):
    return [json.loads(text) for text in re.findall(r"plan:\n(\t\{\n.*?\n\t\})\n", log, re.DOTALL)]


def scans_in(node):
    if "Scan" in node["Node Type"] and ("Relation Name" in node or "Index Name" in node):
        loops, below = node["Actual Loops"], node.get("Plans", ())
        rows = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        pages = sum(node[kind] - sum(each[kind] for each in below) for kind in PAGE_COUNTS)
        is_slow = loops and pages / loops > MOST_PAGES_TO_FIND_A_ROW + 3 * rows
        if is_slow or rows * loops > MOST_ROWS_READ:
            where = node.get("Index Name") or node["Relation Name"]
            yield f"{node['Node Type']} of {where}: {loops} x {rows} rows in {pages} pages"
    for each in node.get("Plans", ()):
        yield from scans_in(each)


@pytest.mark.parametrize("analyzed", ["when new", "when small", "when quiet", "just now"])
async def test_no_live_statement_scans_a_table(
    start_host, clock, cluster, sql, schema, monkeypatch, analyzed
):
    def analyze(moment):
        if moment == analyzed:
            sql(f"VACUUM ANALYZE {', '.join(tables)}")

    # Filling the tables takes longer than this.
    monkeypatch.setattr("msglife_postgres.connection._SECONDS_TO_KEEP_PLANS", 0.05)
    chat = FakeChat(clock, channel=Channel)
    chat.faults.inject(Fault.RATE_LIMIT, conversation="stuck", seconds=3600)
    async with start_host(chat, handler=handler) as host:
        tables = [
            t for (t,) in sql("SELECT tablename FROM pg_tables WHERE schemaname = %s", schema)
        ]
        for table in tables:
            sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
        for table in ("intents", "inbox", "wakeups", "reports"):
            sql(f"ALTER TABLE msglife_{table} ALTER id RESTART {10 * ROWS}")
        with psycopg.connect(cluster.url, options=EXPLAINING) as connection:
            analyze("when new")
            # The host now prepares its statements, and may keep their plans.
            await live(host, chat, clock, connection, "early")
            analyze("when small")
            fill(sql, HISTORY, 0)
            analyze("when quiet")
            fill(sql, BACKLOG, len(HISTORY))
            analyze("just now")
            start = cluster.log.stat().st_size
            await live(host, chat, clock, connection, "late")
        plans = plans_in(cluster.log.read_bytes()[start:].decode())

    recorded = " ".join({plan["Query Text"] for plan in plans})
    for sign in ("WITH RECURSIVE", f"{schema}.msglife_intents", "_steps", "_questions", "_threads"):
        assert sign in recorded
    scans = {
        " ".join(plan["Query Text"].split()): scan
        for plan in plans
        for scan in scans_in(plan["Plan"])
    }
    assert not scans, "\n\n".join(f"{scan}\n{query}" for query, scan in scans.items())


async def test_a_callers_connection_looks_its_key_up_and_keeps_its_settings(
    host_on, chat, cluster, msglife_store, sql
):
    """This table is small enough to be scanned, if the planner expects a hundred keys."""
    async with host_on(msglife_store, worker=False) as host:
        numbers = f"generate_series(2, {2 * MOST_ROWS_READ}) AS n"
        sql(INTENTS.format(numbers=numbers, key="n", state="sent", conversation=SOME))
        sql("ANALYZE msglife_intents")
        start = cluster.log.stat().st_size
        with psycopg.connect(cluster.url, options=EXPLAINING) as connection:
            settings = connection.execute("SHOW ALL").fetchall()
            await host.enqueue(chat.address, "hello", key="new", connection=connection)
            assert connection.execute("SHOW ALL").fetchall() == settings
    plans = plans_in(cluster.log.read_bytes()[start:].decode())
    assert any("msglife_intents_key" in json.dumps(plan) for plan in plans)
    assert not [scan for plan in plans for scan in scans_in(plan["Plan"])]
