"""Pictures of a model's input and results."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from torch import Tensor

from pyevdtl.drawing import Panel, colour, sheet
from pyevdtl.dtl import depth
from pyevdtl.dtl.batches import Batch
from pyevdtl.dtl.classes import IGNORED, SETS
from pyevdtl.dtl.design import Design
from pyevdtl.geometry.corners import as_bytes
from pyevdtl.io.source import Array
from pyevdtl.ops import histogram

_DDD17 = [(128, 64, 128), (70, 70, 70), (220, 220, 0), (107, 142, 35), (220, 20, 60), (0, 0, 142)]
_ROWS = 4

Tiles = list[tuple[str, Array]]


def comparison(
    design: Design, batch: Batch, predicted: Tensor, truth: Tensor | None, image: Tensor | None
) -> Any:
    """A Pillow image with a row for each of the batch's first samples."""
    numbers = range(min(len(predicted), _ROWS))
    rows = [tiles(design, batch, n, predicted, truth, image, overlay=False) for n in numbers]
    return sheet([tile for row in rows for tile in row], len(rows[0]), width=320)


def tiles(
    design: Design,
    batch: Batch,
    number: int,
    predicted: Tensor,
    truth: Tensor | None,
    image: Tensor | None,
    overlay: bool,
) -> Tiles:
    """One sample's captions and RGB pictures. With `overlay`, its input shows through labels."""
    found: Tiles = []
    if batch.events is not None:
        found.append(_events(histogram(batch.events[number])[0]))
    if batch.stored is not None:
        found.append(_events(batch.stored[number, [1, 0]]))
    if batch.frames is not None:
        found.append(("frame", _photograph(batch.frames[number])))
    shown = painted(predicted[number], design)
    if overlay and not design.is_depth:
        shown = (
            (0.75 * shown + 0.45 * found[0][1].max(2, keepdims=True)).clip(0, 255).astype(np.uint8)
        )
    if image is not None:
        found.append(("translation", _photograph(image[number])))
    if not design.predicts:
        return found
    found.append(("depth" if design.is_depth else "classes", shown))
    return found if truth is None else [*found, ("truth", painted(truth[number], design))]


def painted(result: Tensor, design: Design) -> Array:
    """Labels in their colours, or depth from bright to dark. What is unknown is black."""
    result = result.cpu()
    if design.is_depth:
        shades = colormaps["magma"](1 - 0.9 * depth.from_metres(result, design).numpy(), bytes=True)
        return shades[..., :3] * depth.is_valid(result).numpy()[..., None]
    palette = colormaps["tab20"]((2 * np.arange(256) + np.arange(256) // 10) % 20, bytes=True)[
        :, :3
    ]
    if design.classes == SETS["ddd17"]:
        palette[:6] = _DDD17
    palette[IGNORED] = 0
    return palette[result.numpy()]


def _events(off_on: Tensor) -> tuple[str, Array]:
    return "events", colour(Panel("", off_on.cpu().numpy(), True))


def _photograph(image: Tensor) -> Array:
    return as_bytes(image.expand(3, -1, -1).permute(1, 2, 0).to("cpu", torch.float32).numpy())
