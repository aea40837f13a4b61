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

from msglife_core.sdk import Json, Node, RichText, Style

# Slack says "characters" and names no unit. No way of counting them gives more than bytes.
MAX_TEXT_BYTES = 4000
# Blocks are reported to be refused from about 13,000 characters. Buttons need room too.
_MAX_BLOCK_CHARACTERS = 10_000
_LONGEST_URL = 3000

_SECTION, _QUOTE, _CODE = "rich_text_section", "rich_text_quote", "rich_text_preformatted"
_CONTAINERS = {Style.QUOTE: _QUOTE, Style.CODE_BLOCK: _CODE}
_STYLES = {
    Style.BOLD: "bold",
    Style.HEADING: "bold",
    Style.ITALIC: "italic",
    Style.STRIKE: "strike",
    Style.CODE: "code",
}
_LINKABLE = re.compile(r"(?:https?://|mailto:)\S+")
_URL_OR_TAG = re.compile(
    r"""
      (?P<url>https?://(?:[^\s<>()"]|\([^\s<>()"]*\))+(?<![.,:;!?'\]*_~`]))
    | <@(?P<user>[UW][A-Z0-9]+)>
    | <\#(?P<channel>[CG][A-Z0-9]+)>
    | <!subteam\^(?P<usergroup>S[A-Z0-9]+)>
    | <!(?P<broadcast>here|channel|everyone)>
    """,
    re.VERBOSE,
)


@frozen
class Body:
    text: str
    """For notifications, screen readers and other bots."""
    blocks: list[Json]

    def fits(self) -> bool:
        return (
            len(self.text.encode()) <= MAX_TEXT_BYTES
            and len(json.dumps(self.blocks, ensure_ascii=False)) <= _MAX_BLOCK_CHARACTERS
        )


@frozen
class _Run:
    """A stretch of text with one look."""

    text: str = ""
    container: str = _SECTION
    styles: tuple[str, ...] = ()
    url: str | None = None


def render(text: RichText, mentions: bool) -> Body:
    """With `mentions`, tags such as `<@U123>` and `<!here>` keep their meaning outside code."""
    if not text:
        return Body("", [])
    runs = list(_runs(text.tree(), _Run())) if text.spans else [_Run(text.text)]
    groups = [list(group) for _, group in groupby(runs, lambda run: run.container)]
    tags: set[str] = set()
    containers = []
    for number, group in enumerate(groups, start=1):
        if len(groups) > 1:
            _trim_line_breaks(group, is_first=number == 1, is_last=number == len(groups))
        elements = [element for run in group for element in _elements(run, mentions, tags)]
        if elements:
            containers.append({"type": group[0].container, "elements": elements})
    summary = _escape(text.plain())
    for tag in tags:
        summary = summary.replace(_escape(tag), tag)
    return Body(summary, [{"type": "rich_text", "elements": containers}])


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _runs(nodes: list[Node | str], look: _Run) -> Iterator[_Run]:
    for node in nodes:
        if isinstance(node, str):
            yield evolve(look, text=node)
        elif node.style in _CONTAINERS:
            # Containers do not nest, so code inside a quote interrupts it.
            yield from _runs(node.children, evolve(look, container=_CONTAINERS[node.style]))
        elif node.style in _STYLES:
            yield from _runs(
                node.children, evolve(look, styles=(*look.styles, _STYLES[node.style]))
            )
        elif _LINKABLE.fullmatch(node.value) and len(node.value) <= _LONGEST_URL:
            yield from _runs(node.children, evolve(look, url=node.value))
        else:
            yield from _runs([*node.children, f" ({node.value})"], look)


def _trim_line_breaks(group: list[_Run], *, is_first: bool, is_last: bool) -> None:
    """Each container starts a line by itself."""
    if group[0].container == _CODE:
        return
    if not is_first:
        group[0] = evolve(group[0], text=group[0].text.removeprefix("\n"))
    if not is_last:
        group[-1] = evolve(group[-1], text=group[-1].text.removesuffix("\n"))


def _elements(run: _Run, mentions: bool, tags: set[str]) -> Iterator[Json]:
    style = {"style": dict.fromkeys(run.styles, True)} if run.styles else {}
    position = 0
    is_prose = not run.url and run.container != _CODE and "code" not in run.styles
    for match in _URL_OR_TAG.finditer(run.text) if is_prose else ():
        kind = str(match.lastgroup)
        if kind == "url" and len(match[0]) <= _LONGEST_URL:
            # Slack does not find the links in a block by itself.
            element = {"type": "link", "url": match[0], **style}
        elif kind != "url" and mentions:
            element = {"type": kind, "range" if kind == "broadcast" else f"{kind}_id": match[kind]}
            tags.add(match[0])
        else:
            continue
        if before := run.text[position : match.start()]:
            yield {"type": "text", "text": before, **style}
        yield element
        position = match.end()
    if rest := run.text[position:]:
        link = {"type": "link", "url": run.url} if run.url else {"type": "text"}
        yield {**link, "text": rest, **style}
