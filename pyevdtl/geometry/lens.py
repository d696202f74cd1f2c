"""Lens models, between ideal and distorted (..., 2) points on the plane z = 1."""

from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

Points = NDArray[np.float64]

COEFFICIENT_COUNTS = {"radtan": (0, 4, 5, 8), "fisheye": (4,)}
_NEWTON_STEPS = 30
_STEP = 1e-7


def distort(ideal: Points, model: str, coefficients: tuple[float, ...]) -> Points:
    x, y = ideal[..., 0], ideal[..., 1]
    squared = x * x + y * y
    if model == "fisheye":
        radius = np.sqrt(np.maximum(squared, 1e-300))
        angle = np.arctan(radius)
        return ideal * (angle / radius * polyval(angle**2, (1, *coefficients)))[..., None]
    k1, k2, p1, p2, k3, *divisor = (*coefficients, *(0.0,) * (8 - len(coefficients)))
    scale = polyval(squared, (1, k1, k2, k3)) / polyval(squared, (1, *divisor))
    dx = 2 * p1 * x * y + p2 * (squared + 2 * x * x)
    dy = 2 * p2 * x * y + p1 * (squared + 2 * y * y)
    return np.stack([x * scale + dx, y * scale + dy], -1)


def undistort(seen: Points, model: str, coefficients: tuple[float, ...]) -> Points:
    """Newton's method. NaN where no ray in front of the camera gives that point."""
    ideal = seen.copy()
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            guess = distort(ideal, model, coefficients)
            ex, ey = _axes(seen - guess)
            solved = np.hypot(ex, ey) < 1e-12
            if (solved | np.isnan(ex)).all():
                break
            (a, c), (b, d) = (
                _axes(distort(ideal + step, model, coefficients) - guess) / _STEP
                for step in _STEP * np.eye(2)
            )
            ideal += np.stack([d * ex - b * ey, a * ey - c * ex], -1) / (a * d - b * c)[..., None]
        # A polynomial can fold back through the centre, which no lens does.
        solved &= (ideal * seen).sum(-1) >= -1e-6
    return np.where(solved[..., None], ideal, np.nan)


def _axes(points: Points) -> Any:
    return np.moveaxis(points, -1, 0)
