"""The few array operations that differ between NumPy, torch and CuPy. Imports neither first."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from pyevdtl._limits import check_output_size
from pyevdtl._optional import require_cupy

Array: TypeAlias = Any
"""A NumPy or CuPy array, or a torch tensor."""

# isinstance(value, torch.Tensor) is slow when the answer is no.
PLAIN = frozenset({np.ndarray, int, float, bool, type(None)})
_ANYWHERE = nullcontext()
_DLPACK_CUDA = (2, 13)  # device and managed memory


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and (
        type(value) is torch.Tensor
        or (type(value) not in PLAIN and isinstance(value, torch.Tensor))
    )


def is_cupy(value: object) -> bool:
    if type(value) in PLAIN:
        return False
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def is_on_gpu(array: Array) -> bool:
    if type(array) is np.ndarray:
        return False
    return array.is_cuda if is_tensor(array) else is_cupy(array)


def is_compiling() -> bool:
    return "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling()


def is_plain_on_cpu(array: Array) -> bool:
    """Whether a kernel may read it behind torch's back."""
    if not is_tensor(array):
        return isinstance(array, np.ndarray)
    plain = type(array) is sys.modules["torch"].Tensor and not is_compiling()
    return plain and array.is_cpu and not array.requires_grad


def as_array(value: Any) -> Array:
    """`value` itself if the kernels can read it, else a NumPy or CuPy array where it lies."""
    if type(value) is not np.ndarray:
        if is_tensor(value) or is_cupy(value):
            return value
        # Both borrow, and order the producer's work before that on CuPy's current stream.
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_CUDA:
            return require_cupy().from_dlpack(value)
        if hasattr(value, "__cuda_array_interface__"):
            return require_cupy().asarray(value)
        value = np.asarray(value)
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder())


def on_device_of(array: Array) -> AbstractContextManager[Any]:
    """CuPy allocates and computes on its current device, not on that of the operands."""
    return array.device if is_cupy(array) else _ANYWHERE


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


@cache
def _name_of(dtype: np.dtype) -> str:
    return dtype.name  # which takes microseconds


def type_name(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.") if is_tensor(array) else _name_of(array.dtype)


def library_of(array: Array) -> Any:
    if is_tensor(array):
        return sys.modules["torch"]
    return sys.modules["cupy"] if is_cupy(array) else np


def place_of(array: Array) -> str:
    if is_tensor(array):
        return f"a tensor on {array.device}"
    return f"a CuPy array on cuda:{array.device.id}" if is_cupy(array) else "a NumPy array"


def astype(array: Array, dtype: str) -> Array:
    if is_tensor(array):
        element = getattr(sys.modules["torch"], dtype)
        return array if array.dtype == element else array.to(element)
    with on_device_of(array):
        return array.astype(dtype, copy=False)


def to_numpy(array: Array) -> np.ndarray:
    if type(array) is np.ndarray:
        return array
    if not is_tensor(array):
        return array.get() if is_cupy(array) else np.asarray(array)
    if array.dtype == sys.modules["torch"].bfloat16:
        array = array.float()
    return array.numpy(force=True)


def to_tensor(array: Array) -> Array:
    """A tensor that shares the array's memory where torch can describe it."""
    import torch

    if isinstance(array, np.ndarray) and not torch.compiler.is_compiling():
        # One reversed element counts as contiguous, but torch refuses its stride.
        usable = array.flags.carray and min(array.strides, default=0) >= 0
        return torch.from_numpy(array if usable else array.copy())
    if is_cupy(array):
        with on_device_of(array):
            return torch.from_dlpack(contiguous(array))
    return torch.as_tensor(array)


def like(values: Any, model: Array) -> Array:
    """`values` in the library, and on the device, of `model`. They never leave a GPU."""
    if type(values) is type(model) is np.ndarray and values.dtype.isnative:
        return values
    if is_tensor(model):
        tensor = values if is_tensor(values) else to_tensor(as_array(values))
        _check_may_move(tensor, model)
        # Pageable memory is staged before this returns, so the copy need not wait for the stream.
        staged = is_on_gpu(model) and not is_tensor(values)
        return tensor.to(model.device, non_blocking=staged)
    values = as_array(values)
    _check_may_move(values, model)
    if not is_cupy(model):
        return to_numpy(values)
    with on_device_of(model):
        return library_of(model).asarray(values if is_on_gpu(values) else to_numpy(values))


def _check_may_move(values: Array, model: Array) -> None:
    if is_on_gpu(values) and not (is_on_gpu(model) and _gpu_of(values) == _gpu_of(model)):
        raise TypeError(f"{place_of(values)} cannot be used with {place_of(model)}: move one")


def _gpu_of(array: Array) -> int:
    return array.device.index if is_tensor(array) else array.device.id


def broadcast(array: Array, shape: tuple[int, ...]) -> Array:
    return array if tuple(array.shape) == shape else library_of(array).broadcast_to(array, shape)


def join(arrays: Sequence[Array]) -> Array:
    """Concatenate, promoting mixed element types as NumPy does."""
    first = arrays[0]
    if is_tensor(first) and any(array.dtype != first.dtype for array in arrays):
        # torch does not promote its wider unsigned types.
        names = [type_name(array).replace("bfloat16", "float32") for array in arrays]
        arrays = [astype(array, np.result_type(*names).name) for array in arrays]
    with on_device_of(first):
        return library_of(first).concatenate(list(arrays))


def is_contiguous(array: Array) -> bool:
    return array.is_contiguous() if is_tensor(array) else array.flags.c_contiguous


def contiguous(array: Array) -> Array:
    return array.contiguous() if is_tensor(array) else library_of(array).ascontiguousarray(array)


def empty(model: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    """A contiguous array in the library, and on the device, of `model`."""
    if isinstance(model, np.ndarray):
        check_output_size(shape, np.dtype(dtype).itemsize)
        return np.empty(shape, dtype)
    if is_cupy(model):
        with on_device_of(model):
            return library_of(model).empty(shape, dtype)
    torch = sys.modules["torch"]
    element = getattr(torch, dtype)
    # A subclass is being traced, where sizes are symbols and take no memory.
    if type(model) is torch.Tensor and model.is_cpu:
        check_output_size(shape, element.itemsize)
    return model.new_empty(shape, dtype=element)


def empty_like(model: Array) -> Array:
    """In the same memory format too."""
    return library_of(model).empty_like(model)
