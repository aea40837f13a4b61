import base64
import json

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt import Key

from msglife_core.sdk import WebhookRequest

BY_NUMBER, BY_URL = {"audience": "project_number"}, {"audience": "url"}
ADD_ON = {"audience": "url", "add_on": True}
OTHER_ADD_ON = "service-999@gcp-sa-gsuiteaddons.iam.gserviceaccount.com"


@pytest.fixture
def options():
    return BY_NUMBER


@pytest.fixture
async def event(google, chat):
    return json.loads(google.webhook_for(await google.say(chat, "hello")).body)


@pytest.mark.parametrize("options", [BY_NUMBER, BY_URL, ADD_ON])
async def test_chats_request_is_answered_by_the_api_and_not_in_the_response(
    google, bot, chat, event
):
    response = await bot.post(google.signed(event))
    await bot.take()

    assert (response.status, response.body) == (200, b"{}")
    assert google.chats.texts(chat) == ["re: hello"]


@pytest.mark.parametrize(
    ("options", "claims", "advice"),
    [
        (BY_NUMBER, {"aud": "999"}, "make audience exactly"),
        (BY_NUMBER, {"iss": "https://accounts.google.com"}, "make audience exactly"),
        (BY_NUMBER, {"exp": 1}, "out of date"),
        (BY_NUMBER, {"exp": None}, "out of date"),
        (BY_NUMBER, {"iat": 2**40}, "out of date"),
        (BY_URL, {"aud": "https://bot.example/other"}, "make audience exactly"),
        (BY_URL, {"email": "anybody@other.iam.gserviceaccount.com"}, "is not from chat@"),
        (BY_URL, {"email": OTHER_ADD_ON}, "Set add_on_project"),
        (BY_URL, {"email_verified": False}, "is not from chat@"),
        (ADD_ON, {"email": OTHER_ADD_ON}, "is not from service-123456789012@"),
        (ADD_ON, {"email": "chat@system.gserviceaccount.com"}, "otherwise leave it out"),
    ],
)
async def test_a_token_that_google_signed_for_something_else_is_refused(
    google, bot, event, caplog, claims, advice
):
    statuses = [(await bot.post(google.signed(event, **claims))).status for _ in range(2)]
    await bot.take()

    assert (statuses, bot.heard) == ([401, 401], [])
    assert caplog.text.count(advice) == 1


async def test_a_token_that_google_did_not_sign_is_refused(google, bot, event):
    genuine = google.signed(event)
    token = genuine.headers["authorization"].removeprefix("Bearer ")
    claims, header = jwt.decode(token, options={"verify_signature": False}), {"kid": "first"}
    odd_header = base64.urlsafe_b64encode(b'{"alg":"RS256","kid":[]}').decode().rstrip("=")
    forgeries = [
        jwt.encode(
            claims, Key.load(rsa.generate_private_key(65537, 2048), "RS256"), headers=header
        ),
        jwt.encode(
            claims, Key.load("a shared secret of thirty-two bytes", "HS256"), headers=header
        ),
        jwt.encode(claims, None, "none", header),
        ".".join([odd_header, *token.split(".")[1:]]),
        *(token[:-1] + last for last in "0BRhx"),
        "é.é.é",
        "",
    ]

    for forgery in forgeries:
        request = WebhookRequest(genuine.body, {"authorization": f"Bearer {forgery}"})
        assert (await bot.post(request)).status == 401, forgery


async def test_an_account_with_no_audience_takes_no_webhook(google, start_host, event, caplog):
    request = google.signed(event, aud="")
    async with start_host(google, audience="") as host:
        assert (await host.handle_webhook("bot", request.body, request.headers)).status == 401

    assert "set audience" in caplog.text


async def test_a_signed_body_that_is_no_event_is_refused(google, bot):
    assert (await bot.post(google.signed([]))).status == 400


async def test_a_new_certificate_is_fetched_and_the_old_one_is_dropped(google, bot, clock, event):
    old = google.signed(event)
    await bot.take(old)
    google.sign_in.signing_key_id = "second"
    await clock.advance(10)

    assert (await bot.post(google.signed(event))).status == 200
    assert [(await bot.post(old)).status for _ in range(5)] == [401] * 5
    assert google.sign_in.certificate_requests == 2


async def test_without_certificates_chat_is_told_to_try_again(google, bot, clock, event):
    google.sign_in.certificates_are_down = True
    assert (await bot.post(google.signed(event))).status == 503

    google.sign_in.certificates_are_down = False
    await clock.advance(10)
    await bot.take(google.signed(event))

    assert bot.heard == ["hello"]


async def test_known_certificates_outlast_an_outage_of_up_to_a_day(google, bot, clock, event):
    await bot.take(google.signed(event))
    google.sign_in.certificates_are_down = True

    clock.jump(2 * 3600)
    assert (await bot.post(google.signed(event))).status == 200
    clock.jump(24 * 3600)
    assert (await bot.post(google.signed(event))).status == 503
