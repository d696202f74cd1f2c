"""Ragged batches, and joining streams."""

import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from pyevdtl._arrays import (
    Array,
    astype,
    is_cupy,
    is_plain_on_cpu,
    is_tensor,
    join,
    kind_of,
    library_of,
    like,
    on_device_of,
    place_of,
    to_tensor,
    type_name,
)
from pyevdtl.events.columns import Columns
from pyevdtl.events.selecting import masked_offsets
from pyevdtl.events.stream import Events
from pyevdtl.events.times import NO_WINDOW


class EventBatch(Columns):
    """B streams in one set of columns. Sample i is `offsets[i]:offsets[i + 1]`.

    `window` is None, or B starts and B ends, which are `NO_WINDOW` for a sample without one.
    `collate` builds a batch from streams; this constructor takes them already joined.
    """

    __slots__ = ("offsets",)

    def __init__(
        self, joined: Columns, offsets: Array, window: tuple[Array, Array] | None = None
    ) -> None:
        self.x, self.y, self.t, self.p = joined.x, joined.y, joined.t, joined.p
        self.size = joined.size
        self.offsets = like(offsets, self.x)
        self.window = None if window is None else (like(window[0], self.x), like(window[1], self.x))

    def _map(self, convert: Callable[[Array], Array]) -> Self:
        joined = Events._trusted(self.x, self.y, self.t, self.p, self.size, None)._map(convert)
        window = None if self.window is None else (convert(self.window[0]), convert(self.window[1]))
        return type(self)(joined, convert(self.offsets), window)

    def select(self, mask: Array) -> Self:
        mask = like(mask, self.x)
        return super().select(mask)._with(offsets=masked_offsets(self.offsets, mask))

    def __len__(self) -> int:
        return self.offsets.shape[0] - 1

    def __getitem__(self, index: int) -> Events:
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"sample {index} is outside a batch of {len(self)}")
        index %= len(self)
        part = slice(*self.offsets[index : index + 2].tolist())
        window = None
        if self.window is not None and self.window[1][index] != NO_WINDOW:
            window = int(self.window[0][index]), int(self.window[1][index])
        x, y, t, p = self.x[part], self.y[part], self.t[part], self.p[part]
        return Events._trusted(x, y, t, p, self.size, window)

    def __iter__(self) -> Iterator[Events]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"EventBatch({len(self)} samples, {len(self.x):,} events, size={self.size})"


def concatenate(streams: Iterable[Events]) -> Events:
    """Join streams of one sensor, in the given order, into a new one.

    Its window spans theirs, or is None if any of them has none.
    """
    streams = list(streams)
    if not streams:
        raise ValueError("there are no streams to join")
    first = streams[0]
    for index, stream in enumerate(streams):
        if not isinstance(stream, Events):
            raise TypeError(f"stream {index} is a {type(stream).__name__}, not Events")
        if stream.size != first.size:
            raise ValueError(f"stream {index} has size {stream.size}, stream 0 has {first.size}")
        if place_of(stream.x) != place_of(first.x):
            raise TypeError(f"stream {index} is {place_of(stream.x)}, stream 0 {place_of(first.x)}")
    # An empty stream's element types mean nothing, and must not promote the others'.
    filled = [stream for stream in streams if len(stream)] or [first]
    x, y, p = (join([getattr(stream, name) for stream in filled]) for name in "xyp")
    t = join([astype(stream.t, "int64") for stream in filled])
    # The streams may differ in convention. A branch on the values would wait for a GPU.
    if kind_of(p) in "if" and len(p) and (not is_plain_on_cpu(p) or p.min() < 0):
        with on_device_of(p):
            p -= astype((p == 0) & (p.min() < 0), type_name(p))
    windows = [stream.window for stream in streams if stream.window is not None]
    window = None
    if len(windows) == len(streams):
        window = min(start for start, _ in windows), max(end for _, end in windows)
    return Events._trusted(x, y, t, p, first.size, window)


def collate(samples: Sequence[Any]) -> Any:
    """Join `Events` into an `EventBatch`; usable as a DataLoader's `collate_fn`.

    Goes through tuples, lists and dicts. Arrays and numbers are stacked, into tensors if the
    events are tensors; anything else becomes a list.

    >>> a = Events([0], [0], [5], [1], size=(2, 2))
    >>> batch, labels = collate([(a, 3), (a[:0], 7)])
    >>> batch.offsets, labels
    (array([0, 1, 1]), array([3, 7]))
    """
    samples = list(samples)
    if not samples:
        raise ValueError("there are no samples to collate")
    return _collate(samples, _holds_tensor_events(samples[0]))


def _holds_tensor_events(sample: Any) -> bool:
    if isinstance(sample, Events):
        return is_tensor(sample.x)
    if isinstance(sample, Mapping):
        sample = list(sample.values())
    return isinstance(sample, tuple | list) and any(map(_holds_tensor_events, sample))


def _collate(samples: Sequence[Any], as_tensors: bool) -> Any:
    first = samples[0]
    if isinstance(first, Events):
        return _batch(samples)
    if isinstance(first, Mapping):
        if any(sample.keys() != first.keys() for sample in samples):
            raise ValueError("the samples have different keys")
        return {key: _collate([sample[key] for sample in samples], as_tensors) for key in first}
    if isinstance(first, tuple | list):
        if any(len(sample) != len(first) for sample in samples):
            raise ValueError("the samples have different numbers of fields")
        fields = [_collate(field, as_tensors) for field in zip(*samples, strict=True)]
        return getattr(type(first), "_make", type(first))(fields)
    if is_tensor(first) or is_cupy(first):
        with on_device_of(first):
            return library_of(first).stack(list(samples))
    if isinstance(first, np.ndarray | np.bool_ | numbers.Number):
        stacked = np.stack(samples)
        return to_tensor(stacked) if as_tensors else stacked
    return list(samples)


def _batch(streams: Sequence[Events]) -> EventBatch:
    joined = concatenate(streams)
    offsets = np.cumsum([0, *map(len, streams)], dtype=np.int64)
    if all(stream.window is None for stream in streams):
        return EventBatch(joined, offsets)
    edges = np.array([stream.window or (NO_WINDOW, NO_WINDOW) for stream in streams], np.int64)
    return EventBatch(joined, offsets, (edges[:, 0].copy(), edges[:, 1].copy()))
