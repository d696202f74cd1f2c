"""From a `window=` argument to one start and end for each row of the output."""

from typing import Any, TypeAlias

import numpy as np

from pyevdtl._arrays import (
    Array,
    astype,
    broadcast,
    is_compiling,
    is_on_gpu,
    is_tensor,
    kind_of,
    library_of,
    like,
)
from pyevdtl.events import EventBatch, Events
from pyevdtl.events.times import edges_of, single_window

Window: TypeAlias = tuple[Any, Any] | None
"""A half-open (start, end) in microseconds; each a whole number, or an array of them."""


def resolve(events: Events | EventBatch, window: Window) -> tuple[Any, Any]:
    """Two Nones, two ints, or two int64 arrays with the output's leading shape."""
    if window is None:
        window = events.window
        if window is None:
            return None, None
    start, end = edges_of(window)
    if isinstance(start, int) and isinstance(end, int):
        return single_window(window)
    starts, ends = as_times(start, events.x), as_times(end, events.x)
    if starts.ndim and ends.ndim and starts.shape != ends.shape:
        raise ValueError(
            f"the window has starts of shape {tuple(starts.shape)} and ends of {tuple(ends.shape)}"
        )
    if is_on_gpu(events.x):
        _check_order_on_host(start, end)
    shape = tuple(starts.shape if starts.ndim else ends.shape)
    if isinstance(events, EventBatch):
        samples = events.offsets.shape[0] - 1
        shape = shape or (samples,)
        if len(shape) > 2 or shape[0] != samples:
            raise ValueError(
                f"a batch of {samples} takes window edges that are scalars, ({samples},) or "
                f"({samples}, K); got {shape}"
            )
    elif len(shape) > 1:
        raise ValueError(f"one stream takes window edges that are scalars or (K,); got {shape}")
    return broadcast(starts, shape), broadcast(ends, shape)


def _check_order_on_host(start: Any, end: Any) -> None:
    """A GPU kernel cannot raise, and takes a reversed window as empty."""
    on_host = (list, tuple, np.ndarray, np.integer, int)
    if isinstance(start, on_host) and isinstance(end, on_host) and not is_compiling():
        starts, ends = np.broadcast_arrays(start, end)
        for row in np.flatnonzero(ends < starts)[:1]:
            raise ValueError(
                f"window {row} ends before it starts: ({starts.flat[row]}, {ends.flat[row]})"
            )


def as_times(edge: Any, model: Array) -> Array:
    if isinstance(edge, int) and is_tensor(model):
        # Unlike as_tensor, this lets torch.compile keep the value symbolic.
        return model.new_full((), edge, dtype=library_of(model).int64)
    times = like(edge, model)
    # An empty list has no type of its own.
    if kind_of(times) not in "iu" and 0 not in times.shape:
        raise TypeError(f"window edges are whole microseconds, got {times.dtype}")
    return astype(times, "int64")
