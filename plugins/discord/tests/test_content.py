"""All that a person sends reaches the handler, or is dropped with a reason."""

import ast
from pathlib import Path

import discord
import pytest

from msglife_core.sdk import DropReason, MediaKind
from msglife_discord import content, downloads
from msglife_discord.settings import API_URL

CARD = 1 << 15
POLL = {
    "question": {"text": "Lunch?"},
    "answers": [{"poll_media": {"text": "Pizza"}}, {"poll_media": {"text": "Sushi"}}],
}
ALERT = {
    "title": "Disk full",
    "url": "https://example.org/7",
    "description": "On *db1*",
    "fields": [{"name": "Free", "value": "0 B"}],
    "footer": {"text": "Monitor"},
}


@pytest.fixture
def direct(simulator):
    return simulator.direct_conversation


@pytest.fixture
def publish(simulator, direct):
    """Dispatches a direct message that has these fields, whether or not it could be posted."""

    def publish(**fields):
        usual = {"id": simulator.guild.new_id(), "type": 0, "author": simulator.guild.person}
        place = simulator.messages.place(simulator.channel(direct))
        simulator.gateway.publish("MESSAGE_CREATE", usual | place | fields)

    return publish


@pytest.fixture
def files_of(serve, simulator, direct, clock):
    """Has the person send this, and gives the turn's text and its files, read two days later."""

    async def files_of(text, **form):
        async def read(turn):
            clock.skew(2 * 86_400)
            seen.append((turn.text, [(f.name, f.kind, await f.read()) for f in turn.attachments]))

        seen = []
        async with serve(read):
            await simulator.say(direct, text, **form)
            await clock.until(lambda: seen, within=60)
        return seen[0]

    return files_of


def forward_of(message):
    return {"type": 1, "channel_id": message.wire["channel_id"], "message_id": message.id}


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"poll": POLL}, "[Poll: Lunch?]\n- Pizza\n- Sushi"),
        (
            {"poll": POLL | {"answers": [{"poll_media": {"emoji": {"name": "🍕"}}}]}},
            "[Poll: Lunch?]\n- 🍕",
        ),
        (
            {"embeds": [ALERT]},
            "[Embed: Disk full (https://example.org/7)]\nOn *db1*\nFree: 0 B\nMonitor",
        ),
        (
            {"embeds": [{"type": "gifv", "url": "https://example.org/cat"}]},
            "[Embed: https://example.org/cat]",
        ),
        (
            {"content": "Look", "sticker_items": [{"id": "1", "name": "Wave", "format_type": 3}]},
            "Look\n\n[Sticker: Wave]",
        ),
        (
            {"activity": {"type": 1}, "application": {"name": "Chess"}},
            "[Activity invitation: Chess]",
        ),
        ({"shared_client_theme": {"colors": ["5865F2"]}}, "[Not shown: theme]"),
        ({"components": [{"type": 999}]}, "[Not shown: component]"),
    ],
    ids=["poll", "emoji poll", "embed", "bare embed", "Lottie", "activity", "theme", "unknown"],
)
async def test_content_is_put_into_words(heard, publish, fields, text):
    async with heard(1) as turns:
        publish(**fields)
    assert [(turn.text, len(turn.attachments)) for turn in turns] == [(text, 0)]


async def test_a_forward_is_marked_and_brings_its_files(simulator, channel, files_of):
    files = [("plan.pdf", b"plan")]
    original = await simulator.say(channel, "Friday\n/stop", mention=False, files=files)
    assert await files_of("", message_reference=forward_of(original)) == (
        "[Forwarded]\n> Friday\n> /stop",
        [("plan.pdf", MediaKind.FILE, b"plan")],
    )


async def test_a_forwarded_embed_is_marked_too_and_answers_nothing(
    heard, simulator, channel, direct
):
    original = await simulator.say(channel, "", mention=False, embeds=[{"description": "Down"}])
    async with heard(1) as turns:
        await simulator.say(direct, "", message_reference=forward_of(original))
    assert (turns[0].text, turns[0].events[0].reply_to) == ("[Forwarded]\n> [Embed]\n> Down", None)


@pytest.mark.parametrize(("format_type", "name"), [(1, "sticker.png"), (4, "sticker.gif")])
async def test_a_sticker_brings_its_picture(simulator, files_of, format_type, name):
    sticker = simulator.cdn.new_sticker("Sleepy Otter", b"zzz", format_type)
    assert await files_of("", sticker_ids=[sticker]) == (
        "[Sticker: Sleepy Otter]",
        [(name, MediaKind.PHOTO, b"zzz")],
    )


async def test_a_card_gives_its_words_and_uploads(files_of):
    docs = {"type": 2, "style": 5, "label": "Docs", "url": "https://example.org"}
    menu = {"type": 3, "custom_id": "m", "options": [{"label": "A"}, {"label": "B"}]}
    inside = [
        {"type": 9, "components": [{"type": 10, "content": "# Report"}], "accessory": docs},
        {"type": 14},
        {"type": 12, "items": [{"media": {"url": "attachment://a.png"}, "description": "Sales"}]},
        {"type": 13, "file": {"url": "attachment://b.csv"}},
        {"type": 1, "components": [menu]},
    ]
    card = {"content": None, "flags": CARD, "components": [{"type": 17, "components": inside}]}
    assert await files_of("", files=[("a.png", b"a"), ("b.csv", b"b")], **card) == (
        "# Report\n\n[Button: Docs (https://example.org)]\n\n[Media: Sales]\n\n[Menu: A, B]",
        [("a.png", MediaKind.PHOTO, b"a"), ("b.csv", MediaKind.FILE, b"b")],
    )


async def test_a_picture_is_read_from_discords_copy_and_never_from_the_senders_url(
    simulator, files_of
):
    copy = simulator.cdn.signed(simulator.cdn.keep("chart.png", b"copy"))["url"]
    chosen = f"{simulator.url}/chosen.png"
    embed = {"thumbnail": {"url": chosen}, "image": {"url": chosen, "proxy_url": copy}}
    _, (media,) = content.read({"embeds": [embed]})
    assert media.ref["url"] == copy
    del embed["image"]
    assert await files_of("", embeds=[embed]) == (f"[Embed]\n\n[Media: {chosen}]", [])


@pytest.mark.parametrize(
    ("is_bot", "embed", "is_kept"),
    [
        (False, {"type": "article", "url": "https://example.org/a"}, False),
        (False, {"type": "rich", "url": "https://example.com/moved"}, False),
        (True, {"type": "rich", "url": "https://example.org/a"}, False),
        (True, {"type": "rich", "url": "https://example.org/own"}, True),
        (True, {"type": "rich"}, True),
    ],
)
async def test_a_link_preview_is_left_out(heard, simulator, publish, is_bot, embed, is_kept):
    author = simulator.guild.new_user("author", bot=is_bot)
    async with heard(1, allow_bots=True) as turns:
        publish(content="https://example.org/a", embeds=[embed | {"title": "T"}], author=author)
    assert (turns[0].text != "https://example.org/a") == is_kept


async def test_a_reply_brings_the_words_that_it_answers(heard, simulator, channel):
    async with heard(1) as turns:
        original = await simulator.say(channel, "Ship it", mention=False)
        await simulator.say(channel, "agreed?", message_reference={"message_id": original.id})
    assert (turns[0].text, turns[0].quoted) == ("agreed?", "Ship it")


async def test_a_reply_to_a_deleted_message_quotes_nothing(heard, publish):
    async with heard(1) as turns:
        reply = {"type": 19, "message_reference": {"message_id": "1"}, "referenced_message": None}
        publish(content="why?", **reply)
    assert (turns[0].text, turns[0].quoted) == ("why?", "")


async def test_a_leading_mention_of_the_bots_role_is_cut(heard, simulator, channel):
    simulator.gateway.allows_message_content = True
    async with heard(1, message_content=True) as turns:
        await simulator.say(channel, f"<@&{simulator.guild.bot_role}> /stop", mention=False)
    assert turns[0].text == "/stop"


async def test_each_type_of_message_is_a_turn_or_a_drop(heard, publish, witness):
    def is_notice(kind):
        message = discord.Message.__new__(discord.Message)
        message.type = kind
        # These two only repeat another message.
        return message.is_system() or kind.name in ("thread_starter_message", "poll_result")

    written = [kind.name for kind in discord.MessageType if not is_notice(kind)]
    async with heard(len(written)) as turns:
        publish(type=999, content="of a type that is yet to come")
        for kind in reversed(discord.MessageType):
            publish(type=kind.value, content=kind.name)
    assert [turn.text for turn in reversed(turns)] == written
    notices = len(discord.MessageType) - len(written) + 1
    assert [reason for _, reason in witness.dropped] == [DropReason.NO_CONTENT] * notices


async def test_each_type_of_interaction_is_a_turn_or_a_drop(heard, simulator, witness):
    async with heard(2) as turns:
        for kind in sorted(discord.InteractionType, key=lambda kind: kind.name == "component"):
            interaction = {
                "id": simulator.guild.new_id(),
                "type": kind.value,
                "token": "its-token",
                "user": simulator.guild.person,
                "data": {"custom_id": kind.name, "name": kind.name},
                "message": {"id": "1"},
            }
            simulator.gateway.publish("INTERACTION_CREATE", interaction)
    assert [turn.text for turn in turns] == ["/application_command", "component"]
    others = len(discord.InteractionType) - 2
    assert witness.dropped == [("INTERACTION_CREATE", DropReason.NO_CONTENT)] * others
    assert sum("callback" in request.route for request in simulator.requests) == 2


def is_read(component_type):
    item = {"url": "attachment://a.png"}
    component = {"type": component_type, "content": "a", "media": item, "file": item}
    return "Not shown" not in content.read({"components": [component]})[0]


def test_each_component_of_a_message_is_read():
    in_forms_only = {
        "text_input",
        "label",
        "file_upload",
        "radio_group",
        "checkbox_group",
        "checkbox",
    }
    assert {kind.name for kind in discord.ComponentType if not is_read(kind.value)} == in_forms_only


@pytest.mark.parametrize("kind", [*discord.StickerFormatType], ids=str)
async def test_each_stickers_picture_is_where_discord_py_has_it(kind):
    sticker = {"id": "1", "name": "Wave", "format_type": kind.value}
    _, media = content.read({"sticker_items": [sticker]})
    links = [await downloads.link_for(each.ref, None, API_URL) for each in media]
    theirs = discord.StickerItem(state=None, data=sticker).url
    assert links == ([] if kind.name == "lottie" else [theirs])


@pytest.fixture(params=["discord.py", "OpenAPI"])
def message_fields(request):
    if request.param == "OpenAPI":
        schemas = request.getfixturevalue("openapi")["components"]["schemas"]
        return set(schemas["MessageResponse"]["properties"])
    # The module is for type checkers, and cannot be imported.
    source = Path(discord.__file__).with_name("types").joinpath("message.py").read_bytes()
    (message,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == "Message")
    return {field.target.id for field in message.body}


def test_each_field_of_a_message_is_read_or_says_nothing(message_fields):
    read = {
        *("content", "attachments", "embeds", "components", "sticker_items", "poll", "activity"),
        *("application", "shared_client_theme", "message_snapshots", "referenced_message"),
    }
    of_notices = {"call", "role_subscription_data", "purchase_notification"}
    about_the_message = {
        *("id", "type", "flags", "channel_id", "author", "timestamp", "edited_timestamp", "nonce"),
        *("mentions", "mention_roles", "mention_everyone", "mention_channels", "resolved", "tts"),
        *("application_id", "webhook_id", "interaction", "interaction_metadata", "lobby_member"),
        *("message_reference", "thread", "position", "pinned", "reactions", "member"),
    }
    # `stickers` is the old form of `sticker_items`.
    assert message_fields - read - of_notices - about_the_message <= {"stickers"}
    assert "content" in message_fields
