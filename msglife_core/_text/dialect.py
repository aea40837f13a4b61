"""markdown-it, set up for chat.

On its own it drops what is nested too deeply and the surplus cells of a table row, and some
quotes, tables and titles cost it quadratic time or memory. The rules here mend that.
"""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

_MAX_NESTING = 20
_MAX_LAZY_LINES = 8
_MAX_DEFINITION_LINES = 16
# Other schemes run code, open local files or ping people, and a relative link leads nowhere.
_SAFE_URL = re.compile(r"https?://[^/?#]|mailto:.", re.IGNORECASE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _SAFE_URL.match(url) is not None


@cache
def parser() -> MarkdownIt:
    """CommonMark with tables and strikethrough, and without HTML.

    A table comes as one `table` token, with `rows` and `alignments` in its `meta`.
    """
    options = {
        "html": False,
        "maxNesting": _MAX_NESTING,
        "inline_definitions": True,
        "store_labels": True,
    }
    markdown = _Parser("commonmark", options).enable(["table", "strikethrough"])
    markdown.disable(["html_block", "html_inline", "inline", "text_join"])
    rules = markdown.block.ruler
    rules.before("blockquote", "too_deep", _too_deep)
    rules.at("table", _table, {"alt": ["paragraph", "reference"]})
    rules.at("reference", _definition)
    rules.at("blockquote", _quote, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    # Rule chains are compiled on first use, which two threads must not do at once.
    markdown.parse("text")
    markdown.inline.parse("text", markdown, {}, [])
    return markdown


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Where one more list would reach the cap, take its markers as text."""
    return state.level + 2 >= _MAX_NESTING and rules_block.paragraph(state, start, end, silent)


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`[label]: URL "title"`, whose title is not followed over any number of lines."""
    last, state.lineMax = state.lineMax, min(state.lineMax, start + _MAX_DEFINITION_LINES)
    is_definition = rules_block.reference(state, start, end, silent)
    state.lineMax = last
    return is_definition


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A quote that looks only a few unmarked lines ahead for more of itself."""
    if not state.src.startswith(">", state.bMarks[start] + state.tShift[start]):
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

    header, ruler, *body = (_cells(state, line) for line in range(start, state.line))
    alignments = [(cell.startswith(":"), cell.endswith(":")) for cell in ruler]
    state.push("table", "table", 0).meta = {"rows": [header, *body], "alignments": alignments}
    return True


def _ends_table(state: StateBlock, line: int, end: int) -> bool:
    return (
        state.isEmpty(line)
        or state.sCount[line] < state.blkIndent
        or state.is_code_block(line)
        or any(rule(state, line, end, True) for rule in state.md.block.ruler.getRules("blockquote"))
    )


def _cells(state: StateBlock, line: int) -> list[str]:
    row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()
    cells = _CELL_BORDER.split(row.removeprefix("|"))
    if not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|") for cell in cells]
