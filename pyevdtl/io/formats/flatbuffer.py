"""Just enough of FlatBuffers to read AEDAT 4 packets, with every offset checked."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pyevdtl.io.source import Array, FormatError

_DAMAGED = "a packet is damaged: it points outside itself"


class Table:
    """The table that the offset stored at `pointer` leads to. Fields go by their schema index."""

    def __init__(self, data: memoryview, pointer: int) -> None:
        self.data = data
        self.start = self._follow(pointer)
        layout = self.start - self._read("i", self.start)
        count = max(self._read("H", layout) // 2 - 2, 0)
        self.offsets = self._unpack(f"{count}H", layout + 4)

    def _unpack(self, codes: str, at: int) -> tuple[Any, ...]:
        if not 0 <= at <= len(self.data) - struct.calcsize("<" + codes):
            raise FormatError(_DAMAGED)
        return struct.unpack_from("<" + codes, self.data, at)

    def _read(self, code: str, at: int) -> Any:
        return self._unpack(code, at)[0]

    def _follow(self, pointer: int) -> int:
        return pointer + int(self._read("I", pointer))

    def _place(self, field: int) -> int | None:
        stored = field < len(self.offsets) and self.offsets[field]
        return self.start + self.offsets[field] if stored else None

    def scalar(self, field: int, code: str, default: int = 0) -> Any:
        at = self._place(field)
        return default if at is None else self._read(code, at)

    def _vector(self, field: int, item: int) -> tuple[int, int]:
        at = self._place(field)
        if at is None:
            return 0, 0
        start = self._follow(at) + 4
        count = self._read("I", start - 4)
        if start + count * item > len(self.data):
            raise FormatError(_DAMAGED)
        return start, count

    def array(self, field: int, dtype: DTypeLike) -> Array:
        start, count = self._vector(field, np.dtype(dtype).itemsize)
        return np.frombuffer(self.data, dtype, count, start)

    def tables(self, field: int) -> Iterator[Table]:
        start, count = self._vector(field, 4)
        return (Table(self.data, start + 4 * i) for i in range(count))
