"""The names and units that the lines above a text table give its columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from pyevdtl import _core
from pyevdtl.io import columns
from pyevdtl.io.source import FormatError

Role = Callable[[str], str | None]
"""Gives the wanted column that a name, without its unit, stands for."""

# A space is any run of white space. A comma comes late, since it may be a decimal mark.
SEPARATORS = (";", "\t", "|", ",", " ")
_LEAD = re.compile(r"[#%/ ]*(?:(?:columns|fields|format|order) *[:=] *)?", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*?)[ _]*[\[(]([^\[\]()]*)[\])]")
_OTHER_UNIT = re.compile(r"[\[(].*|min\w*|h|hours?|ticks?", re.IGNORECASE)
# These bound the work on a file that is no table.
_LONGEST_LINE, _MOST_NAMES, _LONGEST_NAME = 4096, 100, 80


class Header:
    """Fits the lines above a table to the cells of one of its rows."""

    def __init__(self, lines: list[str], separator: str, row: list[str], role: Role) -> None:
        self.used = [place for place, cell in enumerate(row) if cell]
        """The places that hold something. Spreadsheets pad tables with empty columns."""
        self.names: list[str] = []
        """By place; none if no line fits."""
        self.roles: dict[int, str] = {}
        self.misfit: list[str] = []
        """The names of a header that has another number of them than the rows have cells."""
        self._units: list[str] = []
        self._titles = lines
        for line in lines:
            for between, cells in _readings(line, separator):
                names = self._placed(cells, len(row), between == separator != " ")
                roles = roles_of(names or cells, role)
                if not names:
                    if 2 <= len(roles) == sum(map(bool, cells)):
                        self.misfit = [cell for cell in cells if cell]
                elif len(roles) < 2 and _are_units(names, self.roles):
                    self._units = names
                    break
                # A title can have as many words as there are columns, but not their names.
                elif len(roles) >= max(len(self.roles), 2) or not self.roles:
                    is_prose = between == " " and len(roles) == 1 and len(names) > 2
                    self.names, self.roles = names, {} if is_prose else roles
                    break
        if self.roles:
            self.misfit = []
            self.used = sorted({*self.used, *self.roles})

    def _placed(self, cells: list[str], width: int, same_separator: bool) -> list[str]:
        filled = [cell for cell in cells if cell]
        last = max((place for place, cell in enumerate(cells) if cell), default=-1)
        if not filled or not self.used:
            return []
        if len(cells) == width or (same_separator and last >= self.used[-1]):
            return cells[: last + 1] + [""] * (width - last - 1)
        if len(filled) != len(self.used):
            return []
        by_place = dict(zip(self.used, filled, strict=True))
        return [by_place.get(place, "") for place in range(width)]

    def name(self, place: int) -> str:
        return self.names[place] if place < len(self.names) else ""

    def unit(self, place: int) -> str:
        """What stands in brackets after a name, or in a row of units below it; or ""."""
        below = self._units[place].strip("[]()") if place < len(self._units) else ""
        return _split_unit(self.name(place))[1] or below

    def time_unit(self, place: int, advice: str) -> str | None:
        """From the column's name or unit, or from a title such as `# timestamps in ms`."""
        if stated := self.unit(place):
            if unit := columns.unit_in(stated):
                return unit
            raise FormatError(f"the time unit {stated!r} is unknown; {advice}")
        titles = (re.split("[,;.]", line[:_LONGEST_NAME])[0] for line in self._titles)
        phrases = (re.sub(r"(?i)\b(units?|are)\b", "", title) for title in titles)
        units = map(columns.unit_in, chain([self.name(place)], self.misfit, phrases))
        return next(filter(None, units), None)


def names_columns(line: str, role: Role) -> bool:
    return any(len(set(roles_of(cells, role).values())) >= 2 for _, cells in _readings(line, " "))


def _readings(line: str, likeliest: str) -> Iterator[tuple[str, list[str]]]:
    """The line's cells, by each separator that it could have."""
    line = _LEAD.sub("", line, count=1) if len(line) <= _LONGEST_LINE else ""
    for separator in dict.fromkeys((likeliest, *SEPARATORS)):
        if separator in line or separator == likeliest:
            # A bracket after a word is its unit, as in "time [s]".
            joined = re.sub(r"(?<=\w) +(?=[\[(])", "_", line) if separator == " " else line
            cells = _core.split_cells(joined, separator)[:_MOST_NAMES]
            yield separator, [cell[:_LONGEST_NAME] for cell in cells]


def _split_unit(name: str) -> tuple[str, str]:
    match = _BRACKETED.fullmatch(name)
    return (match[1], match[2].strip()) if match and match[1] else (name, "")


def roles_of(names: Sequence[str], role: Role) -> dict[int, str]:
    found = {place: role(_split_unit(name)[0]) for place, name in enumerate(names) if name}
    return {place: key for place, key in found.items() if key is not None}


def _are_units(cells: list[str], roles: dict[int, str]) -> bool:
    below_time = [cells[place] for place, key in roles.items() if key == "t" and place < len(cells)]
    return any(columns.unit_in(cell) or _OTHER_UNIT.fullmatch(cell) for cell in below_time)
