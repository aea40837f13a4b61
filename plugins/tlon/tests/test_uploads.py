import json

import pytest
from aiohttp import web

from msglife_core import Attachment, ConfigError, InvalidMessage, Message
from msglife_core.testing import Fault, crash
from msglife_tlon.settings import Settings

REPORT = Attachment(b"figures", name="茶 & 1%?.pdf")
PHOTO = Attachment(b"pixels", name="cat.png")
SHOWN = [(REPORT.name, REPORT.source)]


@pytest.fixture
def send(bot, clock, nest):
    async def send(*files, **settings):
        async with bot.sending(**settings) as host:
            return await clock.run(host.send(f"bot:{nest}", Message(attachments=files)))

    return send


def files_in(ship, conversation):
    return [message.files for message in ship.chats.from_bot(conversation)]


async def test_each_kind_is_posted_as_the_app_would_and_in_order(ship, bot, anywhere):
    clip, memo = Attachment(b"1", name="a.mp4"), Attachment(b"22", name="b.ogg", kind="voice")
    files = [REPORT, clip, PHOTO, memo]
    thread = await ship.new_thread(anywhere)
    async with bot.sending() as host:
        await host.send(f"bot:{anywhere}", Message("look", attachments=files, thread=thread))

    first, second = ship.chats.from_bot(anywhere)
    assert first.files + second.files == [(file.name, file.source) for file in files]
    entries = [entry for post in (first, second) for entry in json.loads(post.wire["blob"])]
    assert [(entry["type"], entry["size"]) for entry in entries] == [
        ("file", 7),
        ("video", 1),
        ("voicememo", 2),
    ]
    assert ship.storage.media_types[entries[0]["fileUri"]] == "application/pdf"


async def test_a_url_is_posted_as_it_is_and_needs_no_storage(ship, nest, send):
    ship.storage.credentials = {"endpoint": ""}
    assert (await send(Attachment(f"{ship.url}/cat.png"))).status == "sent"
    failure = (await send(PHOTO)).failure

    assert (failure.kind, failure.posted) == ("permission", "no")
    assert "no storage" in failure.detail
    assert files_in(ship, nest) == [[(f"{ship.url}/cat.png", b"")]]


@pytest.mark.parametrize(
    ("service", "endpoint", "place"),
    [("presigned-url", None, "memex"), ("credentials", "", "memex"), ("credentials", None, "s3")],
)
async def test_a_hosted_ship_uses_a_bucket_only_if_it_chose_one(
    ship, nest, send, service, endpoint, place
):
    ship.storage.configuration = {"service": service}
    ship.storage.credentials = {} if endpoint is None else {"endpoint": endpoint}
    await send(REPORT, hosting_url=ship.storage.hosting_url)

    assert files_in(ship, nest) == [SHOWN]
    assert [url.split("/")[3] for url in ship.storage.public] == [place]


def test_only_a_ship_under_tlons_domain_is_taken_for_hosted():
    hosts = ["sampel.tlon.network", "sampel.nottlon.network", "tlon.network.example.org"]
    hosted = [bool(Settings(code="c", url=f"https://{host}").hosting) for host in hosts]
    assert hosted == [True, False, False]


async def test_the_upload_token_is_not_sent_unencrypted(bot):
    with pytest.raises(ConfigError, match="hosting_url would send"):
        async with bot.sending(hosting_url="http://uploads.invalid"):
            pass


async def test_a_bucket_that_refuses_acls_is_asked_without(ship, nest, send):
    ship.storage.takes_acls = False
    ship.storage.configuration = {"publicUrlBase": f"{ship.url}/cdn/"}
    await send(REPORT, PHOTO)

    assert files_in(ship, nest) == [[*SHOWN, ("cat.png", b"pixels")]]
    assert ship.storage.puts == 3


async def test_a_wrong_key_fails_the_file_and_not_the_account(ship, nest, bot, caplog):
    caplog.set_level("DEBUG", "msglife")
    ship.storage.credentials = {"secretAccessKey": "a-secret-that-was-rotated"}
    async with bot.sending() as host:
        failure = (await host.send(f"bot:{nest}", Message(attachments=REPORT))).failure
        await host.send(f"bot:{nest}", "words")

    assert (failure.kind, "SignatureDoesNotMatch" in failure.detail) == ("permission", True)
    assert ship.chats.texts(nest) == ["words"]
    assert "was-rotated" not in caplog.text


async def test_trouble_is_outlasted_and_a_file_uploaded_once(ship, nest, send):
    ship.storage.failures = [web.HTTPServiceUnavailable(), web.HTTPTooManyRequests()]
    ship.faults.inject(Fault.RATE_LIMIT)
    await send(REPORT)

    assert (files_in(ship, nest), len(ship.storage.public)) == ([SHOWN], 1)


async def test_a_dm_with_files_that_a_crash_cut_shows_once(ship, bot, clock):
    dm = ship.new_dm()
    ship.faults.inject(Fault.POST_THEN_STALL)
    async with bot.sending() as host:
        queued = await host.enqueue(f"bot:{dm}", Message("hi", attachments=[REPORT, PHOTO]))
        await clock.until(lambda: ship.chats.texts(dm))
        await crash(host)
    async with bot.sending() as host:
        assert (await clock.run(host.result(queued.id, wait=600))).status == "sent"

    assert files_in(ship, dm) == [[*SHOWN, ("cat.png", b"pixels")]]


async def test_a_broadcast_uploads_once(ship, bot, clock):
    dms = [ship.new_dm() for _ in range(3)]
    async with bot.sending() as host:
        sale = await host.broadcast(
            [f"bot:{dm}" for dm in dms], Message(attachments=REPORT), key="k"
        )
        await clock.run(sale.wait(), within=600)

    assert ([files_in(ship, dm) for dm in dms], ship.storage.puts) == ([[SHOWN]] * 3, 1)


async def test_a_native_blob_and_its_edit_leave_the_files(ship, nest, bot):
    to, first, second = f"bot:{nest}", {"blob": '[{"type":"a"}]'}, {"blob": '[{"type":"b"}]'}
    async with bot.sending() as host:
        sent = await host.send(to, Message("old", attachments=REPORT, native=first))
        await host.edit(to, sent.receipt.primary_id, Message("new", native=second))
        with pytest.raises(InvalidMessage, match="JSON array"):
            await host.send(to, Message(attachments=REPORT, native={"blob": "words"}))

    (shown,) = ship.chats.from_bot(nest)
    assert (shown.text, shown.files) == ("new", SHOWN)
    assert [entry["type"] for entry in json.loads(shown.wire["blob"])] == ["file", "b"]
