"""Each refusal says what to do, and one that concerns the account keeps its queue."""

import pytest

from msglife_core import ConfigError, Host
from msglife_core.testing import wait_idle
from msglife_whatsapp import template


@pytest.mark.parametrize(
    ("settings", "error", "advice"),
    [
        ({"token": "expired-token"}, None, "never expires"),
        ({"phone_number_id": "15550783881"}, None, "Check phone_number_id"),
        ({}, (403, {"code": 200}), "whatsapp_business_messaging"),
        ({}, (500, {"code": 3}), "whatsapp_business_messaging"),
        ({}, (400, {"code": 133010}), "Register the number"),
        ({}, (400, {"code": 33}), "Check phone_number_id"),
        ({}, (400, {"code": 104}), "never expires"),
    ],
)
async def test_a_wrong_credential_pauses_the_account_and_keeps_the_queue(
    whatsapp, start_host, witness, chat, to, clock, settings, error, advice
):
    whatsapp.errors += [error] if error else []
    async with start_host(whatsapp, [witness], **settings) as host:
        await host.enqueue(to, "kept")
        await clock.until(lambda: witness.state == "paused", within=5)
    assert witness.was_told(advice)

    async with start_host(whatsapp, timeout=31):
        await clock.until(lambda: whatsapp.chats.texts(chat) == ["kept"], within=60)


@pytest.mark.parametrize(
    ("status", "error", "kind", "posted"),
    [
        (400, {"code": 130429}, "rate_limit", "no"),
        (400, {"code": 131056}, "rate_limit", "no"),
        (400, {"code": 613}, "rate_limit", "no"),
        (400, {"code": 80008}, "rate_limit", "no"),
        (500, {"code": 131057}, "transient", "no"),
        (400, {"code": 131047}, "permission", "no"),
        (400, {"code": 999999}, "invalid_payload", "no"),
        (400, {"code": 1}, "unknown", "maybe"),
        (503, {"code": 999999}, "unknown", "maybe"),
        (502, "Bad Gateway", "unknown", "maybe"),
        (200, None, "unknown", "maybe"),
    ],
)
async def test_the_code_decides_and_not_the_status(
    whatsapp, host, to, clock, status, error, kind, posted
):
    whatsapp.errors += [(status, error)] * 5
    queued = await host.enqueue(to, "hello")
    await clock.until(lambda: len(whatsapp.errors) < 5, within=0)
    await wait_idle(host, clock)

    failure = (await host.result(queued.id)).failure
    assert (failure.kind, failure.posted) == (kind, posted)


async def test_an_unknown_template_says_where_to_look(host, to):
    result = await host.send(to, template("hello_world", "fr"))

    assert result.status == "failed"
    assert "approved under this name and language" in result.failure.detail


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"phone_number_id": "+1 555 078 3881"}, "not the phone number"),
        ({"token": "two words"}, "token holds a space"),
        ({"order_wait": -1}, "order_wait must be"),
        ({"list_label": " "}, "list_label must"),
        ({"allow_from": ["+14155551212"]}, "prefer_phone = true"),
    ],
)
async def test_a_wrong_setting_stops_the_start(whatsapp, msglife_store, settings, complaint):
    with pytest.raises(ConfigError, match=complaint):
        Host(msglife_store, {"bot": whatsapp.account() | settings})
