"""Scaling and turning event patches about their centres, with their displacements."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F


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
