import traceback

import anyio
import pytest
from aiohttp import web

from msglife_core import InvalidMessage, Message
from msglife_core._model.secret import Redactor
from msglife_core.sdk import MediaMode, PlatformError, Sent, hookimpl
from msglife_core.sdk.http import Http
from msglife_core.testing import FakeChannel, FakeChat
from msglife_core.testing._hosts import free_address


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def server():
    async def handle(request):
        runner.seen.append((request.method, request.path))
        if request.path.startswith("/hang-up"):
            request.transport.abort()
        elif request.path.startswith("/stall"):
            await anyio.sleep_forever()
        elif request.path == "/large-frame":
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            await socket.send_json("x" * 5_000_000)
            return socket
        elif request.path == "/missing.png":
            raise web.HTTPNotFound
        return web.Response(body=b"content")

    class Runner(web.ServerRunner):
        pass

    runner = Runner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    runner.seen, runner.url = [], f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield runner
    await runner.cleanup()


@pytest.fixture
async def http():
    client = Http(redact=Redactor(["s3cret"]))
    yield client
    await client.aclose()


async def failure_of(call):
    with pytest.raises(PlatformError) as caught:
        await call
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))
    return caught.value.failure


async def test_failing_to_connect_is_not_posted(http):
    for url in (f"http://{free_address()}/s3cret", "nonsense/s3cret"):
        assert (await failure_of(http.request("POST", url))).posted == "no"


async def test_a_failure_after_writing_began_is_maybe(http, server):
    for path in ("hang-up", "stall"):
        url = f"{server.url}/{path}/s3cret"
        assert (await failure_of(http.request("POST", url, timeout=2))).posted == "maybe"


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST"])
async def test_a_dropped_connection_repeats_no_request(http, server, method):
    await http.request("GET", f"{server.url}/keeps-the-connection")
    await failure_of(http.request(method, f"{server.url}/hang-up"))
    assert server.seen[1:] == [(method, "/hang-up")]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
async def test_a_senders_url_cannot_reach_this_machine(http, server, host):
    await failure_of(anext(http.download_public(server.url.replace("127.0.0.1", host))))
    assert server.seen == []


async def test_a_large_frame_is_refused_unless_the_channel_allows_it(http, server):
    url = f"{server.url}/large-frame"
    async with http.websocket(url) as socket:
        assert "too large" in (await failure_of(socket.receive())).detail
    async with http.websocket(url, max_frame_bytes=6_000_000) as socket:
        assert len(await socket.receive()) == 5_000_000


async def test_an_attachment_by_url_is_copied_when_it_is_accepted(start_host, chat, server):
    async with start_host(chat) as host:
        await host.send(chat.address, Message(attachments=f"{server.url}/chart%201.png?v=2"))
        with pytest.raises(InvalidMessage, match="cannot be downloaded: HTTP 404"):
            await host.send(chat.address, Message(attachments=f"{server.url}/missing.png"))
    assert chat.messages()[0].files == [("chart 1.png", b"content")]


async def test_a_published_attachment_is_served_once_and_only_for_a_while(start_host, clock, http):
    class Linking(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            urls.extend([await context.publish(call.part.files[0], seconds=60) for _ in "ab"])
            return Sent("1")

    urls, address = [], free_address()
    chat = FakeChat(clock, channel=Linking, media_mode=MediaMode.LINK)
    async with start_host(chat, listen=address, public_url=f"http://{address}") as host:
        await host.send(chat.address, Message(attachments=b"picture"))
        answers = [await http.request(method, urls[0]) for method in ("HEAD", "GET", "GET")]
        clock.jump(61)
        answers.append(await http.request("GET", urls[1]))
    assert [answer.status for answer in answers] == [200, 200, 404, 404]
    assert answers[1].body == b"picture"
