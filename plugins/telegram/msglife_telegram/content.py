"""All that a received message says, as one text."""

import re
from collections.abc import Iterator, Sequence

from msglife_core.sdk import Identity, Json, words

from . import descriptions, entities, rich
from .attachments import media_of
from .kinds import unread_kind

COMMAND = re.compile(r"(?P<command>/\w+)(?P<bot>@\w+)?(?!\S)", re.ASCII)


def text_of(message: Json, bot: Identity | None) -> str:
    """All that the message says, without the words that only address it to the bot."""
    text = _in_words(message)
    if bot:
        text = words.without_mention(text, *mentions_of(bot, message))
    if command := COMMAND.match(text):
        # In a group the command menu writes "/stop@the_bot".
        return command["command"] + text[command.end() :]
    return text


def quoted_by(message: Json) -> str:
    """The passage, task or option that the sender chose, or else all that they answer."""
    original = replied_to(message) or message.get("external_reply", {})
    chosen = []
    match message, original:
        case {"quote": passage}, _:
            chosen = [passage]
        case {"reply_to_checklist_task_id": id}, {"checklist": {"tasks": tasks}}:
            chosen = [task for task in tasks if task["id"] == id]
        case {"reply_to_poll_option_id": id}, {"poll": {"options": options}}:
            chosen = [option for option in options if option["persistent_id"] == id]
        case {"reply_to_story": story}, _:
            original = {"story": story}
    if chosen:
        return str(chosen[0]["text"])
    return _in_words(original) if original else ""


def replied_to(message: Json) -> Json:
    original = message.get("reply_to_message", {})
    # In a topic, a message that answers nothing is given as a reply to the topic's creation.
    return {} if "forum_topic_created" in original else original


def typed_text(message: Json) -> str:
    return message.get("text") or message.get("caption") or rich.in_words(_blocks(message))


def mentions_of(bot: Identity, message: Json) -> Iterator[str]:
    if blocks := _blocks(message):
        return rich.mentions_of(bot, blocks)
    return entities.mentions_of(bot, typed_text(message), _entities(message))


def _in_words(message: Json) -> str:
    typed = entities.in_words(typed_text(message), _entities(message))
    # A message has one kind of content, and most have text.
    described = "" if "text" in message else descriptions.of(message) or _unread(message)
    text = words.join(typed, described, *_extras(message))
    origin = message.get("forward_origin")
    if (origin or _blocks(message)) and not (text or media_of(message)):
        text = words.unsupported("message")
    # A channel's post reaches its discussion group as a forward by that same channel.
    if not origin or message.get("is_automatic_forward"):
        return text
    author = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat")
    name = descriptions.name_of(author) if author else origin.get("sender_user_name")
    return words.forward(text, name)


def _unread(message: Json) -> str:
    is_read = "text" in message or "rich_message" in message or media_of(message)
    kind = None if is_read else unread_kind(message)
    return words.unsupported(kind) if kind else ""


def _extras(message: Json) -> Iterator[str]:
    """What a reader sees around the content."""
    # The sender can delete a link from the text, and keep its preview.
    url = message.get("link_preview_options", {}).get("url")
    if url and not entities.has_link(_entities(message)):
        yield words.link("", url)
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    yield "\n".join(rich.button(button) for row in rows for button in row if "url" in button)
    if "suggested_post_info" in message:
        yield words.note("Suggested as a post")


def _entities(message: Json) -> Sequence[Json]:
    return message.get("entities") or message.get("caption_entities") or ()


def _blocks(message: Json) -> Sequence[Json]:
    return message["rich_message"]["blocks"] if "rich_message" in message else ()
