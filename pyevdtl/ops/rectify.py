"""Moving events into an undistorted view."""

import sys
from copy import copy
from typing import TypeVar

import numpy as np

from pyevdtl._arrays import (
    Array,
    astype,
    contiguous,
    is_tensor,
    join,
    kind_of,
    library_of,
    like,
    on_device_of,
)
from pyevdtl.events import EventBatch, Events
from pyevdtl.geometry.calibration import OUTSIDE, Calibration

Stream = TypeVar("Stream", bound=Events | EventBatch)


def rectify(events: Stream, calibration: Calibration | Array, rounded: bool = False) -> Stream:
    """Undistort raw events, by a `Calibration` or by an (H, W, 2) map of (x, y) such as DSEC's.

    Coordinates become float32, and may lie outside the sensor. With `rounded` they go to the
    nearest pixel instead, and events that leave the sensor are dropped.

    >>> shift = np.stack(np.indices((2, 3))[::-1], -1) + [0.75, 0]
    >>> events = Events([0, 2], [1, 1], [10, 25], [1, 0], size=(2, 3))
    >>> rectify(events, shift).x.tolist(), rectify(events, shift, rounded=True).x.tolist()
    ([0.75, 2.75], [1])
    """
    if "f" in (kind_of(events.x), kind_of(events.y)):
        raise ValueError("the events have float coordinates, so they are rectified already")
    height, width = events.size
    if isinstance(calibration, Calibration):
        calibration = calibration.rectify_map(events.size)
    table, library = like(calibration, events.x), library_of(events.x)
    if tuple(table.shape) != (height, width, 2):
        raise ValueError(
            f"the map must have shape ({height}, {width}, 2), got {tuple(table.shape)}"
        )
    with on_device_of(events.x):
        x, y = astype(events.x, "int64"), astype(events.y, "int64")
        # Unchecked events may lie outside.
        known = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        pairs = _as(contiguous(astype(table, "float32")), "complex64").reshape(-1)
        moved = pairs.take((y * width + x) * known)
        moved = library.where(known & library.isfinite(moved), moved, complex(OUTSIDE, OUTSIDE))
        x, y, t, p = moved.real, moved.imag, events.t, events.p
        offsets = events.offsets if isinstance(events, EventBatch) else None
        if rounded:
            x, y = library.round(x), library.round(y)
            kept = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            x, y, t, p = astype(x[kept], "int16"), astype(y[kept], "int16"), t[kept], p[kept]
            if offsets is not None:
                offsets = join([offsets[:1] * 0, kept.cumsum(0)])[offsets]
    result = copy(events)
    result.x, result.y, result.t, result.p = x, y, t, p
    if isinstance(result, EventBatch):
        result.offsets = offsets
    return result


def _as(array: Array, dtype: str) -> Array:
    return array.view(getattr(sys.modules["torch"] if is_tensor(array) else np, dtype))
