"""The image of warped events, `event_image(warp(events, flow))`, for contrast maximisation."""

from typing import Any, Literal

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import (
    Array,
    astype,
    broadcast,
    contiguous,
    empty,
    kind_of,
    like,
    on_device_of,
    type_name,
)
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.dense import Launch, check_floats, step, sum_type
from pyevdtl.ops.per_sample import SCHEMA, Stream, check_rows, columns_of, samples_in, span_of
from pyevdtl.ops.scatter import scatter
from pyevdtl.ops.windows import as_times


def warp(events: Stream, flow: Array, to: Any = None) -> Stream:
    """Move each event along the flow to where it is at the time `to`: x + (to - t) * v.

    Args:
        flow: (vx, vy) in pixels a second, or (2, H, W) of them, read at the nearest pixel. On a
            batch it may have a leading B. Coordinates come back as float32, or float64 if it is.
        to: microseconds, or B of them. By default the window's start, else the earliest time.

    The gradient reaches the flow.

    >>> events = Events([0, 2], [0, 0], [0, 500_000], [1, 1], size=(1, 3))
    >>> warp(events, (3, 0)).x.tolist()
    [0.0, 0.5]
    """
    *_, offsets = columns = columns_of(events)
    flow, samples = like(flow, events.x), samples_in(offsets)
    flow = flow if kind_of(flow) == "f" else astype(flow, "float32")
    field: tuple[int, ...] = events.size if flow.ndim > 2 else ()
    check_rows("flow", flow, events, 2, *field)
    if to is None:
        streams = events if isinstance(events, EventBatch) else [events]
        times = like(np.array([span_of(own)[0] for own in streams], np.int64), flow)
    else:
        times = as_times(to, flow)
        check_rows("to", times, events)
    with on_device_of(flow):
        shape: tuple[int, ...] = 2, *(field or (1, 1))
        flow = broadcast(flow.reshape(-1, *shape), (samples, *shape))
        x, y = _warp(*columns, flow, broadcast(times, (samples,)))[0]
    return events._with(x=x, y=y)


def event_image(
    events: Events | EventBatch, polarity: Literal["ignore", "signed", "split"] = "ignore"
) -> Array:
    """(H, W), in which each event spreads a weight of 1 bilinearly over four pixels.

    With "signed", OFF weighs -1; "split" gives (2, H, W), OFF then ON. Every event counts, whatever
    the window. The result is float32, or float64 if x is. The gradient reaches x and y.

    >>> event_image(Events([0.25, 1.0], [0.0, 0.0], [0, 1], [1, 0], size=(1, 2))).tolist()
    [[0.75, 1.25]]
    """
    if polarity not in ("ignore", "signed", "split"):
        raise ValueError(f"polarity must be 'ignore', 'signed' or 'split', got {polarity!r}")
    planes = _image(*columns_of(events), *events.size)
    planes = planes[0] if isinstance(events, Events) else planes
    if polarity == "split":
        return planes
    with on_device_of(planes):
        off, on = planes[..., 0, :, :], planes[..., 1, :, :]
        return on - off if polarity == "signed" else on + off


@step(f"warp_events({SCHEMA}, Tensor flow, Tensor to) -> (Tensor, Tensor, Tensor)")
def _warp(launch: Launch, *arguments: Any) -> tuple[Array, Array, Array]:
    *columns, flow, to = arguments
    check_floats("flow", flow, "B2HW")
    count, real = columns[0].shape[0], sum_type(flow)
    moved, seconds = empty(flow, (2, count), real), empty(flow, (count,), real)
    pixels = empty(flow, (2, count), "int16")
    flow = contiguous(astype(flow, real))
    launch(_core.warp_events, *columns, flow, to, *moved, seconds, *pixels)
    return moved, seconds, pixels


@step(
    "warp_events_backward(Tensor grad, Tensor seconds, Tensor pixels, Tensor t, Tensor p, "
    "Tensor? offsets, SymInt height, SymInt width) -> Tensor"
)
def _warp_backward(launch: Launch, grad: Array, seconds: Array, pixels: Array, *rest: Any) -> Array:
    # A uniform flow sums every event in one cell, which float32 cannot.
    values = astype(grad * seconds, "float64" if rest[-2] * rest[-1] == 1 else type_name(grad))
    return astype(scatter.function(launch, values.T, *pixels, *rest, False), type_name(grad))


@step(f"event_image({SCHEMA}, SymInt height, SymInt width) -> Tensor")
def _image(launch: Launch, *arguments: Any) -> Array:
    *columns, height, width = arguments
    planes = empty(columns[0], (samples_in(columns[-1]), 2, height, width), sum_type(columns[0]))
    launch(_core.event_image, *columns, None, None, planes)
    return planes


@step(f"event_image_backward(Tensor grad, {SCHEMA}) -> Tensor")
def _image_backward(launch: Launch, grad: Array, *columns: Array) -> Array:
    slopes = empty(grad, (2, columns[0].shape[0]), type_name(grad))
    launch(_core.event_image_gradient, *columns, contiguous(grad), *slopes)
    return slopes
