"""A drive down a street, with a class and a depth for every pixel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pyevdtl.geometry.calibration import Calibration, pixel_grid
from pyevdtl.sim import street
from pyevdtl.sim.motion import Wander
from pyevdtl.sim.props import outer
from pyevdtl.sim.textures import Image, log_uniform, noise

Light = Literal["day", "night", "overexposed"]

_NEAREST, _FARTHEST = 1.5, 75.0  # metres at which props are drawn
_FADE = 10.0  # metres over which a far prop appears
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Drive:
    """Road, buildings, vegetation, poles, people and vehicles, in DDD17's six classes.

    The camera's height, lens and direction vary with the seed, so a pixel's place says little.

    Args:
        speed: the typical image speed in pixels per second; by default the car drives at 4 to 14
            metres a second.
        light: "night" dims the scene, which also weakens its events. "overexposed" spoils only
            the frames. A seed's street is the same in every light.
    """

    def __init__(
        self,
        size: tuple[int, int] = (200, 346),
        seed: int = 0,
        speed: float | None = None,
        light: Light = "day",
    ) -> None:
        if light not in get_args(Light):
            raise ValueError(f"the light is day, night or overexposed, not {light!r}")
        random, (height, width) = np.random.default_rng([seed, 7]), size
        self.size, self.light, self._seed = size, light, seed
        focal = max(size) * random.uniform(0.7, 1.2)
        self.calibration = Calibration((focal, focal, (width - 1) / 2, (height - 1) / 2), size=size)
        metres = random.uniform(4, 14)
        self._pace = 1 if speed is None else speed / (0.03 * metres * focal)
        self._speed, self._street = metres, street.Street(random, metres)
        self._height = random.uniform(1.1, 2.4)
        self._angles = random.uniform([-0.55, -0.12, -0.08], [0.55, 0.2, 0.08])  # yaw, pitch, roll
        self._sway = Wander(random, random.uniform(0.5, 1.5, 3) * [0.14, 0.08, 0.04], 0.25)
        self._ground, self._clouds = self._street.ground(), noise(random, 64, 5)
        self._sky, self._gain = random.uniform(0.5, 1), log_uniform(random, 0.7, 1.6)
        self._rays = np.dstack([pixel_grid(size), np.ones(size)]).astype(np.float32)
        self._drawn, self._reduced = cache(self._draw), lru_cache(256)(self._reduce)

        props = self._street.props
        (wide, _), (tall, below) = (
            outer(np.array([getattr(prop, side) for prop in props]))  # type: ignore[arg-type]
            for side in ("width", "height")
        )
        along = np.array([prop.along for prop in props])
        # Each prop's matrix from shares of its picture to the street, less its place.
        self._shapes = np.zeros((len(props), 3, 3))
        self._shapes[:, 0, 0], self._shapes[:, 2, 0] = wide * ~along, wide * along
        self._shapes[:, 1, 1], self._shapes[:, 1, 2] = tall, below - tall
        self._shapes[:, ::2, 2] = -self._shapes[:, ::2, 0] / 2
        self._places = np.array([(prop.x, prop.z) for prop in props])
        self._speeds, self._along = np.array([prop.speed for prop in props]), along

    def sample_times(self, duration: int) -> Iterator[int]:
        steps = max(math.ceil(duration * 1e-6 * self._pace * 1.25 * max(self.size)), 1)
        return (duration * step // steps for step in range(steps + 1))

    def frame(self, t: int) -> Image:
        """Linear intensity, which is what the events see."""
        return self._render(t, self.light == "night")[0]

    def photograph(self, t: int) -> Image:
        """What the frame camera gives, from 0 to 1: exposed, noisy and clipped."""
        gain, grain = {"day": (1, 0.004), "night": (3, 0.012), "overexposed": (9, 0.004)}[
            self.light
        ]
        exposed = (self.frame(t) * self._gain * gain).clip(0, 1) ** 0.6
        grains = np.random.default_rng([self._seed, t]).standard_normal(self.size, np.float32)
        return (exposed + 2 * grain * grains).clip(0, 1)

    def labels(self, t: int) -> NDArray[np.uint8]:
        return self._render(t, True)[1]

    def depth(self, t: int) -> Image:
        """Each pixel's distance along the optical axis, in metres; NaN beyond 100."""
        inverse = self._render(t, True)[2]
        return np.divide(1, inverse, np.full_like(inverse, np.nan), where=inverse > 0.01)

    def _render(self, t: int, with_truth: bool) -> tuple[Image, NDArray[np.uint8], Image]:
        """Intensity; and, if wanted, labels and inverse depth."""
        seconds = t * 1e-6 * self._pace
        turn = Rotation.from_euler("YXZ", self._angles + self._sway(seconds)).as_matrix()
        project = self.calibration.matrix @ turn.T
        image, labels, inverse = self._backdrop(np.linalg.inv(project), self._speed * seconds)
        for number, picture, to_image, box, fade in self._visible(project, seconds):
            left, top, right, bottom = box
            part, sides = np.s_[top:bottom, left:right], (right - left, bottom - top)
            to_shares = np.linalg.inv(to_image) @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
            rows, columns, _ = picture.shape
            to_picture = [[columns, 0, -0.5], [0, rows, -0.5], [0, 0, 1]] @ to_shares
            seen = cv2.warpPerspective(picture, to_picture, sides, flags=_WARP) * fade
            image[part] += seen[..., 0] - image[part] * seen[..., 1]
            if with_truth:
                covered = seen[..., 1] > 0.5
                labels[part][covered] = self._street.props[number].label
                inverse[part][covered] = self._rays[: sides[1], : sides[0]][covered] @ to_shares[2]
        if self.light == "night":  # headlights fall off with distance
            image *= 0.006 + 0.05 / (1 + (9 * inverse + 1e-3) ** -2)
        return image, labels, inverse

    def _backdrop(self, to_rays: Any, travelled: float) -> tuple[Image, Any, Image]:
        """The ground, and the sky behind it."""
        across, down, ahead = cv2.split(cv2.transform(self._rays, to_rays))
        inverse = np.maximum(down / np.float32(self._height), 0)
        depth = 1 / np.maximum(inverse, np.float32(1e-3))
        x, z = across * depth, ahead * depth + np.float32(travelled % street.GROUND_LENGTH)
        columns = ((x / street.GROUND_WIDTH + 0.5) * street.GROUND_SIDE).clip(
            0, street.GROUND_SIDE - 1
        )
        rows = z * np.float32(street.GROUND_SIDE / street.GROUND_LENGTH)
        sharp = cv2.remap(self._ground, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        plain = cv2.remap(self._ground.mean(0)[None], columns, 0 * rows, cv2.INTER_LINEAR)
        # Detail that is finer than a pixel would flicker.
        focal = np.float32(self.calibration.matrix[0, 0])
        ground = plain + (sharp - plain) * (0.6 * focal * self._height * inverse**2).clip(0, 1)
        clouds = cv2.remap(self._clouds, 32 + 24 * across, 32 + 48 * down, cv2.INTER_LINEAR)
        sky = np.float32(self._sky) * (1 + 0.12 * clouds).clip(0.3)
        image = sky + (ground - sky) * (down * focal + 0.5).clip(0, 1)
        labels = np.where(self._street.is_grass(x), np.uint8(street.NATURE), np.uint8(street.FLAT))
        labels[inverse == 0] = street.BACKGROUND
        return image, labels, inverse

    def _visible(self, project: Any, seconds: float) -> Iterator[tuple[Any, ...]]:
        """From the back: each prop's number, picture, homography, box in the image, and opacity."""
        (x, z), shapes = (self._places + self._speeds * seconds).T, self._shapes.copy()
        z = (z - self._speed * seconds + 15) % street.LENGTH - 15
        shapes[..., 2] += np.c_[x, np.full_like(x, self._height), z]
        to_image = project @ shapes
        corners = to_image @ [[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
        pixels = corners[:, :2] / np.maximum(corners[:, 2:], 0.05)
        limits = self.size[::-1]
        low, high = np.floor(pixels.min(2)).clip(0, limits), np.ceil(pixels.max(2)).clip(0, limits)
        fades = np.minimum((_FARTHEST - z) / _FADE, np.where(self._along, 1, z - _NEAREST)).clip(
            0, 1
        )
        shown = (high > low).all(1) & (corners[:, 2].max(1) > 0.5) & (fades > 0)
        boxes = np.c_[low, high].astype(int).tolist()
        # A picture is reduced to a little over its size in the image, so that it does not alias.
        sides = np.exp2(np.ceil(3 * np.log2(1.3 * np.ptp(pixels, axis=2) + 4)) / 3).astype(int)
        buildings = np.array([prop.label == street.BACKGROUND for prop in self._street.props])
        order = np.lexsort([-z, ~buildings])
        for number in order[shown[order]].tolist():
            picture = self._reduced(number, *sides[number].tolist())
            yield number, picture, to_image[number], boxes[number], float(fades[number])

    def _draw(self, number: int) -> Image:
        prop, random = self._street.props[number], np.random.default_rng([self._seed, 8, number])
        return prop.draw(random, prop.width, prop.height)

    def _reduce(self, number: int, width: int, height: int) -> Image:
        whole = self._drawn(number)
        sides = min(width, whole.shape[1]), min(height, whole.shape[0])
        return cv2.resize(whole, sides, interpolation=cv2.INTER_AREA)  # type: ignore[return-value]
