"""Records a store in the current format, with a row in every state and every table.

    python tests/store/formats/record.py

It writes N.sql, and N.json with what the chat showed at the time. N-turns.sql and N-turns.json are
the same for turns that a kill has cut at their questions. Run it for each new format. The
files of a released format are never recorded again, since they stand for users' stores.
"""

import json
import logging
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from msglife_core import Attachment, Button, Host, Markdown, Message, Poll, hookimpl
from msglife_core._runtime.moments import this_boot
from msglife_core._store.schema import FORMAT
from msglife_core.sdk import Sent
from msglife_core.testing import FakeChannel, FakeChat, FakeClock, Fault, crash, serving

DATE = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
HOUR = 3600
SETTINGS = {"allow_from": ["*"], "pace": False, "public_url": "http://127.0.0.1"}


class Channel(FakeChannel):
    """It also keeps a cursor, publishes files, and has an `after_commit` that fails in one chat."""

    @hookimpl
    async def send(self, call, context):
        context.state["cursor"] = "page-7"
        for file in call.part.files:
            await context.publish(file, seconds=HOUR)
        return await super().send(call, context)

    @hookimpl
    async def after_commit(self, conversation):
        if conversation == "owed":
            raise RuntimeError("not yet")


async def words_then_silence():
    yield "Half an answer"
    await anyio.sleep_forever()


async def answer(turn):
    if turn.text == "dead":
        raise RuntimeError("a bug")
    if turn.text == "done":
        turn.state["answered"] = await turn.step("count", int, "1")
    if turn.text == "asking":
        await turn.ask("Open?", ["Yes"], timeout=30 * HOUR)
    return Markdown(words_then_silence()) if turn.text == "running" else f"re: {turn.text}"


def with_file(name):
    return Message(name, attachments=[Attachment(name.encode(), name=f"{name}.txt")])


async def settle_some(host, chat, clock):
    async def send(room, content, fault=None):
        if fault:
            chat.faults.inject(fault, conversation=room)
        return await clock.run(host.send(f"bot:{room}", content, key=room, timeout=20 * HOUR))

    await send("sent", "sent")
    await send("failed", with_file("failed"), Fault.NOT_FOUND)
    await send("held", with_file("held"), Fault.HANG_UP)
    await host.operator.outbox.cancel((await send("abandoned", "abandoned", Fault.HANG_UP)).id)
    await chat.say("done", "done")
    await chat.say("dropped", "dropped", group=True, addressed=False)
    await chat.say("dead", "dead")
    await clock.until(lambda: chat.texts("dead"))
    await send("owed", "owed")


async def leave_some_unfinished(host, chat, clock):
    later = datetime.fromtimestamp(clock.now() + HOUR, UTC)
    await host.enqueue("bot:scheduled", "scheduled", send_at=later)
    cancelled = await host.enqueue("bot:cancelled", "cancelled", send_at=later)
    await host.operator.outbox.cancel(cancelled.id)

    await chat.say("asking", "asking")
    await chat.say("running", "running")
    await clock.until(lambda: chat.texts("running"))
    await chat.say("running", "pending")
    chat.faults.inject(Fault.HANG_UP, conversation="unknown")
    await host.enqueue("bot:unknown", "unknown")
    chat.faults.inject(Fault.RATE_LIMIT, conversation="long", skip=1, seconds=60)
    await host.enqueue("bot:long", "\n\n".join(letter * 3000 for letter in "abc"))
    chat.faults.inject(Fault.POST_THEN_STALL, conversation="sending")
    await host.enqueue("bot:sending", "sending")
    await clock.until(lambda: chat.texts("sending") and chat.texts("long"), within=0)
    await clock.settle()


async def enqueue_with_no_owner(host):
    await host.enqueue("bot:pending", with_file("pending"))
    await host.enqueue("bot:pending", Message(Markdown("**茶** 🍵"), buttons=[Button("Yes")]))
    await host.enqueue("bot:pending", Message(poll=Poll("Tea?", ["Yes", "No"])))
    await host.enqueue("bot:alert", "alert", fallback=["bot:spare"], ttl=1e-6)
    await host.upsert("bot:status", "1%", key="job")
    await host.upsert("bot:status", "2%", key="job")
    await host.broadcast(["bot:first", "bot:second"], with_file("news"), key="news")
    await host._runtime.ownerships["bot"].hosted.context.confirm("gone", "n1", Sent("7"))


async def record_queues(store, clock):
    chat = FakeChat(clock, reconciles=True, channel=Channel)
    chat.history_readable = False
    accounts = {"bot": chat.account() | SETTINGS}
    async with Host(store, accounts, clock=clock) as host, serving(host, answer):
        await settle_some(host, chat, clock)
        await leave_some_unfinished(host, chat, clock)
        await crash(host)
    async with Host(store, accounts, clock=clock, worker=False) as host:
        await enqueue_with_no_owner(host)
    return chat


async def deploy(turn):
    await turn.send("Looking")
    choice = await turn.ask("Deploy?", [Button("Keep", "k"), Button("Delete", "d")])
    await anyio.sleep_forever()
    return choice


async def record_turns(store, clock):
    chat = FakeChat(clock)
    async with (
        Host(store, {"bot": chat.account() | SETTINGS}, clock=clock) as host,
        serving(host, deploy),
    ):
        for room in ("click", "type", "answered", "ignored"):
            await chat.say(room, "deploy")
            await clock.until(lambda room=room: len(chat.texts(room)) == 2, within=0)
        await chat.click(chat.messages("answered")[1], "Keep")
        await clock.until(lambda: "Keep" in chat.texts("answered")[1], within=0)
        await chat.say("ignored", "something else")
        await clock.settle()
        await crash(host)
    return chat


async def record(scene, store):
    clock = FakeClock()
    clock.skew(DATE - clock.now())
    chat = await scene(store, clock)
    rooms = sorted({room for _, room in chat.faults.requests})
    messages = [message for room in rooms for message in chat.messages(room)]
    shown = [[m.id, m.conversation, m.at, m.text] for m in messages]
    buttons = {m.id: [[b.label, b.value] for b in m.buttons] for m in messages if m.buttons}
    return {"now": clock.now(), "shown": shown, "buttons": buttons}


def dump(store):
    with closing(sqlite3.connect(store)) as database:
        database.execute("UPDATE msglife_accounts SET owner_host = 'host', owner_pid = 1")
        database.execute("UPDATE msglife_holders SET name = 'holder-1', machine = 'host', pid = 1")
        database.execute("UPDATE msglife_turns SET holder = 'holder-1' WHERE holder IS NOT NULL")
        script = "".join(f"{statement}\n" for statement in database.iterdump())
    return script.replace(this_boot(), "0/0")


if __name__ == "__main__":
    logging.disable()
    for name, scene in {f"{FORMAT}": record_queues, f"{FORMAT}-turns": record_turns}.items():
        target = Path(__file__).with_name(name)
        with TemporaryDirectory() as folder:
            world = anyio.run(record, scene, Path(folder, "bot.db"))
            target.with_suffix(".sql").write_text(dump(Path(folder, "bot.db")), encoding="utf-8")
        target.with_suffix(".json").write_text(f"{json.dumps(world)}\n", encoding="utf-8")
