"""Depth as the network gives it: its logarithm, from 0 at the nearest to 1 at the farthest."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pyevdtl.dtl.design import Design


def is_valid(metres: Tensor) -> Tensor:
    return metres.isfinite() & (metres > 0)


def from_metres(metres: Tensor, design: Design) -> Tensor:
    """An invalid depth becomes 1, so that no NaN reaches a gradient."""
    known = metres.where(is_valid(metres), design.farthest)
    return (torch.log(known / design.nearest) / _span(design)).clamp(0, 1)


def to_metres(levels: Tensor, design: Design) -> Tensor:
    return design.nearest * torch.exp(levels * _span(design))


def _span(design: Design) -> float:
    return math.log(design.farthest / design.nearest)
