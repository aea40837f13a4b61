"""markdown-it, set up for chat.

On its own it drops what is nested too deeply and the surplus cells of a table row, takes the
lines of a formula for lists and headings, and spends quadratic time or memory on some quotes,
tables and titles. The block rules here mend that.
"""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from .fences import end_of_nested, is_ornament
from .inline import LINK_HELPERS, InlineParser
from .maths import DISPLAY_OPENING, end_of_formula

_MAX_NESTING = 20
_MAX_LAZY_LINES = 8
_MAX_DEFINITION_LINES = 16
# Other schemes run code, open local files or ping people, and a relative link is only spelt out.
_SAFE_URL = re.compile(r"https?://[^/?#]|mailto:.", re.IGNORECASE)
_NORMAL_URL = re.compile(
    r"https?://[a-z0-9]{1,63}(?:\.[a-z0-9]{1,63}){0,3}/[\w./?=&#~-]*", re.ASCII
)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_CELL = re.compile(
    r"((?:\\\||`[^`]++`|\$(?=\S)[^$]++(?<=\S)\$|<[^\s<>|]++\|[^<>|]++>|[^|])*+)(?:\||\Z)"
)
# Before a digit or a sign, `>` compares or is an eye: >5, >=, >_<, >:(
_QUOTE = re.compile(r""">++(?:\s|\Z|[^\W\d_]|[*"“「\[`])""")
_PROMPT = re.compile(r">{3,}+ ")
_CRON_SCHEDULE = re.compile(r"\*(?: [\d*][\d*/,-]*){4}(?= +[^*\s])")


class _Parser(MarkdownIt):
    """Says which addresses may be links."""

    def normalizeLink(self, url: str) -> str:
        # Most need no change, and finding that out is half the cost of a link.
        return url if _NORMAL_URL.fullmatch(url) else super().normalizeLink(url)

    def validateLink(self, url: str) -> bool:
        return _SAFE_URL.match(url) is not None


@cache
def parser() -> MarkdownIt:
    """CommonMark with tables, and without HTML. Inline markup is left for `inline.parse`.

    A table comes as one `table` token, with `rows` and `alignments` in its `meta`.
    """
    options = {
        "html": False,
        "maxNesting": _MAX_NESTING,
        "inline_definitions": True,
        "store_labels": True,
    }
    markdown = _Parser("commonmark", options).enable("table")
    markdown.disable(["html_block", "inline", "text_join"])
    markdown.inline = InlineParser()
    markdown.helpers = LINK_HELPERS  # type: ignore[assignment]
    rules = markdown.block.ruler
    rules.before("blockquote", "no_list", _no_list)
    rules.before("blockquote", "session", _session, {"alt": ["paragraph"]})
    rules.before("lheading", "formula", _formula, {"alt": ["paragraph"]})
    rules.at("fence", _fence, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    rules.at("table", _table, {"alt": ["paragraph", "reference"]})
    rules.at("lheading", _underlined)
    rules.at("reference", _definition)
    rules.at("blockquote", _quote, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    # Rule chains are compiled on first use, which two threads must not do at once.
    markdown.parse("text")
    return markdown


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _no_list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take markers as text where one more list would reach the cap, and in a cron schedule."""
    is_text = state.level + 2 >= _MAX_NESTING or _CRON_SCHEDULE.match(
        state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start]
    )
    return bool(is_text) and rules_block.paragraph(state, start, end, silent)


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A code block that goes on past the end of a block nested in it."""
    if is_ornament(state.src, state.bMarks[start] + state.tShift[start], state.env):
        return False
    if not rules_block.fence(state, start, end, silent):
        return False
    if not silent and (token := state.tokens[-1]).markup in token.content:
        last = end_of_nested(_later_fences(state, start + 1, end, token.markup))
        if last is not None:
            token.content = state.getLines(start + 1, last, state.sCount[start], True)
            state.line = last + 1
    return True


def _later_fences(state: StateBlock, start: int, end: int, marks: str) -> Iterator[tuple[int, str]]:
    for line in range(start, end):
        text = _line(state, line)
        if text and state.sCount[line] < state.blkIndent:
            return
        if text.startswith(marks) and not state.is_code_block(line):
            info = text.lstrip(marks[0]).strip()
            if marks[0] not in info:
                yield line, info


def _formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The lines over which a display formula runs, as a paragraph that no `-` or `=` can end."""
    line, position, limit = start, state.bMarks[start], state.eMarks[end - 1]
    while opening := DISPLAY_OPENING.search(state.src, position, state.eMarks[line]):
        position = end_of_formula(state.src, opening.start(), limit) or opening.end()
        while state.eMarks[line] < position:
            line += 1
            if state.sCount[line] < state.blkIndent and not state.isEmpty(line):
                return False
    if line == start:
        return False
    if not silent:
        state.line = line + 1
        state.push("paragraph_open", "p", 1).map = [start, state.line]
        content = state.getLines(start, state.line, state.blkIndent, False)
        state.push("inline", "", 0).content = content.strip()
        state.push("paragraph_close", "p", -1)
    return True


def _underlined(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A heading over a line of `=` or `-`. One is a sign, and `--` begins a signature."""
    tokens = len(state.tokens)
    if not rules_block.lheading(state, start, end, silent):
        return False
    if len(_line(state, state.line - 1).rstrip()) > 2:
        return True
    del state.tokens[tokens:]
    state.line = start
    return False


def _session(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """From a `>>>` prompt to the next blank line is code, as in a doctest."""
    if not _PROMPT.match(state.src, state.bMarks[start] + state.tShift[start]):
        return False
    if not silent:
        state.line = next((n for n in range(start + 1, end) if _ends_session(state, n)), end)
        code = state.getLines(start, state.line, state.sCount[start], True)
        state.push("code_block", "code", 0).content = code
    return True


def _ends_session(state: StateBlock, line: int) -> bool:
    return (
        state.isEmpty(line)
        or state.sCount[line] < state.blkIndent
        or rules_block.fence(state, line, line + 1, True)
    )


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`[label]: URL "title"`, whose title is not followed over any number of lines."""
    last, state.lineMax = state.lineMax, min(state.lineMax, start + _MAX_DEFINITION_LINES)
    is_definition = rules_block.reference(state, start, end, silent)
    state.lineMax = last
    return is_definition


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A quote that looks only a few unmarked lines ahead for more of itself."""
    first = state.bMarks[start] + state.tShift[start]
    if not _QUOTE.match(state.src, first):
        return False
    if not silent:
        unmarked = 0
        for line in range(start + 1, end):
            marked = state.src.startswith(">", state.bMarks[line] + state.tShift[line])
            unmarked += not marked or state.sCount[line] < state.blkIndent
            if unmarked > _MAX_LAZY_LINES or state.isEmpty(line):
                end = line + 1
                break
    return rules_block.blockquote(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table whose rows have the cells that were written, no fewer and no more."""
    if not rules_block.table(state, start, end, True):
        return False
    if silent:
        return True

    parent, state.parentType = state.parentType, "table"
    state.line = next((n for n in range(start + 2, end) if _ends_table(state, n, end)), end)
    state.parentType = parent

    ruler = _cells(_line(state, start + 1))
    lines = (start, *range(start + 2, state.line))
    rows = [_cells(_line(state, line), expected=len(ruler)) for line in lines]
    alignments = [(cell.startswith(":"), cell.endswith(":")) for cell in ruler]
    state.push("table", "table", 0).meta = {"rows": rows, "alignments": alignments}
    return True


def _ends_table(state: StateBlock, line: int, end: int) -> bool:
    return (
        state.isEmpty(line)
        or state.sCount[line] < state.blkIndent
        or state.is_code_block(line)
        or any(rule(state, line, end, True) for rule in state.md.block.ruler.getRules("blockquote"))
    )


def _cells(line: str, expected: int | None = None) -> list[str]:
    row = line.strip().removeprefix("|")
    cells = _CELL_BORDER.split(row)
    if not cells[-1]:
        cells.pop()
    # Writers seldom escape a bar in code, a formula or a tag.
    if expected and len(cells) > expected and len(whole := _CELL.findall(row)[:-1]) == expected:
        cells = whole
    return [cell.strip().replace("\\|", "|") for cell in cells]
