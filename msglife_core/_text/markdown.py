"""From Markdown to the text that a reader sees, and the spans over it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

from attrs import define

from .._model.richtext import RichText, Style
from .builder import RichTextBuilder
from .clean import clean
from .table import lay_out

if TYPE_CHECKING:
    from markdown_it.token import Token

_BULLET = "•"
_RULE = "———"
_MAX_INDENT = 4
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}(?!\S)", re.ASCII)
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")

_Definition: TypeAlias = tuple[str, str]
"""The label and the URL of `[label]: URL`."""


def parse(source: str) -> RichText:
    """Parse Markdown as models and people write it. Any string is valid, and no word is lost.

    That is CommonMark with tables, strikethrough and spoilers, except that a URL, a path, a
    formula or a name keeps the characters that look like markup. HTML is text. Code blocks,
    quotes and headings cover whole lines. The result is blank only if `source` is.
    """
    from .dialect import parser  # Importing markdown-it takes longer than a plain send.

    markdown = parser()
    source = clean(source)
    env: dict[str, Any] = {}
    blocks = markdown.parse(source, env)

    def parse_inline(content: str) -> list[Token]:
        # Inline markup is parsed block by block, so that its tokens never pile up.
        return markdown.inline.parse(content, markdown, env, [])

    def render(unused: Collection[_Definition]) -> _Renderer:
        renderer = _Renderer(parse_inline, url_budget=4 * len(source) + 100_000)
        renderer.blocks(blocks, unused)
        return renderer

    renderer = render(unused=())
    # A list of sources that nothing cites would vanish, as definitions do.
    if unused := renderer.defined - renderer.cited:
        renderer = render(unused)
    text = renderer.output.finish()
    return text if text.text.strip() else RichText(source.strip())


@define
class _Container:
    """A list or a quote that is being written."""

    margin: str = ""
    """What each of its lines starts with."""
    shows_signs: bool = False
    """Its `+` or `-` means something, as in pros and cons or a diff."""
    numbers: Iterator[int] | None = None
    """What to show in place of the numbers that were written."""


class _Renderer:
    """Writes markdown-it's tokens as `RichText`."""

    def __init__(self, parse_inline: Callable[[str], list[Token]], url_budget: int) -> None:
        self.output = RichTextBuilder()
        self.defined: set[_Definition] = set()
        self.cited: set[_Definition] = set()
        self._parse_inline = parse_inline
        self._url_budget = url_budget
        self._containers = [_Container()]
        # These three wait for the next text, so that an empty block leaves no trace.
        self._gap = ""
        self._markers = ""
        self._quote_is_due = False

    # Blocks

    def blocks(self, tokens: Sequence[Token], unused: Collection[_Definition]) -> None:
        signed, unnumbered = _signed_lists(tokens), _lists_of_ones(tokens)
        for index, token in enumerate(tokens):
            match token.type:
                case "inline":
                    self._join_paragraphs(tokens, index - 1)
                    self._text_block(tokens[index - 1], token.content)
                case "list_item_open":
                    self._open_item(token, is_empty=tokens[index + 1].nesting < 0)
                case "list_item_close":
                    self._flush_markers()
                case "bullet_list_open" | "ordered_list_open":
                    numbers = count(1) if index in unnumbered else None
                    self._containers.append(_Container("", index in signed, numbers))
                case "bullet_list_close" | "ordered_list_close":
                    self._containers.pop()
                    if token.level == 0:
                        self._gap = "\n\n"
                case "blockquote_open":
                    self._open_quote()
                case "blockquote_close":
                    self._close_quote()
                case "fence" | "code_block":
                    self._code(token.content, token.info.strip())
                case "table":
                    rows = [[self._cell(cell) for cell in row] for row in token.meta["rows"]]
                    self._code(lay_out(rows, token.meta["alignments"]))
                case "hr":
                    self._line(_RULE, gap="\n\n")
                case "definition":
                    self._definition(token.meta, unused)

    def _start_line(self, *, margin: bool = True) -> None:
        if self.output.length:
            self.output.write(self._gap)
        if self._quote_is_due:
            self._quote_is_due = False
            self.output.open(Style.QUOTE)
        if margin:
            self.output.write(self._markers or self._containers[-1].margin)
            self._markers = ""

    def _line(self, text: str, gap: str) -> None:
        self._start_line()
        self.output.write(text)
        self._gap = gap

    def _flush_markers(self) -> None:
        """Give waiting list markers a line of their own."""
        if self._markers:
            self._markers = self._markers.rstrip()
            self._line("", gap="\n")

    def _join_paragraphs(self, tokens: Sequence[Token], index: int) -> None:
        """A display formula is a paragraph of its own, but adds no blank line around itself."""
        if index >= 3 and tokens[index].type == tokens[index - 3].type == "paragraph_open":
            earlier, later = tokens[index - 3].map, tokens[index].map
            if earlier and later and earlier[1] == later[0]:
                self._gap = "\n"

    def _text_block(self, opening: Token, content: str) -> None:
        if not content or content.isspace():
            return
        self._start_line()
        if opening.type == "heading_open":
            # Behind a marker a heading would not start its line.
            style = Style.BOLD if self._containers[-1].margin else Style.HEADING
            self.output.open(style, opening.tag[1] if style is Style.HEADING else "")
            self._inline(content)
            self.output.close(style)
        else:
            self._inline(content)
        # markdown-it hides the paragraphs of a tight list.
        self._gap = "\n" if opening.hidden else "\n\n"

    def _open_item(self, token: Token, is_empty: bool) -> None:
        outer, own = self._containers[-2:]
        if token.info:
            marker = f"{next(own.numbers) if own.numbers else token.info}{token.markup} "
        else:
            # A lone `+` or `-` is more likely an answer than a list.
            marker = f"{token.markup if is_empty or own.shows_signs else _BULLET} "
        self._markers = (self._markers or outer.margin) + marker
        own.margin = outer.margin + " " * min(len(marker), _MAX_INDENT)

    def _open_quote(self) -> None:
        self._flush_markers()
        if self._quote_is_due or self.output.is_in(Style.QUOTE):
            self._containers.append(_Container(self._containers[-1].margin + "> "))
        else:
            self._containers.append(_Container())
            self._quote_is_due = True

    def _close_quote(self) -> None:
        is_outermost = not self._containers.pop().margin
        if is_outermost and self.output.is_in(Style.QUOTE):
            self.output.close(Style.QUOTE)
            self._gap = "\n\n"
        elif is_outermost:
            self._quote_is_due = False

    def _code(self, code: str, info: str = "") -> None:
        code = _LEADING_BLANK_LINES.sub("", code.rstrip())
        named = _LANGUAGE.match(info) if code else None
        language = named[0] if named else ""
        if caption := info.removeprefix(language).strip():
            self._line(caption, gap="\n")
        if code:
            # No margin, even in a list: it would be copied with the code.
            self._flush_markers()
            self._start_line(margin=False)
            self.output.styled(code, Style.CODE_BLOCK, language)
            self._gap = "\n\n"

    def _cell(self, content: str) -> str:
        output, self.output = self.output, RichTextBuilder(is_cell=True)
        self._inline(content)
        content, self.output = self.output.finish().plain(), output
        return content.replace("\t", " ")

    def _definition(self, meta: dict[str, str], unused: Collection[_Definition]) -> None:
        definition = (meta["id"], meta["url"])
        self.defined.add(definition)
        if definition in unused:
            self._line(f"[{meta['label']}]: ", gap="\n\n")
            self.output.styled(meta["url"], Style.LINK, meta["url"])
            self.output.write(f" {meta['title']}".rstrip())

    # Inline markup

    def _inline(self, content: str) -> None:
        self._tokens(self._parse_inline(content))

    def _tokens(self, tokens: Sequence[Token]) -> None:
        output, margin = self.output, self._containers[-1].margin
        remaining = iter(tokens)
        for token in remaining:
            match token.type:
                case "text_special":
                    output.write(token.content)
                case "text":
                    output.write(
                        token.content.replace("\n", "\n" + margin) if margin else token.content
                    )
                case "softbreak" | "hardbreak":
                    output.write("\n" + margin)
                case "br":
                    output.write("\n" if output.is_cell else token.content)
                case "code_inline":
                    output.styled(token.content, Style.CODE)
                case "short_code":
                    output.styled(token.content, Style.EMOJI)
                case "markers":
                    markers = token.meta["markers"]
                    for style in markers.closed:
                        output.close(style)
                    output.write(markers.text)
                    for style in markers.opened:
                        output.open(style)
                case "image":
                    self._link(token, str(token.attrs["src"]), token.children or ())
                case "link_open":
                    label, depth = [], 1
                    for inner in remaining:
                        if not (depth := depth + inner.nesting):
                            break
                        label.append(inner)
                    self._link(token, str(token.attrs["href"]), label)

    def _link(self, token: Token, url: str, label: Sequence[Token]) -> None:
        output = self.output
        if not url:  # As in `handlers[0]()`.
            output.write("![" if token.type == "image" else "[")
            self._tokens(label)
            output.write("]()")
        elif token.markup == "file":
            shown = "".join(inner.content for inner in label)
            self._tokens(label)
            output.write("" if shown == url else f" ({url})" if shown else url)
        elif not self._may_cite(token, url):
            self._tokens(label)
        elif output.is_in(Style.LINK):
            self._tokens(label)
            if token.markup != "autolink":
                output.write(f" ({url})")
        else:
            output.open(Style.LINK, url)
            self._tokens(label)
            if not any(inner.content.strip() or inner.type == "image" for inner in label):
                output.write(url)
            output.close(Style.LINK)

    def _may_cite(self, token: Token, url: str) -> bool:
        """Count a use of a definition. Many uses of a huge one would be quadratic in size."""
        if "label" not in token.meta:
            return True
        definition = (token.meta["label"], url)
        if definition not in self.cited:
            self.cited.add(definition)
            return True
        self._url_budget -= len(url)
        return self._url_budget >= 0


def _signed_lists(tokens: Sequence[Token]) -> set[int]:
    """Where each list opens that has `+` beside one with `-`, or the other way round."""
    signed: set[int] = set()
    opened: dict[int, int] = {}
    for index, token in enumerate(tokens):
        if token.type == "bullet_list_open":
            before = tokens[index - 1]
            if (
                index
                and before.type == "bullet_list_close"
                and before.markup + token.markup in ("+-", "-+")
            ):
                signed |= {opened[token.level], index}
            opened[token.level] = index
    return signed


def _lists_of_ones(tokens: Sequence[Token]) -> set[int]:
    """Where each list opens that is all `1.`. Other numbers were chosen, as for a tie or a year."""
    ones: set[int] = set()
    opened: dict[int, int] = {}
    for index, token in enumerate(tokens):
        if token.type == "ordered_list_open":
            opened[token.level + 1] = index
            ones.add(index)
        elif token.type == "list_item_open" and token.info not in ("", "1"):
            ones.discard(opened[token.level])
    return ones
