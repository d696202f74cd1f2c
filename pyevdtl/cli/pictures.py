"""Representations as pictures."""

import math
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import numpy as np

from pyevdtl import ops
from pyevdtl.drawing import Panel, colour, sheet
from pyevdtl.events import Events
from pyevdtl.io.source import Array

_MOST_PANELS = 12
_SMALLEST_WIDTH = 640


class Representation(StrEnum):
    histogram = "histogram"
    event_stack = "event_stack"
    voxel_grid = "voxel_grid"
    count_mean_std = "count_mean_std"
    time_surface = "time_surface"
    binned_time_surface = "binned_time_surface"
    tore = "tore"

    @property
    def has_bins(self) -> bool:
        return self.name not in ("count_mean_std", "time_surface", "tore")

    def build(self, events: Events, bins: int | None = None, tau: int | None = None) -> Array:
        op: Callable[..., Array] = getattr(ops, self.name)
        if self.has_bins and bins is not None:
            return op(events, bins=bins)
        if self is Representation.time_surface and events.window is not None:
            # The op's own default would be a flat picture of a short window.
            return op(events, tau=tau or (events.window[1] - events.window[0]) / 2)
        return op(events)


def panels(kind: Representation, tensor: Array) -> list[Panel]:
    """A tensor's planes; of very many bins, an even selection."""
    if kind is Representation.time_surface:
        return [Panel(kind.name, tensor, False)]
    if kind is Representation.count_mean_std:
        return [
            Panel(f"{kind.name}: counts", tensor[:2], True),
            Panel(f"{kind.name}: mean times", tensor[2:4], False),
            Panel(f"{kind.name}: deviations", tensor[4:], True),
        ]
    if kind is Representation.tore:
        recency, depth = 1 - tensor / max(tensor.max(), 1), tensor.shape[1]
        return [
            Panel(f"tore: newest {n + 1} of {depth}", recency[:, n], False) for n in range(depth)
        ]
    bins, sums = len(tensor), kind is not Representation.binned_time_surface
    if bins == 1:
        return [Panel(kind.name, tensor[0], sums)]
    shown = np.linspace(0, bins - 1, min(bins, _MOST_PANELS)).round().astype(int)
    return [Panel(f"{kind.name}: bin {i + 1} of {bins}", tensor[i], sums) for i in shown]


def picture(tensors: dict[Representation, Array]) -> Any:
    """A Pillow image of every plane of one tensor, or of a typical plane of each of several."""
    groups = [panels(kind, tensor) for kind, tensor in tensors.items()]
    tiles = groups[0]
    if len(groups) > 1:
        pairs = zip(tensors, groups, strict=True)
        tiles = [
            group[0 if kind is Representation.tore else len(group) // 2] for kind, group in pairs
        ]
    across = len(tiles) if len(tiles) <= 3 else math.ceil(math.sqrt(len(tiles)))
    across += len(tiles) % across == 1  # or the last would stand alone
    drawn = [(tile.caption, colour(tile)) for tile in tiles]
    return sheet(drawn, across, _SMALLEST_WIDTH / min(across, 2))
