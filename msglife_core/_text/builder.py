"""Building a `RichText` from left to right."""

from .._model.richtext import RichText, Span, Style

_HINTS = (Style.SPOILER, Style.EMOJI)


class RichTextBuilder:
    """Collects text, spans and hints. No style nests in itself, and no hint in another."""

    def __init__(self, *, is_cell: bool = False) -> None:
        self.length = 0
        self.is_cell = is_cell
        self._chunks: list[str] = []
        self._spans: list[Span | None] = []
        self._open: dict[Style, tuple[int, int, str]] = {}
        self._depth: dict[Style, int] = {}

    def write(self, text: str) -> None:
        self._chunks.append(text)
        self.length += len(text)

    def is_in(self, style: Style) -> bool:
        return style in self._open

    def open(self, style: Style, value: str = "") -> None:
        self._depth[style] = self._depth.get(style, 0) + 1
        if style not in self._open:
            # Taking its place now keeps the spans sorted, the outer one first.
            self._open[style] = (len(self._spans), self.length, value)
            self._spans.append(None)

    def close(self, style: Style) -> None:
        self._depth[style] -= 1
        if not self._depth[style]:
            place, start, value = self._open.pop(style)
            if start < self.length and not (style is Style.EMOJI and self.is_in(Style.SPOILER)):
                self._spans[place] = Span(style, start, self.length, value)

    def styled(self, text: str, style: Style, value: str = "") -> None:
        self.open(style, value)
        self.write(text)
        self.close(style)

    def finish(self) -> RichText:
        spans = tuple(span for span in self._spans if span and span.style not in _HINTS)
        hints = tuple(span for span in self._spans if span and span.style in _HINTS)
        return RichText("".join(self._chunks), spans, hints)
