"""Parsed text as a `rich_text` block.

Slack's mrkdwn has no escape for `*`, `_`, `~` or a backtick. In a block, formatting and mentions
are structure, so no character of the text can become either.
"""

import html
import json
import re
from collections.abc import Iterator
from itertools import groupby

from attrs import evolve, frozen

from msglife_core.sdk import Json, RichText, Style, words
from msglife_core.sdk.text import Run, find_urls, runs, with_emoji

# Slack says "characters" and names no unit. No way of counting them gives more than bytes.
MAX_TEXT_BYTES = 4000
# Blocks are reported to be refused from about 13,000 characters. Buttons need room too.
_MAX_BLOCK_CHARACTERS = 10_000
_LONGEST_URL = 3000

_SECTION, _QUOTE, _CODE = "rich_text_section", "rich_text_quote", "rich_text_preformatted"
_STYLES = {
    Style.BOLD: "bold",
    Style.HEADING: "bold",
    Style.ITALIC: "italic",
    Style.STRIKE: "strike",
    Style.CODE: "code",
}
_LINKABLE = re.compile(r"(?:https?://|mailto:)\S+")
_SHORT_CODE = re.compile(r":([a-z0-9_+-]+)(?:::skin-tone-([2-6]))?:")
_TAG = re.compile(
    r"""
    <(?:  @(?P<user>[UW][A-Z0-9]+)
        | \#(?P<channel>[CG][A-Z0-9]+)
        | !subteam\^(?P<usergroup>S[A-Z0-9]+)
        | !(?P<broadcast>here|channel|everyone)
        | (?P<link>(?:https?://|mailto:)[^\s<>|]{1,2900})
    )(?:\|[^<>\n]*)?>
    """,
    re.VERBOSE,
)


@frozen
class Body:
    """A text as Slack takes it."""

    text: str
    """For notifications, screen readers and other bots."""
    blocks: list[Json]

    def fits(self) -> bool:
        return (
            len(self.text.encode()) <= MAX_TEXT_BYTES
            and len(json.dumps(self.blocks, ensure_ascii=False)) <= _MAX_BLOCK_CHARACTERS
        )

    def without_links(self) -> "Body":
        return evolve(self, blocks=[_spelt_out(block) for block in self.blocks])


def render(text: RichText, mentions: bool) -> Body:
    """With `mentions`, tags such as `<@U123>` and `<!here>` keep their meaning outside code."""
    if not text:
        return Body("", [])
    flat = runs(with_emoji(text), can_link=_can_link)
    groups = [(kind, list(group)) for kind, group in groupby(flat, _container)]
    tags: set[str] = set()
    containers = []
    for number, (kind, group) in enumerate(groups, start=1):
        if kind != _CODE:
            _trim_line_breaks(group, is_first=number == 1, is_last=number == len(groups))
        elements = [element for run in group for element in _elements(run, mentions, tags)]
        if elements:
            containers.append({"type": kind, "elements": elements})
    summary = _escape(text.plain())
    for tag in tags:
        summary = summary.replace(_escape(tag), tag)
    return Body(summary, [{"type": "rich_text", "elements": containers}])


def _spelt_out(node: Json) -> Json:
    """The same block or element, with each link as text."""
    if "elements" in node:
        return node | {"elements": [_spelt_out(element) for element in node["elements"]]}
    if node["type"] != "link":
        return node
    text = words.link(node.get("text", ""), node["url"])
    return {"type": "text", "text": text, **({"style": node["style"]} if "style" in node else {})}


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _can_link(url: str) -> bool:
    return len(url) <= _LONGEST_URL and _LINKABLE.fullmatch(url) is not None


def _container(run: Run) -> str:
    """Containers do not nest, so code inside a quote interrupts it."""
    if Style.CODE_BLOCK in run.styles:
        return _CODE
    return _QUOTE if Style.QUOTE in run.styles else _SECTION


def _trim_line_breaks(group: list[Run], *, is_first: bool, is_last: bool) -> None:
    """Each container starts a line by itself."""
    if not is_first:
        group[0] = evolve(group[0], text=group[0].text.removeprefix("\n"))
    if not is_last:
        group[-1] = evolve(group[-1], text=group[-1].text.removesuffix("\n"))


def _elements(run: Run, mentions: bool, tags: set[str]) -> Iterator[Json]:
    """Adds each tag that keeps its meaning to `tags`."""
    names = [_STYLES[style] for style in run.styles if style in _STYLES]
    style: dict[str, Json] = {"style": dict.fromkeys(names, True)} if names else {}
    if not run.text:
        return
    if run.person:
        tags.add(run.text)
        yield {"type": "user", "user_id": run.person}
    elif run.url:
        yield {"type": "link", "url": run.url, "text": run.text, **style}
    elif Style.CODE in run.styles or Style.CODE_BLOCK in run.styles:
        yield {"type": "text", "text": run.text, **style}
    elif Style.EMOJI in run.styles and not _SHORT_CODE.sub("", run.text):
        # Slack refuses a style on an emoji.
        for name, tone in _SHORT_CODE.findall(run.text):
            yield {"type": "emoji", "name": name, **({"skin_tone": int(tone)} if tone else {})}
    else:
        position = 0
        for tag in _TAG.finditer(run.text) if mentions else ():
            yield from _words(run.text[position : tag.start()], style)
            yield _tagged(tag, style)
            tags.add(tag[0])
            position = tag.end()
        yield from _words(run.text[position:], style)


def _tagged(tag: re.Match[str], style: dict[str, Json]) -> Json:
    kind = str(tag.lastgroup)
    if kind == "link":
        label = tag[0][1:-1].partition("|")[2]
        return {"type": "link", "url": tag[kind], "text": label or tag[kind], **style}
    # Slack shows the current name, whatever label a mention has.
    return {"type": kind, "range" if kind == "broadcast" else f"{kind}_id": tag[kind]}


def _words(text: str, style: dict[str, Json]) -> Iterator[Json]:
    """Slack does not find the links in a block by itself."""
    position = 0
    for start, end in find_urls(text):
        if _can_link(text[start:end]):
            if start > position:
                yield {"type": "text", "text": text[position:start], **style}
            yield {"type": "link", "url": text[start:end], **style}
            position = end
    if position < len(text):
        yield {"type": "text", "text": text[position:], **style}
