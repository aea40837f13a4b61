"""The simulator and the channel, held to Microsoft's own SDK."""

import json
import warnings
from typing import get_args

import anyio
import jwt
import pytest
from microsoft_teams import api
from microsoft_teams.api.auth.cloud_environment import PUBLIC, with_overrides
from microsoft_teams.common.http import ClientOptions

from msglife_core import Message
from msglife_core.sdk import Secret
from msglife_teams import Settings, reactions
from msglife_teams.simulator import APP_ID, TENANT

with warnings.catch_warnings(action="ignore"):
    from microsoft_teams.apps.auth import TokenValidator


@pytest.fixture
def cloud(teams):
    account = teams.account()
    return with_overrides(
        PUBLIC, login_endpoint=account["login_url"], openid_metadata_url=account["openid_url"]
    )


def test_the_defaults_are_its_public_cloud():
    settings = Settings(app_id=APP_ID, client_secret=Secret(), tenant_id=TENANT)

    assert (settings.login_url, settings.openid_url, settings.issuer) == (
        PUBLIC.login_endpoint,
        PUBLIC.openid_metadata_url,
        PUBLIC.token_issuer,
    )


def test_each_reaction_that_it_names_has_an_emoji():
    named = get_args(get_args(api.MessageReactionType)[0])
    assert sorted(map(reactions.name_of, ["👍", "❤️", "👀", "✅", "🚀", "📌"])) == sorted(named)


@pytest.mark.filterwarnings("ignore:The bot client")
async def test_its_client_signs_in_and_calls_the_simulator(teams, cloud):
    channel = await teams.new_conversation()
    thread = await teams.new_thread(channel)
    secret, url = teams.identity.client_secret, teams.service_url(channel)
    credentials = api.ClientCredentials(client_id=APP_ID, client_secret=secret, tenant_id=TENANT)
    token = await api.ApiClient(url, cloud=cloud).bots.token.get(credentials)
    client = api.ApiClient(url, ClientOptions(token=token.access_token), cloud=cloud).conversations
    place = f"{channel};messageid={thread}"

    sent = await client.create_activity(place, api.MessageActivityInput(text="a draft"))
    await client.update_activity(place, sent.id, api.MessageActivityInput(text="final"))
    await client.add_reaction(place, sent.id, "like")
    (shown,) = teams.chats.from_bot(channel)
    await client.delete_activity(place, sent.id)

    assert (shown.text, shown.thread, shown.reactions) == ("final", thread, ["like"])
    assert shown.deleted


async def test_its_validator_takes_the_simulators_tokens(teams, chat, cloud, clock):
    url, validator = teams.service_url(chat), TokenValidator.for_service(APP_ID, cloud=cloud)

    async def validate(token):
        # It fetches the keys with a blocking call.
        return await anyio.to_thread.run_sync(anyio.run, validator.validate_token, token, url)

    assert (await validate(teams.identity.sign(url)))["aud"] == APP_ID
    with pytest.raises(jwt.InvalidTokenError):
        await validate(teams.identity.sign(url, serviceurl=None))


async def test_its_models_read_the_simulators_webhooks(teams, host):
    group = await teams.new_group()
    await host.send(f"bot:{group}", Message("Which?", buttons=["Left"]))
    (question,) = teams.chats.from_bot(group)
    said, reply = await teams.say(group, "hello"), await teams.reply(question, "that")
    (files,) = await teams.send_files(group, {"a.pdf": b"1"}, "")
    requests = [
        *map(teams.webhook_for, (said, reply, files)),
        await teams.click(question, "Left"),
        await teams.correct(said, "hi"),
        await teams.unsend(said),
    ]

    said, reply, files, click, edit, deletion = (
        api.ActivityTypeAdapter.validate_python(json.loads(each.body)) for each in requests
    )

    assert said.is_recipient_mentioned()
    assert said.strip_mentions_text().text == "hello"
    assert reply.get_quoted_messages()[0].quoted_reply.message_id == question.id
    assert api.FileDownloadInfo.model_validate(files.attachments[0].content).download_url
    assert (click.reply_to_id, click.value) == (question.id, {"msglife": "Left"})
    assert isinstance(edit, api.MessageUpdateActivity)
    assert isinstance(deletion, api.MessageDeleteActivity)


async def test_its_models_read_the_simulators_notices(teams):
    group = await teams.new_group()
    requests = [
        await teams.leave_reaction(await teams.say(group, "hello"), "👍"),
        await teams.change_membership(group, remove=True),
        await teams.do_something_else(group),
        await teams.use_command(group, "stop", private=True),
    ]

    reaction, removal, other, command = (
        api.ActivityTypeAdapter.validate_python(json.loads(each.body)) for each in requests
    )

    assert reaction.reactions_added[0].type == "like"
    assert removal.members_removed[0].id == removal.recipient.id
    assert (other.action, command.recipient.is_targeted) == ("upgrade", True)


async def test_the_answer_to_a_cards_action_is_one_of_its_own(teams, chat, host, deliver):
    action = api.AdaptiveCardInvokeAction(type="Action.Execute", data={"a": 1})
    value = api.AdaptiveCardInvokeValue(action=action).model_dump(by_alias=True)
    invoke = teams.activity("invoke", chat, name="adaptiveCard/action", value=value)

    response = await deliver(host, teams.webhook(invoke))

    assert api.AdaptiveCardActionMessageResponse.model_validate_json(response.body).value
