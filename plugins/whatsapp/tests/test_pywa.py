"""The channel and the simulator, each checked against a client that we did not write."""

import anyio
import httpx
import pytest
from pywa import WhatsApp, errors, types, utils
from pywa.types.templates import BodyText, TemplateLanguage

from msglife_core import Attachment, Button, Message
from msglife_core.testing import serving
from msglife_whatsapp import template
from msglife_whatsapp.errors import error_in_status
from msglife_whatsapp.simulator import PHONE_NUMBER_ID

URL = "https://example.org/docs"
ROWS = ["S", "M", "L", "XL"]


@pytest.fixture
def pywa(whatsapp):
    def stay_on_loopback(request):
        assert request.url.host == "127.0.0.1"

    with httpx.Client(trust_env=False, event_hooks={"request": [stay_on_loopback]}) as session:
        client = WhatsApp(PHONE_NUMBER_ID, whatsapp.token, session=session)
        # The constructor sets Meta's own, and makes no request.
        session.base_url = whatsapp.account()["api_url"]
        yield client


async def call(function, *args, **options):
    return await anyio.to_thread.run_sync(lambda: function(*args, **options))


def essence(body):
    """Without our marker, and without what means the same when it is left out."""
    if isinstance(body, list):
        return list(map(essence, body))
    if not isinstance(body, dict):
        return body.lower() if body == "BODY" else body
    return {k: essence(v) for k, v in body.items() if v and k != "biz_opaque_callback_data"}


def update_in(request):
    return types.RawUpdate(request.body, hmac_header=None, update_hash="")


def file(name, **options):
    return Attachment(b"data", name=name, **options)


@pytest.mark.parametrize(
    ("ours", "method", "options"),
    [
        (Message("hi", reply_to="w"), "send_message", {"text": "hi", "reply_to_message_id": "w"}),
        (
            Message("hi", buttons=[Button("Yes", "y")]),
            "send_message",
            {"text": "hi", "buttons": [types.Button("Yes", "y")]},
        ),
        (
            Message("hi", buttons=[Button("Docs", url=URL)]),
            "send_message",
            {"text": "hi", "buttons": types.URLButton("Docs", URL)},
        ),
        (
            Message("hi", buttons=ROWS),
            "send_message",
            {
                "text": "hi",
                "buttons": types.SectionList(
                    "Choose", [types.Section("", [types.SectionRow(row, row) for row in ROWS])]
                ),
            },
        ),
        (Message("hi", attachments=[file("a.png")]), "send_image", {"caption": "hi"}),
        (
            Message("hi", attachments=[file("a.mp4")], buttons=["Yes"]),
            "send_video",
            {"caption": "hi", "buttons": [types.Button("Yes", "Yes")]},
        ),
        (Message(attachments=[file("a.pdf")]), "send_document", {"filename": "a.pdf"}),
        (
            Message(attachments=[file("a.ogg", kind="voice", media_type="audio/ogg")]),
            "send_voice",
            {},
        ),
        (
            template("hello_world", "en_US", {"day": "Friday"}),
            "send_template",
            {
                "name": "hello_world",
                "language": TemplateLanguage.ENGLISH_US,
                "params": [BodyText.params(day="Friday")],
            },
        ),
    ],
)
async def test_both_make_the_same_request(whatsapp, host, pywa, chat, ours, method, options):
    assert (await host.send(f"bot:{chat}", ours)).status == "sent"
    sent = await call(getattr(pywa, method), chat, *whatsapp.files, **options)

    mine, theirs = whatsapp.requests
    assert essence(mine) == essence(theirs)
    assert sent.id == whatsapp.chats.from_bot(chat)[-1].id


async def test_both_address_a_number_and_react_alike(whatsapp, host, pywa, chat):
    phone, said = f"+{whatsapp.people[chat].phone}", await whatsapp.say(chat, "hello")
    await host.react(f"bot:{phone}", said.id, "👍")
    await call(pywa.send_reaction, phone, emoji="👍", message_id=said.id)
    await call(pywa.indicate_typing, said.id)

    assert essence(whatsapp.requests[0]) == essence(whatsapp.requests[1])
    assert (said.reactions, whatsapp.typed_in) == (["👍"], [(chat, None)])


async def test_both_register_commands_alike(whatsapp, start_host, answer, pywa, clock):
    async with start_host(whatsapp) as host, serving(host, answer, commands={"stop": "Stop"}):
        await clock.until(lambda: whatsapp.menu, within=5)
    mine, whatsapp.menu = whatsapp.menu, {}
    await call(pywa.update_conversational_automation, commands=[types.Command("stop", "Stop")])

    assert mine == whatsapp.menu == {"stop": "Stop"}


async def test_it_uploads_and_downloads_and_knows_a_refusal(whatsapp, pywa, chat):
    media = await call(pywa.upload_media, b"data", mime_type="image/png", filename="a.png")
    url = (await call(pywa.get_media_url, media.id)).url
    assert url.startswith(whatsapp.url)
    assert await call(pywa.get_media_bytes, url=url) == b"data"

    whatsapp.token = "revoked"
    with pytest.raises(errors.ExpiredAccessToken):
        await call(pywa.send_message, chat, "hello")


async def test_it_verifies_and_reads_a_failed_status(whatsapp, host, pywa):
    person = whatsapp.new_person(has_phone=False, has_written=False)
    sent = await host.send(f"bot:{person.user_id}", "hello")
    [request] = whatsapp.statuses()

    signature = request.headers["x-hub-signature-256"]
    assert utils.webhook_updates_validator(whatsapp.app_secret, request.body, signature)
    status = types.MessageStatus.from_update(pywa, update_in(request))
    assert (status.id, status.from_user.bsuid) == (sent.receipt.primary_id, person.user_id)
    assert status.tracker == whatsapp.requests[0]["biz_opaque_callback_data"]
    assert isinstance(status.error, errors.ReEngagementMessage)


async def test_it_reads_what_people_do(whatsapp, host, pywa, chat, to):
    def read(kind, request):
        return kind.from_update(pywa, update_in(request))

    await host.send(to, [Message("Sure?", buttons=["Yes"]), Message("Size?", buttons=ROWS)])
    question, sizes = whatsapp.chats.from_bot(chat)
    said = await whatsapp.reply(question, "hello")
    [photo] = await whatsapp.send_files(chat, {"a.png": b"data"}, "look")
    in_group = await whatsapp.say_in_group(await whatsapp.new_group(), "all")
    others = (await whatsapp.send_other_content(chat))[:4]
    reply, photo, in_group, forward, place, cards, poll = (
        read(types.Message, whatsapp.webhook_for(m)) for m in (said, photo, in_group, *others)
    )

    assert (reply.text, reply.reply_to_message.id) == ("hello", question.id)
    assert (reply.from_user.bsuid, photo.caption, in_group.chat.type) == (chat, "look", "GROUP")
    assert (forward.forwarded, place.location.name, poll.unsupported.type) == (True, "Café", "poll")
    assert cards.contacts[0].name.formatted_name == "Bo"
    assert read(types.CallbackButton, await whatsapp.click(question, "Yes")).data == "Yes"
    assert read(types.CallbackSelection, await whatsapp.click(sizes, "XL")).data == "XL"
    assert read(types.EditedMessage, await whatsapp.correct(said, "hullo")).message.text == "hullo"
    assert read(types.DeletedMessage, await whatsapp.unsend(said)).original_message_id == said.id


def test_it_knows_no_type_of_message_that_we_have_not_considered():
    assert {kind.value for kind in types.MessageType} == {
        *("text", "image", "video", "document", "audio", "sticker", "location", "contacts"),
        *("order", "interactive", "button", "edit", "revoke", "unsupported", "unknown"),
        *("reaction", "system", "request_welcome"),
    }


@pytest.mark.parametrize(
    ("family", "kinds", "unknown"),
    [
        (errors.AuthorizationError, {"auth"}, set()),
        # Registering a number is no call of ours.
        (errors.ThrottlingError, {"rate_limit"}, {133016}),
        (errors.IntegrityError, {"auth", "permission"}, set()),
        (
            errors.SendMessageError,
            {"auth", "permission", "not_found", "invalid_payload", "transient"},
            # Two internal errors.
            {131000, 131016},
        ),
        (
            errors.GroupError,
            {"permission", "not_found", "rate_limit"},
            # These concern managing a group.
            {131059, 131201, 131202, 131204, *range(131209, 131215)},
        ),
    ],
)
def test_each_of_its_error_codes_has_a_kind(family, kinds, unknown):
    codes = [code for error in family.__subclasses__() for code in error.__error_codes__]
    found = {code: error_in_status({"code": code}).failure.kind for code in codes}

    assert {code for code, kind in found.items() if kind == "unknown"} == unknown
    assert set(found.values()) - {"unknown"} == kinds
