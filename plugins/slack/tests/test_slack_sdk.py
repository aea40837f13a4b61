"""Slack's own clients against the simulator, and its own models against what the channel sends."""

from functools import partial

import anyio
import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.models.blocks import Block
from slack_sdk.models.messages.chunk import Chunk
from slack_sdk.signature import SignatureVerifier
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from msglife_core import Button, Markdown, Message
from msglife_core.sdk.simulator import Fault
from msglife_slack.simulator import BOT
from msglife_slack.stream_text import StreamText
from msglife_slack.streams import _chunks

MARKER = {"event_type": "note", "event_payload": {"id": "7"}}


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def web(slack):
    return AsyncWebClient(slack.token, base_url=f"{slack.url}/api/", retry_handlers=[])


async def error_of(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response["error"]


async def test_a_message_is_posted_changed_and_deleted(slack, channel, web):
    assert (await web.auth_test())["user_id"] == BOT["user"]
    ts = (await web.chat_postMessage(channel=channel, text="*hi* <!here>", metadata=MARKER))["ts"]
    message = slack.chats.find(channel, ts)
    assert (message.text, message.pinged) == ("hi !here", True)

    updated = await web.chat_update(channel=channel, ts=ts, text="bye")
    assert updated["message"]["metadata"] == MARKER
    assert (
        await error_of(web.chat_update(channel=channel, ts=ts, text="x" * 4001)) == "msg_too_long"
    )
    react = partial(web.reactions_add, channel=channel, timestamp=ts)
    await react(name="+1")
    assert await error_of(react(name="+1")) == "already_reacted"
    assert await error_of(react(name="👍")) == "invalid_name"
    await web.chat_delete(channel=channel, ts=ts)
    assert await error_of(web.chat_delete(channel=channel, ts=ts)) == "message_not_found"


async def test_history_pages_and_hides_payloads_unless_asked(channel, web):
    post = partial(web.chat_postMessage, channel=channel, metadata=MARKER)
    stamps = [(await post(text=text))["ts"] for text in "abcd"]
    await post(text="reply", thread_ts=stamps[0])

    pages = await web.conversations_history(channel=channel, oldest=stamps[0], limit=2)
    messages = [message async for page in pages for message in page["messages"]]
    assert [message["text"] for message in messages] == ["d", "c", "b"]
    assert messages[0]["metadata"] == {"event_type": "note"}
    thread = await web.conversations_replies(
        channel=channel, ts=stamps[0], include_all_metadata=True
    )
    assert [(m["text"], m["metadata"]) for m in thread["messages"]] == [
        ("a", MARKER),
        ("reply", MARKER),
    ]


async def test_people_and_conversations_are_listed(slack, channel, web):
    direct, slack.methods.page_size = await slack.new_direct(), 1
    pages = await web.users_conversations(types=["im", "public_channel"])
    assert [each["id"] async for page in pages for each in page["channels"]] == [channel, direct]
    person = (await web.users_info(user="U0PERSON01"))["user"]
    assert person["profile"]["real_name"] == "Person One"


async def test_a_long_post_is_split(slack, channel, web):
    await web.chat_postMessage(channel=channel, text="x" * 9000)
    assert list(map(len, slack.chats.texts(channel))) == [4000, 4000, 1000]


async def test_a_file_is_uploaded(slack, web):
    direct = (await web.conversations_open(users="U0PERSON01"))["channel"]["id"]
    upload = await web.files_upload_v2(channel=direct, filename="a.txt", content="abc")
    info = await web.files_info(file=upload["file"]["id"])
    [message] = slack.chats.from_bot(direct)
    assert message.files == [("a.txt", b"abc")]
    assert info["file"]["shares"]["private"][direct] == [{"ts": message.id}]


async def test_refusals_read_as_slacks(slack, channel, web):
    slack.faults.inject(Fault.RATE_LIMIT, seconds=7)
    with pytest.raises(SlackApiError) as raised:
        await web.chat_postMessage(channel=channel, text="x")
    response = raised.value.response
    assert (response.status_code, response.headers["Retry-After"]) == (429, "7")
    assert await error_of(web.chat_postMessage(channel="C0", text="x")) == "channel_not_found"
    assert await error_of(web.auth_test(token="xoxb-wrong")) == "invalid_auth"


async def test_the_sdk_posts_twice_when_an_answer_is_lost(slack, channel):
    """This is why the channel has a client of its own."""
    slack.faults.inject(Fault.POST_THEN_HANG_UP)
    client = WebClient(slack.token, base_url=f"{slack.url}/api/")
    await anyio.to_thread.run_sync(partial(client.chat_postMessage, channel=channel, text="once"))
    assert slack.chats.texts(channel) == ["once", "once"]


async def test_the_socket_mode_client_receives_acknowledges_and_renews(slack, channel, web, bot):
    async def acknowledge(client, request):
        requests.append(request)
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    requests = []
    client = SocketModeClient(slack.app_token, web_client=web)
    client.socket_mode_request_listeners.append(acknowledge)
    try:
        await client.connect()
        first = await slack.post(channel, "one")
        await bot.sees(lambda: first.id in slack.acknowledged)
        await slack.events.disconnect("refresh_requested")
        await bot.sees(lambda: slack.events.connections == 2)
        second = await slack.post(channel, "two")
        await bot.sees(lambda: second.id in slack.acknowledged, within=5)
    finally:
        await client.close()
    assert {(r.type, r.payload["event"]["text"]) for r in requests} == {
        ("events_api", "one"),
        ("events_api", "two"),
    }


@pytest.mark.parametrize("options", [{"socket_mode": False}])
async def test_the_sdk_accepts_the_simulators_signature(slack, channel):
    request = slack.webhook_for(await slack.say(channel, "茶"))
    verifier = SignatureVerifier(slack.account()["signing_secret"])
    assert verifier.is_valid_request(request.body, request.headers)


async def test_the_channels_blocks_survive_the_sdks_models(slack, channel, start_host, send):
    text = Markdown("# A\n\n*b* `c` [d](https://example.org) <!here> <@U012345678>\n\n> e\n\n    f")
    buttons = [Button("Go", "go"), Button("Docs", url="https://example.org")]
    async with start_host(slack) as host:
        await send(host, Message(text, buttons=buttons, mentions=True))
    blocks = slack.chats.from_bot(channel)[0].wire["blocks"]
    assert [block.to_dict() for block in Block.parse_all(blocks)] == blocks


async def test_a_stream_grows_stops_and_can_then_be_changed(slack, channel, web):
    thread = await slack.new_thread(channel)
    start = partial(web.chat_startStream, channel=channel, thread_ts=thread)
    assert await error_of(start(markdown_text="a")) == "missing_recipient_user_id"
    await web.agents_sessions_setStatus(channel_id=channel, thread_ts=thread, status="processing")
    assert slack.working_in == {(channel, thread)}

    recipient = {"recipient_user_id": "U0PERSON01", "recipient_team_id": "T0MSGLIFE1"}
    stream = await web.chat_stream(channel=channel, thread_ts=thread, buffer_size=1, **recipient)
    ts = (await stream.append(markdown_text="**one"))["ts"]
    await stream.append(markdown_text="** two")
    update = partial(web.chat_update, channel=channel, ts=ts, text="whole")
    assert await error_of(update()) == "streaming_state_conflict"
    await stream.stop(markdown_text=" three")
    assert (slack.chats.texts(channel), slack.working_in) == (["one two three"], set())
    late = web.chat_appendStream(channel=channel, ts=ts, markdown_text="four")
    assert await error_of(late) == "message_not_in_streaming_state"
    await update()


async def test_an_ephemeral_message_is_not_in_history(slack, channel, web):
    ts = (await web.chat_postEphemeral(channel=channel, user="U0PERSON01", text="hi"))["message_ts"]
    assert slack.chats.find(channel, ts).only_for == "U0PERSON01"
    assert (await web.conversations_history(channel=channel))["messages"] == []
    assert await error_of(web.chat_delete(channel=channel, ts=ts)) == "message_not_found"


def test_the_chunks_of_a_stream_are_as_its_models_write_them():
    chunks = _chunks(StreamText("", ""), StreamText("Hello", "Searching"))
    assert [Chunk.parse(chunk).to_dict() for chunk in chunks] == chunks
    assert len(chunks) == 2
