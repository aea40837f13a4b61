"""@tloncorp/api, the client inside Tlon's apps, against the simulator and beside the channel."""

import json
import random
import re
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream

from msglife_core import Attachment, Markdown, Message
from msglife_tlon import attachments, stories
from msglife_tlon.ids import date_literal, dotted, to_da
from msglife_tlon.ships import ship_name
from msglife_tlon.simulator import BOT, PERSON, TlonSimulator

HERE = Path(__file__).parent
SOURCE = HERE / "node_modules/@tloncorp/api/src"
SENT = 1_700_000_000_001
KINDS = ["channel", "dm", "club"]


class ClientError(Exception):
    pass


class Client:
    def __init__(self, process):
        self._stdin = process.stdin
        self._stdout = BufferedByteReceiveStream(process.stdout)

    async def __call__(self, function, *args, **options):
        call = [function, *args, *([options] if options else [])]
        await self._stdin.send(f"{json.dumps(call)}\n".encode())
        answer = json.loads(await self._stdout.receive_until(b"\n", 2**24))
        if "error" in answer:
            raise ClientError(answer["error"])
        return answer["result"]

    async def posts_heard(self, count):
        with anyio.fail_after(20):
            while True:
                posts = [e["post"] for e in await self("heard") if e["type"] == "addPost"]
                if len(posts) >= count:
                    return posts


@asynccontextmanager
async def start_client(ship, code):
    if not (shutil.which("node") and (HERE / "node_modules").is_dir()):
        pytest.fail(f"This check needs Node 20 and: npm install --prefix {HERE}")
    command = ["node", HERE / "client.mjs", ship.url, BOT, code]
    async with await anyio.open_process(command, stderr=None) as process:
        try:
            yield Client(process)
        finally:
            process.kill()


@pytest.fixture
async def ship(clock):
    async with TlonSimulator(clock).running() as ship:
        yield ship


@pytest.fixture
async def client(ship):
    async with start_client(ship, ship.eyre.code) as client:
        await client("connect")
        yield client


async def conversation_of(ship, kind):
    ship.kind = kind
    return await ship.new_conversation()


def story(text):
    return [{"inline": [text]}]


def bare(id):
    """The client leaves the author out of an id, and knows a reply by its own alone."""
    return id.rpartition(":")[2].rpartition("/")[2]


async def test_a_wrong_code_is_refused(ship):
    async with start_client(ship, "wrong-code") as client:
        with pytest.raises(ClientError, match="400"):
            await client("connect")


@pytest.mark.parametrize("kind", KINDS)
async def test_it_posts_replies_and_deletes(ship, client, kind):
    to = await conversation_of(ship, kind)
    common = {"channelId": to, "authorId": BOT}
    await client("sendPost", **common, sentAt=SENT, content=story("top"))
    (top,) = ship.chats.from_bot(to)
    parent = {"parentId": bare(top.id), "parentAuthor": BOT, "parentAuthorId": BOT}
    await client("sendReply", **common, **parent, sentAt=SENT + 1, content=story("under"))
    _, reply = ship.chats.from_bot(to)
    assert (reply.text, reply.thread) == ("under", top.id)

    await client("deleteReply", **common, **parent, postId=bare(reply.id))
    assert ship.chats.texts(to) == ["top"]
    await client("deletePost", to, bare(top.id), BOT)
    assert ship.chats.texts(to) == []


async def test_it_edits_posts_and_replies(ship, client):
    nest = ship.new_channel()
    top = ship.post(nest, "top", author=BOT)
    reply = ship.post(nest, "under", author=BOT, thread=top.id)
    common = {"channelId": nest, "authorId": BOT, "sentAt": SENT}
    await client("editPost", **common, postId=top.id, content=story("new top"))
    await client(
        "editPost", **common, postId=bare(reply.id), parentId=top.id, content=story("new under")
    )
    assert ship.chats.texts(nest) == ["new top", "new under"]


async def test_it_is_told_of_a_poke_that_crashed(client):
    with pytest.raises(ClientError, match="no such nest"):
        await client(
            "sendPost", channelId="chat/~zod/other", authorId=BOT, sentAt=SENT, content=story("hi")
        )


@pytest.mark.parametrize("kind", KINDS)
async def test_it_hears_posts_and_replies(ship, client, clock, kind):
    to = await conversation_of(ship, kind)
    await client("listen")
    (stream,) = ship.eyre.streams.values()
    await clock.until(lambda: len(stream.subscriptions) == 2, within=0)
    top = ship.post(to, "top")
    reply = ship.post(to, "under", thread=top.id)
    assert [
        (post["channelId"], post["id"], post.get("parentId"), post["authorId"], post["textContent"])
        for post in await client.posts_heard(2)
    ] == [
        (to, bare(top.id), None, top.sender, "top"),
        (to, bare(reply.id), bare(top.id), top.sender, "under"),
    ]


@pytest.mark.parametrize("kind", KINDS)
async def test_it_reads_history(ship, client, clock, kind):
    to = await conversation_of(ship, kind)
    posts = [ship.post(to, f"number {n}") for n in range(5)]
    ship.post(to, "under", thread=posts[4].id)
    ship.revise(posts[1], None)

    newest = await client("getChannelPosts", channelId=to, mode="newest", count=2)
    assert [post["textContent"] for post in newest["posts"]] == ["number 3", "number 4"]
    cursor = newest["posts"][0]["backendTime"] or newest["posts"][0]["id"]
    older = await client("getChannelPosts", channelId=to, mode="older", cursor=cursor, count=9)
    assert [post["id"] for post in older["deletedPosts"]] == [bare(posts[1].id)]
    assert {"number 0", "number 2"} <= {post.get("textContent") for post in older["posts"]}

    whole = await client(
        "getPostWithReplies", channelId=to, postId=bare(posts[4].id), authorId=posts[4].sender
    )
    assert [reply["textContent"] for reply in whole["replies"]] == ["under"]
    agent = ("channels", "v6") if kind == "channel" else ("chat", "v4")
    changed = await client("changes", *agent, date_literal(int(clock.now() - 60) * 1000))
    assert [reply["textContent"] for reply in changed[-1]["replies"]] == ["under"]


async def test_it_accepts_invitations(ship, client):
    ship.post(PERSON, "hello")
    club = ship.new_club(invited_by=PERSON)
    invitations = [*await client("getDmInvites"), *await client("getGroupDms")]
    assert [(it["id"], it["isDmInvite"]) for it in invitations] == [(PERSON, True), (club, True)]
    for invitation in invitations:
        await client("respondToDMInvite", channel=invitation, accept=True)
    assert (ship.chat.invited, ship.chat.clubs[club]["hive"]) == ([], [])


@pytest.mark.parametrize("kind", KINDS)
async def test_it_reads_what_the_channel_sends(ship, client, start_host, kind):
    to = await conversation_of(ship, kind)
    source = (
        "# Title\n\n**bold** *slanted* ~~gone~~ `a<b` [docs](https://example.org/docs)\n\n"
        "> quoted\n\n```C++\nint x;\n```"
    )
    photo = Attachment("https://example.org/cat.png")
    async with start_host(ship, nickname="Helper") as host:
        result = await host.send(f"bot:{to}", Message(Markdown(source), attachments=[photo]))

    (post,) = (await client("getChannelPosts", channelId=to, mode="newest"))["posts"]
    assert (post["id"], post["authorId"]) == (bare(result.receipt.primary_id), BOT)
    assert post["isBot"]
    assert [image["src"] for image in post["images"]] == [photo.source]
    for words in ("Title", "bold", "slanted", "gone", "a<b", "docs", "quoted"):
        assert words in post["textContent"]
    assert {"block": {"code": {"code": "int x;", "lang": "cpp"}}} in json.loads(post["content"])


@pytest.mark.parametrize("takes_acls", [True, False])
async def test_its_uploads_pass_the_buckets_check_of_signatures(ship, client, takes_acls):
    """Amazon's SDK signs them, and the bucket checks with the code that signs the channel's."""
    ship.storage.takes_acls = takes_acls
    uploaded = await client("upload", "figures", "my report.pdf")
    assert ship.storage.public == {uploaded["url"]: b"figures"}


async def test_it_reads_the_files_that_the_channel_uploads(ship, client, start_host):
    nest, memo = ship.new_channel(), Attachment(b"3", name="c.ogg", kind="voice")
    files = [Attachment(b"1", name="a.pdf"), Attachment(b"2", name="b.mp4"), memo]
    async with start_host(ship) as host:
        await host.send(
            f"bot:{nest}", Message(attachments=[*files, Attachment(b"4", name="d.png")])
        )

    (post,) = (await client("getChannelPosts", channelId=nest, mode="newest"))["posts"]
    entries = await client("parsePostBlob", post["blob"])
    assert [entry["type"] for entry in entries] == ["file", "video", "voicememo"]
    urls = [*(entry["fileUri"] for entry in entries), post["images"][0]["src"]]
    assert [ship.storage.public[url] for url in urls] == [b"1", b"2", b"3", b"4"]


@pytest.mark.parametrize("kind", KINDS)
async def test_it_hears_reactions(ship, client, clock, kind):
    to = await conversation_of(ship, kind)
    await client("listen")
    (stream,) = ship.eyre.streams.values()
    await clock.until(lambda: len(stream.subscriptions) == 2, within=0)
    post = ship.post(to, "top")
    await ship.leave_reaction(post, "👍")
    await ship.leave_reaction(post, "👍", remove=True)
    ship.post(to, "last")
    await client.posts_heard(2)

    added, removed = [event for event in await client("heard") if "Reaction" in event["type"]]
    if kind == "channel":
        told = [(it["contactId"], it["value"]) for it in added["reactions"] + removed["reactions"]]
        assert told == [(post.sender, "👍")]
    else:
        assert (added["userId"], added["react"]) == (post.sender, "👍")
        assert (removed["type"], removed["userId"]) == ("deleteReaction", post.sender)


async def test_the_channel_reads_what_it_attaches_and_quotes(ship, client, start_host, clock):
    nest, turns = ship.new_channel(), []
    top = ship.post(nest, "top")
    question = ship.post(nest, "Which report?", author=BOT, thread=top.id)
    reference = {"channelId": nest, "postId": top.id, "replyId": bare(question.id)}
    cite = await client("cite", referenceType="channel", **reference)
    file = {"fileUri": "https://example.org/1", "name": "report.pdf", "size": -1}
    blob = await client("appendFileUploadToPostBlob", None, **file)
    blob = await client("appendVideoToPostBlob", blob, fileUri="https://example.org/a.mp4", size=7)

    async def handler(turn):
        turns.append(turn)

    async with start_host(ship, handler=handler):
        await clock.until(lambda: ship.is_heard, within=60)
        ship.post(nest, [cite, *story("this one")], blob=blob)
        await clock.until(lambda: turns, within=60)
    assert [(t.text, t.reply_to, t.quoted) for t in turns] == [
        ("this one", question.id, "Which report?")
    ]
    assert [(it.name, it.size) for it in turns[0].attachments] == [
        ("report.pdf", None),
        ("a.mp4", 7),
    ]


def test_every_kind_of_blob_entry_is_known():
    source = (SOURCE / "client/content-helpers.ts").read_text()
    kinds = ["a2ui", *re.findall(r"definePostBlobDataEntrySchema\(\s*'([\w-]+)'", source)]
    listed = re.search(r"postBlobDataEntryDefinitions = \[(.*?)\]", source, re.DOTALL)[1]
    assert len(listed.split()) == len(kinds)
    for kind in kinds:
        essay = {"blob": json.dumps([{"type": kind, "fileUri": "https://example.org/1"}])}
        assert "[Not shown: attachment]" not in attachments.notes_in(essay), kind


def test_every_kind_of_inline_and_block_is_read():
    inlines = {
        "string": "x",
        **{name: {name.lower(): ["x"]} for name in ("Bold", "Italics", "Blockquote")},
        "Strikethrough": {"strike": ["x"]},
        "Ship": {"ship": "~dex"},
        "Sect": {"sect": "x"},
        "Break": {"bold": ["x", {"break": None}]},
        "InlineCode": {"inline-code": "x"},
        "BlockCode": {"code": "x"},
        "BlockReference": {"block": {"index": 0, "text": "x"}},
        "Tag": {"tag": "x"},
        "Link": {"link": {"href": "x", "content": ""}},
        "Task": {"task": {"checked": False, "content": ["x"]}},
    }
    blocks = {
        "Image": {"image": {"src": "x"}},
        "Cite": {"cite": {"group": "~zod/x"}},
        "ListingBlock": {"listing": {"item": ["x"]}},
        "Header": {"header": {"tag": "h1", "content": ["x"]}},
        "Rule": {"rule": None},
        "Code": {"code": {"code": "x", "lang": "text"}},
        "LinkBlock": {"link": {"url": "x"}},
    }
    source = (SOURCE / "urbit/content.ts").read_text()
    for union, samples in (("Inline", inlines), ("Block", blocks)):
        members = re.search(rf"export type {union} =(.*?);", source, re.DOTALL)[1]
        assert set(re.findall(r"(\w+)(?: })?$", members, re.MULTILINE)) == samples.keys()
        for sample in samples.values():
            verses = [{"inline": [sample]} if union == "Inline" else {"block": sample}]
            text = stories.to_text(verses)
            assert text or [*stories.images(verses), *stories.cites(verses)], sample
            assert "Not shown" not in text, sample


async def test_dates_and_names_agree_with_urbits_own_library(client):
    chance = random.Random(1)
    times = [chance.randrange(4 * 10**12) for _ in range(200)]
    assert [ud for ud, _ in await client("dates", times)] == [dotted(to_da(ms)) for ms in times]
    ours = [date_literal(ms) for ms in times]
    assert [da for _, da in await client("dates", [ms // 1000 * 1000 for ms in times])] == ours

    numbers = [str(chance.getrandbits(bits)) for bits in (8, 16, 32, 64, 128) for _ in range(300)]
    names = await client("shipNames", numbers)
    assert [ship_name(name) for name in names] == names
    misspelt = [f"{name[:-1]}{chance.choice('abcdefghijklm')}" for name in names]
    assert [bool(ship_name(name)) for name in misspelt] == await client("areShips", misspelt)
