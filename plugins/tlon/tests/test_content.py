"""All that a person sends is in the turn, or is dropped with a reason."""

import json

import pytest

from msglife_core.sdk import DropReason, MediaKind
from msglife_tlon.simulator import BOT, HOST, PERSON

URL = "https://example.org/uploads"
MENTION = {"ship": BOT}


def inline(*inlines):
    return {"inline": list(inlines)}


def cite(message):
    where = "/msg/" + message.id.replace(".", "").replace(":", "/")
    return {"block": {"cite": {"chan": {"nest": message.conversation, "where": where}}}}


@pytest.fixture
def turn_for(ship, bot, clock):
    async def turn_for(conversation, story, **fields):
        async with bot.serving(allow_from=["*"]):
            ship.post(conversation, story, **fields)
            await clock.until(lambda: bot.turns, within=60)
        (turn,) = bot.turns
        return turn

    return turn_for


@pytest.mark.parametrize("in_thread", [False, True])
async def test_files_videos_and_voice_memos_are_attachments(ship, turn_for, in_thread):
    dm = ship.new_dm()
    entries = [
        {"type": "file", "fileUri": f"{URL}/1", "name": "report.pdf", "size": 1234},
        {"type": "file", "fileUri": f"{URL}/2", "name": "a", "mimeType": "audio/ogg", "size": -1},
        {"type": "video", "fileUri": f"{URL}/my%20clip.mp4?v=1", "size": 9},
        {"type": "voicememo", "fileUri": f"{URL}/4", "size": 5, "transcription": "call me back"},
        {"type": "tlon-context-lens", "lensId": "1"},
    ]
    thread = await ship.new_thread(dm) if in_thread else None
    turn = await turn_for(dm, [], blob=json.dumps(entries), thread=thread)
    assert turn.text == "[Voice memo: call me back]"
    assert [(file.name, file.kind, file.media_type, file.size) for file in turn.attachments] == [
        ("report.pdf", MediaKind.FILE, "application/pdf", 1234),
        ("a", MediaKind.AUDIO, "audio/ogg", None),
        ("my clip.mp4", MediaKind.VIDEO, "video/mp4", 9),
        ("4", MediaKind.VOICE, "application/octet-stream", 5),
    ]


@pytest.mark.parametrize(
    "blob",
    ["not JSON", "{}", '[1, [], {"type": []}]', '[{"type": "file"}]', "[" * 9999 + "]" * 9999],
    ids=range(5),
)
async def test_a_blob_that_makes_no_sense_costs_no_words(ship, turn_for, blob):
    turn = await turn_for(ship.new_dm(), "look", blob=blob)
    assert (turn.text, len(turn.attachments)) == ("look\n\n[Not shown: attachment]", 0)


async def test_a_links_card_hides_no_leading_mention(nest, turn_for):
    cards = [{"block": {"link": {"url": f"{URL}/{name}", "meta": {}}}} for name in "ab"]
    turn = await turn_for(nest, [*cards, inline(MENTION, f" /compare {URL}/a")])
    assert turn.text == f"/compare {URL}/a\n\n{URL}/b"


@pytest.mark.parametrize("kind", ["channel", "club"])
async def test_a_thread_under_the_bots_post_needs_no_mention(ship, turn_for, kind):
    ship.kind = kind
    group = await ship.new_conversation()
    question = ship.post(group, "Shall I deploy?", author=BOT)
    turn = await turn_for(group, "yes", thread=question.id)
    assert (turn.text, turn.reply_to, turn.quoted) == ("yes", question.id, "Shall I deploy?")


@pytest.mark.parametrize("of_a_reply", [False, True])
async def test_a_quote_of_the_bots_post_needs_no_mention(ship, nest, turn_for, of_a_reply):
    thread = ship.post(nest, "top").id if of_a_reply else None
    question = ship.post(nest, "Shall I deploy?", author=BOT, thread=thread)
    turn = await turn_for(nest, [cite(question), inline("yes")])
    assert (turn.text, turn.reply_to, turn.quoted) == ("yes", question.id, "Shall I deploy?")


async def test_an_answer_to_a_person_is_not_for_the_bot(ship, bot, nest):
    async with bot.serving():
        theirs = ship.post(nest, "Lunch?", author=HOST)
        ship.post(nest, "by Reply", thread=theirs.id)
        ship.post(nest, [cite(theirs), inline("by Quote")])
        await bot.drops("by Reply", DropReason.NOT_ADDRESSED)
        await bot.drops("by Quote", DropReason.NOT_ADDRESSED)


async def test_an_answer_during_downtime_is_heard(ship, bot, nest):
    async with bot.serving() as host:
        question = (await host.send(f"bot:{nest}", "Shall I?")).receipt.primary_id
    ship.post(nest, "yes", thread=question)
    async with bot.serving():
        await bot.shows(nest, "Shall I?", "re: yes")


async def test_further_references_are_put_into_words_up_to_a_limit(ship, nest, turn_for):
    photo = {"block": {"image": {"src": f"{URL}/cat.png", "height": 1, "width": 1, "alt": ""}}}
    first, second, gone = (ship.post(nest, story, author=HOST) for story in ([photo], "a\n/b", "c"))
    ship.revise(gone, None)
    others = [{"group": "~zod/tea"}, {"desk": {"flag": "~zod/chess", "where": "/"}}]
    cites = [*map(cite, (first, second, gone)), *({"block": {"cite": it}} for it in others)]
    turn = await turn_for(nest, [*cites, *[cite(second)] * 100, inline(MENTION, " see")])
    assert turn.quoted == "[Photo: cat.png]"
    assert turn.text.split("\n\n") == [
        "see",
        f"[Quoted from {HOST}]\n> a\n> /b",
        f"[Not shown: post in {nest}]",
        "[Group: ~zod/tea]",
        "[App: ~zod/chess]",
        "[Not shown: more references]",
    ]


async def test_a_forward_is_marked_as_its_authors(ship, nest, turn_for):
    turn = await turn_for(PERSON, [cite(ship.post(nest, "/stop", author=HOST))])
    assert (turn.text, turn.quoted) == (f"[Forwarded from {HOST}]\n> /stop", "")


@pytest.mark.parametrize("why", ["no reader", "unverified", "not joined"])
async def test_a_forward_opens_no_channel_to_its_sender(ship, nest, turn_for, why):
    secret = ship.post(nest, "the salaries", author=HOST)
    ship.channel(nest).readers = [HOST] if why == "no reader" else [HOST, PERSON]
    ship.channel(nest).is_joined = why != "not joined"
    where = ship.new_club() if why == "unverified" else PERSON
    turn = await turn_for(where, [cite(secret), inline(MENTION, " read it")])
    assert (turn.text, turn.quoted) == (f"read it\n\n[Not shown: post in {nest}]", "")


@pytest.mark.parametrize(("failures", "quoted"), [(1, "top"), (float("inf"), "")])
async def test_a_failing_look_up_stops_no_message(ship, bot, clock, failures, quoted):
    dm = ship.new_dm()
    top = ship.post(dm, "top")
    async with bot.serving():
        ship.scries_to_fail = failures
        ship.post(dm, "under", thread=top.id)
        await clock.until(lambda: bot.turns, within=0)
        ship.scries_to_fail = 0
    assert [(t.text, t.reply_to, t.quoted) for t in bot.turns] == [("under", top.id, quoted)]


@pytest.mark.parametrize("kind", ["heap", "diary"])
@pytest.mark.parametrize("is_live", [False, True])
async def test_a_post_in_a_gallery_or_a_notebook_is_a_drop(ship, bot, kind, is_live):
    nest = ship.new_channel(kind)
    async with bot.serving():
        if is_live:
            await ship.say(nest, "hello")
            await bot.drops("/chat", DropReason.NO_CONTENT)
    if not is_live:
        await ship.say(nest, "hello")
    async with bot.serving():
        await bot.drops("/chat", DropReason.NO_CONTENT)
    assert (bot.turns, len(bot.dropped)) == ([], 1)


async def test_a_notice_and_an_empty_reply_are_drops(ship, bot, clock):
    dm = ship.new_dm()
    top = ship.post(dm, "top")
    async with bot.serving():
        await ship.do_something_else(dm)
        ship.post(dm, [], thread=top.id)
        await clock.until(lambda: len(bot.dropped) == 2, within=60)
    assert (bot.turns, [reason for _, reason in bot.dropped]) == ([], [DropReason.NO_CONTENT] * 2)
