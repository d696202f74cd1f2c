"""The voxel grids of E2VID, DSEC and E-RAFT."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from pyevdtl import ops
from pyevdtl._arrays import Array, as_array, astype, kind_of
from pyevdtl.events import EventBatch, Events
from pyevdtl.transforms.inputs import check_size, per_sample

_TICKS = 2**29  # across float times: finer than float32, and still a short window for the kernels


def _ticks(t: Array) -> Array:
    """Times of any unit as whole numbers, which is all that scaling by their span needs."""
    if kind_of(t) != "f" or not len(t):
        return astype(t, "int64")
    scaled = astype(t, "float64") - float(t[0])
    if not math.isfinite(span := float(scaled.max()) - float(scaled.min())):
        raise ValueError("the times are not all finite")
    scaled *= _TICKS / (span or 1)
    return astype(scaled, "int32")


def events_to_voxel_grid(events: Any, num_bins: int, width: int, height: int) -> Array:
    """E2VID's (B, H, W) float32, from (N, 4) rows of t, x, y and p. Coordinates are truncated."""
    if not isinstance(events, Events | EventBatch):
        rows = as_array(events)
        if rows.ndim != 2 or rows.shape[1] != 4:
            raise ValueError(f"expected (N, 4) rows of t, x, y and p, got {tuple(rows.shape)}")
        x, y = (astype(rows[:, n], "int32") for n in (1, 2))
        events = Events(x, y, _ticks(rows[:, 0]), rows[:, 3], (height, width))
    check_size(events, (height, width))
    return ops.voxel_grid(_without_window(events), num_bins)


def _without_window(events: Any) -> Any:
    return (
        events.replace(window=None)
        if isinstance(events, Events)
        else EventBatch(events, events.offsets)
    )


class VoxelGrid:
    """DSEC's `VoxelGrid(channels, height, width, normalize)`, and E-RAFT's
    `VoxelGrid((channels, height, width), normalize)`. Gives float32 tensors."""

    def __init__(
        self,
        channels: int | Sequence[int] = (),
        height: int = 0,
        width: int = 0,
        normalize: bool = False,
        *,
        input_size: Sequence[int] = (),
    ) -> None:
        if not isinstance(channels, int):
            normalize, (channels, height, width) = normalize or bool(height), channels or input_size
        self.nb_channels, self.size, self.normalize = channels, (height, width), normalize

    def convert(self, x: Any, y: Array = None, pol: Array = None, time: Array = None) -> Array:
        """From four columns; or from a dict of x, y, p and t, `Events` or a batch."""
        if isinstance(x, EventBatch):
            return per_sample(x, self.convert)
        if isinstance(x, dict):
            x, y, pol, time = (x[name] for name in "xypt")
        events = (
            x if isinstance(x, Events) else Events(x, y, _ticks(as_array(time)), pol, self.size)
        )
        check_size(events, self.size)
        events = events.replace(window=None).to(getattr(events.x, "device", "cpu"))
        grid = ops.voxel_grid(events, self.nb_channels)
        if kind_of(events.x) == "f" or kind_of(events.y) == "f":
            self._add_border_weights(grid, events)
        return _standardised(grid) if self.normalize else grid

    def _add_border_weights(self, grid: Array, events: Events) -> None:
        """The origin truncates towards zero, so a coordinate c in (-2, 0) also gives a negative
        weight to a pixel between one and two away."""
        import torch

        near = torch.minimum(events.x, events.y) < 0
        if not near.any():
            return
        first, last = int(events.t.min()), int(events.t.max())
        own, bins = events[near.nonzero()[:, 0]], self.nb_channels
        position = (own.t - first).double() * ((bins - 1) / max(last - first, 1))
        axes = position, own.y.double(), own.x.double()
        for steps in product((0, 1), repeat=3):
            cells = [axis.trunc() + step for axis, step in zip(axes, steps, strict=True)]
            shares = torch.stack(
                [1 - (cell - axis).abs() for cell, axis in zip(cells, axes, strict=True)]
            )
            extra = (shares < 0).any(0)
            for cell, side in zip(cells, grid.shape, strict=True):
                extra &= (cell >= 0) & (cell < side)
            weights = shares.prod(0) * (2 * (own.p > 0) - 1)
            grid.index_put_([cell[extra].long() for cell in cells], weights[extra].float(), True)


def _standardised(grid: Array) -> Array:
    """By the sample deviation of the non-zero cells."""
    count = int(grid.count_nonzero())
    if not count:
        return grid
    mean = float(grid.sum()) / count
    centred = (grid - mean).mul_(grid != 0)
    deviation = (float(centred.square().sum()) / max(count - 1, 1)) ** 0.5
    return centred.div_(deviation) if deviation > 1e-6 * abs(mean) else centred
