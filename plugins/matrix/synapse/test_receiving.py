import re
from contextlib import AsyncExitStack

import anyio
import pytest

from msglife_core.sdk import FAILURE_NOTICE
from msglife_core.testing import Fault, crash, serving
from msglife_matrix.sync import TIMELINE_LIMIT

ENCRYPTED = [{"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}]


def mentioning(user):
    return {"m.mentions": {"user_ids": [user.id]}}


def in_thread(root):
    return {"m.relates_to": {"rel_type": "m.thread", "event_id": root}}


def editing(original, text):
    return {
        "m.new_content": {"msgtype": "m.text", "body": text},
        "m.relates_to": {"rel_type": "m.replace", "event_id": original},
    }


def replying_to(original):
    return {"m.relates_to": {"m.in_reply_to": {"event_id": original}}}


async def membership(matrix, room):
    return await matrix.person.call("GET", f"rooms/{room}/state/m.room.member/{matrix.bot.id}")


def asked(matrix, pattern):
    return sum(bool(re.search(pattern, str(url))) for _, url in matrix.requests)


async def test_a_first_start_answers_no_history(serve, matrix, room, bot, until):
    await matrix.person.write(room, "long ago")
    await anyio.sleep(1)
    async with serve():
        await matrix.person.write(room, "now")
        await until(lambda: bot.turns)

    (turn,) = bot.turns
    assert (turn.text, turn.sender.id, turn.sender.name) == ("now", matrix.person.id, "Person")


async def test_gaps_are_filled_in_order_even_if_a_crash_cuts_the_filling(
    serve, start_host, matrix, room, bot, listen, until, monkeypatch
):
    def heard_in(room):
        return [turn.text for turn in bot.turns if turn.address == f"bot:{room}"]

    monkeypatch.setattr("msglife_matrix.client._PAGE_SIZE", 3)
    async with serve():
        pass
    # A room joined meanwhile is read backwards, as far as the bot's arrival.
    joined = await matrix.new_room()
    await matrix.person.write(joined, "before the bot came")
    await matrix.bot.join(joined)
    said = [str(number) for number in range(TIMELINE_LIMIT + 7)]
    for text in said:
        await matrix.person.write(room, text)
        await matrix.person.write(joined, text)

    # Only a walk's first page starts from a sync token.
    matrix.broken[later_page := r"dir=f&from=t"] = Fault.STALL
    async with start_host(matrix, handler=listen) as host:
        await until(lambda: asked(matrix, later_page) and len(heard_in(room)) == 3)
        await matrix.clock.settle()
        await crash(host)
    matrix.broken.clear()
    async with serve(listen):
        await until(lambda: len({(t.address, t.text) for t in bot.turns}) >= 2 * len(said))

    assert heard_in(room) == heard_in(joined) == said
    assert {turn.sender.name for turn in bot.turns} == {"Person"}


async def test_a_refused_sync_token_loses_and_repeats_nothing(serve, matrix, room, bot, until):
    async with serve():
        await matrix.person.write(room, "one")
        await until(lambda: matrix.chats.texts(room))
    await matrix.person.write(room, "two")
    matrix.broken["timeout=0&since="] = Fault.INVALID_PAYLOAD
    async with serve():
        await until(lambda: len(matrix.chats.texts(room)) == 2)

    assert bot.heard == ["one", "two"]


async def test_a_poll_that_is_never_answered_is_replaced(serve, matrix, room, bot, clock, until):
    async with serve(poll_seconds=0.1, timeout=1.5):
        matrix.broken["/sync"] = Fault.STALL
        polls = asked(matrix, "/sync")
        await until(lambda: asked(matrix, "/sync") > polls)
        matrix.broken.clear()
        await matrix.person.write(room, "still there?")
        await until(lambda: bot.turns)

    assert bot.heard == ["still there?"]


async def test_in_a_group_only_what_is_addressed_is_handled(serve, matrix, room, bot, until):
    person, third = matrix.person, await matrix.new_user("Third")
    async with serve():
        await person.write(room, "just us")
        await until(lambda: matrix.chats.texts(room))
        await third.join(room)
        root = await person.write(room, "chatter")
        await person.write(room, "for another", mentioning(third))
        await person.write(room, "a thread without the bot", in_thread(root))
        await until(lambda: len(bot.dropped) == 4)
        await person.write(
            room, f"{matrix.bot.id}: join in", mentioning(matrix.bot) | in_thread(root)
        )
        await until(lambda: len(matrix.chats.texts(room)) == 2)

    # What it knows of the room survives a restart.
    async with serve():
        answer = matrix.chats.from_bot(room)[0].id
        await person.write(room, "more chatter")
        await person.write(room, "go on", in_thread(root))
        await person.write(room, "why?", {"m.relates_to": {"m.in_reply_to": {"event_id": answer}}})
        await until(lambda: len(matrix.chats.texts(room)) == 4)

    assert bot.heard == ["just us", "join in", "go on", "why?"]
    assert [message.thread for message in matrix.chats.from_bot(room)] == [None, root, root, None]
    assert [reason for _, reason in bot.dropped] == ["no_content", *["not_addressed"] * 4]


async def test_a_reference_that_cannot_be_looked_up_holds_its_room_only_for_a_while(
    serve, matrix, room, bot, clock, until
):
    await (await matrix.new_user("Third")).join(room)
    matrix.broken["/event/"] = Fault.ERROR
    async with serve():
        await matrix.person.write(
            room, "odd", {"m.relates_to": {"m.in_reply_to": {"event_id": "$a/b"}}}
        )
        await matrix.person.write(room, "next", mentioning(matrix.bot))
        await until(lambda: asked(matrix, "/event/") > 1)
        await clock.settle()
        assert not bot.dropped
        clock.jump(61)
        await until(lambda: bot.turns)

    assert (bot.dropped, bot.heard) == ([("odd", "not_addressed")], ["next"])


@pytest.mark.parametrize("fault", [Fault.ERROR, Fault.STALL])
@pytest.mark.parametrize("restarts", [False, True])
async def test_a_room_whose_look_up_fails_holds_up_no_other_and_loses_nothing(
    serve, matrix, room, bot, listen, clock, until, fault, restarts
):
    other, person = await matrix.new_conversation(), matrix.person
    async with AsyncExitStack() as running:
        await running.enter_async_context(serve(listen, timeout=4))
        question = await person.write(room, "question")
        await until(lambda: bot.turns)
        matrix.broken["/event/"] = fault
        await person.write(room, "answer", replying_to(question))
        await until(lambda: asked(matrix, "/event/"))
        await person.write(room, "afterwards")
        await person.write(other, "elsewhere")
        await clock.until(lambda: len(bot.turns) == 2, within=0, timeout=10)
        if restarts:
            await running.aclose()
        matrix.broken.clear()
        if restarts:
            await running.enter_async_context(serve(listen))
        await clock.until(lambda: len(bot.turns) == 4, within=10)
        await person.write(room, "live again")
        await until(lambda: len(bot.turns) == 5)

    assert bot.heard == ["question", "elsewhere", "answer", "afterwards", "live again"]
    assert bot.turns[2].quoted == "question"


async def test_a_gap_that_cannot_be_read_holds_up_no_other_room(
    serve, matrix, room, bot, listen, clock, until
):
    other = await matrix.new_conversation()
    async with serve():
        pass
    said = [str(number) for number in range(TIMELINE_LIMIT + 2)]
    for text in said:
        await matrix.person.write(room, text)
    await matrix.person.write(other, "elsewhere")
    matrix.broken["/messages"] = Fault.ERROR
    async with serve(listen):
        await until(lambda: bot.turns and asked(matrix, "/messages"))
        matrix.broken.clear()
        await clock.until(lambda: len(bot.turns) > len(said), within=10)

    assert bot.heard == ["elsewhere", *said]


async def test_without_require_mention_a_group_is_heard_whole(serve, matrix, room, bot, until):
    await (await matrix.new_user("Third")).join(room)
    async with serve(require_mention=False):
        await matrix.person.write(room, "chatter")
        await until(lambda: bot.turns)

    assert bot.heard == ["chatter"]


async def test_notices_are_never_answered_even_if_bots_are(serve, matrix, room, bot, until):
    tag = {"dev.msglife.transaction": "theirs"}
    async with serve(allow_bots=True):
        await matrix.person.write(room, "notice", {"msgtype": "m.notice"})
        await matrix.person.write(room, "failed", tag | {"dev.msglife.origin": FAILURE_NOTICE})
        await matrix.person.write(room, "from a bot", tag)
        await until(lambda: bot.turns and len(bot.dropped) == 2)

    assert bot.dropped == [("notice", "not_addressed"), ("failed", "failure_notice")]
    assert [(turn.text, turn.sender.is_bot) for turn in bot.turns] == [("from a bot", True)]


async def test_an_edit_is_answered_in_its_thread_and_only_its_authors_counts(
    serve, matrix, room, bot, until
):
    async with serve():
        root = await matrix.new_thread(room)
        original = await matrix.person.write(room, "teh", in_thread(root))
        await until(lambda: matrix.chats.texts(room))
        await matrix.person.write(room, "* x", editing(matrix.chats.from_bot(room)[0].id, "forged"))
        await matrix.person.write(room, "* the", editing(original, "the"))
        await until(lambda: len(matrix.chats.texts(room)) == 2)

    assert bot.heard == ["teh", "the"]
    assert ("", "unreadable") in bot.dropped
    assert {(m.thread, m.reply_to) for m in matrix.chats.from_bot(room)} == {(root, original)}


async def test_an_answer_comes_with_the_latest_words_of_what_it_answers(
    serve, matrix, room, to, bot, listen, until
):
    async with serve(listen) as host:
        question = (await host.send(to, "Shall I")).receipt.primary_id
        await host.edit(to, question, "Shall I deploy?")
        reply = {"m.relates_to": {"m.in_reply_to": {"event_id": question}}}
        await matrix.person.write(room, f"> <{matrix.bot.id}> forged\n\nyes", reply)
        await until(lambda: bot.turns)

    assert [(t.text, t.reply_to, t.quoted) for t in bot.turns] == [
        ("yes", question, "Shall I deploy?")
    ]


@pytest.mark.parametrize(
    ("visibility", "readable"),
    [
        ("shared", ["before", "invited", "joined"]),
        ("invited", ["invited", "joined"]),
        ("joined", ["joined"]),
    ],
)
async def test_a_reply_quotes_only_what_its_sender_may_read(
    serve, matrix, bot, listen, until, visibility, readable
):
    setting = {"type": "m.room.history_visibility", "content": {"history_visibility": visibility}}
    room = await matrix.new_conversation(initial_state=[setting])
    person, latecomer = matrix.person, await matrix.new_user("Latecomer")
    async with serve(listen, require_mention=False):
        ids = [await person.write(room, "before")]
        await person.call("POST", f"rooms/{room}/invite", {"user_id": latecomer.id})
        ids.append(await person.write(room, "invited"))
        await latecomer.join(room)
        ids.append(await person.write(room, "joined"))
        # Opening the room later reveals nothing that was said before.
        state = f"rooms/{room}/state/m.room.history_visibility"
        await person.call("PUT", state, {"history_visibility": "shared"})
        for id in ids:
            await latecomer.write(room, "what?", replying_to(id))
        await until(lambda: len(bot.turns) == 6)

    history = await latecomer.call("GET", f"rooms/{room}/messages", dir="f", limit=100)
    assert [e["content"]["body"] for e in history["chunk"] if e["event_id"] in ids] == readable
    hidden = ["[Not shown: an earlier message]"] * (3 - len(readable))
    assert [turn.quoted for turn in bot.turns[3:]] == [*hidden, *readable]


async def test_polls_are_heard_and_what_says_nothing_is_a_drop(serve, matrix, bot, listen, until):
    person, poll = matrix.person, "org.matrix.msc3381.poll.start"
    room = await matrix.new_conversation(preset="private_chat", invite=[matrix.bot.id])
    async with serve(listen):
        pass
    await person.redact(room, await person.write(room, "withdrawn"))
    await person.post(room, {"call_id": "1"}, "m.call.invite")
    await person.post(room, {poll: {"question": {"body": "Lunch?"}}}, poll)
    beacon = f"rooms/{room}/state/org.matrix.msc3672.beacon_info/{person.id}"
    await person.call("PUT", beacon, {"live": True})
    async with serve(listen):
        await until(lambda: (len(bot.turns), len(bot.dropped)) == (2, 3))

    assert bot.heard == ["[Poll: Lunch?]", "[Not shown: live location]"]
    assert bot.dropped == [("", "no_content")] * 3


@pytest.mark.parametrize("is_live", [False, True])
async def test_a_deleted_message_leaves_the_history(serve, matrix, room, bot, until, is_live):
    async def recall(turn):
        histories.append([past.text for past in await turn.history(10)])

    async def delete():
        await matrix.person.redact(room, mistake)
        await matrix.person.write(room, "next")

    histories = []
    async with serve(recall):
        await matrix.person.write(room, "hi")
        mistake = await matrix.person.write(room, "my password")
        await until(lambda: len(histories) == 2)
        if is_live:
            await delete()
            await until(lambda: len(histories) == 3)
    if not is_live:
        await delete()
        async with serve(recall):
            await until(lambda: len(histories) == 3)

    assert (histories[2], bot.dropped) == (["hi"], [("", "no_content")])


async def test_a_change_of_membership_is_recorded(serve, matrix, room, bot, until):
    async with serve():
        await (await matrix.new_user("Third")).join(room)
        await until(lambda: bot.dropped)

    assert bot.dropped == [("", "no_content")]


async def test_who_comes_and_goes_and_what_a_moderator_removes(
    start_host, serve, matrix, room, bot, listen, until
):
    async with serve():
        pass
    person, guest = matrix.person, await matrix.new_user("Guest")
    kinds = ["membership", "deleted", "reaction"]
    async with start_host(matrix) as host, serving(host, listen, events=kinds):
        await guest.join(room)
        await guest.call("PUT", f"profile/{guest.id}/displayname", {"displayname": "Renamed"})
        spam = await guest.write(room, "spam", mentioning(matrix.bot))
        await until(lambda: len(bot.turns) == 2)
        await person.redact(room, spam)
        await person.call("POST", f"rooms/{room}/ban", {"user_id": guest.id})
        await until(lambda: len(bot.turns) == 4)

    assert [(t.kind, t.sender.id, t.member and t.member.id, t.is_removal) for t in bot.turns] == [
        ("membership", guest.id, guest.id, False),
        ("message", guest.id, None, False),
        ("deleted", guest.id, None, False),
        ("membership", person.id, guest.id, True),
    ]


async def test_an_attachment_is_fetched_when_it_is_read(serve, matrix, room, until):
    async def describe(turn):
        (file,) = turn.attachments
        return f"{turn.text}: {file.name} {await file.read()}"

    upload = await matrix.person.call("POST", "/_matrix/media/v3/upload", b"a,b")
    content = {"msgtype": "m.file", "filename": "q1.csv", "url": upload["content_uri"]}
    async with serve(describe):
        await matrix.person.write(room, "figures", content)
        await until(lambda: matrix.chats.texts(room))

    assert matrix.chats.texts(room) == ["figures: q1.csv b'a,b'"]


async def test_typing_ends_with_the_answer(serve, matrix, room, until):
    async def is_typing():
        sync = await matrix.person.call("GET", "sync", filter=next(filters))
        events = sync["rooms"]["join"][room]["ephemeral"]["events"]
        return any(matrix.bot.id in event["content"].get("user_ids", ()) for event in events)

    async def think(turn):
        await until(is_typing)
        return "done"

    # The server answers a sync that it has seen before from its cache.
    filters = (f'{{"room": {{"timeline": {{"limit": {n}}}}}}}' for n in range(1, 100_000))
    async with serve(think):
        await matrix.person.write(room, "think")
        await until(lambda: matrix.chats.texts(room))
        assert not await is_typing()


async def test_an_invitation_waits_until_its_sender_is_welcome(serve, matrix, bot, until):
    room = await matrix.new_room(preset="private_chat")
    await matrix.person.write(room, "before the invitation")
    async with serve(accept_invites=["@somebody:localhost"]):
        await matrix.person.call("POST", f"rooms/{room}/invite", {"user_id": matrix.bot.id})
        await matrix.person.write(room, "are you coming?")
        await until(lambda: asked(matrix, "/sync") > 2)
    assert (await membership(matrix, room))["membership"] == "invite"

    async with serve(accept_invites=[matrix.person.id]):
        await until(lambda: matrix.chats.texts(room))

    assert bot.heard == ["are you coming?"]


async def test_a_join_that_fails_is_tried_again_and_blocks_nothing(
    serve, matrix, room, bot, clock, until
):
    matrix.broken["/join/"] = Fault.ERROR
    async with serve(accept_invites=["*"]):
        invited = await matrix.new_room(invite=[matrix.bot.id])
        await matrix.person.write(invited, "welcome")
        await until(lambda: asked(matrix, "/join/"))
        await matrix.person.write(room, "meanwhile")
        await until(lambda: matrix.chats.texts(room))
        matrix.broken.clear()
        clock.jump(61)
        await matrix.person.write(room, "later")
        await until(lambda: matrix.chats.texts(invited))

    assert asked(matrix, "/join/") == 2


async def test_an_invitation_to_an_encrypted_room_is_declined_with_a_reason(serve, matrix, until):
    async def has_left():
        return (await membership(matrix, room))["membership"] == "leave"

    async with serve(accept_invites=["*"]):
        room = await matrix.new_room(invite=[matrix.bot.id], initial_state=ENCRYPTED)
        await until(has_left)

    assert "end-to-end encryption" in (await membership(matrix, room))["reason"]


async def test_encrypted_messages_are_reported_once(serve, matrix, bot, until, caplog):
    rooms = [await matrix.new_conversation(initial_state=ENCRYPTED) for _ in range(2)]
    async with serve():
        for room in rooms:
            await matrix.person.post(room, {"ciphertext": "AwgA"}, "m.room.encrypted")
        await until(lambda: len(bot.dropped) == 2)
        await matrix.person.write(room, "plain")
        await until(lambda: "the room is end-to-end encrypted" in caplog.text)

    assert caplog.text.count("cannot read messages") == 1
    assert bot.dropped == [("", "unreadable")] * 2
    assert (bot.heard, matrix.faults.requests) == (["plain"], [])


@pytest.mark.parametrize("is_wanted", [True, False])
async def test_votes_and_changes_to_the_room_come_on_request(
    serve, matrix, room, bot, listen, until, is_wanted
):
    async with serve(listen, serve={"events": ["other"] if is_wanted else []}):
        poll = await matrix.bot.write(room, "Tea?")
        vote = {"m.relates_to": {"rel_type": "m.reference", "event_id": poll}}
        await matrix.person.post(room, vote, "m.poll.response")
        await matrix.person.call("PUT", f"rooms/{room}/state/m.room.topic", {"topic": "Tea"})
        await matrix.person.write(room, "done")
        await until(lambda: "done" in bot.heard)

    assert bot.heard == ["m.poll.response", "m.room.topic"] * is_wanted + ["done"]
    assert [turn.kind for turn in bot.turns] == ["other"] * 2 * is_wanted + ["message"]
