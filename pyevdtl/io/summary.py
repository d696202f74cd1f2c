"""What one pass over a recording's events finds out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyevdtl.events import MAX_SIDE
from pyevdtl.io.source import Block, Size, Span


@dataclass
class Summary:
    count: int = 0
    on: int = 0
    """The number of ON events."""
    earliest: int | None = None
    latest: int | None = None
    steps_back: int = 0
    """How many events are earlier than the one stored before them."""
    extent: Size = (1, 1)
    """The smallest size that holds every event."""
    coordinates: np.dtype[Any] = field(default_factory=lambda: np.dtype(np.int16))
    spans: list[Span] = field(default_factory=list, repr=False)
    _last: int | None = field(default=None, repr=False)

    def add(self, block: Block) -> None:
        x, _, t, p, mark = block
        if not len(t):
            return
        earliest, latest = int(t.min()), int(t.max())
        self.spans.append(Span(mark, earliest, latest))
        self.earliest = earliest if self.earliest is None else min(self.earliest, earliest)
        self.latest = latest if self.latest is None else max(self.latest, latest)
        self.count += len(t)
        self.on += int(np.count_nonzero(p))
        self.steps_back += int(np.count_nonzero(t[1:] < t[:-1]))
        self.steps_back += self._last is not None and int(t[0]) < self._last
        self._last = int(t[-1])
        height, width = extent(block)
        self.extent = max(self.extent[0], height), max(self.extent[1], width)
        self.coordinates = np.promote_types(self.coordinates, x.dtype)


def extent(block: Block) -> Size:
    """The smallest size that holds the pixels nearest to the block's events."""
    height, width = (round(float(axis.max(initial=0))) + 1 for axis in (block.y, block.x))
    return min(height, MAX_SIDE), min(width, MAX_SIDE)
