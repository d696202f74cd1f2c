"""A hint to the allocator, for loops that free and allocate the same megabytes."""

import numpy as np


def keep_freed_memory() -> None:
    """Once glibc has seen a large block freed, it stops returning each step's memory to the system.

    Faulting those pages back in would take a fifth of the time or more.
    """
    np.empty(30 << 20, np.uint8)
