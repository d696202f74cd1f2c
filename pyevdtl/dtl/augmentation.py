"""One random scale, crop and flip for each sample's events, frame and target."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


class View:
    """Reads the nearest pixel, so that event counts and labels keep their values."""

    def __init__(
        self,
        random: np.random.Generator,
        count: int,
        size: Sequence[int],
        crop: Sequence[int] | None,
        scales: Sequence[float],
        flip: bool,
        device: torch.device,
    ) -> None:
        scale, axes = random.choice(scales, (count, 1)), []
        for side, length in zip(size, crop or size, strict=True):
            spare = np.floor(side * scale) - length
            first = random.integers(np.minimum(spare, 0), np.maximum(spare, 0) + 1)
            axes.append((first + np.arange(length) + 0.5) / (side * scale))
        mirrored = random.random((count, 1)) < 0.5 * flip
        axes[1] = np.where(mirrored, axes[1][:, ::-1], axes[1])
        # Shares of the height and the width, so that maps of any size can be read.
        self._rows, self._columns = (torch.from_numpy(axis).to(device) for axis in axes)
        rows, columns = (torch.from_numpy((axis >= 0) & (axis < 1)) for axis in axes)
        self.inside = None
        """(B, H, W), unless there is no padding."""
        if not (rows.all() and columns.all()):
            self.inside = rows.to(device)[:, :, None] & columns.to(device)[:, None]

    def __call__(self, maps: Tensor, padding: float = 0) -> Tensor:
        """Of (B, C, H, W)."""
        count, channels, height, width = maps.shape
        y = (self._rows * height).long().clamp(0, height - 1)
        x = (self._columns * width).long().clamp(0, width - 1)
        pixels = (y[:, :, None] * width + x[:, None]).view(count, 1, -1).expand(-1, channels, -1)
        seen = maps.flatten(2).gather(2, pixels).view(count, channels, y.shape[1], x.shape[1])
        return seen if self.inside is None else seen.masked_fill(~self.inside[:, None], padding)
