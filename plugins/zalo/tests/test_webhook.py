"""Receiving by webhook, through core's listener."""

import logging

import aiohttp
import pytest

from msglife_core.sdk import WebhookRequest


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


async def test_odd_bodies_are_answered(zalo, host, post):
    unknown = zalo.webhook({"event_name": "something.new"})
    assert await post(unknown) == 200
    for body in (b"", b"[]", b"\xff"):
        assert await post(WebhookRequest(body, unknown.headers)) == 400


async def test_a_lost_registration_is_reported_and_renewed(zalo, host, clock, parrot):
    ours, zalo.webhook_url = zalo.webhook_url, None
    await clock.until(lambda: "removed the webhook" in parrot.detail)
    await clock.until(lambda: zalo.webhook_url == ours)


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
