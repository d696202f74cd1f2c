"""A whole run: its data, its teacher, the training, and the scores and pictures at its end."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from pyevdtl.dtl import pictures, simulated
from pyevdtl.dtl.config import TRAINED_HERE, DtlConfig
from pyevdtl.dtl.data import Item, Span, open_data, usable
from pyevdtl.dtl.evaluation import evaluate, samples_for, score_batch
from pyevdtl.dtl.losses import LossWeights
from pyevdtl.dtl.model import Model
from pyevdtl.dtl.scores import Tally
from pyevdtl.dtl.storage import load
from pyevdtl.dtl.task import DualTransfer
from pyevdtl.dtl.teacher import Teacher, as_teacher, load_teacher
from pyevdtl.io.output import whole_file
from pyevdtl.training.run import WEIGHTS, fit

SCENES, TEACHER, SCORES, PICTURE = "scenes", "teacher", "scores.json", "samples.png"


class Parts(NamedTuple):
    train: list[Item]
    held_out: list[Item]


def with_scenes(config: DtlConfig) -> DtlConfig:
    """Points a run without data at the scenes that it simulates."""
    if config.data is not None:
        return config
    scenes = Path(config.out) / SCENES
    frames = config.teacher_data or str(scenes / simulated.FRAMES)
    return replace(config, data=str(scenes), teacher_data=frames)


def checked_data(config: DtlConfig) -> Parts:
    design, losses = config.model, config.losses
    train, held_out, named = open_data(str(config.data), design, config.labels, config.time_unit)
    if config.validation is not None:
        other = open_data(config.validation, design, config.labels, config.time_unit)
        train = train if named else train + held_out
        held_out = other.test if other.named else other.train + other.test
    frames = losses.need_teacher or losses.translation > 0
    train = usable(train, design, frames, losses.need_targets)
    labelled = any(item.target for item in held_out) and (
        losses.need_targets or losses.need_teacher
    )
    if held_out:
        held_out = usable(held_out, design, not labelled and frames, labelled or not frames)
    return Parts(train, held_out if labelled else [replace(item, target=None) for item in held_out])


def teacher_for(config: DtlConfig, folder: Path) -> Teacher | None:
    """Loaded; or trained in `folder` on frames, with the student's design and optimiser."""
    if not config.losses.need_teacher:
        return None
    if config.teacher != TRAINED_HERE:
        return load_teacher(config.teacher, config.model, config.teacher_zoom)
    if (folder / WEIGHTS).exists():
        return load_teacher(folder / WEIGHTS, config.model)
    elsewhere = {"data": config.teacher_data, "labels": None, "validation": None, "time_unit": None}
    own = replace(
        config,
        out=str(folder),
        steps=config.teacher_steps,
        weights=None,
        model=replace(config.model, encoding="frame", translator=False, channels=None),
        losses=LossWeights(translation=0, consistency=0, affinity=0, distillation=0),
        **(elsewhere if config.teacher_data else {}),  # type: ignore[arg-type]
    )
    try:
        parts = checked_data(own)
    except ValueError as error:
        raise ValueError(f"to train a teacher, {error}; or give --teacher") from error
    return as_teacher(train(own, parts, None)[0], config.model)


def train(
    config: DtlConfig, parts: Parts, teacher: Teacher | None
) -> tuple[Model, dict[str, Any] | None]:
    """The model; and in the first process, its scores on all the held-out items."""
    torch.manual_seed(config.seed)
    model = Model(config.model, config.pretrained and config.weights is None)
    if config.weights is not None:
        _start_from(model, config.weights)
    task = DualTransfer(config, model, teacher, *parts)
    if (figures := fit(task)) is None:
        return model.eval(), None
    device, out, span = task.trainer.strategy.root_device, Path(config.out), Span.of(config.model)
    model, judge = model.eval().to(device), task.judge and task.judge.to(device)
    scores = evaluate(model, parts.held_out, span, judge)
    scores = {"steps": figures["steps"], "samples": len(parts.held_out)} | scores
    scores |= {"against": "the teacher"} if judge else {}
    with whole_file(out / SCORES) as temporary:
        temporary.write_text(json.dumps(scores, indent=2) + "\n")
    shown = parts.held_out[:: max(len(parts.held_out) // 4, 1)][:4]
    samples = samples_for(model, shown, span, judge)
    samples.frames = True
    for batch in (batch.on(device) for batch in samples.in_order(4)):
        results = score_batch(model, batch, judge, Tally(model.design))
        with whole_file(out / PICTURE) as temporary:
            pictures.comparison(model.design, batch, *results).save(temporary)
    return model, scores


def _start_from(model: Model, path: str) -> None:
    """A translation decoder that the file lacks starts at random."""
    source = load(path, translator=model.translator is not None)
    given, own = source.state_dict(), model.state_dict()
    for name, tensor in own.items():
        if name in given and given[name].shape == tensor.shape:
            tensor.copy_(given[name])
        elif not name.startswith("translator."):
            theirs, ours = asdict(source.design), asdict(model.design)
            other = ", ".join(f"model.{k}={v}" for k, v in theirs.items() if v != ours[k])
            raise ValueError(f"{path} does not fit the model at {name}; it has {other}")
