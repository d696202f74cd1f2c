"""Drop-ins for other pipelines: their conventions, without their faults. See docs/drop-ins.md."""

from typing import TYPE_CHECKING, Any

from pyevdtl.transforms.rvt import MixedDensityEventStack, StackedHistogram
from pyevdtl.transforms.tonic_filters import Denoise, DropPixel, RefractoryPeriod
from pyevdtl.transforms.tonic_grids import (
    ToAveragedTimesurface,
    ToFrame,
    ToImage,
    ToTimesurface,
    ToVoxelGrid,
)
from pyevdtl.transforms.voxels import VoxelGrid, events_to_voxel_grid

if TYPE_CHECKING:
    from pyevdtl.transforms.sampler import SpatialCorrelationSampler

__all__ = [
    "Denoise",
    "DropPixel",
    "MixedDensityEventStack",
    "RefractoryPeriod",
    "SpatialCorrelationSampler",
    "StackedHistogram",
    "ToAveragedTimesurface",
    "ToFrame",
    "ToImage",
    "ToTimesurface",
    "ToVoxelGrid",
    "VoxelGrid",
    "events_to_voxel_grid",
]


def __getattr__(name: str) -> Any:
    """The one torch module is imported on first use."""
    if name != "SpatialCorrelationSampler":
        raise AttributeError(f"module 'pyevdtl.transforms' has no attribute {name!r}")
    from pyevdtl.transforms.sampler import SpatialCorrelationSampler

    return SpatialCorrelationSampler
