"""What the drop-ins take: their origin's arrays, `Events`, or a batch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyevdtl._arrays import Array, library_of
from pyevdtl.events import EventBatch, Events

SensorSize = tuple[int, int, int]
"""tonic's (W, H, P)."""


def per_sample(batch: EventBatch, transform: Callable[[Events], Array]) -> Array:
    """Stacked; or a list, where the samples' shapes differ."""
    results = list(map(transform, batch))
    if len({tuple(result.shape) for result in results}) != 1:
        return results
    return library_of(results[0]).stack(results)


def check_size(events: Events | EventBatch, size: tuple[int, int]) -> None:
    if events.size != size:
        raise ValueError(
            f"the events' height and width are {events.size}, but the transform's {size}"
        )


def from_tonic(events: Any, sensor_size: SensorSize | None) -> Events:
    """Borrows a structured array's fields. Without a size, the largest coordinates give it."""
    size = None if sensor_size is None else (sensor_size[1], sensor_size[0])
    if isinstance(events, Events):
        check_size(events, size or events.size)
        return events
    names = getattr(getattr(events, "dtype", None), "names", None) or ()
    if not {"x", "t", "p"} <= set(names):
        raise TypeError("expected Events, a batch, or a structured array with x, y, t and p")
    x, t = events["x"], events["t"]
    y = events["y"] if "y" in names else np.broadcast_to(np.int16(0), len(x))
    size = size or (int(y.max(initial=0)) + 1, int(x.max(initial=0)) + 1)
    if t.dtype.kind == "f" and (t != np.rint(t)).any():
        raise ValueError("the times have fractions; give whole microseconds")
    return Events(x, y, t, events["p"], size, time_unit="us")


def ends_of(events: Events) -> tuple[int, int]:
    """The first and last time, by which every origin scales; zeros for no events."""
    return (int(events.t[0]), int(events.t[-1])) if len(events) else (0, 0)
