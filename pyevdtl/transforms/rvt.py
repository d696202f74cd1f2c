"""The two representations of RVT. Their bins' edges are where its float32 arithmetic puts them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from pyevdtl import ops
from pyevdtl._arrays import Array, astype, contiguous, is_tensor, to_numpy, to_tensor
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.arguments import whole_number
from pyevdtl.transforms.inputs import check_size, ends_of, per_sample

_FEW = 20_000  # events, below which torch's calls cost more than sharing its threads gains


class _Binned:
    def __init__(self, bins: int, height: int, width: int) -> None:
        self.bins, self.height, self.width = whole_number("bins", bins, 1, 2**16), height, width
        self._shares = _least_shares(self._bin_of, self.bins)

    def construct(self, x: Any, y: Array = None, pol: Array = None, time: Array = None) -> Array:
        """From four columns sorted by time; or from `Events` or a batch."""
        if isinstance(x, EventBatch):
            return per_sample(x, self.construct)
        if is_tensor(x) and x.is_cpu and x.numel() < _FEW:
            return to_tensor(self.construct(*map(to_numpy, (x, y, pol, time))))
        size = self.height, self.width
        events = x if isinstance(x, Events) else Events(x, y, time, pol, size)
        check_size(events, size)
        first, last = ends_of(events)
        # The outer bins also take events that are out of order.
        edges = np.empty(self.bins + 1, np.int64)
        edges[0], edges[-1] = -(2**62), 2**62
        edges[1:-1] = _first_offsets(self._shares, max(last - first, 1)) + first
        return self._build(events, (edges[:-1], edges[1:]))

    def _bin_of(self, share: Any) -> Any:
        raise NotImplementedError

    def _build(self, events: Events, window: tuple[Array, Array]) -> Array:
        raise NotImplementedError


def _least_shares(bin_of: Callable[[Any], Any], bins: int) -> Any:
    """For each bin but the first, the least real share of the span whose float32 reaches it."""
    # Positive floats order as their bits do. Those below `bits` fall short.
    wanted, bits = np.arange(1, bins), np.zeros(bins - 1, np.int32)
    for step in 2 ** np.arange(29, -1, -1, dtype=np.int32):
        bits += step * (bin_of((bits + step - 1).view(np.float32)) < wanted)
    return _halfway_down(bits.view(np.float32))


def _halfway_down(values: Any) -> Any:
    """Where real numbers begin to round to these float32 values."""
    return (values.astype(np.float64) + np.nextafter(values, np.float32(0))) / 2


def _first_offsets(shares: Any, span: int) -> Any:
    """The least whole offsets whose float32, over the span's, is at least these shares."""
    least = shares * float(np.float32(span))
    if span <= 2**23:
        return np.ceil(least).astype(np.int64)
    rounded = least.astype(np.float32)
    rounded = np.where(rounded < least, np.nextafter(rounded, np.float32(np.inf)), rounded)
    offsets = np.ceil(_halfway_down(rounded)).astype(np.int64)
    return offsets + (offsets.astype(np.float32) < rounded)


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
        sums = ops.event_stack(
            events, 1, window=window, dtype="int16" if len(events) < 2**15 else "int32"
        )[:, 0]
        for earlier, later in pairwise(sums):
            later += earlier
        return astype(sums.clip(*self._limits), "int8")
