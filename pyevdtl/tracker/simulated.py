"""A training set of simulated scenes, made where it is missing."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pyevdtl import get_num_threads, sim
from pyevdtl.sim.textures import log_uniform

_SIZE = (128, 160)
_DURATION = 1_200_000
_FIRST_SEED = 1_000_000  # clear of the scenes that `simulate` gives by default


def simulate_missing(folder: Path, count: int, advance: Callable[[int], object]) -> None:
    """From rest to 700 pixels a second, with any sensor. One camera in six does not move."""

    def make(number: int) -> None:
        if not (path := folder / f"{number:05d}").exists():
            seed, random = _FIRST_SEED + number, np.random.default_rng(number)
            speed = log_uniform(random, 8, 700) * (random.random() > 0.04)
            fixed = number % 6 == 5
            scene = sim.MovingTextures(_SIZE, seed, speed, number % 4 if fixed else None, fixed)
            duration = _DURATION // 2 if speed > 250 else _DURATION  # its tracks soon leave
            sim.save(scene, path, duration, 100_000, **sim.random_camera(seed))
        advance(1)

    with ThreadPoolExecutor(get_num_threads()) as pool:
        list(pool.map(make, range(count)))
