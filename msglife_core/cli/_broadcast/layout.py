"""Where in a table the recipients are, judged from its first rows."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

from ... import AddressError
from .cells import plain
from .table import Row, Table

_MOST_TITLE_ROWS = 10
# Headings that say where to send, and headings that only show that their row is the header.
_RECIPIENT = re.compile(r"(to|address|recipient|chat|conversation)(e?s)?(ids?)?")
_OTHER = re.compile(
    r"(user|member|channel|room|group|customer|subscriber|contact)?(id|name)?s?"
    r"|(phone|mobile)?(number)?s?|emails?"
)
_WORD = re.compile(r"(?:^|\s)[^\W\d_]{2,}[:,.]?(?:\s|$)")
_SIGN_OF_ID = re.compile(r"[\d@~:]|^#\S")


class Layout(NamedTuple):
    """The recipients are in `column`, which counts from 0, and below `header`."""

    column: int
    header: Row | None


class LayoutFinder:
    """It raises `AddressError` rather than guess between columns.

    Args:
        accounts: Their names, which are good headings too.
    """

    def __init__(
        self, accounts: Collection[str], is_address: Callable[[str], Awaitable[bool]]
    ) -> None:
        self._accounts = [_key(name) for name in accounts]
        self._is_address = is_address

    async def find(self, table: Table, chosen: str | None) -> Layout:
        """`chosen` is the column's heading, or its number from 1."""
        head = table.head()
        if chosen and not (chosen.isdecimal() and int(chosen)):
            return _under(chosen, head)
        header = await self._known_header(head)
        body = [row for row in head if not header or row.line > header.line]
        columns = [int(chosen) - 1] if chosen else await self._likely_columns(header, body)
        is_doubtful = not chosen and len(columns) < 2 and not (header and len(header.cells) > 1)
        if is_doubtful and await self._are_whole(body, table.delimiter):
            table.take_lines_whole()
            return await self.find(table, "1")
        if not columns:
            raise AddressError(f"No column of {table.name} holds addresses; give --column.")
        header = header or await self._last_title(body, columns[0])
        if len(columns) > 1:
            names = [repr(cell_in(header, n)) if header else str(n + 1) for n in columns]
            raise AddressError(
                f"The columns {' and '.join(names)} could each hold the recipients; "
                "choose one with --column."
            )
        if not chosen and _counts_rows(columns[0], header, body):
            raise AddressError(
                f"Column {columns[0] + 1} of {table.name} only numbers the rows, and no other "
                "holds addresses. Choose one with --column."
            )
        return Layout(columns[0], header)

    async def _known_header(self, head: Sequence[Row]) -> Row | None:
        """The row with the most usual headings, and no id.

        A number in a title can pass for an id. Below one, only a row that names the recipients'
        column and others, and follows an empty row, is a header.
        """
        header, best, is_below_id = None, (0, 0), False
        lines = {row.line for row in head}
        for row in head[:_MOST_TITLE_ROWS]:
            cells = [cell for cell in map(plain, row.cells) if cell]
            if any([await self._is_address(cell) for cell in cells if not _is_words(cell)]):
                if best[1] > 1:
                    break
                is_below_id = True
                continue
            keys = [key for cell in cells if _is_words(cell) and (key := _key(cell))]
            is_set_apart = len(cells) > 1 and row.line - 1 not in lines
            if is_below_id and not (is_set_apart and any(map(self._says_where, keys))):
                continue
            usual = sum(bool(self._says_where(key) or _OTHER.fullmatch(key)) for key in keys)
            # One cell alone may be a title, such as "Customers", so a later one wins.
            if usual and ((usual, len(cells)) > best or best == (1, 1)):
                header, best = row, (usual, len(cells))
        return header

    async def _likely_columns(self, header: Row | None, body: Sequence[Row]) -> list[int]:
        headings = enumerate(header.cells if header else ())
        named = [n for n, heading in headings if self._says_where(_key(heading))]
        filled = sorted({n for row in body for n, cell in enumerate(row.cells) if cell.strip()})
        likely = [n for n in named or filled if await self._holds_addresses(body, n)] or named
        return likely if likely or len(filled) > 1 else filled or [0]

    async def _are_whole(self, body: Sequence[Row], delimiter: str) -> bool:
        """Whether the delimiter is part of each address, as a semicolon is on some platforms."""
        lines = [delimiter.join(row.cells) for row in body if len(row.cells) > 1 and all(row.cells)]
        whole = [await self._is_recipient(line) for line in lines]
        return 2 * sum(whole) > len(body)

    async def _holds_addresses(self, body: Sequence[Row], column: int) -> bool:
        """Mostly, from its first address on, which leaves out a title and a header."""
        cells = (cell for row in body if (cell := cell_in(row, column)))
        held = [await self._is_recipient(cell) for cell in cells]
        return any(held[: _MOST_TITLE_ROWS + 1]) and 2 * sum(held) >= len(held) - held.index(True)

    async def _last_title(self, head: Sequence[Row], column: int) -> Row | None:
        """Of the rows of words with which the table begins."""
        title = None
        for row in head[:_MOST_TITLE_ROWS]:
            cell = cell_in(row, column)
            if not all(map(_is_words, [cell] if cell else row.cells)):
                break
            if await self._is_recipient(cell):
                break
            title = row
        return title

    async def _is_recipient(self, cell: str) -> bool:
        """Some channels take any name, and so would take a title."""
        return bool(cell) and not (" " in cell and _is_words(cell)) and await self._is_address(cell)

    def _says_where(self, key: str) -> bool:
        rests = [key.removeprefix(name) for name in self._accounts if key.startswith(name)]
        is_accounts = any(rest in ("", "id", "ids", "userid") for rest in rests)
        return is_accounts or any(_RECIPIENT.fullmatch(rest) for rest in (key, *rests))


def cell_in(row: Row, column: int) -> str:
    return plain(row.cells[column]) if column < len(row.cells) else ""


def _counts_rows(column: int, header: Row | None, body: Sequence[Row]) -> bool:
    """From 0 or 1, beside other columns. Where ids are numbers, these would pass for some."""
    rows = [row for row in body if not header or row.line > header.line]
    numbers = [cell_in(row, column) for row in rows]
    counts = ([str(n) for n in range(first, first + len(rows))] for first in (0, 1))
    return len(rows) > 1 and len(rows[0].cells) > 1 and numbers in counts


def _under(heading: str, head: Sequence[Row]) -> Layout:
    for row in head:
        columns = [n for n, cell in enumerate(row.cells) if _key(cell) == _key(heading) != ""]
        if len(columns) > 1:
            raise AddressError(f"Several columns are headed {heading!r}; give --column a number.")
        if columns:
            return Layout(columns[0], row)
    raise AddressError(f"No column has the heading {heading!r}.")


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def _is_words(cell: str) -> bool:
    """As a title or a heading is, and a mistyped address is not."""
    return not _SIGN_OF_ID.search(cell) or (" " in cell and bool(_WORD.search(cell)))
