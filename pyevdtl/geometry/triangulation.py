"""The static point that best explains a track."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyevdtl.geometry.calibration import transform

_ANCHOR_WEIGHT = 1000


class Reprojection(NamedTuple):
    pixels: NDArray[np.float64]
    """(N, T, 2): where each track's point appears in each view."""
    parallax: NDArray[np.float64]
    """(N,): the widest angle, in degrees, between its first ray and another. It is 0 where the
    point would be behind a camera or at its centre, and is then put at infinity instead."""


def reproject(
    tracks: NDArray[Any], views: NDArray[Any], matrix: NDArray[Any], anchored: bool = False
) -> Reprojection:
    """Triangulate (N, T, 2) pixels by the direct linear transform, and project the points again.

    `views` are (T, 3, 4), from `Poses.relative`, and `matrix` is the pinhole camera's.
    With `anchored`, each point is kept on the ray of its first pixel.
    """
    seen = transform(np.linalg.inv(matrix), tracks)
    centres = -np.einsum("tji,tj->ti", views[:, :, :3], views[:, :, 3])
    baseline = np.linalg.norm(centres, axis=1).max()
    # In units of the baseline, the answer does not depend on the poses' unit of length.
    unit = baseline if baseline > 1e-9 else np.inf
    views, centres = views / [1, 1, 1, unit], centres / unit
    weights = np.ones((len(views), 1, 1))
    weights[0] = _ANCHOR_WEIGHT if anchored else 1
    rows = weights * (seen[..., None] * views[:, 2:] - views[:, :2])
    rows = rows.reshape(len(seen), 2 * len(views), 4)
    points = np.linalg.svd(rows, full_matrices=False)[2][:, -1]
    points *= np.where(points[:, 3:] < 0, -1, 1)
    finite = (np.einsum("tj,nj->nt", views[:, 2], points) > 1e-6).all(1) & (unit < np.inf)

    ideal = np.concatenate([seen, np.ones_like(seen[..., :1])], -1)
    points[~finite, :3] = np.einsum(
        "tji,ntj->ni", views[:, :, :3], ideal[~finite] * weights[:, 0] ** 2
    )
    points[~finite, 3] = 0
    rays = points[:, None, :3] - points[:, None, 3:] * centres
    sines = np.linalg.norm(np.cross(rays, rays[:, :1]), axis=-1)
    parallax = np.degrees(np.arctan2(sines, (rays * rays[:, :1]).sum(-1))).max(1, initial=0)
    projected = np.einsum("ij,tjk,nk->nti", matrix, views, points)
    return Reprojection(projected[..., :2] / projected[..., 2:], parallax)
