"""Scenes made of textured planes, one in front of another, whose every point can be followed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pyevdtl.geometry.calibration import transform
from pyevdtl.sim.motion import Clock, Wander
from pyevdtl.sim.textures import Image, log_uniform, silhouette, texture

Matrix = NDArray[np.float64]

_EDGE = np.array([[0, 0], [-2, -2], [2, -2], [-2, 2], [2, 2]])


@dataclass
class Layer:
    image: Image
    opacity: Image | None
    """None for the backdrop, which is mirrored without end."""
    homography: Callable[[int], Matrix]
    """At a time in microseconds, from the image's pixels to the camera's."""

    def covers(self, points: Any, t: int) -> Any:
        if self.opacity is None:
            return np.ones(points.shape[:-1], bool)
        texels = transform(np.linalg.inv(self.homography(t)), points)
        x, y = np.moveaxis(np.rint(texels).clip(0, len(self.opacity) - 1).astype(int), -1, 0)
        return self.opacity[y, x] > 0.5


class Layers:
    """A stack of layers, from back to front, seen by a camera of `size` = (height, width)."""

    def __init__(self, size: tuple[int, int], layers: list[Layer]) -> None:
        self.size, self.layers = size, layers

    def frame(self, t: int) -> Image:
        """The linear intensity, from 0 to 1, at `t` microseconds."""
        backdrop, size = self.layers[0], self.size[::-1]
        frame: Any = _warp(backdrop.image, backdrop.homography(t), size, cv2.BORDER_REFLECT_101)
        for layer in self.layers[1:]:
            homography = layer.homography(t)
            corners = transform(homography, len(layer.image) * (_EDGE[1:] > 0))
            low, high = (np.clip(f(corners, 0), 0, size).astype(int) for f in (np.min, np.max))
            if (high > low).all():
                moved, box = _shift(-low) @ homography, (high - low).tolist()
                part = frame[low[1] : high[1], low[0] : high[0]]
                part += _warp(layer.opacity, moved, box) * (_warp(layer.image, moved, box) - part)
        return frame

    def follow(self, points: Any, times: Any) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Where (N, 2) points seen at the first time are at each, and whether they are in sight.

        A point within two pixels of an object's outline moves with that object.
        """
        points = np.asarray(points, float)
        owners = np.zeros(len(points), int)
        for number, layer in enumerate(self.layers):
            owners[layer.covers(points[:, None] + _EDGE, times[0]).any(1)] = number
        positions = np.empty((len(times), len(points), 2))
        hidden = np.zeros(positions.shape[:2], bool)
        for number, layer in enumerate(self.layers):
            own, behind = owners == number, owners < number
            texels = transform(np.linalg.inv(layer.homography(times[0])), points[own])
            for index, t in enumerate(times):
                positions[index, own] = transform(layer.homography(t), texels)
                hidden[index, behind] |= layer.covers(positions[index, behind], t)
        inside = ((positions >= 0) & (positions <= np.array(self.size[::-1]) - 1)).all(-1)
        return positions, inside & ~hidden

    def sample_times(self, duration: int, pixels: float = 0.7) -> Iterator[int]:
        """Times from 0 to `duration`, between which nothing moves much further than `pixels`."""
        t, stride = 0, 10_000
        corners = np.array(self.size[::-1]) * (_EDGE[1:] > 0)
        while t < duration:
            end, furthest = min(t + stride, duration), 0.0
            for layer in self.layers:
                now, later = layer.homography(t), layer.homography(end)
                texels: Any = len(layer.image) * (_EDGE[1:] > 0)
                if layer.opacity is None:
                    texels = transform(np.linalg.inv(now), corners)
                moves = transform(later, texels) - transform(now, texels)
                furthest = max(furthest, np.linalg.norm(moves, axis=1).max())
            parts = int(np.clip(np.ceil(furthest / pixels), 1, min(100, end - t)))
            yield from (t + (end - t) * part // parts for part in range(parts))
            t = end
        yield duration


class MovingTextures(Layers):
    """Objects that slide, turn and swell over a backdrop that does so too.

    Args:
        speed: the typical speed in pixels per second; by default drawn from 20 to 400.
        objects: how many; by default drawn from 0 to 4.
        still_camera: move only the objects.
    """

    def __init__(
        self,
        size: tuple[int, int] = (180, 240),
        seed: int = 0,
        speed: float | None = None,
        objects: int | None = None,
        still_camera: bool = False,
    ) -> None:
        random = np.random.default_rng(seed)
        self._clock, self._random = Clock(random), random
        speed = log_uniform(random, 20, 400) if speed is None else speed
        self._speed = 0 if still_camera else speed
        extent, side = np.array(size[::-1]), 2 * max(size)
        camera, centred = (
            self._sway(np.zeros(2), extent / 2, max(size), 2 * extent),
            _shift([-side / 2] * 2),
        )
        layers = [Layer(texture(random, side), None, lambda t: camera(t) @ centred)]
        self._speed = speed
        for _ in range(random.integers(5) if objects is None else objects):
            layers.append(self._object(camera, extent))
        super().__init__(size, layers)

    def _object(self, camera: Callable[[int], Matrix], extent: Any) -> Layer:
        random = self._random
        side = max(round(extent.min() * random.uniform(0.3, 0.8)), 16)
        home = extent * random.uniform(-0.4, 0.4, 2)
        own = self._sway(np.full(2, side / 2), home, 2 * side, extent)
        image = texture(random, side) * np.float32(random.uniform(0.4, 1))
        return Layer(image, silhouette(random, side), lambda t: camera(t) @ own(t))

    def _sway(self, pivot: Any, home: Any, radius: float, reach: Any) -> Callable[[int], Matrix]:
        """A similarity that starts by taking `pivot` to `home`."""
        shares = self._random.uniform([0.3, 0.3, 0, 0], [0.9, 0.9, 1, 0.4]) / [1, 1, radius, radius]
        wander = Wander(self._random, self._speed * shares, [*reach, 1.2, 0.5])

        def at(t: int) -> Matrix:
            x, y, angle, growth = wander(self._clock(t))
            a, b = np.exp(growth) * np.cos(angle), np.exp(growth) * np.sin(angle)
            moved = np.array([[a, -b, home[0] + x], [b, a, home[1] + y], [0, 0, 1]])
            return moved @ _shift(-pivot)

        return at


def _shift(offset: Any) -> Matrix:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]], float)


def _warp(image: Any, homography: Matrix, size: Any, border: int = cv2.BORDER_CONSTANT) -> Any:
    if homography[2].tolist() == [0, 0, 1]:
        return cv2.warpAffine(image, homography[:2], size, borderMode=border)
    return cv2.warpPerspective(image, homography, size, borderMode=border)
