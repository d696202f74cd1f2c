"""A camera's intrinsics, and the undistorted view of what it sees."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyevdtl._optional import require
from pyevdtl.geometry import lens
from pyevdtl.geometry.lens import Points

OUTSIDE = -2.0
"""In a map, the x and y of a pixel that has no place in the other view."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """A pinhole camera behind a lens.

    Args:
        matrix: 3x3, or (fx, fy, cx, cy).
        distortion: OpenCV's (k1, k2, p1, p2[, k3[, k4, k5, k6]]); for "fisheye", (k1, k2, k3, k4).
        model: "radtan" (radial-tangential) or "fisheye" (equidistant).
        size: (height, width), if known. Events and images of another size are then refused.
        view: the undistorted view's matrix; by default the camera's own.
        rotation: 3x3, from the camera's axes to the undistorted view's.

    >>> camera = Calibration((200, 200, 120, 90), (-0.3, 0.1, 0, 0))
    >>> camera.distort_points([[220, 90]]).round(6).tolist()
    [[213.125, 90.0]]
    """

    matrix: Any
    distortion: Any = ()
    model: str = "radtan"
    size: tuple[int, int] | None = None
    view: Any = None
    rotation: Any = None
    _maps: dict[Any, NDArray[np.float32]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        counts = lens.COEFFICIENT_COUNTS.get(self.model)
        if counts is None:
            raise ValueError(f"the lens model must be 'radtan' or 'fisheye', got {self.model!r}")
        distortion = tuple(np.ravel(np.asarray(self.distortion, float)).tolist())
        if len(distortion) > counts[-1] and not any(distortion[counts[-1] :]):
            distortion = distortion[: counts[-1]]
        if len(distortion) not in counts or not np.isfinite(distortion).all():
            raise ValueError(
                f"a {self.model} lens has {' or '.join(map(str, counts))} finite distortion "
                f"coefficients, got {distortion}"
            )
        values = {
            "matrix": _matrix(self.matrix),
            "view": _matrix(self.matrix if self.view is None else self.view),
            "rotation": np.array(np.eye(3) if self.rotation is None else self.rotation, float),
            "distortion": distortion,
            "size": None if self.size is None else tuple(self.size),
        }
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @staticmethod
    def read(
        path: str | os.PathLike[str], camera: str | None = None, model: str | None = None
    ) -> Calibration:
        """Read `calib.txt`, or a Kalibr, OpenCV, ROS or DSEC file.

        `camera` picks one of several, and `model` says what the file does not.
        """
        from pyevdtl.io.calibrations import read_calibration

        return read_calibration(path, camera, model)

    @property
    def is_ideal(self) -> bool:
        """Whether the undistorted view is the raw one."""
        same = np.array_equal(self.matrix, self.view) and np.array_equal(self.rotation, np.eye(3))
        return same and self.model == "radtan" and not any(self.distortion)

    def normalize_points(self, raw: ArrayLike) -> Points:
        """Raw (..., 2) pixels as (x / z, y / z) in the undistorted view; NaN without a ray."""
        seen = transform(np.linalg.inv(self.matrix), raw)
        return transform(self.rotation, lens.undistort(seen, self.model, self.distortion))

    def undistort_points(self, raw: ArrayLike) -> Points:
        return transform(self.view, self.normalize_points(raw))

    def distort_points(self, undistorted: ArrayLike) -> Points:
        ideal = transform(np.linalg.inv(self.view @ self.rotation), undistorted)
        return transform(self.matrix, lens.distort(ideal, self.model, self.distortion))

    def rectify_map(self, size: tuple[int, int] | None = None) -> NDArray[np.float32]:
        """(H, W, 2): the undistorted (x, y) of each raw pixel, as in DSEC's rectify_map."""
        return self._map(size or self.size, self.undistort_points)

    def undistort_image(self, image: NDArray[Any]) -> NDArray[Any]:
        """Resampled bilinearly, and black where the camera sees nothing."""
        cv2 = require("cv2", extra="tracker")
        sources = self._map(image.shape[:2], self.distort_points)
        return cv2.remap(image, sources, None, cv2.INTER_LINEAR)

    def _map(self, size: Any, convert: Any) -> NDArray[np.float32]:
        if size is None:
            raise ValueError("the calibration states no size; pass (height, width)")
        if self.size not in (None, tuple(size)):
            raise ValueError(f"the calibration is for a size of {self.size}, not {tuple(size)}")
        key = tuple(size), convert.__name__
        if key not in self._maps:
            points = convert(pixel_grid(size))
            usable = (abs(points) < 1e6).all(-1, keepdims=True)
            self._maps[key] = np.where(usable, points, OUTSIDE).astype(np.float32)
        return self._maps[key]


def pixel_grid(size: tuple[int, int]) -> NDArray[np.int64]:
    """(H, W, 2) of each pixel's (x, y)."""
    return np.moveaxis(np.indices(size)[::-1], 0, -1)


def transform(homography: NDArray[Any], points: ArrayLike) -> Points:
    """Apply a 3x3 matrix to (..., 2) points."""
    mapped = np.asarray(points, float) @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def _matrix(values: ArrayLike) -> NDArray[np.float64]:
    flat = np.array(values, float).ravel()
    if len(flat) == 4:
        flat = np.array([flat[0], 0, flat[2], 0, flat[1], flat[3], 0, 0, 1])
    if len(flat) == 9 and np.isfinite(flat).all() and min(flat[0], flat[4]) > 0:  # noqa: SIM102
        if flat[6:].tolist() == [0, 0, 1]:
            return flat.reshape(3, 3)
    raise ValueError(
        "a camera matrix is (fx, fy, cx, cy), or 3x3 with a last row of 0 0 1, with positive focal "
        f"lengths; got {np.asarray(values).tolist()}"
    )
