"""Several variants of a run, over several seeds."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyevdtl.dtl import runs
from pyevdtl.dtl.config import DtlConfig
from pyevdtl.dtl.evaluation import position_prior

ROWS = ("ce", "ce_eit", "ce_eit_sc", "ce_eit_fl", "full")
PRIOR = "position alone"


def measure(
    variants: Mapping[str, DtlConfig], seeds: list[int], out: Path
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each run's row and scores. Finished runs are only scored again; all share one teacher."""
    parts = {name: runs.checked_data(config) for name, config in variants.items()}
    teachers = {
        name: runs.teacher_for(config, out / runs.TEACHER) for name, config in variants.items()
    }
    for seed in seeds:
        for name, config in variants.items():
            own = replace(config, seed=seed, out=str(out / name / f"seed{seed}"))
            if (scores := runs.train(own, parts[name], teachers[name])[1]) is not None:
                yield name, scores
    name, (train, held_out) = next(iter(parts.items()))
    if all(item.target for item in train + held_out):
        yield PRIOR, position_prior(variants[name].model, train, held_out)


def summary(results: list[tuple[str, dict[str, Any]]]) -> dict[str, dict[str, dict[str, float]]]:
    """For each row and score, the mean and the sample deviation over the seeds."""
    values: dict[str, dict[str, list[float]]] = {}
    for name, scores in results:
        for score, value in scores.items():
            if isinstance(value, float):
                values.setdefault(name, {}).setdefault(score, []).append(value)
    return {
        name: {
            score: {
                "mean": statistics.mean(own),
                "deviation": statistics.stdev(own) if own[1:] else 0,
            }
            for score, own in scores.items()
        }
        for name, scores in values.items()
    }
