"""Training samples: a frame, points in it, and the events of the next few steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
from pyevdtl.tracker.degradation import degrade_events, degrade_frame
from pyevdtl.tracker.preparing import test_clip_of
from pyevdtl.tracker.windows import split

Random = np.random.Generator

_TRIES = 200
_OLD_WINDOW = 50_000  # history is coarse, but for its last few steps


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
    history: Sequence[Events] = ()
    """The windows before the first, for the encoder alone."""
    starts: Tensor | None = None
    """(N, 2): where the points are when the first window begins, if that is after the frame."""
    picture_after: int | None = None
    """Take the frame from the encoder instead, after this many windows of history."""


class Plan(NamedTuple):
    """How to cut a segment. Times are microseconds."""

    tracks: int
    steps: int
    period: int
    history: int = 0
    any_frame: bool = True
    delay: int = 0
    """The longest time from the frame to the first window."""
    degrade: bool = False


@lru_cache(4096)
def open_clip(path: Path, poses: Path | None = None) -> Clip:
    return Clip(path, poses=poses)


def not_held_out(paths: list[Path], held_out: list[Path]) -> list[Path]:
    apart = {path.resolve() for path in held_out}
    if not (training := [path for path in paths if path.resolve() not in apart]):
        raise ValueError("every training clip is also in the validation folder")
    return training


def draw_several(count: int, attempt: Callable[[], Segment | None], lack: str) -> list[Segment]:
    found = (next(filter(None, (attempt() for _ in range(_TRIES))), None) for _ in range(count))
    segments = list(filter(None, found))
    if not segments:
        raise ValueError(f"found no usable sample in {_TRIES} tries: {lack}")
    return segments


def supervised_segment(clip: Clip, random: Random, plan: Plan) -> Segment | None:
    clip.require_frames()
    place = int(random.integers(len(clip.frames))) if plan.any_frame else 0
    taken = int(clip.frames.times[place])
    first = taken + int(plan.delay * max(random.uniform(-0.2, 1), 0) ** 2)
    seconds = np.append(taken, first + plan.period * np.arange(plan.steps + 1)) / 1e6
    needed = seconds[1 + (plan.steps + 1) // 2] - 1e-6
    usable = [
        track
        for track in clip.undistorted_truth.values()
        if track.seconds[0] <= seconds[0] + 1e-6 and track.seconds[-1] >= needed
    ]
    if not usable or (plan.delay and seconds[-1] > clip.frames.times[-1] / 1e6 + 1e-6):
        return None
    chosen = [usable[index] for index in random.permutation(len(usable))[: plan.tracks]]
    paths = np.stack([track.at(seconds) for track in chosen], 1)
    paths[seconds[:, None] > [track.seconds[-1] + 1e-6 for track in chosen]] = np.nan
    truth, frame = torch.from_numpy(paths).float(), clip.frame(place)
    history, windows = _windows(clip, random, plan, taken, first)
    picture_after = None
    if plan.degrade:
        frame, seen = degrade_frame(frame, random), [w for w in history if _end(w) <= taken]
        if random.random() < 0.2 and sum(map(len, seen)) > frame.size:
            picture_after = len(seen)
    return Segment(
        _tensor(frame), truth[0], windows, truth[2:], None, history, truth[1], picture_after
    )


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


def pose_segment(clip: Clip, places: Array, random: Random, plan: Plan) -> Segment | None:
    place = places[random.integers(len(places))]
    frame, taken = clip.frame(place), int(clip.frames.times[place])
    corners = random.permutation(find_corners(frame, max(15, plan.tracks)))[: plan.tracks]
    if not len(corners):
        return None
    views = clip.poses.relative(taken + plan.period * np.arange(plan.steps + 1))
    history, windows = _windows(clip, random, plan, taken, taken)
    points = torch.from_numpy(corners).float()
    return Segment(_tensor(frame), points, windows, None, (clip.matrix, views), history)


def _tensor(frame: Array) -> Tensor:
    return torch.from_numpy(frame)[None]


def _end(window: Events) -> int:
    return window.window[1] if window.window else 0


def _windows(
    clip: Clip, random: Random, plan: Plan, taken: int, first: int
) -> tuple[list[Events], list[Events]]:
    """Those of the history, and those of the steps."""
    recording, edges = clip.events(), first + plan.period * np.arange(plan.steps + 1)
    if plan.history:
        earliest = max(first - plan.history, (recording.time_range or (first,))[0])
        if plan.degrade and random.random() < 0.2:  # as in a recording that begins at its frame
            earliest = max(earliest, taken)
        recent = first - plan.period * np.arange(1, 4)
        older = np.r_[recent, np.arange(recent[-1], earliest, -_OLD_WINDOW), taken, earliest]
        edges = np.union1d(older[(older >= earliest) & (older < first)], edges)
    events = clip.undistort(recording.window(edges[0], edges[-1]))
    recording.close()  # thousands of clips cannot all keep a cache
    if plan.degrade:
        events = degrade_events(events, random)
    windows = list(split(events, edges)[0])
    return windows[: -plan.steps], windows[-plan.steps :]
