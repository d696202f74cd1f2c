"""The simulator as an op. It runs on the CPU."""

from typing import Any

import torch
from torch import Tensor

from pyevdtl._arrays import to_numpy
from pyevdtl.ops.simulator import simulate
from pyevdtl.torch_ops.library import define_without_gradient


def _kernel(*arguments: Any) -> tuple[Tensor, ...]:
    if not arguments[0].is_cpu:
        raise ValueError(
            f"frames_to_events runs on the CPU; the frames are on {arguments[0].device}"
        )
    arrays = [to_numpy(value) if isinstance(value, Tensor) else value for value in arguments]
    return tuple(map(torch.from_numpy, simulate(*arrays)))


def _fake(frames: Tensor, *_: Any) -> tuple[Tensor, ...]:
    count, size = torch.library.get_ctx().new_dynamic_size(), frames.shape[1:]
    types = (torch.int16, torch.int16, torch.int64, torch.int8)
    return (
        *(frames.new_empty((count,), dtype=dtype) for dtype in types),
        frames.new_empty((4, *size), dtype=torch.float64),
        frames.new_empty(size, dtype=torch.int64),
        frames.new_empty((), dtype=torch.int64),
    )


define_without_gradient(
    "frames_to_events(Tensor frames, Tensor times, Tensor? levels, Tensor? ready_at, Tensor? time, "
    "bool log_frames, float off_threshold, float on_threshold, float threshold_spread, "
    "int refractory, float noise_rate, int hot_pixels, float hot_pixel_rate, SymInt seed) "
    "-> (Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor)",
    _kernel,
    _fake,
)

call = torch.ops.pyevdtl.frames_to_events.default
