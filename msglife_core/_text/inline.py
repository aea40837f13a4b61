"""markdown-it's inline parser, taught to step over what only looks like markup.

Links, code, entities and escapes are markdown-it's own. Three kinds of token are added:
`markers`, with its `Markers` in `meta["markers"]`; `short_code`; and `br`. A link to a file has
`file` as its `markup`.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace

from markdown_it import MarkdownIt, helpers, rules_inline
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from .backslashes import escapes_everything, literal_backslashes
from .emphasis import LETTER, Markers, pair, read_markers
from .maths import end_of_formula
from .urls import end_of_url


def _nested(opening: str, closing: str, item: str, depth: int) -> str:
    """A pattern for what stands between two brackets. It gives up early on a long or deep one."""
    inner = f"|{opening}{_nested(opening, closing, item, depth - 1)}{closing}" if depth else ""
    return f"(?:{item}{inner}){{0,200}}+"


_LABEL = _nested(r"\[", r"\]", r"[^\[\]\\`]++|\\.|``[^`]++``|`[^`]++`|`", depth=3) + r"\]"
_TARGET = _nested(r"\(", r"\)", r"[^\s()\\]++|\\\S?", depth=4)
_LINK_LABEL = re.compile(rf"\[{_LABEL}(?!\((?!<|{_TARGET}[\s)]))", re.DOTALL)
"""A label, unless what follows is a target whose brackets never close."""
_SHORT_CODES = r":(?<![A-Za-z0-9:]:)[a-z0-9_+-]++:(?::[a-z0-9_+-]++:)*+(?![A-Za-z0-9:])"
# Each choice starts with a fixed character, which lets the search skip other text quickly.
_MARKUP = re.compile(
    rf"\n|\\|`|\*|_|~~+|\|\|+|\$|&(?=#?\w+;)|<(?=[^\s<>][^<>]*+>)|://|{_SHORT_CODES}"
    rf"|/(?<=[A-Za-z0-9]/)|\[(?={_LABEL})|!(?=\[{_LABEL})",
    re.DOTALL,
)
_SCHEME = re.compile(r"(?<![A-Za-z0-9])[A-Za-z][A-Za-z0-9+]*\Z")
_HOST = re.compile(r"[A-Za-z0-9]\.(?:[a-z]{2,12}|\d+\.\d+\.\d+)(?::\d+)?\Z|localhost(?::\d+)?\Z")
_ASCII_WORD = re.compile(r"[!-~]{1,256}")
_URL_TAIL = "*_~.,:;!?'"
# Inside a word, people type a backtick for an apostrophe: don`t, l`eau. But it opens code if
# the next backtick ends a word, as in run`ls -l` now.
_UP_TO_A_CLOSER = rf"""[^`]++(?<![\s(\[{{"'“])`(?!`|{LETTER.pattern})"""
_APOSTROPHE = re.compile(rf"(?<={LETTER.pattern})`(?={LETTER.pattern})(?!{_UP_TO_A_CLOSER})")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_LABELLED_URL = re.compile(r"<((?:https?://|mailto:)[^\s<>|]+)\|([^<>\n]+)>", re.IGNORECASE)
_FILE_TARGET = re.compile(
    r"""\((?:
        <(?P<spaced>[^<>\n]++)>
      | (?P<rooted>(?:[.~]{0,2}/|[A-Za-z]:\\)(?:[^()"\n]|\([\w .-]*\))+?)
      | (?P<bare>(?:[^\s()]|\([\w.-]*\))++)
    )(?:[ ]"[^"\n]*")?\)""",
    re.VERBOSE,
)
_FILE = re.compile(
    r"""
    (?=.*[^\W\d_])                                      # a letter, unlike 3/4
    (?=.*[/\\#] | .*\.[A-Za-z] | [A-Z][A-Za-z]{3})      # a folder, a suffix, or as in Makefile
    (?:(?:file|sandbox|vscode): | [A-Za-z]:(?=[/\\]))?
    (?!\\\W)                                            # not a regular expression
    (?:[\w .~/\\%#@+=?&()\[\]-] | :(?=\d))+             # a colon only before a line's number
    """,
    re.VERBOSE,
)
_LONGEST_PATH = 512


class _State(StateInline):
    """Also holds what is worked out once for a paragraph."""

    def __init__(self, source: str, markdown: MarkdownIt, env: EnvType, tokens: list[Token]):
        super().__init__(source, markdown, env, tokens)
        self.markers: defaultdict[int, list[Markers]] = defaultdict(list)
        """By the end of the paragraph, or of the link's label, in which they stand."""
        self.url_end = -1

    @cached_property
    def is_escaped(self) -> bool:
        return escapes_everything(self.src)

    @cached_property
    def literal_backslashes(self) -> set[int]:
        return literal_backslashes(self.src, is_escaped=self.is_escaped)

    def take_text(self, end: int) -> bool:
        self.append_pending(self.src[self.pos : end])
        self.pos = end
        return True

    def take_token(self, kind: str, end: int) -> Token:
        token = self.push(kind, "", 0)
        token.content, self.pos = self.src[self.pos : end], end
        return token


class InlineParser(ParserInline):
    """Goes straight to each character that may be markup, and tries only that one's rule."""

    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        if not _MARKUP.search(src):
            tokens.append(Token("text", "", 0, content=src))
            return tokens
        state = _State(src, md, env, tokens)
        self.tokenize(state)
        for runs in state.markers.values():
            pair(src, runs)
        return tokens

    def tokenize(self, state: StateInline) -> None:
        assert isinstance(state, _State)
        while markup := _MARKUP.search(state.src, state.pos, state.posMax):
            if markup.start() > state.pos:
                state.take_text(markup.start())
            if not _RULES[markup[0][0]](state, markup):
                state.take_text(markup.end())
        state.take_text(state.posMax)
        if state.pending:
            state.pushPending()


def _label_end(state: StateInline, start: int, _disable_nested: bool = False) -> int:
    """markdown-it's own search parses a label once for each bracket around it."""
    label = _LINK_LABEL.match(state.src, start, state.posMax)
    return label.end() - 1 if label else -1


LINK_HELPERS = SimpleNamespace(
    parseLinkLabel=_label_end,
    parseLinkDestination=helpers.parseLinkDestination,
    parseLinkTitle=helpers.parseLinkTitle,
)


def _markers(state: _State, _: re.Match[str]) -> bool:
    run = read_markers(state.src, state.pos, state.posMax, ends_url=state.pos == state.url_end)
    if isinstance(run, str):
        return state.take_text(state.pos + len(run))
    state.take_token("markers", run.end).meta["markers"] = run
    state.markers[state.posMax].append(run)
    return True


def _formula(state: _State, _: re.Match[str]) -> bool:
    end = end_of_formula(state.src, state.pos, state.posMax, is_escaped=state.is_escaped)
    if end:
        state.take_token("text", end)
    return bool(end)


def _backslash(state: _State, markup: re.Match[str]) -> bool:
    if _formula(state, markup):
        return True
    return state.pos not in state.literal_backslashes and rules_inline.escape(state, False)


def _backtick(state: _State, _: re.Match[str]) -> bool:
    return not _APOSTROPHE.match(state.src, state.pos) and rules_inline.backtick(state, False)


def _colon(state: _State, markup: re.Match[str]) -> bool:
    source, start = state.src, state.pos
    if markup[0] != "://":
        state.take_token("short_code", markup.end())
    elif scheme := _SCHEME.search(source, max(start - 16, 0), start):
        _take_url(state, end_of_url(source, scheme.start(), markup.end(), state.posMax))
    return state.pos > start


def _slash(state: _State, _: re.Match[str]) -> bool:
    """The path of an address with no scheme. It ends with its ASCII, as `Vue.js/React的` must."""
    source, start = state.src, state.pos
    host = _HOST.search(source, max(start - 20, 0), start)
    if host and (path := _ASCII_WORD.match(source, start, state.posMax)):
        _take_url(state, end_of_url(source, start, start, path.end()))
    return state.pos > start


def _take_url(state: _State, end: int) -> None:
    source, start = state.src, state.pos
    # Markers at its end may close formatting. If they do not, they stay where they are.
    url = source[start:end].rstrip(_URL_TAIL)
    if "/__" in url[url.rfind("/") :] and source.startswith("__", start + len(url), end):
        url += "__"  # The rest of a name such as __init__.
    state.url_end = start + len(url)
    state.take_text(state.url_end)


def _angle_bracket(state: _State, _: re.Match[str]) -> bool:
    if tag := _LINE_BREAK.match(state.src, state.pos, state.posMax):
        state.take_token("br", tag.end())
        return True
    link = _LABELLED_URL.match(state.src, state.pos, state.posMax)
    if link and state.md.validateLink(url := state.md.normalizeLink(link[1])):
        _push_link(state, url, link.span(2), link.end())
        return True
    return rules_inline.autolink(state, False)


def _bracket(state: _State, markup: re.Match[str]) -> bool:
    web_link = rules_inline.image if markup[0] == "!" else rules_inline.link
    return web_link(state, False) or _file_link(state, markup.end() - (markup[0] == "["))


def _file_link(state: _State, bracket: int) -> bool:
    """`[label](src/main.py)`, but not a call such as `handlers[name](event.data)`."""
    source = state.src
    before = source[bracket - 1] if bracket else " "
    if before.isascii() and (before.isalnum() or before in ")]"):
        return False
    if (label_end := _label_end(state, bracket)) < 0:
        return False
    limit = min(state.posMax, label_end + _LONGEST_PATH)
    target = _FILE_TARGET.match(source, label_end + 1, limit)
    if not target or not _FILE.fullmatch(path := target[str(target.lastgroup)]):
        return False
    _push_link(state, path, (bracket + 1, label_end), target.end()).markup = "file"
    return True


def _push_link(state: _State, target: str, label: tuple[int, int], end: int) -> Token:
    token = state.push("link_open", "a", 1)
    token.attrs["href"] = target
    limit = state.posMax
    state.pos, state.posMax = label
    state.md.inline.tokenize(state)
    state.push("link_close", "a", -1)
    state.pos, state.posMax = end, limit
    return token


_RULES: dict[str, Callable[[_State, re.Match[str]], bool]] = {
    **dict.fromkeys("*_~|", _markers),
    **dict.fromkeys("[!", _bracket),
    "\\": _backslash,
    "$": _formula,
    ":": _colon,
    "/": _slash,
    "<": _angle_bracket,
    "`": _backtick,
    "&": lambda state, _: rules_inline.entity(state, False),
    "\n": lambda state, _: rules_inline.newline(state, False),
}
