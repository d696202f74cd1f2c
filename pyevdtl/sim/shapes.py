"""Flat polygons that drift and spin over a plain background."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_BACKGROUND = 0.3


class MovingShapes:
    """A seeded scene of `size` = (height, width), with one polygon in each cell of a 2x3 grid."""

    def __init__(self, size: tuple[int, int] = (260, 346), seed: int = 0) -> None:
        self.size = size
        random = np.random.default_rng(seed)
        cell = np.array([size[1] / 3, size[0] / 2])
        self._homes = (np.stack(np.divmod(np.arange(6), 2), axis=1) + 0.5) * cell
        self._radii = random.uniform(0.2, 0.27, 6) * cell.min()
        self._sides = random.permutation([3, 4, 5, 6, 4, 24])
        self._shades = random.permutation([0.08, 0.1, 0.12, 0.7, 0.8, 0.9])
        self._orbit = 0.12 * cell.min()
        self._phases = random.uniform(0, 2 * np.pi, 6)
        self._speeds = random.uniform(8, 13, 6) * random.choice([-1, 1], 6)  # rad/s

    def frame(self, t: int) -> NDArray[np.float32]:
        """The linear intensity, from 0 to 1, at `t` microseconds."""
        image = np.full(self.size, _BACKGROUND, np.float32)
        angles = self._phases + self._speeds * t / 1e6
        centres = self._homes + self._orbit * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        shapes = zip(centres, self._radii, self._sides, self._shades, angles, strict=True)
        for (x, y), radius, sides, shade, angle in shapes:
            reach = 2 * radius + 1  # a triangle's corners lie twice as far out as its sides
            rows = np.arange(max(int(y - reach), 0), min(int(y + reach) + 1, self.size[0]))
            columns = np.arange(max(int(x - reach), 0), min(int(x + reach) + 1, self.size[1]))
            dx, dy = columns - x, rows[:, None] - y
            sector = 2 * np.pi / sides
            turn = (np.arctan2(dy, dx) - angle / 3) % sector - sector / 2
            # Soft edges make intensity change smoothly, so that event times fall between frames.
            cover = np.clip(0.5 + (radius - np.hypot(dx, dy) * np.cos(turn)) / 1.5, 0, 1)
            box = np.ix_(rows, columns)
            image[box] += cover * (shade - image[box])
        return image

    def sample_times(self, duration: int) -> Iterator[int]:
        yield from range(0, duration, 4000)
        yield duration
