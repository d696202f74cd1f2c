"""A street's plan. Axes are in metres: x across, y down from the ground, z along."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from pyevdtl.sim import props
from pyevdtl.sim.textures import Image, Random, log_uniform, noise

FLAT, BACKGROUND, OBJECT, NATURE, HUMAN, VEHICLE = range(6)
LENGTH = 160.0  # after which it repeats
GROUND_WIDTH, GROUND_LENGTH, GROUND_SIDE = 48.0, 32.0, 384


class Prop(NamedTuple):
    """An upright rectangle."""

    draw: Callable[[Random, float, float], Image]
    label: int
    x: float
    z: float
    width: float
    height: float
    along: bool = False
    """Whether it runs along the street, rather than facing down it."""
    speed: tuple[float, float] = (0, 0)
    """Across and along."""


class Street:
    def __init__(self, random: Random, own_speed: float) -> None:
        self._random, self.props = random, list[Prop]()
        self.kerbs = -random.uniform(2, 9), random.uniform(2, 6)
        self.pavement = random.uniform(1.5, 4)
        self.grassy = random.random(2) < 0.45
        for side, kerb, grassy in zip((-1, 1), self.kerbs, self.grassy, strict=True):
            self._line(side, kerb, grassy)
        self._traffic(own_speed)

    def _places(self, gap: float) -> Any:
        return self._random.uniform(0, LENGTH, self._random.poisson(LENGTH / gap))

    def _line(self, side: int, kerb: float, grassy: bool) -> None:
        random, add, uniform = self._random, self.props.append, self._random.uniform
        front, z = kerb + side * (self.pavement + grassy * uniform(3, 12)), 0.0
        built = uniform(0.1, 0.7) if grassy else uniform(0.6, 1)
        while z < LENGTH - 8:
            length, height = min(uniform(8, 22), LENGTH - z), uniform(4, 16)
            if random.random() < built:
                add(Prop(props.building, BACKGROUND, front, z + length / 2, length, height, True))
                add(Prop(props.building, BACKGROUND, front + side * 6, z, 12, height))
            z += length
        for z in self._places(log_uniform(random, 5, 25) if grassy else uniform(15, 90)):
            height = uniform(1, 2.5) if random.random() < 0.3 else uniform(4, 11)
            width = height * (uniform(1.2, 2.5) if height < 3 else uniform(0.6, 1))
            add(
                Prop(
                    props.plant,
                    NATURE,
                    kerb + side * uniform(1.2, abs(front - kerb)),
                    z,
                    width,
                    height,
                )
            )
        for z in self._places(log_uniform(random, 8, 30)):
            x = kerb + side * uniform(0.1, 1)
            add(Prop(props.pole, OBJECT, x, z, uniform(0.8, 1.3), uniform(2.8, 6)))
        for z in self._places(log_uniform(random, 5, 30)):
            x, walk = kerb + side * uniform(-1.2, self.pavement - 0.4), tuple(uniform(-1.4, 1.4, 2))
            add(Prop(props.person, HUMAN, x, z, uniform(0.75, 1), uniform(1.5, 2), False, walk))

    def _traffic(self, own_speed: float) -> None:
        random, add, uniform = self._random, self.props.append, self._random.uniform
        for z in self._places(log_uniform(random, 9, 40)):
            x, kind = uniform(*self.kerbs), random.random()
            height = uniform(2.3, 3.2) if random.random() < 0.2 else uniform(1.3, 1.8)
            if kind < 0.25:
                width, speed = uniform(3.8, 6), (uniform(-5, 5), 0.0)
            else:
                along = 0 if kind < 0.5 else own_speed * uniform(0.2, 0.8) * (1 if x > -2 else -1)
                width, speed = uniform(1.7, 2.3), (0.0, along)
            add(Prop(props.vehicle, VEHICLE, x, z, width, height, False, speed))

    def ground(self) -> Image:
        """Reflectance from above, to be tiled along the street."""
        random, side = self._random, GROUND_SIDE
        x = (np.arange(side) / side - 0.5) * GROUND_WIDTH
        z = np.arange(side)[:, None] / side * GROUND_LENGTH
        road, grass = (x > self.kerbs[0]) & (x < self.kerbs[1]), self.is_grass(x)
        shades = [
            log_uniform(random, *limits) for limits in ((0.06, 0.25), (0.06, 0.3), (0.15, 0.5))
        ]
        grain = np.select([road, grass], [random.uniform(0.03, 0.16), 0.45], 0.1)
        mottle = grain * noise(random, side, 130) + random.uniform(0, 0.25) * noise(
            random, side, 24
        )
        image = np.select([road, grass], shades[:2], shades[2]) * np.exp(mottle)
        for line in np.arange(self.kerbs[0] + 0.3, self.kerbs[1], random.uniform(2.8, 3.8)):
            dashed = (z + random.uniform(0, 8)) % 8 < random.choice([0, 3, 4, 8])
            image[dashed & (abs(x - line) < 0.11)] = random.uniform(0.4, 0.8)
        return cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.6)

    def is_grass(self, x: Any) -> Any:
        left, right = x < self.kerbs[0] - self.pavement, x > self.kerbs[1] + self.pavement
        return left & self.grassy[0] | right & self.grassy[1]
