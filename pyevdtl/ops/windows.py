"""From a `window=` argument to one start and end for each row of the output."""

from typing import Any, TypeAlias

from pyevdtl._arrays import Array, astype, broadcast, is_tensor, kind_of, library_of, like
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
    starts, ends = _as_times(start, events.x), _as_times(end, events.x)
    if starts.ndim and ends.ndim and starts.shape != ends.shape:
        raise ValueError(
            f"the window has starts of shape {tuple(starts.shape)} and ends of {tuple(ends.shape)}"
        )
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


def _as_times(edge: Any, model: Array) -> Array:
    if isinstance(edge, int) and is_tensor(model):
        # Unlike as_tensor, this lets torch.compile keep the value symbolic.
        return model.new_full((), edge, dtype=library_of(model).int64)
    times = like(edge, model)
    # An empty list has no type of its own.
    if kind_of(times) not in "iu" and 0 not in times.shape:
        raise TypeError(f"window edges are whole microseconds, got {times.dtype}")
    return astype(times, "int64")
