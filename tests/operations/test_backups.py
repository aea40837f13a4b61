from datetime import UTC, datetime, timedelta

import anyio
import apsw
import pytest

from msglife_core import Attachment, Host, Message, StoreError
from msglife_core.operations import Refused
from msglife_core.sdk import DUPLICATE_MARK, Sent, hookimpl
from msglife_core.testing import Fault, crash, serving


@pytest.fixture
def msglife_store(tmp_path):
    """Files are SQLite's affair, whichever store the other tests run on."""
    return tmp_path / "store" / "msglife.db"


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


@pytest.fixture
def restore(msglife_store, clock, backup):
    return lambda path=backup: Host(msglife_store, clock=clock).operator.restore(path)


async def test_what_went_out_after_the_backup_is_held_and_not_repeated(
    start_host, beside, chat, clock, backup, restore, witness
):
    async with beside() as host:
        await host.enqueue(chat.address, Message("chart", attachments=[Attachment(b"x", name="a")]))
        await host.enqueue(chat.address, "soon", send_at=datetime.now(UTC) + timedelta(minutes=1))
        await host.enqueue(chat.address, "later", send_at=datetime.now(UTC) + timedelta(hours=1))
        await host.operator.backup(backup)
    async with start_host(chat):
        await clock.until(lambda: len(chat.texts()) == 2)

    restored = await restore()
    async with start_host(chat, [witness]) as bot:
        await clock.until(lambda: "later" in chat.texts(), within=7200)
        assert chat.texts() == ["chart", "soon", "later"]
        await bot.operator.outbox.retry(1)
        await chat.idle(bot)

    assert (restored.held, len(witness.undelivered)) == (2, 2)
    assert restored.former_store.exists()
    assert backup.stat().st_mode & 0o077 == 0
    copy = chat.messages()[-1]
    assert (copy.text, copy.files) == (f"chart\n{DUPLICATE_MARK}", [("a", b"x")])


async def test_after_a_restore_every_unsent_part_is_in_doubt(
    start_host, beside, chat, backup, restore
):
    async with beside() as host:
        retried = await host.enqueue("bot:retried", ["one", "two"])
        found = await host.enqueue("bot:found", ["one", "two"])
        await host.operator.backup(backup)
    await restore()
    async with start_host(chat) as bot:
        await bot.operator.outbox.retry(retried.id)
        assert (await bot.operator.outbox.resolve(found.id, sent=True)).status == "sent"
        await chat.idle(bot)

    assert chat.texts("retried") == [f"one\n{DUPLICATE_MARK}", f"two\n{DUPLICATE_MARK}"]
    assert chat.texts("found") == []


async def test_a_turn_cut_by_the_backup_is_not_rerun_and_its_answer_stays(
    start_host, beside, chat, clock, backup, restore, listed
):
    may_finish = anyio.Event()

    async def stream(turn):
        yield "Thinking"
        await may_finish.wait()
        yield " done."

    async with start_host(chat, handler=stream) as bot, beside() as other:
        await chat.say("room", "hi")
        await clock.until(chat.texts)
        await clock.advance(1)
        await other.operator.backup(backup)
        may_finish.set()
        await chat.idle(bot)

    assert (await restore()).dead == 1
    async with start_host(chat, handler=stream) as bot:
        await chat.idle(bot)
        [dead] = await listed(bot.operator.inbox, status="dead")

    assert "backup" in dead.reason
    assert chat.texts() == ["Thinking done."]


async def test_a_channel_that_reads_history_does_not_get_it_answered_twice(
    start_host, beside, chat, clock, backup, restore, echo
):
    async with start_host(chat, handler=echo) as bot, beside() as other:
        await chat.idle(bot)
        await other.operator.backup(backup)
        answered = await chat.say("room", "old")
        await chat.idle(bot)
    await clock.advance(60)

    await restore()
    async with start_host(chat, handler=echo) as bot:
        chat.redeliver(answered)
        await chat.say("room", "new")
        await chat.idle(bot)
        assert chat.texts() == ["re: old", "re: new"]
        assert (await bot.operator.inbox.retry_all(reason="before_restore")).changed == 1


async def test_restore_is_refused_while_anything_uses_the_store(
    start_host, beside, chat, backup, restore
):
    async with beside() as host:
        await host.operator.backup(backup)
        queued = await host.enqueue(chat.address, "since")
        with pytest.raises(StoreError, match="in use"):
            await restore()
    async with start_host(chat) as bot:
        with pytest.raises(Refused, match="runs in process"):
            await restore(None)
        assert (await bot.result(queued.id, wait=10)).status == "sent"


async def test_a_corrupt_store_can_be_restored(beside, chat, backup, restore, msglife_store):
    async with beside() as host:
        await host.send(chat.address, "once", key="k")
        await host.operator.backup(backup)
    msglife_store.write_bytes(b"garbage" * 1000)

    await restore()
    async with beside() as host:
        assert (await host.send(chat.address, "once", key="k")).duplicate


@pytest.mark.parametrize("flaw", ["missing", "empty", "text", "cut", "foreign", "newer"])
async def test_a_bad_backup_changes_nothing(beside, chat, backup, restore, flaw):
    async with beside() as host:
        await host.operator.backup(backup)
        queued = await host.enqueue(chat.address, "since")
    scripts = {
        "foreign": "DROP TABLE msglife_schema",
        "newer": "UPDATE msglife_schema SET version = version + 98",
    }
    contents = {"empty": b"", "text": b"notes" * 99, "cut": backup.read_bytes()[:20_000]}
    if flaw in scripts:
        apsw.Connection(str(backup)).execute(scripts[flaw])
    else:
        backup.write_bytes(contents[flaw]) if flaw in contents else backup.unlink()

    with pytest.raises(StoreError, match=r"backup\.db"):
        await restore()
    async with beside() as host:
        assert (await host.operator.outbox.show(queued.id)).state == "pending"


async def test_a_backup_overwrites_nothing_unasked(beside, backup, msglife_store):
    backup.write_text("precious")
    async with beside() as host:
        with pytest.raises(Refused, match="exists"):
            await host.operator.backup(backup)
        with pytest.raises(Refused, match="the store itself"):
            await host.operator.backup(msglife_store, overwrite=True)
        with pytest.raises(StoreError, match="cannot be written"):
            await host.operator.backup(backup.parent / "no" / "folder.db")

    assert backup.read_text() == "precious"


async def test_an_event_that_only_waited_in_the_backup_is_answered_when_it_is_retried(
    start_host, beside, chat, clock, backup, restore, echo
):
    async def busy(turn):
        await anyio.sleep_forever()

    async with start_host(chat, handler=busy) as bot:
        await chat.say("room", "running")
        await clock.until(lambda: len(chat.acknowledged) == 1, within=0)
        await chat.say("room", "waiting")
        await clock.until(lambda: len(chat.acknowledged) == 2, within=0)
        async with beside() as other:
            await other.operator.backup(backup)
        await crash(bot)
    clock.jump(60)

    assert (await restore()).dead == 2
    async with start_host(chat, handler=echo) as bot:
        await bot.operator.inbox.retry_all()
        await chat.idle(bot)
    assert chat.texts() == ["re: running", "re: waiting"]


async def test_a_refusal_that_new_settings_mended_since_the_backup_is_not_sent_again(
    start_host, beside, chat, backup, restore
):
    chat.faults.inject(Fault.PERMISSION)
    async with beside() as host:
        await host.send(chat.address, "once")
        await host.operator.backup(backup)
    async with start_host(chat, token="one with the right") as bot:
        await chat.idle(bot)

    await restore()
    async with start_host(chat, token="one with the right") as bot:
        await chat.idle(bot)
    assert chat.texts() == ["once"]


async def test_a_store_that_was_never_used_overwrites_no_backup(beside, backup):
    backup.write_text("last night's")
    async with beside() as host:
        with pytest.raises(Refused, match="never been used"):
            await host.operator.backup(backup, overwrite=True)
    assert backup.read_text() == "last night's"


@pytest.mark.parametrize("had_begun", [True, False])
async def test_a_restore_keeps_steps_and_state_and_doubts_what_must_not_repeat(
    start_host, beside, chat, clock, backup, restore, listed, had_begun
):
    async def handler(turn):
        turn.state["turns"] = turn.state.get("turns", 0) + 1
        await turn.step("plan", done.append, f"plan {turn.text}")
        await may_go_on.wait()
        await turn.step("pay", done.append, f"pay {turn.text}", repeat=False)
        return f"{turn.text} was turn {turn.state['turns']}"

    done, may_go_on = [], anyio.Event()
    may_go_on.set()
    async with start_host(chat, handler=handler) as bot, beside() as other:
        await chat.say("room", "one")
        await chat.idle(bot)
        may_go_on = anyio.Event()
        for text in ["two"] if had_begun else ["other", "two"]:
            await chat.say("room", text)
        await clock.until(lambda: len(done) == 3, within=0)
        await clock.advance(1)
        await other.operator.backup(backup)
        may_go_on.set()
        await chat.idle(bot)

    await restore()
    done.clear()
    async with start_host(chat) as bot, serving(bot, handler, attempts=1):
        [dead] = [
            e for e in await listed(bot.operator.inbox, status="dead") if e.event.text == "two"
        ]
        await bot.operator.inbox.retry(dead.id)
        await chat.idle(bot)
        assert done == ([] if had_begun else ["plan two"])
        await bot.operator.inbox.retry(dead.id, repeat_steps=True)
        await chat.idle(bot)
    assert (done[-1], chat.texts()[-1]) == ("pay two", "two was turn 2")


async def test_a_channel_is_told_when_its_state_went_back(msglife_store, clock, backup, restore):
    class Channel:
        @hookimpl
        def send(self, context):
            told.append(context.restored_at)
            return Sent("1")

    told, accounts = [], {"bot": {"plugin": Channel}}
    async with Host(msglife_store, accounts, clock=clock) as host:
        await host.send("bot:room", "before")
        await host.operator.backup(backup)
    await restore()
    async with Host(msglife_store, accounts, clock=clock) as host:
        await host.send("bot:room", "after")

    assert told == [None, pytest.approx(clock.now(), abs=30)]
