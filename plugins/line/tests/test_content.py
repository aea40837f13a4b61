"""What becomes of each kind of event and message that LINE's own SDK knows."""

import pytest
from linebot.v3 import webhooks

from msglife_core import Message
from msglife_core.testing import wait_idle
from msglife_line.simulator import BOT_ID, PERSON

ON_LINE = {"contentProvider": {"type": "line"}}
STICKER = {"packageId": "446", "stickerId": "1988", "stickerResourceType": "STATIC"}
PLACE = {"latitude": 35.68, "longitude": 139.75}
# Each kind's fields, and the text and the attachments' types that the handler gets.
MESSAGES = {
    "text": ({"text": "hi (love)"}, "hi (love)", []),
    "image": (ON_LINE, "", ["image/jpeg"]),
    "video": (ON_LINE, "", ["video/mp4"]),
    "audio": (ON_LINE, "", ["audio/mp4"]),
    "file": ({"fileName": "a.pdf", "fileSize": 4}, "", ["application/pdf"]),
    "sticker": (
        STICKER | {"text": "See you", "keywords": ["bye", "wave"]},
        "[Sticker: See you, bye, wave]",
        [],
    ),
    "location": (
        PLACE | {"title": "Office", "address": "1-1 Chiyoda"},
        "[Location: Office, 1-1 Chiyoda, latitude 35.68, longitude 139.75]",
        [],
    ),
}
MEMBERS = {"members": [{"type": "user", "userId": PERSON}]}
NOTICES = {
    "accountLink": {"link": {"result": "ok", "nonce": "n"}},
    "activated": {"chatControl": {"expireAt": 1}},
    "beacon": {"beacon": {"hwid": "d41d8cd98f", "type": "enter"}},
    "botResumed": {"source": None},
    "botSuspended": {"source": None},
    "deactivated": {},
    "delivery": {"source": None, "delivery": {"data": "tag"}},
    "follow": {"follow": {"isUnblocked": False}},
    "join": {},
    "leave": {},
    "memberJoined": {"joined": MEMBERS},
    "memberLeft": {"left": MEMBERS},
    "membership": {"membership": {"type": "joined", "membershipId": 1}},
    "module": {"source": None, "module": {"type": "attached", "botId": BOT_ID, "scopes": []}},
    "unfollow": {},
    "unsend": {"unsend": {"messageId": "1"}},
    "videoPlayComplete": {"videoPlayComplete": {"trackingId": "t"}},
}


def kinds_of(model):
    return set(getattr(model, f"_{model.__name__}__discriminator_value_class_map"))


def test_every_kind_in_the_sdk_is_covered_here():
    assert kinds_of(webhooks.MessageContent) == set(MESSAGES)
    assert kinds_of(webhooks.Event) == {"message", "messageEdited", "postback", *NOTICES}


@pytest.mark.parametrize("kind", MESSAGES)
async def test_each_kind_of_message_has_content(line, chat, host, deliver, heard, bot, kind):
    fields, text, types = MESSAGES[kind]
    message = line.write(chat, {"type": kind, **fields})
    assert webhooks.Event.from_dict(message.wire).message.type == kind
    await deliver(host, line.webhook_for(message))

    assert await heard(1) == [text]
    assert [file.media_type for file in bot.turns[0].attachments] == types


async def test_every_other_event_is_recorded_as_dropped(line, chat, host, deliver, heard, bot):
    notices = [line.event(kind, chat, **fields) for kind, fields in NOTICES.items()]
    assert [webhooks.Event.from_dict(notice).type for notice in notices] == list(NOTICES)
    await deliver(host, line.webhook(*notices, line.event("somethingNew", chat)))

    assert await heard(0) == []
    assert bot.dropped == ["no_content"] * (len(NOTICES) + 1)


async def test_what_each_notice_is_to_a_handler_that_asks(line, start_host, deliver, clock, bot):
    group, somebody = await line.new_group(), "U" + "d3" * 16
    notices = [line.event(kind, group, **fields) for kind, fields in NOTICES.items()]
    notices[list(NOTICES).index("memberLeft")]["left"] = {
        "members": [{"type": "user", "userId": id} for id in (PERSON, somebody)]
    }

    async def note(turn):
        member = turn.member and turn.member.id
        bot.turns.append((turn.raw["type"], turn.kind, turn.text, member, turn.is_removal))

    async with start_host(line, handler=note, serve={"events": ["membership", "other"]}) as host:
        await deliver(host, line.webhook(*notices, notices[-1] | {"mode": "standby"}))
        await wait_idle(host, clock)

    assert [(name, *rest) for name, kind, _, *rest in bot.turns if kind == "membership"] == [
        ("follow", None, False),
        ("join", None, False),
        ("leave", None, True),
        ("memberJoined", PERSON, False),
        ("memberLeft", PERSON, True),
        ("memberLeft", somebody, True),
        ("unfollow", None, True),
    ]
    others = {text for name, kind, text, *_ in bot.turns if kind == "other" and text == name}
    assert others == NOTICES.keys() - {name for name, kind, *_ in bot.turns if kind != "other"} - {
        "unsend"
    }


async def test_a_welcome_can_use_its_reply_token(line, start_host, deliver, clock, sends):
    async def welcome(turn):
        return "Hello, all."

    group, serve = await line.new_group(), {"events": ["membership"]}
    async with start_host(line, handler=welcome, serve=serve, prefer_reply_tokens=True) as host:
        await deliver(host, await line.change_membership(group))
        await clock.until(lambda: line.chats.texts(group), within=5)

    assert sends() == ["reply"]


async def test_the_barest_content_still_has_words(line, chat, host, deliver, heard):
    bare = [{"type": "sticker", **STICKER}, {"type": "location", **PLACE}, {"type": "hologram"}]
    click = line.event("postback", chat, postback={"data": ""})
    await deliver(host, line.webhook(click, *(line.write(chat, each).wire for each in bare)))

    assert await heard(4) == [
        "[Button]",
        "[Sticker]",
        "[Location: latitude 35.68, longitude 139.75]",
        "[Not shown: hologram]",
    ]


async def test_a_notice_does_not_answer_a_question(line, chat, start_host, clock, tell, deliver):
    async def ask(turn):
        return await turn.ask("Go?", ["Yes", "No"])

    async with start_host(line, handler=ask) as host:
        await tell(host, chat, "hi")
        await clock.until(lambda: line.chats.texts(chat), within=0)
        await deliver(host, line.webhook(line.event("follow", chat)))
        await deliver(host, await line.click(line.chats.from_bot(chat)[0], "No"))
        await clock.until(lambda: line.chats.texts(chat) == ["Go?", "No"], within=5)


async def test_a_quote_has_the_words_of_the_bots_message(line, chat, to, host, tell, heard, bot):
    await host.send(to, Message("Caption", attachments=["https://cdn.invalid/a.png"]))
    for quoted in line.chats.from_bot(chat):
        await tell(host, chat, "this?", quoting=quoted)
    await heard(2)

    assert [turn.quoted for turn in bot.turns] == ["Caption", "Caption"]


async def test_a_quote_follows_an_edit_and_forgets_what_was_unsent(
    line, host, tell, deliver, heard, bot
):
    group = await line.new_group()
    original = await tell(host, group, "at noon")

    async def quote():
        await deliver(host, line.redelivery_of(original))
        await tell(host, group, "translate", quoting=original, mention=True)
        await heard(len(bot.turns) + 1)

    await quote()
    await deliver(host, await line.edit(original, "at one"))
    await quote()
    await deliver(host, await line.unsend(original))
    await quote()

    assert [turn.quoted for turn in bot.turns] == ["at noon", "at one", ""]


async def test_quoted_words_never_come_from_another_chat(line, chat, host, tell, heard, bot):
    private = await tell(host, chat, "my secret")
    await tell(host, await line.new_conversation(), "what?", quoting=private)
    await heard(2)

    assert [turn.quoted for turn in bot.turns] == ["", ""]
