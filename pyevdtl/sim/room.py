"""A static 3D scene, with a moving camera."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pyevdtl.geometry.calibration import Calibration, pixel_grid
from pyevdtl.geometry.poses import Poses
from pyevdtl.sim.layers import Layer, Layers, Matrix
from pyevdtl.sim.motion import Clock, Wander
from pyevdtl.sim.textures import Image, log_uniform, silhouette, texture

_WALL_DEPTH = 3.0  # metres
# Far enough apart that the slanted boards never cross, so their order is the same from any pose.
_BOARD_DEPTHS = (2.1, 1.7, 1.35, 1.05)


class Room(Layers):
    """Slanted boards in front of a wall, seen by a hand-held pinhole camera.

    Args:
        speed: the typical image speed in pixels per second; by default drawn from 40 to 300.
    """

    def __init__(
        self, size: tuple[int, int] = (180, 240), seed: int = 0, speed: float | None = None
    ) -> None:
        random, (height, width) = np.random.default_rng(seed), size
        focal = max(size) * random.uniform(0.8, 1.1)
        self.calibration = Calibration((focal, focal, (width - 1) / 2, (height - 1) / 2), size=size)
        rate = (log_uniform(random, 40, 300) if speed is None else speed) / focal
        shares = np.array([1.0, 1.0, 0.6, 0.5, 0.5, 0.5]) * random.uniform(0.6, 1, 6)
        self._wander = Wander(random, rate * shares, [1.2, 1.2, 0.6, 0.5, 0.5, 0.9])
        self._clock = Clock(random)
        self._projection = lru_cache(4)(self._project)

        def plane(image: Image, opacity: Image | None, depth: float, spread: float) -> Layer:
            slant = Rotation.from_rotvec(random.uniform(-0.15, 0.15, 3)).as_matrix()
            axes = slant[:, :2] * depth / focal
            centre = depth * np.append(random.uniform(-spread, spread, 2) * size[::-1] / focal, 1)
            origin = centre - axes.sum(1) * len(image) / 2
            placed = np.vstack([np.column_stack([axes, origin]), [0, 0, 1]])
            return Layer(image, opacity, lambda t: self._projection(t) @ placed)

        layers = [plane(texture(random, 2 * max(size)), None, _WALL_DEPTH, 0)]
        for depth in _BOARD_DEPTHS:
            side = max(round(min(size) * random.uniform(0.35, 0.65)), 16)
            layers.append(plane(texture(random, side), silhouette(random, side), depth, 0.45))
        super().__init__(size, layers)

    def pose(self, t: int) -> Matrix:
        """4x4, from the camera's axes (x right, y down, z forward) to the world's, in metres."""
        motion, pose = self._wander(self._clock(t)), np.eye(4)
        pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(motion[3:]).as_matrix(), motion[:3]
        return pose

    def poses(self, times: Any) -> Poses:
        return Poses.from_matrices(times, np.array([self.pose(t) for t in times]))

    def depth(self, t: int) -> Image:
        """Each pixel's distance along the optical axis, in metres."""
        pixels = pixel_grid(self.size)
        depth = np.empty(self.size, np.float32)
        for layer in self.layers:
            a, b, c = np.linalg.inv(layer.homography(t))[2]
            seen = layer.covers(pixels, t)
            depth[seen] = 1 / (pixels[seen] @ (a, b) + c)
        return depth

    def _project(self, t: int) -> Matrix:
        return self.calibration.matrix @ np.linalg.inv(self.pose(t))[:3]
