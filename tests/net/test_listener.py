"""What clients without the secret can and cannot do to the webhook listener."""

import gzip
import logging
from contextlib import AsyncExitStack, aclosing, suppress

import anyio
import pytest

from msglife_core._model.webhook import MAX_WEBHOOK_BYTES, MediaResponse
from msglife_core._net import connections, listener
from msglife_core.sdk import WebhookResponse
from msglife_core.sdk.http import Http
from msglife_core.testing._hosts import free_address

pytestmark = pytest.mark.timeout(30)


def request(body=b"{}", *, length=None, header=b"X-Secret: s3cret"):
    head = b"POST /bot HTTP/1.1\r\nHost: x\r\n%s\r\nContent-Length: %d\r\n\r\n"
    return head % (header, length or len(body)) + body


class Door:
    """A listener on loopback, and its clients."""

    def __init__(self, stack):
        self.address, self.bodies = free_address(), []
        self.may_answer = anyio.Event()
        self._stack = stack

    async def on_webhook(self, account, body, headers, query):
        self.bodies.append(body)
        if "challenge" in query:
            return WebhookResponse(200, query["challenge"].encode())
        if body == b"slow":
            await self.may_answer.wait()
        return WebhookResponse(200 if headers.get("X-Secret") == "s3cret" else 401)

    async def on_media(self, account, token, is_head):
        async def endless():
            try:
                while True:
                    yield bytes(256 * 1024)
            finally:
                self.download_ended.set()

        self.download_ended = anyio.Event()
        return MediaResponse({}, endless())

    async def connect(self, sending=b""):
        client = await anyio.connect_tcp("127.0.0.1", int(self.address.partition(":")[2]))
        self._stack.push_async_callback(client.aclose)
        await client.send(sending)
        return client

    async def takes_a_webhook(self):
        return (await (await self.connect(request())).receive()).startswith(b"HTTP/1.1 200")


async def all_until_closed(client):
    received = b""
    with suppress(anyio.BrokenResourceError):
        async for chunk in client:
            received += chunk
    return received


@pytest.fixture
def open_files():
    return 1024


@pytest.fixture
async def door(open_files, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (open_files, open_files))
    async with AsyncExitStack() as stack:
        door = Door(stack)
        server = listener.Listener(door.address, door.on_webhook, door.on_media)
        await stack.enter_async_context(server.serving("bot"))
        yield door


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.2)


@pytest.mark.parametrize("sent", [b"", b"POST /bot HT", request(length=100)], ids=len)
async def test_an_unfinished_request_is_cut(door, impatient, sent):
    assert await all_until_closed(await door.connect(sent)) == b""
    assert door.bodies == []


async def test_a_trickle_does_not_put_off_the_deadline(door, impatient):
    async def trickle():
        while True:
            await client.send(b" ")
            await anyio.sleep(0.01)

    client = await door.connect(request(length=1_000_000))
    with pytest.raises(anyio.BrokenResourceError):
        await trickle()


async def test_a_connection_is_kept_between_webhooks_but_each_has_a_deadline(door, impatient):
    client = await door.connect(request())
    assert b" 200 " in await client.receive()
    await all_until_closed(await door.connect())

    await client.send(request())
    assert b" 200 " in await client.receive()
    await client.send(request(length=100))
    assert await all_until_closed(client) == b""


@pytest.mark.parametrize("open_files", [10])
async def test_idle_clients_make_way_for_a_webhook(door, monkeypatch, caplog):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 3600)
    idle = [await door.connect(request(length=100)) for _ in range(20)]

    assert await door.takes_a_webhook()
    assert [await all_until_closed(client) for client in idle[:16]] == [b""] * 16
    assert [record.levelname for record in caplog.records] == ["WARNING"]


@pytest.mark.parametrize("open_files", [4])
async def test_webhooks_that_are_being_handled_are_neither_cut_nor_counted(door, impatient):
    handled = []
    while len(handled) < 5:
        handled.append(await door.connect(request(b"slow")))
        while len(door.bodies) < len(handled):
            await anyio.lowlevel.checkpoint()
    for idle in [await door.connect() for _ in range(5)]:
        await all_until_closed(idle)
    door.may_answer.set()

    assert all([b" 200 " in await client.receive() for client in handled])


async def test_unverified_bodies_share_a_budget(door, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 3600)
    monkeypatch.setattr(connections, "MOST_UNVERIFIED_BYTES", 25_000)
    unfinished = [await door.connect(request(bytes(10_000), length=10_001)) for _ in range(6)]

    assert [await all_until_closed(client) for client in unfinished[:4]] == [b""] * 4
    assert await door.takes_a_webhook()
    await unfinished[-1].send(b"!")
    assert b" 200 " in await unfinished[-1].receive()


async def test_verified_bodies_are_not_held_against_their_connection(door, monkeypatch):
    monkeypatch.setattr(connections, "MOST_UNVERIFIED_BYTES", 25_000)
    client = await door.connect()
    for _ in range(5):
        await client.send(request(bytes(10_000)))
        assert b" 200 " in await client.receive()


async def test_a_body_over_the_limit_is_refused_before_it_is_sent(door):
    async with aclosing(Http()) as http:
        largest = await http.request(
            "POST", f"http://{door.address}/bot", data=bytes(MAX_WEBHOOK_BYTES)
        )
    client = await door.connect(request(length=MAX_WEBHOOK_BYTES + 1))

    assert largest.status == 401
    assert b" 413 " in await client.receive()


async def test_a_body_is_not_inflated(door):
    packed = gzip.compress(bytes(1_000_000))
    await all_until_closed(await door.connect(request(packed, header=b"Content-Encoding: gzip")))
    assert door.bodies == [packed]


@pytest.mark.parametrize(
    "refused", [request(header=b"X-Secret: guess"), request().replace(b"/bot", b"/other")]
)
async def test_a_refused_request_ends_its_connection(door, refused):
    answers = await all_until_closed(await door.connect(refused * 3))
    assert answers.count(b"HTTP/1.1 40") == 1


@pytest.mark.parametrize(
    "header",
    [b"X-Secret: s3cret\0", b"X-Secret : s3cret", b"X-Secret: s3cret" + b"!" * 9000],
    ids=["control character", "space", "too long"],
)
async def test_a_malformed_header_is_never_logged(door, caplog, header):
    caplog.set_level(logging.DEBUG)
    assert b" 400 " in await all_until_closed(await door.connect(request(header=header)))
    assert [record for record in caplog.records if record.name != "asyncio"] == []


async def test_a_download_that_nobody_reads_is_cut(door, monkeypatch):
    monkeypatch.setattr(listener, "_STALLED_DOWNLOAD_SECONDS", 0.2)
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 3600)
    client = await door.connect(b"GET /bot/media/token/name HTTP/1.1\r\nHost: x\r\n\r\n")
    assert b" 200 " in await client.receive()
    await door.download_ended.wait()


async def test_a_platform_can_check_the_url_with_a_get(door):
    async with aclosing(Http()) as http:
        answer = await http.request("GET", f"http://{door.address}/bot?challenge=4%202")
    assert (answer.status, answer.body, door.bodies) == (200, b"4 2", [b""])
