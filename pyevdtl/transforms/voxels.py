"""The voxel grids of E2VID, DSEC and E-RAFT."""

import math
from collections.abc import Sequence
from typing import Any

from pyevdtl import _core, ops
from pyevdtl._arrays import Array, as_array, astype, empty, is_plain_on_cpu, kind_of, to_tensor
from pyevdtl._limits import MAX_BINS
from pyevdtl._native import launch
from pyevdtl.events import EventBatch, Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.ops.arguments import whole_number
from pyevdtl.ops.representations import dsec_voxel_grid
from pyevdtl.transforms.inputs import check_size


def _narrowed(columns: Sequence[Array], size: tuple[int, int], *dtypes: str) -> list[Array] | None:
    """The ticks, and then x, y and p, of valid events on the CPU whose first and last times are
    their earliest and latest; in one pass. None for any others."""
    t = columns[2]
    if kind_of(t) != "f" or t.ndim != 1 or not len(t) or not is_plain_on_cpu(t):
        return None
    outputs = [empty(t, t.shape, dtype) for dtype in dtypes]
    done = launch(_core.narrow_events, *columns, *size, float(t[0]), float(t[-1]), *outputs)
    return outputs if done else None


def _ticks(t: Array) -> Array:
    """Times of any unit as whole numbers, which is all that scaling by their span needs."""
    if kind_of(t) != "f" or not len(t):
        return astype(t, "int64")
    if narrowed := _narrowed([t] * 4, (1, 1), "int32"):
        return narrowed[0]
    scaled = astype(t, "float64") - float(t[0])
    if not math.isfinite(span := float(scaled.max()) - float(scaled.min())):
        raise ValueError("the times are not all finite")
    scaled *= _core.TICKS / (span or 1)
    return astype(scaled, "int32")


def events_to_voxel_grid(events: Any, num_bins: int, width: int, height: int) -> Array:
    """E2VID's (B, H, W) float32, from (N, 4) rows of t, x, y and p. Coordinates are truncated."""
    if not isinstance(events, Events | EventBatch):
        events = _from_rows(as_array(events), sensor_size((height, width)))
    check_size(events, (height, width))
    return ops.voxel_grid(events._with(window=None), num_bins)


def _from_rows(rows: Array, size: tuple[int, int]) -> Events:
    if rows.ndim != 2 or rows.shape[1] != 4:
        raise ValueError(f"expected (N, 4) rows of t, x, y and p, got {tuple(rows.shape)}")
    t, x, y, p = rows.T
    if narrowed := _narrowed((x, y, t, p), size, "int32", "int16", "int16", "int8"):
        t, x, y, p = narrowed
        return Events._trusted(x, y, t, p, size, None)
    if kind_of(rows) == "f":
        x, y = astype(x, "int32"), astype(y, "int32")
    return Events(x, y, _ticks(t), p, size)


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
        if isinstance(x, dict):
            x, y, pol, time = (x[name] for name in "xypt")
        events = x
        if not isinstance(events, Events | EventBatch):
            events = Events(x, y, _ticks(as_array(time)), pol, self.size)
        check_size(events, self.size)
        settings = whole_number("channels", self.nb_channels, 1, MAX_BINS), bool(self.normalize)
        return to_tensor(dsec_voxel_grid(events._with(window=None), settings, None, None, None))
