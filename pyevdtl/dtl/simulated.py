"""A small data set of simulated drives, made where it is missing."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl import get_num_threads, sim
from pyevdtl.geometry.corners import as_bytes
from pyevdtl.io import clips
from pyevdtl.io.output import whole_folder

SIZE = (96, 160)
FRAMES = "frames"
"""The teacher's pictures, of streets that no other part has."""

_TRAIN_SEED, _TEST_SEED, _TEACHER_SEED = 1_000_000, 2_000_000, 3_000_000
_VIEWS = 4  # of each of the teacher's streets


def jobs(folder: Path, count: int) -> list[Callable[[], None]]:
    """`count` drives to train on, and a sixth as many to test on in each light."""
    found: list[Callable[[], None]] = [partial(_frames, folder / FRAMES, count)]
    for number in range(count):
        found.append(partial(_drive, folder / "train", _TRAIN_SEED + number, 150_000, "day"))
    for light in ("day", "night", "overexposed"):
        part = folder / light.replace("day", "test")
        seeds = range(_TEST_SEED, _TEST_SEED + max(count // 6, 1))
        found += [partial(_drive, part, seed, 300_000, light) for seed in seeds]
    return found


def run(work: list[Callable[[], None]], advance: Callable[[int], object]) -> None:
    with ThreadPoolExecutor(get_num_threads()) as pool:
        for _ in pool.map(lambda job: job(), work):
            advance(1)


def _drive(folder: Path, seed: int, duration: int, light: Any) -> None:
    if not (path := folder / str(seed)).exists():
        camera = sim.random_camera(seed)
        camera["noise_rate"] *= 4 if light == "night" else 1
        sim.save(sim.Drive(SIZE, seed, light=light), path, duration, **camera)


def _frames(folder: Path, streets: int) -> None:
    if folder.exists():
        return
    with whole_folder(folder) as out:
        images, labels, depths = (
            out / name / "train" for name in ("images", clips.LABELS, clips.DEPTH)
        )
        for part in (images, labels, depths):
            part.mkdir(parents=True)
        for seed in range(_TEACHER_SEED, _TEACHER_SEED + streets):
            scene = sim.Drive(SIZE, seed)
            for view in range(_VIEWS):
                name, t = f"{seed}_{view}", view * 1_500_000
                clips.write_png(images / f"{name}.png", as_bytes(scene.photograph(t)))
                clips.write_png(labels / f"{name}.png", scene.labels(t))
                np.save(depths / name, scene.depth(t).astype(np.float16))
