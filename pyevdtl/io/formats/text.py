"""Events as text or CSV, one a row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pyevdtl import _core
from pyevdtl._threads import get_num_threads
from pyevdtl.io import columns
from pyevdtl.io.delimited import Column, DoesNotFit, Table, decode
from pyevdtl.io.source import Array, Block, FormatError, Options, Source

_BLOCK_BYTES = 1 << 21
_HEAD_BYTES = 1 << 16
_SIZE_LINE = re.compile(r'[\s,;|"]*(\d{1,9})[\s,;|"]+(\d{1,9})[\s,;|"]*', re.ASCII)


class Text(Source):
    format = "text"
    accepts = ("order", "time_unit", "columns")

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        with path.open("rb") as file:
            head = bytes(_read_lines(file, 0, memoryview(bytearray(_HEAD_BYTES))))
        decode(head)
        self.table = table = Table(head, 4, columns.role, "events, such as 0.003 96 133 1")
        for sides in filter(None, map(_SIZE_LINE.fullmatch, table.titles)):
            self.size = int(sides[2]), int(sides[1])

        used = table.header.used
        found = self._named(options)
        places = used if found is None else [used[found[key]] for key in "xytp"]
        table.find_decimal_mark(head, places)
        sample, lines = table.parse(head[table.offset :], [Column(place) for place in places])
        self._rows_per_byte = lines / (len(head) - table.offset)
        if found is None:
            found = columns.by_values(np.stack(sample).T, options)
            places = [used[found[key]] for key in "xytp"]
            sample = [sample[found[key]] for key in "xytp"]
        x, y, t, p = places
        self.fractional = not (columns.is_whole(sample[0]) and columns.is_whole(sample[1]))
        unit = options.time_unit or self._unit(head, places, sample[2])
        times = Column(t, "int64") if unit is None else Column.of_times(t, unit)
        pixels = "float64" if self.fractional else "int16"
        self.narrow = Column(x, pixels), Column(y, pixels), times, Column(p, "int8")
        self.wide = Column(x), Column(y), times, Column(p)

    def _named(self, options: Options) -> dict[str, int] | None:
        """Which of the used columns are x, y, t and p, if the user or the header says."""
        header = self.table.header
        names = [header.name(place) for place in header.used]
        found = columns.by_option(options, names)
        found = found or columns.by_name([header.roles.get(place, "") for place in header.used])
        if found is None and header.misfit:
            raise self.table.misfit_error("say which are x, y, t, p with columns=")
        if found is None and header.roles:
            raise FormatError(
                f"cannot tell x, y, t and p among the columns {columns.listing(names)}; "
                "name them with columns= or order="
            )
        return found

    def _unit(self, head: bytes, places: list[int], t: Array) -> str | None:
        """The unit that the file states or its times imply. None is whole microseconds."""
        x, y, place, p = places
        if stated := self.table.header.time_unit(place, columns.ASK_FOR_UNIT):
            return stated
        whole, largest = columns.is_whole(t), abs(t).max()
        written = partial(self.table.written, head, place)
        if whole and largest < 2**63 and any(cell.lstrip("+-").isdecimal() for cell in written()):
            columns.unit_of_whole_times(t.astype(np.int64))
            return None
        if largest < columns.LATEST_SECOND:
            # In any finer unit, a fourth decimal would be below the cameras' microsecond clocks.
            finer = abs(t * 1e3 - np.rint(t * 1e3)).max() > 0.01
            if finer or (not whole and max(map(_decimals, written())) > 3):
                return "s"
            # A few times may well be round, and then the Event Camera Dataset's layout decides.
            few = len(np.unique(t)) < columns.ENOUGH_ROWS
            if few and place < x < y < p and (not whole or max(map(_decimals, written())) >= 6):
                return "s"
        return columns.unit_of_whole_times(t)

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        position, line = mark or (self.table.offset, self.table.line)
        for rows in self._pieces(position):
            (x, y, t, p), lines = self._parse(rows, line)
            yield Block(x, y, t, p, (position, line))
            position, line = position + len(rows), line + lines

    def whole(self) -> Block | None:
        # Room that stays unused is never touched, and so takes no memory.
        capacity = int(1.25 * self._rows_per_byte * self.path.stat().st_size) + 1
        arrays = [np.empty(capacity, column.dtype) for column in self.narrow]
        count, line = 0, self.table.line

        def room(rows: int) -> list[Array]:
            if count + rows > capacity:
                raise DoesNotFit
            return [array[count:] for array in arrays]

        try:
            for rows in self._pieces(self.table.offset):
                found, lines = self.table.parse(rows, self.narrow, line, room)
                count, line = count + len(found[0]), line + lines
        except DoesNotFit:
            return None
        return Block(*(array[:count] for array in arrays))

    def _pieces(self, position: int) -> Iterator[memoryview]:
        """Whole lines, each time in the same buffer."""
        buffer = np.empty(_BLOCK_BYTES, np.uint8).data
        with self.path.open("rb") as file:
            while rows := _read_lines(file, position, buffer):
                yield rows
                position += len(rows)

    def _parse(self, rows: memoryview, line: int) -> tuple[list[Array], int]:
        try:
            return self.table.parse(rows, self.narrow, line)
        except DoesNotFit:
            pass  # a fractional coordinate, or a value that checking the events will explain
        try:
            return self.table.parse(rows, self.wide, line)
        except DoesNotFit as error:
            raise FormatError(f"{error} for microseconds; {columns.ASK_FOR_UNIT}") from None


def _read_lines(file: BinaryIO, position: int, buffer: memoryview) -> memoryview:
    """As many whole lines from `position` as fit."""
    length = _core.read_at(file.fileno(), position, buffer, get_num_threads())
    if length < len(buffer):
        return buffer[:length]
    tail = bytes(buffer[-_HEAD_BYTES:])
    # A CR in the last byte may have its LF still to come.
    feed = tail.rfind(b"\n")
    end = max(feed, tail.rfind(b"\r", feed + 1, -1))
    if end < 0:
        raise FormatError("a line is over 64 KiB long; this is not a table of events")
    return buffer[: length - len(tail) + end + 1]


def _decimals(cell: str) -> int:
    found = re.fullmatch(r"[^.,]*[.,](\d*)", cell)
    return len(found[1]) if found else 0
