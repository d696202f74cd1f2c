"""What the tracker and its training ask of a network."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pyevdtl.events import Events

PATCH = 31

State = TypeVar("State", bound=tuple[Tensor, ...])
"""A named tuple of tensors with a row for each track. It has a `confidence`."""


class Encoder(Protocol):
    """Turns a recording's consecutive windows into a network's (C, H, W) input."""

    def __call__(self, events: Events) -> Tensor: ...

    def plausible(self, channel: int, count: int, random: np.random.Generator) -> Any:
        """Values that events could have left in a channel, for noise."""


class Network(nn.Module):
    name: ClassVar[str]
    channels: ClassVar[int]
    sampling: ClassVar[Literal["bilinear", "nearest", "tracker"]]
    history: ClassVar[int] = 0
    """For how many microseconds before the start its encoder can use events."""
    knows_when_lost: ClassVar[bool] = False
    """Whether its confidence tells a lost track."""
    corner_settings: ClassVar[dict[str, Any]] = {}
    """For `find_corners`, whose defaults are the paper's."""
    config: dict[str, Any]
    """The constructor's arguments."""

    def encoder(self) -> Encoder:
        raise NotImplementedError

    def start(self, grey_patches: Tensor) -> Any:
        """The state of N new tracks, from (N, 1, 31, 31) patches of a frame, from 0 to 1."""
        raise NotImplementedError

    def step(
        self, event_patches: Tensor, state: Any, scenes: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        """Each track's (dx, dy) and its new state, from (N, channels, 31, 31) patches.

        With `scenes`, an (N,) label, a track attends only to those of its own scene.
        """
        raise NotImplementedError

    def own_loss(self, state: Any, label: Tensor, motion: Tensor, error: Tensor) -> Tensor:
        """What it adds to a step's loss, given the true shift, the feature's own travel, and the
        error that is left."""
        return label.new_zeros(())

    def for_inference(self, dtype: torch.dtype = torch.float32) -> Network:
        """A faster, frozen copy with the same results, apart from rounding."""
        raise NotImplementedError


def select(state: State, rows: Tensor) -> State:
    return type(state)(*(tensor[rows] for tensor in state))


def join(first: State, second: State) -> State:
    return type(first)(*map(torch.cat, zip(first, second, strict=True)))


def check_patches(patches: Tensor, channels: int, tracks: int | None = None) -> None:
    if patches.shape[1:] != (channels, PATCH, PATCH) or tracks not in (None, len(patches)):
        raise ValueError(
            f"expected patches of shape ({'N' if tracks is None else tracks}, {channels}, {PATCH}, "
            f"{PATCH}), got {tuple(patches.shape)}"
        )


def square(radius: int) -> Tensor:
    """Whole (x, y) within `radius` of 0, row by row."""
    steps = torch.arange(-radius, radius + 1)
    return torch.cartesian_prod(steps, steps).flip(1)


def matching_loss(log_match: Tensor, offsets: Tensor, stride: int, label: Tensor) -> Tensor:
    """The cross-entropy of a match over a grid of offsets, with the label spread bilinearly."""
    shares = (1 - (label.nan_to_num(99)[:, None] - offsets).abs() / stride).relu().prod(2)
    return -(shares * log_match).sum(1).mean()


def attend(attention: nn.MultiheadAttention, tokens: Tensor, scenes: Tensor | None) -> Tensor:
    apart = None if scenes is None else scenes[:, None] != scenes
    return attention(tokens, tokens, tokens, attn_mask=apart, need_weights=False)[0]
