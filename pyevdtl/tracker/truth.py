"""Reference tracks for a static scene, from its frames and camera poses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from pyevdtl.geometry.corners import as_bytes, find_corners
from pyevdtl.geometry.triangulation import reproject
from pyevdtl.io.source import Array
from pyevdtl.io.tracks import Track, Tracks
from pyevdtl.tracker.clip import Clip

_LEAST_FRAMES = 4
_ROUND_TRIP = 0.5  # pixels
_LUCAS_KANADE: dict[str, Any] = {"winSize": (15, 15), "maxLevel": 3}


def reference_tracks(
    clip: Clip,
    indices: range | None = None,
    corners: int = 30,
    tolerance: float = 1.5,
    advance: Callable[[int], object] = lambda _: None,
) -> Tracks:
    """Follow the first frame's corners by Lucas-Kanade, triangulate each, and project it again.

    A track is cut back until it agrees with its static point to `tolerance` pixels in every frame.
    The result is in raw pixels.
    """
    matrix, camera = clip.matrix, clip.cameras[0]
    places = [i for i in clip.posed_frames if indices is None or clip.frame_indices[i] in indices]
    if len(places) < _LEAST_FRAMES:
        raise ValueError(f"{clip.path}: {len(places)} frames have poses; at least 4 are needed")
    paths = _follow(clip, places, corners, advance)
    times = clip.frames.times[places[: len(paths)]]
    views, found = clip.poses.relative(times), []
    for path in paths.swapaxes(0, 1):
        length = int(np.isfinite(path[:, 0]).sum())
        while length >= _LEAST_FRAMES:
            pixels = reproject(path[None, :length], views[:length], matrix).pixels[0]
            if np.linalg.norm(pixels - path[:length], axis=1).max() <= tolerance:
                raw = pixels if camera is None else camera.distort_points(pixels)
                if (raw[0] >= 0).all() and (raw[0] <= np.array(clip.size[::-1]) - 1).all():
                    found.append(Track(times[:length] / 1e6, raw))
                break
            length = length * 9 // 10
    if not found:
        raise ValueError(
            f"{clip.path}: no corner moves as the poses say; are they from camera to world, on the "
            "frames' clock, and is the scene static?"
        )
    return dict(enumerate(found))


def _follow(clip: Clip, places: list[int], count: int, advance: Callable[[int], object]) -> Array:
    """(T, N, 2), with NaN once a corner is lost."""
    before = as_bytes(clip.frame(places[0]))
    rows = [find_corners(before, count, quality=0.05, block=5).astype(np.float32)]
    for place in places[1:]:
        alive = np.flatnonzero(np.isfinite(rows[-1][:, 0]))
        if not len(alive):
            break
        after, points = as_bytes(clip.frame(place)), rows[-1][alive]
        moved, ok, _ = cv2.calcOpticalFlowPyrLK(
            before, after, points, points.copy(), **_LUCAS_KANADE
        )
        back, ok_back, _ = cv2.calcOpticalFlowPyrLK(
            after, before, moved, moved.copy(), **_LUCAS_KANADE
        )
        good = np.logical_and(ok, ok_back).ravel()
        good &= np.linalg.norm(back - points, axis=1) < _ROUND_TRIP
        good &= ((moved >= 0) & (moved <= np.array(after.shape[::-1]) - 1)).all(1)
        rows.append(np.full_like(rows[0], np.nan))
        rows[-1][alive[good]] = moved[good]
        before = after
        advance(1)
    return np.array(rows, float)
