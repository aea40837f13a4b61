"""Google's own clients and discovery documents, against the simulator and the channel."""

import json
import re
from importlib.resources import files

import anyio
import jwt
import pytest
import requests
from google.api_core import exceptions
from google.apps import chat_v1
from google.apps.chat_v1.services.chat_service.transports import ChatServiceRestTransport
from google.auth.credentials import Credentials
from google.auth.transport.requests import Request
from google.oauth2 import id_token, service_account

from msglife_core import Attachment, Button, Message
from msglife_core.sdk import Clock
from msglife_googlechat import Settings
from msglife_googlechat.simulator import PERSON, GoogleChatSimulator

CHAT_BOT = "https://www.googleapis.com/auth/chat.bot"
DOCUMENTS = files("googleapiclient") / "discovery_cache/documents"
CHAT, PUBSUB = (json.loads((DOCUMENTS / f"{n}.v1.json").read_bytes()) for n in ("chat", "pubsub"))
JSON_TYPES = {"string": str, "boolean": bool, "integer": int, "number": int | float}


def require_valid(value, schema, document=CHAT):
    schema = document["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if schema["type"] == "object":
        for name, item in value.items():
            described = schema.get("additionalProperties") or schema["properties"][name]
            require_valid(item, described, document)
    elif schema["type"] == "array":
        for item in value:
            require_valid(item, schema["items"], document)
    else:
        assert isinstance(value, JSON_TYPES[schema["type"]])
        assert value in schema.get("enum", [value])


def methods_of(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods_of(inner)


class Bearer(Credentials):
    """A token alone. A service account's own credentials also call hosts that are not ours."""

    def __init__(self, token):
        super().__init__()
        self.token = token

    def refresh(self, request):
        raise AssertionError("The token was refused.")


@pytest.fixture
def transport(monkeypatch):
    """For google-auth. It reaches loopback alone, and by no proxy."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def request(url, *args, **options):
        assert url.startswith("http://127.0.0.1:")
        return Request(session)(url, *args, **options)

    with requests.Session() as session:
        yield request


async def sign_in_as_google_does(google, transport):
    key = json.loads(google.account()["key"])
    credentials = service_account.Credentials.from_service_account_info(key, scopes=[CHAT_BOT])
    await anyio.to_thread.run_sync(credentials.refresh, transport)
    return credentials.token


async def test_our_assertion_is_the_one_that_google_auth_makes(start_host, transport):
    async with GoogleChatSimulator().running() as google:
        await sign_in_as_google_does(google, transport)
        google.sign_in.clock_error = start_host.clock.now() - Clock().now()
        async with start_host(google, subscription="") as host:
            await host.send(f"bot:{await google.new_conversation()}", "hello")

    theirs, ours = (
        claims | {"iat": 0, "exp": claims["exp"] - claims["iat"]}
        for claims in google.sign_in.assertions
    )
    assert ours == theirs


@pytest.mark.parametrize("audience", ["project_number", "url"])
async def test_google_auth_verifies_the_simulators_webhooks(transport, audience):
    async with GoogleChatSimulator(audience=audience).running() as google:
        token, account = google.signed({}).headers["authorization"].split()[1], google.account()
        claims = await anyio.to_thread.run_sync(
            id_token.verify_token, token, transport, account["audience"], account["certs_url"]
        )

    assert claims == jwt.decode(token, options={"verify_signature": False})


async def test_googles_client_can_use_the_simulator(transport):
    async with GoogleChatSimulator().running() as google:
        space, token = await google.new_direct(), await sign_in_as_google_does(google, transport)
        rest = ChatServiceRestTransport(
            host=google.url.removeprefix("http://"), url_scheme="http", credentials=Bearer(token)
        )

        def use(client):
            assert client.find_direct_message({"name": PERSON["name"]}).name == space
            request = {"parent": space, "message": {"text": "one"}, "message_id": "client-1"}
            first = client.create_message(request | {"request_id": "a"})
            assert client.create_message(request | {"request_id": "a"}).name == first.name
            with pytest.raises(exceptions.Conflict):
                client.create_message(request | {"request_id": "b"})
            assert client.get_message(name=f"{space}/messages/client-1").name == first.name
            reply = {
                "parent": space,
                "message": {"text": "two", "thread": first.thread},
                "message_reply_option": "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD",
                "create_message_notification_options": {
                    "notification_type": "NOTIFICATION_TYPE_SILENT"
                },
            }
            second = client.create_message(reply)
            assert (second.thread.name, second.silent) == (first.thread.name, True)
            change = {"name": second.name, "text": "changed"}
            client.update_message({"message": change, "update_mask": {"paths": ["text"]}})
            client.delete_message(name=first.name)

        with chat_v1.ChatServiceClient(transport=rest) as client:
            await anyio.to_thread.run_sync(use, client)

    assert google.chats.texts(space) == ["changed"]


async def test_every_request_is_one_that_the_discovery_document_allows_an_app(google, sender):
    await google.new_direct()
    to = f"bot:{PERSON['name']}"
    first = (await sender.send(to, "topic")).receipt.primary_id
    pictures = [
        Attachment("https://files.example/a.png"),
        Attachment("https://files.example/b.pdf"),
    ]
    buttons = [Button("Yes"), Button("Docs", url="https://example.org")]
    await sender.send(
        to, Message("all", attachments=pictures, buttons=buttons, thread=first, silent=True)
    )
    await sender.edit(to, first, Message("changed", native=google.native_example))
    await sender.delete(to, first)

    assert len(google.requests) == 6
    for verb, path, query, body in google.requests:
        [method] = (
            method
            for method in methods_of(CHAT)
            if method["httpMethod"] == verb
            and re.fullmatch(re.sub(r"\{\w+\}", "[^/:]+", "/" + method["flatPath"]), path)
        )
        assert CHAT_BOT in method["scopes"]
        for name, value in query.items():
            parameter = method["parameters"][name]
            assert value in parameter.get("enum", [value])
            if name == "updateMask":
                assert all(f"`{field}`" in parameter["description"] for field in value.split(","))
        if body:
            require_valid(body, method["request"])


async def test_the_simulators_events_are_as_the_discovery_documents_describe(google, sender):
    space = await google.new_group()
    await sender.send(f"bot:{space}", Message("Go?", buttons=["Go"]))
    [question] = google.chats.from_bot(space)
    await google.click(question, "Go")
    await google.reply(question, "yes")
    await google.send_files(space, {"a.png": b"pixels"}, "look")
    await google.send_other_content(space)

    assert len(google.pubsub.waiting) == 7
    for item in google.pubsub.waiting.values():
        require_valid(item.message, {"$ref": "PubsubMessage"}, PUBSUB)
        event = json.loads(jwt.utils.base64url_decode(item.message["data"]))
        require_valid(event, {"$ref": "DeprecatedEvent"})


def test_the_default_hosts_are_the_discovery_documents():
    defaults = {field.name: field.default for field in Settings.__attrs_attrs__}

    assert f"{defaults['api_url']}/" == CHAT["rootUrl"]
    assert f"{defaults['pubsub_url']}/" == PUBSUB["rootUrl"]
