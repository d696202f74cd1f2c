"""From items to batches of tensors, with the events still raw."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyevdtl.dtl.data import Item, Span
from pyevdtl.dtl.model import Model
from pyevdtl.events import EventBatch, collate


class Batch(NamedTuple):
    events: EventBatch | None
    stored: Tensor | None
    frames: Tensor | None
    """(B, 1, H, W)."""
    targets: Tensor | None

    def on(self, device: Any) -> Batch:
        moved: Any = (part if part is None else part.to(device, non_blocking=True) for part in self)
        return Batch(*moved)

    def images(self, model: Model) -> Tensor:
        """The model's input."""
        if model.design.takes_frames and self.frames is not None:
            return self.frames.expand(-1, 3, -1, -1)
        if self.stored is not None:
            return model.encoding.from_stored(self.stored)
        return model.encoding(self.events)


class Samples:
    """Items with one span of events. Those read first stay in memory, up to `cache` bytes."""

    def __init__(
        self, items: list[Item], span: Span | None, frames: bool, targets: bool, cache: int = 0
    ) -> None:
        self.items, self.span, self.frames, self.targets = items, span, frames, targets
        self._room, self._kept = cache, dict[int, tuple[Any, ...]]()

    def __len__(self) -> int:
        return len(self.items)

    def batch(self, numbers: Sequence[int]) -> Batch:
        events, *dense = zip(*map(self._sample, numbers), strict=True)
        stored, frames, targets = (
            None if any(array is None for array in arrays) else torch.from_numpy(np.stack(arrays))
            for arrays in dense
        )
        joined = None if events[0] is None else collate(events).to("cpu")
        return Batch(joined, stored, None if frames is None else frames[:, None], targets)

    def in_order(self, size: int) -> Iterator[Batch]:
        for first in range(0, len(self), size):
            yield self.batch(range(first, min(first + size, len(self))))

    def _sample(self, number: int) -> tuple[Any, ...]:
        if number in self._kept:
            return self._kept[number]
        item = self.items[number]
        events = item.events(self.span) if self.span and item.events else None
        wanted = (item.stored, self.span), (item.frame, self.frames), (item.target, self.targets)
        dense = [load() if load and needed else None for load, needed in wanted]
        columns = [] if events is None else [events.x, events.y, events.t, events.p]
        self._room -= sum(array.nbytes for array in (*columns, *dense) if array is not None)
        if self._room >= 0:
            self._kept[number] = events, *dense
        return events, *dense
