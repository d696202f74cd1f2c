"""Pieces shared by the cameras' binary formats: text headers, fixed records, wrapping clocks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from pyevdtl.io.source import BLOCK, Array, FormatError

_LONGEST_LINE = 1 << 20
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def text_header(path: Path, prefix: bytes, last: bytes) -> tuple[list[str], int]:
    """Return the leading lines that start with `prefix`, up to `last`, and the data's offset."""
    lines: list[str] = []
    offset = 0
    with path.open("rb") as file:
        while (line := file.readline(_LONGEST_LINE)).startswith(prefix):
            # Data may happen to begin with the prefix, but it does not go on as a line of text.
            if _CONTROL.search(line):
                break
            if not line.endswith(b"\n"):
                if line.isascii():
                    raise FormatError("the file is truncated inside its header")
                break
            offset += len(line)
            lines.append(line[len(prefix) :].decode("latin-1").strip())
            if line.strip() == last:
                break
    return lines, offset


def require_whole_records(path: Path, offset: int, length: int) -> None:
    if spare := (path.stat().st_size - offset) % length:
        raise FormatError(f"the file is truncated: its last record has {spare} of {length} bytes")


def records(
    path: Path, offset: int, dtype: DTypeLike, count: int = BLOCK
) -> Iterator[tuple[int, Array]]:
    """Yield (byte offset, records) from `offset` to the end of the file."""
    length = np.dtype(dtype).itemsize
    with path.open("rb") as file:
        file.seek(offset)
        while data := file.read(count * length):
            yield offset, np.frombuffer(data, dtype)
            offset += len(data)


def unwrap(counter: Array, bits: int, previous: int | None) -> Array:
    """Widen readings of a clock that wraps at 2**bits, continuing from the widened `previous`."""
    t = counter.astype(np.int64)
    if not len(t):
        return t
    period = 1 << bits
    turns, last = divmod(int(t[0]) if previous is None else previous, period)
    if max(last, counter.max()) - np.int64(min(last, counter.min())) > period // 2:
        steps = np.diff(t, prepend=last)
        # A leap of almost a whole period is a small step back over the wrap, if there was one.
        change = (steps < -period // 2).astype(np.int64) - (steps > period - (period >> 8))
        running = turns + np.cumsum(change)
        t += (running - np.minimum(np.minimum.accumulate(running), 0)) * period
    elif turns:
        t += turns * period
    return t
