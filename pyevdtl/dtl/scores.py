"""Scores that are kept as sums, so that batches and processes add up exactly."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from pyevdtl.dtl import depth
from pyevdtl.dtl.classes import IGNORED
from pyevdtl.dtl.design import Design

DEPTH_SCORES = (
    *("abs_rel", "rmse_log", "si_log", "delta1", "delta2", "delta3"),
    *("rmse", "error_10m", "error_20m", "error_30m"),
)


class Tally:
    """`sums` is the confusion matrix, or each depth score's total and count; then the same pair
    for the translation."""

    def __init__(self, design: Design) -> None:
        self.design = design
        cells = 2 * len(DEPTH_SCORES) if design.is_depth else len(design.classes) ** 2
        self.sums = torch.zeros(cells + 2, dtype=torch.float64)

    def add(self, predicted: Tensor, truth: Tensor) -> None:
        """(B, H, W) labels or metres."""
        if self.design.is_depth:
            for scores in map(_depth_scores, predicted, truth):
                self.sums[:-2] += torch.cat([scores.nan_to_num(), scores.isfinite()])
            return
        classes = len(self.design.classes)
        pairs = (truth.long() * classes + predicted)[truth != IGNORED]
        self.sums[:-2] += pairs.bincount(minlength=classes**2).cpu()

    def add_translation(self, images: Tensor, frames: Tensor) -> None:
        self.sums[-2] += (images - frames).abs().double().mean((1, 2, 3)).sum().cpu()
        self.sums[-1] += len(frames)

    def scores(self) -> dict[str, Any]:
        """Those that could be measured. A class that is neither present nor predicted has none."""
        found: dict[str, Any] = {}
        if self.design.is_depth:
            totals, counts = self.sums[:-2].view(2, -1)
            found = _finite(dict(zip(DEPTH_SCORES, totals / counts, strict=True)))
        elif self.sums[:-2].any():
            confusion = self.sums[:-2].view(len(self.design.classes), -1)
            right = confusion.diagonal()
            iou = right / (confusion.sum(0) + confusion.sum(1) - right)
            found = _finite({"miou": iou.nanmean(), "accuracy": right.sum() / confusion.sum()})
            found["iou"] = _finite(dict(zip(self.design.classes, iou, strict=True)))
        return found | _finite({"image_error": self.sums[-2] / self.sums[-1]})


def _finite(scores: dict[str, Tensor]) -> dict[str, Any]:
    return {name: float(value) for name, value in scores.items() if value.isfinite()}


def _depth_scores(predicted: Tensor, truth: Tensor) -> Tensor:
    """Of one frame, with NaN where no pixel counts."""
    valid = depth.is_valid(truth)
    predicted, truth = predicted[valid].double(), truth[valid].double()
    logs, error = (predicted / truth).log(), (predicted - truth).abs()
    squares = logs.square().mean()
    scores = [(error / truth).mean(), squares.sqrt(), squares - logs.mean() ** 2]
    scores += [(logs.abs().exp() < 1.25**power).double().mean() for power in (1, 2, 3)]
    scores += [error.square().mean().sqrt(), *(error[truth < m].mean() for m in (10, 20, 30))]
    return torch.stack(scores).cpu()
