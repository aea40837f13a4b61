"""What a caller is told when a connection, the server or its own work fails."""

import asyncio
import secrets
import threading

import anyio
import psycopg
import pytest

from msglife_core import StoreError, hookimpl
from msglife_core.sdk import Event, Sender
from msglife_core.testing import FakeChannel, FakeChat
from msglife_postgres import PostgresDatabase
from msglife_postgres.connection import Connection

NOTE = "INSERT INTO msglife_accounts (name) VALUES (?)"


def note(name):
    return lambda tx: tx.execute(NOTE, [name])


def names(tx):
    return sorted(name for (name,) in tx.execute("SELECT name FROM msglife_accounts"))


@pytest.fixture
async def database(wire):
    database = PostgresDatabase(f"{wire.url}&lease=2")
    async with database.running(lambda: None):
        await database.write(note("first"))
        yield database


async def test_a_connection_that_died_while_idle_costs_no_write_or_read(database, wire):
    wire.drop()
    await database.write(note("second"))
    assert await database.read(names) == ["first", "second"]


async def test_a_write_that_is_cut_before_its_commit_is_made_again(database, wire):
    wire.drop_after = (b"second",)
    await database.write(note("second"))
    assert not wire.drop_after
    assert await database.read(names) == ["first", "second"]


async def test_a_commit_that_is_cut_may_be_stored_and_is_not_repeated(database, wire):
    wire.drop_after = (b"second", b"COMMIT")
    with pytest.raises(StoreError) as failure:
        await database.write(note("second"))
    assert failure.value.maybe_stored
    assert await database.write(names) == ["first", "second"]


async def test_a_send_whose_commit_is_cut_goes_out_once_for_its_key(wire, host_on, chat):
    async with host_on(wire.url) as host:
        await host.send(chat.address, "first")
        await chat.idle(host)
        wire.drop_after = (b"booked", b"COMMIT")
        with pytest.raises(StoreError):
            await host.send(chat.address, "booked", key="k", durability="best_effort")
        again = await host.send(chat.address, "booked", key="k")
    assert (again.duplicate, again.status) == (True, "sent")
    assert chat.texts() == ["first", "booked"]


async def test_a_server_that_is_away_stores_nothing_and_says_so(database, wire):
    wire.refuses = True
    wire.drop()
    with pytest.raises(StoreError, match="cannot be reached") as failure:
        await database.write(note("second"))
    assert not failure.value.maybe_stored
    wire.mend()
    assert await database.read(names) == ["first"]


async def test_a_connection_that_answers_nothing_is_given_up(database, wire, monkeypatch):
    monkeypatch.setattr("msglife_postgres.location.Location.timeout", 0.2)
    connections = wire.connections
    wire.cut()
    commit = database.write(note("second"))
    while wire.connections == connections:
        await anyio.sleep(0.02)
    monkeypatch.undo()
    wire.mend()
    await commit


async def test_a_locked_row_delays_writes_and_keeps_their_order(database, msglife_store, sql):
    attempts = []

    def rename(tx):
        attempts.append(tx)
        tx.execute("UPDATE msglife_accounts SET name = 'renamed'")

    sql("BEGIN")
    sql("SELECT FROM msglife_accounts FOR UPDATE")
    _, later = database.write(rename), database.write(names)
    while len(attempts) < 3:
        await anyio.sleep(0.01)
    assert await database.read(names) == ["first"]
    sql("COMMIT")
    assert await later == ["renamed"]


async def test_the_works_own_psycopg_error_is_not_taken_for_the_stores(database):
    def query_elsewhere(tx):
        raise psycopg.OperationalError("the application's other database")

    for run in (database.write, database.read):
        with pytest.raises(psycopg.OperationalError):
            await run(query_elsewhere)


@pytest.mark.parametrize("method", ["execute", "change"])
async def test_work_that_catches_a_failure_goes_on_and_is_stored(database, method):
    def note_first_or_third(tx):
        try:
            getattr(tx, method)(NOTE, ["first"])
        except StoreError as error:
            tx.execute(NOTE, ["third"])
            return str(error)

    careful, neighbour = database.write(note_first_or_third), database.write(note("second"))
    assert "duplicate key" in await careful
    await neighbour
    assert await database.read(names) == ["first", "second", "third"]


@pytest.mark.parametrize("bad", ["first", object()], ids=["refused", "of no known type"])
async def test_a_failure_that_shows_late_is_blamed_on_its_own_write(database, bad):
    refused, neighbour = database.write(note(bad)), database.write(names)
    with pytest.raises(StoreError):
        await refused
    assert await neighbour == ["first"]


async def test_commits_are_durable_whatever_the_servers_default(msglife_store):
    database = PostgresDatabase(f"{msglife_store}&options=-csynchronous_commit%3Doff")
    async with database.running(lambda: None):
        assert await database.write(lambda tx: tx.execute("SHOW synchronous_commit")) == [("on",)]


async def test_a_role_that_may_only_use_the_tables_is_enough(cluster, host_on, chat):
    name = f"app_{secrets.token_hex(4)}"
    async with host_on(f"{cluster.url}?schema={name}"):
        pass
    with psycopg.connect(cluster.url, autocommit=True) as admin:
        admin.execute(
            f"""CREATE ROLE {name} LOGIN PASSWORD 'secret';
                GRANT USAGE ON SCHEMA {name} TO {name};
                GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {name} TO {name}"""
        )
    url = f"postgresql://{name}:secret@{cluster.url.partition('@')[2]}"
    async with host_on(f"{url}?schema={name}") as host:
        with psycopg.connect(url) as connection:
            queued = await host.enqueue(chat.address, "hello", connection=connection)
        assert (await host.result(queued.id, wait=30)).status == "sent"


async def test_a_database_that_cannot_hold_every_character_is_refused(cluster, host_on):
    with psycopg.connect(cluster.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    with pytest.raises(StoreError, match="LATIN1"):
        async with host_on(f"{cluster.url}?dbname=latin"):
            pass


@pytest.fixture
def trips(monkeypatch):
    """The statements of each round trip that a writer makes."""

    def run(connection, statements):
        if threading.current_thread().name == "msglife-writer":
            made.append(statements)
        return real_run(connection, statements)

    made, real_run = [], Connection.run
    monkeypatch.setattr(Connection, "run", run)
    return made


async def test_sends_share_their_round_trips(msglife_store, host_on, chat, trips):
    async def trips_for(sends):
        await chat.idle(host)
        trips.clear()
        await asyncio.gather(*(host.send(f"bot:room{n}", "hello") for n in range(sends)))
        return len(trips)

    async with host_on(msglife_store) as host:
        await trips_for(1)
        assert await trips_for(1) == 5
        assert await trips_for(64) < 32


async def test_turns_that_arrive_together_cost_under_a_round_trip_each(start_host, clock, trips):
    class Burst(FakeChannel):
        @hookimpl
        async def receive(self, inbox):
            trips.clear()
            await inbox.accept(
                [
                    Event(id=room, conversation=room, sender=Sender(room), text="hi")
                    for room in rooms
                ]
            )
            await anyio.sleep_forever()

    async def answer(turn):
        return "Done"

    chat, rooms = FakeChat(clock, channel=Burst), [f"room{n}" for n in range(300)]
    async with start_host(chat, handler=answer):
        await clock.until(lambda: all(map(chat.texts, rooms)), within=0)
    assert 0 < len(trips) < len(rooms)
