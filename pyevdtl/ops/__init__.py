"""The ops. Each takes NumPy arrays, CuPy arrays or tensors, and returns the same kind."""

from pyevdtl.ops.affinity import affinity_graph, affinity_loss
from pyevdtl.ops.correlation import correlation_map, local_correlation
from pyevdtl.ops.distillation import distillation_loss
from pyevdtl.ops.filters import BackgroundActivityFilter, RefractoryFilter
from pyevdtl.ops.patches import extract_patches
from pyevdtl.ops.rectify import rectify
from pyevdtl.ops.representations import (
    binned_time_surface,
    count_mean_std,
    event_stack,
    histogram,
    time_surface,
    voxel_grid,
)
from pyevdtl.ops.scatter import scatter_events
from pyevdtl.ops.simulator import CameraState, frames_to_events

__all__ = [
    "BackgroundActivityFilter",
    "CameraState",
    "RefractoryFilter",
    "affinity_graph",
    "affinity_loss",
    "binned_time_surface",
    "correlation_map",
    "count_mean_std",
    "distillation_loss",
    "event_stack",
    "extract_patches",
    "frames_to_events",
    "histogram",
    "local_correlation",
    "rectify",
    "scatter_events",
    "time_surface",
    "voxel_grid",
]
