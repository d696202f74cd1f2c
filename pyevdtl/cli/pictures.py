"""Representations as pictures: ON in orange and OFF in blue, on black."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from pyevdtl import ops
from pyevdtl._optional import require
from pyevdtl.events import Events
from pyevdtl.io.source import Array

_OFF_ON_COLOURS = np.array([[0.16, 0.55, 1.0], [1.0, 0.62, 0.1]], np.float32)
_MOST_PANELS = 12
_SMALLEST_WIDTH = 640
_CAPTION = 24
_GAP = 4


class Representation(StrEnum):
    histogram = "histogram"
    event_stack = "event_stack"
    voxel_grid = "voxel_grid"
    count_mean_std = "count_mean_std"
    time_surface = "time_surface"
    binned_time_surface = "binned_time_surface"

    @property
    def has_bins(self) -> bool:
        return self.name not in ("count_mean_std", "time_surface")

    def build(self, events: Events, bins: int | None = None, tau: int | None = None) -> Array:
        op: Callable[..., Array] = getattr(ops, self.name)
        if self.has_bins and bins is not None:
            return op(events, bins=bins)
        if self is Representation.time_surface and events.window is not None:
            # The op's own default would be a flat picture of a short window.
            return op(events, tau=tau or (events.window[1] - events.window[0]) / 2)
        return op(events)


class Panel(NamedTuple):
    caption: str
    values: Array
    """(2, H, W) for OFF and ON, or (H, W) with a sign."""
    unbounded: bool
    """Whether the values are sums rather than fractions of 1."""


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
    bins, sums = len(tensor), kind is not Representation.binned_time_surface
    if bins == 1:
        return [Panel(kind.name, tensor[0], sums)]
    shown = np.linspace(0, bins - 1, min(bins, _MOST_PANELS)).round().astype(int)
    return [Panel(f"{kind.name}: bin {i + 1} of {bins}", tensor[i], sums) for i in shown]


def picture(tensors: dict[Representation, Array]) -> Any:
    """A Pillow image of every plane of one tensor, or of the middle plane of each of several."""
    groups = [panels(kind, tensor) for kind, tensor in tensors.items()]
    return _sheet(groups[0] if len(groups) == 1 else [group[len(group) // 2] for group in groups])


def colour(panel: Panel) -> Array:
    values = panel.values
    if values.ndim == 2:
        values = np.maximum(np.stack([-values, values]), 0)
    if panel.unbounded and len(active := values[values > 0]):
        # A few hot pixels must not set the scale, and one event must stay visible.
        values = np.sqrt(np.minimum(values / np.percentile(active, 90), 1))
    pairs = np.ascontiguousarray(np.moveaxis(values, 0, -1), np.float32)
    return (np.minimum(pairs @ _OFF_ON_COLOURS, 1) * 255).astype(np.uint8)


def _sheet(tiles: Sequence[Panel]) -> Any:
    pillow = require("PIL.Image", extra="cli")
    across = len(tiles) if len(tiles) <= 3 else math.ceil(math.sqrt(len(tiles)))
    height, width = tiles[0].values.shape[-2:]
    zoom = math.ceil(_SMALLEST_WIDTH / min(across, 2) / max(height, width))
    height, width = height * zoom, width * zoom
    images = (
        pillow.fromarray(colour(tile)).resize((width, height), pillow.Resampling.NEAREST)
        for tile in tiles
    )
    if len(tiles) == 1:
        return next(images)
    step_x, step_y = width + _GAP, height + _CAPTION
    size = across * step_x - _GAP, math.ceil(len(tiles) / across) * step_y
    sheet = pillow.new("RGB", size, (44, 44, 48))
    pen = require("PIL.ImageDraw", extra="cli").Draw(sheet)
    font = require("PIL.ImageFont", extra="cli").load_default(15)
    for number, (tile, image) in enumerate(zip(tiles, images, strict=True)):
        row, column = divmod(number, across)
        pen.text((column * step_x + 6, row * step_y + 3), tile.caption, "white", font)
        sheet.paste(image, (column * step_x, row * step_y + _CAPTION))
    return sheet
