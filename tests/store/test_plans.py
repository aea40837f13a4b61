"""No statement on a live path reads a whole table, or a whole account's or chat's rows."""

import re
from datetime import UTC, datetime

import apsw
import pytest

from msglife_core import Markdown, Message, hookimpl
from msglife_core._store.sqlite import connection
from msglife_core.sdk import EventKind
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash, serving

# Each has a row for an account, a process, a format or a table, and no more.
SMALL = ("msglife_accounts", "msglife_holders", "msglife_schema", "sqlite_schema")
# An index that holds all of history must be searched by more than these.
TOO_WIDE = {
    "intents_history": 1,
    "intents_key": 1,
    "inbox_history": 1,
    "inbox_identity": 1,
    "inbox_message": 2,
    "intents_wordings": 3,
    "recipients_1": 2,
}


class Channel(FakeChannel):
    @hookimpl
    async def after_commit(self, conversation, context):
        context.state["seen"] = sorted(await context.receipted_ids(conversation))


async def words(clock):
    for word in ("One ", "two"):
        yield word
        await clock.sleep(2)


async def change_and_broadcast(host, chat, clock):
    key, later = str(clock.now()), datetime.fromtimestamp(clock.now() + 50, UTC)
    chat.faults.inject(Fault.NOT_FOUND, conversation="gone")
    await host.send("bot:gone", "alert", fallback="bot:spare", key=f"alert {key}")
    await host.enqueue("bot:later", "moved", key=key, send_at=later)
    await host.reschedule("bot:later", key=key, send_at=later)
    for text in "abcd":
        await host.upsert("bot:RATE_LIMIT", text, key="job")
        await host.upsert("bot:status", text, key="job")
    for to, name in (("later", key), ("gone", f"alert {key}"), ("RATE_LIMIT", "job")):
        await host.cancel(f"bot:{to}", key=name)
    chat.faults.inject(Fault.RATE_LIMIT, conversation="b", seconds=30)
    sale = await host.broadcast(["bot:a", "bot:b", "bot:c"], Message(attachments=b"file"), key=key)
    await clock.settle()
    await sale.pause()
    await sale.cancel()
    await sale.wait()
    assert [each.to async for each in sale.undelivered()] == ["bot:b"]


async def do_everything(start_host, clock, witness):
    async def handler(turn):
        await turn.step("plan", str, "a plan")
        turn.state["count"] = len(await turn.history()) + len(await turn.take_pending())
        if turn.text == "fail":
            raise RuntimeError("a bug")
        if turn.text in ("ask", "suspend"):
            await turn.ask("Go?", ["Yes"], suspend=turn.text == "suspend", timeout=50)
        await clock.sleep(3600 * (turn.text == "slow"))
        return Markdown(words(clock))

    chat = FakeChat(clock, reconciles=True, channel=Channel)
    for _ in range(3):
        async with (
            start_host(chat, [witness], allow_from=["person"]) as host,
            serving(host, handler, interrupt="/stop", debounce=1),
        ):
            for text in ("hello", "fail", "ask", "suspend", "slow"):
                said = await chat.say(text, text, thread="thread", group=True, reply_to="1")
            await chat.say("slow", "slow", kind=EventKind.EDIT, message_id=said.id)
            await chat.say("stuck", "slow")
            await chat.say("room", "hi", sender="stranger")
            await clock.advance(5)
            await chat.say("ask", "yes", thread="thread", group=True)
            await chat.click(chat.messages("suspend")[-1], "Yes")
            await chat.say("slow", "/stop", thread="thread", group=True)
            later = datetime.fromtimestamp(clock.now() + 5, UTC)
            await host.enqueue("bot:later", Message(attachments=b"file"), send_at=later, key="k")
            for fault in (Fault.HANG_UP, Fault.NOT_FOUND, Fault.RATE_LIMIT):
                chat.faults.inject(fault, conversation=fault.name, seconds=30)
                await host.enqueue(f"bot:{fault.name}", "x" * 9000, ttl=20)
            await host.send("bot:late", "taken back")
            await chat.fail_late(host, chat.messages("late")[0])
            await change_and_broadcast(host, chat, clock)
            await clock.advance(30)
            await crash(host)


@pytest.fixture
async def statements(start_host, clock, monkeypatch):
    """Each statement that runs once the store has been made, with its last parameters."""

    def record(tx, sql, parameters=()):
        seen[sql] = parameters
        return execute(tx, sql, parameters)

    async with start_host(FakeChat(clock)):
        seen, execute = {}, connection._Transaction.execute
    monkeypatch.setattr(connection._Transaction, "execute", record)
    return seen


def wide_reads(path, statements, small=SMALL):
    store, found = apsw.Connection(str(path)), []
    for sql, parameters in statements.items():
        for *_, step in store.execute(f"EXPLAIN QUERY PLAN {sql}", parameters):
            is_scan = re.match(r"SCAN (msglife_\w+|[a-z])\b", step) and not any(
                name in step for name in small
            )
            is_wide = any(
                f"{index} (" in step and step.count("=?") <= width
                for index, width in TOO_WIDE.items()
            )
            if is_scan or is_wide or "AUTOMATIC" in step:
                found.append(f"{step}: {' '.join(sql.split())}")
    return found


async def test_every_live_statement_uses_an_index(
    start_host, clock, witness, msglife_store, statements
):
    await do_everything(start_host, clock, witness)
    assert len(statements) > 60
    assert wide_reads(msglife_store, statements) == []


@pytest.mark.parametrize("to", [None, "bot"])
@pytest.mark.parametrize("status", ["queued", "scheduled", "held", "failed", "suppressed"])
async def test_listing_unsent_messages_reads_no_sent_one(
    start_host, chat, msglife_store, statements, status, to
):
    async with start_host(chat) as host:
        statements.clear()
        assert [each async for each in host.operator.outbox.list(status=status, to=to)] == []
        listing = dict(statements)
    unsent = ("intents_queue", "intents_backlog", "intents_scheduled", "intents_trouble")
    assert listing
    assert wide_reads(msglife_store, listing, SMALL + unsent) == []
