"""What every representation shares: windows, batches, output types and the NumPy and CuPy path."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import Array, as_array, empty, is_on_gpu, is_tensor, on_device_of, place_of
from pyevdtl._native import launch
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.per_sample import columns_of
from pyevdtl.ops.windows import Window, resolve

_FLOAT32 = np.dtype(np.float32)


class Representation:
    """A kernel of the extension, and the torch op of the same name.

    Args:
        schema: its settings, in the kernel's order and in torch's schema language.
        channels: the output's dimensions before (height, width), from those settings.
        whole_numbers: whether integer outputs make sense.
    """

    def __init__(
        self,
        name: str,
        schema: str,
        channels: Callable[..., tuple[int, ...]],
        whole_numbers: bool = False,
    ) -> None:
        self.name = name
        self.schema = schema
        self.channels = channels
        self.kinds = "iuf" if whole_numbers else "f"
        self.kernel = getattr(_core, name)
        REPRESENTATIONS.append(self)

    def __call__(
        self,
        events: Events | EventBatch,
        settings: tuple[Any, ...],
        window: Window,
        dtype: Any,
        out: Array | None,
    ) -> Array:
        offsets = columns_of(events)[-1]
        starts, ends = resolve(events, window)
        if is_tensor(events.x):
            import pyevdtl.torch_ops.representations as tensors

            return tensors.call(self.name, events, offsets, starts, ends, settings, dtype, out)

        shape = self.shape(offsets, starts, events.size, settings)
        if starts is not None and not isinstance(starts, int):
            with on_device_of(starts):
                starts, ends = starts.reshape(-1), ends.reshape(-1)
        inputs = (events.x, events.y, events.t, events.p, offsets, starts, ends)
        if out is None:
            dtype = _FLOAT32 if dtype is None else np.dtype(dtype)
            self.check_type(dtype, dtype.kind)
            out = empty(events.x, shape, dtype)
            launch(self.kernel, *inputs, out, *settings)
            return out
        # Only what borrows may stand in for `out`, or the result would go to a copy.
        target = out if isinstance(out, np.ndarray) else as_array(out)
        if place_of(target) != place_of(events.x) or not (target is out or is_on_gpu(target)):
            raise TypeError(f"out must be {place_of(events.x)}, like the events; got {type(out)}")
        self.check_type(target.dtype, target.dtype.kind)
        check_out(target, shape, None if dtype is None else np.dtype(dtype), inputs)
        if target.flags.c_contiguous and (is_on_gpu(target) or target.flags.aligned):
            launch(self.kernel, *inputs, target, *settings)
        else:
            with on_device_of(target):
                target[...] = self(events, settings, window, target.dtype, None)
        return target

    def shape(
        self, offsets: Array | None, starts: Any, size: Any, settings: tuple[Any, ...]
    ) -> tuple[int, ...]:
        if starts is not None and not isinstance(starts, int):
            rows = starts.shape
        else:
            rows = () if offsets is None else (offsets.shape[0] - 1,)
        return (*rows, *self.channels(*settings), *size)

    def check_type(self, dtype: Any, kind: str) -> None:
        if kind not in self.kinds:
            allowed = "a floating" if self.kinds == "f" else "an integer or floating"
            raise TypeError(f"{self.name} gives {allowed} type, not {dtype}")


REPRESENTATIONS: list[Representation] = []


def check_out(out: Array, shape: tuple[int, ...], dtype: Any, inputs: tuple[Any, ...]) -> None:
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {shape}")
    if dtype is not None and dtype != out.dtype:
        raise TypeError(f"out is {out.dtype}, but dtype is {dtype}")
    if any(hasattr(array, "shape") and launch(_core.overlap, out, array) for array in inputs):
        raise ValueError("out shares memory with an input")
