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
    HotPixelFilter,
    LiveTimeSurface,
    RefractoryFilter,
    add_noise,
    affinity_graph,
    affinity_loss,
    binned_time_surface,
    correlation_map,
    count_mean_std,
    crop,
    distillation_loss,
    downsample,
    drop_events,
    drop_pixels,
    event_image,
    event_stack,
    extract_patches,
    flip,
    frames_to_events,
    histogram,
    hot_pixels,
    local_correlation,
    rectify,
    reverse_time,
    scatter_events,
    time_surface,
    tore,
    voxel_grid,
    warp,
)

if "torch" in sys.modules:
    import pyevdtl.torch_ops  # noqa: F401

__all__ = [
    "BackgroundActivityFilter",
    "Calibration",
    "EventBatch",
    "Events",
    "HotPixelFilter",
    "LiveTimeSurface",
    "Recording",
    "RefractoryFilter",
    "__version__",
    "add_noise",
    "affinity_graph",
    "affinity_loss",
    "binned_time_surface",
    "build_info",
    "collate",
    "concatenate",
    "correlation_map",
    "count_mean_std",
    "crop",
    "distillation_loss",
    "downsample",
    "drop_events",
    "drop_pixels",
    "event_image",
    "event_stack",
    "extract_patches",
    "flip",
    "frames_to_events",
    "get_num_threads",
    "histogram",
    "hot_pixels",
    "local_correlation",
    "open",
    "read",
    "rectify",
    "reverse_time",
    "scatter_events",
    "set_num_threads",
    "time_surface",
    "tore",
    "voxel_grid",
    "warp",
]


def __getattr__(name: str) -> ModuleType:
    """The larger parts are imported on first use."""
    if name not in ("data", "dtl", "nn", "sim", "tracker", "transforms"):
        raise AttributeError(f"module 'pyevdtl' has no attribute {name!r}")
    return importlib.import_module(f"pyevdtl.{name}")
