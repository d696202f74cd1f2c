"""Memory for what is read. Faulting in fresh pages costs more than decoding into them."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from pyevdtl.io.source import Array, Block

Columns = tuple[Array, Array, Array, Array]

_HUGE_PAGE = 2 << 20
_MOST_GROWTH = 32


def new_array(count: int, dtype: DTypeLike) -> Array:
    """Like `np.empty`, but a large one lies wholly on the huge pages that NumPy asks for."""
    length = count * np.dtype(dtype).itemsize
    if length < _HUGE_PAGE:
        return np.empty(count, dtype)
    memory = np.empty(length + 2 * _HUGE_PAGE, np.uint8)
    start = -memory.ctypes.data % _HUGE_PAGE
    return memory[start : start + length].view(dtype)


def new_columns(count: int) -> Columns:
    """Room for x, y, t and p in the types that readers give."""
    x, y = new_array(count, np.int16), new_array(count, np.int16)
    return x, y, new_array(count, np.int64), new_array(count, np.int8)


class GrowingColumns:
    """Columns whose final length is only estimated. Room that stays unused takes no memory."""

    def __init__(self) -> None:
        self._columns, self._count = new_columns(0), 0

    def extend(self, count: int, done: float) -> Columns:
        """Room for `count` more events, with which about the share `done` of the file is read."""
        start, self._count = self._count, self._count + count
        if self._count > len(self._columns[0]):
            growth = 1 if done >= 1 else min(1.25 / done, _MOST_GROWTH)
            old, self._columns = self._columns, new_columns(int(self._count * growth))
            for source, target in zip(old, self._columns, strict=True):
                target[:start] = source[:start]
        x, y, t, p = (column[start : self._count] for column in self._columns)
        return x, y, t, p

    def block(self) -> Block:
        return Block(*(column[: self._count] for column in self._columns))
