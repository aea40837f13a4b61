"""Cutting text into parts that a channel accepts.

Only the channel knows what fits, and it must encode a candidate to tell. So each search
starts from the size at which the last part overflowed, and usually takes two questions.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

from .._model.errors import InvalidMessage
from .._model.richtext import RichText, Span, Style
from .graphemes import boundary
from .urls import find_urls

_SHORT = 16_384
"""Up to this length the whole text is tried first."""
_FIRST_GUESS = 4097
_MIN_FILL = 4
"""A better kind of cut wins if it leaves the part at least one in this many full."""
_MAX_URL_SHARE = 8
"""A link is not cut into pieces this many times shorter than the URL that each would carry."""
_MAX_CLINGING = 32

_LAST_SENTENCE = re.compile(r""".*(?:[.!?…؟।]["')”’»]?(?=\s)|[。！？][」』）”]?)""", re.DOTALL)
_LAST_WORD = re.compile(r".*(?=[ \t\n\u3000])", re.DOTALL)
_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"\S*")
_KEPT_WHOLE = (Style.CODE_BLOCK, Style.CODE, Style.LINK, Style.MENTION)


def split(text: RichText, fits: Callable[[RichText], bool]) -> list[RichText]:
    """Cut `text` into parts, each of which `fits` has accepted. Blank text has no parts.

    Cuts fall between paragraphs where they can, then lines, sentences, words and graphemes,
    and only the whitespace at a cut is dropped. A span that is cut goes on in the next part.
    One whose markup leaves no room for its text is given up, and a link then shows its URL.

    Raises:
        InvalidMessage: Not even one character fits.
    """
    if not text.text or text.text.isspace():
        return []
    if len(text.text) <= _SHORT and fits(text):
        return [text]
    return list(_Splitter(text, fits).parts())


class _Splitter:
    """Walks through one text. All positions are offsets into the whole of it."""

    def __init__(self, whole: RichText, fits: Callable[[RichText], bool]) -> None:
        self._text = whole.text
        self._spans = whole.spans
        self._span_starts = [span.start for span in whole.spans]
        self._hints = whole.hints
        self._fits = fits
        self._guess = min(_FIRST_GUESS, len(whole.text) - 1)

        self._start = 0
        """Where the current part starts."""
        self._first_visible = _skip(_SPACE, whole.text, 0)
        """Where the current part has its first character that is not whitespace."""
        self._carried: list[Span] = []
        """The spans that began before the current part, and go on in it."""
        self._answers: dict[int, RichText | None] = {}

    def parts(self) -> Iterator[RichText]:
        while self._first_visible < len(self._text):
            yield from self._take()

    def _take(self) -> list[RichText]:
        """Return the next part, or several, or none if the start had to move; and move on."""
        overflow = len(self._text) + 1
        while True:
            cut, overflow = self._search(overflow)
            end = self._snap(self._respect_spans(cut, overflow))
            if end <= self._first_visible:
                return self._take_squeezed(cut, overflow)
            if link := self._starved_link(end, overflow):
                return self._take_without(link)
            if part := self._accepted(end):
                self._guess = overflow - self._start
                self._move_past(end)
                return [part]
            overflow = end  # Shorter text can encode longer, as when a cut link is closed.

    # Finding the cut

    def _search(self, overflow: int) -> tuple[int, int]:
        """Return the best cut that should fit, and an end that is known not to."""
        size = len(self._text)
        fitting = self._first_visible
        probe = self._start + self._guess
        step = self._guess // 32 + 1
        may_jump = True
        while overflow - fitting > 1:
            probe = max(fitting + 1, min(probe, overflow - 1))
            if self._accepted(probe):
                fitting = probe
            else:
                overflow = probe

            middle = (fitting + overflow) // 2
            if overflow > size:
                probe = fitting + min(step, fitting - self._start)
            elif (cut := self._best_cut(overflow - 1)) > fitting:
                # Try the cut itself once. If that fails, close in from above.
                probe = min(cut, overflow if may_jump else max(overflow - step, middle))
                may_jump = False
            elif overflow - fitting < fitting - self._start and cut == self._best_cut(fitting):
                return cut, overflow  # Wherever in between the limit is, this is the cut.
            else:
                probe = max(overflow - step, middle)
            step *= 2
        return (size if fitting == size else self._best_cut(fitting)), overflow

    def _best_cut(self, limit: int) -> int:
        text, room = self._text, limit - self._start
        floor = max(self._start + room // _MIN_FILL, self._first_visible + 1)
        for separator in ("\n\n", "\n"):
            if (cut := text.rfind(separator, floor, limit + len(separator))) >= 0:
                return cut
        if (sentence := _LAST_SENTENCE.match(text, floor, limit + 1)) and sentence.end() <= limit:
            return sentence.end()
        if word := _LAST_WORD.match(text, self._first_visible + 1, limit + 1):
            cut = word.end()
            # A nearly empty part is worth it only if that keeps the next word whole.
            if cut >= floor or _skip(_WORD, text, cut + 1, room + 1) <= cut + 1 + room:
                return cut
        # Where words are not set apart by spaces, a URL is still one word.
        urls = find_urls(text, floor, limit + room)
        return next((start for start, end in urls if start < limit < end), limit)

    def _respect_spans(self, cut: int, overflow: int) -> int:
        """Move a cut out of code or a link, and keep a heading with what follows it."""
        if cut == len(self._text):
            return cut
        for span in self._spans_before(cut):
            if span.end < cut:
                continue
            can_wait = span.start > self._first_visible
            if span.style is Style.HEADING and can_wait:
                return span.start
            if span.style in _KEPT_WHOLE and span.end > cut:
                if span.end < overflow and self._accepted(span.end):
                    return span.end
                if can_wait and (
                    span.style is Style.LINK or self._fits(self._slice(span.start, span.end))
                ):
                    return span.start
        return cut

    def _snap(self, position: int) -> int:
        return boundary(self._text, position, since=self._start)

    # When too little fits

    def _take_squeezed(self, cut: int, overflow: int) -> list[RichText]:
        """Not one grapheme fits. Give up the indentation, then a style, then the grapheme."""
        if (visible := self._snap(self._first_visible)) > self._start:
            self._move_to(visible)
            return []
        spans = self._spans_before(overflow)
        if spans and self._fits(RichText(self._text[self._start : overflow])):
            links = [span for span in spans if span.style is Style.LINK]
            return self._take_without((links or spans)[-1])
        if cut > self._first_visible and (part := self._accepted(cut)):
            self._move_past(cut)
            return [part]
        if self._first_visible > self._start:
            self._move_to(self._first_visible)
            return []
        raise InvalidMessage("The channel has no room for even one character of this text.")

    def _starved_link(self, end: int, overflow: int) -> Span | None:
        room = overflow - self._start
        for span in self._spans_before(self._first_visible + 1):
            is_cut = span.style is Style.LINK and span.end > end
            if is_cut and len(span.value) > _MAX_URL_SHARE * room:
                return span
        return None

    def _take_without(self, span: Span) -> list[RichText]:
        """Split the rest of `span` as if it were not there, and spell out a link's URL."""
        # Punctuation that clings to it goes along, but no other span.
        end = _skip(_WORD, self._text, span.end, _MAX_CLINGING)
        end = next((s.start for s in self._spans_before(end) if s.start >= span.end), end)
        end = max(span.end, self._snap(end))
        piece = self._slice(self._start, end, without=span)
        if span.style is Style.LINK:
            label = self._text[span.start : span.end]
            url = RichText.styled(label, Style.LINK, span.value).plain().removeprefix(label)
            piece = _insert(piece, span.end - self._start, url)
        self._move_past(end)
        return split(piece, self._fits)

    # Making parts

    def _accepted(self, end: int) -> RichText | None:
        """The part that ends at `end`, less the whitespace at that cut, if it fits."""
        if end < len(self._text):
            end = self._start + len(self._text[self._start : end].rstrip())
        if end not in self._answers:
            part = self._slice(self._start, end)
            self._answers[end] = part if self._fits(part) else None
        return self._answers[end]

    def _spans_before(self, end: int) -> list[Span]:
        """The spans that touch the current part, if it ends at `end`."""
        first = bisect_left(self._span_starts, self._start)
        return [*self._carried, *self._spans[first : bisect_left(self._span_starts, end, first)]]

    def _slice(self, start: int, end: int, without: Span | None = None) -> RichText:
        spans = [span for span in self._spans_before(end) if span is not without]
        hints = self._hints_between(start, end)
        return RichText(
            self._text[start:end], _clipped(spans, start, end), _clipped(hints, start, end)
        )

    def _hints_between(self, start: int, end: int) -> tuple[Span, ...]:
        """Hints never overlap, so their ends are sorted too."""
        first = bisect_left(self._hints, start, key=lambda hint: hint.end)
        return self._hints[first : bisect_left(self._hints, end, key=lambda hint: hint.start)]

    def _move_past(self, end: int) -> None:
        """Start the next part after the whitespace at a cut, but keep a new line's indentation."""
        text = self._text
        end = self._start + len(text[self._start : end].rstrip())
        visible = _skip(_SPACE, text, end)
        # A space that carries a combining mark is not whitespace.
        self._move_to(text.rfind("\n", end, visible) + 1 or boundary(text, visible, since=end))

    def _move_to(self, start: int) -> None:
        self._carried = [span for span in self._spans_before(start) if span.end > start]
        self._start = start
        self._first_visible = _skip(_SPACE, self._text, start)
        self._answers.clear()


def _skip(pattern: re.Pattern[str], text: str, start: int, at_most: int | None = None) -> int:
    match = pattern.match(text, start, len(text) if at_most is None else start + at_most)
    return match.end() if match else start


def _clipped(spans: Iterable[Span], start: int, end: int) -> tuple[Span, ...]:
    return tuple(
        Span(span.style, max(span.start - start, 0), min(span.end, end) - start, span.value)
        for span in spans
        if span.end > start
    )


def _insert(text: RichText, position: int, extra: str) -> RichText:
    def widened(span: Span) -> Span:
        start = span.start + len(extra) * (span.start >= position)
        return Span(span.style, start, span.end + len(extra) * (span.end > position), span.value)

    return RichText(
        text.text[:position] + extra + text.text[position:],
        tuple(map(widened, text.spans)),
        tuple(map(widened, text.hints)),
    )
