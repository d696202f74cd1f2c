"""The names in the files that `convert` writes; docs/file-format.md describes them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyevdtl.io.source import BLOCK, FormatError, Span

CURRENT_VERSION = 1

VERSION = "pyevdtl_version"
SIZE = "size"
SIZE_SOURCE = "size_source"
INDEX = "index"
FRAME_TIMES = "frames/t"
FRAME_EXPOSURES = "frames/exposure"
IMU = "imu"
TRIGGERS = "triggers"

INDEX_ROW = np.dtype([("start", "<i8"), ("stop", "<i8"), ("t_min", "<i8"), ("t_max", "<i8")])


def image_name(index: int) -> str:
    return f"frames/images/{index:06d}"


def is_ours(arrays: Mapping[str, Any]) -> bool:
    if VERSION not in arrays:
        return False
    version = int(arrays[VERSION][()])
    if version > CURRENT_VERSION:
        raise FormatError(
            f"the file has format version {version}, and this release reads up to "
            f"{CURRENT_VERSION}; upgrade pyevdtl"
        )
    return True


def spans(arrays: Mapping[str, Any], count: int) -> list[Span]:
    """The stored index; empty if it is absent or does not describe blocks as they are read."""
    if INDEX not in arrays:
        return []
    index = arrays[INDEX][()]
    starts = np.arange(0, count, BLOCK)
    if not np.array_equal(index["start"], starts) or index["stop"][-1:].tolist() != [count]:
        return []
    return [Span(start, earliest, latest) for start, _, earliest, latest in index.tolist()]
