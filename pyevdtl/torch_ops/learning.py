"""The ops' steps as torch ops, with their gradients and autocast rules."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

import pyevdtl.ops  # noqa: F401  (defines the steps)
from pyevdtl._native import launch
from pyevdtl.ops.dense import STEPS
from pyevdtl.torch_ops.library import LIBRARY, define, define_without_gradient

OPS: dict[str, Any] = {}

for _step in STEPS:
    (define if _step.gradient else define_without_gradient)(
        _step.schema, partial(_step.function, launch), partial(_step.function, lambda *_: None)
    )
    OPS[_step.name] = getattr(torch.ops.pyevdtl, _step.name).default


def _differentiate(
    name: str, keep: Callable[[Any, Any], Any] = lambda inputs, output: inputs
) -> Callable[[Callable[..., Any]], None]:
    """Registers formula(backward op, wanted, grad, *kept), which gives the leading gradients.

    `keep(inputs, output)` picks what it needs. Outputs after the first are working data.
    """

    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        if isinstance(output, tuple):
            ctx.mark_non_differentiable(*output[1:])
            ctx.set_materialize_grads(False)
        kept = keep(inputs, output)
        ctx.save_for_backward(*(value if isinstance(value, Tensor) else None for value in kept))
        ctx.settings = [None if isinstance(value, Tensor) else value for value in kept]

    def refuse(*_: Any) -> None:
        raise RuntimeError(f"{name} has no second derivative")

    def register(formula: Callable[..., Any]) -> None:
        backward_op = OPS[f"{name}_backward"]

        def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
            wanted = ctx.needs_input_grad
            pairs = zip(ctx.saved_tensors, ctx.settings, strict=True)
            kept = [setting if tensor is None else tensor for tensor, setting in pairs]
            grads = () if grad is None else formula(backward_op, wanted, grad, *kept)
            return tuple(grads[i] if w and i < len(grads) else None for i, w in enumerate(wanted))

        torch.library.register_autograd(
            OPS[name], backward, setup_context=setup_context, lib=LIBRARY
        )
        torch.library.register_autograd(backward_op, refuse, lib=LIBRARY)

    return register


@_differentiate("affinity_graph", lambda inputs, output: (inputs[0], output[1], inputs[1]))
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    return (op(grad, *kept),)


@_differentiate("affinity_loss", lambda inputs, output: (*inputs, *output[1:]))
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    student, teacher, size, student_dots, teacher_dots = kept
    return (
        op(grad, student, student_dots, teacher_dots, size) if wanted[0] else None,
        op(grad, teacher, teacher_dots, student_dots, size) if wanted[1] else None,
    )


@_differentiate("correlation_map", lambda inputs, out: (*inputs[:2], out if inputs[2] else None))
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    return op(grad, *kept, *wanted[:2])


@_differentiate("local_correlation")
def _(op: Any, wanted: Any, grad: Tensor, a: Tensor, b: Tensor, radius: int, dilation: int) -> Any:
    return (
        op(grad, b, dilation, False) if wanted[0] else None,
        op(grad, a, dilation, True) if wanted[1] else None,
    )


@_differentiate("extract_patches", lambda inputs, output: (*inputs[:2], inputs[3]))
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    return op(grad, *kept, *wanted[:2])


@_differentiate("pixel_divergence")
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    student, teacher, temperature, student_first = kept
    return (
        op(grad, student, teacher, temperature, student_first) if wanted[0] else None,
        op(grad, teacher, student, temperature, not student_first) if wanted[1] else None,
    )


@_differentiate("scatter_events", lambda inputs, output: (*inputs[1:6], inputs[8]))
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    return (op(grad, *kept),)


@_differentiate("warp_events", lambda inputs, out: (*out[1:], *inputs[2:5], *inputs[5].shape[-2:]))
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    return *grad, None, None, None, op(grad, *kept) if wanted[5] else None


@_differentiate("event_image", lambda inputs, output: inputs[:5])
def _(op: Any, wanted: Any, grad: Tensor, *kept: Any) -> Any:
    return op(grad, *kept).unbind()


def _promote(op: Any, key: Any, *arguments: Any) -> Any:
    """The autocast rule of the two correlations: the narrower input takes the wider one's type."""
    dtype = reduce(torch.promote_types, (tensor.dtype for tensor in arguments[:2]))
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key)):
        return op(arguments[0].to(dtype), arguments[1].to(dtype), *arguments[2:])


for _name in ("correlation_map", "local_correlation"):
    for _key in (torch._C.DispatchKey.AutocastCPU, torch._C.DispatchKey.AutocastCUDA):
        LIBRARY.impl(_name, partial(_promote, OPS[_name], _key), _key.name)
