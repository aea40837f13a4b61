"""What every store must do. Subclass `StoreSuite`, and override the fixture `msglife_store`."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import pytest
from attrs import evolve

from .. import Attachment, Host, Message, Turn
from .._model.errors import StoreError
from .._model.event import Event, Sender
from .._model.intent import Attempts, Intent, Progress, State
from .._model.message import MediaKind
from .._model.part import File, Part
from .._model.richtext import RichText
from .._outbound.new_intents import new_intent
from .._plugins.account import first_cause
from .._store import accounts, blobs, followups, intents, journal, memory, retention, signals
from .._store.database import Database, Interest, Lease, Transaction
from .._store.followups import Followup, FollowupKind
from .._store.journal import EventState
from .._store.memory import Change, Space
from .._store.moving import move
from .._store.opening import database_for
from .._store.signals import Signal
from .._store.sqlite import SqliteDatabase
from ._clock import FakeClock
from ._fake_chat import FakeChat
from ._hosts import HostStarter, account_for
from ._store import FaultyStore

Opener = Callable[..., AbstractAsyncContextManager[Database]]

_DAY = retention.DAY
_AWKWARD = "it's ? %s $1 \\ msglife_intents; -- 茶 🍵"


class StoreSuite:
    @pytest.fixture
    def anyio_backend(self) -> str:
        return "asyncio"

    @pytest.fixture
    def opened(self, msglife_store: str | os.PathLike[str]) -> Opener:
        """Each `async with opened():` stands for another process."""

        @asynccontextmanager
        async def open_one(on_change: Callable[[], None] = lambda: None) -> AsyncIterator[Database]:
            database = database_for(msglife_store)
            try:
                async with database.running(on_change):
                    yield database
            except ExceptionGroup as group:
                raise first_cause(group) from None

        return open_one

    async def test_concurrent_first_starts_migrate_once(self, opened: Opener) -> None:
        versions = []

        async def start() -> None:
            async with opened() as db:
                versions.append(await db.read(_query("SELECT version FROM msglife_schema")))

        async with anyio.create_task_group() as tasks:
            for _ in range(5):
                tasks.start_soon(start)
        assert versions == [[(1,)]] * 5

    async def test_a_newer_store_is_refused_by_name(self, opened: Opener) -> None:
        async with opened() as db:
            await db.write(_query("INSERT INTO msglife_schema (version) VALUES (99)"))
        with pytest.raises(StoreError, match="version 99") as refusal:
            async with opened():
                pass
        assert db.name in str(refusal.value)

    async def test_writes_commit_in_order_even_if_nobody_awaits_them(self, opened: Opener) -> None:
        async with opened() as db:
            for number in range(50):
                db.write(partial(intents.insert, intent=_intent(key=str(number))))
        async with opened() as db:
            stored = await db.read(lambda tx: intents.select(tx, "true ORDER BY id"))
        assert [intent.key for intent in stored] == [str(number) for number in range(50)]

    async def test_a_bad_write_leaves_nothing_and_fails_no_other(self, opened: Opener) -> None:
        def raising(tx: Transaction) -> None:
            accounts.update(tx, "raising", detail="half done")
            raise KeyError("the application's own")

        def refused(tx: Transaction) -> None:
            accounts.update(tx, "refused", paused_by="nobody")

        async with opened() as db:
            first = db.write(lambda tx: accounts.update(tx, "first", detail="kept"))
            bad, worse = db.write(raising), db.write(refused)
            last = db.write(lambda tx: accounts.update(tx, "last", detail="kept"))
            await first
            await last
            with pytest.raises(KeyError):
                await bad
            with pytest.raises(StoreError) as failure:
                await worse
            names = await db.read(_query("SELECT name FROM msglife_accounts ORDER BY name"))
        assert not failure.value.maybe_stored
        assert names == [("first",), ("last",)]

    async def test_a_read_sees_one_snapshot(self, opened: Opener) -> None:
        async with opened() as db:

            async def write() -> None:
                await db.write(partial(intents.insert, intent=_intent()))

            def count_twice(tx: Transaction) -> tuple[int, int]:
                before = intents.count_unsettled(tx, "bot")
                anyio.from_thread.run(write)
                return before, intents.count_unsettled(tx, "bot")

            assert await db.read(count_twice) == (0, 0)
            assert await db.read(count_twice) == (1, 1)

    async def test_another_process_hears_of_an_announcement(self, opened: Opener) -> None:
        async def hear(changed: AsyncIterator[None]) -> None:
            async for _ in changed:
                if await db.read(lambda tx: signals.accounts_signalled(tx, ["bot", "other"])):
                    return

        ring, changed = anyio.create_memory_object_stream[None](10_000)
        with ring, changed:
            async with opened(lambda: ring.send_nowait(None)) as db, opened() as other:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(hear, changed)
                    for _ in range(2):
                        await other.write(lambda tx: signals.leave(tx, "bot", Signal.OUTBOX, "a"))
                take = partial(signals.take, account="bot")
                assert await db.write(take) == [(Signal.OUTBOX, "a")]
                assert await db.write(take) == []

    async def test_an_account_has_one_owner_until_it_is_released(self, opened: Opener) -> None:
        async with opened() as one, opened() as other:
            assert not await other.is_owned("bot")
            lease = await _own(one)
            other.declare("bot", Interest.DELIVERING, lambda: None)
            assert await other.claim("bot") is None
            assert await other.is_owned("bot")
            assert lease.is_valid()
            await one.write(lambda tx: accounts.update(tx, "bot", detail="mine"), lease)

            one.declare("bot", Interest.NONE, lambda: None)
            await lease.release(calls_ended=True)
            await (await _own(other)).release(calls_ended=True)

    async def test_a_key_used_by_two_processes_at_once_stores_one_intent(
        self, msglife_store: str | os.PathLike[str], chat: FakeChat
    ) -> None:
        results = []

        async def enqueue(host: Host, key: str) -> None:
            results.append(await host.enqueue(chat.address, "once", key=key))

        one, other = (
            Host(msglife_store, {"bot": account_for(chat, {})}, worker=False) for _ in range(2)
        )
        async with one, other, anyio.create_task_group() as tasks:
            for number in range(20):
                tasks.start_soon(enqueue, one, str(number))
                tasks.start_soon(enqueue, other, str(19 - number))
        assert len({(result.key, result.id) for result in results}) == 20
        assert sum(result.duplicate for result in results) == 20

    @pytest.mark.parametrize("text", [_AWKWARD, "\0 \ud800", "long " * 5000], ids=range(3))
    async def test_an_intent_comes_back_as_it_was_stored(self, opened: Opener, text: str) -> None:
        intent = _intent(_AWKWARD, Part(text=RichText(text)), key=_AWKWARD)
        async with opened() as db:
            inserted = await db.write(partial(intents.insert, intent=intent))
            found = await db.read(lambda tx: intents.head(tx, "bot", _AWKWARD))
        assert found == evolve(intent, id=inserted.id, is_watched=True)

    async def test_only_the_first_of_a_conversation_is_stored_begun(self, opened: Opener) -> None:
        def insert(tx: Transaction) -> bool:
            return intents.insert(tx, _intent(), _intent(progress=_SENDING)).begun

        async with opened() as db:
            assert [await db.write(insert), await db.write(insert)] == [True, False]

    async def test_an_intent_that_is_underway_keeps_its_turn(self, opened: Opener) -> None:
        def release_the_earlier(tx: Transaction) -> Intent | None:
            earlier = _stored(tx, progress=Progress(State.SCHEDULED, 5))
            intents.save(tx, _stored(tx, key="underway"), _SENDING, 0)
            intents.save(tx, earlier, Progress(), 0)
            return intents.head(tx, "bot", "room")

        async with opened() as db:
            head = await db.write(release_the_earlier)
        assert head
        assert head.key == "underway"

    async def test_a_save_can_be_repeated_but_not_made_over_another(self, opened: Opener) -> None:
        def save_thrice(tx: Transaction) -> list[bool]:
            intent = _stored(tx)
            outcomes = (_SENDING, _SENDING, Progress(State.CANCELLED))
            return [intents.save(tx, intent, progress, 0) for progress in outcomes]

        async with opened() as db:
            assert await db.write(save_thrice) == [True, True, False]

    async def test_an_id_is_never_given_out_twice(self, opened: Opener) -> None:
        async with opened() as db:
            first = await db.write(_stored)
            await db.write(lambda tx: intents.remove(tx, first.id))
            assert (await db.write(_stored)).id != first.id

    async def test_the_journal_knows_a_repeat_and_counts_crashes(self, opened: Opener) -> None:
        event = Event(id=_AWKWARD, conversation="room", sender=Sender("ann"), text=_AWKWARD)

        def crash_thrice(tx: Transaction) -> journal.Entry:
            assert [journal.accept(tx, "bot", event, 1) for _ in range(2)] == [True, False]
            [entry] = journal.pending(tx, "bot", "room", 10)
            for _ in range(3):
                journal.claim(tx, [entry.id])
                journal.release_crashed(tx, "bot")
            [entry] = journal.pending(tx, "bot", "room", 10)
            assert journal.complete(tx, [entry.id], EventState.DEAD, 2, "a NUL: \0")
            assert not journal.complete(tx, [entry.id], EventState.DONE, 3)
            journal.forget_identities(tx, "bot")
            assert journal.accept(tx, "bot", event, 4)
            return entry

        async with opened() as db:
            entry = await db.write(crash_thrice)
        assert (entry.event, entry.crashes, entry.failures) == (event, 2, 1)

    @pytest.mark.parametrize("key", [_AWKWARD, "\0", secrets.token_hex(5000)], ids=range(3))
    async def test_memory_takes_any_key(self, opened: Opener, clock: FakeClock, key: str) -> None:
        def put(value: str | None, tx: Transaction) -> dict[str, Any]:
            Change(Space.ECHO, key, value).write(tx, "bot")
            return dict(memory.Memory(memory.load(tx, "bot"), clock)[Space.ECHO])

        async with opened() as db:
            seen = [await db.write(partial(put, value)) for value in ("1", "2", None)]
        assert seen == [{key: 1}, {key: 2}, {}]

    async def test_retention_spares_all_that_is_unfinished(self, opened: Opener) -> None:
        async def chunks() -> AsyncIterator[bytes]:
            yield b"\0\xff"

        def settle(key: str, state: State, file: File, tx: Transaction) -> None:
            intent = _stored(tx, part=Part(files=(file,)), key=key, created_at=1)
            intents.save(tx, intent, Progress(state), 1)
            if key == "owed":
                followups.owe(tx, "bot", Followup(intent.id or 0, FollowupKind.AFTER_COMMIT))

        fates = {"held": State.HELD, "owed": State.SENT, "queued": State.PENDING}
        async with opened() as db:
            files = {}
            for key, state in {**fates, "sent": State.SENT, "failed": State.FAILED}.items():
                blob, size = await blobs.keep(db, chunks(), 1)
                files[key] = File(
                    name="a", kind=MediaKind.FILE, media_type="", blob=blob, size=size
                )
                await db.write(partial(settle, key, state, files[key]))
            for days in (8, 31):
                await retention.remove_spent_blobs(db, days * _DAY)
                await retention.remove_old(db, days * _DAY)
                left = await db.read(lambda tx: intents.select(tx, "true"))
                assert {intent.key for intent in left if intent.parts} == set(fates)
                assert len(left) == (5 if days == 8 else 3)
            kept = await db.read(_query("SELECT id FROM msglife_blobs"))
            assert {blob for (blob,) in kept} == {files["held"].blob, files["queued"].blob}
            assert [chunk async for chunk in blobs.read(db, files["held"])] == [b"\0\xff"]

    async def test_a_host_without_the_account_awaits_the_owner_with_its_attachment(
        self, msglife_store: str | os.PathLike[str], start_host: HostStarter, chat: FakeChat
    ) -> None:
        content = secrets.token_bytes(2 * blobs.CHUNK_BYTES + 1)
        message = Message(attachments=[Attachment(content, name="a.bin")])
        guest = Host(msglife_store, {"bot": account_for(chat, {"token": ""})}, worker=False)
        async with start_host(chat), guest:
            result = await guest.send(chat.address, message, timeout=60)
        assert result.status == "sent"
        assert chat.messages()[0].files == [("a.bin", content)]

    @pytest.mark.parametrize("field", ["id", "conversation"])
    async def test_an_event_with_an_overlong_name_holds_up_no_other(
        self, start_host: HostStarter, chat: FakeChat, field: str
    ) -> None:
        shared: str = secrets.token_hex(5000)
        async with start_host(chat, handler=_shout) as host:
            for ending in "aba":
                name: Any = {"conversation": "odd", field: shared + ending}
                await chat.say(text=ending, **name)
            await chat.say("room", "hello")
            await chat.idle(host)
            answers = [message.text async for message in host.operator.outbox.list()]
        assert chat.texts() == ["HELLO"]
        assert sorted(answers) == [*("AB" if field == "id" else "AAB"), "HELLO"]

    async def test_a_host_that_serves_takes_over_from_one_that_only_sends(
        self, start_host: HostStarter, chat: FakeChat, clock: FakeClock
    ) -> None:
        async with start_host(chat) as sender, start_host(chat, handler=_shout):
            await chat.say("room", "hello")
            await clock.until(chat.texts, within=0)
            assert (await sender.send(chat.address, "bye")).status == "sent"
        assert chat.texts() == ["HELLO", "bye"]

    async def test_a_moved_store_goes_on_where_it_left_off(
        self, tmp_path: Path, start_host: HostStarter, chat: FakeChat, clock: FakeClock
    ) -> None:
        old_path = tmp_path / "old.db"
        start_old = HostStarter(FaultyStore(old_path), clock)
        async with start_old(chat, handler=_shout) as host:
            said = await chat.say("room", "hello")
            await chat.idle(host)
            sent = await host.send(chat.address, "sent before", key="before")
        photo = Message(attachments=[Attachment(b"\0\xff", name="a.bin")])
        async with Host(old_path, {"bot": account_for(chat, {})}, worker=False) as host:
            await host.enqueue("bot:other", photo)
            async with anyio.create_task_group() as tasks:
                for number in range(510):
                    tasks.start_soon(host.enqueue, f"bot:many-{number % 30}", "one of many")
            last = await host.enqueue(chat.address, "queued before")

        counts = await move(SqliteDatabase(old_path), database_for(start_host.store.location))

        assert counts["msglife_intents"] == 514
        async with start_host(chat, handler=_shout) as host:
            chat.redeliver(said)
            again = await host.send(chat.address, "sent before", key="before")
            new = await host.send(chat.address, "new")
            await chat.idle(host)
        assert (again.duplicate, again.id, again.receipt) == (True, sent.id, sent.receipt)
        assert (new.id or 0) > (last.id or 0)
        assert chat.texts() == ["HELLO", "sent before", "queued before", "new"]
        assert [len(chat.texts(f"many-{number}")) for number in range(30)] == [17] * 30
        assert chat.messages("other")[0].files == [("a.bin", b"\0\xff")]
        with pytest.raises(StoreError, match="was moved to"):
            async with start_old(chat):
                pass


_SENDING = Progress(State.SENDING, attempts=Attempts(count=1))


def _query(sql: str) -> Callable[[Transaction], list[Any]]:
    return lambda tx: tx.execute(sql)


def _intent(conversation: str = "room", part: Part | None = None, **fields: Any) -> Intent:
    parts = (part or Part(text=RichText("hello")),)
    return evolve(new_intent("bot", conversation, parts, time.time()), **fields)


def _stored(tx: Transaction, **fields: Any) -> Intent:
    intent = _intent(**fields)
    return evolve(intent, id=intents.insert(tx, intent).id)


async def _own(database: Database) -> Lease:
    database.declare("bot", Interest.DELIVERING, lambda: None)
    while not (lease := await database.claim("bot")):
        await anyio.sleep(0.01)
    return lease


async def _shout(turn: Turn) -> str:
    return turn.text.upper()
