"""What the ops share that take a stream or a batch, with a parameter for each sample."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import Array, as_array, astype, is_plain_on_cpu, on_device_of, to_numpy
from pyevdtl._native import launch
from pyevdtl.events import EventBatch, Events, collate

Stream = TypeVar("Stream", Events, EventBatch)

Seed: TypeAlias = "int | np.random.Generator | None"
"""None draws a fresh one, so DataLoader workers never repeat each other."""

SCHEMA = "Tensor x, Tensor y, Tensor t, Tensor p, Tensor? offsets"


def columns_of(events: Events | EventBatch) -> tuple[Array, Array, Array, Array, Array | None]:
    """The arguments of `SCHEMA`."""
    if not isinstance(events, Events | EventBatch):
        raise TypeError(
            f"expected Events or a batch from collate, got {type(events).__name__}; "
            "wrap an array with Events.from_array"
        )
    offsets = events.offsets if isinstance(events, EventBatch) else None
    return events.x, events.y, events.t, events.p, offsets


def check_stream(events: Events) -> None:
    if not isinstance(events, Events):
        raise TypeError(f"this takes one stream of Events, got {type(events).__name__}")


def samples_in(offsets: Array | None) -> int:
    return 1 if offsets is None else offsets.shape[0] - 1


def check_rows(name: str, array: Array, events: Events | EventBatch, *row: int) -> None:
    """It must be one row for all, or a batch's rows."""
    offsets = columns_of(events)[-1]
    allowed = [row] if offsets is None else [row, (samples_in(offsets), *row)]
    if tuple(array.shape) not in allowed:
        wanted = " or ".join(f"of shape {shape}" if shape else "a scalar" for shape in allowed)
        raise ValueError(f"{name} must be {wanted}, got {tuple(array.shape)}")


def parameter(
    name: str, value: Any, events: Events | EventBatch, low: float, high: float, whole: bool = False
) -> np.ndarray:
    """One number, or one for each sample, as a float64 vector on the host."""
    columns_of(events)
    if type(value) in (int, float, bool):
        numbers = np.array(value, np.float64)
    else:
        numbers = to_numpy(as_array(value)).astype(np.float64)
        check_rows(name, numbers, events)
    for number in numbers.flat:
        if not low <= number <= high or (whole and number % 1):
            kind = "a whole number " if whole else ""
            raise ValueError(f"{name} must be {kind}from {low:g} to {high:g}, got {number:g}")
    return numbers.reshape(-1)


def each_sample(
    events: Stream, transform: Callable[[Events, float], Events], parameters: np.ndarray
) -> Stream:
    if isinstance(events, Events):
        return transform(events, parameters[0])  # type: ignore[return-value]
    return collate(list(map(transform, events, np.broadcast_to(parameters, len(events)))))


def span_of(events: Events) -> tuple[int, int]:
    """Their window, else from the earliest time to the latest plus 1."""
    if events.window is not None or not len(events):
        return events.window or (0, 0)
    if is_plain_on_cpu(events.t):
        earliest, latest = launch(_core.time_range, events.t)
        return earliest, latest + 1
    t = astype(events.t, "int64")
    with on_device_of(t):
        return int(t.min()), int(t.max()) + 1
