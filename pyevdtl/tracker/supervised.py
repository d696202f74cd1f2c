"""Training on known tracks."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyevdtl.tracker.augmentation import Augmentation, apply
from pyevdtl.tracker.clip import find_clips
from pyevdtl.tracker.segments import (
    Plan,
    Segment,
    draw_several,
    not_held_out,
    open_clip,
    supervised_segment,
)
from pyevdtl.tracker.storage import build, load
from pyevdtl.tracker.unrolling import REACH, TrackerTask, Unroll, masked_mean
from pyevdtl.training.config import RunConfig

_HELD_OUT = 10  # without a validation folder, one clip in this many


@dataclass
class SupervisedConfig(RunConfig):
    """The defaults are the paper's."""

    data: str | None = None
    simulate: int = 0
    validation: str | None = None
    weights: str | None = None
    network: str = "published"
    model: dict[str, Any] = field(default_factory=dict)
    steps: int = 140_000
    warm_up: int = 2000
    cycle: int = 1_000_000
    unroll: list[int] = field(default_factory=lambda: [4, 16, 23])
    unroll_changes: list[int] = field(default_factory=lambda: [80_000, 120_000])
    periods: list[int] = field(default_factory=lambda: [10_000, 20_000])
    scenes: int = 4
    tracks: int = 8
    any_frame: bool = False
    scale: float = 0.2
    rotation: float = 15.0
    position_noise: float = 3.0
    noisy_scenes: float = 1.0
    delay: int = 0
    degrade: bool = False
    own_loss: float = 0.0

    def check(self) -> None:
        super().check()
        self.at_least(1, "cycle", "unroll", "periods", "scenes", "tracks")
        self.at_least(0, "warm_up", "scale", "rotation", "position_noise", "simulate", "delay")
        if self.data is None and not self.simulate:
            raise ValueError("give --data, or simulate=COUNT")
        changes = self.unroll_changes
        if len(changes) != len(self.unroll) - 1 or changes != sorted(changes):
            raise ValueError("unroll_changes must be rising steps, one fewer than unroll's lengths")
        if self.scale >= 1:
            raise ValueError(f"scale must be below 1, got {self.scale}")

    @property
    def clips(self) -> Path:
        return Path(self.out) / "scenes" if self.data is None else Path(self.data)

    def unroll_at(self, step: int) -> int:
        return self.unroll[sum(step >= change for change in self.unroll_changes)]

    def cycle_at(self, step: int) -> tuple[float, float]:
        """The one-cycle schedule: the learning rate, and Adam's first beta."""
        if step < self.warm_up:
            height, floor = (1 - math.cos(math.pi * step / self.warm_up)) / 2, 1 / 25
        else:
            done = min((step - self.warm_up) / max(self.cycle - self.warm_up, 1), 1)
            height, floor = (1 + math.cos(math.pi * done)) / 2, 1 / 25e4
        return self.learning_rate * (floor + (1 - floor) * height), 0.95 - 0.1 * height


class Supervised(TrackerTask):
    def __init__(self, config: SupervisedConfig) -> None:
        training, validation = _split(config)
        torch.manual_seed(config.seed)
        if config.weights:
            network = load(config.weights, **config.model)
        else:
            network = build(config.network, config.model)
        draw = partial(_draw, config, network.history)
        held_out = partial(draw, validation, True) if validation else None
        super().__init__(network, config, partial(draw, training, False), held_out)
        self.config = config

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        rate, beta = self.config.cycle_at(self.global_step)
        self.trainer.optimizers[0].param_groups[0].update(lr=rate, betas=(beta, 0.999))

    def loss(self, batch: tuple[list[Segment], int]) -> dict[str, Tensor]:
        segments, seed = batch
        subpixel = self.network.sampling == "bilinear"
        unroll = Unroll(self.network, segments, "bilinear" if subpixel else "nearest")
        changes = Augmentation(self.config, unroll.scenes, seed, self.training)
        truth = torch.cat([s.truth for s in segments if s.truth is not None], 1).to(self.device)
        starts = [s.points if s.starts is None else s.starts for s in segments]
        origin = torch.cat(starts).to(self.device)
        positions, travels = (
            changes.first_positions(origin),
            truth.diff(1, 0, origin[None]).norm(dim=2),
        )
        labels, shifts, errors, extra = [], [], [], []
        for step, target in enumerate(truth):
            positions = positions if subpixel else positions.round()
            patches, matrices = changes.patches(unroll.patches(step, positions))
            shifts.append(unroll.shift(patches))
            labels.append(apply(matrices, target - positions))
            positions = positions + apply(matrices.inverse(), shifts[-1].detach())
            errors.append((positions - target).norm(dim=1))
            extra.append(self.network.own_loss(unroll.state, labels[-1], travels[step], errors[-1]))
            positions = changes.positions(positions)
        distances = torch.stack(errors)
        loss = truncated_l1(torch.stack(shifts), torch.stack(labels))
        loss = loss + self.config.own_loss * torch.stack(extra).mean()
        return {"loss": loss, "error": masked_mean(distances, distances.isfinite())}


def truncated_l1(shifts: Tensor, labels: Tensor) -> Tensor:
    """Over (steps, N, 2). A step counts while its label is known and lies within the patch."""
    counted = (labels.abs() <= REACH).all(2)
    return masked_mean((labels.nan_to_num() - shifts).abs().sum(2), counted)


def _split(config: SupervisedConfig) -> tuple[list[Path], list[Path]]:
    root = config.clips
    if (root / "train").is_dir() and (root / "test").is_dir():  # Multiflow's
        return find_clips(root / "train"), find_clips(config.validation or root / "test")
    paths = find_clips(root)
    if config.validation:
        held_out = find_clips(config.validation)
    else:
        held_out = paths[_HELD_OUT - 1 :: _HELD_OUT]
    return not_held_out(paths, held_out), held_out


def _draw(
    config: SupervisedConfig,
    history: int,
    paths: list[Path],
    validating: bool,
    step: int,
    random: np.random.Generator,
) -> tuple[list[Segment], int]:
    steps = config.unroll[-1] if validating else config.unroll_at(step)
    plan = Plan(config.tracks, steps, 0, history, config.any_frame, config.delay, config.degrade)

    def attempt() -> Segment | None:
        clip, period = open_clip(paths[random.integers(len(paths))]), random.choice(config.periods)
        return supervised_segment(clip, random, plan._replace(period=int(period)))

    lack = f"no track covers a frame and half of the next {steps} steps"
    return draw_several(config.scenes, attempt, lack), int(random.integers(2**62))
