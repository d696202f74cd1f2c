"""From packets of any length to consecutive windows of one duration."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pyevdtl.events import Events, concatenate
from pyevdtl.io.source import Array

MOST_STEPS = 1_000_000
_MOST_HISTORY = 200


class Windows:
    """A window is finished once an event, or `until`, reaches its end.

    They begin `history` microseconds before `start`, rounded up to whole windows.
    """

    def __init__(self, size: tuple[int, int], start: int, period: int, history: int = 0) -> None:
        self.size, self.start, self.period = size, start, period
        self.time = start - min(-(-history // period), _MOST_HISTORY) * period
        """Where the unfinished window starts."""
        self.late = 0
        self._pending: list[Events] = []

    def add(self, events: Events | None, until: int | None) -> Iterator[tuple[Events, int]]:
        """The windows that this finishes, each with its end."""
        reached = self.time if until is None else until
        if events is not None and events.size != self.size:
            raise ValueError(f"the events have size {events.size}, but the tracker {self.size}")
        if events is not None and len(events):
            events = events.numpy()
            events = events.replace(t=events.t.astype(np.int64, copy=False), check=False)
            reached = max(reached, int(events.t.max()))
        steps = max(reached - self.time, 0) // self.period
        if steps > MOST_STEPS:
            raise ValueError(
                f"{reached / 1e6:.6f} s is over {MOST_STEPS:,} steps after "
                f"{self.time / 1e6:.6f} s; is the start on the events' clock, in microseconds?"
            )
        if events is not None and len(events):
            if events.t.min() < self.time:
                self.late += int(
                    np.count_nonzero((events.t < self.time) & (events.t >= self.start))
                )
                events = events[events.t >= self.time]
            # A camera's driver may reuse the packet's memory.
            self._pending.append(events if steps else concatenate([events]))
        return self._finish(steps) if steps else iter(())

    def _finish(self, steps: int) -> Iterator[tuple[Events, int]]:
        nothing = np.zeros(0, np.int16)
        empty = Events(nothing, nothing, nothing, nothing, self.size, check=False)
        events = (
            self._pending[0] if len(self._pending) == 1 else concatenate([empty, *self._pending])
        )
        edges = self.time + self.period * np.arange(steps + 1)
        windows, later = split(events, edges)
        self._pending, self.time = [concatenate([later])] if len(later) else [], int(edges[-1])
        return zip(windows, map(int, edges[1:]), strict=True)


def split(events: Events, edges: Array) -> tuple[Iterator[Events], Events]:
    """The windows between consecutive edges, and the events after the last."""
    if (events.t[1:] < events.t[:-1]).any():
        # Sorting by window alone takes a radix sort, and is all that the search below needs.
        numbers = np.searchsorted(edges, events.t, "right").astype(np.min_scalar_type(len(edges)))
        events = events[np.argsort(numbers, kind="stable")]
    cuts = np.searchsorted(events.t, edges)
    spans = zip(pairwise(cuts), pairwise(map(int, edges)), strict=True)
    return (events[a:b].replace(window=span) for (a, b), span in spans), events[cuts[-1] :]
