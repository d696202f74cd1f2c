"""tonic's transforms from events to grids. A sensor's size is (W, H, P)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyevdtl import _core, ops
from pyevdtl._arrays import Array, library_of, like
from pyevdtl._limits import check_output_size
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.arguments import is_second, number, whole_number
from pyevdtl.ops.filters import in_order
from pyevdtl.transforms.inputs import SensorSize, ends_of, from_tonic, per_sample


@dataclass(frozen=True)
class _Grid:
    sensor_size: SensorSize

    def __call__(self, events: Any) -> Array:
        if isinstance(events, EventBatch):
            return per_sample(events, self)
        grid = self._build(from_tonic(events, self.sensor_size))
        without_y = isinstance(events, np.ndarray) and "y" not in (events.dtype.names or ())
        return grid[..., 0, :] if without_y else grid

    def _build(self, events: Events) -> Array:
        raise NotImplementedError

    def _polarities(self, events: Events, grid: Array) -> Array:
        """From (T, 2, ...) to (T, P, ...)."""
        stated = None if self.sensor_size is None else self.sensor_size[2]
        if stated == 2:
            return grid
        on = events.p > 0
        both = bool(on.any()) and not bool(on.all())
        if stated is not None and (stated != 1 or both):
            raise ValueError(f"the sensor's size has {stated} polarities, but there must be 2")
        return grid if both else grid[:, 1:] if on.any() else grid[:, :1]


def _count(length: float, stride: float, total: float, incomplete: bool) -> int:
    if not (length > 0 and stride > 0):
        raise ValueError(f"a slice of {length} cannot overlap the next by {length - stride}")
    return max(1, (math.ceil if incomplete else math.floor)((total - length) / stride) + 1)


def _edges(events: Events, start: float, length: float, stride: float, count: int) -> Any:
    """Whole times that select the same events as these slices' own edges."""
    check_output_size((count, *events.size), 4)
    whole = math.floor(start)
    starts = (start - whole) + np.arange(count) * stride
    return tuple(whole + np.ceil(edge).astype(np.int64) for edge in (starts, starts + length))


@dataclass(frozen=True)
class ToFrame(_Grid):
    """(T, P, H, W) int16 counts. Give exactly one of the four ways to slice."""

    time_window: float | None = None
    event_count: int | None = None
    n_time_bins: int | None = None
    n_event_bins: int | None = None
    overlap: float = 0
    include_incomplete: bool = False
    start_time: float | None = None
    end_time: float | None = None

    def _build(self, events: Events) -> Array:
        modes = self.time_window, self.event_count, self.n_time_bins, self.n_event_bins
        if sum(map(bool, modes)) != 1:
            raise ValueError("give one of time_window, event_count, n_time_bins and n_event_bins")
        timed = events
        if self.event_count or self.n_event_bins:
            places = like(np.arange(len(events), dtype=np.int32), events.x)
            timed = events.replace(t=places, check=False)
        window = _edges(events, *self._slices(events))
        return self._polarities(events, ops.histogram(timed, window=window, dtype="int16")[:, 0])

    def _slices(self, events: Events) -> tuple[float, float, float, int]:
        """The first one's start, their length and stride, and their number."""
        (first, last), total, overlap = ends_of(events), len(events), self.overlap
        if self.time_window:
            first = first if self.start_time is None else self.start_time  # type: ignore[assignment]
            span = (last if self.end_time is None else self.end_time) - first
            length, stride = self.time_window, self.time_window - overlap
            return first, length, stride, _count(length, stride, span, self.include_incomplete)
        if self.event_count:
            length, stride = min(self.event_count, max(total, 1)), self.event_count - overlap
            return 0, length, stride, _count(length, stride, total, self.include_incomplete)
        bins = whole_number("the number of bins", self.n_time_bins or self.n_event_bins, 1, 2**31)
        if not 0 <= overlap < 1:
            raise ValueError(f"with bins, overlap is a fraction below 1, got {overlap}")
        if self.n_time_bins:
            length = max(last - first, 0) // bins * (1 + overlap)
            return first, length, length * (1 - overlap), bins
        length = int(total // bins * (1 + overlap))
        return 0, length, int(length * (1 - overlap)), bins


@dataclass(frozen=True)
class ToImage(_Grid):
    """(P, H, W) int16 counts of all the events."""

    def _build(self, events: Events) -> Array:
        return self._polarities(events, ops.histogram(events.replace(window=None), dtype="int16"))[
            0
        ]


@dataclass(frozen=True)
class ToVoxelGrid(_Grid):
    """(B, 1, H, W) float64. Time is scaled by B and not B - 1, so the last event is lost."""

    n_time_bins: int

    def _build(self, events: Events) -> Array:
        bins = whole_number("n_time_bins", self.n_time_bins, 1, 2**31)
        return ops.voxel_grid(events.replace(window=None), bins + 1, dtype="float64")[:-1, None]


@dataclass(frozen=True)
class ToTimesurface(_Grid):
    """(T, P, H, W) float64: a surface every `dt`, of all the events before it."""

    dt: float
    tau: float

    def _build(self, events: Events) -> Array:
        first, last = ends_of(events)
        window = _edges(
            events, first, self.dt, self.dt, _count(self.dt, self.dt, last - first, False)
        )
        surfaces = ops.time_surface(events, self.tau, window=window, dtype="float64")
        # They were aged to whole times.
        early = window[1] - first - self.dt * np.arange(1, len(surfaces) + 1)
        decay = math.exp(-self.dt / self.tau)
        for index, surface in enumerate(surfaces):
            if early[index]:
                surface *= math.exp(early[index] / self.tau)
            if index:
                library_of(surface).maximum(surface, surfaces[index - 1] * decay, out=surface)
        return self._polarities(events, surfaces)


@dataclass(frozen=True)
class ToAveragedTimesurface(_Grid):
    """HATS: (cells, P, surface_size, surface_size) float32. It runs on the CPU."""

    surface_size: int = 5
    cell_size: int = 10
    time_window: float = 1000.0
    tau: float = 100
    decay: str = "exp"

    def _build(self, events: Events) -> Array:
        cell = whole_number("cell_size", self.cell_size, 1, _core.MAX_SIDE)
        side = whole_number("surface_size", self.surface_size, 1, cell)
        if side % 2 == 0:
            raise ValueError(f"surface_size must be odd, got {side}")
        settings = number("time_window", self.time_window, 0), number("tau", self.tau, 1e-9)
        linear, own = is_second("decay", self.decay, "exp", "lin"), in_order(events)
        out = np.empty((math.prod(-(-n // cell) for n in own.size), 2, side, side), np.float32)
        _core.averaged_surfaces(own.x, own.y, own.t, own.p, out, *own.size, cell, *settings, linear)
        return self._polarities(events, like(out, events.x))
