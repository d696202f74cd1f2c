"""The ops. Each takes NumPy arrays or tensors, and returns the same kind."""

from pyevdtl.ops.representations import (
    binned_time_surface,
    count_mean_std,
    event_stack,
    histogram,
    time_surface,
    voxel_grid,
)
from pyevdtl.ops.simulator import CameraState, frames_to_events

__all__ = [
    "CameraState",
    "binned_time_surface",
    "count_mean_std",
    "event_stack",
    "frames_to_events",
    "histogram",
    "time_surface",
    "voxel_grid",
]
