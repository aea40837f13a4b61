"""`enqueue(..., connection=)`."""

import asyncio
import multiprocessing
import sqlite3

import anyio
import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row

from msglife_core import Attachment, Message, Outbox, StoreError
from msglife_core.testing import Fault
from msglife_postgres import session


class Declined(Exception):
    pass


@pytest.fixture
async def host(start_host, chat, monkeypatch):
    # Only a notification can wake the host, then.
    monkeypatch.setattr(session, "_SECONDS_BETWEEN_POLLS", 3600)
    async with start_host(chat) as running:
        yield running


@pytest.fixture
def connect(server_url, host):
    """The application's connections, whose `search_path` does not reach the store."""
    opened = []

    def open_one(**options):
        opened.append(psycopg.connect(server_url, **options))
        return opened[-1]

    yield open_one
    for connection in opened:
        connection.close()


@pytest.fixture
def shows(chat, clock):
    return lambda *texts: clock.until(lambda: chat.texts() == list(texts), within=0)


def waiting_for_locks(sql):
    return sql("SELECT 1 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted")


@pytest.mark.parametrize(
    "options",
    [{}, {"row_factory": dict_row, "cursor_factory": psycopg.ClientCursor}],
    ids=["plain", "customized"],
)
async def test_a_message_commits_or_rolls_back_with_its_transaction(
    host, chat, connect, shows, options
):
    connection = connect(**options)
    await host.enqueue(chat.address, "rolled back", key="order-1", connection=connection)
    connection.rollback()
    queued = await host.enqueue(chat.address, "100% $1 ?", key="order-1", connection=connection)
    await chat.idle(host)
    assert chat.texts() == []

    connection.commit()
    await shows("100% $1 ?")
    assert (await host.result(queued.id, wait=30)).status == "sent"
    again = await host.enqueue(chat.address, "100% $1 ?", key="order-1", connection=connection)
    assert (again.duplicate, again.status) == (True, "sent")


async def test_an_async_connection(host, chat, server_url, shows):
    async with await psycopg.AsyncConnection.connect(server_url, autocommit=True) as connection:
        async with connection.transaction():
            await host.enqueue(chat.address, "rolled back", connection=connection)
            raise psycopg.Rollback
        async with connection.transaction():
            await host.enqueue(chat.address, "committed", connection=connection)
        await host.enqueue(chat.address, "in autocommit", connection=connection)
    await shows("committed", "in autocommit")


async def test_a_django_transaction(host, chat, django_db, msglife_store, shows):
    db = django_db

    def order(text, unwrap):
        with db.transaction.atomic():
            connection = unwrap(db.connections["default"])
            anyio.from_thread.run(lambda: host.enqueue(chat.address, text, connection=connection))
            if text == "declined":
                raise Declined

    def view():
        for unwrap in (lambda wrapper: wrapper, lambda wrapper: wrapper.connection):
            with pytest.raises(Declined):
                order("declined", unwrap)
            order("paid", unwrap)
        # In the host's thread, this name stands for another connection.
        with pytest.raises(StoreError, match="not open in this thread"):
            order("astray", lambda _: db.connection)
        db.connection.close()
        with Outbox(msglife_store, {"bot": chat.account()}) as outbox:
            with db.transaction.atomic():
                outbox.enqueue(chat.address, "declined", connection=db.connection)
                db.transaction.set_rollback(True)
            with db.transaction.atomic():
                outbox.enqueue(chat.address, "through the outbox", connection=db.connection)
        db.connection.close()

    await anyio.to_thread.run_sync(view)
    await shows("paid", "paid", "through the outbox")


async def test_transactions_that_commit_out_of_order_each_wake_the_owner(
    host, chat, connect, shows
):
    slow, quick = connect(), connect()
    await host.enqueue(chat.address, "begun first", connection=slow)
    await host.enqueue(chat.address, "committed first", connection=quick)
    quick.commit()
    await shows("committed first")
    slow.commit()
    await shows("committed first", "begun first")


async def test_a_late_commit_does_not_cut_into_a_message_that_is_underway(
    host, chat, connect, clock, shows
):
    slow = connect()
    await host.enqueue(chat.address, "late", connection=slow)
    chat.faults.inject(Fault.RATE_LIMIT, skip=1, seconds=600)
    await host.enqueue(chat.address, ["part one", "part two"])
    await shows("part one")
    await chat.idle(host)
    slow.commit()
    await chat.idle(host)
    await clock.until(lambda: len(chat.texts()) == 3)
    assert chat.texts() == ["part one", "part two", "late"]


@pytest.mark.parametrize(("ending", "winner"), [("commit", "theirs"), ("rollback", "ours")])
async def test_a_key_in_an_open_transaction_holds_up_no_other_send(
    host, chat, connect, shows, ending, winner
):
    connection = connect()
    await host.enqueue(chat.address, "theirs", key="contested", connection=connection)
    waiting = asyncio.create_task(host.send(chat.address, "ours", key="contested"))
    for number in range(3):
        assert (await host.send(chat.address, str(number), key=str(number))).status == "sent"
    assert not waiting.done()

    getattr(connection, ending)()
    result = await waiting
    assert (result.status, result.duplicate) == ("sent", winner == "theirs")
    await shows("0", "1", "2", winner)


async def test_a_send_does_not_wait_for_ever_for_its_callers_own_key(host, chat, connect, clock):
    await host.enqueue(chat.address, "once", key="mine", connection=connect())
    with pytest.raises(StoreError, match="'mine' is held by a transaction"):
        await clock.run(host.send(chat.address, "once", key="mine"))


async def test_a_cancelled_enqueue_leaves_nothing_in_the_transaction(
    host, chat, connect, clock, sql, shows
):
    holder, cancelled = connect(), connect()
    await host.enqueue(chat.address, "held", key="k", connection=holder)
    task = asyncio.create_task(host.enqueue(chat.address, "no", key="k", connection=cancelled))
    while not waiting_for_locks(sql):
        await anyio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    holder.rollback()
    await host.enqueue(chat.address, "yes", connection=cancelled)
    cancelled.commit()
    await shows("yes")


async def test_an_attachment_newer_than_the_snapshot_is_kept_for_its_message(
    host, chat, connect, sql
):
    connection = connect()
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    connection.execute("SELECT 1")
    invoice = Message(attachments=[Attachment(b"%PDF", name="invoice.pdf")])
    queued = await host.enqueue(chat.address, invoice, connection=connection)
    connection.commit()
    assert (await host.result(queued.id, wait=30)).status == "sent"
    assert chat.messages()[0].files == [("invoice.pdf", b"%PDF")]
    assert sql("SELECT intent FROM msglife_blob_uses") == [(queued.id,)]


async def test_a_serialization_failure_reaches_the_callers_retry_loop(host, chat, connect):
    connection = connect()
    connection.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
    connection.execute("SELECT 1")
    await host.send(chat.address, "once", key="k")
    with pytest.raises(psycopg.errors.SerializationFailure):
        await host.enqueue(chat.address, "once", key="k", connection=connection)


async def test_a_connection_that_cannot_reach_the_hosts_is_refused(host, chat, connect, server_url):
    closed, read_only, pipelined = connect(), connect(), connect()
    closed.close()
    read_only.read_only = True
    with (
        psycopg.connect(make_conninfo(server_url, dbname="template1")) as elsewhere,
        pipelined.pipeline(),
    ):
        for connection, complaint in [
            (elsewhere, "another database"),
            (closed, "closed"),
            (pipelined, "pipeline mode"),
            (read_only, "read-only"),
            (sqlite3.connect(":memory:"), "not sqlite3.Connection"),
        ]:
            with pytest.raises(StoreError, match=complaint):
                await host.enqueue(chat.address, "lost", connection=connection)
    assert read_only.execute("SELECT 'still usable'").fetchone()


def test_an_outbox_works_on_both_sides_of_a_fork(msglife_store, chat, sql):
    with Outbox(msglife_store, {"bot": chat.account()}) as outbox:
        for number in range(2):
            outbox.enqueue(chat.address, "from the parent", key=f"parent-{number}")
            child = multiprocessing.get_context("fork").Process(
                target=outbox.enqueue,
                args=(chat.address, "from a child"),
                kwargs={"key": f"child-{number}"},
            )
            child.start()
            child.join()
    keys = [key for (key,) in sql("SELECT key FROM msglife_intents ORDER BY id")]
    assert keys == ["parent-0", "child-0", "parent-1", "child-1"]
