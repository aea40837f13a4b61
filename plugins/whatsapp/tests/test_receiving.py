"""Who may deliver a webhook, and what of it reaches the handler."""

import socket
from contextlib import aclosing

import pytest

from msglife_core.sdk import PlatformError
from msglife_core.sdk.http import Http
from msglife_core.testing import serving
from msglife_whatsapp.simulator import PHONE_NUMBER_ID

CARD = {
    "name": {"formatted_name": "Bo Li"},
    "org": {"company": "Acme"},
    "phones": [{"phone": "+1 415 555 0829", "wa_id": "14155550829"}],
    "emails": [{"email": "bo@example.org"}],
    "addresses": [{"street": "1 Main St", "city": "Menlo Park"}],
    "birthday": "1999-01-23",
}
ITEM = {"product_retailer_id": "tea", "quantity": 2, "item_price": 3.5, "currency": "USD"}
FORM = {"name": "flow", "body": "Sent", "response_json": '{"size":"M"}'}
AD = {"source_type": "ad", "headline": "Sale", "body": "Half off", "source_url": "https://fb.me/1"}


async def test_the_listener_answers_metas_handshake(whatsapp, start_host, clock, caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    async def shake(token):
        query = {"hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": "1158"}
        return await http.request("GET", f"http://{address}/bot", params=query)

    async with start_host(whatsapp, listen=address), aclosing(Http()) as http:
        await clock.advance(1)
        right, wrong = await shake(whatsapp.verify_token), await shake("guess")

    assert (right.status, right.body, wrong.status) == (200, b"1158", 403)
    assert right.headers["content-type"].startswith("text/plain")
    assert "set verify_token" in caplog.text


async def test_a_forged_status_fails_nothing_and_is_logged_once(whatsapp, host, to, caplog):
    whatsapp.late_errors.append(131026)
    sent = await host.send(to, "hello")
    whatsapp.app_secret = "another-app"
    [forged] = whatsapp.statuses()
    for _ in range(3):
        assert (await host.handle_webhook("bot", forged.body, forged.headers)).status == 401

    assert (await host.result(sent.id)).status == "sent"
    assert caplog.text.count("set app_secret") == 1


async def test_without_secrets_nothing_is_believed(whatsapp, start_host, chat):
    whatsapp.app_secret = whatsapp.verify_token = ""
    request = whatsapp.webhook_for(await whatsapp.say(chat, "hello"))
    query = {"hub.mode": "subscribe", "hub.verify_token": "", "hub.challenge": "1"}
    async with start_host(whatsapp) as host:
        assert (await host.handle_webhook("bot", request.body, request.headers)).status == 401
        assert (await host.handle_webhook("bot", b"", {}, query)).status == 403


@pytest.mark.parametrize(
    ("settings", "advice"), [({"app_secret": ""}, "Set app_secret"), ({}, "Set a callback URL")]
)
async def test_a_bot_that_cannot_hear_says_so(
    whatsapp, start_host, witness, answer, clock, settings, advice
):
    whatsapp.webhook_url = None
    async with start_host(whatsapp, [witness], handler=answer, **settings):
        await clock.until(lambda: witness.was_told(advice), within=60)


async def test_one_request_holds_several_people_and_numbers(whatsapp, host, turns, deliver, caplog):
    ann, bo = whatsapp.new_person(), whatsapp.new_person(has_phone=False)
    said = [(await whatsapp.say(p.user_id, f"I am {p.name}")).wire for p in (ann, bo, ann)]
    await deliver(
        host,
        whatsapp.webhook(messages=[said[2]], phone_number_id="42"),
        whatsapp.webhook(messages=[said[0], {"type": "text"}, said[1]]),
    )

    assert {(t.sender.id, t.text) for t in turns} == {
        (p.user_id, f"I am {p.name}") for p in (ann, bo)
    }
    assert [turn.text for turn in turns] == [f"I am {turn.sender.name}" for turn in turns]
    assert whatsapp.chats.texts(bo.user_id) == [f"re: I am {bo.name}"]
    assert len(turns) == 2
    assert "passed over a webhook for the phone number id '42'" in caplog.text


async def test_prefer_phone_falls_back_to_the_user_id(whatsapp, start_host, answer, turns, deliver):
    ann, bo, stranger = (whatsapp.new_person(has_phone=has) for has in (True, False, True))
    allowed = [f"+1 {ann.phone[1:]}", bo.user_id]
    async with start_host(whatsapp, handler=answer, prefer_phone=True, allow_from=allowed) as host:
        for person in (ann, bo, stranger):
            await deliver(host, whatsapp.webhook_for(await whatsapp.say(person.user_id, "hi")))

    assert [turn.address for turn in turns] == [f"bot:+{ann.phone}", f"bot:{bo.user_id}"]
    assert whatsapp.chats.texts(ann.user_id) == ["re: hi"]


@pytest.mark.parametrize(
    ("kind", "content", "more", "text"),
    [
        (
            "contacts",
            [CARD],
            {},
            "[Contact: Bo Li, Acme, +1 415 555 0829, bo@example.org, 1 Main St Menlo Park, "
            "born 1999-01-23]",
        ),
        (
            "location",
            {"latitude": 1.5, "longitude": 2, "url": "https://example.org"},
            {},
            "[Location: latitude 1.5, longitude 2]\n\nhttps://example.org",
        ),
        (
            "order",
            {"catalog_id": "7", "text": "Quickly", "product_items": [ITEM]},
            {},
            "[Order: catalog 7]\n- 2 x tea at 3.5 USD\n\nQuickly",
        ),
        (
            "interactive",
            {"type": "nfm_reply", "nfm_reply": FORM},
            {},
            '[Form: Sent]\n\n{"size":"M"}',
        ),
        ("button", {"payload": "stop", "text": "Unsubscribe"}, {"context": {"id": "w"}}, "stop"),
        (
            "text",
            {"body": "More?"},
            {"referral": AD},
            "[From an ad: Sale, Half off, https://fb.me/1]\n\nMore?",
        ),
        (
            "text",
            {"body": "In stock?"},
            {"context": {"id": "w", "referred_product": {"product_retailer_id": "tea"}}},
            "[About a product: tea]\n\nIn stock?",
        ),
        ("text", {"body": "x"}, {"context": {"frequently_forwarded": True}}, "[Forwarded]\n> x"),
        ("hologram", {}, {}, "[Not shown: hologram]"),
    ],
)
async def test_all_that_was_sent_is_in_the_text(
    whatsapp, host, chat, turns, deliver, kind, content, more, text
):
    await deliver(host, whatsapp.notify(chat, kind, content, **more))

    assert [turn.text for turn in turns] == [text]


@pytest.mark.parametrize(
    ("kind", "media_type", "more", "seen"),
    [
        ("audio", "audio/ogg; codecs=opus", {"voice": True}, ("", "voice.ogg", "voice")),
        ("sticker", "image/webp", {}, ("[Sticker]", "sticker.webp", "photo")),
        ("document", "image/png", {"filename": "a.png", "caption": "hm"}, ("hm", "a.png", "file")),
    ],
)
async def test_a_file_can_be_read_for_a_week(
    whatsapp, host, chat, turns, deliver, clock, kind, media_type, more, seen
):
    await deliver(host, whatsapp.notify(chat, kind, whatsapp.new_file(b"data", media_type) | more))

    [file] = turns[0].attachments
    assert (turns[0].text, file.name, file.kind, await file.read()) == (*seen, b"data")
    clock.skew(8 * 24 * 3600)
    with pytest.raises(PlatformError, match="7 days"):
        await file.read()


async def test_a_row_of_a_list_answers_a_question(whatsapp, start_host, chat, deliver, clock):
    async def ask(turn):
        return await turn.ask("Size?", ["S", "M", "L", "XL"])

    async with start_host(whatsapp, handler=ask) as host:
        await deliver(host, whatsapp.webhook_for(await whatsapp.say(chat, "a shirt")))
        await deliver(host, await whatsapp.click(whatsapp.chats.from_bot(chat)[0], "XL"))
        await clock.until(lambda: whatsapp.chats.texts(chat) == ["Size?", "XL"], within=5)


@pytest.mark.parametrize("typing", [True, False])
async def test_typing_marks_a_message_read_only_if_that_is_wanted(
    whatsapp, start_host, chat, deliver, clock, typing
):
    async def think(turn):
        await clock.sleep(3)
        return "done"

    async with start_host(whatsapp, handler=think, typing=typing) as host:
        request = whatsapp.webhook_for(said := await whatsapp.say(chat, "hello"))
        await host.handle_webhook("bot", request.body, request.headers)
        await clock.until(lambda: whatsapp.chats.texts(chat), within=5)

    read = [body["message_id"] for body in whatsapp.requests if body.get("status") == "read"]
    assert read == [said.id] * typing


async def test_an_error_about_no_message_is_logged(whatsapp, host, deliver, caplog):
    await deliver(host, whatsapp.webhook(errors=[{"code": 130429, "title": "Rate limit hit"}]))

    assert "WhatsApp error 130429: Rate limit hit" in caplog.text


async def test_a_person_who_stops_marketing_is_an_other_event(
    whatsapp, start_host, chat, deliver, answer, turns
):
    choice = {
        "user_id": chat,
        "category": "marketing_messages",
        "value": "stop",
        "timestamp": 1731705721,
    }
    value = {"metadata": {"phone_number_id": PHONE_NUMBER_ID}, "user_preferences": [choice]}
    request = whatsapp.signed(
        {"entry": [{"changes": [{"field": "user_preferences", "value": value}]}]}
    )
    async with start_host(whatsapp) as host, serving(host, answer, events=["other"]):
        await deliver(host, request, request)

    [turn] = turns
    assert (turn.sender.id, turn.text, turn.raw["user_preferences"]) == (
        chat,
        "user_preferences",
        choice,
    )


async def test_a_webhook_of_metas_largest_size_is_taken(whatsapp, host, chat, turns, deliver):
    said = await whatsapp.say(chat, "hello")
    await deliver(host, whatsapp.webhook(messages=[said.wire], padding=" " * 3 * 2**20))

    assert [turn.text for turn in turns] == ["hello"]


TOO_BIG = {"code": 131052, "title": "Media file size too big"}
NOT_SHOWN = "[Not shown: a file that is too large or damaged]"


@pytest.mark.parametrize(
    ("content", "text"),
    [({}, NOT_SHOWN), ({"video": {"id": "1", "caption": "Look"}}, f"Look\n\n{NOT_SHOWN}")],
)
async def test_a_file_that_whatsapp_did_not_keep_is_named(
    whatsapp, host, chat, turns, deliver, content, text
):
    message = {"id": "w", "timestamp": "1800000000", "from_user_id": chat, "type": "video"}
    await deliver(host, whatsapp.webhook(messages=[message | content | {"errors": [TOO_BIG]}]))

    assert [(turn.text, len(turn.attachments)) for turn in turns] == [(text, 0)]


async def test_a_file_that_is_too_large_is_heard_from_a_status_too(
    whatsapp, host, chat, turns, deliver
):
    status = {"status": "failed", "timestamp": "1800000000", "recipient_user_id": chat}
    theirs = status | {"id": "w1", "errors": [TOO_BIG]}
    another_programs = status | {"id": "w2", "errors": [TOO_BIG | {"title": "Download error"}]}
    await deliver(host, whatsapp.webhook(statuses=[theirs, another_programs]))

    assert [(turn.sender.id, turn.text) for turn in turns] == [(chat, NOT_SHOWN)]
