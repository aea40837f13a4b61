import json

import anyio
import pytest
from aiohttp import web

from msglife_core import ConfigError, Host
from msglife_core.sdk.http import Response
from msglife_core.sdk.simulator import Fault
from msglife_teams.errors import connector_error, login_error

OTHER = "99999999-1111-4222-8333-444444444444"


@pytest.mark.parametrize(
    ("status", "code", "kind", "posted", "is_gone", "advice"),
    [
        (400, "BadArgument", "invalid_payload", "no", False, ""),
        (401, "BotNotRegistered", "auth", "no", False, "Azure Bot's channels"),
        (401, "", "auth", "no", False, "login_tenant"),
        (403, "BotDisabledByAdmin", "permission", "no", False, "admin center"),
        (403, "BotNotInConversationRoster", "permission", "no", True, "Add the app"),
        (403, "ConversationBlockedByUser", "permission", "no", True, "blocked"),
        (403, "InvalidBotApiHost", "permission", "no", False, "service_url"),
        (403, "NotEnoughPermissions", "permission", "no", False, "manifest"),
        (404, "ConversationNotFound", "not_found", "no", True, "Check the address"),
        (404, "ActivityNotFoundInConversation", "not_found", "no", False, ""),
        (412, "PreconditionFailed", "transient", "maybe", False, ""),
        (413, "MessageSizeTooBig", "invalid_payload", "no", False, ""),
        (429, "Throttled", "rate_limit", "no", False, ""),
        (502, "ConversationNotFound", "unknown", "maybe", False, ""),
    ],
)
def test_what_each_answer_means(status, code, kind, posted, is_gone, advice):
    body = json.dumps({"error": {"code": code, "message": "Its own words."}}).encode()
    failure = connector_error(Response(status, {}, body)).failure

    assert (failure.kind, failure.posted, failure.recipient_gone) == (kind, posted, is_gone)
    assert all(words in failure.detail for words in (code, "Its own words", advice))


@pytest.mark.parametrize("body", [b"<html>", b"[]", b'{"error": 1}', b'{"error": {"code": []}}'])
def test_a_gateways_answer_proves_nothing_about_the_secret(body):
    assert connector_error(Response(502, {}, body)).failure.posted == "maybe"
    assert login_error(Response(502, {}, body)).failure.kind == "transient"
    assert login_error(Response(403, {}, b"<html>")).failure.kind == "transient"


async def test_a_block_in_the_chat_services_own_form_is_known(teams, host, to):
    inner = {"subCode": "MessageWritesBlocked", "details": "Thread is blocked."}
    body = {"errorCode": 209, "message": json.dumps(inner)}
    teams.answers.append(web.json_response(body, status=403))

    result = await host.send(to, "hello")

    assert (result.status, result.failure.recipient_gone) == ("failed", True)


async def test_what_is_accepted_without_an_id_is_held_and_not_repeated(teams, host, to, clock):
    teams.answers.append(web.Response(status=202))

    result = await clock.run(host.send(to, "hello", timeout=3600), within=3600)

    assert (result.status, len(teams.requests)) == ("unknown_after_send", 1)


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ({"client_secret": "a-wrong-secret"}, "not its Secret ID"),
        ({"app_id": OTHER}, "Check app_id"),
        ({"tenant_id": OTHER}, "Set tenant_id"),
    ],
)
async def test_a_wrong_credential_says_what_to_do_and_keeps_the_queue(
    teams, start_host, bot, chat, to, clock, wrong, advice
):
    async with start_host(teams, [bot], **wrong) as host:
        await host.enqueue(to, "kept")
        await clock.until(lambda: bot.health.startswith("paused"), within=5)
        assert advice in bot.health

    async with start_host(teams):
        await clock.until(lambda: teams.chats.texts(chat) == ["kept"], within=5)


async def test_the_wrong_clouds_address_keeps_the_queue(teams, host, bot, to, clock):
    teams.answers.append(web.json_response({"error": {"code": "InvalidBotApiHost"}}, status=403))

    queued = await host.enqueue(to, "kept")
    await clock.until(lambda: bot.health.startswith("paused"), within=5)

    assert "Set service_url" in bot.health
    assert (await host.result(queued.id)).status == "queued"


async def test_one_token_serves_until_it_is_due(teams, host, clock):
    async with anyio.create_task_group() as tasks:
        for _ in range(5):
            tasks.start_soon(host.send, f"bot:{await teams.new_group()}", "hello")
    assert teams.identity.calls["token"] == 1

    clock.skew(3400)
    (await host.send(f"bot:{await teams.new_group()}", "later")).raise_for_status()
    assert (teams.identity.calls["token"], len(teams.requests)) == (2, 6)


async def test_a_revoked_token_is_replaced_with_no_pause_and_no_mark(teams, host, chat, to, clock):
    await host.send(to, "one")
    teams.identity.tokens.clear()
    clock.skew(120)

    await clock.run(host.send(to, "two"), within=30)

    assert teams.chats.texts(chat) == ["one", "two"]


async def test_an_outage_of_the_sign_in_delays_only_what_it_must(teams, host, chat, to, clock):
    await host.send(to, "one")
    teams.identity.is_down = True
    clock.skew(3400)
    (await host.send(to, "two")).raise_for_status()

    clock.skew(300)
    await host.enqueue(to, "three")
    await clock.advance(5)
    teams.identity.is_down = False

    await clock.until(lambda: teams.chats.texts(chat) == ["one", "two", "three"], within=120)


async def test_the_token_is_never_shown(teams, host, to):
    await host.send(to, "one")
    (token,) = teams.identity.tokens
    teams.answers.append(web.json_response({"message": f"Bad {token}"}, status=403))

    assert "Bad ***" in (await host.send(to, "two")).failure.detail


async def test_a_missing_permission_fails_that_message_alone(teams, host, chat, to):
    teams.faults.inject(Fault.PERMISSION)

    refused, _ = await host.send(to, "one"), await host.send(to, "two")

    assert "Ask an administrator" in refused.failure.detail
    assert teams.chats.texts(chat) == ["two"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"app_id": "my-bot"},
        {"tenant_id": "example.org"},
        {"other_tenants": ["example.org"]},
        {"login_tenant": "../x"},
        {"service_url": "127.0.0.1"},
        {"timeout": 0},
    ],
)
async def test_a_wrong_setting_is_named(teams, tmp_path, wrong):
    with pytest.raises(ConfigError, match=next(iter(wrong))):
        Host(tmp_path / "bot.db", {"bot": teams.account() | wrong})
