"""What a platform says of a message after the call: failures, confirmations and order."""

import asyncio

import pytest

from msglife_core import Host, Message, hookimpl
from msglife_core._store import intents
from msglife_core.sdk import FailureKind, PlatformError, Sent, WebhookResponse
from msglife_core.testing import FakeChannel, FakeChat, Fault, crash, wait_idle

GONE = PlatformError(FailureKind.NOT_FOUND, "no such person")


class WithStatuses(FakeChannel):
    @hookimpl
    async def send(self, call, context):
        self.chat.nonces.append(call.prepared.nonce)
        sent = await super().send(call, context)
        await self.chat.before_answer(call, sent, context)
        return sent

    @hookimpl
    def after_send_success(self, call, context):
        if self.chat.order_wait:
            context.hold_next(call.conversation, call.prepared.nonce, self.chat.order_wait)

    @hookimpl
    async def handle_webhook(self, request, context):
        status, nonce, id = (word or None for word in request.body.decode().split(","))
        if status == "failed":
            await context.report_failure("room", nonce, GONE, message_id=id)
        elif status == "sent":
            await context.confirm("room", nonce, Sent(id))
        else:
            await context.release_next("room", nonce)
        return WebhookResponse()


class Platform(FakeChat):
    order_wait = 0

    def __init__(self, clock, **options):
        super().__init__(clock, webhook=True, channel=WithStatuses, **options)
        self.nonces = []

    async def before_answer(self, call, sent, context):
        pass

    async def report(self, host, status, nonce="", id=""):
        answer = await host.handle_webhook("bot", f"{status},{nonce},{id}".encode(), {})
        assert answer.status == 200


@pytest.fixture
def chat(clock):
    return Platform(clock)


@pytest.fixture
async def guest(msglife_store, chat, clock):
    """Takes webhooks, and never owns the account."""
    async with Host(msglife_store, {"bot": chat.account()}, worker=False, clock=clock) as host:
        yield host


async def settled(host, clock, id):
    await wait_idle(host, clock)
    await clock.advance(2)
    return await host.result(id)


@pytest.mark.parametrize("by", ["nonce", "id", "both"])
@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_sent_message_fails_once(
    start_host, chat, clock, witness, guest, by, elsewhere, caplog
):
    async with start_host(chat, [witness]) as host:
        sent = await host.send(chat.address, "hello")
        other = await host.send(chat.address, "hello")
        nonce, id = chat.nonces[0] * (by != "id"), sent.receipt.primary_id * (by != "nonce")
        for _ in range(2):
            await chat.report(guest if elsewhere else host, "failed", nonce, id)
            await chat.idle(host)
        result = await host.result(sent.id)
        assert (await host.result(other.id)).status == "sent"
    assert (result.status, result.failure.detail) == ("failed", "no such person")
    assert witness.undelivered == [result]
    assert "no record" not in caplog.text


async def test_a_failure_is_kept_until_there_is_an_owner(start_host, chat, witness, guest):
    async with start_host(chat) as host:
        await host.send(chat.address, "hello")
        await crash(host)
    await chat.fail_late(guest, chat.messages()[0])
    async with start_host(chat, [witness]) as host:
        await chat.idle(host)
    assert [result.status for result in witness.undelivered] == ["failed"]


@pytest.mark.parametrize("by_nonce", [False, True])
async def test_a_failure_may_beat_the_sends_answer(start_host, chat, clock, witness, by_nonce):
    async def fail(call, sent, context):
        nonce = call.prepared.nonce if by_nonce else None
        await context.report_failure("room", nonce, GONE, message_id=sent.ids[0])
        await clock.sleep(10)

    chat.before_answer = fail
    async with start_host(chat, [witness]) as host:
        await host.enqueue(chat.address, "hello")
        await clock.until(lambda: witness.undelivered, within=20)
    assert [result.status for result in witness.undelivered] == ["failed"]


async def test_a_retry_sends_only_the_parts_that_failed(start_host, chat, clock):
    async with start_host(chat) as host:
        sent = await host.send(chat.address, ["one", "two", "three", "four"])
        one, two, three, four = chat.messages()
        for message in (one, three):
            await chat.fail_late(host, message)
        result = await settled(host, clock, sent.id)
        assert result.status == "partial_failed"
        assert result.receipt.platform_message_ids == (two.id, four.id)
        await host.operator.outbox.retry(sent.id)
        await chat.idle(host)
        await chat.fail_late(host, one)
        assert (await settled(host, clock, sent.id)).status == "sent"
    assert chat.texts() == ["two", "four", "one", "three"]


async def test_a_failed_part_stops_the_rest_but_not_the_next_message(start_host, chat, clock):
    chat.order_wait = 60
    async with start_host(chat) as host:
        first = await host.enqueue(chat.address, ["one", "two"])
        await host.enqueue(chat.address, "next")
        await chat.idle(host)
        await chat.fail_late(host, chat.messages()[0])
        assert (await settled(host, clock, first.id)).status == "failed"
    assert chat.texts() == ["next"]


@pytest.mark.parametrize("options", [{}, {"on_unknown": "resend"}, {"idempotent_for": 600}])
async def test_a_failure_ends_the_doubt(start_host, clock, options):
    chat = Platform(clock, **options)
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    chat.faults.inject(Fault.RATE_LIMIT, seconds=30)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello")
        await clock.advance(10)
        await chat.fail_late(host, chat.messages()[0])
        await clock.advance(60)
        assert (await host.result(queued.id)).status == "failed"
    assert chat.texts() == []


@pytest.mark.parametrize(
    ("copy", "status"), [(None, "sent"), (Fault.POST_THEN_HANG_UP, "unknown_after_send")]
)
async def test_an_originals_failure_says_nothing_of_its_copy(start_host, clock, copy, status):
    chat = Platform(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    if copy:
        chat.faults.inject(copy, times=3)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello")
        await clock.advance(60)
        await chat.fail_late(host, chat.messages()[0])
        assert (await settled(host, clock, queued.id)).status == status


async def test_a_copy_that_is_answered_with_the_failed_original_is_not_sent(start_host, clock):
    class KnowsTheNonce(Platform):
        def post(self, call, files):
            return [each.id for each in self.messages()] or super().post(call, files)

    chat = KnowsTheNonce(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    chat.faults.inject(Fault.HANG_UP)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello")
        await clock.until(lambda: len(chat.faults.requests) == 2)
        await clock.settle()
        await chat.report(host, "failed", chat.nonces[0], chat.messages()[0].id)
        await clock.settle()
        assert len(chat.faults.requests) == 2
        await clock.advance(300)
        assert (await host.result(queued.id)).status == "failed"


async def test_a_fallback_is_marked_when_only_the_copy_has_failed(start_host, clock):
    chat = Platform(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello", fallback=["bot:spare"])
        await clock.advance(60)
        await chat.fail_late(host, chat.messages()[1])
        await settled(host, clock, queued.id)
    assert chat.texts("spare") == ["hello\n(may be a duplicate)"]


async def test_a_cancel_is_too_late_when_only_the_copy_has_failed(start_host, clock):
    chat = Platform(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello", key="greeting")
        await clock.advance(60)
        await chat.fail_late(host, chat.messages()[1])
        assert (await settled(host, clock, queued.id)).status == "failed"
        for _ in range(2):
            assert not await host.cancel(chat.address, key="greeting")
    assert chat.texts() == ["hello"]


async def test_a_failure_waits_for_the_doubt_about_a_later_part(start_host, chat, clock):
    chat.faults.inject(Fault.POST_THEN_HANG_UP, skip=1)
    async with start_host(chat) as host:
        held = await host.send(chat.address, ["one", "two"])
        one, two = chat.messages()
        await chat.fail_late(host, one)
        assert (await settled(host, clock, held.id)).status == "unknown_after_send"
        await chat.report(host, "sent", chat.nonces[1], two.id)
        result = await settled(host, clock, held.id)
    assert (result.status, result.receipt.platform_message_ids) == ("partial_failed", (two.id,))


@pytest.mark.parametrize("order_wait", [0, 60], ids=["sent", "queued"])
async def test_a_failure_is_found_however_many_messages_follow(
    start_host, chat, clock, order_wait, monkeypatch
):
    monkeypatch.setattr(intents, "_SEARCHED_AT_ONCE", 4)
    chat.order_wait = order_wait
    async with start_host(chat) as host:
        sent = await host.send(chat.address, "first")
        await asyncio.gather(*(host.enqueue(chat.address, "later") for _ in range(12)))
        await chat.idle(host)
        await chat.fail_late(host, chat.messages()[0])
        assert (await settled(host, clock, sent.id)).status == "failed"


async def test_a_late_failure_is_retried_with_its_attachment(start_host, clock, msglife_store):
    chat = Platform(clock, fails_late=True)
    async with start_host(chat) as host:
        sent = await host.send(chat.address, Message(attachments=b"file"))
    # Another account's host tidies the same store, and knows nothing of this one.
    async with Host(msglife_store, {"other": FakeChat(clock).account()}, clock=clock) as other:
        await other.send("other:room", "hello")
        await clock.advance(120)
    async with start_host(chat) as host:
        await clock.advance(120)
        await chat.fail_late(host, chat.messages()[0])
        await chat.idle(host)
        await host.operator.outbox.retry(sent.id)
        await chat.idle(host)
    assert [content for m in chat.messages() for _, content in m.files] == [b"file"]


async def test_an_edit_does_not_take_the_failure_of_its_target(start_host, chat, clock):
    async with start_host(chat) as host:
        sent = await host.send(chat.address, "hello")
        edit = await host.edit(chat.address, sent.receipt.primary_id, "hullo")
        await chat.fail_late(host, chat.messages()[0])
        assert (await settled(host, clock, sent.id)).status == "failed"
        assert (await host.result(edit.id)).status == "sent"


async def test_the_failure_of_an_unstored_message_is_logged(start_host, chat, caplog):
    async with start_host(chat) as host:
        await host.send(chat.address, "hello", durability="disabled")
        await chat.fail_late(host, chat.messages()[0], f"{chat.account()['token']} is blocked")
        await chat.idle(host)
    assert "bot:room, of which there is no record, failed: *** is blocked" in caplog.text


async def test_new_settings_retry_nothing_whose_attachment_is_gone(start_host, chat, clock):
    async with start_host(chat) as host:
        sent = await host.send(chat.address, Message(attachments=b"file"))
        await clock.advance(120)
        await chat.fail_late(host, chat.messages()[0], kind="permission")
        await chat.idle(host)
    async with start_host(chat, token="another-token") as host:
        assert (await settled(host, clock, sent.id)).status == "failed"


async def test_another_process_confirms_a_held_send(start_host, chat, clock, guest):
    chat.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(chat) as host:
        held = await host.send(chat.address, "hello")
        await chat.report(guest, "sent", chat.nonces[0], chat.messages()[0].id)
        await chat.idle(host)
        assert (await host.result(held.id)).status == "sent"


@pytest.mark.parametrize("is_confirmed", [True, False])
async def test_a_cut_send_waits_for_its_status_from_the_restart(start_host, clock, is_confirmed):
    chat = Platform(clock, on_unknown="resend", confirms_within=60)
    chat.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello")
        await clock.advance(1)
        await crash(host)
    clock.jump(3600)
    async with start_host(chat) as host:
        await clock.advance(55)
        assert chat.texts() == ["hello"]
        if is_confirmed:
            await chat.report(host, "sent", chat.nonces[0], chat.messages()[0].id)
        await clock.advance(15)
        assert (await host.result(queued.id)).status == "sent"
    assert chat.texts()[1:] == ([] if is_confirmed else ["hello\n(may be a duplicate)"])


async def test_a_confirmation_that_beat_the_answer_outlasts_a_crash(start_host, clock):
    async def confirm(call, sent, context):
        await context.confirm("room", call.prepared.nonce, sent)
        await clock.sleep(100)

    chat = Platform(clock, on_unknown="resend")
    chat.before_answer = confirm
    async with start_host(chat) as host:
        queued = await host.enqueue(chat.address, "hello")
        await clock.advance(1)
        await crash(host)
    async with start_host(chat) as host:
        await clock.advance(30)
        assert (await host.result(queued.id)).status == "sent"
    assert chat.texts() == ["hello"]


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_the_next_send_waits_for_its_release_or_the_limit(
    start_host, chat, clock, guest, elsewhere
):
    chat.order_wait = 5
    async with start_host(chat) as host:
        for text in ("one", "two", "three"):
            await host.enqueue(chat.address, text)
        await host.send("bot:other", "not held")
        await clock.advance(4)
        assert chat.texts() == ["one"]
        for _ in range(2):
            await chat.report(guest if elsewhere else host, "arrived", chat.nonces[0])
            await chat.idle(host)
        assert chat.texts() == ["one", "two"]
        await clock.advance(6)
        assert chat.texts() == ["one", "two", "three"]


async def test_a_release_may_beat_the_sends_answer(start_host, chat):
    chat.order_wait = 5
    chat.before_answer = lambda call, _, context: context.release_next("room", call.prepared.nonce)
    async with start_host(chat) as host:
        await host.enqueue(chat.address, ["one", "two"])
        await chat.idle(host)
        assert chat.texts() == ["one", "two"]


async def test_the_wait_outlasts_a_crash_and_holds_only_sends(start_host, chat, clock):
    chat.order_wait = 5
    async with start_host(chat) as host:
        sent = await host.send(chat.address, "one")
        await crash(host)
    async with start_host(chat) as host:
        await host.react(chat.address, sent.receipt.primary_id, "👍")
        await host.enqueue(chat.address, "two")
        await chat.idle(host)
        assert chat.texts() == ["one"]
        await clock.until(lambda: chat.texts() == ["one", "two"], within=6)
