"""Tracking a recording from disk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

from pyevdtl.events import Events
from pyevdtl.io.tracks import Points, Tracks, tracks_of
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.live import Step, Tracker
from pyevdtl.tracker.published import BinnedSurface
from pyevdtl.tracker.windows import MOST_STEPS


class Run:
    """A tracker on a clip. Iterating gives the starting points, then each step.

    Args:
        points: by default, corners are detected.
        frame: which one to start from, unless the points have a time.
        duration: microseconds to track for; by default, until the events end.
        undistort: whether to use a calibration that the clip's folder holds.
        settings: the keyword arguments of `Tracker`.
    """

    def __init__(
        self,
        clip: Clip,
        points: Points | None = None,
        frame: int = 0,
        duration: int | None = None,
        period: int | None = None,
        undistort: bool = True,
        **settings: Any,
    ) -> None:
        self.clip, self.period = clip, period or clip.period
        clip.require_frames()
        timed = None if points is None else points.time
        frame = frame if timed is None else clip.frame_at(timed)
        if not 0 <= frame < len(clip.frames):
            raise ValueError(f"{clip.path}: there is no frame {frame}; it has {len(clip.frames)}")
        self.start = int(clip.frames.times[frame]) if timed is None else timed
        length = self._last_time(frame) - self.start
        self.steps = -(-min(length, duration or length) // self.period)
        if not 0 < self.steps <= 100 * MOST_STEPS:
            raise ValueError(f"{clip.path}: that would be {self.steps:,} steps; check the times")
        if points is not None:
            settings |= {"points": points.positions, "ids": points.ids}
        if undistort:
            settings["calibration"], settings["frame_calibration"] = clip.cameras
        image = clip.raw_frame(frame)
        self.tracker = Tracker(clip.size, image, self.start, period=self.period, **settings)
        if clip.recording is None and not isinstance(self.tracker.encoder, BinnedSurface):
            raise ValueError(f"{clip.path}: the authors' tensors suit only the published network")
        self.disturb: Callable[[Events], Events] = lambda events: events

    def _last_time(self, frame: int) -> int:
        clip = self.clip
        if clip.recording is None:
            if frame:
                raise ValueError(f"{clip.path}: the authors' clips start from their first frame")
            return int(clip.frames.times[-1]) - self.period
        span = clip.recording.time_range
        if span is None or span[1] <= self.start:
            raise ValueError(
                f"{clip.path}: there are no events after the frame at {self.start / 1e6:.6f} s"
            )
        if span[0] - self.start > 60_000_000:
            raise ValueError(
                f"{clip.path}: the frame is at {self.start / 1e6:.6f} s, but the events begin at "
                f"{span[0] / 1e6:.6f} s; are they on one clock?"
            )
        return span[1]

    def __iter__(self) -> Iterator[Step]:
        yield self.tracker.current
        for step in self._steps():
            if not len(step.ids):
                return
            yield step

    def _steps(self) -> Iterator[Step]:
        if self.clip.recording is None:
            surfaces = self.clip.stored_surfaces(self.period)
            for _, surface in zip(range(self.steps), surfaces, strict=False):
                yield self.tracker.advance(torch.from_numpy(surface))
            return
        for number in range(self.steps):
            start = self.start + number * self.period
            events = self.disturb(self.clip.recording.window(start, start + self.period))
            yield from self.tracker.feed(events, until=start + self.period)


def against(clip: Clip, truth: Tracks, **settings: Any) -> Run:
    """The benchmark's run: from the truth's first points to its end, with no track ended early."""
    if not truth:
        raise ValueError(f"{clip.path}: it has no true tracks")
    end = round(max(track.seconds[-1] for track in truth.values()) * 1e6)
    points = Points.earliest(truth)
    return Run(clip, points, duration=end - (points.time or 0), keep_outside=True, **settings)


def collect(steps: Iterable[Step]) -> Tracks:
    rows = [(s.ids, np.full(len(s.ids), s.time / 1e6), s.positions) for s in steps]
    return tracks_of(*map(np.concatenate, zip(*rows, strict=True)))
