"""How the score changes under noise and other activations, beside a control with neither."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyevdtl._optional import require
from pyevdtl.events import Events, concatenate
from pyevdtl.io.tracks import Tracks
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.network import Encoder
from pyevdtl.tracker.running import against, collect
from pyevdtl.tracker.scoring import Score, score
from pyevdtl.tracker.storage import load

Random = np.random.Generator

CELL_NOISE = ("dropped cells", "flipped cells")
EVENT_NOISE = ("dropped events", "added events")


class Condition(NamedTuple):
    kind: str
    level: float
    """A share for noise, or the activation's slope."""


class Result(NamedTuple):
    kind: str
    level: float
    feature_age: float
    expected_feature_age: float
    deviation: float
    """Of the expected age, between seeds."""
    kept: float
    """The share of the control's expected age."""


def drop_cells(surface: Tensor, level: float, random: Random, _: Encoder) -> Tensor:
    """In each channel, clear that share of the non-zero cells."""
    planes = surface.cpu().numpy().reshape(len(surface), -1).copy()
    for plane in planes:
        filled = np.flatnonzero(plane)
        plane[random.choice(filled, int(level * len(filled)), replace=False)] = 0
    return torch.from_numpy(planes).view(surface.shape)


def flip_cells(surface: Tensor, level: float, random: Random, encoder: Encoder) -> Tensor:
    """In each channel, take that share of all pixels; clear the filled and fill the clear."""
    planes = surface.cpu().numpy().reshape(len(surface), -1).copy()
    for channel, plane in enumerate(planes):
        cells = random.choice(len(plane), int(level * len(plane)), replace=False)
        plane[cells] = np.where(plane[cells], 0, encoder.plausible(channel, len(cells), random))
    return torch.from_numpy(planes).view(surface.shape)


def drop_events(events: Events, level: float, random: Random) -> Events:
    return events[random.random(len(events)) >= level]


def add_events(events: Events, level: float, random: Random) -> Events:
    """Add that share of the window's count, uniform in place, time and polarity."""
    count = random.poisson(level * len(events))
    ranges = (0, events.size[1]), (0, events.size[0]), events.window or (0, 1), (0, 2)
    x, y, t, p = (random.integers(*limits, count) for limits in ranges)
    return concatenate([events, Events(x, y, t, p, events.size, window=events.window)])


def conditions(levels: Sequence[float], slopes: Sequence[float], events: bool) -> list[Condition]:
    if not all(0 <= level <= 1 for level in levels):
        raise ValueError(f"noise levels are shares from 0 to 1, got {list(levels)}")
    kinds = CELL_NOISE + EVENT_NOISE * events
    noisy = [Condition(kind, level) for kind in kinds for level in sorted(set(levels))]
    return [Condition("control", 0), *noisy, *(Condition("slope", slope) for slope in slopes)]


def seeds_for(condition: Condition, seeds: int) -> range:
    return range(seeds if condition.kind in CELL_NOISE + EVENT_NOISE else 1)


def measure(
    clips: Sequence[tuple[Clip, Tracks]],
    weights: Path | None,
    wanted: Sequence[Condition],
    seeds: int,
    advance: Callable[[int], object],
    **settings: Any,
) -> Iterator[Result]:
    """`wanted` begins with the control. `settings` are keyword arguments of `Run`."""
    control = None
    for kind, level in wanted:
        network = load(weights, **({"slope": level} if kind == "slope" else {}))
        settings["network"] = network.for_inference(settings.get("dtype", torch.float32))
        scores = []
        for seed in seeds_for(Condition(kind, level), seeds):
            per_clip = []
            for clip, truth in clips:
                random = np.random.default_rng([seed, zlib.crc32(clip.name.encode())])
                per_clip.append(_score(clip, truth, kind, level, random, settings))
                advance(1)
            scores.append(Score.mean(per_clip))
        age, expected, *_ = Score.mean(scores)
        control = expected if control is None else control
        deviation = float(np.std([each.expected_feature_age for each in scores]))
        yield Result(kind, level, age, expected, deviation, expected / control if control else 0)


def _score(
    clip: Clip, truth: Tracks, kind: str, level: float, random: Random, settings: dict[str, Any]
) -> Score:
    run = against(clip, truth, **settings)
    if kind in CELL_NOISE:
        cells = (drop_cells, flip_cells)[CELL_NOISE.index(kind)]
        run.tracker.disturb = lambda surface: cells(surface, level, random, run.tracker.encoder)
    elif kind in EVENT_NOISE:
        events = (drop_events, add_events)[EVENT_NOISE.index(kind)]
        run.disturb = partial(events, level=level, random=random)
    return score(collect(run), truth)


def plot(results: Sequence[Result], path: Path) -> None:
    figure = require("matplotlib.figure", extra="tracker").Figure((7, 4.2), layout="constrained")
    panel, control = figure.subplots(), results[0]
    for kind in CELL_NOISE + EVENT_NOISE:
        if rows := [result for result in results if result.kind == kind]:
            _, levels, _, ages, deviations, _ = zip(control, *rows, strict=True)
            panel.errorbar(100 * np.array(levels), ages, deviations, marker="o", ms=4, label=kind)
    swaps = [result for result in results if result.kind == "slope"]
    for number, result in enumerate([control, *swaps]):
        label = f"no noise, slope {result.level:g}" if number else "control"
        style = ("--", ":", "-.")[number % 3]
        panel.axhline(result.expected_feature_age, c="0.4", ls=style, lw=1, label=label)
    panel.set(xlabel="noise level, %", ylabel="Expected Feature Age", ylim=(0, 1))
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, loc="lower left", ncols=2)
    figure.savefig(path, format="png", dpi=110)
