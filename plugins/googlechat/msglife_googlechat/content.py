"""All that a person sent, as words and attachments."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import quote

from msglife_core.sdk import Json, Media, MediaKind, words

from .interaction import Interaction
from .payloads import VALUE_PARAMETER
from .render import SYNTAX

_CHAT_LINK = re.compile(r"<(?P<url>[A-Za-z][\w+.-]*:[^|<>\s]+)\|(?P<label>[^<>]*)>")
_MARKDOWN_LINK = re.compile(
    r"(?<!\\)\[(?P<label>(?:\\.|[^\\\[\]])*)\]\((?P<url>(?:\\.|[^\\\s()]|\([^\s()]*\))+)\)"
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_PLACEHOLDER = "\N{REPLACEMENT CHARACTER}"
_DRIVE = "https://drive.google.com/open?id="
# Where an add-on is told the function of a card that was made for a plain app.
_FUNCTION_PARAMETER = "__action_method_name__"


def text_of(message: Json) -> str:
    pieces = [words.without_mention(_words(message), _mention_of_app(message))]
    pieces += _drive_files(message.get("attachment"))
    if message.get("cardsV2") or message.get("cards"):
        pieces.append(message.get("fallbackText") or words.unsupported("card"))
    if (forwarded := _forwarded(message)) is not None:
        text = words.join(_words(forwarded), *_drive_files(forwarded.get("attachments")))
        pieces.append(words.forward(text, forwarded.get("sender")))
    return words.join(*pieces)


def media_of(message: Json) -> tuple[Media, ...]:
    forwarded = _forwarded(message) or {}
    attachments = [*message.get("attachment", ()), *forwarded.get("attachments", ())]
    files = [_upload(item) for item in attachments if _resource_of(item)]
    gifs = [
        Media({"url": gif["uri"]}, "animation.gif", MediaKind.PHOTO, "image/gif", id=gif["uri"])
        for gif in message.get("attachedGifs", ())
    ]
    return (*files, *gifs)


def quotation_in(message: Json) -> tuple[str | None, str]:
    """The id and the words of the message that this one answers."""
    quoted = message.get("quotedMessageMetadata")
    if not quoted or _forwarded(message) is not None:
        return None, ""
    return quoted.get("name"), quoted.get("quotedMessageSnapshot", {}).get("text", "")


def click_of(event: Interaction) -> str:
    """The value of a `Button`. For a native card, its function, parameters and inputs."""
    action, parameters = event.details.get("action") or {}, event.parameters
    if VALUE_PARAMETER in parameters:
        return str(parameters[VALUE_PARAMETER])
    function = (
        parameters.pop(_FUNCTION_PARAMETER, None)
        or event.common.get("invokedFunction")
        or action.get("actionMethodName")
    )
    inputs = event.common.get("formInputs") or {}
    lines = [
        *([function] if function else []),
        *(words.note(name, value) for name, value in parameters.items()),
        *(words.note(name, *_entered(value)) for name, value in inputs.items()),
    ]
    return "\n".join(lines) or words.note("Click")


def apps_mentioned(message: Json) -> list[Json]:
    """The annotation of each mention of an app."""
    return [
        annotation
        for annotation in message.get("annotations", ())
        if annotation.get("userMention", {}).get("user", {}).get("type") == "BOT"
    ]


def _mention_of_app(message: Json) -> str | None:
    """An event does not say which app it is for, so of several none is taken for this one."""
    apps = [mention["userMention"]["user"] for mention in apps_mentioned(message)]
    if len({app.get("name") for app in apps}) == 1 and (name := apps[0].get("displayName")):
        return f"@{name}"
    return None


def _words(message: Json) -> str:
    text = _with_link_targets(message)
    for annotation in message.get("annotations", ()):
        match annotation:
            case {"richLinkMetadata": {"uri": str(uri)}} if uri not in text:
                text = _with_chip(text, uri)
            case {"customEmojiMetadata": {"customEmoji": emoji}}:
                name = emoji.get("emojiName") or words.unsupported("custom emoji")
                if _PLACEHOLDER in text or name not in text:
                    text = _with_chip(text, name)
    return text


def _with_chip(text: str, chip: str) -> str:
    return text.replace(_PLACEHOLDER, chip, 1) if _PLACEHOLDER in text else words.join(text, chip)


def _with_link_targets(message: Json) -> str:
    """`text` has only a link's label, and `formattedText` has markup that nobody typed."""
    text: str = message.get("text", "")
    formatted = message.get("formattedText", "")
    is_markdown = message.get("markupSyntax") == SYNTAX
    done, rest, unplaced, position = "", text, [], 0
    for link in (_MARKDOWN_LINK if is_markdown else _CHAT_LINK).finditer(formatted):
        found = formatted[position : link.start()], link["label"], link["url"]
        before, label, url = (_ESCAPE.sub(r"\1", s) if is_markdown else s for s in found)
        if link[0] in text:
            continue
        position = link.end()
        label = label if label in rest else label.strip("*_~`")
        # The same words may also stand before the link.
        pieces = rest.split(label, before.count(label) + 1) if label else [rest]
        if len(pieces) > 1:
            done += label.join(pieces[:-1]) + words.link(label, url)
            rest = pieces[-1]
        else:
            unplaced.append(words.link(label, url))
    return words.join(done + rest, *unplaced)


def _forwarded(message: Json) -> Json:
    match message.get("quotedMessageMetadata"):
        case {"quoteType": "FORWARD"} as quoted:
            return quoted.get("quotedMessageSnapshot", {})
    return None


def _resource_of(attachment: Json) -> Json:
    return attachment.get("attachmentDataRef", {}).get("resourceName")


def _upload(attachment: Json) -> Media:
    media_type = attachment.get("contentType") or "application/octet-stream"
    resource = _resource_of(attachment)
    name, id = attachment.get("contentName", ""), attachment.get("name") or resource
    return Media({"resource": resource}, name, MediaKind.of(media_type), media_type, id=id)


def _drive_files(attachments: Json) -> Iterator[str]:
    """An app may download only what was uploaded to Chat, so the rest is named."""
    for attachment in attachments or ():
        name = attachment.get("contentName")
        if _resource_of(attachment):
            continue
        if id := attachment.get("driveDataRef", {}).get("driveFileId"):
            yield words.note("Drive file", name, _DRIVE + quote(id))
        else:
            yield words.unsupported(name or "attachment")


def _entered(value: Json) -> list[object]:
    match value:
        case {"stringInputs": strings}:
            return list(strings.get("value", ()))
        case {"dateInput": {"msSinceEpoch": milliseconds}}:
            return [datetime.fromtimestamp(float(milliseconds) / 1000, UTC).date()]
        case {"dateTimeInput": {"msSinceEpoch": milliseconds}}:
            return [datetime.fromtimestamp(float(milliseconds) / 1000, UTC).isoformat()]
        case {"timeInput": time}:
            return [f"{int(time.get('hours', 0)):02}:{int(time.get('minutes', 0)):02}"]
    return []
