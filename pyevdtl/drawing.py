"""What pictures share: events in colour, and sheets of captioned tiles."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pyevdtl._optional import require
from pyevdtl.io.source import Array

_OFF_ON_COLOURS = np.array([[0.16, 0.55, 1.0], [1.0, 0.62, 0.1]], np.float32)
_CAPTION = 24
_GAP = 4


class Panel(NamedTuple):
    caption: str
    values: Array
    """(2, H, W) for OFF and ON, or (H, W) with a sign."""
    unbounded: bool
    """Whether the values are sums rather than fractions of 1."""


def colour(panel: Panel) -> Array:
    """ON in orange and OFF in blue, on black."""
    values = panel.values
    if values.ndim == 2:
        values = np.maximum(np.stack([-values, values]), 0)
    if panel.unbounded and len(active := values[values > 0]):
        # A few hot pixels must not set the scale, and one event must stay visible.
        values = np.sqrt(np.minimum(values / np.percentile(active, 90), 1))
    pairs = np.ascontiguousarray(np.moveaxis(values, 0, -1), np.float32)
    return (np.minimum(pairs @ _OFF_ON_COLOURS, 1) * 255).astype(np.uint8)


def sheet(tiles: Sequence[tuple[str, Array]], across: int, width: float) -> Any:
    """A Pillow image of RGB tiles, enlarged to at least `width`. A single one has no caption."""
    pillow = require("PIL.Image", extra="cli")
    zoom = math.ceil(width / max(tiles[0][1].shape[:2]))
    height, width = (side * zoom for side in tiles[0][1].shape[:2])
    images = (
        pillow.fromarray(tile).resize((width, height), pillow.Resampling.NEAREST)
        for _, tile in tiles
    )
    if len(tiles) == 1:
        return next(images)
    step_x, step_y = width + _GAP, height + _CAPTION
    size = across * step_x - _GAP, math.ceil(len(tiles) / across) * step_y
    whole = pillow.new("RGB", size, (44, 44, 48))
    pen = require("PIL.ImageDraw", extra="cli").Draw(whole)
    font = require("PIL.ImageFont", extra="cli").load_default(15)
    for number, ((caption, _), image) in enumerate(zip(tiles, images, strict=True)):
        row, column = divmod(number, across)
        pen.text((column * step_x + 6, row * step_y + 3), caption, "white", font)
        whole.paste(image, (column * step_x, row * step_y + _CAPTION))
    return whole
