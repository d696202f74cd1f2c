"""Events in a container of named arrays (HDF5, npz, npy): finding them and reading them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._limits import check_output_size
from pyevdtl._memory import keep_freed_memory
from pyevdtl.io import columns, layout
from pyevdtl.io.allocation import new_columns
from pyevdtl.io.parallel import parallel_map
from pyevdtl.io.sensors import IMU, TRIGGER, Frames
from pyevdtl.io.source import BLOCK, Array, Block, FormatError, Options, Source, Span

# Anything with `shape`, `dtype`, and row slices that read only those rows.
Arrays = Mapping[str, Any]
# An array's name, and the field or column within it, if any.
Place = tuple[str, str | int | None]

_USUAL_PLACES = ("", "events", "CD/events", "davis/left/events", "prophesee/left")
_SAMPLE_ROWS = 1024


class ArraySource(Source):
    accepts = ("order", "time_unit", "columns", "stream")

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        with self.open() as arrays:
            self.own = layout.is_ours(arrays)
            self.places = self._locate(arrays, options)
            lengths = {name: arrays[name].shape[0] for name, _ in self.places.values()}
            if len(set(lengths.values())) > 1:
                found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
                raise FormatError(f"the columns differ in length: {found}")
            self.count: int = lengths.popitem()[1]
            readers = self.readers(arrays)
            x, y, t, p = self._rows(readers, 0, _SAMPLE_ROWS)
            if "f" in (x.dtype.kind, y.dtype.kind):  # fractions may begin late
                x, y, t, p = self._rows(readers, 0)
            for key, column in zip("xytp", (x, y, t, p), strict=True):
                if column.ndim != 1 or column.dtype.kind not in ("biuf" if key == "p" else "iuf"):
                    raise FormatError(f"{key} is not one column of numbers")
            self.fractional = not (columns.is_whole(x) and columns.is_whole(y))
            self.unit = options.time_unit or self.stated_unit(arrays)
            self.unit = self.unit or columns.unit_of_whole_times(t)
            self.time_offset = self._time_offset(arrays)
            self.size = self.stated_size(arrays)
            if self.own:
                self.size_source = arrays[layout.SIZE_SOURCE][()].decode()
                self.fractional = x.dtype.kind == "f"

    def open(self, seeking: bool = False) -> AbstractContextManager[Arrays]:
        """Open the container; `seeking` favours random access over checking the whole file."""
        raise NotImplementedError

    def stated_unit(self, arrays: Arrays) -> str | None:
        name, part = self.places["t"]
        label = posixpath.basename(name) if part is None else part
        return columns.unit_in(label) if isinstance(label, str) else None

    def stated_size(self, arrays: Arrays) -> tuple[int, int] | None:
        sides = []
        if layout.SIZE in arrays and arrays[layout.SIZE].shape == (2,):
            sides = list(arrays[layout.SIZE][()])
        elif all(name in arrays and arrays[name].shape == () for name in ("height", "width")):
            sides = [arrays["height"][()], arrays["width"][()]]
        return (int(sides[0]), int(sides[1])) if sides else None

    def _time_offset(self, arrays: Arrays) -> int:
        for name in (
            posixpath.join(posixpath.dirname(self.places["t"][0]), "t_offset"),
            "t_offset",
        ):
            if name in arrays and arrays[name].shape in ((), (1,)):
                return int(columns.microseconds(np.ravel(arrays[name][()]), self.unit or "us")[0])
        return 0

    def _locate(self, arrays: Arrays, options: Options) -> dict[str, Place]:
        named = {key: str(name) for key, name in (options.columns or {}).items()}
        if named and all(name in arrays and arrays[name].shape for name in named.values()):
            return {key: (name, None) for key, name in named.items()}
        if options.stream is not None:
            stream = options.stream.strip("/")
            searches = [[stream], [f"{stream}/events"]]
        else:
            # Listing a whole file is slow when it holds many frames, so it comes last.
            searches = [[place] for place in _USUAL_PLACES] + [[]]
        for places in searches:
            places = places or sorted({*arrays, *map(posixpath.dirname, arrays)})
            found = [place for place in places if self._holds_events(arrays, place, options)]
            if len(found) > 1:
                raise FormatError(f"choose the events with stream=: {columns.listing(found)}")
            if found and found[0] in arrays:
                return self._in_table(found[0], arrays[found[0]], options)
            if found:
                return self._in_group(arrays, found[0], options) or {}
        contents = [f"{name or 'an array'} {arrays[name].shape}" for name in arrays]
        raise FormatError(
            "found neither x, y, t and p arrays nor an (N, 4) table; name them with columns= or "
            f"stream=. The file holds: {columns.listing(contents) or 'nothing'}"
        )

    def members(self, arrays: Arrays, group: str) -> list[str]:
        return [name for name in arrays if posixpath.dirname(name) == group]

    def _holds_events(self, arrays: Arrays, place: str, options: Options) -> bool:
        if place not in arrays:
            return self._in_group(arrays, place, options) is not None
        shape, fields = arrays[place].shape, arrays[place].dtype.names
        if fields:
            return len(shape) == 1 and bool(options.columns or columns.by_name(fields))
        return len(shape) == 2 and (shape[1] == 4 or (shape[1] > 4 and bool(options.columns)))

    def _in_group(self, arrays: Arrays, group: str, options: Options) -> dict[str, Place] | None:
        paths = [name for name in self.members(arrays, group) if arrays[name].shape]
        names = [posixpath.basename(name) for name in paths]
        if options.columns and not set(options.columns.values()) <= set(names):
            return None
        found = columns.by_option(options, names) if options.columns else columns.by_name(names)
        return None if found is None else {key: (paths[at], None) for key, at in found.items()}

    def _in_table(self, name: str, table: Any, options: Options) -> dict[str, Place]:
        if fields := table.dtype.names:
            found = columns.by_option(options, fields) or columns.by_name(fields) or {}
            return {key: (name, fields[at]) for key, at in found.items()}
        found = columns.by_option(options, [""] * table.shape[1]) or self.known_order(name)
        found = found or columns.by_values(table[:BLOCK], options)
        return {key: (name, at) for key, at in found.items()}

    def known_order(self, table: str) -> dict[str, int]:
        return {}

    def readers(self, arrays: Arrays) -> Arrays:
        """What to slice for each of the events' arrays."""
        return {name: arrays[name] for name, _ in self.places.values()}

    def shares(self, reader: Any) -> list[range]:
        """The first rows of an array's slices, in runs that threads can read side by side."""
        return [range(0, self.count, BLOCK)]

    def _rows(self, readers: Arrays, start: int, stop: int | None = None) -> list[Array]:
        wanted = slice(start, start + BLOCK if stop is None else stop)
        rows = {name: reader[wanted] for name, reader in readers.items()}
        return [_column(rows[name], part) for name, part in map(self.places.__getitem__, "xytp")]

    def _times(self, t: Array) -> Array:
        t = columns.microseconds(t, self.unit or "us")
        return t + self.time_offset if self.time_offset else t

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        with self.open(seeking=bool(mark)) as arrays:
            readers = self.readers(arrays)
            for start in range(mark or 0, self.count, BLOCK):
                x, y, t, p = self._rows(readers, start)
                yield Block(x, y, self._times(t), p, start)

    def whole(self) -> Block | None:
        """None if a value does not fit the readers' types, for `blocks` to keep or to report."""
        if self.fractional:
            return None
        check_output_size((self.count,), np.dtype(np.int64).itemsize)
        keep_freed_memory()
        out = dict(zip("xytp", new_columns(self.count), strict=True))
        with self.open() as arrays:
            readers = self.readers(arrays)

            def copy(share: tuple[str, range]) -> bool:
                name, starts = share
                return all(
                    self._copy(name, readers[name], slice(start, start + starts.step), out)
                    for start in starts
                )

            # Times come first, since they take longest.
            names = dict.fromkeys(self.places[key][0] for key in "txyp")
            shares = [(name, starts) for name in names for starts in self.shares(readers[name])]
            return Block(**out) if all(parallel_map(copy, shares)) else None

    def _copy(self, name: str, reader: Any, wanted: slice, out: dict[str, Array]) -> bool:
        rows = reader[wanted]
        for key, (place, part) in self.places.items():
            if place != name:
                continue
            values = _column(rows, part)
            if key == "t" and (self.unit != "us" or values.dtype.kind == "f"):
                values = columns.microseconds(values, self.unit or "us")
            values = values.astype(values.dtype.newbyteorder("="), copy=False)
            shift = self.time_offset if key == "t" else 0
            if values.itemsize > 8 or not _core.copy_exactly(values, out[key][wanted], shift):
                return False
        return True

    def spans(self) -> Iterator[Span]:
        name, part = self.places["t"]
        with self.open() as arrays:
            if self.own and self.unit == "us" and (index := layout.spans(arrays, self.count)):
                yield from index
                return
            reader = self.readers(arrays)[name]
            for start in range(0, self.count, BLOCK):
                t = self._times(_column(reader[start : start + BLOCK], part))
                yield Span(start, int(t.min()), int(t.max()))

    def load(self, name: str, index: Any = ()) -> Array:
        with self.open(seeking=True) as arrays:
            return np.array(arrays[name][index])

    def _own_rows(self, name: str, dtype: Any) -> Array:
        rows = self.load(name)
        if rows.ndim != 1 or not np.can_cast(rows.dtype, dtype, "unsafe"):
            raise FormatError(f"the file is damaged: {name} has the wrong shape or type")
        return rows.astype(dtype)

    def frames(self) -> Frames:
        if not self.own:
            return Frames()
        times = self._own_rows(layout.FRAME_TIMES, np.int64)
        loaders = [partial(self.load, layout.image_name(i)) for i in range(len(times))]
        exposures = self._own_rows(layout.FRAME_EXPOSURES, np.int64)
        if len(exposures) != len(times):
            raise FormatError(
                "the file is damaged: its frames' times and exposures differ in number"
            )
        return Frames(times, loaders, exposures)

    def imu(self) -> Array:
        return self._own_rows(layout.IMU, IMU) if self.own else super().imu()

    def triggers(self) -> Array:
        return self._own_rows(layout.TRIGGERS, TRIGGER) if self.own else super().triggers()


def _column(rows: Array, part: str | int | None) -> Array:
    if part is None:
        return rows[:, 0] if rows.shape[1:] == (1,) else rows
    return rows[part] if isinstance(part, str) else rows[:, part]
