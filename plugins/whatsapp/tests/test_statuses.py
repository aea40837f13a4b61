"""What comes after the 200: late failures, confirmations and order."""

import json

import pytest

from msglife_core import Attachment, Host, Message
from msglife_core.testing import Fault, crash, wait_idle
from msglife_whatsapp import template

MARKED = "hello\n(may be a duplicate)"


def status_in(request):
    return json.loads(request.body)["entry"][0]["changes"][0]["value"]["statuses"][0]


async def test_outside_the_window_only_a_template_arrives(whatsapp, host, witness, deliver):
    person = whatsapp.new_person(has_written=False)
    whatsapp.templates["ready", "en_US"] = "{{1}}, order {{2}} is ready"
    to = f"bot:+{person.phone}"

    plain = await host.send(to, "hello")
    approved = await host.send(to, template("ready", "en_US", ["Ann", 42]))
    statuses = whatsapp.statuses()
    await deliver(host, *statuses, *statuses)

    [failed] = witness.undelivered
    assert (plain.status, failed.id, failed.status) == ("sent", plain.id, "failed")
    assert failed.failure.kind == "permission"
    assert "24-hour window is closed" in failed.failure.detail
    assert (await host.result(approved.id)).status == "sent"
    assert whatsapp.chats.texts(person.user_id) == ["Ann, order 42 is ready"]


async def test_a_retry_is_not_failed_by_the_first_attempts_status(whatsapp, host, deliver, clock):
    person = whatsapp.new_person(has_written=False)
    sent = await host.send(f"bot:{person.user_id}", "hello")
    [failure] = whatsapp.statuses()
    await deliver(host, failure)

    await whatsapp.say(person.user_id, "I am back")
    whatsapp.faults.inject(Fault.POST_THEN_HANG_UP)
    await host.operator.outbox.retry(sent.id)
    await clock.until(lambda: whatsapp.chats.texts(person.user_id), within=5)
    await deliver(host, failure)
    await deliver(host, *whatsapp.statuses())

    assert (await host.result(sent.id)).status == "sent"


async def test_a_number_that_is_not_on_whatsapp_is_gone(whatsapp, host, witness, deliver):
    await host.send("bot:+44 (0)20 7946 0000", "hello")
    await deliver(host, *whatsapp.statuses())

    [failed] = witness.undelivered
    assert (failed.to, failed.failure.recipient_gone) == ("bot:+442079460000", True)


async def test_a_process_that_does_not_own_the_account_takes_the_status(
    whatsapp, host, to, witness, msglife_store, clock
):
    whatsapp.late_errors.append(131000)
    await host.send(to, "hello")
    [request] = whatsapp.statuses()
    async with Host(msglife_store, {"bot": whatsapp.account()}, worker=False) as other:
        assert (await other.handle_webhook("bot", request.body, request.headers)).status == 200
    await wait_idle(host, clock)

    assert [(r.status, r.failure.posted) for r in witness.undelivered] == [("failed", "no")]


async def test_a_status_that_cannot_be_stored_is_not_acknowledged(whatsapp, host, to, start_host):
    whatsapp.late_errors.append(131026)
    await host.send(to, "hello")
    [request] = whatsapp.statuses()
    start_host.store.fail_writes(containing="131026")

    assert (await host.handle_webhook("bot", request.body, request.headers)).status == 503


async def test_a_failed_reaction_fails_only_itself(whatsapp, host, to, witness, deliver):
    sent = await host.send(to, "hello")
    whatsapp.late_errors.append(131009)
    reaction = await host.react(to, sent.receipt.primary_id, "👍")
    await deliver(host, *whatsapp.statuses())

    assert [result.id for result in witness.undelivered] == [reaction.id]


@pytest.mark.parametrize(
    "change",
    [
        {"biz_opaque_callback_data": None},
        {"biz_opaque_callback_data": "another program's order 42"},
        {"recipient_type": "group", "recipient_participant_id": "14155550000"},
    ],
)
async def test_a_failure_of_something_else_is_passed_over(whatsapp, host, to, deliver, change):
    whatsapp.late_errors.append(131026)
    sent = await host.send(to, "hello")
    [request] = whatsapp.statuses()
    await deliver(host, whatsapp.webhook(statuses=[status_in(request) | change]))

    assert (await host.result(sent.id)).status == "sent"


@pytest.mark.parametrize(
    ("late_errors", "is_told", "status", "shown"),
    [
        ([], True, "sent", ["hello"]),
        ([131047], True, "failed", []),
        ([], False, "sent", ["hello", MARKED]),
    ],
)
async def test_a_status_decides_a_send_that_a_crash_cut(
    whatsapp, start_host, chat, to, clock, deliver, late_errors, is_told, status, shown
):
    whatsapp.late_errors += late_errors
    whatsapp.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(whatsapp) as host:
        queued = await host.enqueue(to, "hello")
        await clock.until(lambda: whatsapp.requests, within=0)
        await crash(host)
    clock.jump(3600)
    async with start_host(whatsapp) as host:
        await clock.advance(50)
        await deliver(host, *whatsapp.statuses() * is_told)
        result = await clock.run(host.result(queued.id, wait=60), within=60)

    assert (result.status, whatsapp.chats.texts(chat)) == (status, shown)
    assert result.receipt.platform_message_ids == tuple(
        message.id for message in whatsapp.chats.from_bot(chat)[-1:]
    )


async def test_a_template_in_doubt_is_held_until_its_status(whatsapp, host, to, clock, deliver):
    whatsapp.faults.inject(Fault.POST_THEN_ERROR)
    held = await clock.run(host.send(to, template("hello_world", "en_US"), timeout=99), within=99)
    assert held.status == "unknown_after_send"

    await deliver(host, *whatsapp.statuses())
    assert ((await host.result(held.id)).status, len(whatsapp.requests)) == ("sent", 1)


async def test_each_message_waits_until_the_last_is_delivered(
    whatsapp, start_host, chat, to, clock, deliver
):
    async with start_host(whatsapp, order_wait=5) as host:
        await host.enqueue(to, ["one", "two"])
        await host.enqueue(to, Message("three"))
        await wait_idle(host, clock)
        sent, delivered = whatsapp.statuses()
        await deliver(host, sent)
        assert whatsapp.chats.texts(chat) == ["one"]

        whatsapp.people[chat].is_online = False
        await deliver(host, delivered)
        await deliver(host, *whatsapp.statuses(), delivered)
        await clock.advance(4)
        assert whatsapp.chats.texts(chat) == ["one", "two"]
        await clock.until(lambda: whatsapp.chats.texts(chat)[2:], within=1.5)


async def test_an_account_that_can_hear_no_status_waits_for_none(
    whatsapp, start_host, chat, to, clock
):
    whatsapp.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(whatsapp, order_wait=5, app_secret="") as host:
        await clock.run(host.send(to, ["hello", "more"]), within=4)

    assert whatsapp.chats.texts(chat) == ["hello", MARKED, "more"]


async def test_a_broadcast_uploads_once_and_counts_late_failures(whatsapp, host, clock, deliver):
    people = [whatsapp.new_person(has_written=number > 0) for number in range(5)]
    addresses = [*(f"bot:{person.user_id}" for person in people), "bot:+442079460000"]
    photo = Message("Sale", attachments=[Attachment(b"pixels", name="sale.png")])
    sale = await host.broadcast(addresses, photo, key="sale")
    await clock.run(sale.wait(), within=60)
    await deliver(host, *whatsapp.statuses())

    progress = await sale.progress()
    assert (progress.sent, progress.failed, len(whatsapp.files)) == (4, 2, 1)
    gone = {result.to: result.failure.recipient_gone async for result in sale.undelivered()}
    assert gone == {addresses[0]: False, addresses[-1]: True}


async def test_a_fallback_goes_once_however_many_parts_fail_late(whatsapp, host, chat, to, deliver):
    silent = whatsapp.new_person(has_written=False)
    await host.send(f"bot:{silent.user_id}", ["one", "two"], fallback=[to])
    await deliver(host, *whatsapp.statuses())

    assert whatsapp.chats.texts(chat) == ["one", "two"]


async def test_a_reason_beside_its_status_is_read(whatsapp, host, to, witness, deliver):
    whatsapp.late_errors.append(131047)
    await host.send(to, "hello")
    status = status_in(*whatsapp.statuses())
    await deliver(host, whatsapp.webhook(errors=status.pop("errors"), statuses=[status]))

    assert "24-hour window" in witness.undelivered[0].failure.detail


async def test_a_file_that_fails_late_can_be_retried(whatsapp, host, chat, to, deliver, clock):
    whatsapp.late_errors.append(131053)
    sent = await host.send(to, Message(attachments=[Attachment(b"pages", name="a.pdf")]))
    await clock.advance(120)
    await deliver(host, *whatsapp.statuses())
    await host.operator.outbox.retry(sent.id)
    await wait_idle(host, clock)

    assert [message.files for message in whatsapp.chats.from_bot(chat)] == [[("a.pdf", b"pages")]]
