"""What a person sent, as text, quoted words and attachments."""

import hashlib
import mimetypes
import re
from collections.abc import Callable, Iterator
from html import unescape

from attrs import frozen

from msglife_core.sdk import Json, Media, MediaKind, parse_json, words

from .html_text import HtmlText, Quote

RefMaker = Callable[[str], Json]
"""Gives the `Media.ref` for a URL."""

_FILE = "application/vnd.microsoft.teams.file.download.info"
_CARD = "application/vnd.microsoft.card."
_QUOTE_PLACEHOLDER = re.compile(r'<quoted messageId="[^"<>]*" ?/>')
_WORDS_IN_A_CARD = ("title", "subtitle", "text", "value", "codeSnippet", "altText", "url")


@frozen
class Content:
    """All that a message holds."""

    text: str
    answers: Quote | None
    media: tuple[Media, ...]


def content_of(activity: Json, ref_to: RefMaker) -> Content:
    attachments = activity.get("attachments") or ()
    html = HtmlText("".join(a.get("content") or "" for a in attachments if _is_html(a)))
    typed = html.text or ("" if html.quotes else _without_tags(activity))
    names = [f"@{_name_in(mention)}" for mention in mentions_of_bot(activity)]
    # A name of several words may come as a mention for each.
    typed = words.without_mention(typed, " ".join(names), *names)

    notes, media, formats = [], [], iter(html.pictures)
    for attachment in attachments:
        if _is_html(attachment) or attachment.get("contentUrl") in html.emoji_urls:
            continue
        if found := _media(attachment, formats, ref_to):
            media.append(found)
        else:
            notes.append(_described(attachment))
    notes += [words.unsupported("picture") for _ in formats]

    quotes = _quotes(activity, html)
    others = (words.quote(quote.text, quote.author) for quote in quotes[1:])
    return Content(words.join(typed, *others, *notes), next(iter(quotes), None), tuple(media))


def mentions_of_bot(activity: Json) -> list[Json]:
    bot = activity["recipient"]["id"]
    return [m for m in _entities(activity, "mention") if m["mentioned"].get("id") == bot]


def quotes_bot(activity: Json) -> bool:
    senders = [e["quotedReply"].get("senderId") for e in _entities(activity, "quotedReply")]
    return activity["recipient"]["id"] in senders


def _entities(activity: Json, kind: str) -> list[Json]:
    return [entity for entity in activity.get("entities") or () if entity.get("type") == kind]


def _is_html(attachment: Json) -> bool:
    return bool(attachment.get("contentType") == "text/html" and not attachment.get("contentUrl"))


def _name_in(mention: Json) -> str:
    tagged = mention.get("text") or mention["mentioned"].get("name") or ""
    return unescape(re.sub("</?at[^<>]*>", "", tagged))


def _without_tags(activity: Json) -> str:
    """For a message with no HTML. Only a tag that an entity accounts for is not typed text."""
    text: str = activity.get("text") or ""
    for mention in _entities(activity, "mention"):
        if tag := mention.get("text"):
            text = text.replace(f"{tag}&nbsp;", f"{tag} ").replace(tag, f"@{_name_in(mention)}")
    if _entities(activity, "quotedReply"):
        text = _QUOTE_PLACEHOLDER.sub("", text)
    return text.strip()


def _quotes(activity: Json, html: HtmlText) -> list[Quote]:
    quotes = {quote.id: quote for quote in html.quotes}
    for entity in _entities(activity, "quotedReply"):
        data = entity["quotedReply"]
        id = str(data["messageId"])
        if data.get("preview") or id not in quotes:
            quotes[id] = Quote(id, data.get("preview") or "", data.get("senderName"))
    return list(quotes.values())


def _media(attachment: Json, formats: Iterator[str], ref_to: RefMaker) -> Media | None:
    """`formats` are those of the pasted pictures, which Teams lists as `image/*`."""
    media_type, name = attachment.get("contentType") or "", attachment.get("name")
    if media_type == _FILE:
        content = attachment.get("content") or {}
        if not (url := content.get("downloadUrl")):
            return None
        name = name or f"file.{content.get('fileType') or 'bin'}"
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        id = content.get("uniqueId") and f"{content['uniqueId']}{content.get('etag') or ''}"
    elif (url := attachment.get("contentUrl")) and re.match("(image|audio|video)/", media_type):
        if media_type.startswith("image/"):
            guessed = mimetypes.guess_type(f"picture.{next(formats, '')}")[0]
            media_type = media_type.replace("image/*", guessed or "image/png")
        kind = media_type.partition("/")[0]
        name = name or kind + (mimetypes.guess_extension(media_type) or "")
        id = hashlib.sha256(url.encode()).hexdigest()
    else:
        return None
    return Media(ref_to(url), name, MediaKind.of(media_type), media_type, id=id)


def _described(attachment: Json) -> str:
    kind, content = attachment.get("contentType") or "attachment", attachment.get("content")
    if kind.startswith(_CARD):
        card = parse_json(content) if isinstance(content, str) else content
        lines = "\n".join(_words_in(card))
        return (
            words.quote(lines, "a card") if lines else words.unsupported(kind.removeprefix(_CARD))
        )
    if attachment.get("name") or attachment.get("contentUrl"):
        # Only Microsoft Graph could fetch it.
        return words.note("File", attachment.get("name"), attachment.get("contentUrl"))
    return words.unsupported(kind)


def _words_in(value: Json) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from [item] if isinstance(item, str) else _words_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if not isinstance(item, str):
                yield from _words_in(item)
            elif name in _WORDS_IN_A_CARD and item.strip() and not item.startswith("data:"):
                yield item
