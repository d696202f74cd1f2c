"""The events before a time, from a recording on disk."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pyevdtl._memory import keep_freed_memory
from pyevdtl.dtl.data.items import Item, Loader, Span
from pyevdtl.events import Events
from pyevdtl.geometry.corners import grey
from pyevdtl.io import Recording
from pyevdtl.io.output import seconds_text
from pyevdtl.io.source import Array
from pyevdtl.ops import rectify

_MOST_OPEN = 16
_open: OrderedDict[Recording, None] = OrderedDict()


class Stream:
    """Optionally rectified by DSEC's (H, W, 2) map, and cut to the top `rows`."""

    def __init__(
        self, recording: Recording, rectify_map: Array | None = None, rows: int | None = None
    ) -> None:
        self.recording, self.rectify_map, self.rows = recording, rectify_map, rows
        if recording.time_range is None:
            raise ValueError(f"{recording.path}: the recording has no events")
        self.start, self.end = recording.time_range
        recording.close()
        keep_freed_memory()

    def check_clock(self, times: Array, what: str) -> None:
        """Units differ by thousands, so a wrong one leaves the two far apart in place or length."""
        if not len(times):
            return
        first, last = int(times.min()), int(times.max())
        ratio = (last - first) / (self.end - self.start) if last > first else 1
        if last < self.start or first > self.end + 1_000_000 or not 1 / 300 < ratio < 300:
            raise ValueError(
                f"{self.recording.path}: the events run from {seconds_text(self.start)} to "
                f"{seconds_text(self.end)} s, but the {what} from {seconds_text(first)} to "
                f"{seconds_text(last)} s; is a time unit wrong? See time_unit"
            )

    def items(
        self,
        sequence: str,
        names: Sequence[str],
        times: Array,
        frames: Sequence[Loader | None],
        targets: Sequence[Loader | None],
    ) -> list[Item]:
        """One for each time. Those well after the last event have no history."""
        return [
            Item(sequence, name, partial(self.before, t), None, frame, target, self._history(t))
            for name, t, frame, target in zip(names, times.tolist(), frames, targets, strict=True)
        ]

    def _history(self, time: int) -> int:
        # A recording's first event comes a little after its start.
        return time - self.start + 5000 if time < self.end + 50_000 else -1

    def before(self, end: int, span: Span) -> Events:
        _keep_open(self.recording)
        duration = span.duration
        events = self.recording.window(end - duration, end)
        while span.events and len(events) < span.events and end - duration > self.start:
            duration *= 2
            events = self.recording.window(end - duration, end)
        events = newest(events, span.events)
        if self.rectify_map is not None:
            events = rectify(events, self.rectify_map)
        return events if self.rows is None else top_rows(events, self.rows)


def newest(events: Events, count: int | None) -> Events:
    if count is None or not len(events) or events.window is None:
        return events
    return events[-count:].replace(window=(int(events.t[-count:].min()), events.window[1]))


def top_rows(events: Events, rows: int) -> Events:
    return events[events.y < rows].replace(size=(rows, events.size[1]), check=False)


def frame_loaders(recording: Recording) -> list[Loader]:
    return [partial(_grey, load) for load in recording.frames.loaders]


def nearest_frames(recording: Recording, times: Array, within: int) -> list[Loader | None]:
    loaders, own = frame_loaders(recording), recording.frames.times
    if not loaders:
        return [None] * len(times)
    places = np.searchsorted((own[1:] + own[:-1]) // 2, times)
    return [
        loaders[p] if abs(own[p] - t) <= within else None
        for p, t in zip(places, times, strict=True)
    ]


def _grey(load: Any) -> Array:
    return grey(load())


def _keep_open(recording: Recording) -> None:
    """Thousands of recordings cannot all keep a file and a cache."""
    _open[recording] = None
    _open.move_to_end(recording)
    if len(_open) > _MOST_OPEN:
        _open.popitem(last=False)[0].close()
