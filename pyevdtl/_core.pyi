"""The compiled extension. Its arrays and places come from `_native`."""

import enum
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_View: TypeAlias = Any
_Place: TypeAlias = tuple[int, bool] | tuple[int, int, bool, Callable[[int], _View]]
_Edges: TypeAlias = _View | int | None

CUDA_ARCHITECTURES: list[int]
MAX_SIDE: int
MAX_PIXELS: int
MAX_BINS: int
MAX_DEPTH: int
TICKS: int
MAX_RADIUS: int
MAX_PATCH_SIZE: int
OUTPUTS_TOGETHER: int

def available_cpus() -> int: ...
def find_team(library: str, /) -> None: ...
def simd() -> str: ...
def supported_simd() -> list[str]: ...
def use_simd(name: str, /) -> None: ...
def overlap(place: _Place, out: _View, other: _View, /) -> bool: ...
def first_faults(
    place: _Place, x: _View, y: _View, t: _View, p: _View, height: int, width: int, /
) -> list[int]: ...

class _Representation:
    def __call__(
        self,
        place: _Place,
        x: _View,
        y: _View,
        t: _View,
        p: _View,
        offsets: _View | None,
        starts: _Edges,
        ends: _Edges,
        out: _View,
        /,
        *settings: float | None,
    ) -> None: ...

histogram: _Representation
event_stack: _Representation
voxel_grid: _Representation
dsec_voxel_grid: _Representation
count_mean_std: _Representation
time_surface: _Representation
binned_time_surface: _Representation
event_image: _Representation
tore: _Representation

class _Step:
    """Takes arrays, of which it overwrites one, and then plain settings."""

    def __call__(self, place: _Place, /, *arguments: _View | float | None) -> None: ...

neighbour_dots: _Step
neighbour_sum: _Step
affinity_dots: _Step
graph_cosines: _Step
graph_weights: _Step
loss_terms: _Step
loss_weights: _Step
sum_over_channels: _Step
sum_over_pixels: _Step
outer_product: _Step
extract_patches: _Step
patch_image_gradient: _Step
patch_centre_gradient: _Step
divergence: _Step
divergence_gradient: _Step
scatter_values: _Step
gather_values: _Step
move_events: _Step
remap_events: _Step
mark_at_random: _Step
mark_by_pixel: _Step
warp_events: _Step
event_image_gradient: _Step
keep_newest: _Step
age_newest: _Step
select: _Step
fade_traces: _Step
slide_templates: _Step
convolutions: _Step

def first_step_back(place: _Place, t: _View, previous: int, /) -> int: ...
def narrow_events(*arguments: _View | float) -> bool: ...
def time_range(place: _Place, t: _View, /) -> tuple[int, int]: ...
def filter_background(*arguments: _View | int) -> None: ...
def filter_refractory(*arguments: _View | int) -> None: ...
def filter_hot_pixels(*arguments: _View | int) -> None: ...
def averaged_surfaces(*arguments: _View | float) -> None: ...
def trace_work(height: int, width: int, /) -> int: ...
def simulate(
    frames: _View,
    times: _View,
    levels: _View,
    ready_at: _View,
    time: int | None,
    frames_are_log: bool,
    off_threshold: float,
    on_threshold: float,
    threshold_spread: float,
    refractory: int,
    noise_rate: float,
    hot_pixels: int,
    hot_pixel_rate: float,
    seed: int,
    most_events: int,
    threads: int,
    /,
) -> tuple[NDArray[np.int16], NDArray[np.int16], NDArray[np.int64], NDArray[np.int8]]: ...

class Encoding(enum.Enum):
    EVT2 = ...
    EVT3 = ...
    DAT1 = ...
    DAT2 = ...
    DAVIS = ...
    DVS128 = ...

class Packing(enum.Enum):
    AEDAT4 = ...
    ROS1 = ...
    ROS2 = ...

def decode_words(
    encoding: Encoding, words: Any, state: Any, height: int, allocate: Any, threads: int, /
) -> tuple[tuple[Any, Any, Any, Any], Any, bytes]: ...
def decode_packets(
    packing: Packing, packets: list[Any], allocate: Any, threads: int, /
) -> tuple[Any, Any, Any, Any]: ...
def unwrap_times(times: Any, previous: int, /) -> None: ...
def copy_exactly(values: Any, out: Any, shift: int, /) -> bool: ...
def unshuffle(planes: Any, first: int, out: Any, /) -> None: ...
def checksum_matches(chunk: Any, /) -> bool: ...
def read_at(descriptor: int, offset: int, buffer: memoryview, threads: int, /) -> int: ...
def split_cells(line: str, separator: str, /) -> list[str]: ...
def is_blank(line: str, /) -> bool: ...
def is_number(cell: str, /) -> bool: ...
def parse_rows(
    text: bytes | memoryview,
    separator: str,
    decimal_mark: str,
    least_cells: int,
    most_cells: int,
    places_and_powers: list[tuple[int, int | None]],
    allocate: Callable[[int], list[NDArray[Any]]],
    threads: int,
    /,
) -> tuple[int, int, tuple[int, int, str] | None]: ...
