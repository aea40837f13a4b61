import pytest

from msglife_core import Button, Message
from msglife_slack.simulator import BOT, OTHER_BOT

MENTION = f"<@{BOT['user']}>"


async def test_a_mention_comes_as_two_events_and_is_one_turn(slack, channel, bot):
    async with bot.serving():
        question = await slack.say(channel, "hello")
        await bot.has_said(channel, "re: hello")

    assert [e["payload"]["event"]["type"] for e in slack.events.sent[:2]] == [
        "message",
        "app_mention",
    ]
    assert slack.chats.from_bot(channel)[0].thread == question.id


@pytest.mark.parametrize("is_direct", [True, False])
async def test_a_reply_can_stand_outside_a_thread(slack, channel, bot, is_direct):
    place = await slack.new_direct() if is_direct else channel
    async with bot.serving(reply_in_thread=is_direct):
        await slack.say(place, "hello")
        await bot.has_said(place, "re: hello")
    assert slack.chats.from_bot(place)[0].thread is None


async def test_in_a_channel_only_what_is_meant_for_the_bot_is_handled(slack, channel, bot):
    async with bot.serving() as host:
        root = (await host.send(f"bot:{channel}", "report")).receipt.primary_id
        await slack.post(channel, "chatter")
        await slack.post(channel, f"typed &lt;@{BOT['user']}&gt;")
        await slack.post(channel, f"{MENTION} has joined", subtype="channel_join")
        await slack.post(channel, "thanks", thread=root)
        await bot.sees(lambda: any(turn.text == "thanks" for turn in bot.turns))
    assert [turn.text for turn in bot.turns] == ["thanks"]
    assert sorted(bot.drops) == ["no_content", "not_addressed", "not_addressed"]


async def test_the_handler_gets_what_the_person_typed(slack, channel, bot):
    async with bot.serving(require_mention=False):
        await slack.post(
            channel,
            "a &lt;b&gt; &amp;lt; <http://example.org|example.org> <https://example.org/?a&amp;b> "
            "<mailto:a@example.org|a@example.org> <https://example.org|docs> <@U0SOMEONE1|name>",
        )
        await bot.sees(lambda: bot.turns)
    assert bot.turns[0].text == (
        "a <b> &lt; example.org https://example.org/?a&b a@example.org "
        "docs (https://example.org) <@U0SOMEONE1>"
    )


async def test_an_edit_is_an_event_and_an_unfurl_is_not(slack, channel, bot):
    async with bot.serving():
        message = await slack.say(channel, "teh")
        await bot.has_said(channel, "re: teh")
        slack.workspace.change(
            message, {"attachments": [{"title": "unfurled", "from_url": "https://example.org"}]}
        )
        await slack.rewrite(message, f"{MENTION} the")
        await bot.has_said(channel, "re: teh", "re: the")
        slack.workspace.change(
            message, {"attachments": [{"is_msg_unfurl": True, "text": "linked"}]}
        )
        slack.workspace.change(message, {"attachments": []})
        await slack.rewrite(message, f"{MENTION} then")
        await bot.has_said(channel, "re: teh", "re: the", "re: then")
    assert [turn.events[0].kind for turn in bot.turns] == ["message", "edit", "edit"]


@pytest.mark.parametrize(
    ("action", "text"),
    [
        ({"type": "static_select", "selected_option": {"value": "tea"}}, "tea"),
        ({"type": "checkboxes", "selected_options": [{"value": "a"}, {"value": "b"}]}, "a\nb"),
        ({"type": "checkboxes", "selected_options": []}, "order"),
        ({"type": "multi_users_select", "selected_users": ["U1", "U2"]}, "U1\nU2"),
        ({"type": "datepicker", "selected_date": "2027-01-31"}, "2027-01-31"),
        ({"type": "datetimepicker", "selected_date_time": 1800000000}, "1800000000"),
        ({"type": "plain_text_input", "value": "typed"}, "typed"),
        ({"type": "button"}, "order"),
    ],
)
async def test_a_native_menu_or_picker_is_a_click(slack, channel, bot, action, text):
    async with bot.serving():
        menu = await slack.post(channel, "Pick", author=BOT)
        await slack.act(menu, action | {"action_id": "order"})
        await bot.has_said(channel, "Pick", f"re: {text}")
    assert bot.turns[0].kind == "click"


async def test_an_attachments_button_is_a_click(slack, channel, bot):
    message = await slack.post(channel, "Pick")
    payload = {
        "type": "interactive_message",
        "user": {"id": "U0PERSON01", "name": "person"},
        "channel": {"id": channel},
        "message_ts": message.id,
        "action_ts": slack.workspace.new_ts(),
        "original_message": message.wire,
        "actions": [{"type": "button", "name": "order", "value": "tea"}],
    }
    async with bot.serving():
        await slack.events.interact(payload)
        await bot.has_said(channel, "re: tea")
    assert bot.turns[0].thread == message.id


async def test_another_bots_failure_notice_is_known_without_its_payload(slack, channel, bot):
    tag = {"event_type": "msglife_failure", "event_payload": {"id": "theirs"}}
    async with bot.serving(allow_bots=True):
        await slack.post(channel, f"{MENTION} oops", author=OTHER_BOT, metadata=tag)
        await slack.post(channel, f"{MENTION} fine", author=OTHER_BOT)
        await bot.has_said(channel, "re: fine")
    assert bot.drops == ["failure_notice"]


async def test_other_bots_are_ignored_by_default(slack, channel, bot):
    async with bot.serving():
        await slack.post(channel, MENTION, author={"bot_id": "B0WEBHOOK1"}, subtype="bot_message")
        await bot.sees(lambda: bot.drops)
    assert (bot.drops, bot.turns) == (["bot"], [])


async def test_a_click_is_a_turn_without_credentials_unless_it_opens_a_link(slack, channel, bot):
    buttons = [Button("Docs", url="https://example.org"), Button("Go", "go")]
    async with bot.serving() as host:
        await host.send(f"bot:{channel}", Message("Pick", buttons=buttons))
        [message] = slack.chats.from_bot(channel)
        for label in ("Docs", "Go", "Go"):
            await slack.click(message, label)
        await bot.has_said(channel, "Pick", "re: go", "re: go")
    assert not bot.turns[0].raw.keys() & {"token", "response_url"}


async def test_an_account_with_no_way_to_receive_still_sends(
    slack, channel, start_host, bot, caplog
):
    async with start_host(slack, handler=bot.answer, app_token="") as host:
        await bot.sees(lambda: "only sends" in caplog.text)
        assert (await host.send(f"bot:{channel}", "hello")).status == "sent"


@pytest.mark.parametrize("place", ["direct", "root", "reply"])
async def test_a_deleted_message_leaves_the_history(slack, channel, bot, place):
    async def recall(turn):
        histories.append([past.text for past in await turn.history(10)])

    async def say(text, thread=None):
        count, message = len(histories), await slack.say(where, text, thread=thread)
        await bot.sees(lambda: len(histories) > count)
        return message

    histories, where = [], await slack.new_direct() if place == "direct" else channel
    async with bot.serving(recall):
        first = await say("first")
        thread = None if place == "direct" else first.id
        second = await say("second", thread)
        slack.workspace.delete(first if place == "root" else second)
        await say("next", thread)
    assert histories[2] == ["second" if place == "root" else "first"]
    assert bot.drops == ["no_content"]


async def test_any_other_event_or_interaction_is_recorded_once(slack, channel, bot):
    reaction = {"type": "reaction_added", "user": "U0PERSON01", "item": {"channel": channel}}
    async with bot.serving():
        for event in (
            reaction,
            reaction,
            {"type": "member_joined_channel", "user": "U0PERSON01", "channel": channel},
            {"type": "channel_rename", "channel": {"id": channel}},
            {"type": "user_change", "user": {"id": "U0PERSON01"}},
        ):
            slack.events.emit(event)
        await slack.events.interact({"type": "shortcut", "user": {"id": "U0PERSON01"}})
        await slack.say(channel, "hello")
        await bot.has_said(channel, "re: hello")
    assert bot.drops == ["no_content"] * 5
