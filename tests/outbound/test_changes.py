"""Cancelling, moving and rewording a message, and sending it elsewhere."""

import math
from datetime import UTC, datetime

import pytest

from msglife_core import (
    AddressError,
    Attachment,
    Button,
    Host,
    InvalidMessage,
    Markdown,
    Message,
    Outbox,
    Status,
    hookimpl,
)
from msglife_core.sdk import DUPLICATE_MARK, Operation, Rate
from msglife_core.testing import FakeChat, Fault, crash

MARK = "\n(may be a duplicate)"


def after(clock, seconds):
    return datetime.fromtimestamp(clock.now() + seconds, UTC)


async def test_a_waiting_message_is_cancelled_and_its_sender_told(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=60)
    async with start_host(chat) as host:
        throttled = await host.enqueue(chat.address, "one", key="one")
        await host.enqueue(chat.address, "two", key="two", send_at=after(clock, 30))
        await host.enqueue(chat.address, "three", key="three")
        await clock.settle()
        for key in ("one", "two", "two"):
            assert await host.cancel(chat.address, key=key) is True
        assert (await host.result(throttled.id)).status == "suppressed"
        await clock.advance(120)
        assert not await host.cancel(chat.address, key="three")
        assert not await host.cancel(chat.address, key="unknown")
        assert not await host.reschedule(chat.address, key="two", send_at=after(clock, 1))
        with pytest.raises(InvalidMessage, match="already used for bot:room"):
            await host.cancel("bot:other", key="one")
    assert chat.texts() == ["three"]


@pytest.mark.parametrize(
    ("fault", "skip"), [(Fault.STALL, 0), (Fault.HANG_UP, 0), (Fault.RATE_LIMIT, 1)]
)
async def test_one_that_may_have_begun_is_too_late(start_host, clock, fault, skip):
    chat = FakeChat(clock, idempotent_for=math.inf, text_limit=10)
    chat.faults.inject(fault, skip=skip, times=2, seconds=5)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "aaaaaaaa bbbbbbbb", key="k")
        await clock.settle()
        assert not await host.cancel(chat.address, key="k")
        assert not await host.reschedule(chat.address, key="k", send_at=after(clock, 3600))
        await clock.until(lambda: len(chat.texts()) == 2, within=120)


async def test_a_message_moves_either_way_and_keeps_its_ttl(start_host, chat, clock):
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "later", key="a", send_at=after(clock, 10), ttl=20)
        await host.enqueue(chat.address, "sooner", key="b", send_at=after(clock, 900))
        await host.enqueue(chat.address, "now", key="c", send_at=after(clock, 900))
        for key, seconds in {"a": 500, "b": 100, "c": -5}.items():
            assert await host.reschedule(chat.address, key=key, send_at=after(clock, seconds))
        await clock.advance(95)
        assert chat.texts() == ["now"]
        with pytest.raises(InvalidMessage, match="time zone"):
            await host.reschedule(
                chat.address, key="a", send_at=after(clock, 1).replace(tzinfo=None)
            )
    async with start_host(chat):
        await clock.advance(395)
        assert chat.texts() == ["now", "sooner"]
        await clock.until(lambda: chat.texts()[2:] == ["later"], within=11)


async def test_a_throttled_message_that_is_moved_lets_the_next_go_first(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=5)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, "one", key="one")
        await host.enqueue(chat.address, "two")
        await clock.settle()
        assert await host.reschedule(chat.address, key="one", send_at=after(clock, 60))
        await clock.until(lambda: chat.texts() == ["two", "one"], within=62)


async def test_an_upsert_sends_and_then_edits_also_after_a_restart(start_host, chat, clock):
    for text in ("1%", "2%", "2%"):
        async with start_host(chat) as host:
            result = await host.upsert(
                chat.address, Message(text, buttons=["Stop"]), key="job", timeout=5
            )
            assert (result.status, result.key) == ("sent", "job")
            assert result.receipt.primary_id == chat.messages()[0].id
        await clock.advance(20 * 24 * 3600)
    assert [(m.text, m.buttons) for m in chat.messages()] == [("2%", [Button("Stop")])]
    assert [operation for operation, _ in chat.faults.requests] == [Operation.SEND, Operation.EDIT]


async def test_waiting_wordings_collapse_and_keep_their_place(start_host, clock, caplog):
    # However slowly the wordings are stored, no call comes due meanwhile.
    period = 600
    chat = FakeChat(clock, rates=[Rate("{conversation}", 1, period)])
    async with start_host(chat, pace=True) as host:
        await host.send(chat.address, "before")
        await host.upsert(chat.address, "0%", key="job")
        await host.enqueue(chat.address, "between")
        for done in range(1, 451):
            last = await host.upsert(chat.address, f"{done}%", key="job")
        await clock.run(host.send(chat.address, "after", timeout=5 * period), within=5 * period)
        assert (await host.result(last.id)).status == "sent"
    assert chat.texts() == ["before", "450%", "between", "after"]
    assert len(chat.faults.requests) <= 6
    assert not caplog.records


async def test_a_stream_of_upserts_that_never_pauses_is_shown_as_it_goes(start_host, chat):
    async with start_host(chat) as host:
        for done in range(200):
            await host.upsert(chat.address, f"{done}%", key="job")
        assert chat.texts()
        await chat.idle(host)
    assert chat.texts() == ["199%"]


async def test_an_upsert_takes_over_a_send_with_its_key_and_replaces_one_that_is_deleted(
    start_host, chat
):
    async with start_host(chat) as host:
        await host.send(chat.address, "queued", key="job")
        await host.upsert(chat.address, "running", key="job", timeout=5)
        await host.upsert("bot:other", "elsewhere", key="job", timeout=5)
        assert chat.texts() == ["running"]
        chat.messages()[0].deleted = True
        await host.upsert(chat.address, "nearly", key="job", timeout=5)
        await host.upsert(chat.address, "done", key="job", timeout=5)
    assert (chat.texts(), chat.texts("other")) == (["done"], ["elsewhere"])


@pytest.mark.parametrize(
    ("fault", "shown"), [(Fault.PERMISSION, ["2%"]), (Fault.POST_THEN_HANG_UP, ["1%", f"2%{MARK}"])]
)
async def test_an_upsert_after_an_undelivered_one_sends_again(
    start_host, chat, clock, fault, shown
):
    chat.faults.inject(fault)
    async with start_host(chat) as host:
        for text in ("1%", "2%"):
            await clock.run(host.upsert(chat.address, text, key="job", timeout=300))
        assert chat.texts() == shown
        await host.upsert(chat.address, "3%", key="job", timeout=5)
        await host.operator.outbox.retry_all(status="failed")
        await chat.idle(host)
    assert chat.texts() == [*shown[:-1], "3%"]


async def test_a_held_replacement_that_had_arrived_removes_no_later_wording(start_host, clock):
    chat = FakeChat(clock, on_unknown="hold")
    chat.faults.inject(Fault.PERMISSION, operation=Operation.EDIT)
    chat.faults.inject(Fault.POST_THEN_HANG_UP, skip=1)
    async with start_host(chat) as host:
        _, held, _ = [
            await clock.run(host.upsert(chat.address, text, key="job", timeout=600))
            for text in ("1%", "2%", "done")
        ]
        await host.operator.outbox.resolve(held.id, sent=True)
        await chat.idle(host)
    assert chat.texts() == ["2%", "done\n(may be a duplicate)"]


@pytest.mark.parametrize("jump", [0, 600])
async def test_an_edit_that_lands_late_does_not_undo_a_later_wording(start_host, chat, clock, jump):
    chat.faults.inject(Fault.LAND_LATE, operation=Operation.EDIT, seconds=50)
    async with start_host(chat) as host:
        for text in ("1%", "2%", "done"):
            await clock.run(host.upsert(chat.address, text, key="job", timeout=10))
        assert chat.texts() == ["done"]
        clock.skew(jump)
        await clock.advance(51)
        assert chat.texts() == ["2%"]
        await clock.advance(120)
        assert chat.texts() == ["done"]


async def test_a_late_edit_that_cannot_be_corrected_is_logged(start_host, chat, clock, caplog):
    chat.faults.inject(Fault.LAND_LATE, operation=Operation.EDIT, seconds=50)
    async with start_host(chat) as host:
        for text in ("1%", "2%", "done"):
            await clock.run(host.upsert(chat.address, text, key="job", timeout=10))
        chat.faults.inject(Fault.PERMISSION, operation=Operation.EDIT)
        await clock.advance(180)
    assert chat.texts() == ["2%"]
    assert f"An upsert in {chat.address} may show an older wording" in caplog.text


@pytest.mark.parametrize(("edits", "calls"), [([], 3), (["by hand"], 5)])
async def test_only_the_last_edit_is_repeated_and_only_if_it_differs(
    start_host, chat, clock, edits, calls
):
    chat.faults.inject(Fault.ERROR, operation=Operation.EDIT)
    async with start_host(chat) as host:
        for text in ("1%", "2%"):
            result = await clock.run(host.upsert(chat.address, text, key="job", timeout=10))
        for text in edits:
            await host.edit(chat.address, result.receipt.primary_id, text)
    async with start_host(chat):
        await clock.advance(300)
    assert (chat.texts(), len(chat.faults.requests)) == (edits or ["2%"], calls)


async def test_wordings_that_end_where_they_began_make_no_edit(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, seconds=30)
    async with start_host(chat) as host:
        for text in ("up", "down", "up"):
            await host.upsert(chat.address, text, key="job")
            await clock.settle()
        await clock.advance(60)
    assert (chat.texts(), len(chat.faults.requests)) == (["up"], 2)


async def test_cancel_is_too_late_for_words_that_an_earlier_wording_took(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=30)
    chat.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(chat) as host:
        for text in ("1%", "2%"):
            await host.upsert(chat.address, text, key="job")
            await clock.settle()
        await clock.until(chat.texts, within=40)
        assert (chat.texts(), await host.cancel(chat.address, key="job")) == (["2%"], False)
        await crash(host)


@pytest.mark.parametrize("refusal", [Fault.NOT_FOUND, Fault.INVALID_PAYLOAD])
@pytest.mark.parametrize("then", [Fault.RATE_LIMIT, Fault.PERMISSION])
async def test_an_edit_in_doubt_stays_so_if_the_send_in_its_place_fails(
    start_host, chat, clock, refusal, then
):
    async with start_host(chat) as host:
        await host.upsert(chat.address, "up", key="job")
        await chat.idle(host)
        chat.faults.inject(Fault.POST_THEN_ERROR, operation=Operation.EDIT)
        chat.faults.inject(refusal, operation=Operation.EDIT)
        chat.faults.inject(then, operation=Operation.SEND, seconds=15)
        down = await clock.run(host.upsert(chat.address, "down", key="job", timeout=20, ttl=10))
        assert (down.status, chat.texts()) == (Status.UNKNOWN_AFTER_SEND, ["down"])

        await clock.run(host.upsert(chat.address, "up", key="job"))
        await clock.advance(400)
        assert chat.texts() == [f"up\n{DUPLICATE_MARK}"]


@pytest.mark.parametrize("gives_id", [False, True])
async def test_an_edit_that_an_operator_finds_sent_stays_in_the_chat(
    start_host, chat, clock, gives_id
):
    async with start_host(chat) as host:
        first = await host.upsert(chat.address, "up", key="job", timeout=20)
        chat.faults.inject(Fault.POST_THEN_ERROR, operation=Operation.EDIT)
        chat.faults.inject(Fault.INVALID_PAYLOAD, operation=Operation.EDIT)
        chat.faults.inject(Fault.PERMISSION, operation=Operation.SEND)
        held = await clock.run(host.upsert(chat.address, "down", key="job", timeout=20))
        ids = [first.receipt.primary_id] if gives_id else []
        await host.operator.outbox.resolve(held.id, sent=True, message_ids=ids)
        await clock.advance(400)
        assert chat.texts() == ["down"]

        await clock.run(host.upsert(chat.address, "up again", key="job", timeout=20))
        assert chat.texts() == ["up again"]


@pytest.mark.parametrize("has_another_failed", [False, True])
async def test_words_come_back_after_the_send_that_replaced_them_fails_late(
    start_host, chat, clock, has_another_failed
):
    async with start_host(chat) as host:
        await host.upsert(chat.address, "up", key="job", timeout=20)
        chat.faults.inject(Fault.NOT_FOUND, operation=Operation.EDIT)
        await clock.run(host.upsert(chat.address, "down", key="job", timeout=20))
        await chat.idle(host)
        await chat.fail_late(host, chat.messages()[-1])
        await clock.advance(5)
        assert chat.texts() == []
        if has_another_failed:
            chat.faults.inject(Fault.PERMISSION, operation=Operation.SEND)
            await clock.run(host.upsert(chat.address, "unsure", key="job", timeout=20))

        await clock.run(host.upsert(chat.address, "up", key="job", timeout=20))
        await clock.advance(400)
        assert chat.texts() == ["up"]


async def test_a_replacement_that_is_proved_absent_leaves_the_message_to_edit(start_host, clock):
    chat = FakeChat(clock, reconciles=True)
    async with start_host(chat) as host:
        await host.upsert(chat.address, "up", key="job", timeout=20)
        chat.faults.inject(Fault.NOT_FOUND, operation=Operation.EDIT)
        chat.faults.inject(Fault.HANG_UP, operation=Operation.SEND)
        await clock.run(host.upsert(chat.address, "down", key="job", timeout=600, ttl=1))
        await clock.run(host.upsert(chat.address, "up again", key="job", timeout=20))
        await clock.advance(400)
        assert chat.texts() == ["up again"]


@pytest.mark.parametrize("then", [Fault.RATE_LIMIT, Fault.PERMISSION])
@pytest.mark.parametrize("wordings", [["2%"], ["2%", "3%"]])
async def test_cancel_is_too_late_for_an_edit_in_doubt_that_is_to_be_sent_afresh(
    start_host, chat, clock, wordings, then
):
    async with start_host(chat) as host:
        await host.upsert(chat.address, "1%", key="job")
        await chat.idle(host)
        chat.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, seconds=30)
        chat.faults.inject(Fault.POST_THEN_ERROR, operation=Operation.EDIT)
        chat.faults.inject(Fault.NOT_FOUND, operation=Operation.EDIT)
        chat.faults.inject(then, seconds=600)
        chat.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, seconds=600)
        for text in wordings:
            await host.upsert(chat.address, text, key="job")
            await clock.settle()
        await clock.until(lambda: len(chat.faults.requests) >= 5, within=60)
        await clock.settle()
        if then is Fault.PERMISSION and len(wordings) > 1:
            text += f"\n{DUPLICATE_MARK}"  # The first is held, so the second goes as a copy.
        assert (chat.texts(), await host.cancel(chat.address, key="job")) == ([text], False)
        await crash(host)


async def test_cancelling_an_upsert_drops_the_wordings_that_wait(start_host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, operation=Operation.EDIT, seconds=30)
    async with start_host(chat) as host:
        for text in ("1%", "2%", "3%"):
            await host.upsert(chat.address, text, key="job")
            await clock.settle()
        assert await host.cancel(chat.address, key="job")
        await clock.advance(60)
    assert chat.texts() == ["1%"]


@pytest.mark.parametrize(
    ("content", "options", "why"),
    [
        ("text", {}, "A key is"),
        ("x " * 3000, {"key": "k"}, "too long"),
        (Message(attachments=b"x"), {"key": "k"}, "one whole text"),
        ("text", {"key": "k", "fallback": "bot:b"}, "takes no fallback"),
    ],
    ids=["key", "length", "file", "fallback"],
)
async def test_what_cannot_stay_one_message_is_refused(start_host, chat, content, options, why):
    async with start_host(chat) as host:
        with pytest.raises(InvalidMessage, match=why):
            await host.upsert(chat.address, content, **options)


@pytest.fixture
def spare(clock):
    return FakeChat(clock, text_limit=40)


@pytest.mark.parametrize(
    ("fault", "status", "mark"),
    [
        (Fault.NOT_FOUND, "failed", ""),
        (Fault.RATE_LIMIT, "failed", ""),
        (Fault.HANG_UP, "unknown_after_send", MARK),
    ],
)
async def test_a_message_that_fails_expires_or_is_held_goes_to_the_next_address(
    start_host, chat, spare, clock, fault, status, mark
):
    chat.faults.inject(fault, seconds=300)
    spare.faults.inject(Fault.PERMISSION, conversation="a")
    message = Message(Markdown("**Down**"), thread="t", reply_to="9", native={"colour": "red"})
    async with start_host(chat, accounts={"spare": spare.account()}) as host:
        sending = host.send(
            chat.address, message, ttl=60, timeout=90, fallback=["spare:a", "spare:b", "spare:c"]
        )
        result = await clock.run(sending, within=62)
    chain = result, result.fallback, result.fallback.fallback
    assert [(r.to, r.status) for r in chain] == [
        ("bot:room", status),
        ("spare:a", "failed"),
        ("spare:b", "sent"),
    ]
    [arrived] = spare.messages("b")
    assert (arrived.text, arrived.thread, arrived.reply_to) == (f"Down{mark}", None, None)
    assert "colour" not in arrived.wire
    assert spare.texts("c") == []


async def test_a_later_result_tells_where_an_enqueued_message_went(start_host, chat, spare, clock):
    chat.faults.inject(Fault.NOT_FOUND)
    spare.faults.inject(Fault.PERMISSION, conversation="a")
    async with start_host(chat, accounts={"spare": spare.account()}) as host:
        queued = await host.enqueue(chat.address, "Down", fallback=["spare:a", "spare:b"])
        await clock.until(lambda: spare.texts("b") == ["Down"])
        await spare.idle(host)
        result = await host.result(queued.id)
    assert [(r.to, r.status) for r in (result, result.fallback, result.fallback.fallback)] == [
        ("bot:room", "failed"),
        ("spare:a", "failed"),
        ("spare:b", "sent"),
    ]


async def test_a_fallback_is_used_once_and_survives_a_crash_with_its_files(
    start_host, chat, spare, clock
):
    chat.faults.inject(Fault.NOT_FOUND, conversation="room", times=2)
    spare.online, accounts = False, {"spare": spare.account()}
    async with start_host(chat, accounts=accounts) as host:
        message = Message("word " * 12, attachments=Attachment(b"log", name="a.txt"))
        first = await host.enqueue(chat.address, message, fallback="spare:ops")
        await host.send("bot:fine", "Fine", fallback="spare:ops")
        await host.result(first.id, wait=5)
        await host.operator.outbox.retry(first.id)
        await clock.advance(300)
        await crash(host)
    spare.online = True
    async with start_host(chat, accounts=accounts):
        await clock.advance(600)
    assert [(len(m.text.split()), m.files) for m in spare.messages("ops")] == [
        *[(4, [])] * 3,
        (0, [("a.txt", b"log")]),
    ]


async def test_cancelling_follows_a_message_to_its_fallback(start_host, chat, spare, clock):
    chat.faults.inject(Fault.NOT_FOUND)
    spare.faults.inject(Fault.RATE_LIMIT, seconds=60)
    async with start_host(chat, accounts={"spare": spare.account()}) as host:
        await host.enqueue(chat.address, "Down", key="alert", fallback=["spare:a", "spare:b"])
        await clock.advance(5)
        assert await host.cancel(chat.address, key="alert")
        await clock.advance(120)
    assert len(spare.faults.requests) == 1


async def test_a_fallback_that_could_never_go_is_refused_at_once(start_host, chat, clock):
    plain = FakeChat(clock, without=["media"])
    async with start_host(chat, accounts={"plain": plain.account()}) as host:
        with pytest.raises(AddressError, match="nobody"):
            await host.send(chat.address, "Down", fallback=["nobody:1"])
        with pytest.raises(InvalidMessage, match="plain:a does not support"):
            await host.send(chat.address, Message(attachments=b"x"), fallback=["plain:a"])
        with pytest.raises(InvalidMessage, match="Only a new message"):
            await host.delete(chat.address, "1", fallback=["plain:a"])
    assert chat.faults.requests == []


async def test_a_turn_s_send_can_fall_back(start_host, chat):
    async def handler(turn):
        await turn.send("Down", fallback=["bot:ops"])

    chat.faults.inject(Fault.PERMISSION, conversation="room")
    async with start_host(chat, handler=handler) as host:
        await chat.say("room", "hi")
        await chat.idle(host)
    assert chat.texts("ops") == ["Down"]


async def test_an_observer_can_read_an_undelivered_message(start_host, chat, clock):
    class Reader:
        @hookimpl
        def message_undelivered(self, message):
            read.append(message)

    read = []
    chat.faults.inject(Fault.NOT_FOUND)
    async with start_host(chat, [Reader()]) as host:
        files = Attachment(b"log", name="a.txt")
        await host.send(
            chat.address, Message(Markdown("**Down**"), attachments=files, buttons=["OK"])
        )
        await chat.idle(host)
    [message] = read
    assert (message.text, message.buttons) == ("Down", ((Button("OK"),),))
    assert [(each.name, each.source) for each in message.attachments] == [("a.txt", b"log")]


def test_an_outbox_has_them_all_with_no_worker(msglife_store):
    chat, spare = FakeChat(), FakeChat()
    chat.faults.inject(Fault.NOT_FOUND, conversation="gone")
    with Outbox(msglife_store, {"bot": chat.account(), "spare": spare.account()}) as outbox:
        for key in "ab":
            outbox.enqueue(chat.address, key, key=key, send_at=datetime(2999, 1, 1, tzinfo=UTC))
        assert outbox.cancel(chat.address, key="a")
        assert outbox.reschedule(chat.address, key="b", send_at=datetime.now(UTC))
        outbox.upsert("bot:status", "1%", key="job")
        assert outbox.upsert("bot:status", "2%", key="job", timeout=10).status == "sent"
        assert outbox.send("bot:gone", "Down", fallback="spare:ops").fallback.status == "sent"
    assert (chat.texts(), chat.texts("status"), spare.texts("ops")) == (["b"], ["2%"], ["Down"])


async def test_another_process_s_changes_reach_the_owner(start_host, chat, clock, msglife_store):
    async with (
        start_host(chat),
        Host(msglife_store, {"bot": chat.account()}, worker=False, clock=clock) as other,
    ):
        await other.enqueue(chat.address, "moved", key="k", send_at=after(clock, 9000))
        await other.reschedule(chat.address, key="k", send_at=after(clock, 0))
        await clock.until(lambda: chat.texts() == ["moved"], within=0)
        progress = await (await other.broadcast(["bot:a", "bot:b"], "Sale")).wait(30)
    assert progress.sent == 2
