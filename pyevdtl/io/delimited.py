"""Tables of numbers in text, as programs, people and spreadsheets write them.

This finds a table's first row, its separator and its decimal mark. The extension parses the rows.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pyevdtl import _core
from pyevdtl._threads import get_num_threads
from pyevdtl.io import columns
from pyevdtl.io.header import SEPARATORS, Header, Role, names_columns
from pyevdtl.io.source import Array, FormatError

_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)|([^\r\n]+)")
_NUMBER_OR_DAMAGED = re.compile(r"\W*\d.*|[+-]?(nan|inf\w*)|n/?a|null|none|#.*", re.IGNORECASE)
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d+)?")
_NO_THOUSANDS = "save the file with decimal points and no thousands separators"
_POWERS = {"s": 6, "ms": 3, "us": 0, "ns": -3}
_MOST_LINES_ABOVE = 1000
_SAMPLE_ROWS = 256


class Column(NamedTuple):
    """What to make of the cells at one place in the rows."""

    place: int
    dtype: str = "float64"
    power: int | None = None
    """Makes an int64 the cell times this power of ten, rounded. Else integers must be whole."""

    @classmethod
    def of_times(cls, place: int, unit: str) -> Column:
        """As int64 microseconds, from the digits themselves."""
        return cls(place, "int64", _POWERS[unit])


class DoesNotFit(FormatError):
    """A cell is a number, but not one that its column's type holds."""


def decode(data: bytes, exact: bool = False) -> str:
    """Unless `exact`, a letter that is not UTF-8 may be lost, as long as it begins no unit."""
    text = data.decode("utf-8-sig", "replace")
    if "\0" in text or re.search("\ufffd" + ("" if exact else r"(?i:s\b|sec|/)"), text):
        raise FormatError(
            "the file is binary, or text in an encoding such as UTF-16 or Windows-1252; "
            'save it as UTF-8 (in Excel, "CSV UTF-8")'
        )
    return text


def shown(text: str) -> str:
    text = text.strip()
    return repr(text if len(text) <= 80 else text[:77] + "...")


class _Line(NamedTuple):
    number: int
    offset: int
    text: str


def _lines(data: bytes, offset: int = 0, number: int = 1) -> Iterator[_Line]:
    for count, match in enumerate(_LINE.finditer(data, offset)):
        yield _Line(number + count, match.start(), decode(match[1] or match[2] or b""))


class Table:
    """The layout of the table in `head`, which is all of a file or its first lines.

    Args:
        least: how many numbers a row has at least.
        role: which wanted column a name stands for, if any.
        example: a row, for messages.
        separator: in place of the one that suits the first row best.
    """

    def __init__(
        self, head: bytes, least: int, role: Role, example: str, separator: str | None = None
    ) -> None:
        above, first, model = _find_rows(head, least, role, separator)
        if first is None or model is None:
            raise FormatError(f"found no rows of {example}")
        self.line, self.offset, self.model_line = first.number, first.offset, model.number
        self.separator = separator or _separator(model.text)
        self.cells = _core.split_cells(model.text, self.separator)
        """Of the first sound row."""
        self.titles = [line.text for line in above]
        self.header = Header(self.titles, self.separator, self.cells, role)
        self.decimal_mark = "."
        self.ragged = False
        """Whether rows may go on past the columns."""
        numbered = [cell for cell in self.cells if cell]
        counts = len(numbered) > 3 and numbered == [str(i) for i in range(len(numbered))]
        if counts and self.separator == "," and not any(self.header.names):
            raise FormatError(
                f"line {model.number}, {shown(model.text)}, could be a row or pandas's numbers "
                "for the columns; put a line of names in its place, or above it if it is a row"
            )

    def misfit_error(self, advice: str) -> FormatError:
        return FormatError(
            f"the header names {columns.listing(self.header.misfit)}, but line {self.model_line} "
            f"has {len(self.header.used)} columns; {advice}"
        )

    def written(self, head: bytes, place: int) -> Iterator[str]:
        """One column's first cells."""
        lines = islice(_lines(head, self.offset), _SAMPLE_ROWS + self.model_line - self.line)
        rows = (line.text for line in lines if not _core.is_blank(line.text))
        for row in rows:
            yield from _core.split_cells(row, self.separator)[place : place + 1]

    def find_decimal_mark(self, head: bytes, places: Sequence[int]) -> None:
        sign = b'"' if self.separator == "," else b","
        if self.separator != ";" and head.find(sign, self.offset) < 0:
            return
        numbers = [c for place in places for c in self.written(head, place) if _core.is_number(c)]
        # Semicolons come from the countries that write 1.280 for 1280.
        for mark in ",." if self.separator == ";" else ",":
            marked = [cell for cell in numbers if mark in cell]
            if marked and all(map(_THOUSANDS_OR_DECIMALS.fullmatch, marked)):
                raise FormatError(
                    f"the {mark!r} in {marked[0]} could mark thousands or decimals; "
                    f"{_NO_THOUSANDS}, and commas between the columns"
                )
        self.decimal_mark = "," if any("," in cell for cell in numbers) else "."

    def parse(
        self,
        rows: bytes | memoryview,
        wanted: Sequence[Column],
        line: int | None = None,
        room: Callable[[int], list[Array]] | None = None,
    ) -> tuple[list[Array], int]:
        """The wanted columns of whole lines that begin at `line`, and the number of lines.

        `room(count)` gives arrays to fill, in place of new ones.
        """
        order = sorted(range(len(wanted)), key=lambda index: wanted[index].place)
        places = [(wanted[index].place, wanted[index].power) for index in order]
        arrays: list[Array] = []

        def allocate(count: int) -> list[Array]:
            arrays.extend(room(count) if room else (np.empty(count, c.dtype) for c in wanted))
            return [arrays[index] for index in order]

        width = max(len(self.cells), len(self.header.names))
        # Among numbers alone, typed tabs and spaces are alike.
        separator = " " if self.separator == "\t" and len(wanted) == width else self.separator
        # Between spaces, a missing cell would move the later ones.
        least = width if separator == " " and not self.ragged else places[-1][0] + 1
        most = 2**62 if self.ragged else width
        count, lines, fault = _core.parse_rows(
            rows, separator, self.decimal_mark, least, most, places, allocate, get_num_threads()
        )
        if fault is not None:
            index, place, cause = fault
            bad = next(islice(_lines(bytes(rows), 0, line or self.line), index, None))
            raise self._error(bad, _core.split_cells(bad.text, separator), place, cause)
        return [array[:count] for array in arrays], lines

    def _error(self, line: _Line, cells: list[str], place: int, cause: str) -> FormatError:
        if cause.endswith("cells"):
            like = f", unlike line {self.model_line}" * (line.number != self.model_line)
            return FormatError(f"line {line.number} has {cause}{like}: {shown(line.text)}")
        cell, name = cells[place], self.header.name(place)
        where = f"line {line.number}, column {columns.listing([name]) if name else place + 1}"
        if cause != "not a number":
            return DoesNotFit(f"{where}: {shown(cell)} is {cause}")
        if _THOUSANDS.fullmatch(cell) or _core.is_number(cell):
            return FormatError(
                f"{where}: {shown(cell)} is not a number with a decimal "
                f"{'comma' if self.decimal_mark == ',' else 'point'}; {_NO_THOUSANDS}"
            )
        fault = f"{shown(cell)} is not a number" if cell else "the cell is empty"
        return FormatError(f"{where}: {fault}, in {shown(line.text)}")


def _separator(line: str) -> str:
    """The one that gives the most numbers, and then the least else."""

    def merit(separator: str) -> tuple[bool, int, int]:
        cells = [cell for cell in _core.split_cells(line, separator) if cell]
        numbers = sum(map(_core.is_number, cells))
        # Beside a semicolon, a comma is part of a number.
        return separator == ";" and numbers > 0, numbers, (numbers - len(cells)) * (numbers > 0)

    present = [separator for separator in SEPARATORS if separator in line]
    return max(present, key=merit) if len(present) > 1 else next(iter(present), " ")


def _find_rows(
    head: bytes, least: int, role: Role, known_separator: str | None
) -> tuple[list[_Line], _Line | None, _Line | None]:
    """The lines above the table, its first row, and its first sound one.

    Titles are passed over, but damaged rows are not: parsing will name them.
    """
    above: list[_Line] = []
    first = None
    named = False
    for line in islice(_lines(head), _MOST_LINES_ABOVE):
        separator = known_separator or _separator(line.text)
        cells = [] if _core.is_blank(line.text) else _core.split_cells(line.text, separator)
        cells = [cell for cell in cells if cell]
        numbers = sum(map(_core.is_number, cells))
        prose = separator == " " and least > 1 and cells and not _core.is_number(cells[0])
        if numbers >= least and (named or not prose):
            first = first or line
            return above[: first.number - 1], first, line
        damaged = sum(_NUMBER_OR_DAMAGED.fullmatch(cell) is not None for cell in cells)
        if numbers == 0 and names_columns(line.text, role):
            first, named = None, True
        elif numbers and (
            (damaged >= least - 1 and len(cells) - damaged <= 1)
            or (named and len(cells) >= least and separator != " ")
        ):
            first = first or line
        above.append(line)
    return above[: first.number - 1] if first else above, first, first
