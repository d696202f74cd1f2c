"""Moving events in the image plane.

Each parameter is one value, or on a batch one for each sample. Nothing is drawn at random, so the
same values can move the labels. Whole coordinates come back as int16, and windows are kept.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import Array, astype, contiguous, empty, kind_of, library_of, like, type_name
from pyevdtl._limits import MAX_SIDE
from pyevdtl.events.checks import sensor_size
from pyevdtl.geometry.calibration import OUTSIDE, Calibration
from pyevdtl.ops.dense import Launch, step
from pyevdtl.ops.per_sample import SCHEMA, Stream, check_rows, columns_of, parameter

_MOVED = "(Tensor, Tensor, Tensor)"


def flip(events: Stream, horizontal: Any = False, vertical: Any = False) -> Stream:
    """Mirror x to W - 1 - x, or y to H - 1 - y.

    >>> from pyevdtl import Events, collate
    >>> events = Events([0, 2], [1, 1], [10, 25], [1, 0], size=(2, 4))
    >>> flip(collate([events, events]), horizontal=[True, False]).x.tolist()
    [3, 1, 0, 2]
    """
    across = parameter("horizontal", horizontal, events, 0, 1, whole=True)
    down = parameter("vertical", vertical, events, 0, 1, whole=True)
    height, width = events.size
    axes = 1 - 2 * across, across * width, 1 - 2 * down, down * height
    return _moved(events, axes, events.size)[0]


def crop(events: Stream, top: Any, left: Any, height: int, width: int) -> Stream:
    """The events of a box, with its corner as their origin. It may reach past the sensor.

    >>> from pyevdtl import Events
    >>> part = crop(Events([0, 2], [1, 1], [10, 25], [1, 0], size=(2, 4)), 1, 1, 1, 2)
    >>> part.x.tolist(), part.y.tolist(), part.size
    ([1], [0], (1, 2))
    """
    top = parameter("top", top, events, -MAX_SIDE, MAX_SIDE, whole=True)
    left = parameter("left", left, events, -MAX_SIDE, MAX_SIDE, whole=True)
    moved, inside = _moved(events, (1, -left, 1, -top), sensor_size((height, width)))
    return moved.select(inside)


def downsample(events: Stream, factor: Any) -> Stream:
    """Shrink the sensor to ceil(side / factor), keeping every event.

    A whole x becomes floor((x + 0.5) / factor), and a float one (x + 0.5) / factor - 0.5. Where
    a batch's factors differ, the smallest sets the size.

    >>> from pyevdtl import Events
    >>> half = downsample(Events([0, 4], [1, 1], [10, 25], [1, 0], size=(2, 5)), 2)
    >>> half.x.tolist(), half.size
    ([0, 2], (1, 3))
    """
    factor = parameter("factor", factor, events, 1, MAX_SIDE)
    height, width = (math.ceil(side / factor.min(initial=MAX_SIDE)) for side in events.size)
    return _moved(events, (1 / factor, 0, 1 / factor, 0), (height, width))[0]


def rectify(
    events: Stream, calibration: Calibration | Array | Sequence[Any], rounded: bool = False
) -> Stream:
    """Undistort raw events, by a `Calibration` or by an (H, W, 2) map of (x, y) such as DSEC's.

    Coordinates become float32, and may lie outside the sensor. With `rounded` they go to the
    nearest pixel instead, and events that leave the sensor are dropped.

    >>> from pyevdtl import Events
    >>> shift = np.stack(np.indices((2, 3))[::-1], -1) + [0.75, 0]
    >>> events = Events([0, 2], [1, 1], [10, 25], [1, 0], size=(2, 3))
    >>> rectify(events, shift).x.tolist(), rectify(events, shift, rounded=True).x.tolist()
    ([0.75, 2.75], [1])
    """
    columns = columns_of(events)
    if _coordinate_type(*columns[:2]) != "int16":
        raise ValueError("the events have float coordinates, so they are rectified already")
    maps = _maps(calibration, events)
    check_rows("the map", maps, events, *events.size, 2)
    x, y, inside = _remap(*columns, maps, bool(rounded))
    moved = events._with(x=x, y=y)
    return moved.select(inside) if rounded else moved


def _maps(calibration: Any, events: Stream) -> Array:
    if isinstance(calibration, Calibration):
        calibration = calibration.rectify_map(events.size)
    elif isinstance(calibration, list | tuple) and not np.isscalar(calibration[0]):
        return library_of(events.x).stack([_maps(own, events) for own in calibration])
    return like(calibration, events.x)


def _moved(events: Stream, axes: Sequence[Any], size: tuple[int, int]) -> tuple[Stream, Array]:
    """`axes` are x's scale and shift, and y's, measured from the sensor's corner."""
    table = np.empty((np.broadcast(*axes).size, 4))
    table[:, 0], table[:, 1], table[:, 2], table[:, 3] = axes
    x, y, inside = _move(*columns_of(events), like(table, events.x), *events.size, *size)
    return events._with(x=x, y=y, size=size), inside


def _coordinate_type(x: Array, y: Array) -> str:
    if "f" not in (kind_of(x), kind_of(y)):
        return "int16"
    return "float64" if "float64" in (type_name(x), type_name(y)) else "float32"


def _outputs(x: Array, dtype: str) -> tuple[Array, Array, Array]:
    return empty(x, x.shape, dtype), empty(x, x.shape, dtype), empty(x, x.shape, "bool")


@step(
    f"move_events({SCHEMA}, Tensor axes, SymInt height, SymInt width, SymInt new_height, "
    f"SymInt new_width) -> {_MOVED}",
    gradient=False,
)
def _move(launch: Launch, *arguments: Any) -> tuple[Array, Array, Array]:
    x, y = arguments[:2]
    moved = _outputs(x, _coordinate_type(x, y))
    launch(_core.move_events, *arguments[:6], *moved, *arguments[6:])
    return moved


@step(f"remap_events({SCHEMA}, Tensor maps, bool rounded) -> {_MOVED}", gradient=False)
def _remap(launch: Launch, *arguments: Any) -> tuple[Array, Array, Array]:
    *columns, maps, rounded = arguments
    moved = _outputs(columns[0], "int16" if rounded else "float32")
    table = contiguous(astype(maps, "float32"))
    launch(_core.remap_events, *columns, table, *moved, *maps.shape[-3:-1], OUTSIDE)
    return moved
