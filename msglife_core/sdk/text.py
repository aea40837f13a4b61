"""Help with `encode`: getting from `RichText` to what a platform can show.

The `with_` functions each return text with more spans. A channel applies those that suit its
platform, and then walks `tree()` if its wire form nests, or `runs` if it is flat. For a link
that it cannot show, `Node.spelt_out` gives `label (URL)`.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from attrs import evolve, frozen

from .._model.richtext import Node, RichText, Span, Style
from .._text.clean import printable
from .._text.urls import find_urls

__all__ = ["Run", "find_urls", "printable", "runs", "with_emoji", "with_links", "with_spoilers"]

_BARS = "||"
_HOLD_NO_LINK = (Style.CODE, Style.CODE_BLOCK, Style.LINK, Style.MENTION)


@frozen
class Run:
    """A stretch of text with one look."""

    text: str
    styles: tuple[Style, ...] = ()
    """All that cover it, the outer one first."""
    url: str | None = None
    """The target, if it is part of a link's label."""
    person: str | None = None
    """The id of the person, if it is a mention."""


def runs(text: RichText, *, can_link: Callable[[str], object] | None = None) -> list[Run]:
    """Flatten `text` into stretches that do not overlap, in order.

    `can_link` says whether the platform can link to a URL. Any other link, and without
    `can_link` every link, is spelt out as `label (URL)`.
    """

    def flatten(nodes: list[Node | str], look: Run) -> Iterator[Run]:
        for node in nodes:
            if isinstance(node, str):
                yield Run(node, look.styles, look.url)
            elif node.style is Style.MENTION:
                yield Run(node.text, look.styles, person=node.value)
            elif node.style is not Style.LINK:
                yield from flatten(node.children, Run("", (*look.styles, node.style), look.url))
            elif can_link and can_link(node.value):
                yield from flatten(node.children, Run("", (*look.styles, node.style), node.value))
            else:
                yield from flatten(node.spelt_out(), look)

    return list(flatten(text.tree(), Run("")))


def with_links(text: RichText, *, only_run_on: bool = False) -> RichText:
    """Lay a `LINK` span over each bare URL outside code and links.

    `only_run_on` is for a platform that finds URLs itself, but reads each up to the next space.
    It links only those that such a platform would get wrong, as when `。` and more words follow.
    """
    source = text.text
    if "://" not in source:
        return text
    links = [
        Span(Style.LINK, start, end, source[start:end])
        for stretch in _prose(text)
        for start, end in find_urls(source, *stretch)
        if not only_run_on or _runs_on(source, end)
    ]
    return _with_spans(text, links)


def with_spoilers(text: RichText) -> RichText:
    """Lay a `SPOILER` span over each spoiler of Markdown, and take its bars out of the text."""
    spoilers = text.hints and [hint for hint in text.hints if hint.style is Style.SPOILER]
    if not spoilers:
        return text
    source = text.text
    # A spoiler that was split has its bars only in its first part and its last.
    edges = (edge for spoiler in spoilers for edge in (spoiler.start - len(_BARS), spoiler.end))
    bars = sorted({edge for edge in edges if edge >= 0 and source.startswith(_BARS, edge)})
    kept = zip([0, *(bar + len(_BARS) for bar in bars)], [*bars, len(source)], strict=True)

    def without_bars(spans: Sequence[Span]) -> tuple[Span, ...]:
        def moved(offset: int) -> int:
            return offset - len(_BARS) * bisect_left(bars, offset)

        shorter = (evolve(span, start=moved(span.start), end=moved(span.end)) for span in spans)
        return tuple(span for span in shorter if span.start < span.end)

    text = _with_spans(text, spoilers)
    bare = "".join(source[start:end] for start, end in kept)
    return RichText(bare, without_bars(text.spans), without_bars(text.hints))


def with_emoji(text: RichText) -> RichText:
    """Lay an `EMOJI` span over each short code of Markdown, such as `:rocket:`."""
    return _with_spans(text, [hint for hint in text.hints if hint.style is Style.EMOJI])


def _with_spans(text: RichText, more: Sequence[Span]) -> RichText:
    if not more:
        return text

    def outer_first(span: Span) -> tuple[int, int, bool]:
        return span.start, -span.end, span.style in (Style.CODE, Style.LINK, Style.MENTION)

    added = {span.style for span in more}
    hints = tuple(hint for hint in text.hints if hint.style not in added)
    return RichText(text.text, tuple(sorted([*text.spans, *more], key=outer_first)), hints)


def _prose(text: RichText) -> Iterator[tuple[int, int]]:
    """The stretches outside code and links in which no span or spoiler begins or ends."""
    marked = [*text.spans, *(hint for hint in text.hints if hint.style is Style.SPOILER)]
    edges = {0, len(text.text), *(span.start for span in marked), *(span.end for span in marked)}
    # Of several that start together the outer one, which is first, decides.
    skip_to = {s.start: s.end for s in reversed(text.spans) if s.style in _HOLD_NO_LINK}
    position = 0
    for start, end in pairwise(sorted(edges)):
        position = max(position, skip_to.get(start, 0))
        if start >= position:
            yield start, end


def _runs_on(text: str, end: int) -> bool:
    """Whether anything but a sentence's usual punctuation stands between `end` and a space."""
    rest = text[end : end + 4].lstrip(".,:;!?'\")")
    return bool(rest) and not rest[0].isspace()
