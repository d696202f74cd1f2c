"""Fine-tuning on camera poses: a track should be the image of some static point."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl.geometry.triangulation import reproject
from pyevdtl.io.poses import write_poses
from pyevdtl.io.source import Array
from pyevdtl.tracker import colmap
from pyevdtl.tracker.clip import find_clips
from pyevdtl.tracker.segments import (
    Plan,
    Segment,
    draw_several,
    not_held_out,
    open_clip,
    pose_segment,
    pose_starts,
)
from pyevdtl.tracker.storage import load
from pyevdtl.tracker.unrolling import REACH, TrackerTask, Unroll, masked_mean
from pyevdtl.training.config import REQUIRED, RunConfig

Starts = list[tuple[Path, Path | None, Array]]
"""For each clip: its path, its refined poses, and the frames from which a segment may start."""

_HELD_OUT = 10  # without a validation folder, the last of this many parts of each clip


@dataclass
class FinetuneConfig(RunConfig):
    """The defaults are the paper's, for the Event Camera Dataset, but for the two guards."""

    data: str = REQUIRED
    validation: str | None = None
    weights: str | None = None
    steps: int = 200
    learning_rate: float = 1e-6
    save_every: int = 20
    validate_every: int = 50
    validation_batches: int = 4
    unroll: int = 8
    period: int = 10_000
    scenes: int = 16
    tracks: int = 4
    anchor: bool = True
    least_parallax: float = 0.1
    refine_poses: bool = False

    def check(self) -> None:
        super().check()
        self.at_least(2, "unroll")
        self.at_least(1, "period", "scenes", "tracks")
        self.at_least(0, "least_parallax")


class Finetuning(TrackerTask):
    def __init__(self, config: FinetuneConfig) -> None:
        network = load(config.weights)
        training, validation = _split(config)
        plan = Plan(config.tracks, config.unroll, config.period, network.history)
        draw = partial(_draw, config.scenes, plan)
        held_out = partial(draw, validation) if validation else None
        super().__init__(network, config, partial(draw, training), held_out)
        self.config = config
        # In a tuple, so that it is neither trained nor saved.
        self._original = (network.for_inference(),) if network.knows_when_lost else ()
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()  # its statistics stay, but its scale and bias learn
        return self

    def loss(self, batch: list[Segment]) -> dict[str, Tensor]:
        unroll = Unroll(self.network, batch, self.network.sampling)
        path, inputs, logits = [unroll.points], [], []
        for step in range(self.config.unroll):
            positions = path[-1].detach()
            inputs.append(unroll.patches(step, positions))
            path.append(positions + unroll.shift(inputs[-1]))
            logits.append(getattr(unroll.state, "logits", None))
        parts = torch.stack(path).split(unroll.counts, 1)
        geometry = [segment.geometry for segment in batch if segment.geometry is not None]
        loss, usable = pose_loss(parts, geometry, self.config.least_parallax, self.config.anchor)
        for original in self._original:
            loss = loss + _forgetting(original.to(self.device), unroll, inputs, logits)
        return {"loss": loss, "usable_tracks": usable}


def _forgetting(original: Any, unroll: Unroll, inputs: list[Tensor], logits: list[Any]) -> Tensor:
    """Poses say nothing of the small network's judgements, so they are held to what they were."""
    with torch.no_grad():
        state, before = original.start(unroll.grey_patches), []
        for patches in inputs:
            state = original.step(patches, state, unroll.scenes)[1]
            before.append(state.logits)
    return F.smooth_l1_loss(torch.stack(logits), torch.stack(before))


def pose_loss(
    paths: tuple[Tensor, ...],
    geometry: list[tuple[Array, Array]],
    least_parallax: float,
    anchor: bool = True,
) -> tuple[Tensor, Tensor]:
    """The mean reprojection error of each segment's (T, N, 2) tracks, and the share that counted.

    The projections carry no gradient. A track whose rays do not meet in front of the cameras, at
    `least_parallax` degrees or more, gives 0; and a step whose error leaves the patch is left out.
    With `anchor`, a point lies on its corner's ray, which ties the track to its feature.
    """
    targets = []
    for path, (matrix, views) in zip(paths, geometry, strict=True):
        tracks = path.detach().nan_to_num().transpose(0, 1).double().cpu().numpy()
        pixels, parallax = reproject(tracks, views, matrix, anchor)
        pixels[~(parallax >= least_parallax)] = np.nan
        targets.append(torch.from_numpy(pixels).to(path).transpose(0, 1))
    target = torch.cat(targets, 1)
    known = target.isfinite().all(2)
    errors = (torch.cat(paths, 1) - target.where(known[..., None], 0)).norm(dim=2)
    counted = known & (errors < REACH)
    return masked_mean(errors, counted), counted.any(0).float().mean()


def _split(config: FinetuneConfig) -> tuple[Starts, Starts]:
    clips = _starts(config, config.data)
    if config.validation:
        held_out = _starts(config, config.validation)
        kept = set(not_held_out([clip[0] for clip in clips], [clip[0] for clip in held_out]))
        return [clip for clip in clips if clip[0] in kept], held_out
    training, held_out = [], []
    for path, poses, places in clips:
        times, cut = open_clip(path, poses).frames.times[places], len(places) // _HELD_OUT
        before = times + config.unroll * config.period <= times[-cut]
        if cut and before.any():
            held_out.append((path, poses, places[-cut:]))
        training.append((path, poses, places[before] if cut and before.any() else places))
    return training, held_out


def _starts(config: FinetuneConfig, root: str) -> Starts:
    found: Starts = []
    for number, path in enumerate(find_clips(root)):
        poses = None
        if config.refine_poses:
            folder = Path(config.out) / "poses" / ("data" if root == config.data else "validation")
            poses = folder / f"{number}_{path.resolve().name}.txt"
            if not poses.exists():
                refined = colmap.refine_poses(open_clip(path))
                folder.mkdir(parents=True, exist_ok=True)
                write_poses(poses, refined)
        clip = open_clip(path, poses)
        if len(places := pose_starts(clip, config.unroll * config.period)):
            found.append((path, poses, places))
        clip.events().close()
    if not found:
        raise ValueError(
            f"{root}: no frame outside the paper's test clips is followed by {config.unroll} steps "
            "of both poses and events"
        )
    return found


def _draw(scenes: int, plan: Plan, clips: Starts, _: int, random: np.random.Generator) -> Any:
    lengths = np.array([len(places) for _, _, places in clips])

    def attempt() -> Segment | None:
        path, poses, places = clips[random.choice(len(clips), p=lengths / lengths.sum())]
        return pose_segment(open_clip(path, poses), places, random, plan)

    return draw_several(scenes, attempt, "the frames have no corners")
