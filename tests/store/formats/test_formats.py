"""Every version opens the stores that earlier ones wrote, and finishes their work."""

import json
from pathlib import Path

import apsw
import pytest

from msglife_core import Button, hookimpl
from msglife_core._model.intent import State
from msglife_core._store.schema import FORMAT, TABLES
from msglife_core.sdk.simulator import ChatMessage
from msglife_core.testing import FakeChannel, FakeChat

HERE = Path(__file__).parent
FORMATS = range(1, FORMAT + 1)


def load(format, store):
    database = apsw.Connection(str(store))
    database.execute((HERE / f"{format}.sql").read_text("utf-8"))
    return database


async def go_back_to(recording, store, chat, clock):
    store.parent.mkdir()
    load(recording, store).close()
    then = json.loads((HERE / f"{recording}.json").read_text("utf-8"))
    clock.skew(then["now"] - clock.now())
    for id, room, at, text in then["shown"]:
        buttons = [Button(*button) for button in then.get("buttons", {}).get(id, ())]
        shown = {"id": id, "conversation": room, "at": at, "text": text, "buttons": buttons}
        chat.chats.add(ChatMessage(sender=chat.bot_id, from_bot=True, **shown))
    # A platform gives no id out twice.
    for _ in range(100):
        await chat.new_conversation()


def test_the_latest_recording_has_a_row_in_every_state_and_table():
    def column(name, table):
        return {value for (value,) in database.execute(f"SELECT {name} FROM {table}")}

    database = load(FORMATS[-1], ":memory:")

    assert column("state", "msglife_intents") == set(State)
    assert column("state", "msglife_turns") == {"queued", "running", "asking", "done", "dead"}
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

    chat, committed = FakeChat(clock, reconciles=True, channel=Channel), {}
    await go_back_to(format, msglife_store, chat, clock)

    async with start_host(chat, [witness], handler=echo) as host:
        outbox, inbox = host.operator.outbox, host.operator.inbox
        await clock.until(lambda: chat.texts("scheduled"))
        await chat.idle(host)
        told = {result.key: result for result in witness.undelivered if result.key}
        assert list(told) == ["failed", "held"]
        assert chat.texts("failed") == chat.texts("held") == []
        assert (await host.send("bot:sent", "sent", key="sent")).duplicate
        [done] = [stored async for stored in inbox.list(status="done", source="bot:done")]
        await chat.say("done", "done", id=done.event.id)

        await chat.say("asking", "yes")
        await outbox.retry_all()
        await outbox.resolve(told["held"].id, sent=False)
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
    if format >= 2:
        assert (chat.texts("spare"), chat.texts("status")) == (["alert"], ["2%"])
        for room in ("first", "second"):
            assert [each.files for each in chat.messages(room)] == [[("news.txt", b"news")]]


@pytest.mark.parametrize("format", FORMATS)
async def test_recorded_questions_take_their_answers_and_are_not_asked_again(
    format, start_host, msglife_store, chat, clock
):
    async def deploy(turn):
        if turn.text != "deploy":
            return f"re: {turn.text}"
        await turn.send("Looking")
        return f"Chose {await turn.ask('Deploy?', [Button('Keep', 'k'), Button('Delete', 'd')])}"

    await go_back_to(f"{format}-turns", msglife_store, chat, clock)
    await chat.click(chat.messages("click")[1], "Delete")
    async with start_host(chat, handler=deploy) as host:
        await chat.idle(host)
        await chat.say("type", "keep")
        await chat.idle(host)
        assert chat.texts("ignored") == ["Looking", "Deploy?"]
        await clock.until(lambda: len(chat.texts("ignored")) == 4, within=700)

    assert chat.texts("click") == ["Looking", "Deploy?\n\n→ Delete", "Chose d"]
    assert chat.texts("type") == ["Looking", "Deploy?\n\n→ Keep", "Chose k"]
    assert chat.texts("answered") == ["Looking", "Deploy?\n\n→ Keep", "Chose k"]
    assert chat.texts("ignored")[1:] == [
        "Deploy?\n\n→ no answer",
        "Chose None",
        "re: something else",
    ]
