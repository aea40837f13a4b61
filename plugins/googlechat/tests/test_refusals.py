"""Each mistake in setting up says what to do, and costs no message."""

import json

import anyio
import pytest

from msglife_core import ConfigError, Host, Status
from msglife_core.sdk import AccountState, FailureKind

NO_APP = "Google Chat app not found. To create a Chat app, you must turn on the Chat API."
DISABLED = (403, "The API has not been used in project 1 or it is disabled.", "SERVICE_DISABLED")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"key": "/etc/bot/key.json"}, "not to its path"),
        ({"key": '{"type": "authorized_user"}'}, "not a service account's key"),
        ({"subscription": "chat-events"}, "the full name"),
        ({"audience": "my-project"}, "project's number or the endpoint's URL"),
        ({"add_on_project": "my-project"}, "number, not its id"),
        ({"add_on_project": "1", "audience": "1"}, "since the app is an add-on"),
        ({"ack_deadline": -1}, "from 0 to 600"),
        ({"timeout": 0}, "positive"),
    ],
)
def test_a_wrong_setting_is_refused_at_the_start(checked_simulator, tmp_path, settings, complaint):
    urls = dict.fromkeys(("api_url", "pubsub_url", "certs_url"), "http://127.0.0.1:9")
    with pytest.raises(ConfigError, match=complaint):
        Host(tmp_path / "bot.db", {"bot": checked_simulator.account() | urls | settings})


async def test_a_damaged_key_is_refused_and_not_shown(google, tmp_path):
    key = json.loads(google.account()["key"])
    key["private_key"] = key["private_key"][:200]

    with pytest.raises(ConfigError, match="damaged private_key") as caught:
        Host(tmp_path / "bot.db", {"bot": google.account() | {"key": json.dumps(key)}})

    assert key["private_key"][40:60] not in str(caught.value)


async def test_a_deleted_key_pauses_the_account_until_there_is_another(
    google, start_host, witness, clock, chat, to
):
    google.sign_in.key_is_deleted = True
    async with start_host(google, [witness]) as host:
        queued = await host.enqueue(to, "kept")
        await clock.until(lambda: witness.state is AccountState.PAUSED, within=5)
        assert "invalid_grant" in witness.detail
        assert "Create a JSON key" in witness.detail

    google.sign_in.key_is_deleted = False
    key = json.loads(google.account()["key"]) | {"private_key_id": "another"}
    async with start_host(google, key=json.dumps(key)) as host:
        await clock.run(host.result(queued.id, wait=60), within=60)
    assert google.chats.texts(chat) == ["kept"]


@pytest.mark.parametrize("refusal", [DISABLED, (404, NO_APP, None)])
@pytest.mark.parametrize("is_running", [False, True])
async def test_a_project_without_the_app_keeps_the_queue(
    google, sender, witness, clock, to, refusal, is_running
):
    if is_running:
        await sender.send(to, "before")
    google.project_refusal = refusal

    queued = await sender.enqueue(to, "kept")
    await clock.until(lambda: witness.state is AccountState.PAUSED, within=5)

    assert "Enable the Google Chat API" in witness.detail
    assert (await sender.result(queued.id)).status is Status.QUEUED


async def test_a_wrong_clock_is_named_and_waited_out(google, sender, witness, clock, chat, to):
    google.sign_in.clock_error = 7200
    queued = await sender.enqueue(to, "kept")
    await clock.until(lambda: witness.was_told("Set this machine's clock"), within=600)

    google.sign_in.clock_error = 0
    await clock.run(sender.result(queued.id, wait=600), within=600)

    assert google.chats.texts(chat) == ["kept"]


async def test_one_token_serves_every_send_until_it_is_old(google, sender, clock):
    async def send_several():
        async with anyio.create_task_group() as tasks:
            for _ in range(5):
                tasks.start_soon(sender.send, f"bot:{await google.new_conversation()}", "hello")

    await send_several()
    assert len(google.sign_in.assertions) == 1
    clock.skew(3400)
    await send_several()
    assert (len(google.sign_in.assertions), len(google.faults.requests)) == (2, 10)


async def test_a_revoked_token_is_replaced_without_a_pause(google, sender, clock, chat, to):
    await sender.send(to, "before")
    await clock.advance(120)
    google.sign_in.tokens.clear()

    await clock.run(sender.send(to, "after"), within=60)

    assert google.chats.texts(chat) == ["before", "after"]


async def test_an_account_that_only_sends_asks_for_no_access_to_pubsub(google, start_host, to):
    async with start_host(google, subscription="") as host:
        await host.send(to, "hello")

    assert google.sign_in.assertions[0]["scope"] == "https://www.googleapis.com/auth/chat.bot"


async def test_token_url_overrides_the_keys_own(google, start_host, to):
    key = google.sign_in.key_file(f"{google.url}/nowhere")
    async with start_host(google, key=key, token_url=f"{google.url}/token") as host:
        assert (await host.send(to, "hello")).status is Status.SENT


async def test_a_recipient_who_is_gone_is_told_from_other_failures(google, sender, chat):
    google.spaces.without_app.add(chat)

    removed, deleted, stranger = [
        (await sender.send(f"bot:{address}", "hello")).failure
        for address in (chat, "spaces/DELETED", "users/42")
    ]

    assert (removed.kind, removed.recipient_gone) == (FailureKind.PERMISSION, True)
    assert (deleted.kind, deleted.recipient_gone) == (FailureKind.NOT_FOUND, True)
    assert (stranger.kind, stranger.recipient_gone) == (FailureKind.NOT_FOUND, True)
    assert "add the app to that space" in removed.detail
    assert "They must add the app" in stranger.detail


async def test_a_message_that_is_gone_is_no_recipient_who_is(sender, chat, to):
    failure = (await sender.edit(to, f"{chat}/messages/gone.gone", "changed")).failure

    assert (failure.kind, failure.recipient_gone) == (FailureKind.NOT_FOUND, False)


async def test_a_wrong_api_url_fails_no_message(google, start_host, witness, clock, to):
    async with start_host(google, [witness], api_url=f"{google.url}/wrong") as host:
        queued = await host.enqueue(to, "kept")
        await clock.until(lambda: witness.was_told("check api_url"), within=600)

        assert (await host.result(queued.id)).status is Status.QUEUED


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        ((403, "User not authorized to perform this action.", None), "role Pub/Sub Subscriber"),
        ((404, "Resource not found.", None), "Create it"),
        (DISABLED, "Enable the Cloud Pub/Sub API"),
    ],
)
async def test_trouble_with_the_subscription_stops_no_send_and_loses_no_event(
    google, bot, witness, clock, chat, to, refusal, advice
):
    google.pubsub.refusal = refusal
    await google.say(chat, "waiting")
    await clock.until(lambda: witness.was_told(advice), within=60)

    assert (await bot.host.send(to, "still sending")).status is Status.SENT

    google.pubsub.refusal = None
    await bot.take()
    assert bot.heard == ["waiting"]


async def test_trouble_at_the_sign_in_pauses_nothing_and_delays_only_what_it_must(
    google, sender, clock, chat, to
):
    await sender.send(to, "one")
    google.sign_in.grant_error = "internal_failure"
    clock.skew(3400)
    await sender.enqueue(to, "two")
    await clock.until(lambda: google.chats.texts(chat) == ["one", "two"], within=5)

    clock.skew(300)
    await sender.enqueue(to, "three")
    await clock.advance(5)
    google.sign_in.grant_error = None

    await clock.until(lambda: google.chats.texts(chat) == ["one", "two", "three"], within=120)


async def test_a_wrong_pubsub_url_is_named(google, start_host, witness, unstarted_bot, clock):
    wrong = f"{google.url}/wrong"
    async with start_host(google, [witness], handler=unstarted_bot.answer, pubsub_url=wrong):
        await clock.until(lambda: witness.was_told("check pubsub_url"), within=60)
