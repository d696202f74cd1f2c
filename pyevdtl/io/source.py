"""What a format module provides: a `Source` of column blocks, read with the user's `Options`."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyevdtl.io.sensors import IMU, TRIGGER, Frames

Array = NDArray[Any]
Size = tuple[int, int]

# Small enough to stay in cache and to make a seek cheap, large enough to hide Python's overhead.
BLOCK = 1 << 16


class FormatError(ValueError):
    """A fault in a file, stated without its name, which `Recording` adds."""


@dataclass(frozen=True)
class Options:
    """What the user says about a file that the file does not say itself."""

    size: Size | None = None
    order: str | None = None
    time_unit: str | None = None
    columns: Mapping[str, str | int] | None = None
    stream: str | None = None

    def __post_init__(self) -> None:
        if self.order is not None and sorted(self.order) != sorted("xytp"):
            raise ValueError(f"order= must hold each of x, y, t and p once, got {self.order!r}")
        if self.time_unit not in (None, "s", "ms", "us", "ns"):
            raise ValueError(f"time_unit= must be s, ms, us or ns, got {self.time_unit!r}")
        if self.columns is not None:
            if not isinstance(self.columns, Mapping) or set(self.columns) != set("xytp"):
                raise ValueError(f"columns= must map each of x, y, t and p, got {self.columns!r}")
            if len(set(self.columns.values())) < 4:
                raise ValueError(f"columns= names one column twice: {self.columns!r}")
            if self.order is not None:
                raise ValueError("give order= or columns=, not both")


class Block(NamedTuple):
    """Consecutive events: t in int64 microseconds, the rest unchecked and of any numeric type."""

    x: Array
    y: Array
    t: Array
    p: Array
    mark: Any = None
    """Given to `Source.blocks`, resumes reading at this block."""


class Span(NamedTuple):
    """Bounds on one block's times, both included. They may be loose."""

    mark: Any
    earliest: int
    latest: int


class Source:
    """One recording in one format.

    A source can be pickled, and used on both sides of a fork. So each method opens the files that
    it needs, and a format that is slow to open keeps them apart for each process.
    """

    format = ""
    accepts: tuple[str, ...] = ()
    """The options, besides `size`, that mean something for this format."""
    size: Size | None = None
    size_source = "header"
    fractional = False
    """Whether coordinates are known to be rectified, so that whole ones stay floats too."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path = path

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        """Yield the events in stored order, from the start or from a block's mark."""
        raise NotImplementedError

    def whole(self) -> Block | None:
        """All the events in new arrays, where that is faster than joining `blocks`."""
        return None

    def spans(self) -> Iterator[Span]:
        """Bound each block's times. Formats override this where it is cheaper than decoding."""
        for block in self.blocks():
            if len(block.t):
                yield Span(block.mark, int(block.t.min()), int(block.t.max()))

    def rereader(self) -> Generator[Block | None, slice, None] | None:
        """Where marks are row numbers: once started, is sent slices of rows that `blocks` gave
        before, and yields them in arrays that are new or read-only."""
        return None

    def frames(self) -> Frames:
        return Frames()

    def imu(self) -> Array:
        return np.zeros(0, IMU)

    def triggers(self) -> Array:
        return np.zeros(0, TRIGGER)

    def close(self) -> None:
        """Release what was kept open. The source stays usable."""
