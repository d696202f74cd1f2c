"""Small text tables that are read whole: tracks, poses, inertial samples and calibrations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pyevdtl.io import columns, delimited
from pyevdtl.io.source import Array, FormatError

_MOST_BYTES = 1 << 30
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_ALIASES = {
    "id": r"(track|feature|point)?(id|index)|track|feature",
    **{f"p{a}": rf"(p|t|pos|position|prsr)?{a}m?" for a in "xyz"},
    **{f"q{a}": rf"(q|qrs|quat|quaternion|orientation){a}" for a in "xyzw"},
}


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def read_text(path: Path) -> str:
    if path.stat().st_size > _MOST_BYTES:
        raise FormatError("the file is over the limit of 1 GiB")
    with delimited.open_text(path) as file:
        delimited.require_text(text := file.read())
    return text


def read_table(path: Path, *layouts: Sequence[str]) -> dict[str, Array]:
    """The columns of one of `layouts`, by the header's names, or else by their number.

    A column named "t" is in seconds, converted from any unit that its header states.
    """
    lines = delimited.expose_error_cells(read_text(path)).split("\n")
    expected = " or ".join(f"'{' '.join(layout)}'" for layout in layouts)
    start = delimited.find_table(lines, width=min(map(len, layouts)))
    if start is None:
        raise FormatError(f"found no rows of {expected}")
    numbers = [n for n in range(start.line, len(lines)) if not delimited.is_blank(lines[n])]
    rows = [_cells(lines[number], start.separator) for number in numbers]
    used = [index for index, cell in enumerate(rows[0]) if cell]
    places, unit = _by_header(lines[: start.line], start.separator, rows[0], layouts)
    if not places:
        layout = next((layout for layout in layouts if len(layout) == len(used)), None)
        if layout is None:
            raise FormatError(f"line {start.line + 1} has {len(used)} columns; expected {expected}")
        places = dict(zip(layout, used, strict=True))
    commas = delimited.has_decimal_commas(rows[:256], start.separator)
    table = np.empty((len(rows), len(places)))
    for index, cells in enumerate(rows):
        try:
            picked = [cells[place] for place in places.values()]
            if commas:
                picked = [cell.replace(".", "?").replace(",", ".") for cell in picked]
            table[index] = [float(cell) for cell in picked]
        except (ValueError, IndexError):
            table[index] = np.nan
        if any(cells[len(rows[0]) :]):
            table[index] = np.nan
    for index in np.flatnonzero(~np.isfinite(table).all(1))[:1]:
        raise FormatError(
            f"line {numbers[index] + 1} is not a row of finite numbers '{' '.join(places)}': "
            f"{delimited.shown(lines[numbers[index]])}"
        )
    found = dict(zip(places, table.T, strict=True))
    return found | ({"t": found["t"] / _PER_SECOND[unit]} if "t" in found else {})


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.partition("#")[0]
    if '"' in line:
        return delimited.split(line, separator)
    return [cell.strip() for cell in line.split(separator)]


def _by_header(
    lines: list[str], separator: str | None, row: list[str], layouts: Sequence[Sequence[str]]
) -> tuple[dict[str, int], str]:
    """Each wanted column's place, and the unit of time; no places without a full header."""
    used = [index for index, cell in enumerate(row) if cell]
    unit = "s"
    for line in reversed(lines):
        joined = re.sub(r" +(?=[\[(])", "_", line.lstrip("#%/ "))  # as in "time [s]"
        for names in (delimited.split(joined, other) for other in (separator, ",")):
            places = range(len(row)) if len(names) == len(row) else used
            if len(names) != len(places):
                continue
            times = [name for name in names if columns.role(name) == "t"]
            unit = next(filter(None, map(columns.unit_in, times)), unit)
            for layout in layouts:
                found = {
                    wanted: [p for p, name in zip(places, names, strict=True) if _is(wanted, name)]
                    for wanted in layout
                }
                if all(len(matches) == 1 for matches in found.values()):
                    return {wanted: matches[0] for wanted, matches in found.items()}, unit
    return {}, unit


def _is(wanted: str, name: str) -> bool:
    if wanted in ("t", "x", "y"):
        return columns.role(name) == wanted
    return bool(re.fullmatch(_ALIASES.get(wanted, wanted), re.sub(r"[\W_]", "", name.lower())))
