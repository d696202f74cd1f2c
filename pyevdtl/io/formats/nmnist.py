"""The 5-byte records of N-MNIST and N-Caltech101: x, y, then polarity and a 23-bit time."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl.io.binary import records, require_whole_records
from pyevdtl.io.source import Block, FormatError, Options, Source

_RECORD = np.dtype([("x", "u1"), ("y", "u1"), ("high", "u1"), ("low", ">u2")])
_OVERFLOW_ROW = 240  # not an event: it moves the clock on
_OVERFLOW_STEP = 1 << 13
_LEAP = 500_000  # longer than a whole recording of these data sets


class NMnist(Source):
    format = "N-MNIST binary"

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        require_whole_records(path, 0, _RECORD.itemsize)
        # With no signature to go by, any other .bin file would decode to plausible noise.
        steps = np.diff(next(self.blocks()).t)
        if (steps < -_LEAP).sum() > max(len(steps) // 8, 3):
            raise FormatError("this is not an N-MNIST or N-Caltech101 file: its times are random")

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        start, overflows = mark or (0, 0)
        for offset, rows in records(self.path, start, _RECORD):
            keep = rows["y"] != _OVERFLOW_ROW
            turns = overflows + np.cumsum(~keep)
            t = ((rows["high"] & 0x7F).astype(np.int64) << 16) + rows["low"]
            t += turns * _OVERFLOW_STEP
            p = rows["high"] >> 7
            yield Block(rows["x"][keep], rows["y"][keep], t[keep], p[keep], (offset, overflows))
            overflows = int(turns[-1])
