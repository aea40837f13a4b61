import hmac
import json

import pytest
from slack_sdk.signature import SignatureVerifier

from msglife_core.sdk.simulator import Fault


@pytest.fixture
def options():
    return {"socket_mode": False}


def deliver(host, request, **headers):
    return host.handle_webhook("bot", request.body, request.headers | headers)


def signed_by_sdk(secret, body, now):
    timestamp = str(int(now))
    signature = SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body)
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": signature}


async def test_the_url_is_verified(slack, start_host):
    request = slack.events.signed({"type": "url_verification", "challenge": "<abc>"})
    async with start_host(slack) as host:
        response = await deliver(host, request)
    assert (response.status, json.loads(response.body)) == (200, {"challenge": "<abc>"})


async def test_only_a_fresh_request_with_our_signature_is_taken(slack, channel, bot, clock):
    body = slack.webhook_for(await slack.say(channel, "hello")).body
    secret, now = slack.account()["signing_secret"], clock.now()
    good = signed_by_sdk(secret, body, now)
    async with bot.serving() as host:
        for headers in (
            {},
            signed_by_sdk("another secret", body, now),
            signed_by_sdk(secret, body + b" ", now),
            signed_by_sdk(secret, body, now - 400),
            signed_by_sdk(secret, body, now + 400),
            good | {"X-Slack-Request-Timestamp": "nan"},
            good | {"X-Slack-Signature": "v0=茶"},
        ):
            assert (await host.handle_webhook("bot", body, headers)).status == 401
        await clock.settle()
        assert not bot.turns
        assert (await host.handle_webhook("bot", body, good)).status == 200
        await bot.has_said(channel, "re: hello")


async def test_with_no_secret_nothing_is_taken(slack, start_host, clock):
    now = str(int(clock.now()))
    digest = hmac.new(b"", f"v0:{now}:{{}}".encode(), "sha256").hexdigest()
    headers = {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": f"v0={digest}"}
    async with start_host(slack, signing_secret="") as host:
        assert (await host.handle_webhook("bot", b"{}", headers)).status == 401


@pytest.mark.parametrize(
    ("body", "status"), [(b"{", 400), (b"payload=[]", 400), (b"junk", 400), (b"ssl_check=1", 200)]
)
async def test_a_signed_body_that_holds_no_event(slack, start_host, clock, body, status):
    headers = signed_by_sdk(slack.account()["signing_secret"], body, clock.now())
    async with start_host(slack) as host:
        assert (await host.handle_webhook("bot", body, headers)).status == status


async def test_a_slash_command_is_acknowledged_with_no_words(slack, bot, clock):
    body = b"command=%2Fdeploy&user_id=U0PERSON01&channel_id=C1&trigger_id=1"
    headers = signed_by_sdk(slack.account()["signing_secret"], body, clock.now())
    async with bot.serving() as host:
        for _ in range(2):
            response = await host.handle_webhook("bot", body, headers)
            assert (response.status, response.body) == (200, b"")
        await bot.sees(lambda: bot.turns)
    assert [turn.text for turn in bot.turns] == ["/deploy"]


async def test_a_retry_that_is_the_first_delivery_is_handled_once(slack, channel, bot):
    async with bot.serving() as host:
        request = slack.webhook_for(await slack.say(channel, "hello"))
        for retry in "23":
            assert (await deliver(host, request, **{"x-slack-retry-num": retry})).status == 200
            await bot.has_said(channel, "re: hello")


async def test_a_host_that_never_opened_the_account_knows_its_own_posts(
    slack, channel, start_host, send, bot
):
    async with start_host(slack) as host:
        await send(host, "mine")
    async with start_host(slack) as host:
        for message in (*slack.chats.from_bot(channel), await slack.say(channel, "yours")):
            assert (await deliver(host, slack.webhook_for(message))).status == 200
    async with bot.serving(allow_bots=True, require_mention=False):
        await bot.has_said(channel, "mine", "re: yours")


async def test_the_echo_settles_a_held_post(slack, channel, bot, send):
    slack.methods.history_lag = 3600
    slack.faults.inject(Fault.POST_THEN_ERROR)
    async with bot.serving(on_unknown="hold") as host:
        held = await send(host, "once")
        assert held.status == "unknown_after_send"
        await deliver(host, slack.webhook_for(*slack.chats.from_bot(channel)))
        assert (await host.result(held.id)).status == "sent"


async def test_requests_that_never_came_are_made_up_from_history(slack, channel, bot, clock):
    async with bot.serving() as host:
        await bot.sees(lambda: "ready" in dict(bot.states))
        await deliver(host, slack.webhook_for(await slack.say(channel, "hello")))
        await bot.has_said(channel, "re: hello")
    await slack.say(channel, "missed")
    await clock.advance(3600)
    async with bot.serving():
        await bot.has_said(channel, "re: hello", "re: missed")


@pytest.mark.parametrize("ending", ["silence", "a message", "a restart"])
async def test_what_a_proxy_lost_while_the_bot_ran_is_made_up(slack, channel, bot, clock, ending):
    direct = await slack.new_direct()
    async with bot.serving() as host:
        greeting = await slack.say(channel, "hello")
        await deliver(host, slack.webhook_for(greeting))
        await bot.has_said(channel, "re: hello")
        await clock.advance(1800)
        await slack.say(direct, "lost")
        await slack.rewrite(greeting, greeting.wire["text"].replace("hello", "goodbye"))
        if ending == "a message":
            # Requests then come often, so there is no later silence to set off a reading.
            clock.jump(400)
            for _ in range(10):
                await deliver(host, slack.webhook_for(await slack.post(channel, "chatter")))
                await clock.advance(60)
        elif ending == "silence":
            await clock.advance(600)
    if ending == "a restart":
        async with bot.serving():
            await clock.advance(600)
    assert slack.chats.texts(direct) == ["re: lost"]
    assert slack.chats.texts(channel) == ["re: hello", "re: goodbye"]


async def test_history_is_not_read_while_requests_keep_coming(slack, channel, bot, clock):
    async with bot.serving() as host:
        for _ in range(10):
            await deliver(host, slack.webhook_for(await slack.post(channel, "chatter")))
            await clock.advance(200)
    assert not {"users.conversations", "conversations.history"} & set(slack.calls)


async def test_a_quiet_bot_spends_little_on_reading(slack, bot, clock):
    for number in range(50):
        await slack.new_direct(f"U0PERSON{number:02}")
    async with bot.serving():
        await clock.advance(1800)
    assert 50 <= slack.calls.count("conversations.history") <= 5 * 30


async def test_without_the_scopes_to_list_them_recent_places_are_read(
    slack, channel, bot, clock, caplog
):
    slack.scopes.remove("channels:read")
    async with bot.serving() as host:
        await deliver(host, slack.webhook_for(await slack.say(channel, "hello")))
        await bot.has_said(channel, "re: hello")
        await slack.say(channel, "lost")
        await clock.advance(1800)
        await bot.has_said(channel, "re: hello", "re: lost")
    assert caplog.text.count("add the scopes") == 1
