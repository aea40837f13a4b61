"""What a reader sees of an activity that the bot sent."""

import base64
import json
import re
from html import unescape
from html.parser import HTMLParser

from attrs import Factory, define

from msglife_core.sdk import Button, Json, utf16_length

_MAX_BYTES = 100_000
_MAX_PICTURE_BYTES = 1024 * 1024
_CARD = "application/vnd.microsoft.card.adaptive"
_TAGS = {"a", "at", "b", "blockquote", "br", "code", "i", "pre", "s"}
_BLOCKS = ("blockquote", "pre")
_NBSP = "\N{NO-BREAK SPACE}"


class Refused(Exception):
    """Its arguments are the status, the code and the message of Teams' answer."""


@define
class View:
    """One message."""

    text: str = ""
    mentioned: set[str] = Factory(set)
    files: list[tuple[str, bytes]] = Factory(list)
    buttons: list[Button] = Factory(list)


def views_of(activity: Json) -> list[View]:
    """Teams posts the text and each attachment as a message of its own."""
    wire = re.sub(r'"data:image/[^"]*"', '""', json.dumps(activity, ensure_ascii=False))
    if 2 * utf16_length(wire) > _MAX_BYTES:
        raise Refused(413, "MessageSizeTooBig", "Message size too large.")
    views = [_text(activity)] if activity.get("text") else []
    for attachment in activity.get("attachments", ()):
        if attachment["contentType"] == _CARD:
            views.append(_card(attachment["content"]))
        else:
            views.append(View(files=[("", _picture(attachment["contentUrl"]))]))
    if not views:
        raise Refused(400, "BadSyntax", "Activity must have text or attachments")
    return views


class _Html(HTMLParser):
    """Lays text out as a browser does."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._is_in_pre = self._is_at_edge = self._is_in_line = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag not in _TAGS:
            raise Refused(400, "BadSyntax", "The text has a tag that is not supported")
        self._is_in_pre |= tag == "pre"
        if tag == "br":
            self._put("")
            self.text += "\n"
        elif tag in _BLOCKS:
            self._is_at_edge = self._is_in_line

    def handle_endtag(self, tag: str) -> None:
        self._is_in_pre &= tag != "pre"
        self._is_at_edge |= tag in _BLOCKS

    def handle_data(self, data: str) -> None:
        if not self._is_in_pre:
            data = re.sub("[ \n]+", " ", data)
            if self._is_at_edge or self.text[-1:] in ("", "\n", " "):
                data = data.lstrip(" ")
        self._put(data)

    def _put(self, text: str) -> None:
        self.text += "\n" + text if self._is_at_edge else text
        self._is_at_edge, self._is_in_line = False, True


def _text(activity: Json) -> View:
    text = activity["text"]
    mentioned = _mentioned(text, activity.get("entities", ()))
    if activity.get("textFormat") != "xml":
        return View(text, mentioned)
    html = _Html()
    html.feed(text)
    html.close()
    return View(html.text.replace(_NBSP, " "), mentioned)


def _card(card: Json) -> View:
    view, lines = View(), []
    mentions = card.get("msteams", {}).get("entities", ())
    tags = {mention["text"]: mention["mentioned"]["id"] for mention in mentions}
    for element in card["body"]:
        match element["type"]:
            case "TextBlock":
                lines.append(element["text"])
            case "RichTextBlock":
                runs = [run["text"] for run in element["inlines"]]
                view.mentioned |= {tags[run] for run in runs if run in tags}
                line = "".join(unescape(run[4:-5]) if run in tags else run for run in runs)
                lines.append("" if line == _NBSP else line.replace(_NBSP, " "))
            case "Image":
                view.files.append(("", _picture(element["url"])))
            case "ActionSet":
                view.buttons += (
                    Button(action["title"], json.dumps(action.get("data")), action.get("url"))
                    for action in element["actions"]
                )
    view.text = "\n".join(lines)
    return view


def _mentioned(text: str, entities: Json) -> set[str]:
    mentions = [entity for entity in entities if entity["type"] == "mention"]
    if not all(mention["text"] in text for mention in mentions):
        raise Refused(400, "BadSyntax", "Mention text not found in the message's text")
    return {mention["mentioned"]["id"] for mention in mentions}


def _picture(url: str) -> bytes:
    content = base64.b64decode(url.partition(";base64,")[2])
    if not url.startswith("data:image/") or len(content) > _MAX_PICTURE_BYTES:
        raise Refused(400, "BadArgument", "Unknown attachment type")
    return content
