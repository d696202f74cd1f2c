"""Tables of numbers in text, as programs, people and spreadsheets write them."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pyevdtl.io.source import FormatError

# None is any run of white space. A comma comes late, since it may be a decimal mark.
SEPARATORS = (";", "\t", "|", ",", None)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|true|false", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_ERROR_CELL = re.compile(r"#(?:N/A|[A-Z/0]+[!?])|##+(?=[,;\t])")


def open_text(path: Path) -> TextIO:
    # Only titles and names can be anything but ASCII, so an undecodable byte is harmless.
    return path.open(encoding="utf-8-sig", errors="replace")


def require_text(text: str) -> None:
    if "\0" in text:
        raise FormatError("the file is binary or UTF-16, not plain text; save it as UTF-8")


def expose_error_cells(text: str) -> str:
    """Keep a spreadsheet's #N/A or #VALUE! from passing as a comment, which would hide its row."""
    if "#" not in text:
        return text
    return _ERROR_CELL.sub(lambda cell: cell[0].replace("#", "?"), text)


def is_blank(line: str) -> bool:
    """Whether a line is a comment, or has nothing but separators."""
    return not expose_error_cells(line).partition("#")[0].strip(' \t\n,;|"\x1a\ufeff\xa0')


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def split(line: str, separator: str | None) -> list[str]:
    line = line.strip() if separator is None else line
    line = re.sub(r"\s", " ", line) if separator is None else line
    try:
        cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True), [])
    except csv.Error as error:
        raise FormatError(f"this is not a table: {error}") from error
    return [cell.strip() for cell in cells]


def has_decimal_commas(rows: Sequence[Sequence[str]], separator: str | None = None) -> bool:
    numbers = [cell for row in rows for cell in row if is_number(cell)]
    # Semicolons come from the countries that write 1.280 for 1280.
    for mark in ",." if separator == ";" else ",":
        marked = [cell for cell in numbers if mark in cell]
        if marked and all(_THOUSANDS.fullmatch(cell) for cell in marked):
            raise FormatError(
                f"the {mark!r} in {marked[0]} could mark thousands or decimals; save the file "
                "with commas between columns, decimal points and no thousands separators"
            )
    return any("," in cell for cell in numbers)


def shown(line: str) -> str:
    line = line.strip()
    return repr(line if len(line) <= 80 else line[:77] + "...")


@dataclass(frozen=True)
class Start:
    """Where a table's data begins."""

    line: int
    separator: str | None


def find_table(lines: Sequence[str], width: int) -> Start | None:
    """Find the first row with `width` numbers, passing over titles but not over broken rows."""
    for number, line in enumerate(lines):
        if is_blank(line):
            continue
        content = expose_error_cells(line).partition("#")[0]
        readings = {sep: split(content, sep) for sep in SEPARATORS}
        numbers = {sep: sum(map(is_number, cells)) for sep, cells in readings.items()}
        best = max(SEPARATORS, key=numbers.__getitem__)
        words = sum(map(bool, readings[best])) - numbers[best]
        if numbers[best] >= width and (best is not None or is_number(readings[best][0])):
            return Start(number, best)
        if numbers[best] >= width - 1 and words <= 1:
            raise FormatError(f"line {number + 1} does not have {width} numbers: {shown(line)}")
    return None
