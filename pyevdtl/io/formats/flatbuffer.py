"""Just enough of FlatBuffers to read AEDAT 4 packets, with every offset checked."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

from pyevdtl.io.source import FormatError

_DAMAGED = "a packet is damaged: it points outside itself"
_READERS = {code: struct.Struct(f"<{code}").unpack_from for code in "bBhHiIqf"}


class Table:
    """The table that the offset stored at `pointer` leads to. Fields go by their schema index."""

    def __init__(self, data: memoryview, pointer: int) -> None:
        self.data = data
        self.start = pointer + self._read("I", pointer)
        self.layout = self.start - self._read("i", self.start)
        if self.layout < 0:
            raise FormatError(_DAMAGED)
        self.fields = self._read("H", self.layout) // 2 - 2

    def _read(self, code: str, at: int) -> Any:
        try:
            return _READERS[code](self.data, at)[0]
        except struct.error:
            raise FormatError(_DAMAGED) from None

    def _place(self, field: int) -> int | None:
        offset = field < self.fields and self._read("H", self.layout + 4 + 2 * field)
        return self.start + offset if offset else None

    def scalar(self, field: int, code: str, default: int = 0) -> Any:
        at = self._place(field)
        return default if at is None else self._read(code, at)

    def _vector(self, field: int, item: int) -> tuple[int, int]:
        at = self._place(field)
        if at is None:
            return 0, 0
        start = at + self._read("I", at) + 4
        stop = start + self._read("I", start - 4) * item
        if stop > len(self.data):
            raise FormatError(_DAMAGED)
        return start, stop

    def bytes(self, field: int, item: int = 1) -> memoryview:
        """The content of a vector whose elements take `item` bytes each."""
        start, stop = self._vector(field, item)
        return self.data[start:stop]

    def tables(self, field: int) -> Iterator[Table]:
        return (Table(self.data, at) for at in range(*self._vector(field, 4), 4))
