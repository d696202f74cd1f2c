"""Fast event-camera ops for NumPy, torch and CuPy."""

import importlib
import pkgutil
import sys
from types import ModuleType

# Started in the checkout, Python finds these sources, while the extension is where pip put it.
__path__ = pkgutil.extend_path(__path__, __name__)

from pyevdtl._build import __version__, build_info
from pyevdtl._threads import get_num_threads, set_num_threads
from pyevdtl.events import EventBatch, Events, collate, concatenate
from pyevdtl.geometry.calibration import Calibration
from pyevdtl.io import Recording, open, read
from pyevdtl.ops import (
    BackgroundActivityFilter,
    RefractoryFilter,
    affinity_graph,
    affinity_loss,
    binned_time_surface,
    correlation_map,
    count_mean_std,
    distillation_loss,
    event_stack,
    extract_patches,
    frames_to_events,
    histogram,
    local_correlation,
    rectify,
    scatter_events,
    time_surface,
    voxel_grid,
)

if "torch" in sys.modules:
    import pyevdtl.torch_ops  # noqa: F401

__all__ = [
    "BackgroundActivityFilter",
    "Calibration",
    "EventBatch",
    "Events",
    "Recording",
    "RefractoryFilter",
    "__version__",
    "affinity_graph",
    "affinity_loss",
    "binned_time_surface",
    "build_info",
    "collate",
    "concatenate",
    "correlation_map",
    "count_mean_std",
    "distillation_loss",
    "event_stack",
    "extract_patches",
    "frames_to_events",
    "get_num_threads",
    "histogram",
    "local_correlation",
    "open",
    "read",
    "rectify",
    "scatter_events",
    "set_num_threads",
    "time_surface",
    "voxel_grid",
]


def __getattr__(name: str) -> ModuleType:
    """The larger parts are imported on first use."""
    if name not in ("dtl", "nn", "sim", "tracker", "transforms"):
        raise AttributeError(f"module 'pyevdtl' has no attribute {name!r}")
    return importlib.import_module(f"pyevdtl.{name}")
