"""The paper's five losses, for segmentation and for depth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl.dtl import depth
from pyevdtl.dtl.classes import IGNORED
from pyevdtl.dtl.design import Design
from pyevdtl.dtl.model import Outputs
from pyevdtl.ops import affinity_loss, distillation_loss
from pyevdtl.ops.arguments import is_second, number

_TERMS = ("task", "translation", "consistency", "affinity", "distillation")
_DEPTH_TERMS = ("scale_invariant", "gradient")


@dataclass
class LossWeights:
    """The paper's CE, EIT, SC, FL and PL, with its weights; then E2Depth's two for depth."""

    task: float = 1.0
    translation: float = 1.0
    consistency: float = 1.0
    affinity: float = 0.1
    distillation: float = 1.0
    scale_invariant: float = 0.0
    gradient: float = 0.0
    direction: str = "teacher_first"
    two_way_affinity: bool = False

    def check(self) -> None:
        is_second("direction", self.direction, "teacher_first", "student_first")
        if not sum(number(name, getattr(self, name), 0) for name in (*_TERMS, *_DEPTH_TERMS)):
            raise ValueError("every loss has a weight of 0")
        if (self.consistency or self.affinity) and not self.translation:
            raise ValueError("the consistency and affinity losses need the translation loss")

    @property
    def need_targets(self) -> bool:
        return bool(self.task or self.scale_invariant or self.gradient)

    @property
    def need_teacher(self) -> bool:
        return bool(self.consistency or self.distillation)


def dual_transfer_losses(
    outputs: Outputs,
    design: Design,
    weights: LossWeights,
    frames: Tensor | None = None,
    targets: Tensor | None = None,
    teacher: nn.Module | None = None,
    inside: Tensor | None = None,
) -> dict[str, Tensor]:
    """Each loss that has a weight, by its name, and their weighted sum as "loss".

    Args:
        outputs: of `Model.branches`.
        frames: (B, 1 or 3, H, W), from 0 to 1.
        targets: (B, H, W) labels, with 255 to ignore; or metres, where only finite, positive ones
            count.
        inside: (B, H, W) bool, false for padding.
    """
    needs = {
        "targets": weights.need_targets and targets is None,
        "frames": (weights.translation or weights.need_teacher) and frames is None,
        "a teacher": weights.need_teacher and teacher is None,
        "a model with a translator": weights.translation and outputs.image is None,
    }
    for name in filter(needs.__getitem__, needs):
        raise ValueError(f"these losses need {name}")
    image: Any = outputs.image
    terms = {} if targets is None else _supervised(outputs.prediction, targets, design, weights)
    if weights.translation:
        stretch = 2 if design.image_range == "signed" else 1
        terms["translation"] = stretch * _mean((image - frames).abs(), inside)
    if weights.affinity:
        taught: Any = outputs.image_features
        taught = taught if weights.two_way_affinity else taught.detach()
        terms["affinity"] = affinity_loss(outputs.features, taught)
    if weights.need_teacher and teacher is not None:
        with torch.no_grad():
            wanted = teacher(frames)

        def distance(student: Tensor) -> Tensor:
            if design.is_depth:
                return _mean((student - wanted).abs(), inside)
            return distillation_loss(student, wanted, mask=inside, direction=weights.direction)  # type: ignore[arg-type]

        if weights.consistency:
            # A teacher of grey frames is easily fooled by colour, which they never have.
            grey = frames is not None and frames.shape[1] == 1
            terms["consistency"] = distance(teacher(image.mean(1, keepdim=True) if grey else image))
        if weights.distillation:
            terms["distillation"] = distance(outputs.prediction)
    total = torch.stack([getattr(weights, name) * term for name, term in terms.items()]).sum()
    return {"loss": total} | terms


def _mean(maps: Tensor, counted: Tensor | None) -> Tensor:
    if counted is None:
        return maps.mean()
    return maps.where(counted[:, None], 0).sum() / (maps.shape[1] * counted.sum().clamp(min=1))


def _supervised(
    prediction: Tensor, targets: Tensor, design: Design, weights: LossWeights
) -> dict[str, Tensor]:
    if not weights.need_targets:
        return {}
    if not design.is_depth:
        total = F.cross_entropy(prediction, targets.long(), ignore_index=IGNORED, reduction="sum")
        return {"task": total / (targets != IGNORED).sum().clamp(min=1)}
    valid = depth.is_valid(targets)
    residual = prediction - depth.from_metres(targets, design)[:, None]
    terms = {"task": _mean(residual.abs(), valid)}
    if weights.scale_invariant:
        terms["scale_invariant"] = _mean(residual**2, valid) - _mean(residual, valid) ** 2
    if weights.gradient:
        terms["gradient"] = _gradient_loss(residual, valid)
    return terms


def _gradient_loss(residual: Tensor, valid: Tensor) -> Tensor:
    """The residual's mean slope at four scales, between pixels that are both valid."""
    slopes = []
    for step in (1, 2, 4, 8):
        coarse, known = residual[..., ::step, ::step], valid[..., ::step, ::step]
        slopes.append(_mean(coarse.diff(dim=2).abs(), known[:, 1:] & known[:, :-1]))
        slopes.append(_mean(coarse.diff(dim=3).abs(), known[..., 1:] & known[..., :-1]))
    return torch.stack(slopes).sum() / 4
