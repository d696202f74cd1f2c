"""The few array operations that differ between NumPy and torch. Never imports torch first."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pyevdtl._limits import check_output_size

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

# isinstance(value, torch.Tensor) is slow when the answer is no.
_PLAIN = frozenset({np.ndarray, int, float, bool, type(None)})


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and (
        type(value) is torch.Tensor
        or (type(value) not in _PLAIN and isinstance(value, torch.Tensor))
    )


def as_array(value: Any) -> Array:
    """`value` itself if the kernels can read it, else a NumPy array that they can."""
    if is_tensor(value):
        return value
    array = np.asarray(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def kind_of(array: Array) -> str:
    """NumPy's letter for the element type: b, i, u, f and so on."""
    if not is_tensor(array):
        return array.dtype.kind
    dtype = array.dtype
    if dtype.is_floating_point:
        return "f"
    if dtype.is_complex:
        return "c"
    if dtype == sys.modules["torch"].bool:
        return "b"
    return "i" if dtype.is_signed else "u"


def type_name(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.") if is_tensor(array) else array.dtype.name


def library_of(array: Array) -> Any:
    return sys.modules["torch"] if is_tensor(array) else np


def place_of(array: Array) -> str:
    return f"a tensor on {array.device}" if is_tensor(array) else "a NumPy array"


def astype(array: Array, dtype: str) -> Array:
    if is_tensor(array):
        element = getattr(sys.modules["torch"], dtype)
        return array if array.dtype == element else array.to(element)
    return array.astype(dtype, copy=False)


def to_numpy(array: Array) -> np.ndarray:
    if not is_tensor(array):
        return np.asarray(array)
    if array.dtype == sys.modules["torch"].bfloat16:
        array = array.float()
    return array.numpy(force=True)


def to_tensor(array: Array) -> Array:
    """A tensor that shares the array's memory where torch can describe it."""
    import torch

    if isinstance(array, np.ndarray) and not torch.compiler.is_compiling():
        array = np.require(array, requirements=["C", "A", "W"])
    return torch.as_tensor(array)


def like(values: Any, model: Array) -> Array:
    """`values` in the library, and on the device, of `model`."""
    return to_tensor(values).to(model.device) if is_tensor(model) else to_numpy(values)


def broadcast(array: Array, shape: tuple[int, ...]) -> Array:
    if tuple(array.shape) == shape:
        return array
    return array.expand(shape) if is_tensor(array) else np.broadcast_to(array, shape)


def join(arrays: Sequence[Array]) -> Array:
    """Concatenate, promoting mixed element types as NumPy does."""
    first = arrays[0]
    if not is_tensor(first):
        return np.concatenate(arrays)
    if all(array.dtype == first.dtype for array in arrays):
        return library_of(first).cat(list(arrays))
    # torch does not promote its wider unsigned types.
    return like(np.concatenate([to_numpy(array) for array in arrays]), first)


def is_contiguous(array: Array) -> bool:
    return array.is_contiguous() if is_tensor(array) else array.flags.c_contiguous


def contiguous(array: Array) -> Array:
    return array.contiguous() if is_tensor(array) else np.ascontiguousarray(array)


def empty(model: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """A contiguous array in the library, and on the device, of `model`."""
    if not is_tensor(model):
        check_output_size(shape, np.dtype(dtype).itemsize)
        return np.empty(shape, dtype)
    torch = sys.modules["torch"]
    element = getattr(torch, dtype)
    # A subclass is being traced, where sizes are symbols and take no memory.
    if type(model) is torch.Tensor and model.is_cpu:
        check_output_size(shape, element.itemsize)
    return model.new_empty(shape, dtype=element)


def empty_like(model: Array) -> Array:
    """In the same memory format too."""
    return library_of(model).empty_like(model)
