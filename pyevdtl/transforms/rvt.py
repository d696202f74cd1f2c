"""The two representations of RVT. Their bins' edges are where its float32 arithmetic puts them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyevdtl import ops
from pyevdtl._arrays import Array, astype, contiguous
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.arguments import whole_number
from pyevdtl.transforms.inputs import check_size, ends_of, per_sample


class _Binned:
    def __init__(self, bins: int, height: int, width: int) -> None:
        self.bins, self.height, self.width = whole_number("bins", bins, 1, 2**16), height, width

    def construct(self, x: Any, y: Array = None, pol: Array = None, time: Array = None) -> Array:
        """From four columns sorted by time; or from `Events` or a batch."""
        if isinstance(x, EventBatch):
            return per_sample(x, self.construct)
        size = self.height, self.width
        events = x if isinstance(x, Events) else Events(x, y, time, pol, size)
        check_size(events, size)
        first, last = ends_of(events)
        edges = _first_offsets(self._bin_of, self.bins, max(last - first, 1)) + first
        # The outer bins also take events that are out of order.
        return self._build(events, (np.append(-(2**62), edges), np.append(edges, 2**62)))

    def _bin_of(self, share: Any) -> Any:
        raise NotImplementedError

    def _build(self, events: Events, window: tuple[Array, Array]) -> Array:
        raise NotImplementedError


def _first_offsets(bin_of: Callable[[Any], Any], bins: int, span: int) -> Any:
    """For each bin but the first, the least offset that reaches it; by a search that narrows
    256-fold in each round."""
    wanted, low, step = np.arange(1, bins)[:, None], np.zeros((bins - 1, 1), np.int64), 1
    while step * 256 <= span:
        step *= 256
    while step:
        tried = np.minimum(low + step * np.arange(1, 257), span + 1)
        short = bin_of(tried.astype(np.float32) / np.float32(span)) < wanted
        low, step = np.minimum(low + step * short.sum(1, keepdims=True), span + 1), step // 256
    return np.where(bin_of(np.zeros(1, np.float32)) >= wanted, 0, low + 1)[:, 0]


class StackedHistogram(_Binned):
    """(2 * bins, H, W) uint8: the OFF bins, then the ON bins. Counts stop at the cutoff."""

    def __init__(
        self,
        bins: int,
        height: int,
        width: int,
        count_cutoff: int | None = None,
        fastmode: bool = True,
    ) -> None:
        super().__init__(bins, height, width)
        self.count_cutoff = 255 if count_cutoff is None else min(count_cutoff, 255)

    def get_shape(self) -> tuple[int, int, int]:
        return 2 * self.bins, self.height, self.width

    def _bin_of(self, share: Any) -> Any:
        return share * np.float32(self.bins)

    def _build(self, events: Events, window: tuple[Array, Array]) -> Array:
        counts = ops.histogram(events, cutoff=self.count_cutoff, window=window, dtype="uint8")
        return contiguous(counts[:, 0].swapaxes(0, 1)).reshape(self.get_shape())


class MixedDensityEventStack(_Binned):
    """(bins, H, W) int8: the last channel sums all events, and each before it the older half."""

    def __init__(
        self,
        bins: int,
        height: int,
        width: int,
        count_cutoff: int | None = None,
        allow_compilation: bool = False,
    ) -> None:
        super().__init__(bins, height, width)
        cutoff = 127 if count_cutoff is None else whole_number("count_cutoff", count_cutoff, 0, 127)
        self._limits = -cutoff - (count_cutoff is None), cutoff

    def get_shape(self) -> tuple[int, int, int]:
        return self.bins, self.height, self.width

    def _bin_of(self, share: Any) -> Any:
        return np.float32(self.bins) + np.log2(share.clip(np.float32(1e-6), np.float32(1 - 1e-6)))

    def _build(self, events: Events, window: tuple[Array, Array]) -> Array:
        sums = ops.event_stack(events, 1, window=window, dtype="int32")[:, 0]
        for index in range(1, self.bins):
            sums[index] += sums[index - 1]
        return astype(sums.clip(*self._limits), "int8")
