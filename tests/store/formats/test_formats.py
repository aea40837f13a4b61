"""Every version opens the stores that earlier ones wrote, and finishes their work."""

import json
from pathlib import Path

import apsw
import pytest

from msglife_core import hookimpl
from msglife_core._model.intent import State
from msglife_core._store.journal import EventState
from msglife_core._store.schema import MIGRATIONS, TABLES
from msglife_core.sdk.simulator import ChatMessage
from msglife_core.testing import FakeChannel, FakeChat

HERE = Path(__file__).parent
FORMATS = range(1, len(MIGRATIONS) + 1)


def load(format, store):
    database = apsw.Connection(str(store))
    database.execute((HERE / f"{format}.sql").read_text("utf-8"))
    return database


def test_the_latest_recording_has_a_row_in_every_state_and_table():
    def column(name, table):
        return {value for (value,) in database.execute(f"SELECT {name} FROM {table}")}

    database = load(FORMATS[-1], ":memory:")

    assert column("state", "msglife_intents") == set(State)
    assert column("state", "msglife_events") == set(EventState)
    assert [table for table in TABLES if not column("1", table)] == []


async def test_a_released_migration_is_never_edited(start_host, chat, msglife_store):
    def tables(database):
        return set(database.execute("SELECT name, sql FROM sqlite_schema"))

    async with start_host(chat):
        fresh = tables(apsw.Connection(str(msglife_store)))

    assert fresh == tables(load(FORMATS[-1], ":memory:"))


@pytest.mark.parametrize("format", FORMATS)
async def test_a_recorded_store_is_delivered_to_the_end(
    format, start_host, msglife_store, clock, echo, witness
):
    class Channel(FakeChannel):
        @hookimpl
        async def after_commit(self, conversation, context):
            committed[conversation] = context.state["cursor"]

    msglife_store.parent.mkdir()
    load(format, msglife_store).close()
    then = json.loads((HERE / f"{format}.json").read_text("utf-8"))
    clock.skew(then["now"] - clock.now())
    chat, committed = FakeChat(clock, reconciles=True, channel=Channel), {}
    for id, room, at, text in then["shown"]:
        shown = {"id": id, "conversation": room, "at": at, "text": text}
        chat.chats.add(ChatMessage(sender=chat.bot_id, from_bot=True, **shown))
    # A platform gives no id out twice.
    for _ in range(100):
        await chat.new_conversation()

    async with start_host(chat, [witness], handler=echo) as host:
        outbox, inbox = host.operator.outbox, host.operator.inbox
        await clock.until(lambda: chat.texts("scheduled"))
        await chat.idle(host)
        assert [result.key for result in witness.undelivered] == ["failed", "held"]
        assert chat.texts("failed") == chat.texts("held") == []
        assert (await host.send("bot:sent", "sent", key="sent")).duplicate
        [done] = [stored async for stored in inbox.list(status="done", source="bot:done")]
        await chat.say("done", "done", id=done.event.id)

        await outbox.retry_all()
        await outbox.resolve(witness.undelivered[1].id, sent=False)
        await inbox.retry_all()
        await chat.idle(host)
        [status] = await host.operator.status()

    assert (status.queued, status.held, status.failed, status.dead, status.unanswered) == (0,) * 5
    for room in ("sent", "failed", "held", "owed", "scheduled", "unknown", "sending"):
        assert chat.texts(room) == [room]
    for room in ("cancelled", "abandoned", "dropped"):
        assert chat.texts(room) == []
    for room in ("failed", "held", "pending"):
        assert chat.messages(room)[0].files == [(f"{room}.txt", room.encode())]
    assert chat.texts("long") == [letter * 3000 for letter in "abc"]
    _, formatted, poll = chat.messages("pending")
    assert (formatted.text, formatted.wire["spans"][0].style) == ("茶 🍵", "bold")
    assert (formatted.buttons[0].label, poll.poll.question) == ("Yes", "Tea?")
    assert chat.texts("done") == ["re: done"]
    assert chat.texts("running") == ["re: running", "re: pending"]
    assert chat.texts("dead")[1:] == ["re: dead"]
    assert committed["owed"] == "page-7"
