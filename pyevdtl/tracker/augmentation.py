"""Random changes to a training batch's event patches and positions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional as F

from pyevdtl.tracker.degradation import degrade_patches

if TYPE_CHECKING:
    from pyevdtl.tracker.supervised import SupervisedConfig


class Augmentation:
    """For the tracks of these scenes. Unless `active`, it changes nothing."""

    def __init__(self, config: SupervisedConfig, scenes: Tensor, seed: int, active: bool) -> None:
        self.config, self.device, self.count = config, scenes.device, len(scenes)
        self.active, self.generator = active, torch.Generator().manual_seed(seed)
        pushed, flipped = self._uniform(2, int(scenes.max()) + 1)[:, scenes]
        self.noise = active * config.position_noise * (pushed < config.noisy_scenes)[:, None]
        # One scene in eight has up to 12% of its cells flipped.
        self.flipped = (0.12 - flipped).relu().cpu() * (active and config.degrade)

    def first_positions(self, positions: Tensor) -> Tensor:
        """A track that joins after its frame has drifted: most a little, some far, a few away."""
        if not (self.active and self.config.delay):
            return positions
        draws = self._uniform(self.count, 1)
        reach = 10 * draws**4 + 40 * (draws > 0.92)
        return positions + reach * (2 * self._uniform(self.count, 2) - 1)

    def positions(self, positions: Tensor) -> Tensor:
        return positions + self.noise * (2 * self._uniform(self.count, 2) - 1)

    def patches(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """With the (N, 2, 2) matrices by which they were warped."""
        scale, degrees = (self.active * most for most in (self.config.scale, self.config.rotation))
        matrices = random_similarities(self.count, scale, degrees, self.generator).to(self.device)
        if self.flipped.any():
            patches = degrade_patches(patches, self.flipped, self.generator)
        return warp(patches, matrices) if scale or degrees else patches, matrices

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator).to(self.device)


def random_similarities(
    count: int, scale: float, degrees: float, generator: torch.Generator
) -> Tensor:
    """(N, 2, 2), each within that share of the size and that angle."""
    growth, turn = 2 * torch.rand(2, count, generator=generator) - 1
    angle = torch.deg2rad(turn * degrees)
    cos, sin = (1 + growth * scale) * angle.cos(), (1 + growth * scale) * angle.sin()
    return torch.stack([cos, sin, -sin, cos], 1).view(count, 2, 2)


def warp(patches: Tensor, matrices: Tensor) -> Tensor:
    """What lay at an offset v from the centre then lies at matrix @ v, by nearest neighbour."""
    with torch.autocast(patches.device.type, enabled=False):
        grid = F.affine_grid(F.pad(matrices.inverse(), (0, 1)), list(patches.shape), True)
        return F.grid_sample(patches, grid, "nearest", align_corners=True)


def apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Not a matrix product, which mixed precision would round."""
    return (matrices * vectors[:, None]).sum(2)
