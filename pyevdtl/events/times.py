"""Time units and windows. Inside the library, time is always int64 microseconds."""

import operator
from typing import Any

from pyevdtl._arrays import Array, as_array, astype, kind_of, library_of, on_device_of

NO_WINDOW = -(2**63)
"""In a batch's `window`, the start and end of a sample that has none."""

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def to_microseconds(t: Array, unit: str) -> Array:
    """Times in `unit` ("s", "ms", "us" or "ns") as int64 microseconds, rounded to nearest."""
    if unit not in _NANOSECONDS:
        raise ValueError(f"time_unit must be 's', 'ms', 'us' or 'ns', got {unit!r}")
    t = as_array(t)
    with on_device_of(t):
        return _converted(t, unit)


def _converted(t: Array, unit: str) -> Array:
    scale = _NANOSECONDS[unit] / 1000
    scaled = astype(t, "float64") * scale
    _check_fits(scaled, t, unit)
    if kind_of(t) == "f":
        return astype(library_of(t).round(scaled), "int64")
    whole = astype(t, "int64")
    return (whole + 500) // 1000 if unit == "ns" else whole * int(scale)


def _check_fits(microseconds: Array, t: Array, unit: str) -> None:
    if 0 in t.shape or -(2.0**63) < microseconds.min() <= microseconds.max() < 2.0**63:
        return
    index = int(astype(abs(microseconds) < 2.0**63, "uint8").argmin())
    raise ValueError(
        f"event {index} has the time {t.reshape(-1)[index].item()} {unit}, "
        "which is not finite or does not fit in int64 microseconds"
    )


def whole_time(value: Any) -> int:
    """One edge of a window as an int."""
    # Ints pass untouched, so that torch.compile keeps them symbolic.
    if isinstance(value, int):
        return value
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"window edges are whole microseconds, got {value!r}") from None


def edges_of(window: Any) -> tuple[Any, Any]:
    try:
        start, end = window
    except (TypeError, ValueError):
        raise ValueError(f"window must be (start, end), got {window!r}") from None
    return start, end


def single_window(window: Any) -> tuple[int, int]:
    start, end = edges_of(window)
    start, end = whole_time(start), whole_time(end)
    if end < start:
        raise ValueError(f"the window ends before it starts: ({start}, {end})")
    if start < -(2**63) or end > 2**63 - 1:
        raise ValueError(f"window edges must fit in int64, got ({start}, {end})")
    return start, end
