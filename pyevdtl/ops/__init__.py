"""The ops. Each takes NumPy arrays, CuPy arrays or tensors, and returns the same kind."""

from pyevdtl.ops.affinity import affinity_graph, affinity_loss
from pyevdtl.ops.augmentations import add_noise, drop_events, reverse_time
from pyevdtl.ops.correlation import correlation_map, local_correlation
from pyevdtl.ops.distillation import distillation_loss
from pyevdtl.ops.filters import BackgroundActivityFilter, HotPixelFilter, RefractoryFilter
from pyevdtl.ops.live_surface import LiveTimeSurface
from pyevdtl.ops.moving import crop, downsample, flip, rectify
from pyevdtl.ops.patches import extract_patches
from pyevdtl.ops.pixels import drop_pixels, hot_pixels
from pyevdtl.ops.representations import (
    binned_time_surface,
    count_mean_std,
    event_stack,
    histogram,
    time_surface,
    tore,
    voxel_grid,
)
from pyevdtl.ops.scatter import scatter_events
from pyevdtl.ops.simulator import CameraState, frames_to_events
from pyevdtl.ops.warping import event_image, warp

__all__ = [
    "BackgroundActivityFilter",
    "CameraState",
    "HotPixelFilter",
    "LiveTimeSurface",
    "RefractoryFilter",
    "add_noise",
    "affinity_graph",
    "affinity_loss",
    "binned_time_surface",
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
    "histogram",
    "hot_pixels",
    "local_correlation",
    "rectify",
    "reverse_time",
    "scatter_events",
    "time_surface",
    "tore",
    "voxel_grid",
    "warp",
]
