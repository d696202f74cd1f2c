"""Each representation as two ops: `name`, and `name_out`, which overwrites its last argument."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyevdtl._arrays import kind_of, place_of
from pyevdtl._limits import check_output_size
from pyevdtl._native import launch
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.representation import REPRESENTATIONS, Representation, check_out
from pyevdtl.torch_ops.library import define_without_gradient

# A window of ints stays out of tensors, so that it needs no allocation and no transfer.
_INPUTS = (
    "Tensor x, Tensor y, Tensor t, Tensor p, Tensor? offsets, Tensor? starts, Tensor? ends, "
    "SymInt? start, SymInt? end, SymInt height, SymInt width"
)
_SETTINGS_FROM = 11

_OPS: dict[str, tuple[Any, Any]] = {}


def call(
    name: str,
    events: Events | EventBatch,
    offsets: Tensor | None,
    starts: Any,
    ends: Any,
    settings: tuple[Any, ...],
    dtype: Any,
    out: Tensor | None,
) -> Tensor:
    window = (
        (starts, ends, None, None) if isinstance(starts, Tensor) else (None, None, starts, ends)
    )
    arguments = (events.x, events.y, events.t, events.p, offsets, *window, *events.size, *settings)
    if dtype is not None and not isinstance(dtype, torch.dtype):
        dtype = getattr(torch, dtype if isinstance(dtype, str) else np.dtype(dtype).name)
    functional, mutating = _OPS[name]
    if out is None:
        return functional(*arguments, torch.float32 if dtype is None else dtype)
    if not isinstance(out, Tensor) or out.device != events.x.device:
        given = place_of(out) if isinstance(out, Tensor) else type(out)
        raise TypeError(f"out must be {place_of(events.x)}, like the events; got {given}")
    if dtype is not None and dtype != out.dtype:
        raise TypeError(f"out is {out.dtype}, but dtype is {dtype}")
    mutating(*arguments, out)
    return out


def _register(representation: Representation) -> None:
    def shape_of(arguments: Sequence[Any]) -> tuple[int, ...]:
        return representation.shape(
            arguments[4], arguments[5], arguments[9:11], tuple(arguments[_SETTINGS_FROM:-1])
        )

    def fill(arguments: Sequence[Any], out: Tensor) -> Tensor:
        x, y, t, p, offsets, starts, ends, start, end = arguments[:9]
        if starts is not None:
            start, end = starts.reshape(-1), ends.reshape(-1)
        settings = arguments[_SETTINGS_FROM:-1]
        launch(representation.kernel, x, y, t, p, offsets, start, end, out, *settings)
        return out

    def fake(*arguments: Any) -> Tensor:
        return arguments[0].new_empty(shape_of(arguments), dtype=arguments[-1])

    def functional(*arguments: Any) -> Tensor:
        shape, dtype = shape_of(arguments), arguments[-1]
        if arguments[0].is_cpu:
            check_output_size(shape, dtype.itemsize)
        out = torch.empty(shape, dtype=dtype, device=arguments[0].device)
        if dtype is not torch.float32:
            representation.check_type(dtype, kind_of(out))
        return fill(arguments, out)

    def refuse_gradients(*arguments: Any) -> None:
        if torch.is_grad_enabled() and any(getattr(a, "requires_grad", False) for a in arguments):
            raise RuntimeError(f"{representation.name} with out= does not support gradients")

    def mutating(*arguments: Any) -> None:
        refuse_gradients(*arguments)
        out = arguments[-1]
        representation.check_type(out.dtype, kind_of(out))
        check_out(out, shape_of(arguments), None, arguments[:7])
        if out.is_contiguous():
            # Lets autograd notice if it had saved the old values.
            torch.autograd.graph.increment_version(fill(arguments, out))
        else:
            out.copy_(functional(*arguments[:-1], out.dtype))

    name, inputs = representation.name, f"{_INPUTS}, {representation.schema}"
    define_without_gradient(f"{name}({inputs}, ScalarType dtype) -> Tensor", functional, fake)
    define_without_gradient(
        f"{name}_out({inputs}, Tensor(a!) out) -> ()", mutating, refuse_gradients
    )
    namespace = torch.ops.pyevdtl
    _OPS[name] = getattr(namespace, name).default, getattr(namespace, f"{name}_out").default


for _representation in REPRESENTATIONS:
    _register(_representation)
