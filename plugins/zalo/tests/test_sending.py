"""Zalo's odd errors, marked copies and photos."""

import math

import pytest

from msglife_core import Attachment, Markdown, Message
from msglife_core.sdk import DUPLICATE_MARK, AddressError, ConfigError, InvalidMessage
from msglife_core.testing import Fault, crash

HOUR = 3600
PHOTO = Attachment(b"\x89PNG the chart", name="biểu đồ.png")


@pytest.mark.parametrize("code", [403, 408, 500, 499, None])
async def test_an_error_that_may_hide_a_post_gets_a_marked_copy(
    zalo, chat, start_host, clock, code
):
    zalo.server_error_code = code
    zalo.faults.inject(Fault.POST_THEN_ERROR)
    async with start_host(zalo) as host:
        result = await clock.run(host.send(chat.to, "booked", timeout=HOUR))

    assert result.status == "sent"
    assert chat.texts() == ["booked", f"booked\n{DUPLICATE_MARK}"]


async def test_under_hold_zalo_sees_one_request(zalo, chat, start_host, clock):
    zalo.faults.inject(Fault.POST_THEN_HANG_UP)
    async with start_host(zalo, on_unknown="hold") as host:
        result = await clock.run(host.send(chat.to, "booked", timeout=HOUR))

    assert (result.status, zalo.calls["sendMessage"]) == ("unknown_after_send", 1)


async def test_a_full_part_cut_by_a_crash_has_room_for_its_mark(zalo, chat, start_host, clock):
    zalo.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(zalo) as host:
        queued = await host.enqueue(chat.to, "😀" * 1000)
        await clock.until(chat.texts)
        await crash(host)
    async with start_host(zalo) as host:
        await clock.run(host.result(queued.id, wait=HOUR))

    first, copy, rest = chat.texts()
    assert (first + rest, copy) == ("😀" * 1000, f"{first}\n{DUPLICATE_MARK}")


@pytest.mark.parametrize("as_200", [False, True])
async def test_the_code_in_the_body_decides(zalo, start_host, as_200):
    zalo.errors_as_200 = as_200
    stranger = await zalo.new_conversation(has_written=False)
    async with start_host(zalo) as host:
        results = [await host.send(f"bot:{id}", "hi") for id in ("nobody", stranger)]

    assert [result.failure.kind for result in results] == ["not_found", "permission"]
    assert [result.failure.recipient_gone for result in results] == [True, False]
    assert zalo.calls["sendMessage"] == 2


async def test_a_spent_quota_is_reported_and_asked_seldom(zalo, chat, start_host, clock, parrot):
    zalo.quota = 0
    async with start_host(zalo, [parrot]) as host:
        queued = await host.enqueue(chat.to, "invoice")
        await clock.advance(HOUR)
        assert "monthly quota" in (await host.result(queued.id)).failure.detail
        assert "monthly quota" in parrot.detail
        assert zalo.calls["sendMessage"] <= 11

        zalo.quota = math.inf
        await clock.until(chat.texts)

    assert chat.texts() == ["invoice"]


async def test_text_is_never_sent_as_markup(zalo, chat, start_host):
    async with start_host(zalo) as host:
        await host.send(chat.to, Markdown(r"**2 \* 3** [docs](https://example.org)"))

    (shown,) = zalo.chats.from_bot(chat.id)
    assert shown.wire == {"chat_id": chat.id, "text": "2 * 3 docs (https://example.org)"}


async def test_a_sticker_in_doubt_is_held_since_it_cannot_be_marked(zalo, chat, start_host, clock):
    zalo.faults.inject(Fault.POST_THEN_HANG_UP, skip=1)
    sticker = Message(native={"sticker": "0e07"})
    async with start_host(zalo) as host:
        results = [await clock.run(host.send(chat.to, sticker, timeout=HOUR)) for _ in range(2)]

    assert [result.status for result in results] == ["sent", "unknown_after_send"]
    assert zalo.calls["sendSticker"] == 2


async def test_each_attempt_at_a_local_photo_has_a_fresh_link_for_one_fetch(
    zalo, chat, start_host, clock, public
):
    zalo.faults.inject(Fault.RATE_LIMIT)
    zalo.faults.inject(Fault.POST_THEN_ERROR)
    async with start_host(zalo, **public) as host:
        await clock.run(host.send(chat.to, Message("Sales", attachments=[PHOTO]), timeout=HOUR))
        used = Attachment(zalo.photo_links[-1])
        again = await host.send(chat.to, Message(attachments=[used]))

    assert chat.texts() == ["Sales", f"Sales\n{DUPLICATE_MARK}"]
    assert [m.files[0][1] for m in zalo.chats.from_bot(chat.id)] == [PHOTO.source] * 2
    assert len(set(zalo.photo_links)) == 3
    assert "cannot be fetched" in again.failure.detail


async def test_a_photo_deleted_while_offline_still_arrives(
    zalo, chat, start_host, clock, public, tmp_path
):
    path = tmp_path / "chart.png"
    path.write_bytes(PHOTO.source)
    await zalo.go_offline()
    async with start_host(zalo, **public) as host:
        await host.enqueue(chat.to, Message(attachments=[path]))
        await crash(host)
    path.unlink()
    clock.jump(HOUR)
    await zalo.come_online()
    async with start_host(zalo, **public):
        await clock.until(chat.texts)

    assert zalo.chats.from_bot(chat.id)[0].files[0][1] == PHOTO.source


async def test_a_link_that_cannot_be_stored_costs_no_mark(zalo, chat, start_host, clock, public):
    async with start_host(zalo, **public) as host:
        zalo.faults.inject(Fault.RATE_LIMIT, times=math.inf)
        queued = await host.enqueue(chat.to, Message("Sales", attachments=[PHOTO]))
        await clock.until(lambda: zalo.photo_links)
        # From here on, only a link's row names the file.
        start_host.store.fail_writes(1, containing="image/png")
        await clock.until(lambda: start_host.store.failed_writes)
        await clock.settle()
        assert (await host.result(queued.id)).failure.posted == "no"
        zalo.faults.clear()
        await clock.until(chat.texts)

    assert chat.texts() == ["Sales"]


async def test_without_a_public_url_only_urls_are_taken(zalo, chat, start_host):
    url = "https://cdn.invalid/a.png"
    async with start_host(zalo) as host:
        with pytest.raises(InvalidMessage, match=r"as a URL, or set .* public_url"):
            await host.send(chat.to, Message(attachments=[PHOTO]))
        result = await host.send(chat.to, Message(attachments=[url]))

    assert (result.status, zalo.photo_links) == ("sent", [url])


async def test_bad_input_is_refused_with_its_cause(zalo, chat, start_host):
    async with start_host(zalo) as host:
        with pytest.raises(InvalidMessage, match="only photos"):
            await host.send(chat.to, Message(attachments=["https://cdn.invalid/a.pdf"]))
        with pytest.raises(InvalidMessage, match="with nothing else"):
            await host.send(chat.to, Message("and text", native={"sticker": "0e07"}))
        with pytest.raises(AddressError, match="not a Zalo chat"):
            await host.send("bot:+84 90", "hi")


@pytest.mark.parametrize(
    "setting", [{"token": "1:a/b"}, {"webhook_secret": "short"}, {"poll_timeout": 0}]
)
async def test_a_bad_setting_is_named(zalo, start_host, setting):
    (name,) = setting
    with pytest.raises(ConfigError, match=name):
        async with start_host(zalo, **setting):
            pass
