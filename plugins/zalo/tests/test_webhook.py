"""Receiving by webhook, through core's listener."""

import logging

import aiohttp
import pytest

from msglife_core.sdk import WebhookRequest

HOUR = 3600


@pytest.fixture
async def host(zalo, serve, public, clock, caplog):
    caplog.set_level(logging.DEBUG)
    async with serve(**public) as host:
        await clock.until(lambda: zalo.webhook_url)
        yield host


@pytest.fixture
def post(zalo):
    async def post(request):
        options = {"data": request.body, "headers": request.headers}
        async with aiohttp.request("POST", zalo.webhook_url, **options) as response:
            return response.status

    return post


async def test_both_forms_are_taken_and_a_repeat_is_not(zalo, chat, host, post, answered):
    wrapped = zalo.webhook_for(await zalo.say(chat.id, "one"))
    zalo.wraps_webhooks = False
    bare = zalo.webhook_for(await zalo.say(chat.id, "two"))

    assert [await post(request) for request in (wrapped, wrapped, bare)] == [200] * 3
    await answered("one", "two")
    assert not zalo.calls["getUpdates"]


async def test_only_the_registered_secret_is_taken(zalo, chat, host, post, answered, caplog):
    body = zalo.webhook_for(await zalo.say(chat.id, "forged")).body
    for secret in ("", zalo.token, zalo.webhook_secret[:-1]):
        assert await post(WebhookRequest(body, {"X-Bot-Api-Secret-Token": secret})) == 401
    await post(zalo.webhook_for(await zalo.say(chat.id, "real")))

    await answered("real")
    assert zalo.webhook_secret not in caplog.text


async def test_without_credentials_nothing_is_taken(zalo, start_host):
    async with start_host(zalo, token="") as host:
        response = await host.handle_webhook("bot", b"{}", {"X-Bot-Api-Secret-Token": ""})

    assert response.status == 401


async def test_odd_bodies_are_answered(zalo, host, post, clock, parrot):
    unknown = zalo.webhook({"event_name": "something.new"})
    assert (await post(zalo.probe()), await post(unknown)) == (200, 200)
    await clock.until(lambda: parrot.dropped, within=0)
    assert (parrot.dropped, parrot.turns) == ([("", "unreadable")], [])
    for body in (b"", b"[]", b"\xff"):
        assert await post(WebhookRequest(body, unknown.headers)) == 400


async def test_a_lost_registration_is_reported_and_renewed(zalo, host, clock, parrot):
    ours, zalo.webhook_url = zalo.webhook_url, None
    await clock.until(lambda: "removed the webhook" in parrot.detail)
    await clock.until(lambda: zalo.webhook_url == ours)


async def test_a_webhook_that_zalo_cannot_reach_shows_in_the_status_until_it_can(
    zalo, chat, serve, public, clock, parrot
):
    zalo.webhook_outcome = "webhook.http.403"
    async with serve(**public) as host:
        await clock.until(lambda: parrot.state == "unreachable", within=0)
        assert (await host.send(chat.to, "still sending")).status == "sent"
        (account,) = await host.operator.status()
        assert "webhook.http.403" in account.detail
        assert "in front of your server" in account.detail

        told = len(parrot.states)
        await clock.advance(HOUR / 2)
        assert len(parrot.states) == told
        assert (zalo.calls["setWebhook"], zalo.calls["testWebhook"]) == (1, 4)

        zalo.webhook_outcome = "webhook.ok"
        await clock.until(lambda: parrot.state == "ready", within=HOUR)


async def test_a_webhook_that_arrives_is_answered_and_outweighs_a_failed_test(
    zalo, chat, serve, public, clock, parrot, post, answered
):
    zalo.webhook_outcome = "webhook.http.other"
    async with serve(**public):
        await clock.until(lambda: parrot.state == "unreachable", within=0)
        assert await post(zalo.webhook_for(await zalo.say(chat.id, "here"))) == 200
        await answered("here")
        await clock.advance(HOUR / 2)

        assert (parrot.state, zalo.calls["testWebhook"]) == ("ready", 0)


async def test_a_webhook_that_breaks_later_is_noticed(zalo, host, clock, parrot):
    await clock.advance(60)
    zalo.webhook_outcome = "webhook.err.tls"
    await clock.until(lambda: "webhook.err.tls" in parrot.detail, within=HOUR + 60)


@pytest.mark.parametrize(
    ("outcome", "state"), [("webhook.ok", "ready"), ("webhook.err.dns", "unreachable")]
)
async def test_when_the_days_tests_are_used_up_the_last_result_stands(
    zalo, serve, public, clock, parrot, outcome, state
):
    zalo.webhook_outcome, zalo.webhook_tests_left = outcome, 0
    async with serve(**public):
        await clock.until(lambda: zalo.calls["testWebhook"], within=HOUR + 60)
        await clock.advance(120)

        assert parrot.state == state
        assert not parrot.was_told("426")
        assert not parrot.was_told("format")


async def test_a_url_that_zalo_refuses_is_named(serve, clock, parrot):
    async with serve(public_url="http://bot.invalid", poll=False):
        await clock.until(lambda: "http://bot.invalid/bot" in parrot.detail, within=0)
        assert "must be HTTPS" in parrot.detail


@pytest.mark.parametrize("is_replaced", [False, True])
async def test_going_back_to_polling_removes_only_our_webhook(
    zalo, serve, public, clock, is_replaced
):
    async with serve(**public):
        await clock.until(lambda: zalo.webhook_url)
    if is_replaced:
        zalo.webhook_url = "https://other.invalid/hook"
    async with serve():
        await clock.until(lambda: zalo.calls["getUpdates"])

    assert bool(zalo.webhook_url) == is_replaced


async def test_a_host_without_the_token_takes_a_mention_and_asks_zalo_nothing(
    zalo, start_host, monkeypatch
):
    async def identify(*_, **__):
        asked.append("getMe")

    asked, group = [], await zalo.new_conversation(group=True)
    monkeypatch.setattr("msglife_zalo.client.Client.identify", identify)
    zalo.webhook_url, zalo.webhook_secret = "http://127.0.0.1/bot", "a-long-secret"
    request = zalo.webhook_for(await zalo.say(group, "hello", mention=True))
    async with start_host(zalo, token="", webhook_secret=zalo.webhook_secret) as host:
        response = await host.handle_webhook("bot", request.body, request.headers)

    assert (response.status, asked) == (200, [])
