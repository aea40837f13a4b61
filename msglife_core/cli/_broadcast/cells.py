"""What spreadsheets do to an id: some of it can be undone, and some must be refused."""

import math
import re
import unicodedata

from ... import AddressError

_DIGITS_KEPT = 15
_MARKED_AS_TEXT = re.compile(r"""^="(.*)"$|^'|(?<=;)'(?=\s*=)""")
_FORMATTED = re.compile(r"(-?\d{1,3}([,.' \u00a0\u202f’])\d{3}(?:\2\d{3})*|-?\d+)([.,]00?)?")
_SCIENTIFIC = re.compile(r"[+-]?(\d+[.,]\d+e[+-]?|\d+e\+)\d{1,3}", re.IGNORECASE)
_ADVICE = "Export the list again from its source, and keep the column as text."
_NOT_TEXT = re.compile(r"^(?=[\W\d_])")
_FORMULA_AFTER_DELIMITER = re.compile(r"""(?<=[;\t])(?=\s*[-=+@"'])""")
_EQUALS_AFTER_DELIMITER = re.compile(r"(?<=[;\t])(?=\s*=)")
_NEVER_BY_CHANCE = 1e-10


def as_text(value: str, *, is_first: bool = False) -> str:
    """For a quoted cell that no spreadsheet may take for a formula or a number.

    Where it divides at semicolons or tabs, Excel heeds the quotes only of a row's first cell.
    LibreOffice heeds none, but its formulas all begin with an equals sign.
    """
    formula = _EQUALS_AFTER_DELIMITER if is_first else _FORMULA_AFTER_DELIMITER
    return _NOT_TEXT.sub("'", formula.sub("'", value))


def plain(cell: str) -> str:
    """The cell without padding, invisible characters, a mark of text or a number's format."""
    if cell.isascii() and cell.isalnum():
        return cell
    if not cell.isascii():
        seen = (each for each in cell if unicodedata.category(each) != "Cf")
        cell = "".join(seen).replace("\N{MINUS SIGN}", "-")
    cell = _MARKED_AS_TEXT.sub(lambda mark: mark[1] or "", cell.strip())
    if number := _FORMATTED.fullmatch(cell):
        whole = number[1].replace(number[2], "") if number[2] else number[1]
        # With a fraction it has been a float, which cannot hold more.
        if not number[3] or len(whole.lstrip("-")) <= _DIGITS_KEPT:
            return whole
    return cell


def is_rounded(id: str) -> bool:
    """Whether a `plain` id shows that it has lost digits."""
    number = None if id.isdigit() else _FORMATTED.fullmatch(id)
    return bool(number[3] if number else _SCIENTIFIC.fullmatch(id))


def rounded(id: str) -> AddressError:
    return AddressError(f"{id!r} is an id that a spreadsheet has rounded. {_ADVICE}")


class LongIds:
    """Finds ids whose digits after the fifteenth have been made zeros.

    A true id can end so too, so only their share of the list tells, or several in a row.
    """

    def __init__(self) -> None:
        self._count = self._with_zeros = 0
        self._by_chance = 0.0
        self._first: tuple[int, str] | None = None
        self._last = ""
        """A sorted list of orders repeats its customers, which is no evidence."""
        self._run: list[tuple[int, str]] = []
        """The latest ids with zeros that stand in a row, until they are too many for chance."""
        self._chance_of_run = 1.0

    def add(self, line: int, id: str) -> None:
        digits = id.lstrip("-@")
        if (beyond := len(digits) - _DIGITS_KEPT) > 0 and digits.isdigit() and id != self._last:
            self._count, self._last = self._count + 1, id
            # Not a tenth for each zero: ids made of bit fields are often multiples of 4096.
            chance, has_zeros = 0.2**beyond, digits.endswith("0" * beyond)
            self._by_chance += chance
            if has_zeros:
                self._with_zeros += 1
                self._first = self._first or (line, id)
            if self._chance_of_run > _NEVER_BY_CHANCE:
                self._run = [*self._run, (line, id)] if has_zeros else []
                self._chance_of_run = self._chance_of_run * chance if has_zeros else 1

    def check(self, file: str) -> None:
        too_many = min(self._by_chance + 5 * math.sqrt(self._by_chance), 0.9 * self._count)
        has_run = self._chance_of_run <= _NEVER_BY_CHANCE
        if self._first and (has_run or self._with_zeros >= too_many):
            line, id = self._run[0] if has_run else self._first
            raise AddressError(
                f"Line {line:,} of {file}: {id!r} looks rounded by a spreadsheet, which keeps only "
                f"{_DIGITS_KEPT} digits; {self._with_zeros:,} of its {self._count:,} long ids do. "
                f"{_ADVICE} If they are right, add --exact-ids."
            )
