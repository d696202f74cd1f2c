"""How many threads the CPU kernels use."""

import operator
import sys

from pyevdtl import _core

MAX_THREADS = 1024

_chosen: int | None = None


def set_num_threads(count: int | None) -> None:
    """Use at most `count` threads in the CPU kernels; None restores the default."""
    global _chosen
    if count is not None:
        count = operator.index(count)
        if not 1 <= count <= MAX_THREADS:
            raise ValueError(f"the thread count must be from 1 to {MAX_THREADS}, got {count}")
    _chosen = count


def get_num_threads() -> int:
    """The thread limit: as set, else the lower of the CPU affinity and torch's setting.

    A DataLoader worker sets torch to one thread, so the default there is one.
    """
    if _chosen is not None:
        return _chosen
    available = _core.available_cpus()
    torch = sys.modules.get("torch")
    return available if torch is None else min(available, torch.get_num_threads())
