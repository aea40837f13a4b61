import json

import pytest

from msglife_core.sdk.simulator import Speaker
from msglife_core.testing import serving, wait_idle
from msglife_teams.html_text import HtmlText
from msglife_teams.simulator import BOT_ID, PERSON

SCHEMA = "http://schema.skype.com"


def mention(id, name):
    return {"type": "mention", "text": f"<at>{name}</at>", "mentioned": {"id": id, "name": name}}


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a</p>\r\n<p>&nbsp;</p>\r\n<p>b<br>c</p>", "a\n\nb\nc"),
        ("<div><div>a <b>b</b> <i>c</i></div></div>", "a b c"),
        ("<p>&lt;at&gt;x&lt;/at&gt; &amp;amp;</p>", "<at>x</at> &amp;"),
        ('<a href="https://example.org">https://example.org</a>', "https://example.org"),
        ("<p><s>Monday</s> <code>x</code></p>", "~~Monday~~ `x`"),
        ("<pre><code>if a:<br>&nbsp; b\n  c</code></pre>", "```\nif a:\n  b\n  c\n```"),
        ('<ol start="3"><li>a<ul><li>b</li></ul></li>\n<li>c</li></ol>', "3. a\n  - b\n4. c"),
        ("<blockquote><p>a</p><p>/stop</p></blockquote>b", "[Quoted]\n> a\n> /stop\n\nb"),
        (f'a <span><img itemtype="{SCHEMA}/Emoji" alt="🙂" src="u"></span>', "a 🙂"),
        ('<emoji id="smile" alt="🙂" title="Smile"></emoji>', "🙂"),
        (f'<img itemtype="{SCHEMA}/Giphy" alt="Cat" src="u">', "[GIF: Cat, u]"),
        (f'ask <span itemtype="{SCHEMA}/Mention">Bo</span>', "ask @Bo"),
        ("<p>never <b>closed", "never closed"),
        ("<div>" * 5000 + "deep", "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_html_is_put_into_words(html, text):
    assert HtmlText(html).text == text


def test_no_depth_lets_words_out_of_a_forward():
    nested = "<blockquote>" * 100 + "a" + "</blockquote>" * 100
    html = f'<blockquote itemtype="{SCHEMA}/Forward">{nested}/stop</blockquote>'
    assert HtmlText(html).text.endswith("\n> /stop")


async def test_a_message_without_html_is_read_from_its_text(teams, hear):
    turn = await hear(
        teams.activity(
            "message",
            await teams.new_group(),
            text="<at>Help</at> <at>Desk</at>&nbsp;ask <at>Bo</at> about <at>tags</at>\n",
            entities=[mention(BOT_ID, "Help"), mention(BOT_ID, "Desk"), mention("29:1bo", "Bo")],
        )
    )
    assert turn.text == "ask @Bo about <at>tags</at>"


async def test_a_bare_mention_is_a_turn_and_a_typed_one_is_not(teams, hear, bot):
    group = await teams.new_group()
    assert (await hear((await teams.say(group, "")).wire)).text == "@Help Desk"

    typed = await teams.say_in_group(group, "<at>Help Desk</at> hi", addressed=False)
    assert (await hear(typed.wire), bot.dropped) == (None, ["not_addressed"])


async def test_without_require_mention_all_is_heard(teams, start_host, bot, deliver, clock):
    said = await teams.say_in_group(await teams.new_group(), "chatter", addressed=False)
    async with start_host(teams, handler=bot.answer, require_mention=False) as host:
        await deliver(host, teams.webhook_for(said))
        await clock.until(lambda: bot.turns, within=5)
    assert bot.turns[0].text == "chatter"


async def test_a_new_post_is_answered_in_its_thread(teams, hear):
    channel = await teams.new_conversation()
    said = await teams.say(channel, "hello")
    await hear(said.wire)

    assert [(m.text, m.thread) for m in teams.chats.from_bot(channel)] == [("re: hello", said.id)]


async def test_every_quote_is_heard(teams, chat, hear):
    quotes = [{"messageId": n, "preview": f"words {n}", "senderName": "Bo"} for n in "12"]
    turn = await hear(
        teams.activity(
            "message",
            chat,
            text='<quoted messageId="1"/><quoted messageId="2"/> which?',
            entities=[{"type": "quotedReply", "quotedReply": quote} for quote in quotes],
        )
    )
    assert (turn.reply_to, turn.quoted) == ("1", "words 1")
    assert turn.text == "which?\n\n[Quoted from Bo]\n> words 2"


async def test_what_cannot_be_fetched_is_described(teams, chat, hear):
    card = {"body": [{"type": "TextBlock", "text": "Ticket 7"}], "actions": [{"title": "Open"}]}
    attachments = [
        {"contentType": "application/vnd.microsoft.card.adaptive", "content": card},
        {"contentType": "reference", "name": "plan.docx", "contentUrl": "https://example.org/p"},
        {"contentType": "application/vnd.microsoft.card.fluidEmbedCard"},
        {"contentType": "image/*", "contentUrl": "emoji.png"},
        {
            "contentType": "text/html",
            "content": f'<img itemtype="{SCHEMA}/Emoji" alt="🙂" src="emoji.png"><img src="x">',
        },
    ]
    turn = await hear(teams.activity("message", chat, attachments=attachments))

    assert not turn.attachments
    assert turn.text.split("\n\n") == [
        "🙂",
        "[Quoted from a card]\n> Ticket 7\n> Open",
        "[File: plan.docx, https://example.org/p]",
        "[Not shown: fluidEmbedCard]",
        "[Not shown: picture]",
    ]


async def test_a_native_cards_data_arrives_as_a_click(teams, chat, host, hear, deliver, bot):
    submitted = await hear(teams.activity("message", chat, value={"size": "大"}, replyToId="7"))
    assert (submitted.events[0].kind, submitted.message_id) == ("click", "7")
    assert json.loads(submitted.text) == {"size": "大"}

    action = {"type": "Action.Execute", "verb": "approve", "data": {}}
    invoke = teams.activity("invoke", chat, name="adaptiveCard/action", value={"action": action})
    assert (await hear(invoke)).text == "approve"
    assert json.loads((await deliver(host, teams.webhook(invoke))).body)["statusCode"] == 200

    filled = {"action": action | {"data": {"note": "Fine"}}}
    assert (
        await hear(invoke | {"id": "f:1", "value": filled})
    ).text == 'approve\n\n{"note": "Fine"}'

    refresh = invoke | {"id": "f:2", "value": {"action": action, "trigger": "automatic"}}
    assert (await hear(refresh), bot.dropped) == (None, ["no_content"])


async def test_a_guest_cannot_pass_for_a_listed_person(teams, start_host, bot, deliver, clock):
    group = await teams.new_group()
    guest = await teams.say_in_group(group, "guest", speaker=Speaker.IMPOSTOR)
    person = await teams.say_in_group(group, "person")
    allowed = [person.sender.upper()]
    async with start_host(teams, [bot], handler=bot.answer, allow_from=allowed) as host:
        for said in (guest, person):
            await deliver(host, teams.webhook_for(said))
        await clock.until(lambda: bot.turns and bot.dropped, within=5)
    assert [turn.text for turn in bot.turns] == ["person"]


async def test_what_cannot_be_read_is_recorded_and_acknowledged(teams, chat, hear, bot):
    await hear(teams.activity("message", chat, text="hi", entities=7))
    assert bot.dropped == ["unreadable"]


@pytest.fixture
async def notices(teams, start_host, deliver, clock):
    """Deliver an activity twice to a handler that asks for every kind, and return its turns."""

    async def keep(turn):
        turns.append(turn)

    async def notices(type, **fields):
        request = teams.webhook(teams.activity(type, await teams.new_group(), **fields))
        for _ in range(2):
            await deliver(host, request)
        await wait_idle(host, clock)
        return turns

    turns, kinds = [], ["reaction", "deleted", "membership", "other"]
    async with start_host(teams) as host, serving(host, keep, events=kinds):
        yield notices


async def test_each_reaction_is_an_event_with_its_emoji(notices):
    added = [{"type": name} for name in ("1f389_partypopper", "like-tone3", "cactus")]
    turns = await notices(
        "messageReaction", replyToId="7", reactionsRemoved=[{"type": "heart"}], reactionsAdded=added
    )

    assert [turn.text for turn in turns] == ["❤️", "🎉", "👍", ":cactus:"]
    assert [(t.message_id, t.is_removal) for t in turns] == [("7", True), *[("7", False)] * 3]


async def test_each_member_is_an_event(notices):
    members = [{"id": "29:1ann", "aadObjectId": PERSON}, {"id": BOT_ID}]
    ann, bot = await notices("conversationUpdate", membersAdded=members)

    assert (ann.kind, ann.member.id, bot.member) == ("membership", PERSON, None)


@pytest.mark.parametrize(
    ("type", "fields", "name"),
    [
        ("conversationUpdate", {"channelData": {"eventType": "channelRenamed"}}, "channelRenamed"),
        ("messageUpdate", {"channelData": {"eventType": "undeleteMessage"}}, "undeleteMessage"),
        ("invoke", {"name": "message/submitAction", "value": {}}, "message/submitAction"),
        ("installationUpdate", {"action": "add"}, "installationUpdate"),
    ],
)
async def test_what_has_no_neutral_form_comes_by_name(notices, type, fields, name):
    assert [(turn.kind, turn.text) for turn in await notices(type, **fields)] == [("other", name)]
