"""What the learning ops share: one function per step serves every library and shape inference."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pyevdtl._arrays import (
    Array,
    as_array,
    astype,
    is_tensor,
    library_of,
    on_device_of,
    place_of,
    type_name,
)
from pyevdtl._native import launch

Launch: TypeAlias = Callable[..., Any]
"""Runs a kernel; or does nothing, when only the shapes of the results are wanted."""

_FLOATS = ("float32", "float64", "float16", "bfloat16")


class Step:
    """A function of (launch, *arguments) that checks, allocates and launches; and its torch op."""

    def __init__(self, schema: str, function: Callable[..., Any], gradient: bool) -> None:
        self.schema, self.gradient = schema, gradient
        self.name = schema.partition("(")[0]
        self.function = function
        STEPS.append(self)

    def __call__(self, *arguments: Any) -> Any:
        if not is_tensor(arguments[0]):
            with on_device_of(arguments[0]):
                return self.function(launch, *arguments)
        import pyevdtl.torch_ops.learning as tensors

        return tensors.OPS[self.name](*arguments)


STEPS: list[Step] = []


def step(schema: str, gradient: bool = True) -> Callable[[Callable[..., Any]], Step]:
    return lambda function: Step(schema, function, gradient)


def as_arrays(**named: Any) -> list[Array]:
    """Arrays that the kernels can read, all of one library and device."""
    arrays = [as_array(value) for value in named.values()]
    names = list(named)
    for name, array in zip(names[1:], arrays[1:], strict=True):
        if place_of(array) != place_of(arrays[0]):
            raise TypeError(f"{names[0]} is {place_of(arrays[0])} but {name} is {place_of(array)}")
    return [np.require(a, requirements="A") if type(a) is np.ndarray else a for a in arrays]


def check_floats(name: str, array: Array, axes: str, leading_may_be_empty: bool = True) -> None:
    """`axes` has a letter for each dimension."""
    lengths = array.shape[1:] if leading_may_be_empty else array.shape
    if array.ndim != len(axes) or 0 in lengths:
        raise ValueError(f"{name} must have shape ({', '.join(axes)}), got {tuple(array.shape)}")
    if type_name(array) not in _FLOATS:
        raise TypeError(f"{name} must be of a floating type, got {array.dtype}")


def check_pair(
    names: tuple[str, str],
    a: Array,
    b: Array,
    agree: bool,
    demand: str,
    shared_type: Callable[[Array], str] = type_name,
) -> None:
    if not agree:
        raise ValueError(
            f"{names[0]} and {names[1]} must {demand}, got {tuple(a.shape)} and {tuple(b.shape)}"
        )
    if shared_type(a) != shared_type(b):
        raise TypeError(f"{names[0]} is {a.dtype} but {names[1]} is {b.dtype}")


def as_loss(total: Array, a: Array, b: Array) -> Array:
    """A sum in its inputs' type; but under autocast, or for mixed inputs, as it was summed."""
    autocast = is_tensor(a) and not a.is_meta and library_of(a).is_autocast_enabled(a.device.type)
    return total if autocast or a.dtype != b.dtype else astype(total, type_name(a))


def sum_type(array: Array) -> str:
    """What sums of this array are accumulated in."""
    return "float64" if type_name(array) == "float64" else "float32"
