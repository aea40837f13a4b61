"""A file's recipients, each checked, with the line of each that is bad."""

import re
from collections.abc import AsyncIterator, Collection

import anyio

from ... import AddressError, Host
from .._output import count_of, note
from . import cells
from .layout import Layout, LayoutFinder, cell_in
from .table import Row, Table

_TOTAL = re.compile(
    r"((grand |sub)?total[es]?|sum|count|summe|gesamt|ergebnis|итого?|всего|合计|总计|合計):?",
    re.IGNORECASE,
)
_BAD_ROWS_SHOWN = 10
_ROWS_BETWEEN_PAUSES = 1000


class Recipients:
    """Iterate over it once. It raises at its end if a row was bad, so that nobody is added.

    Args:
        accounts: The names with which an address may begin.
        account: Of a cell that begins with none of them.
    """

    def __init__(
        self,
        table: Table,
        host: Host,
        accounts: Collection[str],
        *,
        account: str | None,
        column: str | None,
        skip_bad: bool,
        exact_ids: bool,
    ) -> None:
        self.count = 0
        self._table = table
        self._host = host
        self._accounts = {*accounts, account} if account else set(accounts)
        self._account = account
        self._column = column
        self._skip_bad = skip_bad
        self._long_ids = None if exact_ids else cells.LongIds()

    async def __aiter__(self) -> AsyncIterator[str]:
        name, bad = self._table.name, 0
        layout = await self._find_layout()
        header = layout.header
        for row in self._table.rows():
            # Files that were joined repeat their header.
            if header and (row.line <= header.line or row.cells == header.cells):
                continue
            try:
                if (address := await self._recipient_in(row, layout)) is None:
                    continue
            except AddressError as error:
                if (bad := bad + 1) <= _BAD_ROWS_SHOWN or self._skip_bad:
                    note(f"Line {row.line:,} of {name}: {error}")
                if not bad % _ROWS_BETWEEN_PAUSES:
                    await anyio.lowlevel.checkpoint()
                continue
            self.count += 1
            yield address
        if bad and not (self._skip_bad and self.count):
            advice = " Mend the file, or add --skip-bad." if self.count else ""
            if not self.count and header and len(header.cells) > 1:
                advice = " If the recipients are in another column, name it with --column."
            raise AddressError(f"Nothing was sent: {name} has {count_of(bad, 'bad row')}.{advice}")
        if not self.count:
            raise AddressError(f"{name} lists no recipient.")
        if self._long_ids:
            self._long_ids.check(name)

    async def _find_layout(self) -> Layout:
        self._account = self._account or self._only_account()
        table = self._table
        layout = await LayoutFinder(self._accounts, self._is_address).find(table, self._column)
        if layout.header:
            heading = cell_in(layout.header, layout.column)
            note(f"Reading {table.name} under {heading!r}, which is on line {layout.header.line}.")
        return layout

    def _only_account(self) -> str | None:
        """None among whole addresses, where a misspelt account must not pass for part of an id."""
        first_cells = (cells.plain(cell) for row in self._table.head() for cell in row.cells)
        if any(map(self._names_account, first_cells)):
            return None
        if len(self._accounts) > 1:
            raise AddressError(
                f"{self._table.name} has no address such as account:conversation. "
                "If it lists ids, say whose with --account."
            )
        return next(iter(self._accounts), None)

    async def _recipient_in(self, row: Row, layout: Layout) -> str | None:
        """None for a row of totals."""
        is_total = _TOTAL.fullmatch(row.cells[0].strip())
        try:
            address = await self._address_in(row, layout)
        except AddressError:
            if is_total:
                return None
            raise
        if is_total and (number := cell_in(row, layout.column)).lstrip("-").isdigit():
            raise AddressError(
                f"{number} may be a total. Delete the row, or write {address} if it is a recipient."
            )
        return address

    async def _address_in(self, row: Row, layout: Layout) -> str:
        width = len(layout.header.cells) if layout.header else 0
        if width > 1 and any(map(str.strip, row.cells[width:])):
            raise AddressError("It has more cells than the header, so its columns may have moved.")
        if not (cell := cell_in(row, layout.column)):
            raise AddressError(f"Column {layout.column + 1} is empty.")
        account, id = self._split(cell)
        if cells.is_rounded(id):
            raise cells.rounded(id)
        if "\ufffd" in cell:
            raise AddressError(f"{cell!r} is not UTF-8. Save the file as that.")
        if self._long_ids:
            self._long_ids.add(row.line, id)
        return await self._host.resolve_address(f"{account}:{id}" if account else id)

    async def _is_address(self, cell: str) -> bool:
        """One that is rounded counts, so that its column is found and the fault is named."""
        account, id = self._split(cell)
        try:
            await self._host.resolve_address(f"{account}:{id}" if account else id)
        except AddressError:
            return bool(account) and cells.is_rounded(id)
        return True

    def _names_account(self, cell: str) -> bool:
        name, colon, _ = cell.partition(":")
        return bool(colon) and name.strip() in self._accounts

    def _split(self, cell: str) -> tuple[str | None, str]:
        """An id may have a colon of its own."""
        if not self._names_account(cell):
            return self._account, cell
        name, _, id = cell.partition(":")
        return name.strip(), id.strip()
