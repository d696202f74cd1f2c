"""Checks a block in the types it was stored in, and only then narrows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyevdtl.events import MAX_SIDE
from pyevdtl.io.columns import is_whole
from pyevdtl.io.source import Array, Block, FormatError, Size


@dataclass(frozen=True)
class Validator:
    size: Size | None
    size_source: str
    fractional: bool
    drop_outside: bool

    def __call__(self, block: Block, first: int | None = None) -> Block:
        """Return the block in the readers' types. `first` is its first event's number, if known."""
        x, y, t, p, mark = block
        p = _polarity(block, first)
        if self.fractional or not (is_whole(x) and is_whole(y)):
            # Rectified coordinates may lie outside the sensor, where they add nothing.
            _refuse(~(np.isfinite(x) & np.isfinite(y)), block, first, "has no finite coordinates")
            dtype = np.result_type(x.dtype, y.dtype, np.float32)
            lowest = -1 + 2**-20
        else:
            dtype, lowest = np.dtype(np.int16), 0
        height, width = self.size or (MAX_SIDE, MAX_SIDE)
        if len(t) and (dtype.kind != "f" or self.drop_outside):
            x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
            if not (_within(x, lowest, width) and _within(y, lowest, height)):
                outside = (x < lowest) | (y < lowest) | (x >= width) | (y >= height)
                if not self.drop_outside:
                    _refuse(outside, block, first, self._outside(x, y))
                x, y, t, p = x[~outside], y[~outside], t[~outside], p[~outside]
        return Block(
            _narrowed(x, dtype), _narrowed(y, dtype), np.ascontiguousarray(t, np.int64), p, mark
        )

    def _outside(self, x: Array, y: Array) -> str:
        if self.size is None:
            return "lies outside any sensor; check the column order, or use drop_outside=True"
        origin = "" if self.size_source == "given" else f", taken from the {self.size_source}"
        swapped = min(x.min(), y.min()) >= 0 and x.max() < self.size[0] and y.max() < self.size[1]
        advice = "are they swapped?" if swapped else "give size=, or use drop_outside=True"
        return f"lies outside the (height, width) of {self.size}{origin}; {advice}"


def _within(values: Array, lowest: float, limit: int) -> bool:
    if values.dtype.kind == "f":
        return values.min() >= lowest and values.max() < limit
    if values.dtype.kind == "i":
        # Seen as unsigned, negative values are the largest, so one pass checks both ends.
        limit = min(limit, 1 << 8 * values.itemsize - 1)
        values = values.view(values.dtype.str.replace("i", "u"))
    return int(values.max()) < limit


def _narrowed(values: Array, dtype: np.dtype[Any]) -> Array:
    same_bits = values.dtype == np.uint16 and dtype == np.int16
    return np.ascontiguousarray(values.view(dtype) if same_bits else values, dtype)


def _polarity(block: Block, first: int | None) -> Array:
    p = np.ascontiguousarray(block.p)
    if not len(p) or (p.dtype.kind != "f" and _within(p, 0, 2)):
        return p.view(np.int8) if p.dtype in (np.int8, np.uint8) else p.astype(np.int8)
    off = -1 if p.dtype.kind in "if" and p[np.argmax(p != 1)] == -1 else 0
    cause = "is neither of {0, 1} nor of {-1, +1}; is the column order right"
    if p.dtype.kind == "u":
        cause += ", or was -1 stored in an unsigned type"
    _refuse((p != 1) & (p != off), block, first, f"has a polarity that {cause}?")
    return (p > 0).view(np.int8)


def _refuse(bad: Array, block: Block, first: int | None, fault: str) -> None:
    if bad.any():
        i = int(np.argmax(bad))
        event = "the event" if first is None else f"event {first + i}"
        x, y, t, p = (column[i] for column in block[:4])
        raise FormatError(f"{event} (x={x}, y={y}, t={t}, p={p}) {fault}")
