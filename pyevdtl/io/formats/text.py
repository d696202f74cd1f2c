"""Events as text or CSV, one a row, parsed in blocks by NumPy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl.io import columns, delimited
from pyevdtl.io.source import Array, Block, FormatError, Options, Source

_CHARACTERS = 1 << 20
_HEAD_CHARACTERS = 1 << 16
_SAMPLE_ROWS = 256


class Text(Source):
    format = "text"
    accepts = ("order", "time_unit", "columns")

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        with delimited.open_text(path) as file:
            head = file.read(_HEAD_CHARACTERS) + file.readline(_HEAD_CHARACTERS)
        delimited.require_text(head)
        lines = head.split("\n")
        start = delimited.find_table(lines, width=4)
        if start is None:
            raise FormatError("found no events: no line has four numbers, such as 0.003 96 133 1")
        self.skip, self.separator = start.line, start.separator
        data = [line for line in lines[self.skip :] if not delimited.is_blank(line)]
        rows = [
            delimited.split(line.partition("#")[0], self.separator) for line in data[:_SAMPLE_ROWS]
        ]
        self.width = len(rows[0])
        self.decimal_commas = delimited.has_decimal_commas(rows, self.separator)
        self.booleans = any(cell.lower() in ("true", "false") for cell in rows[0])
        # Spreadsheets pad tables with empty columns.
        used = [i for i, cell in enumerate(rows[0]) if cell]
        names = self._header(lines[: self.skip], used)
        found = columns.by_option(options, names) or columns.by_name(names)
        if found is None and any(map(columns.role, names)):
            raise FormatError(
                f"cannot tell x, y, t and p among the columns {columns.listing(names)}; "
                "name them with columns= or order="
            )
        body = "\n".join(lines[self.skip :])
        if found is None:
            fields = [(str(i), "f8") for i in used]
            sample = self._parse(body, self.skip, [np.dtype(fields)])
            found = columns.by_values(sample.view("f8").reshape(len(sample), -1), options)
        self.places = {key: used[at] for key, at in found.items()}
        written = [row[self.places["t"]] for row in rows if len(row) == self.width]
        self._choose_types(rows[0])
        sample = self._parse(body, self.skip, self.types)
        x, y, t, _ = (sample[str(self.places[key])] for key in "xytp")
        self.fractional = not (columns.is_whole(x) and columns.is_whole(y))
        self.unit = options.time_unit or columns.unit_in(names[found["t"]])
        if self.unit is None and self._in_seconds(t, written):
            self.unit = "s"
        self._times(t)

    def _header(self, lines: list[str], used: list[int]) -> list[str]:
        """The columns' names, from the lines above the data. Also reads a `width height` line."""
        names = [""] * len(used)
        for line in lines:
            sides = [cell for cell in delimited.split(line, self.separator) if cell]
            if len(sides) == 2 and all(side.isdecimal() for side in sides):
                self.size = int(sides[1]), int(sides[0])
            joined = re.sub(r" +(?=[\[(])", "_", line.lstrip("#%/ "))  # as in "time [s]"
            for separator in (self.separator, *delimited.SEPARATORS):
                cells = delimited.split(joined, separator)
                if len(cells) == self.width:
                    cells = [cells[i] for i in used]
                if len(cells) != len(used) or not any(cells):
                    continue
                # A title can have as many words as there are columns, but not their names.
                if _known(cells) >= max(_known(names), 2) or not _known(names):
                    names = cells
                    break
        return names

    def _choose_types(self, first_row: list[str]) -> None:
        """The row types to try in turn. Integers parse faster, and keep nanoseconds exact."""
        places = sorted(self.places.values())
        exact = [(str(i), "i8" if first_row[i].lstrip("+-").isdecimal() else "f8") for i in places]
        loose = [(name, kind if name == str(self.places["t"]) else "f8") for name, kind in exact]
        floats = [(name, "f8") for name, _ in exact]
        self.types = list(dict.fromkeys(map(np.dtype, (exact, loose, floats))))

    def _in_seconds(self, t: Array, written: list[str]) -> bool:
        decimals = max(len(re.sub(r"^[^.,]*.?|.*e.*", "", cell, flags=re.I)) for cell in written)
        event_camera_dataset = sorted("xytp", key=self.places.__getitem__) == list("txyp")
        if event_camera_dataset and (decimals >= 6 or not columns.is_whole(t)):
            return True
        # In any finer unit, a fourth decimal would be below the cameras' microsecond clocks.
        return decimals > 3 and not columns.is_whole(t)

    def _times(self, t: Array) -> Array:
        return columns.microseconds(t, self.unit or columns.unit_of_whole_times(t))

    def _load(self, lines: list[str], types: list[np.dtype[Any]]) -> Array | None:
        for dtype in types:
            wanted = [int(name) for name in dtype.names or ()]
            try:
                return np.loadtxt(
                    lines,
                    dtype,
                    delimiter=self.separator,
                    quotechar='"',
                    # Without usecols, NumPy also refuses rows that are too long.
                    usecols=wanted if len(wanted) < self.width else None,
                    ndmin=1,
                )
            except ValueError:
                continue
        return None

    def _parse(self, text: str, first_line: int, types: list[np.dtype[Any]]) -> Array:
        plain = text.lower().replace("true", "1").replace("false", "0") if self.booleans else text
        if self.decimal_commas and self.separator == ",":
            plain = re.sub(r'"([^",\n]*),([^",\n]*)"|("[^"\n]*")', _with_point, plain)
        elif self.decimal_commas:
            plain = plain.replace(".", "?").replace(",", ".")  # a point would mark thousands
        lines = delimited.expose_error_cells(plain).split("\n")
        if all(map(delimited.is_blank, lines)):
            return np.zeros(0, types[0])
        if (rows := self._load(lines, types)) is not None:
            return rows
        numbers = [i for i, line in enumerate(lines) if not delimited.is_blank(line)]
        wanted = len(types[0].names or ())
        if self.width == wanted:
            lines = [line.rstrip(",;| \t") for line in lines]
        if (rows := self._load([lines[i] for i in numbers], types)) is not None:
            return rows
        while len(numbers) > 1:
            half = numbers[: len(numbers) // 2]
            fine = self._load([lines[i] for i in half], types) is not None
            numbers = numbers[len(half) :] if fine else half
        line = delimited.shown(text.split("\n")[numbers[0]])
        raise FormatError(
            f"line {first_line + numbers[0] + 1} is not a row of {wanted} numbers like "
            f"line {self.skip + 1}: {line}"
        )

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        with delimited.open_text(self.path) as file:
            for _ in range(0 if mark else self.skip):
                file.readline()
            position, line = mark or (file.tell(), self.skip)
            file.seek(position)
            while text := file.read(_CHARACTERS) + file.readline(_CHARACTERS):
                rows = self._parse(text, line, self.types)
                x, y, t, p = (rows[str(self.places[key])] for key in "xytp")
                yield Block(x, y, self._times(t), p, (position, line))
                position, line = file.tell(), line + text.count("\n")


def _known(names: list[str]) -> int:
    return sum(columns.role(name) is not None for name in names)


def _with_point(match: re.Match[str]) -> str:
    return match[3] or f"{match[1]}.{match[2]}"
