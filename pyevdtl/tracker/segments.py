"""Training samples: a frame, points in it, and the events of the next few steps."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyevdtl.events import Events
from pyevdtl.geometry.corners import find_corners
from pyevdtl.io.source import Array
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.preparing import test_clip_of

Random = np.random.Generator

_TRIES = 200


class Segment(NamedTuple):
    frame: Tensor
    """(1, H, W), grey and undistorted."""
    points: Tensor
    """(N, 2) in that frame."""
    windows: list[Events]
    truth: Tensor | None = None
    """(steps, N, 2) at the windows' ends; NaN where a track is not known."""
    geometry: tuple[Array, Array] | None = None
    """The camera's matrix, and (steps + 1, 3, 4) views from its pose at the frame."""


@lru_cache(4096)
def open_clip(path: Path, poses: Path | None = None) -> Clip:
    return Clip(path, poses=poses)


def draw_several(count: int, attempt: Callable[[], Segment | None], lack: str) -> list[Segment]:
    found = (next(filter(None, (attempt() for _ in range(_TRIES))), None) for _ in range(count))
    segments = list(filter(None, found))
    if not segments:
        raise ValueError(f"found no usable sample in {_TRIES} tries: {lack}")
    return segments


def supervised_segment(
    clip: Clip, random: Random, tracks: int, steps: int, period: int, any_frame: bool
) -> Segment | None:
    clip.require_frames()
    place = int(random.integers(len(clip.frames))) if any_frame else 0
    edges = clip.frames.times[place] + period * np.arange(steps + 1)
    seconds = edges / 1e6
    needed = seconds[(steps + 1) // 2] - 1e-6
    usable = [
        track
        for track in clip.undistorted_truth.values()
        if track.seconds[0] <= seconds[0] + 1e-6 and track.seconds[-1] >= needed
    ]
    if not usable:
        return None
    chosen = [usable[index] for index in random.permutation(len(usable))[:tracks]]
    paths = np.stack([track.at(seconds) for track in chosen], 1)
    paths[seconds[:, None] > [track.seconds[-1] + 1e-6 for track in chosen]] = np.nan
    truth = torch.from_numpy(paths).float()
    return Segment(_tensor(clip.frame(place)), truth[0], _windows(clip, edges), truth[1:])


def pose_starts(clip: Clip, duration: int) -> Array:
    """The frames from which poses and events last that long, outside the paper's test clips."""
    places, span = clip.posed_frames, clip.events().time_range or (0, 0)
    starts = clip.frames.times[places]
    usable = clip.poses.covers(starts + duration) & (starts + duration <= span[1])
    usable &= starts + duration > span[0]
    if test := test_clip_of(clip):
        tested = clip.frames.times[np.isin(clip.frame_indices, test[1])]
        if len(tested):
            usable &= (starts + duration < tested.min()) | (starts > tested.max())
    return places[usable]


def pose_segment(
    clip: Clip, places: Array, random: Random, tracks: int, steps: int, period: int
) -> Segment | None:
    place = places[random.integers(len(places))]
    frame, edges = clip.frame(place), clip.frames.times[place] + period * np.arange(steps + 1)
    corners = random.permutation(find_corners(frame, max(15, tracks)))[:tracks]
    if not len(corners):
        return None
    points, geometry = torch.from_numpy(corners).float(), (clip.matrix, clip.poses.relative(edges))
    return Segment(_tensor(frame), points, _windows(clip, edges), geometry=geometry)


def _tensor(frame: Array) -> Tensor:
    return torch.from_numpy(frame)[None]


def _windows(clip: Clip, edges: Array) -> list[Events]:
    recording = clip.events()
    events = clip.undistort(recording.window(edges[0], edges[-1]))
    recording.close()  # thousands of clips cannot all keep a cache
    if (np.diff(events.t) < 0).any():
        events = events[np.argsort(events.t, kind="stable")]
    cuts, times = np.searchsorted(events.t, edges), edges.tolist()
    return [
        events[cuts[n] : cuts[n + 1]].replace(window=(times[n], times[n + 1]))
        for n in range(len(edges) - 1)
    ]
