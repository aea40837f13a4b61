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

from .. import Attachment, Host, Message, StepInDoubt, Turn
from .._model.errors import StoreError
from .._model.event import Event, Sender
from .._model.intent import Attempts, Intent, Progress, State
from .._model.message import MediaKind
from .._model.part import File, Part
from .._model.richtext import RichText
from .._outbound.new_intents import new_intent
from .._plugins.guard import first_cause
from .._store import (
    accounts,
    blobs,
    claims,
    inbox,
    intents,
    outbox,
    retention,
    signals,
    state,
    turns,
)
from .._store.claims import Claimant, Move
from .._store.codec import dump
from .._store.database import Database
from .._store.followups import FollowupKind
from .._store.lease import Interest, Lease
from .._store.opening import database_for
from .._store.outbox import NewIntent, Update
from .._store.schema import FORMAT
from .._store.signals import Signal, Topic
from .._store.sqlite.database import SqliteDatabase
from .._store.sqlite.moving import move
from .._store.state import Change, Kind
from .._store.state_cache import StateCache
from .._store.store import Store
from .._store.threads import Thread
from .._store.turns import NewTurn, TurnState
from .._store.work import Transaction
from ._clock import FakeClock
from ._fake_chat import FakeChat
from ._hosts import HostStarter, account_for
from ._store import FaultyStore

Opener = Callable[..., AbstractAsyncContextManager[Database]]

_DAY = retention.DAY
_AWKWARD = "it's ? %s $1 \\ msglife_intents; -- 茶 🍵"


class StoreSuite:
    """What every `Database` must do. A store's tests inherit from it."""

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
                versions.append(
                    await db.read(_query("SELECT max(version), count(*) FROM msglife_schema"))
                )

        async with anyio.create_task_group() as tasks:
            for _ in range(5):
                tasks.start_soon(start)
        assert versions == [[(FORMAT, FORMAT)]] * 5

    async def test_it_exists_only_once_it_has_run(
        self, opened: Opener, msglife_store: str | os.PathLike[str]
    ) -> None:
        assert [await database_for(msglife_store).exists() for _ in range(2)] == [False, False]
        async with opened():
            assert await database_for(msglife_store).exists()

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
                db.write(outbox.insert(NewIntent(_intent(key=str(number)))))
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
                await db.write(_stored)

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

        signal = Signal("bot", Topic.OUTBOX, "a")
        ring, changed = anyio.create_memory_object_stream[None](10_000)
        with ring, changed:
            async with opened(lambda: ring.send_nowait(None)) as db, opened() as other:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(hear, changed)
                    for _ in range(2):
                        await other.write(lambda tx: signals.leave(tx, [signal]))
                take = partial(signals.take, account="bot")
                assert await db.write(take) == [signal, signal]
                assert await db.write(take) == []

    async def test_a_process_hears_of_its_own_announcements(self, opened: Opener) -> None:
        ring, changed = anyio.create_memory_object_stream[None](10_000)
        with ring, changed:
            async with opened(lambda: ring.send_nowait(None)) as db:
                # More than the calls that starting up may cause.
                for _ in range(5):
                    await db.write(lambda tx: tx.announce())
                    await changed.receive()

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
            await lease.release()
            await (await _own(other)).release()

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
            inserted = await db.write(outbox.insert(NewIntent(intent)))
            found = await db.read(intents.head(("bot", _AWKWARD)))
        assert found == (evolve(intent, id=inserted.id, is_watched=True), None)

    async def test_only_the_first_of_a_conversation_is_stored_begun(self, opened: Opener) -> None:
        def insert(tx: Transaction) -> bool:
            return outbox.insert(NewIntent(_intent(), _intent(progress=_SENDING)))(tx).is_begun

        async with opened() as db:
            assert [await db.write(insert), await db.write(insert)] == [True, False]

    async def test_an_intent_that_is_underway_keeps_its_turn(self, opened: Opener) -> None:
        def release_the_earlier(tx: Transaction) -> intents.Head | None:
            earlier = _stored(tx, progress=Progress(State.SCHEDULED, 5))
            _save(tx, _stored(tx, key="underway"), _SENDING)
            _save(tx, earlier, Progress())
            return intents.head(("bot", "room"))(tx)

        async with opened() as db:
            head = await db.write(release_the_earlier)
        assert head
        assert head.intent.key == "underway"

    async def test_a_save_can_be_repeated_but_not_made_over_another(self, opened: Opener) -> None:
        def save_thrice(tx: Transaction) -> list[bool]:
            intent = _stored(tx)
            outcomes = (_SENDING, _SENDING, Progress(State.CANCELLED))
            return [_save(tx, intent, progress) for progress in outcomes]

        async with opened() as db:
            assert await db.write(save_thrice) == [True, True, False]

    async def test_an_id_is_never_given_out_twice(self, opened: Opener) -> None:
        async with opened() as db:
            first = await db.write(_stored)
            await db.write(lambda tx: tx.execute("DELETE FROM msglife_intents"))
            assert (await db.write(_stored)).id != first.id

    async def test_writes_that_share_a_statement_each_get_their_own_answer(
        self, opened: Opener
    ) -> None:
        keys = ["a", None, "b", "a", None]
        async with opened() as db:
            commits = [
                db.write(outbox.insert(NewIntent(_intent(str(n), key=key))))
                for n, key in enumerate(keys)
            ]
            ids = [(await commit).id for commit in commits]
            stored = await db.read(lambda tx: intents.select(tx, "true ORDER BY id"))
        assert [intent.conversation for intent in stored] == ["0", "1", "2", "4"]
        assert ids == [stored[n].id for n in (0, 1, 2, 0, 3)]

    async def test_the_journal_knows_a_repeat_and_a_turn_ends_once(self, opened: Opener) -> None:
        event = Event(id=_AWKWARD, conversation="room", sender=Sender("ann"), text=_AWKWARD)
        row, thread = inbox.row_for("bot", event, dump(event), 1), Thread("bot", "room", "")

        def run_once(tx: Transaction) -> Event:
            inbox.accept([row, row])(tx)
            [entry] = inbox.unsorted(tx, "bot", 10)
            inbox.sort(tx, [inbox.Sorted(entry.id, entry.id)])
            turns.save_new(tx, [NewTurn(entry.id, thread)], 1)
            turns.promote(tx, [thread], 1)
            [claim] = claims.claim(Claimant("bot", "me", 5, 5, set()))(tx)
            assert claims.claim(Claimant("bot", "me", 5, 5, set()))(tx) == []
            # An earlier run may repeat its last write in the very commit that ends this one.
            late = Move(evolve(claim, run=0), TurnState.WAITING, 2)
            end = Move(claim, TurnState.DEAD, 2, detail=_AWKWARD)
            assert claims.move.run(tx, [late, end]) == [False, True]
            assert not claims.move(Move(claim, TurnState.DONE, 3))(tx)
            inbox.forget_identities(tx, "bot")
            inbox.accept([row])(tx)
            assert inbox.has_unsorted(tx, "bot")
            return claim.entries[0].event

        async with opened() as db:
            assert await db.write(run_once) == event

    @pytest.mark.parametrize("key", [_AWKWARD, "\0", secrets.token_hex(5000)], ids=range(3))
    async def test_state_takes_any_key(self, opened: Opener, key: str) -> None:
        def put(value: str | None, tx: Transaction) -> dict[str, Any]:
            state.save([Change("bot", Kind.ECHO, key, value)])(tx)
            return dict(StateCache("bot", state.load(tx, "bot"))[Kind.ECHO])

        async with opened() as db:
            seen = [await db.write(partial(put, value)) for value in ("1", "2", None)]
        assert seen == [{key: 1}, {key: 2}, {}]

    async def test_retention_spares_all_that_is_unfinished(
        self, opened: Opener, clock: FakeClock
    ) -> None:
        async def chunks() -> AsyncIterator[bytes]:
            yield b"\0\xff"

        def settle(key: str, fate: State, file: File, tx: Transaction) -> None:
            intent = _stored(tx, part=Part(files=(file,)), key=key, created_at=1)
            owed = [FollowupKind.AFTER_COMMIT] if key == "owed" else []
            outbox.update(Update(intent, 0, Progress(fate), 1, owed=owed))(tx)

        fates = {"held": State.HELD, "owed": State.SENT, "queued": State.PENDING}
        async with opened() as db:
            files, store = {}, Store(db, clock)
            for key, fate in {**fates, "sent": State.SENT, "failed": State.FAILED}.items():
                blob, size = await blobs.keep(store, chunks(), 1)
                files[key] = File(
                    name="a", kind=MediaKind.FILE, media_type="", blob=blob, size=size
                )
                await db.write(partial(settle, key, fate, files[key]))
            for days in (8, 31):
                await retention.remove_spent_blobs(store, days * _DAY, ["bot"])
                await retention.remove_old(store, days * _DAY)
                left = await db.read(lambda tx: intents.select(tx, "true"))
                assert {intent.key for intent in left if intent.parts} == set(fates)
                assert len(left) == (5 if days == 8 else 3)
            kept = await db.read(_query("SELECT id FROM msglife_blobs"))
            assert {blob for (blob,) in kept} == {files["held"].blob, files["queued"].blob}
            assert [chunk async for chunk in blobs.read(store, files["held"])] == [b"\0\xff"]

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

    async def test_a_late_failure_reaches_the_owner_from_another_process(
        self, msglife_store: str | os.PathLike[str], start_host: HostStarter, chat: FakeChat
    ) -> None:
        guest = Host(msglife_store, {"bot": account_for(chat, {})}, worker=False)
        async with start_host(chat) as owner, guest:
            await owner.send(chat.address, ["one", "two"])
            await chat.fail_late(guest, chat.messages()[0])
            await chat.idle(owner)
            assert [each.status async for each in owner.operator.outbox.list()] == [
                "partial_failed"
            ]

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

    async def test_a_moved_store_keeps_steps_questions_and_state(
        self, tmp_path: Path, start_host: HostStarter, chat: FakeChat, clock: FakeClock
    ) -> None:
        plans: list[str] = []

        async def count(turn: Turn) -> str:
            turn.state["turns"] = turn.state.get("turns", 0) + 1
            await turn.step("plan", plans.append, turn.text)
            if turn.text == "ask":
                await turn.ask("Sure?", ["Yes"], suspend=True)
            return f"turn {turn.state['turns']}"

        old_path = tmp_path / "old.db"
        async with HostStarter(FaultyStore(old_path), clock)(chat, handler=count) as host:
            await chat.say("room", "hello")
            await chat.say("room", "ask")
            await chat.idle(host)

        await move(SqliteDatabase(old_path), database_for(start_host.store.location))

        async with start_host(chat, handler=count) as host:
            await chat.click(chat.messages()[-1], "Yes")
            await chat.idle(host)
        assert (plans, chat.texts()) == (["hello", "ask"], ["turn 1", "Sure?\n\n→ Yes", "turn 2"])

    async def test_a_restored_turn_doubts_what_must_not_repeat(
        self, start_host: HostStarter, chat: FakeChat, clock: FakeClock
    ) -> None:
        async def pay_later(turn: Turn) -> str:
            await turn.sleep(60)
            try:
                return await turn.step("pay", str, "paid", repeat=False)
            except StepInDoubt:
                return "in doubt"

        async with start_host(chat, handler=pay_later) as host:
            await chat.say("room", "hello")
            await chat.idle(host)
        clock.skew(60)

        await Host(start_host.store.location, {}, clock=clock).operator.restore(None)

        async with start_host(chat, handler=pay_later) as host:
            [dead] = [stored async for stored in host.operator.inbox.list(status="dead")]
            await host.operator.inbox.retry(dead.id)
            await chat.idle(host)
        assert chat.texts() == ["in doubt"]


_SENDING = Progress(State.SENDING, attempts=Attempts(count=1))


def _query(sql: str) -> Callable[[Transaction], list[Any]]:
    return lambda tx: tx.execute(sql)


def _intent(conversation: str = "room", part: Part | None = None, **fields: Any) -> Intent:
    parts = (part or Part(text=RichText("hello")),)
    return evolve(new_intent("bot", conversation, parts, time.time()), **fields)


def _stored(tx: Transaction, **fields: Any) -> Intent:
    intent = _intent(**fields)
    return evolve(intent, id=outbox.insert(NewIntent(intent))(tx).id)


def _save(tx: Transaction, intent: Intent, progress: Progress) -> bool:
    return outbox.update(Update(intent, intent.revision, progress, 0))(tx)


async def _own(database: Database) -> Lease:
    database.declare("bot", Interest.DELIVERING, lambda: None)
    while not (lease := await database.claim("bot")):
        await anyio.sleep(0.01)
    return lease


async def _shout(turn: Turn) -> str:
    return turn.text.upper()
