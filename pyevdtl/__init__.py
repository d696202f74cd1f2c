"""Fast event-camera ops for NumPy and torch."""

import pkgutil
import sys

# Started in the checkout, Python finds these sources, while the extension is where pip put it.
__path__ = pkgutil.extend_path(__path__, __name__)

from pyevdtl._build import __version__, build_info
from pyevdtl._threads import get_num_threads, set_num_threads
from pyevdtl.events import EventBatch, Events, collate, concatenate
from pyevdtl.io import Recording, open, read
from pyevdtl.ops import (
    binned_time_surface,
    count_mean_std,
    event_stack,
    frames_to_events,
    histogram,
    time_surface,
    voxel_grid,
)

if "torch" in sys.modules:
    import pyevdtl.torch_ops  # noqa: F401

__all__ = [
    "EventBatch",
    "Events",
    "Recording",
    "__version__",
    "binned_time_surface",
    "build_info",
    "collate",
    "concatenate",
    "count_mean_std",
    "event_stack",
    "frames_to_events",
    "get_num_threads",
    "histogram",
    "open",
    "read",
    "set_num_threads",
    "time_surface",
    "voxel_grid",
]
