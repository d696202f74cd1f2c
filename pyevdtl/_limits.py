"""Stated limits, set above what real sensors and pipelines bring."""

import math
import os

from pyevdtl import _core

MAX_SIDE = _core.MAX_SIDE
MAX_PIXELS = _core.MAX_PIXELS
MAX_BINS = _core.MAX_BINS
MAX_DEPTH = _core.MAX_DEPTH
MAX_OUTPUT_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2


def check_output_size(shape: tuple[int, ...], item_bytes: int) -> None:
    needed = math.prod(shape) * item_bytes
    if needed > MAX_OUTPUT_BYTES:
        raise ValueError(
            f"an output of shape {shape} needs {needed / 1e9:.1f} GB, over the limit of half "
            f"this machine's memory ({MAX_OUTPUT_BYTES / 1e9:.1f} GB)"
        )
