"""A recording on disk: its events whole, in chunks or in time windows, in bounded memory."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyevdtl.events import Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.events.times import single_window, whole_time
from pyevdtl.io.allocation import new_columns
from pyevdtl.io.formats import open_source
from pyevdtl.io.sensors import Frames
from pyevdtl.io.source import Array, Block, Options, Size
from pyevdtl.io.summary import Summary, extent
from pyevdtl.io.tables import naming
from pyevdtl.io.timeline import Timeline
from pyevdtl.io.validation import Validator

_EMPTY = Block(*new_columns(0))


class Recording:
    """A file, or a folder with an events file and `images.txt`. `pyevdtl.open` makes one.

    Events come in stored order, with int16 x and y (floats if the file has fractional ones),
    int64 microseconds on the recording's own clock, and int8 polarity in {0, 1}. A recording
    can be pickled, and used after a fork.

    Args:
        size: (height, width), in place of what the file states or its events imply.
        order: the order of four unnamed columns, such as "txyp".
        time_unit: "s", "ms", "us" or "ns", for tables whose times state no unit.
        columns: the names or positions of a table's columns: {"x": ..., "y": ..., "t": ...,
            "p": ...}.
        stream: which camera, ROS topic, HDF5 group or npz array to read, where there are several.
        drop_outside: leave out events outside the sensor instead of raising.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        size: Size | None = None,
        *,
        order: str | None = None,
        time_unit: str | None = None,
        columns: Mapping[str, str | int] | None = None,
        stream: str | None = None,
        drop_outside: bool = False,
    ) -> None:
        size = None if size is None else sensor_size(size)
        options = Options(size, order and order.lower(), time_unit, columns, stream)
        self.path = Path(path).absolute()
        self._name = os.fspath(path)
        self._summary: Summary | None = None
        self._index: Timeline | None = None
        self.progress: Callable[[int], object] | None = None
        """If set, is called with the number of events in each block of a pass over the file."""
        with naming(self._name):
            self._source = source = open_source(self.path, options)
            self._size = size or (None if source.size is None else sensor_size(source.size))
        self.format = source.format
        self.events_path = source.path
        """The file that holds the events: `path`, unless that is a folder."""
        self.size_source = "given" if size else source.size_source if self._size else "inferred"
        """Where the size came from: "given", "header", "camera", "frames" or "inferred"."""
        self._validate = Validator(self._size, self.size_source, source.fractional, drop_outside)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the open file and cached events. Reading again reopens it."""
        if self._index is not None:
            self._index.close()
        self._source.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"progress": None}

    def __repr__(self) -> str:
        return f"Recording({self._name!r}, format={self.format!r})"

    @property
    def size(self) -> Size:
        """(height, width). Inferring it takes a pass over the events."""
        if self._size is None:
            smallest = self.summary().extent
            with naming(self._name):
                self._size = sensor_size(smallest)
        return self._size

    @cached_property
    def frames(self) -> Frames:
        with naming(self._name):
            frames = self._source.frames()
        loaders = [partial(_load, self._name, load) for load in frames.loaders]
        return Frames(frames.times, loaders, frames.exposures, frames.paths)

    @cached_property
    def imu(self) -> Array:
        """Rows of t, acceleration, angular_velocity, magnetic_field and temperature."""
        return _load(self._name, self._source.imu)

    @cached_property
    def triggers(self) -> Array:
        """Rows of t, channel and value (1 for a rising edge, 0 for a falling one)."""
        return _load(self._name, self._source.triggers)

    @cached_property
    def time_range(self) -> tuple[int, int] | None:
        """The half-open (earliest, latest + 1) that holds every event; None if there is none."""
        timeline = self._timeline()
        with naming(self._name):
            found = timeline.time_range()
        return None if found is None else (found[0], found[1] + 1)

    def summary(self) -> Summary:
        """Count and check all the events, in one pass whose result is kept."""
        if self._summary is None:
            summary = Summary()
            for block in self._blocks():
                summary.add(block)
            self._summary = summary
        return self._summary

    def read(self) -> Events:
        """All the events."""
        whole = self._whole() or _join(self._blocks())
        with naming(self._name):
            self._size = self._size or sensor_size(extent(whole))
        return self._events(whole)

    def chunks(self, count: int | None = None) -> Iterator[Events]:
        """Consecutive events, at most `count` at a time, or in blocks as the file gives them."""
        blocks = self._blocks() if count is None else regroup(self._blocks(), _positive(count))
        return (self._events(_join([block])) for block in blocks if len(block.t))

    def window(self, start: int, end: int) -> Events:
        """The events with start <= t < end, wherever in the file they are stored."""
        start, end = single_window((start, end))
        timeline = self._timeline()
        with naming(self._name):
            block = timeline.reread(start, end) or _join(timeline.between(start, end))
        return self._events(block, (start, end))

    def windows(
        self,
        ends: Iterable[int] | None = None,
        duration: int | None = None,
        count: int | None = None,
        *,
        start: int | None = None,
        end: int | None = None,
    ) -> Iterator[Events]:
        """Yield windows, empty ones included, each read when it is asked for.

        - `duration`: edges at start + k * duration, for as long as a window begins before `end`.
          `start` and `end` default to `time_range`.
        - `ends` and `duration`: (e - duration, e) for each e, in the given order.
        - `count`: that many consecutive events, with the window from their earliest time to their
          latest plus 1. The last may have fewer.
        """
        bounded = start is not None or end is not None
        if count is not None and duration is None and ends is None and not bounded:
            chunks = self.chunks(count)
            return (c.replace(window=(int(c.t.min()), int(c.t.max()) + 1)) for c in chunks)
        if count is not None or duration is None or (ends is not None and bounded):
            raise ValueError(
                "windows takes duration= (with start= and end= if wanted), "
                "or ends= and duration=, or count= alone"
            )
        length = _positive(whole_time(duration), "duration")
        edges = self._regular_ends(start, end, length) if ends is None else map(whole_time, ends)
        return (self.window(edge - length, edge) for edge in edges)

    def _regular_ends(self, start: int | None, end: int | None, duration: int) -> Iterator[int]:
        if start is None or end is None:
            if self.time_range is None:
                return
            start = self.time_range[0] if start is None else start
            end = self.time_range[1] if end is None else end
        yield from range(whole_time(start) + duration, whole_time(end) + duration, duration)

    def _whole(self) -> Block | None:
        if self.progress is not None:
            return None
        with naming(self._name):
            block = self._source.whole()
            return block and self._validate(block, 0)

    def _blocks(self) -> Iterator[Block]:
        first = 0
        with naming(self._name):
            for block in self._source.blocks():
                yield self._validate(block, first)
                first += len(block.t)
                if self.progress is not None:
                    self.progress(len(block.t))

    def _timeline(self) -> Timeline:
        if self._index is None:
            # The pass that infers the size also bounds the blocks, unless it dropped events.
            summary = self.summary() if self._size is None else self._summary
            usable = summary is not None and not self._validate.drop_outside
            with naming(self._name):
                spans = summary.spans if summary and usable else self._source.spans()
                self._index = Timeline(self._source, self._validate, spans)
        return self._index

    def _events(self, block: Block, window: tuple[int, int] | None = None) -> Events:
        return Events(*block[:4], self.size, window=window, check=False)


def _load(name: str, load: Callable[[], Array]) -> Array:
    with naming(name):
        return load()


def _positive(value: int, name: str = "count") -> int:
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, got {value}")
    return operator.index(value)


def _join(blocks: Iterable[Block]) -> Block:
    """Copy blocks into one, which the caller then owns."""
    columns = list(zip(*(block[:4] for block in list(blocks) or [_EMPTY]), strict=True))
    # Popping lets each column's pieces go as soon as they are joined.
    return Block(*(np.concatenate(columns.pop(0)) for _ in "xytp"))


def regroup(blocks: Iterable[Block], count: int) -> Iterator[Block]:
    pending: list[Block] = []
    missing = count
    for x, y, t, p, _ in blocks:
        start = 0
        while start < len(t):
            part = slice(start, start + missing)
            pending.append(Block(x[part], y[part], t[part], p[part]))
            start, missing = part.stop, missing - len(pending[-1].t)
            if not missing:
                yield pending[0] if len(pending) == 1 else _join(pending)
                pending, missing = [], count
    yield _join(pending)
