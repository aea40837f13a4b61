import json

import pytest

from msglife_core import Message
from msglife_core.sdk import DropReason, EventKind, PlatformError
from msglife_core.testing import crash, serving
from msglife_googlechat.simulator import APP, PERSON

both_shapes = pytest.mark.parametrize("options", [{}, {"add_on": True}], ids=["plain", "add-on"])
URL = "https://example.org/a"
OTHER_APP = APP | {"name": "users/7", "displayName": "Other"}


def mention(user):
    # An add-on's numbers come as floats.
    return {"type": "USER_MENTION", "startIndex": 0.0, "userMention": {"user": user}}


CONTENT = [
    ({"text": "here or here", "formattedText": f"here or <{URL}|here>"}, f"here or here ({URL})"),
    ({"text": "a b", "formattedText": f"<{URL}|*a*> <{URL}2|b>"}, f"a ({URL}) b ({URL}2)"),
    ({"text": "a b", "formattedText": f"<{URL}|a *b* >"}, f"a b\n\na *b*  ({URL})"),
    ({"text": f"<{URL}|typed>", "formattedText": f"<{URL}|typed>"}, f"<{URL}|typed>"),
    (
        {
            "text": "see [1]",
            "formattedText": rf"see [\[1\]]({URL}_(b))",
            "markupSyntax": "MARKUP_SYNTAX_MARKDOWN",
        },
        f"see [1] ({URL}_(b))",
    ),
    ({"text": "Read", "annotations": [{"richLinkMetadata": {"uri": URL}}]}, f"Read\n\n{URL}"),
    ({"text": URL, "annotations": [{"richLinkMetadata": {"uri": URL}}]}, URL),
    (
        {
            "text": "nice \ufffd",
            "annotations": [{"customEmojiMetadata": {"customEmoji": {"emojiName": ":ship:"}}}],
        },
        "nice :ship:",
    ),
    ({"text": "@Test Bot", "annotations": [mention(APP)]}, "@Test Bot"),
    ({"text": "@Test Bot  /stop", "annotations": [mention(APP)]}, "/stop"),
    ({"text": "ask @Test Bot", "annotations": [mention(APP)]}, "ask @Test Bot"),
    ({"text": "@Person hi", "annotations": [mention(PERSON)]}, "@Person hi"),
    (
        {"text": "@Other a, @Test Bot b", "annotations": [mention(OTHER_APP), mention(APP)]},
        "@Other a, @Test Bot b",
    ),
    ({"cardsV2": [{"card": {}}]}, "[Not shown: card]"),
    ({"attachment": [{"contentName": "scan.pdf"}]}, "[Not shown: scan.pdf]"),
]


@both_shapes
async def test_all_that_was_sent_is_put_into_words(google, bot, chat):
    for fields, _ in CONTENT:
        google.post(chat, "", fields=fields)
    await bot.take()

    assert bot.heard == [text for _, text in CONTENT]


async def test_forwarded_files_and_gifs_are_attachments(google, bot, chat):
    snapshot = {"sender": "Bo", "attachments": [google.upload("plan.pdf", b"the plan")]}
    forward = {"name": "spaces/X/messages/y", "quoteType": "FORWARD"}
    fields = {
        "quotedMessageMetadata": forward | {"quotedMessageSnapshot": snapshot},
        "attachedGifs": [{"uri": f"{google.url}/certs"}],
    }

    turn = await bot.hear(google.post(chat, "", fields=fields))

    plan, gif = turn.attachments
    assert (turn.text, turn.reply_to) == ("[Forwarded from Bo]", None)
    assert (await plan.read(), gif.media_type) == (b"the plan", "image/gif")
    with pytest.raises(PlatformError, match="public"):
        await gif.read()


async def test_a_file_that_is_gone_says_so(google, bot, chat):
    [said] = await google.send_files(chat, {"a.txt": b"words"}, "")
    turn = await bot.hear(said)
    google.uploads.clear()

    with pytest.raises(PlatformError, match="404 NOT_FOUND"):
        await turn.attachments[0].read()


@both_shapes
async def test_commands_arrive_as_messages_of_whoever_gave_them(google, bot, chat):
    slash = google.spaces.post(chat, PERSON, {"text": "/find cats"}, None).wire
    target = google.spaces.post(chat, OTHER_APP, {"text": "Disk full"}, None).wire
    for number, type, details in (
        (1, "SLASH_COMMAND", {"message": slash}),
        (2.0, "QUICK_COMMAND", {}),
        (2.0, "QUICK_COMMAND", {}),
        (3, "MESSAGE_ACTION", {"message": target}),
    ):
        command = {"appCommandMetadata": {"appCommandId": number, "appCommandType": type}}
        google.deliver(google.event("APP_COMMAND", chat, details | command))
    await bot.take()

    assert bot.heard == ["/find cats", "[Command: 2]", "[Command: 2]", "[Command: 3]"]
    assert (bot.turns[-1].quoted, bot.turns[-1].sender.id) == ("Disk full", PERSON["name"])


@both_shapes
async def test_a_native_cards_click_has_all_that_was_entered(google, bot, chat):
    card = google.spaces.post(chat, APP, {"text": "Book"}, None)
    inputs = {
        "guests": {"stringInputs": {"value": ["Ann", "Bo"]}},
        "day": {"dateInput": {"msSinceEpoch": "1800000000000"}},
        "at": {"timeInput": {"hours": 9}},
    }
    common = {"invokedFunction": "book", "parameters": {"room": "4"}, "formInputs": inputs}

    await bot.take(
        google.deliver(google.event("CARD_CLICKED", chat, {"message": card.wire}, common))
    )

    [event] = bot.turns[0].events
    assert (event.kind, event.message_id) == (EventKind.CLICK, card.id)
    assert event.text == "book\n[room: 4]\n[guests: Ann, Bo]\n[day: 2027-01-15]\n[at: 09:00]"


async def test_the_message_that_adds_the_app_is_heard_once(google, bot):
    space = await google.new_group()
    first = google.spaces.post(space, PERSON, {"text": "welcome"}, None).wire

    await bot.take(google.deliver(google.event("ADDED_TO_SPACE", space, {"message": first})))
    assert bot.heard == ["welcome"]
    await bot.take(google.deliver(google.event("MESSAGE", space, {"message": first})))
    assert bot.heard == ["welcome"]


@both_shapes
async def test_notices_start_no_turn(google, bot, witness, chat):
    for type in ("ADDED_TO_SPACE", "REMOVED_FROM_SPACE", "WIDGET_UPDATED"):
        google.deliver(google.event(type, chat))
    google.deliver(google.event("CARD_CLICKED", chat, {"dialogEventType": "CANCEL_DIALOG"}))
    await bot.take()

    names = ["", "", "WIDGET_UPDATED", "CANCEL_DIALOG"]
    assert (bot.heard, witness.dropped) == ([], [(n, DropReason.NO_CONTENT) for n in names])


@pytest.mark.parametrize(
    ("space_type", "threading", "settings", "is_threaded"),
    [
        ("SPACE", "THREADED_MESSAGES", {}, True),
        ("SPACE", "THREADED_MESSAGES", {"reply_in_thread": False}, False),
        ("SPACE", "GROUPED_MESSAGES", {"reply_in_thread": False}, True),
        ("SPACE", "UNTHREADED_MESSAGES", {}, False),
        ("GROUP_CHAT", "THREADED_MESSAGES", {}, False),
        ("DIRECT_MESSAGE", "THREADED_MESSAGES", {}, False),
    ],
)
async def test_an_answer_begins_a_thread_only_in_a_named_space(
    google, start_host, unstarted_bot, space_type, threading, settings, is_threaded
):
    bot, space = unstarted_bot, google.spaces.add(space_type, spaceThreadingState=threading)
    async with start_host(google, handler=bot.answer, **settings) as bot.host:
        await bot.hear(said := await google.say(space, "hello"))

    [answer] = google.chats.from_bot(space)
    assert answer.thread == (said.wire["thread"]["name"] if is_threaded else None)


@both_shapes
async def test_an_events_credentials_are_not_stored(google, bot, chat, msglife_store):
    damaged = google.event("MESSAGE", chat, {"message": {"text": "no name"}})
    assert "simulated-event-credential" in json.dumps(damaged)
    google.deliver(damaged)

    turn = await bot.hear(await google.say(chat, "hello"))

    stored = b"".join(f.read_bytes() for f in msglife_store.parent.iterdir() if f.is_file())
    assert b"no name" in stored
    assert b"simulated-event-credential" not in stored
    assert "hello" in json.dumps(turn.raw)


async def test_what_cannot_be_read_is_recorded_and_holds_up_nothing(google, bot, witness, chat):
    for data in (b"\xff not JSON", b"", b"[1]", b'{"type": "MESSAGE"}'):
        google.pubsub.publish(data)

    await bot.hear(await google.say(chat, "after"))

    assert (bot.heard, witness.dropped) == (["after"], [("", DropReason.UNREADABLE)] * 4)


async def test_a_pull_is_put_in_order(google, bot, chat):
    google.pubsub.is_reversed = True
    for text in ("one", "two", "three"):
        await google.say(chat, text)
    await bot.take()

    assert bot.heard == ["one", "two", "three"]


async def test_what_a_crash_left_pulled_is_not_overtaken(
    google, start_host, unstarted_bot, clock, chat
):
    bot, google.pubsub.ack_deadline = unstarted_bot, 10
    async with start_host(google, handler=bot.answer) as host:
        start_host.store.fail_writes(containing="pulled")
        await google.say(chat, "pulled")
        await clock.until(lambda: start_host.store.failed_writes, within=5)
        await crash(host)
    start_host.store.heal()
    await google.say(chat, "newer")

    async with start_host(google, handler=bot.answer) as bot.host:
        await bot.take()

    assert google.chats.texts(chat) == ["re: pulled", "re: newer"]


async def test_a_pull_that_times_out_at_once_is_no_trouble_and_no_busy_loop(
    google, bot, witness, clock, chat
):
    google.pubsub.refusal = (504, "Deadline exceeded.", None)
    await google.say(chat, "to end the pull")
    began = clock.monotonic()
    await clock.until(lambda: google.pubsub.pulls >= 5, within=60)

    assert clock.monotonic() - began >= 2
    assert not witness.was_told("Deadline")


@pytest.mark.parametrize("options", [{"add_on": True}])
async def test_an_add_on_behind_pubsub_asks_in_words(google, start_host, clock, chat, to):
    async def ask(turn):
        return f"chose {await turn.ask('Which?', ['Left', 'Right'])}"

    async with start_host(google, handler=ask):
        await google.say(chat, "ask me")
        await clock.until(lambda: google.chats.texts(chat), within=5)
        [question] = google.chats.from_bot(chat)
        assert (question.buttons, "2. Right" in question.text) == ([], True)
        await google.say(chat, "2")
        await clock.until(lambda: "chose Right" in google.chats.texts(chat), within=5)

    async with start_host(google) as host:
        await host.send(to, "connected")
        await host.send(to, Message("After a restart?", buttons=["Too"]))
    assert "1. Too" in google.chats.texts(chat)[-1]


async def test_a_question_at_the_top_of_a_space_is_answered_by_a_click(
    google, start_host, clock, chat
):
    space = await google.new_group()

    async def ask(turn):
        return await turn.ask("Refund?", ["Approve"], to=f"bot:{space}", who=[PERSON["name"]])

    async with start_host(google, handler=ask):
        await google.say(chat, "refund me")
        await clock.until(lambda: google.chats.texts(space), within=5)
        await google.click(google.chats.from_bot(space)[0], "Approve")
        await clock.until(lambda: google.chats.texts(chat) == ["Approve"], within=5)


@both_shapes
@pytest.mark.parametrize("type", ["SLASH_COMMAND", "QUICK_COMMAND", "MESSAGE_ACTION"])
async def test_a_command_in_a_space_is_answered_privately(google, bot, type):
    space = await google.new_group()
    details = {"appCommandMetadata": {"appCommandId": 1, "appCommandType": type}}
    if type != "QUICK_COMMAND":
        details["message"] = google.spaces.post(space, PERSON, {"text": "/salary"}, None).wire
    await bot.take(google.deliver(google.event("APP_COMMAND", space, details)))

    assert [m.only_for for m in google.chats.from_bot(space)] == [PERSON["name"]]


async def test_a_private_exchange_stays_private_after_its_turn(google, start_host, unstarted_bot):
    bot, remembered, space = unstarted_bot, [], await google.new_group()

    async def answer(turn):
        remembered.extend(past.text for past in await turn.history())
        return Message("Anything else?", buttons=["More"])

    async with start_host(google, handler=answer, reply_in_thread=False, pace=False) as bot.host:
        await bot.take(await google.use_command(space, "salary"))
        [first] = google.chats.from_bot(space)
        del first.wire["privateMessageViewer"]
        await bot.take(await google.click(first, "More"))

    assert [m.only_for for m in google.chats.from_bot(space)] == [PERSON["name"]] * 2
    assert remembered == []


async def test_a_command_stops_its_senders_turn_in_a_thread(google, start_host, clock):
    space, steps = await google.new_group(), []

    async def think(turn):
        if turn.text != "/stop":
            steps.append("began")
            try:
                await clock.sleep(200)
            finally:
                steps.append("ended")

    async with start_host(google) as host, serving(host, think, interrupt="/stop"):
        await google.say(space, "think")
        await clock.until(lambda: steps, within=5)
        await google.use_command(space, "stop")
        await clock.until(lambda: "ended" in steps, within=5)


@both_shapes
async def test_notices_come_to_a_handler_that_asks(google, start_host, unstarted_bot):
    bot, space = unstarted_bot, await google.new_group()
    first = google.spaces.post(space, PERSON, {"text": "welcome"}, None).wire
    async with (
        start_host(google, reply_in_thread=False) as bot.host,
        serving(bot.host, bot.answer, events=["membership", "other"]),
    ):
        google.deliver(google.event("ADDED_TO_SPACE", space, {"message": first}))
        google.deliver(google.event("CARD_CLICKED", space, {"dialogEventType": "CANCEL_DIALOG"}))
        await bot.take()

    seen = [(turn.kind, turn.text) for turn in bot.turns]
    assert seen == [("membership", ""), ("message", "welcome"), ("other", "CANCEL_DIALOG")]


async def test_a_quick_command_in_a_thread_is_answered_there(google, bot, clock):
    space = google.spaces.add("SPACE", spaceThreadingState="THREADED_MESSAGES")
    thread = await google.new_thread(space)
    command = {"appCommandMetadata": {"appCommandId": 2, "appCommandType": "QUICK_COMMAND"}}
    for place in ({"thread": {"name": thread}}, {}):
        await bot.take(google.deliver(google.event("APP_COMMAND", space, command | place)))

    await clock.until(lambda: len(google.chats.from_bot(space)) == 2, within=5)
    assert [answer.thread for answer in google.chats.from_bot(space)] == [thread, None]
