"""What `Events` demands of its columns, and the messages when they fall short."""

import operator
from typing import Any

from pyevdtl import _core
from pyevdtl._arrays import Array, astype, kind_of, place_of, to_numpy
from pyevdtl._limits import MAX_PIXELS, MAX_SIDE
from pyevdtl._native import launch

_WRONG_ORDER = "are the columns in the wrong order?"


def sensor_size(size: Any) -> tuple[int, int]:
    try:
        height, width = size
        height, width = operator.index(height), operator.index(width)
    except (TypeError, ValueError):
        raise ValueError(f"size must be (height, width) in whole pixels, got {size!r}") from None
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE and height * width <= MAX_PIXELS):
        raise ValueError(
            f"size ({height}, {width}) is out of range: each side must be from 1 to {MAX_SIDE}, "
            f"with at most {MAX_PIXELS} pixels"
        )
    return height, width


def check_layout(x: Array, y: Array, t: Array, p: Array) -> None:
    """The checks that read no values."""
    for name, column in (("x", x), ("y", y), ("t", t), ("p", p)):
        if column.ndim != 1:
            raise ValueError(f"{name} must have one dimension, got shape {tuple(column.shape)}")
        if kind_of(column) not in ("biuf" if name == "p" else "iuf"):
            raise ValueError(f"{name} cannot be of type {column.dtype}; {_WRONG_ORDER}")
        if column is not x and place_of(column) != place_of(x):
            raise TypeError(f"x is {place_of(x)} but {name} is {place_of(column)}")
    if not x.shape[0] == y.shape[0] == t.shape[0] == p.shape[0]:
        raise ValueError(
            f"columns must have equal lengths, got x {len(x)}, y {len(y)}, t {len(t)}, p {len(p)}"
        )


def inside_sensor(x: Array, y: Array, size: tuple[int, int]) -> Array:
    """False for events that can add to no pixel. NaN stays, for the check to report."""
    x, y = astype(x, "float64"), astype(y, "float64")
    return ~((x <= -1) | (x >= size[1]) | (y <= -1) | (y >= size[0]))


def check_values(x: Array, y: Array, t: Array, p: Array, size: tuple[int, int]) -> None:
    faults = launch(_core.first_faults, x, y, t, p, *size)
    index = min(faults)
    if index == len(x):
        return
    x, y, t, p = map(to_numpy, (x, y, t, p))
    event = f"event {index} (x={x[index]}, y={y[index]}, t={t[index]}, p={p[index]})"
    name = "xytp"[faults.index(index)]
    if name == "t":
        raise ValueError(f"{event} has a time that does not fit in int64")
    if name == "p":
        raise ValueError(f"{event} has an invalid polarity: {_polarity_cause(p[index].item())}")
    if kind_of(x if name == "x" else y) == "f":
        raise ValueError(f"{event} has a coordinate that is not finite")
    raise ValueError(
        f"{event} lies outside the sensor of (height, width) = {size}: {_outside_cause(x, y, size)}"
    )


def _polarity_cause(value: float) -> str:
    allowed = "use bool, {0, 1} or {-1, +1}"
    if value in (-1, 0):
        return f"{allowed}, not both 0 and -1"
    if value in (2**8 - 1, 2**16 - 1, 2**32 - 1, 2**64 - 1):
        return f"{allowed}; was -1 stored in an unsigned type?"
    return f"{allowed}; {_WRONG_ORDER}"


def _outside_cause(x: Array, y: Array, size: tuple[int, int]) -> str:
    if inside_sensor(y, x, size).all():
        return "are height and width swapped, or x and y?"
    for column in (x, y):
        if column[-1] > max(size) and column[-1] > column[0] and (column[1:] >= column[:-1]).all():
            return f"one coordinate rises like a time; {_WRONG_ORDER}"
    return "check the size and the column order, or pass drop_outside=True"
