"""Calling the extension: views of arrays, and where a call runs."""

import sys
from collections.abc import Callable
from typing import Any

from pyevdtl._arrays import PLAIN, Array, empty, is_cupy, is_on_gpu, is_tensor
from pyevdtl._threads import get_num_threads


def launch(kernel: Callable[..., Any], *arguments: Any) -> Any:
    """Run `kernel` where its first argument lives."""
    views = [value if type(value) in PLAIN else view_of(value) for value in arguments]
    return kernel(placement(arguments[0]), *views)


def view_of(value: Any) -> Any:
    """What the extension reads. Making one neither copies nor synchronises."""
    if is_tensor(value):
        return sys.modules["torch"].to_dlpack(value)
    if is_cupy(value):
        element = value.dtype.kind, value.itemsize
        return value.device.id, value.data.ptr, *element, value.shape, value.strides
    return value


def placement(array: Array) -> tuple[Any, ...]:
    """A CpuPlace or GpuPlace of csrc/bindings/place.h."""
    torch: Any = sys.modules.get("torch")
    if not is_on_gpu(array):
        threads = get_num_threads()
        return threads, is_tensor(array) and threads <= torch.get_num_threads()

    workspaces = []

    def allocate(size: int) -> Any:
        workspaces.append(empty(array, (size,), "uint8"))
        return view_of(workspaces[-1])

    deterministic = torch is not None and torch.are_deterministic_algorithms_enabled()
    return *_device_and_stream(array), deterministic, allocate


def _device_and_stream(array: Array) -> tuple[int, int]:
    if is_tensor(array):
        stream = sys.modules["torch"].cuda.current_stream(array.device)
        return stream.device_index, stream.cuda_stream
    return array.device.id, sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr
