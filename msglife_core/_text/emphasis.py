"""Which runs of `*`, `_`, `~` and `|` are formatting, and which are the writer's own characters.

CommonMark pairs markers wherever it can, so `12*8*5` loses two. Here a run pairs only with one of
its own length, not at all where it reads as an operator, a wildcard or part of a name, and only
around what reads as a phrase.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum

from attrs import Factory, define

from .._model.richtext import Style
from .phrases import is_phrase

_STYLES = {
    "*": Style.ITALIC,
    "_": Style.ITALIC,
    "**": Style.BOLD,
    "__": Style.BOLD,
    "~~": Style.STRIKE,
    "||": Style.SPOILER,
}
_PARTS = {marks: (marks,) for marks in _STYLES} | {"***": ("**", "*"), "___": ("__", "_")}
_MAY_SPLIT_WORDS = ("**", "***", "~~")
_WORD = re.compile(r"[^\s=，。、：；]{0,40}")

# Thai, Lao, Burmese, Khmer and CJK put no space around a word, or none before its particle.
# Their characters count neither as letters nor as punctuation, so bold may stand beside one.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\uffdc\U00020000-\U0003ffff"
LETTER = re.compile(rf"[^\W_{_UNSPACED}]")
_OPERAND = re.compile(rf"{LETTER.pattern}|[(\[]|[-+.]\d|-[a-z]\b")
# Before one of their letters `*` may still be "times", and `~~` a drawl: 单价*数量, 好的~~谢谢.
_AMID_UNSPACED = re.compile(
    rf"""(?<![A-Za-z*_~`".!?”」』。！？，、：；]) (?:\*|~~) (?=[\w（]) (?=[{_UNSPACED}])""",
    re.VERBOSE,
)
# A space, an opening bracket or quote, a dash, a stop that needs no space, or a pictograph.
_BEFORE_WORD = re.compile(
    r"[\s(\[{>:\-（［「『【〔《〈“‘„«»¿¡–—…•，。、：；！？"
    r"\u200b-\u200f\u2190-\u21ff\u25a0-\u2bff\ufe0f\U0001f000-\U0001faff]"
)
_NEVER_AFTER_OPENER = ")]},;）」』】，。、"
_NEVER_BEFORE_CLOSER = "([{（「『【"
_STARTS_NO_WORD = re.compile(r"\.(?!\.\.)|[/:?=+]|\\\w(?<!_)")
_ENDS_NO_WORD = re.compile(r"[./@\\][A-Za-z0-9]|\$")
_OPEN_BRACKET = re.compile(r"[(\[][^()\[\]]*+\Z")
_UP_TO_BRACKET = re.compile(r"([*_])\1*+(?:(?!\1)[^()\[\]]|(?<=\s)\1++){0,40}+[)\]]")

_RUN = re.compile(r"\*+|_+|~+|\|+")
_LITERAL = re.compile(
    r"""
    # Names: __init__ but not __Note__, _version_.txt, @_name_, _my_name, _call(), *args
      __ (?![A-Z][a-z]+__) [A-Za-z0-9]++ (?:_[A-Za-z0-9]++){0,8}+ __ (?!_)
    | (?<!\w) _[A-Za-z0-9]++_ (?=[./@][A-Za-z0-9]) | (?<=[@\#./=]) (?<!_/) _[A-Za-z0-9]++_ (?!\w)
    | (?<!\w) _[a-z0-9]++ (?:(?:_[a-z0-9]++)++ (?!_) | (?=\())
    | (?:\*args|\*\*kwargs|\*\*argv) \b (?!\*)
    # Wildcards: **/*.js, src/**/test, *_test.go, test_*.py, and in single quotes '*name*' or '_b%'
    | (?<!\w) \*\*/\* (?!\*) | (?<=/) \*\* (?=/) | (?<=[\s(=]') [*_] [^\W_][\w%.*]*+ (?='(?!\w))
    | \*[_-] (?=[A-Za-z0-9]{1,32}\.[a-z]) | (?<=\w) _\* (?=[._]\w)
    # Arithmetic: 2**10, 3米*4米
    | (?<=[A-Za-z0-9]) \*\* (?=\d) | (?<=[^\W_]) \* (?=\d)
    # Repetition in a regular expression: \d*, [a-z]*, (.*)
    | (?: (?<=\\[dswDSW]) | (?<=-[zZ9]\]) | (?<=[(^]\.) ) \* (?!\*)
    # A mask, and a border: 138***5678, j***@example.org, *_*_*_*_*_*_
    | (?<=[A-Za-z0-9]) \*\*\* (?=[A-Za-z0-9@]) | [*_~|]{12,}+
    # Norms: ||x||, ||A||_2, ||v - w|| = 1
    | \|\| (?:[a-z]\|\| | [\w +*-]{1,16} \|\| (?=_\w|[\^²₂/]|[ ]?[=<>≤≥·]))
    # A marker that is itself quoted, and a mouth between eyes: "*", '_', -_-, >_<
    | (?<=[\s(]") [*_~|]++ (?=") | (?<=[\s(]') [*_~|]++ (?=')
    | (?<=(?P<eye>[^\w\s])) _ (?=(?P=eye)) | (?<=>) _ (?=<) | _ (?=/¯)
    """,
    re.VERBOSE,
)


class _Can(IntEnum):
    """Whether a run can open, or close."""

    NO = 0
    MAYBE = 1
    """It also reads as something else, so it needs a partner that does not."""
    YES = 2


@define
class Markers:
    """A run of one marker. It ends the styles in `closed`, shows `text`, and begins `opened`."""

    start: int
    marks: str
    opens: _Can
    closes: _Can
    ends_url: bool
    text: str
    closed: list[Style] = Factory(list)
    opened: list[Style] = Factory(list)
    """The outer one first."""

    @property
    def end(self) -> int:
        return self.start + len(self.marks)


def read_markers(source: str, start: int, limit: int, *, ends_url: bool) -> Markers | str:
    """Read the run at `start`. What cannot be formatting is returned as the text to step over."""
    if literal := _LITERAL.match(source, start, limit):
        return literal[0]
    run = _RUN.match(source, start, limit)
    assert run
    marks, end = run[0], run.end()
    if marks not in _PARTS:
        return marks
    opens = _Can.NO if ends_url else _can_open(source, start, end, marks)
    closes = _Can.MAYBE if ends_url else _can_close(source, start, end, marks)
    # Formatting does not cross the brackets around it, as it would in `f(*a) or g(T* b)`.
    if _UP_TO_BRACKET.match(source, start) and (
        bracket := _OPEN_BRACKET.search(source, max(start - 40, 0), start)
    ):
        opens, closes = _Can.NO, closes if marks[0] in bracket[0] else _Can.NO
    return Markers(start, marks, opens, closes, ends_url, marks) if opens or closes else marks


def _can_open(source: str, start: int, end: int, marks: str) -> _Can:
    before, after = source[start - 1] if start else " ", source[end : end + 1] or " "
    if after.isspace() or after in _NEVER_AFTER_OPENER:
        return _Can.NO
    if marks not in _MAY_SPLIT_WORDS:
        is_word = not _STARTS_NO_WORD.match(source, end) and _starts_word(source, start, marks)
        return _Can.YES if is_word else _Can.NO
    if (before in ")]}" or LETTER.match(before)) and _OPERAND.match(source, end):
        return _Can.MAYBE
    is_amid = before.isalpha() and _AMID_UNSPACED.match(source, start)
    return _Can.MAYBE if after == "/" or is_amid else _Can.YES


def _starts_word(source: str, start: int, marks: str) -> bool:
    """In no script does a lone marker open inside a word, where it may be an operator."""
    leading = source[max(start - 12, 0) : start]
    before = leading.rstrip("*_~|\"'")[-1:] or " "
    if _BEFORE_WORD.match(before) or leading.endswith(f"{marks}/"):
        return True
    return marks == "||" and not (before.isascii() or LETTER.match(before))


def _can_close(source: str, start: int, end: int, marks: str) -> _Can:
    before, after = source[start - 1] if start else " ", source[end : end + 1] or " "
    if before.isspace() or before in _NEVER_BEFORE_CLOSER:
        return _Can.NO
    if marks not in _MAY_SPLIT_WORDS and _ENDS_NO_WORD.match(source, end):
        return _Can.NO
    if marks[0] == "_" and (after == "(" or LETTER.match(after) or (before + after).isalnum()):
        return _Can.NO
    may_be_operator = marks == "*" or before.isascii() or LETTER.match(before)
    if may_be_operator and _OPERAND.match(source, end):
        return _Can.NO if before.isalnum() and marks == "||" else _Can.MAYBE
    ends_path = before in "/\\" and marks != "||"
    return _Can.MAYBE if ends_path or _AMID_UNSPACED.match(source, start) else _Can.YES


def pair(source: str, runs: Sequence[Markers]) -> None:
    """Pair the runs of one paragraph, or of one link's label, and fill in what each does."""
    waiting: defaultdict[str, list[Markers]] = defaultdict(list)
    closed_at = -1
    for run, has_rival in zip(runs, _rivals(runs), strict=True):
        unused = list(_PARTS[run.marks])
        if len(unused) > 1:  # Of bold and italic, the inner one closes first.
            unused.sort(key=lambda marks: -waiting[marks][-1].start if waiting[marks] else 0)
        for marks in tuple(unused) if run.closes else ():
            if waiting[marks] and _is_pair(source, waiting[marks][-1], run, marks, has_rival):
                opener = waiting[marks].pop()
                unused.remove(marks)
                if not is_phrase(source, opener.end, run.start, marks):
                    continue  # Both are text.
                _join(opener, run, marks)
                closed_at = run.end
                # Formatting does not cross, so what opened in between stays text.
                for others in waiting.values():
                    while others and others[-1].start > opener.start:
                        others.pop()
        # After a slash a lone marker is part of a path, unless as in *yes*/*no*.
        is_in_path = source.endswith(("/*", "/_"), 0, run.end) and closed_at != run.start - 1
        for marks in unused if run.opens and not is_in_path else ():
            if not waiting[marks] or waiting[marks][-1].opens <= run.opens:
                waiting[marks].append(run)


def _rivals(runs: Sequence[Markers]) -> list[bool]:
    """For each run, whether a later closer would be left with no opener if this one closed."""
    is_left_over: dict[str, bool] = {}
    rivals = []
    for run in reversed(runs):
        parts = _PARTS[run.marks]
        rivals.append(is_left_over.get(parts[0], False))
        for marks in parts:
            if run.closes is _Can.YES:
                is_left_over[marks] = not (run.opens and is_left_over.get(marks))
            elif run.opens > run.closes:
                is_left_over[marks] = False
    return rivals[::-1]


def _is_pair(source: str, opener: Markers, closer: Markers, marks: str, has_rival: bool) -> bool:
    if closer.closes is _Can.YES:
        return opener.opens is _Can.YES or not (has_rival and closer.opens)
    word = _WORD.fullmatch(source, opener.end, closer.start)
    if opener.opens is _Can.YES:
        return not has_rival and (marks in _MAY_SPLIT_WORDS or bool(word) or closer.ends_url)
    # Part of a word is bold in un**believ**able and in Hyper**T**ext, but not in x**y**z.
    letters = word[0] if word else ""
    return marks == "**" and letters.isalpha() and (len(letters) > 1 or letters.isupper())


def _join(opener: Markers, closer: Markers, marks: str) -> None:
    style = _STYLES[marks]
    opener.opened.insert(0, style)
    closer.closed.append(style)
    if style is not Style.SPOILER:  # Its bars stay, for the channels that cannot hide it.
        opener.text = opener.text[len(marks) :]
        closer.text = closer.text[len(marks) :]
