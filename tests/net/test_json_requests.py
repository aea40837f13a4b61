"""A JSON request bypasses aiohttp's session, and must behave as if it did not."""

import asyncio
import gzip
import ssl
from contextlib import aclosing, asynccontextmanager

import aiohttp.connector
import pytest

from msglife_core.sdk import PlatformError
from msglife_core.sdk.http import Http

OK = b"HTTP/1.1 200 OK\r\n"
ZIPPED = gzip.compress(b"[1]")


@asynccontextmanager
async def answering(*pieces, closes=False, tls=None):
    async def serve(reader, writer):
        connections.append(writer)
        while request := await reader.read(65536):
            requests.append(request)
            for piece in pieces:
                writer.write(piece)
                await asyncio.sleep(0)
            if closes:
                break
        writer.close()

    requests, connections = [], []
    async with (
        await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server,
        aclosing(Http()) as http,
    ):
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield http, url, requests, connections


@pytest.fixture
def authority(monkeypatch):
    """The only one that the client trusts. aiohttp reads the system's when it is imported."""
    authority, trusting = (
        pytest.importorskip("trustme").CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    authority.configure_trust(trusting)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)
    return authority


def certified(authority, name="127.0.0.1"):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(tls)
    return tls


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bot é", "content-type": "text/json"}])
async def test_it_writes_what_a_session_writes_on_the_same_connection(headers):
    def unordered(request):
        head, _, body = request.partition(b"\r\n\r\n")
        first, *rest = head.split(b"\r\n")
        return first, sorted(rest), body

    async with answering(OK + b"Content-Length: 0\r\n\r\n") as (http, url, requests, connections):
        for _ in range(2):
            await http.request("PUT", f"{url}/a b/茶%2F?x=1 2#y", json={"a": "茶"}, headers=headers)
            if http._json_requests:
                http._json_requests.close()
            http._json_requests = None
    ours, sessions = map(unordered, requests)
    assert (ours, len(connections)) == (sessions, 1)


@pytest.mark.parametrize(
    "pieces",
    [
        [OK, b"Content-Length: 3\r\n\r\n[", b"1]"],
        [OK, b"Transfer-Encoding: chunked\r\n\r\n1\r\n[\r\n", b"2\r\n1]\r\n0\r\n\r\n"],
        [OK, b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(ZIPPED), ZIPPED],
        [b"HTTP/1.1 103 Early Hints\r\n\r\n", OK + b"Content-Length: 3\r\n\r\n[1]"],
        [OK, b"Connection: close\r\n\r\n[", b"1]"],
        [OK + b"Content-Length: 1000003\r\n\r\n[1]" + b" " * 1_000_000],
    ],
    ids=["length", "chunked", "gzip", "early hints", "until closed", "large"],
)
async def test_every_framing_of_an_answer_is_read(pieces):
    async with answering(*pieces, closes=b"close" in pieces[-2:][0]) as (http, url, *_):
        answers = [await http.request("POST", url, json={}) for _ in range(2)]
    assert [(answer.status, answer.json()) for answer in answers] == [(200, [1])] * 2


@pytest.mark.parametrize(
    ("pieces", "closes"),
    [
        ([], True),
        ([], False),
        ([b"not HTTP at all\r\n\r\n"], False),
        ([OK + b"Content-Length: 9\r\n\r\n[1]"], True),
        ([OK + b"Content-Length: 9\r\n\r\n[1]"], False),
        ([OK + b"Connection: close\r\n\r\n[1]"], False),
        ([OK + b"Content-Encoding: gzip\r\nContent-Length: 3\r\n\r\n[1]"], False),
    ],
)
async def test_an_answer_that_is_not_whole_may_have_posted(pieces, closes):
    async with answering(*pieces, closes=closes) as (http, url, requests, _):
        with pytest.raises(PlatformError) as raised:
            await http.request("POST", url, json={}, timeout=2)
    assert (raised.value.failure.posted, len(requests)) == ("maybe", 1)


async def test_over_tls_answers_are_read_on_one_connection(authority):
    pieces = OK + b"Content-Length: 1000003\r\n\r\n[1]", b" " * 1_000_000
    async with answering(*pieces, tls=certified(authority)) as (http, url, requests, connections):
        answers = [await http.request("POST", url, json={"a": 1}) for _ in range(2)]
    assert [answer.json() for answer in answers] == [[1], [1]]
    assert [request.endswith(b'{"a":1}') for request in requests] == [True, True]
    assert len(connections) == 1


@pytest.mark.parametrize("closes", [True, False])
async def test_over_tls_an_answer_that_is_not_whole_may_have_posted(authority, closes):
    piece, tls = OK + b"Content-Length: 9\r\n\r\n[1]", certified(authority)
    async with answering(piece, closes=closes, tls=tls) as (http, url, requests, _):
        with pytest.raises(PlatformError) as raised:
            await http.request("POST", url, json={}, timeout=1)
    assert (raised.value.failure.posted, len(requests)) == ("maybe", 1)


@pytest.mark.parametrize("wrong", ["authority", "name"])
async def test_a_server_with_the_wrong_certificate_is_sent_nothing(authority, wrong):
    tls = certified(authority, "other.invalid") if wrong == "name" else certified(type(authority)())
    async with answering(OK + b"\r\n", tls=tls) as (http, url, requests, _):
        with pytest.raises(PlatformError) as raised:
            await http.request("POST", url, json={})
    assert (raised.value.failure.posted, requests) == ("no", [])


async def test_one_answer_s_framing_does_not_carry_over_to_the_next():
    async def serve(reader, writer):
        for answer in (
            OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(ZIPPED) + ZIPPED,
            b"HTTP/1.1 204 No Content\r\n\r\n",
            OK + b"Transfer-Encoding: chunked\r\n\r\n3\r\n[2]\r\n0\r\n\r\n",
            OK + b"Content-Length: 3\r\n\r\n[3]",
        ):
            await reader.read(65536)
            writer.write(answer)
        writer.close()

    async with (
        await asyncio.start_server(serve, "127.0.0.1", 0) as server,
        aclosing(Http()) as http,
    ):
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        bodies = [(await http.request("POST", url, json={})).body for _ in range(4)]
    assert bodies == [b"[1]", b"", b"[2]", b"[3]"]


@pytest.mark.parametrize("unasked", [b"", b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"])
async def test_a_connection_that_the_server_has_ended_is_not_reused(unasked):
    async with answering(OK + b"Content-Length: 0\r\n\r\n") as (http, url, requests, connections):
        await http.request("POST", url, json={})
        connections[0].write(unasked) if unasked else connections[0].close()
        for _ in range(10):
            await asyncio.sleep(0)
        answer = await http.request("POST", url, json={})
    assert (answer.status, len(requests), len(connections)) == (200, 2, 2)


async def test_a_connection_goes_only_to_its_own_server():
    answer = OK + b"Content-Length: 0\r\n\r\n"
    async with answering(answer) as (http, url, ours, _), answering(answer) as (_, other, its, _):
        for each in (url, other, url):
            await http.request("POST", each, json={})
    assert (len(ours), len(its)) == (2, 1)


async def test_a_cancelled_request_leaves_no_connection_to_be_reused():
    async with answering() as (http, url, requests, connections):
        for count in (1, 2):
            request = asyncio.create_task(http.request("POST", url, json={}))
            while len(requests) < count:
                await asyncio.sleep(0)
            request.cancel()
            await asyncio.wait([request])
    assert len(connections) == 2


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/", "http://[/", "http:///path", "127.0.0.1"])
async def test_a_bad_url_has_posted_nothing(url):
    async with aclosing(Http()) as http:
        with pytest.raises(PlatformError) as raised:
            await http.request("POST", url, json={})
    assert raised.value.failure.posted == "no"


async def test_a_header_cannot_add_another():
    async with answering() as (http, url, requests, _):
        with pytest.raises(ValueError, match="control character"):
            await http.request("POST", url, json={}, headers={"A": "b\r\nC: d"})
    assert requests == []
