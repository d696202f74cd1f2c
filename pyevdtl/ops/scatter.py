"""A differentiable sum of per-event values into a grid."""

from pyevdtl import _core
from pyevdtl._arrays import Array, astype, contiguous, empty, type_name
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.dense import Launch, as_arrays, check_floats, step, sum_type
from pyevdtl.ops.per_sample import SCHEMA, columns_of, samples_in


def scatter_events(
    events: Events | EventBatch, values: Array, split_polarity: bool = False
) -> Array:
    """Sum each event's values at its pixel: (N, C) gives (C, H, W), and (N,) gives (H, W).

    `split_polarity` puts an axis of OFF and ON in front, and a batch its axis of B in front of
    that. Every event counts, whatever the window; float coordinates round to the nearest pixel.
    The gradient reaches `values`.

    >>> import numpy as np
    >>> events = Events([0, 1, 1], [0, 0, 0], [0, 1, 2], [1, 1, 0], size=(1, 2))
    >>> scatter_events(events, np.array([0.5, 2.0, 4.0])).tolist()
    [[0.5, 6.0]]
    """
    *_, offsets = columns = columns_of(events)
    _, values = as_arrays(events=events.x, values=values)
    table = values[:, None] if values.ndim == 1 else values
    grid = scatter(table, *columns, *events.size, bool(split_polarity))
    leading = (*(() if offsets is None else grid.shape[:1]), *((2,) if split_polarity else ()))
    return grid.reshape(*leading, *values.shape[1:], *events.size)


@step(f"scatter_events(Tensor values, {SCHEMA}, SymInt height, SymInt width, bool split) -> Tensor")
def scatter(
    launch: Launch,
    values: Array,
    x: Array,
    y: Array,
    t: Array,
    p: Array,
    offsets: Array | None,
    height: int,
    width: int,
    split: bool,
) -> Array:
    check_floats("values", values, "NC")
    if values.shape[0] != x.shape[0]:
        raise ValueError(f"{x.shape[0]} events need as many values, got {tuple(values.shape)}")
    samples, sums = samples_in(offsets), sum_type(values)
    grid = empty(values, (samples, (2 if split else 1) * values.shape[1], height, width), sums)
    launch(_core.scatter_values, x, y, t, p, offsets, astype(values, sums), grid, split)
    return astype(grid, type_name(values))


@step(f"scatter_events_backward(Tensor grad, {SCHEMA}, bool split) -> Tensor")
def _scatter_backward(
    launch: Launch,
    grad: Array,
    x: Array,
    y: Array,
    t: Array,
    p: Array,
    offsets: Array | None,
    split: bool,
) -> Array:
    values = empty(grad, (x.shape[0], grad.shape[1] // (2 if split else 1)), sum_type(grad))
    grid = contiguous(astype(grad, sum_type(grad)))
    launch(_core.gather_values, x, y, t, p, offsets, values, grid, split)
    return astype(values, type_name(grad))
