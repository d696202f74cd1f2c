"""Finding hot pixels once, and removing their events from any stream."""

from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import Array, contiguous, empty, kind_of, like, on_device_of
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.arguments import number
from pyevdtl.ops.dense import Launch, step
from pyevdtl.ops.per_sample import SCHEMA, Stream, check_rows, columns_of, span_of
from pyevdtl.ops.representations import histogram


def hot_pixels(events: Events | EventBatch, rate: float) -> Array:
    """(H, W) bools: where more than `rate` events a second fired. A batch gives (B, H, W).

    The rate is over the window, else from the earliest time to the latest.

    >>> events = Events([0, 1, 1], [0] * 3, [0, 1, 2], [1] * 3, size=(1, 2), window=(0, 1_000_000))
    >>> hot = hot_pixels(events, rate=1)
    >>> hot.tolist(), drop_pixels(events, hot).x.tolist()
    ([[False, True]], [0])
    """
    counts = histogram(events, dtype="int32")
    spans = [span_of(own) for own in (events if isinstance(events, EventBatch) else [events])]
    allowed = np.array([end - start for start, end in spans]) * number("rate", rate, 0) / 1e6
    with on_device_of(counts):
        counts = counts[..., 0, 0, :, :] + counts[..., 0, 1, :, :]
        return counts > like(allowed.reshape(*counts.shape[:-2], 1, 1), counts)


def drop_pixels(events: Stream, mask: Array) -> Stream:
    """Remove the events where an (H, W) mask is true; on a batch it may be (B, H, W)."""
    return events.select(outside_pixels(events, mask))


def outside_pixels(events: Events | EventBatch, mask: Array) -> Array:
    """Which events `drop_pixels` keeps."""
    columns = columns_of(events)
    mask = like(mask, events.x)
    check_rows("the mask", mask, events, *events.size)
    if kind_of(mask) != "b":
        raise TypeError(f"the mask must hold bools, got {mask.dtype}")
    return _mark_by_pixel(*columns, mask)


@step(f"mark_by_pixel({SCHEMA}, Tensor dropped) -> Tensor", gradient=False)
def _mark_by_pixel(launch: Launch, *arguments: Any) -> Array:
    *columns, dropped = arguments
    kept = empty(columns[0], columns[0].shape, "bool")
    launch(_core.mark_by_pixel, *columns, contiguous(dropped), kept, *dropped.shape[-2:])
    return kept
