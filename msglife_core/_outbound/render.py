"""From a caller's messages to parts. Whatever a channel cannot do is refused here, unstored."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from .._model.errors import EmptyMessage, InvalidMessage
from .._model.jsontype import Json
from .._model.message import MAX_TEXT_LENGTH, Button, Markdown, Message, Poll
from .._model.part import File, Operation, Part
from .._model.profile import Capability
from .._model.richtext import RichText
from .._model.sender import Sender
from .._model.storable import DEEPEST_NESTING, check_depth
from .._model.value import value
from .._plugins.account import Account
from .._rules.capabilities import in_words, needs
from .._text.clean import clean, is_blank
from .._text.markdown import parse
from .._text.mentions import opens_with_block, with_mentions
from .layout import PARAGRAPH_BREAK, lay_out, quoting


@value
class Envelope:
    """Where a reply goes, as its event said, and what the reply pipeline adds."""

    thread: str | None = None
    reply_to: str | None = None
    route: Json = None
    callback: str | None = None
    prefix: str = ""
    origin: str | None = None
    only_for: str | None = None


NO_ENVELOPE = Envelope()


def source_of(message: Message) -> str:
    """The text as written. A stream must have been read into it by now."""
    source = message.text.source if isinstance(message.text, Markdown) else message.text
    if not isinstance(source, str):
        raise InvalidMessage("An observer's replacement cannot be a stream.")
    return source


def check_length(characters: int) -> None:
    if characters > MAX_TEXT_LENGTH:
        raise InvalidMessage(
            f"The text is longer than {MAX_TEXT_LENGTH:,} characters; send it as a file."
        )


def require(account: Account, conversation: str, needed: set[Capability]) -> set[Capability]:
    """Refuse what the conversation cannot do, and return what it only has a fallback for."""
    lacking = needed - account.channel.capabilities_in(conversation)
    if refused := lacking - account.channel.profile.fallbacks:
        raise InvalidMessage(f"{account.name}:{conversation} does not support {in_words(refused)}.")
    return lacking


def render(
    account: Account,
    conversation: str,
    payloads: Sequence[tuple[Message, tuple[File, ...]]],
    envelope: Envelope,
    *,
    room_for_mark: bool,
    editing: str | None = None,
) -> tuple[Part, ...]:
    parts: list[Part] = []
    for message, files in payloads:
        whole = _whole(account, conversation, message, files, envelope, is_first=not parts)
        if whole is None:
            continue
        if editing:
            whole = evolve(whole, operation=Operation.EDIT, target=editing)
        parts += lay_out(whole, account.channel, room_for_mark=room_for_mark)
    if payloads and not parts:
        raise EmptyMessage
    for serial, part in enumerate(parts):
        account.channel.validate(part, conversation)
        if serial:
            parts[serial] = evolve(part, serial=serial)
    return tuple(parts)


def _whole(
    account: Account,
    conversation: str,
    message: Message,
    files: tuple[File, ...],
    envelope: Envelope,
    *,
    is_first: bool,
) -> Part | None:
    """The message as one part, however large. None if it is empty."""
    degraded = require(account, conversation, needs(message))
    if envelope.only_for and require(account, conversation, {Capability.PRIVATE_REPLY}):
        raise InvalidMessage("A reply that is meant for one person has no fallback.")
    text = _parsed(message)
    is_native = message.native and account.channel.profile.native_alone
    if not (text or files or message.poll or is_native):
        if message.buttons:
            raise InvalidMessage("Buttons need some text, or an attachment, to stand under.")
        return None
    if isinstance(message.mentions, tuple):
        text = _mentioning(account, conversation, message.mentions, text)
    if envelope.prefix and is_first and text:
        text = _prefixed(envelope.prefix, text)

    reply_to = message.reply_to or (envelope.reply_to if is_first else None)
    if reply_to and Capability.REPLY_TO in degraded:
        reply_to = None
    quote = clean(message.quote) if message.quote else None
    if quote and (Capability.NATIVE_QUOTE in degraded or not reply_to):
        text, quote = quoting(quote, text), None
    poll = _clean_poll(message.poll) if message.poll else None
    if poll and Capability.POLL in degraded:
        text, poll = _followed_by(text, poll.question, *_numbered(poll.options)), None
    buttons = _clean_buttons(message.buttons) if message.buttons else ()
    if buttons and Capability.BUTTONS in degraded:
        labels = [f"{b.label}: {b.url}" if b.url else b.label for row in buttons for b in row]
        text, buttons = _followed_by(text, *_numbered(labels)), ()

    return Part(
        # The words of a notice are msglife's, and other bots know it by them.
        text=text if envelope.origin else account.channel.decorate(text, message, conversation),
        files=files,
        poll=poll,
        buttons=buttons,
        reply_to=reply_to,
        quote=quote,
        thread=message.thread or envelope.thread,
        silent=message.silent and Capability.SILENT not in degraded,
        mentions=message.mentions is True,
        native=_storable(message.native) if message.native else {},
        route=envelope.route,
        only_for=envelope.only_for,
        callback=envelope.callback,
        origin=envelope.origin,
    )


def _parsed(message: Message) -> RichText:
    source = source_of(message)
    check_length(len(source))
    text = parse(source) if isinstance(message.text, Markdown) else RichText(clean(source))
    # An invisible character is the way to send buttons with no words above them.
    is_empty = text.text.isspace() if message.buttons else is_blank(text.text)
    return RichText() if is_empty else text


def _prefixed(prefix: str, text: RichText) -> RichText:
    return RichText(f"{prefix.rstrip()}\n" if opens_with_block(text) else prefix) + text


def _mentioning(
    account: Account, conversation: str, people: Sequence[Sender], text: RichText
) -> RichText:
    channel, spellings = account.channel, {}
    for person in people:
        id, name = channel.resolve_sender(person.id), " ".join(clean(person.name).split())
        spellings[id] = clean(channel.mention(Sender(id, "" if is_blank(name) else name)))
    marks = Capability.MENTION in channel.capabilities_in(conversation)
    return with_mentions(text, spellings.items(), marks=marks)


def _followed_by(text: RichText, *lines: str) -> RichText:
    more = RichText("\n".join(lines))
    return text + PARAGRAPH_BREAK + more if text else more


def _numbered(choices: Sequence[str]) -> list[str]:
    return [f"{number}. {choice}" for number, choice in enumerate(choices, start=1)]


def _clean_poll(poll: Poll) -> Poll:
    if not poll.options or not all(text.strip() for text in (poll.question, *poll.options)):
        raise InvalidMessage("A poll needs a question and options, none of them empty.")
    return Poll(clean(poll.question), map(clean, poll.options), poll.multiple)


def _clean_buttons(rows: Sequence[Sequence[Button]]) -> tuple[tuple[Button, ...], ...]:
    if not all(row and all(button.label.strip() for button in row) for row in rows):
        raise InvalidMessage("Each button needs a label, and each row a button.")
    return tuple(tuple(Button(clean(b.label), clean(b.value), b.url) for b in row) for row in rows)


def _storable(native: Mapping[str, Json]) -> dict[str, Json]:
    try:
        plain = dict(json.loads(json.dumps(dict(native), default=_as_json)))
        check_depth([plain])
    except RecursionError:
        why = f"Native options cannot be nested more than {DEEPEST_NESTING} deep."
        raise InvalidMessage(why) from None
    except (TypeError, ValueError) as error:
        raise InvalidMessage(f"Native options are stored, so must be JSON: {error}.") from None
    return plain


def _as_json(given: Any) -> Json:
    """A bot framework's own keyboard or embed, as the framework would send it."""
    if hasattr(given, "model_dump"):
        return given.model_dump(mode="json", exclude_none=True, by_alias=True)
    if hasattr(given, "to_dict"):
        return given.to_dict()
    raise TypeError(f"{type(given).__name__} is not")
