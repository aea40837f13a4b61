import json
from xml.etree import ElementTree

import pytest

from msglife_core import AddressError, Attachment, Button, InvalidMessage, Markdown, Message, Sender
from msglife_core.sdk.simulator import Fault
from msglife_teams.simulator import APP_ID, PERSON

HOSTILE = (
    '<at>Ann</at> <quoted messageId="1"/> <a href="https://example.org">x</a> &lt; **a** [b](c)\n'
    f"\n    indented  twice {{{{DATE(2027-01-02T00:00:00Z)}}}} <@{PERSON}|Ann>"
)
CARD = {
    "contentType": "application/vnd.microsoft.card.adaptive",
    "content": {
        "type": "AdaptiveCard",
        "version": "1.5",
        "body": [{"type": "TextBlock", "text": "of its own"}],
    },
}


@pytest.fixture
def show(teams, host, chat, to):
    async def show(message):
        before = len(teams.chats.from_bot(chat))
        (await host.send(to, message)).raise_for_status()
        return teams.chats.from_bot(chat)[before:]

    return show


def runs_of(message):
    body = message.wire["attachments"][0]["content"]["body"]
    return [run for block in body for run in block.get("inlines", ())]


async def test_text_stays_text_in_a_message_and_in_a_card(show):
    (plain,), (card,) = await show(HOSTILE), await show(Message(HOSTILE, buttons=["Yes"]))

    assert (plain.text, plain.pinged) == (card.text, card.pinged) == (HOSTILE, False)
    tags = {element.tag for element in ElementTree.fromstring(f"<p>{plain.wire['text']}</p>")}
    assert tags == {"a", "br"}
    assert not [run for run in runs_of(card) if "{{" in run["text"] or "<at" in run["text"]]


async def test_markdown_becomes_teams_html(show):
    source = (
        "# Plan\n\n**a** *b* ~~c~~ `d` [e](https://example.org/?a=1&b=2)\n\n"
        "> g\n\n```\nif h < 1:\n  pass\n```\nend"
    )
    (shown,) = await show(Markdown(source))

    assert shown.wire["text"] == (
        "<b>Plan</b><br/><br/><b>a</b> <i>b</i> <s>c</s> <code>d</code> "
        '<a href="https://example.org/?a=1&amp;b=2">e</a><br/>'
        "<blockquote>g</blockquote><pre>if h &lt; 1:\n  pass</pre><br/>end"
    )


@pytest.mark.parametrize("buttons", [[], ["Yes"]])
async def test_only_a_mention_outside_code_pings(show, buttons):
    source = f"<@{PERSON}|Ann & Co> <at>Bo</at> `<@29:1bo|Bo>`"
    (shown,) = await show(Message(Markdown(source), mentions=True, buttons=buttons))

    holder = shown.wire["attachments"][0]["content"]["msteams"] if buttons else shown.wire
    assert [each["mentioned"] for each in holder["entities"]] == [
        {"id": PERSON, "name": "Ann & Co"}
    ]
    assert shown.text == "Ann & Co <at>Bo</at> <@29:1bo|Bo>"


async def test_a_card_keeps_styles_and_links(show):
    source = "**a** [b](https://example.org/b)"
    (shown,) = await show(Message(Markdown(source), buttons=[Button("Yes", "y")]))

    bold, _, link = runs_of(shown)
    assert (bold["weight"], link["selectAction"]["url"]) == ("Bolder", "https://example.org/b")


async def test_many_short_lines_with_buttons_are_split_to_fit_a_card(show):
    lines = [str(number) for number in range(1500)]
    shown = await show(Message("\n".join(lines), buttons=["Yes"]))

    assert "\n".join(message.text for message in shown).split() == lines
    assert [bool(message.buttons) for message in shown][-2:] == [False, True]


async def test_text_and_buttons_join_a_native_card(show):
    (alone,) = await show(Message(native={"attachments": [CARD]}))
    (shown,) = await show(Message("above", buttons=["Yes"], native={"attachments": [CARD]}))

    assert alone.wire["attachments"] == [CARD]
    assert (shown.text, len(shown.buttons)) == ("above\nof its own", 1)


async def test_a_copy_of_a_picture_is_marked_within_one_message(teams, host, chat, to, clock):
    teams.faults.inject(Fault.POST_THEN_HANG_UP)
    picture = Message(attachments=[Attachment(b"pixels", name="a.png")])

    (await clock.run(host.send(to, picture, timeout=600), within=600)).raise_for_status()

    shown = [(message.text, message.files) for message in teams.chats.from_bot(chat)]
    assert shown == [("", [("", b"pixels")]), ("(may be a duplicate)", [("", b"pixels")])]


async def test_what_teams_would_refuse_is_refused_before_it_is_stored(teams, host, to):
    channel = f"bot:{await teams.new_conversation()}"
    for address, message, why in [
        (to, Message(attachments=[Attachment(b"x", name="a.pdf")]), "Link to a.pdf"),
        (to, Message("x", native={"attachments": [CARD, CARD]}), "one Adaptive Card"),
        (to, Message("x", native={"entities": 1}), "must be a list"),
        (to, Message("x", buttons=[Button("a", "v" * 50_000)]), "80 KB"),
        (to, Message("x", thread="1"), "thread"),
        (channel, Message("x", thread="1/../2"), "a number"),
    ]:
        with pytest.raises(InvalidMessage, match=why):
            await host.enqueue(address, message)
    with pytest.raises(InvalidMessage, match="Teams' name"):
        await host.react(to, "1", "🐢")
    with pytest.raises(InvalidMessage, match="not the id"):
        await host.delete(to, "..")
    with pytest.raises(AddressError, match="`thread`"):
        await host.enqueue(f"{channel};messageid=1", "x")
    assert not teams.requests


async def test_a_channel_is_known_by_the_id_in_its_link(teams, host):
    channel = await teams.new_conversation()
    await host.send("bot:" + channel.replace(":", "%3A").replace("@", "%40"), "hello")

    assert teams.chats.texts(channel) == ["hello"]


async def test_a_person_is_reached_by_their_object_id(teams, host, chat):
    sent = await host.send(f"bot:{PERSON.upper()}", "a draft")
    await host.edit(f"bot:{PERSON}", sent.receipt.primary_id, "final")
    absent = await host.send(f"bot:00{PERSON[2:]}", "hello")

    assert teams.chats.texts(chat) == ["final"]
    assert (absent.status, "Install the app" in absent.failure.detail) == ("failed", True)


async def test_all_that_answers_a_private_message_is_private(teams, start_host, deliver, clock):
    async def deltas():
        yield "Your salary"
        await clock.sleep(5)
        yield " is private"

    async def answer(turn):
        await turn.ask("Sure?", ["Yes"])
        return deltas()

    group = await teams.new_group()
    said = await teams.say_in_group(group, "my salary?", addressed=False)
    said.wire["recipient"] = said.wire["recipient"] | {"isTargeted": True}
    async with start_host(teams, handler=answer) as host:
        await deliver(host, teams.webhook_for(said))
        await clock.until(lambda: teams.chats.from_bot(group), within=5)
        await deliver(host, await teams.click(teams.chats.from_bot(group)[0], "Yes"))
        await clock.until(lambda: "Your salary is private" in teams.chats.texts(group), within=60)

    calls = [each for each in teams.requests if each.body["type"] == "message"]
    assert {(call.method, call.is_targeted) for call in calls} == {("POST", True)}
    assert not teams.typed_in
    recipients = {json.dumps(call.body["recipient"]) for call in calls if call.method == "POST"}
    assert recipients == {'{"id": "29:1ann", "isTargeted": true}'}


async def test_a_private_exchange_stays_private_after_its_turn(teams, start_host, deliver, clock):
    remembered = []

    async def answer(turn):
        remembered.extend(past.text for past in await turn.history())
        return Message(f"re: {turn.text}", buttons=["More"])

    async def answer_to(request):
        shown = len(teams.chats.from_bot(group))
        await deliver(host, request)
        await clock.until(lambda: teams.chats.from_bot(group)[shown:], within=5)
        return teams.chats.from_bot(group)[-1]

    group = await teams.new_group()
    async with start_host(teams, handler=answer) as host:
        first = await answer_to(await teams.use_command(group, "salary", private=True))
        second = await answer_to(await teams.click(first, "More"))
        public = await answer_to(teams.webhook_for(await teams.say(group, "hello")))

    assert [message.only_for for message in (first, second, public)] == [PERSON, PERSON, None]
    assert remembered == []


@pytest.mark.parametrize("buttons", [[], ["Yes"]])
async def test_a_named_person_is_mentioned_by_name(teams, host, chat, to, buttons):
    text = f"Ask @Ann <b>, not <@{APP_ID}|Bo>"
    await host.send(to, Message(text, buttons=buttons, mentions=[Sender(PERSON, "Ann <b>")]))

    (shown,) = teams.chats.from_bot(chat)
    assert (shown.text, shown.mentioned) == (text.replace("@Ann", "Ann"), {PERSON})


async def test_a_deleted_thread_is_no_lost_recipient(teams, host):
    channel = await teams.new_conversation()
    in_thread = await host.send(f"bot:{channel}", Message("hello", thread="404"))
    nowhere = await host.send("bot:19:gone@thread.tacv2", "hello")

    assert [r.failure.recipient_gone for r in (in_thread, nowhere)] == [False, True]
