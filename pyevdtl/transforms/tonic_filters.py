"""tonic's transforms that remove events. Each returns the kind that it was given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyevdtl import ops
from pyevdtl._arrays import Array
from pyevdtl.events import EventBatch, Events, collate
from pyevdtl.events.selecting import masked
from pyevdtl.ops.pixels import outside_pixels
from pyevdtl.transforms.inputs import ends_of, from_tonic


class _Filter:
    def __call__(self, events: Any) -> Any:
        if isinstance(events, EventBatch):
            return collate(list(map(self, events)))
        kept = self._keeps(from_tonic(events, None))
        if isinstance(events, Events):
            return events.select(kept)
        return masked([events[:, None].view(np.uint8)], kept)[0].view(events.dtype)[:, 0]

    def _keeps(self, events: Events) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Denoise(_Filter):
    """Keeps an event if one of four neighbours fired less than `filter_time` before it.

    Every pixel counts as having fired at t = 0.
    """

    filter_time: float

    def _keeps(self, events: Events) -> Array:
        rule = ops.BackgroundActivityFilter(events.size, math.ceil(self.filter_time), neighbours=4)
        rule._newest[:] = 0
        return rule.mask(events)


@dataclass(frozen=True)
class RefractoryPeriod(_Filter):
    """Keeps an event if its pixel was silent for more than `delta`. One at t = 0 is dropped.

    A (low, high) pair draws the period for each call, from NumPy's global generator.
    """

    delta: int | tuple[int, int]

    def _keeps(self, events: Events) -> Array:
        delta = self.delta
        if isinstance(delta, Sequence):
            delta = np.random.randint(delta[0], delta[1] + 1)  # noqa: NPY002
        rule = ops.RefractoryFilter(events.size, math.floor(delta), since="any")
        rule._newest[:] = -math.floor(delta)
        return rule.mask(events)


@dataclass
class DropPixel(_Filter):
    """Removes the listed (x, y), or else the pixels above a frequency in Hz.

    In a stack of frames, the frequency is a count over all of them.
    """

    coordinates: Sequence[Sequence[int]] | None = None
    hot_pixel_frequency: float | None = None

    def __call__(self, events: Any) -> Any:
        if not isinstance(events, np.ndarray) or events.dtype.names:
            return super().__call__(events)
        counts = events.sum(tuple(range(events.ndim - 2)))
        return np.where(self._dropped(counts, 1), events.dtype.type(0), events)

    def _keeps(self, events: Events) -> Array:
        events, (first, last) = events.numpy().replace(window=None), ends_of(events)
        counts = ops.histogram(events, dtype="int32").sum((0, 1))
        return outside_pixels(events, self._dropped(counts, (last - first) * 1e-6))

    def _dropped(self, counts: Array, seconds: float) -> Array:
        if self.hot_pixel_frequency:
            return counts > self.hot_pixel_frequency * seconds
        if self.coordinates is None:
            raise ValueError("give coordinates or hot_pixel_frequency")
        dropped, (x, y) = (
            np.zeros(counts.shape, bool),
            np.array(self.coordinates, int).reshape(-1, 2).T,
        )
        inside = (x >= 0) & (x < counts.shape[1]) & (y >= 0) & (y < counts.shape[0])
        dropped[y[inside], x[inside]] = True
        return dropped
