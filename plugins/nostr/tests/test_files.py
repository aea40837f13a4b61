import base64
import json

import pytest
from attrs import evolve

from msglife_core import Attachment, Message, MsglifeError
from msglife_core.sdk import PlatformError
from msglife_core.sdk.http import Http
from msglife_core.testing import Fault, crash
from msglife_nostr.blossom import Blossom
from msglife_nostr.events import Signer
from msglife_nostr.settings import Settings
from msglife_nostr.simulator import BlossomServer

CONTENT = b"secret figures " * 10_000
REPORT = Message(attachments=Attachment(CONTENT, name="secret.pdf"))


@pytest.fixture
def blossom(simulator):
    return simulator.blossom


@pytest.fixture
def files_of(simulator, eventually):
    async def files_of(person):
        await eventually(lambda: simulator.chats.from_bot(person.npub))
        return [file for shown in simulator.chats.from_bot(person.npub) for _, file in shown.files]

    return files_of


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr(Http, "download_public", Http.download)


@pytest.fixture
def receive(serve, person, relay, eventually, turns):
    """The turn for a rumor, and its file's chunks until any error."""

    async def receive(rumor, **settings):
        outcome = []
        async with serve(**settings):
            await person.publish(person.wrap(rumor), on=[relay])
            await eventually(lambda: turns)
            try:
                for file in turns[0].attachments:
                    async for chunk in file.chunks():
                        outcome.append(chunk)
            except PlatformError as error:
                outcome.append(error.failure.detail)
        return turns[0], outcome

    return receive


def with_tag(rumor, name, value):
    return evolve(rumor, tags=[*(tag for tag in rumor.tags if tag[0] != name), [name, value]])


async def test_only_the_person_can_read_a_file(start_host, simulator, person, to, relay, files_of):
    async with start_host(simulator) as host:
        await host.send(to, REPORT)

    assert await files_of(person) == [CONTENT]
    ((url, blob),) = simulator.blossom.blobs.items()
    assert b"secret" not in blob
    assert url not in str(relay.frames)


@pytest.mark.parametrize("host", ["a.invalid", "ab.invalid", "abc.invalid"])
async def test_a_token_reads_the_same_in_both_kinds_of_base64(simulator, host):
    signer = Signer(simulator.keys.secret_key().to_hex())
    blossom = Blossom(Settings(secret_key="", relays=[f"wss://{host}"]), signer, None)
    token = blossom._token(f"https://{host}", "0" * 64, 60).removeprefix("Nostr ")

    assert "=" not in token
    assert ["server", host] in json.loads(base64.b64decode(token, validate=True))["tags"]


async def test_refusals_and_a_crash_upload_once_and_show_once(
    start_host, simulator, person, to, blossom, clock, files_of
):
    blossom.failures = [503, 429]
    simulator.faults.inject(Fault.RATE_LIMIT)
    simulator.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(simulator) as host:
        queued = await host.enqueue(to, REPORT)
        await clock.until(lambda: simulator.chats.from_bot(person.npub), within=600)
        await crash(host)
    async with start_host(simulator) as host:
        assert (await clock.run(host.result(queued.id, wait=600))).status == "sent"

    assert (await files_of(person), len(blossom.blobs)) == ([CONTENT], 1)


@pytest.mark.parametrize(("status", "kind"), [(401, "permission"), (415, "invalid_payload")])
async def test_a_refused_file_fails_alone(start_host, simulator, to, blossom, status, kind):
    blossom.failures = [status] * 2
    async with start_host(simulator) as host:
        failure = (await host.send(to, REPORT)).failure
        assert (await host.send(to, "words")).status == "sent"

    assert (failure.kind, failure.posted) == (kind, "no")
    assert f"HTTP {status} Not this time" in failure.detail


async def test_the_next_server_takes_what_one_refuses(start_host, simulator, person, to, files_of):
    async with BlossomServer().running() as costly:
        costly.failures = [402]
        servers = [costly.url, simulator.blossom.url]
        async with start_host(simulator, blossom_servers=servers) as host:
            await host.send(to, REPORT)

    assert (await files_of(person), costly.failures) == ([CONTENT], [])


async def test_without_a_server_a_file_is_refused_at_once(start_host, simulator, to):
    async with start_host(simulator, blossom_servers=[]) as host:
        with pytest.raises(MsglifeError, match="does not support attachments"):
            await host.send(to, REPORT)


async def test_a_broadcast_uploads_once(start_host, simulator, blossom, clock, files_of):
    people = [await simulator.new_person() for _ in range(3)]
    async with start_host(simulator) as host:
        sale = await host.broadcast([f"bot:{person.npub}" for person in people], REPORT, key="k")
        await clock.run(sale.wait(), within=600)

    assert [await files_of(person) for person in people] == [[CONTENT]] * 3
    assert len(blossom.blobs) == 1


@pytest.mark.parametrize("nonce_bytes", [12, 16])
async def test_a_file_is_read(person, receive, loopback_is_public, nonce_bytes):
    rumor = person.attach(CONTENT, "image/png", nonce_bytes=nonce_bytes)
    turn, chunks = await receive(with_tag(rumor, "alt", "my cat"))

    assert (turn.text, b"".join(chunks)) == ("[Description: my cat]", CONTENT)
    assert [(f.name, f.kind, f.size) for f in turn.attachments] == [
        ("file.png", "photo", len(CONTENT))
    ]


@pytest.mark.parametrize(
    ("tag", "settings", "why"),
    [
        (("x", "0" * 64), {}, "not the file that was sent"),
        (("decryption-key", "0" * 64), {}, "does not open"),
        (("size", "1"), {"max_attachment_bytes": len(CONTENT) - 1}, "exceeds"),
    ],
)
async def test_a_file_that_fails_a_check_gives_no_byte(
    person, receive, loopback_is_public, tag, settings, why
):
    _, (error,) = await receive(with_tag(person.attach(CONTENT, "text/plain"), *tag), **settings)
    assert why in error


async def test_a_file_at_a_private_address_is_not_fetched(person, receive):
    _, (error,) = await receive(person.attach(CONTENT, "text/plain"))
    assert "public" in error


@pytest.mark.parametrize("tag", [("encryption-algorithm", "rot13"), ("decryption-key", "xyz")])
async def test_a_file_in_an_unknown_cipher_is_put_into_words(person, receive, tag):
    turn, chunks = await receive(with_tag(person.attach(b"1", "text/plain"), *tag))
    assert (turn.text, chunks) == ("[Not shown: encrypted file]", [])


async def test_a_reply_to_a_file_says_so(serve, simulator, person, relay, turns, heard):
    async with serve():
        photo = await person.send(person.attach(b"1", "image/png"), on=[relay])
        await simulator.reply(photo, "this one")
        await heard()

    assert turns[1].quoted == "[Photo]"
