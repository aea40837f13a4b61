"""The rows of a list or a CSV file, however it was saved."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from ... import AddressError
from .cells import is_rounded

# From which the layout is judged.
_HEAD_ROWS = 200
# The comma is last, since beside any other it is a decimal comma or part of a name.
_DELIMITERS = "\t;|,"
# No text has one, so each line is one cell.
_NO_DELIMITER = "\0"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^\w"\r\n])"?\s*', re.IGNORECASE)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LONGEST_LINE = 100_000


class Row(NamedTuple):
    """One that has a cell that is not blank."""

    line: int
    cells: list[str]


class Table:
    """Reads the file once, so it may be a pipe."""

    def __init__(self, file: io.BufferedReader, name: str) -> None:
        self.name = name
        start = file.peek(4)[:4]
        if start in _WORKBOOKS:
            raise AddressError(f"{name} is a workbook, not text. Save it as CSV.")
        # A name in another column may be in any code page, and does not matter.
        self._text = io.TextIOWrapper(file, json.detect_encoding(start), "replace", newline="")
        self._lines = self._read_lines()
        self._head = list(islice(self._lines, 5 * _HEAD_ROWS))
        if self._head and (declared := _DECLARED_DELIMITER.fullmatch(self._head[0])):
            self._head[0], self.delimiter = "\n", declared[1]
        else:
            self.delimiter = _delimiter_of(self._head)

    def take_lines_whole(self) -> None:
        self.delimiter = _NO_DELIMITER

    def head(self) -> list[Row]:
        """A mistake in its quotes is left for `rows` to name."""
        return list(islice(_parse(self._head, self.delimiter), _HEAD_ROWS))

    def rows(self) -> Iterator[Row]:
        """All of them. A stray quote is an error, since it would swallow the rows after it."""
        line = 0
        try:
            for row in _parse(chain(self._head, self._lines), self.delimiter, strict=True):
                line = row.line
                yield row
        except csv.Error:
            where = f"the row after line {line:,}" if line else "its first row"
            raise AddressError(f'{self.name} has a stray quote (") in {where}.') from None

    def _read_lines(self) -> Iterator[str]:
        for number, line in enumerate(iter(partial(self._text.readline, _LONGEST_LINE), ""), 1):
            if "\0" in line:
                raise AddressError(f"{self.name} is not text. Save it as CSV, in UTF-8.")
            if len(line) == _LONGEST_LINE:
                raise AddressError(
                    f"Line {number:,} of {self.name} has over {_LONGEST_LINE:,} characters. "
                    "Write one recipient to a line."
                )
            # Files that were joined each have their byte-order mark.
            yield line.removeprefix("\ufeff")


def _parse(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    with suppress(*() if strict else (csv.Error,)):
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1


def _delimiter_of(lines: list[str]) -> str:
    """The one that gives the most rows one width. A title is a row that none of them divides."""

    # In 1,23457E+11 the comma divides nothing.
    lines = [line for line in lines if not is_rounded(line.strip())]

    def rows_alike(delimiter: str) -> int:
        widths = [len(row.cells) for row in _parse(lines, delimiter)]
        divided = Counter(width for width in widths if width > 1)
        from_first = widths[next((n for n, width in enumerate(widths) if width > 1), 0) :]
        return max(divided.values()) if 2 * divided.total() > len(from_first) else 0

    best = max(_DELIMITERS, key=rows_alike)
    return best if rows_alike(best) else _NO_DELIMITER
