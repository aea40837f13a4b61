"""What a reader makes of a message's `text` and `blocks`, and which of them Slack refuses."""

import json
import re
from collections.abc import Mapping

from attrs import Factory, define

from msglife_core.sdk import Button, Json

_TAG = re.compile(r"<([@!#][^<>]+)>")
_LINK = re.compile(r"<([a-z]+:[^<>|]+)(?:\|([^<>]*))?>")
_FORMATTING = re.compile(r"(?<!\w)([*_~`])(\S(?:.*?\S)?)\1(?!\w)")
_BARE_NAME = re.compile(r"(?<!\w)@(?:here|channel|everyone)\b")
_CONTAINERS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_OPAQUE_BLOCKS = ("divider", "image", "context", "header", "markdown")
_MENTIONS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}
_STYLES = {"bold", "italic", "strike", "code"}


class Refusal(Exception):
    """Becomes `{"ok": false, "error": code}`."""

    def __init__(self, code: str, **details: Json) -> None:
        self.body = {"ok": False, "error": code, **details}


@define
class Content:
    """What a reader sees of a message's text and blocks."""

    text: str = ""
    mentioned: set[str] = Factory(set)
    buttons: list[Button] = Factory(list)

    @property
    def pinged(self) -> bool:
        return bool(self.mentioned)


def is_true(value: Json) -> bool:
    return value in (True, "true", "True", "1")


def read(arguments: Mapping[str, Json], *, default_parse: str = "none") -> Content:
    text, blocks = arguments.get("text") or "", arguments.get("blocks")
    finds_names = (
        is_true(arguments.get("link_names")) or arguments.get("parse", default_parse) != "none"
    )
    content = Content()
    # Beside blocks the text is not shown, but it still notifies.
    shown = _mrkdwn(text, content, finds_names, is_true(arguments.get("mrkdwn", True)))
    if blocks:
        if len(json.dumps(blocks, ensure_ascii=False)) > 13_000:
            raise Refusal("msg_blocks_too_long")
        try:
            _require(len(blocks) <= 50, "no more than 50 items allowed")
            shown = "\n".join(filter(None, [_block(block, content) for block in blocks]))
        except (KeyError, TypeError) as error:
            _require(False, f"missing or invalid field: {error}")
    content.text = shown
    return content


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise Refusal("invalid_blocks", response_metadata={"messages": [f"[ERROR] {complaint}"]})


def _mrkdwn(text: str, content: Content, finds_names: bool, formats: bool = True) -> str:
    tags = (tag.partition("|")[0] for tag in _TAG.findall(text) if tag[0] != "#")
    content.mentioned.update(tag.removeprefix("@") for tag in tags)
    content.mentioned.update(_BARE_NAME.findall(text) if finds_names else ())
    text = _LINK.sub(lambda link: link[2] or link[1], _TAG.sub(r"\1", text))
    text = _FORMATTING.sub(r"\2", text) if formats else text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _block(block: Json, content: Content) -> str:
    match block["type"]:
        case "rich_text":
            _require(block["elements"], "must provide at least 1 items")
            return "\n".join(_container(container, content) for container in block["elements"])
        case "section":
            text = block["text"]
            _require(0 < len(text["text"]) <= 3000, "must be less than 3001 characters")
            if text["type"] == "plain_text":
                return str(text["text"])
            return _mrkdwn(text["text"], content, finds_names=not text.get("verbatim"))
        case "actions":
            ids = [element["action_id"] for element in block["elements"]]
            _require(0 < len(ids) <= 25, "must have from 1 to 25 items")
            _require(len(set(ids)) == len(ids), "action_id already exists")
            content.buttons += (_button(e) for e in block["elements"] if e["type"] == "button")
        case other:
            _require(other in _OPAQUE_BLOCKS, f"unsupported type: {other}")
    return ""


def _button(element: Json) -> Button:
    label, value = element["text"]["text"], element.get("value", "")
    _require(element["text"]["type"] == "plain_text", "must be a valid enum value")
    _require(0 < len(label) <= 75 and len(value) <= 2000, "a button's text or value is too long")
    return Button(label, value, element.get("url"))


def _container(container: Json, content: Content) -> str:
    _require(container["type"] in _CONTAINERS, f"unsupported type: {container['type']}")
    _require(container["elements"], "must provide at least 1 items")
    return "".join(_element(element, content) for element in container["elements"])


def _element(element: Json, content: Content) -> str:
    _require(set(element.get("style", ())) <= _STYLES, "invalid additional property")
    _require(element.get("text") != "", "must be more than 0 characters")
    match element["type"]:
        case "text":
            return str(element["text"])
        case "link":
            _require(re.fullmatch(r"[a-z]+:\S{1,3000}", element["url"]), "invalid url")
            return str(element.get("text", element["url"]))
        case "emoji":
            _require("style" not in element, "invalid additional property: style")
            return _emoji(element["name"], element.get("skin_tone"))
        case "channel":
            return f"#{element['channel_id']}"
        case kind:
            content.mentioned.add(element[_MENTIONS[kind]])
            return f"@{element[_MENTIONS[kind]]}"


def _emoji(name: str, tone: int | None) -> str:
    """An emoji of the workspace's own has no character, so it reads as its short code."""
    from emoji_data_python import emoji_short_names  # type: ignore[import-untyped]

    emoji = emoji_short_names.get(name.replace("-", "_"))
    shown = str(emoji.char) if emoji else f":{name}:"
    return shown + _emoji(f"skin-tone-{tone}", None) if tone else shown
