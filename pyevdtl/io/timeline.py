"""Finds the blocks that a time window touches, whatever order the events are in.

Each block's times are bounded once. A window then reads only the blocks whose bounds it
overlaps, and picks its events by comparison, so nothing depends on the times being sorted.
A block that proved sorted and valid leaves a sparse index, so that only a window's own rows are
read from it again.
"""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from pyevdtl.io.source import Array, Block, FormatError, Source, Span
from pyevdtl.io.validation import Validator

_CACHE_EVENTS = 1 << 21
_SPARSE = 512
_CHANGED = "the events do not match their index; was the file changed?"


class _Reader:
    """One process's open file and recent blocks."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self.lock = threading.Lock()
        self.blocks: Iterator[Block] = iter(())
        self.next_number: int | None = None
        self.cache: OrderedDict[int, Block] = OrderedDict()
        self.cached_events = 0
        self.rereader: Any = None


class Timeline:
    def __init__(self, source: Source, validate: Validator, spans: Iterable[Span]) -> None:
        self._source, self._validate = source, validate
        self._spans = list(spans)
        self._earliest = np.array([span.earliest for span in self._spans], np.int64)
        self._latest = np.array([span.latest for span in self._spans], np.int64)
        self._reader: _Reader | None = None
        self._sparse: dict[int, tuple[Array, int]] = {}
        """Of each such block, every 512th time and the number of rows."""
        self._rereads = source.rereader() is not None and not validate.drop_outside

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reader": None}

    def close(self) -> None:
        self._reader = None

    def _own_reader(self) -> _Reader:
        # After a fork, the parent's file shares its position with ours.
        if self._reader is None or self._reader.process != os.getpid():
            self._reader = _Reader()
        return self._reader

    def _block(self, number: int) -> Block:
        reader = self._own_reader()
        with reader.lock:
            if number not in reader.cache:
                reader.cache[number] = block = self._validate(self._read(reader, number))
                reader.cached_events += len(block.t)
                if (
                    self._rereads
                    and block.x.dtype == np.int16
                    and (block.t[1:] >= block.t[:-1]).all()
                ):
                    self._sparse[number] = block.t[::_SPARSE].copy(), len(block.t)
            reader.cache.move_to_end(number)
            while reader.cached_events > _CACHE_EVENTS and len(reader.cache) > 1:
                reader.cached_events -= len(reader.cache.popitem(last=False)[1].t)
            return reader.cache[number]

    def _read(self, reader: _Reader, number: int) -> Block:
        span = self._spans[number]
        if reader.next_number != number:
            reader.blocks = self._source.blocks(span.mark)
        reader.next_number = None
        block = next((block for block in reader.blocks if block.mark == span.mark), None)
        t = np.array([span.earliest]) if block is None or not len(block.t) else block.t
        if block is None or t.min() < span.earliest or t.max() > span.latest:
            raise FormatError(_CHANGED)
        reader.next_number = number + 1
        return block

    def _touched(self, start: int, end: int) -> list[int]:
        return np.flatnonzero((self._earliest < end) & (self._latest >= start)).tolist()

    def reread(self, start: int, end: int) -> Block | None:
        """What `between` gives, in new arrays; if its blocks are known, in order and not cached."""
        numbers, reader = self._touched(start, end), self._own_reader()
        if not all(n in self._sparse for n in numbers) or all(n in reader.cache for n in numbers):
            return None
        if any(b != a + 1 or self._latest[a] > self._earliest[b] for a, b in pairwise(numbers)):
            return None
        (early, _), (late, length) = self._sparse[numbers[0]], self._sparse[numbers[-1]]
        known = max(int(early.searchsorted(start)) - 1, 0)
        first = self._spans[numbers[0]].mark + known * _SPARSE
        stop = self._spans[numbers[-1]].mark + min(int(late.searchsorted(end)) * _SPARSE, length)
        with reader.lock:
            rereader: Any = reader.rereader
            reader.rereader = None  # one that has raised is finished
            if rereader is None:
                rereader = self._source.rereader()
                next(rereader)
            x, y, t, p, _ = rereader.send(slice(first, max(first, stop)))
            reader.rereader = rereader
        if len(t) and t[0] != early[known]:
            raise FormatError(_CHANGED)
        inside = slice(*t.searchsorted([start, end]))
        x, y = (np.require(column[inside], np.int16, ("C", "A", "W")) for column in (x, y))
        t = np.require(t[inside], np.int64, ("C", "A", "W"))
        return Block(x, y, t, (p[inside] > 0).view(np.int8))

    def between(self, start: int, end: int) -> Iterator[Block]:
        """The events with start <= t < end, in stored order. The blocks may be borrowed."""
        for number in self._touched(start, end):
            block, span = self._block(number), self._spans[number]
            if span.earliest < start or span.latest >= end:
                inside = (block.t >= start) & (block.t < end)
                first, count = int(inside.argmax()) if len(inside) else 0, np.count_nonzero(inside)
                run = slice(first, first + count)
                keep = run if inside[run].all() else inside
                block = Block(block.x[keep], block.y[keep], block.t[keep], block.p[keep])
            yield block

    def time_range(self) -> tuple[int, int] | None:
        """The earliest and the latest time. Bounds may be loose, so the outer blocks are read."""
        earliest = self._least(self._earliest, 1)
        latest = self._least(-self._latest, -1)
        return None if earliest is None or latest is None else (earliest, -latest)

    def _least(self, bounds: Any, sign: int) -> int | None:
        least = None
        for number in np.argsort(bounds, kind="stable").tolist():
            if least is not None and bounds[number] >= least:
                break
            if len(t := self._block(number).t):
                found = int((sign * t).min())
                least = found if least is None else min(least, found)
        return least
