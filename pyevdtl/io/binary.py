"""Pieces shared by the cameras' binary formats: text headers and fixed records."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from pyevdtl import _core
from pyevdtl._threads import get_num_threads
from pyevdtl.io.allocation import new_array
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


def rest_of(path: Path, offset: int) -> Array:
    """The bytes from `offset` to the end of the file."""
    with path.open("rb", buffering=0) as file:
        data = new_array(max(os.fstat(file.fileno()).st_size - offset, 0), np.uint8)
        if _core.read_at(file.fileno(), offset, data.data, get_num_threads()) < len(data):
            raise FormatError("the file has become shorter")
    return data
