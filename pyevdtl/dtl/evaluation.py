"""Scoring a model on items, at their own size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from pyevdtl.dtl import depth
from pyevdtl.dtl.batches import Batch, Samples
from pyevdtl.dtl.classes import IGNORED
from pyevdtl.dtl.data import Item, Span
from pyevdtl.dtl.design import Design
from pyevdtl.dtl.model import Model
from pyevdtl.dtl.scores import Tally
from pyevdtl.dtl.teacher import Teacher, pseudo_labels

BATCH = 8


def samples_for(model: Model, items: list[Item], span: Span, teacher: Teacher | None) -> Samples:
    """With a teacher, its predictions stand in for the targets."""
    design = model.design
    frames = design.takes_frames or teacher is not None or model.translator is not None
    targets = design.predicts and teacher is None
    return Samples(items, None if design.takes_frames else span, frames, targets)


@torch.no_grad()
def score_batch(
    model: Model, batch: Batch, teacher: Teacher | None, tally: Tally
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Adds to the tally, and gives the prediction, the truth and the translation."""
    predicted, image = model.infer(batch.images(model), translate=True)
    truth = batch.targets
    if teacher is not None and batch.frames is not None:
        truth = pseudo_labels(teacher, batch.frames, model.design)
    if truth is not None:
        tally.add(predicted, truth)
    if image is not None and batch.frames is not None:
        tally.add_translation(image, batch.frames)
    return predicted, truth, image


def evaluate(
    model: Model,
    items: list[Item],
    span: Span,
    teacher: Teacher | None = None,
    advance: Callable[[int], object] = int,
) -> dict[str, Any]:
    tally, device = Tally(model.design), next(model.parameters()).device
    for batch in samples_for(model, items, span, teacher).in_order(BATCH):
        advance(len(score_batch(model, batch.on(device), teacher, tally)[0]))
    return tally.scores()


def position_prior(design: Design, train: list[Item], test: list[Item]) -> dict[str, Any]:
    """The scores of each pixel's commonest class in training, or of its mean log depth."""
    votes: Any = 0
    for targets in _targets(train):
        if design.is_depth:
            valid = depth.is_valid(targets)
            votes += torch.stack(
                [(depth.from_metres(targets, design) * valid).sum(0), valid.sum(0)]
            )
        else:
            classes = len(design.classes)
            known = targets.long().where(targets != IGNORED, classes)
            votes += F.one_hot(known, classes + 1)[..., :classes].sum(0)
    if design.is_depth:
        prior = depth.to_metres((votes[0] / votes[1]).nan_to_num(1), design)
    else:
        prior = votes.argmax(2)
    tally = Tally(design)
    for targets in _targets(test):
        tally.add(prior.expand_as(targets), targets)
    return tally.scores()


def _targets(items: list[Item]) -> Any:
    return (batch.targets for batch in Samples(items, None, False, True).in_order(BATCH))
