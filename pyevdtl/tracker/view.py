"""The undistorted view in which tracking happens, and the ways in and out of it."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import torch

from pyevdtl.events import Events
from pyevdtl.geometry.calibration import Calibration, transform
from pyevdtl.geometry.corners import grey
from pyevdtl.io.source import Array
from pyevdtl.ops import rectify

Coordinates = Literal["raw", "undistorted", "normalized"]


class View:
    def __init__(
        self,
        size: tuple[int, int],
        calibration: Calibration | None,
        frame_calibration: Calibration | None,
        coordinates: Coordinates,
        device: torch.device,
    ) -> None:
        if coordinates not in ("raw", "undistorted", "normalized"):
            raise ValueError(f"coordinates are raw, undistorted or normalized, not {coordinates!r}")
        if coordinates != "raw" and calibration is None:
            raise ValueError(f"{coordinates} coordinates need a calibration")
        self._size, self._calibration, self._coordinates = size, calibration, coordinates
        self._lens, self._frame_lens = (
            None if camera is None or camera.is_ideal else camera
            for camera in (calibration, frame_calibration or calibration)
        )
        self._device = device
        if self._lens is not None:
            self._map = torch.from_numpy(self._lens.rectify_map(size)).to(device)

    def events(self, raw: Events) -> Events:
        events = raw.to(self._device)
        return events if self._lens is None else rectify(events, self._map, rounded=True)

    def frame(self, raw: Any) -> Array:
        image = grey(raw.cpu() if isinstance(raw, torch.Tensor) else raw)
        if image.shape != self._size:
            raise ValueError(f"the frame has size {image.shape}, but the events {self._size}")
        return image if self._frame_lens is None else self._frame_lens.undistort_image(image)

    def points(self, raw: Array) -> Array:
        for x, y in raw[~self._inside(raw)][:1]:
            raise ValueError(
                f"the point ({x:g}, {y:g}) is outside the image, which is {self._size[1]} wide and "
                f"{self._size[0]} high"
            )
        points = raw if self._lens is None else self._lens.undistort_points(raw)
        if not np.isfinite(points).all():
            raise ValueError("a point lies where the calibration cannot be inverted")
        return points

    def sees(self, points: Array) -> Array:
        inside = self._inside(points)
        return inside if self._lens is None else inside & self._inside(self.raw(points))

    def raw(self, points: Array) -> Array:
        return points if self._lens is None else self._lens.distort_points(points)

    def reported(self, points: Array) -> Array:
        if self._coordinates == "normalized" and self._calibration is not None:
            return transform(np.linalg.inv(self._calibration.view), points)
        return (self.raw(points) if self._coordinates == "raw" else points).astype(float)

    def _inside(self, points: Array) -> Array:
        return ((points >= -0.5) & (points <= np.array(self._size[::-1]) - 0.5)).all(1)
