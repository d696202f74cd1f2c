"""Frames to events."""

from typing import Any, NamedTuple

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import (
    Array,
    as_array,
    astype,
    is_on_gpu,
    is_tensor,
    kind_of,
    like,
    place_of,
    type_name,
)
from pyevdtl._limits import MAX_OUTPUT_BYTES, check_output_size
from pyevdtl._threads import get_num_threads
from pyevdtl.events import Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.ops.arguments import number, whole_number

_BYTES_PER_EVENT = 64  # at the peak: two sorting buffers and the growing columns


class CameraState(NamedTuple):
    """The simulated sensor after a call of `frames_to_events`."""

    levels: Array
    """(4, H, W): the log intensity, its value at the last event, and the OFF and ON thresholds."""
    ready_at: Array
    """(H, W): when each pixel's refractory period ends."""
    time: Array
    """The last frame's time, as an array of no dimensions."""


def frames_to_events(
    frames: Array,
    times: Array,
    *,
    threshold: float | tuple[float, float] = 0.2,
    threshold_spread: float = 0.0,
    refractory: int = 0,
    noise_rate: float = 0.0,
    hot_pixels: int = 0,
    hot_pixel_rate: float = 100.0,
    seed: int = 0,
    log_frames: bool = False,
    state: CameraState | None = None,
) -> tuple[Events, CameraState]:
    """Simulate an event camera watching `frames`, after ESIM (Rebecq et al., 2018).

    Each pixel's level, ln(intensity + 0.001), moves linearly between frames. It fires whenever the
    level has moved by its threshold. The events are sorted by time. Splitting a video over several
    calls, with the same settings and the returned state, gives the same events as one call.

    Args:
        frames: (F, H, W), uint8 or float linear intensity, where 1 is white.
        times: F rising times in whole microseconds.
        threshold: one contrast threshold, or (OFF, ON).
        threshold_spread: the deviation of a normal offset, fixed per pixel and polarity.
            No threshold falls below 0.01. A state keeps the thresholds that it started with.
        refractory: microseconds after an event in which a pixel emits nothing, noise included.
        noise_rate: background events of random polarity, per pixel and second.
        hot_pixels: how many pixels also fire ON events at `hot_pixel_rate` per second.
        log_frames: the frames hold levels already.
        state: from the previous call, which is not changed. Without it, the first frame only
            sets the levels.

    >>> levels = np.array([0.0, 0.5]).reshape(2, 1, 1)
    >>> events, state = frames_to_events(levels, [0, 1000], threshold=0.2, log_frames=True)
    >>> events.t.tolist(), events.p.tolist()
    ([400, 800], [1, 1])
    """
    frames = as_array(frames)
    if is_on_gpu(frames):
        raise ValueError(f"frames_to_events runs on the CPU; the frames are {place_of(frames)}")
    times = like(times, frames)
    if frames.ndim != 3 or tuple(times.shape) != (frames.shape[0],):
        raise ValueError(
            f"expected (F, H, W) frames and F times, got {tuple(frames.shape)} and "
            f"{tuple(times.shape)}"
        )
    if kind_of(frames) != "f" and (log_frames or type_name(frames) != "uint8"):
        raise TypeError(f"frames must be float, or uint8 intensities; got {frames.dtype}")
    if kind_of(times) not in "iu":
        raise TypeError(f"times are whole microseconds, got {times.dtype}")
    size = sensor_size(frames.shape[1:])
    off, on = threshold if isinstance(threshold, tuple | list) else (threshold, threshold)
    settings = (
        bool(log_frames),
        number("threshold", off, 0.01),
        number("threshold", on, 0.01),
        number("threshold_spread", threshold_spread, 0),
        whole_number("refractory", refractory, 0, 2**62),
        number("noise_rate", noise_rate, 0),
        whole_number("hot_pixels", hot_pixels, 0, size[0] * size[1]),
        number("hot_pixel_rate", hot_pixel_rate, 0),
        whole_number("seed", seed, 0, 2**63 - 1),
    )
    previous = (None, None, None) if state is None else [like(array, frames) for array in state]
    run = simulate
    if is_tensor(frames):
        import pyevdtl.torch_ops.simulator as tensors

        run = tensors.call
    x, y, t, p, *following = run(frames, astype(times, "int64"), *previous, *settings)
    return Events(x, y, t, p, size, check=False), CameraState(*following)


def simulate(
    frames: Array, times: Array, levels: Array, ready_at: Array, time: Array, *settings: Any
) -> tuple[Array, ...]:
    """On NumPy arrays: x, y, t and p, then the new state's fields."""
    if time is None:
        check_output_size((5, *frames.shape[1:]), 8)
        levels, ready_at = np.empty((4, *frames.shape[1:])), np.empty(frames.shape[1:], np.int64)
    elif ready_at.shape != frames.shape[1:]:
        raise ValueError(f"the state is for frames of {ready_at.shape}, not {frames.shape[1:]}")
    else:
        levels, ready_at, time = levels.copy(), ready_at.copy(), int(time)
    settings = (*settings, MAX_OUTPUT_BYTES // _BYTES_PER_EVENT, get_num_threads())
    columns = _core.simulate(np.ascontiguousarray(frames), times, levels, ready_at, time, *settings)
    return *columns, levels, ready_at, np.array(times[-1] if len(times) else time, np.int64)
