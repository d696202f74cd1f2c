"""Tracking a recording from disk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

from pyevdtl.events import Events
from pyevdtl.io.tables import naming
from pyevdtl.io.tracks import Points, Tracks, tracks_of
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.live import Step, Tracker
from pyevdtl.tracker.published import BinnedSurface
from pyevdtl.tracker.windows import MOST_STEPS

_LONGEST_WAIT = 100_000


class Run:
    """A tracker on a clip. Iterating gives the starting points, then each step.

    Args:
        points: by default, corners are detected.
        frame: which one to start from, unless the points have a time.
        use_frames: False starts from the events alone, as does a recording without frames.
        redetect: replace ended tracks with corners of later frames.
        duration: microseconds to track for; by default, until the events end.
        undistort: whether to use a calibration that the clip's folder holds.
        settings: the keyword arguments of `Tracker`.
    """

    def __init__(
        self,
        clip: Clip,
        points: Points | None = None,
        frame: int | None = None,
        use_frames: bool = True,
        redetect: bool = False,
        duration: int | None = None,
        period: int | None = None,
        undistort: bool = True,
        **settings: Any,
    ) -> None:
        self.clip, self.period = clip, period or clip.period
        self._has_frame = use_frames and (len(clip.frames) > 0 or frame is not None)
        self._redetects, self._open_ended = redetect, redetect or not (self._has_frame or points)
        self.start, place = self._first_time(points, frame)
        length = self._last_time(place) - self.start
        self.steps = -(-min(length, duration or length) // self.period)
        if not 0 < self.steps <= 100 * MOST_STEPS:
            raise ValueError(f"{clip.path}: that would be {self.steps:,} steps; check the times")
        if points is not None:
            settings |= {"points": points.positions, "ids": points.ids}
        if undistort:
            settings["calibration"], settings["frame_calibration"] = clip.cameras
        image = None if place is None else clip.raw_frame(place)
        with naming(clip.path):
            self.tracker = Tracker(clip.size, image, self.start, period=self.period, **settings)
        if clip.recording is None and not isinstance(self.tracker.encoder, BinnedSurface):
            raise ValueError(f"{clip.path}: the authors' tensors need their network's --weights")
        self.tracker.looks_at_events |= redetect and not self._has_frame
        self.disturb: Callable[[Events], Events] = lambda events: events

    def _first_time(self, points: Points | None, frame: int | None) -> tuple[int, int | None]:
        """With the frame to start from, if there is one."""
        clip, timed = self.clip, None if points is None else points.time
        if not self._has_frame:
            if points is not None and timed is None:
                raise ValueError(f"{clip.path}: there is no frame, so the points need a time")
            return (clip.events().time_range or (0,))[0] if timed is None else timed, None
        if timed is not None:
            return timed, clip.frame_at(timed)
        if frame is None:  # the first, unless it is long before the events
            span = clip.recording.time_range if clip.recording else None
            early = clip.frames.times < (span[0] - _LONGEST_WAIT if span else 0)
            frame = int(early.argmin())
        if not 0 <= frame < len(clip.frames):
            raise ValueError(f"{clip.path}: there is no frame {frame}; it has {len(clip.frames)}")
        return int(clip.frames.times[frame]), frame

    def _last_time(self, place: int | None) -> int:
        clip, start = self.clip, f"{self.start / 1e6:.6f} s"
        if clip.recording is None:
            if place != 0:
                raise ValueError(f"{clip.path}: the authors' clips start from their first frame")
            return int(clip.frames.times[-1]) - self.period
        span, what = clip.recording.time_range, "start" if place is None else "frame"
        if span is None or span[1] <= self.start:
            raise ValueError(f"{clip.path}: there are no events after the {what} at {start}")
        if span[0] - self.start > 60_000_000:
            raise ValueError(
                f"{clip.path}: the {what} is at {start}, but the events begin at "
                f"{span[0] / 1e6:.6f} s; are they on one clock?"
            )
        return span[1]

    def __iter__(self) -> Iterator[Step]:
        tracker, times = self.tracker, self.clip.frames.times
        if self.clip.recording is not None and tracker.network.history:
            earliest = self.start - tracker.network.history
            for events in self.clip.recording.windows(
                duration=_LONGEST_WAIT, start=earliest, end=self.start
            ):
                tracker.feed(self.disturb(events))
            tracker.feed(until=self.start)
        yield tracker.current
        for step in self._steps():
            if self._redetects and self._has_frame:
                near = (times - step.time + self.period // 2) // self.period == 0
                for place in np.flatnonzero(near)[:1]:
                    step = tracker.detect(self.clip.raw_frame(place))
            if not (len(step.ids) or self._open_ended):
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
    return Run(clip, points, duration=end - (points.time or 0), keep_all=True, **settings)


def collect(steps: Iterable[Step]) -> Tracks:
    rows = [(s.ids, np.full(len(s.ids), s.time / 1e6), s.positions) for s in steps]
    return tracks_of(*map(np.concatenate, zip(*rows, strict=True)))
