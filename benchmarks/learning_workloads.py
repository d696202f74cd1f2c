"""Each learning op's inputs, plain-torch rivals and targets."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch_forms as forms

import pyevdtl as ev

LAYOUTS = ["contiguous", "channels-last"]
_SAMPLER = ev.transforms.SpatialCorrelationSampler(patch_size=9)


@dataclass
class Work:
    op: Callable
    label: str
    shapes: list[tuple[int, ...]]
    rivals: dict[str, Callable]  # those named "compiled ..." go through torch.compile
    targets: dict[str, float]
    gradients: int = 2  # how many of the inputs need one

    def inputs(self, layout, device="cpu"):
        torch.manual_seed(0)
        tensors = [torch.randn(shape, device=device) for shape in self.shapes]
        if self.op is ev.extract_patches:
            height, width = self.shapes[0][1:]
            pixels = torch.rand_like(tensors[1]) * tensors[1].new_tensor([width, height])
            # Clear of whole pixels, where rounding picks between two slopes.
            tensors[1] = pixels.floor() + 0.05 + 0.9 * torch.rand_like(pixels)
        if layout == "channels-last":
            tensors = [
                t.movedim(-3, -1).contiguous().movedim(-1, -3) if t.ndim > 2 else t for t in tensors
            ]
        return [tensor.requires_grad_(i < self.gradients) for i, tensor in enumerate(tensors)]

    def contender(self, name):
        if name == "pyevdtl":
            return self.op
        torch._dynamo.reset()
        return torch.compile(self.rivals[name]) if "compiled" in name else self.rivals[name]


def forward_and_backward(function, inputs):
    """A function that gives the result and the gradients."""
    wanted = [tensor for tensor in inputs if tensor.requires_grad]
    result = function(*inputs)
    weights = torch.rand(result.shape, generator=torch.Generator().manual_seed(1)) + 0.5
    weights = torch.empty_like(result).copy_(weights)

    def run():
        result = function(*inputs)
        return result.detach(), *torch.autograd.grad(result, wanted, weights)

    return run


def assert_agree(theirs, ours):
    for a, b in zip(theirs, ours, strict=True):
        torch.testing.assert_close(a, b, rtol=0, atol=1e-3 * b.abs().max().item())


def _named(shape):
    return "x".join(map(str, shape))


def _affinity(shape, channels):
    rivals = {
        "unfold": forms.affinity_by_unfold,
        "slices": forms.affinity_by_slices,
        "compiled slices": forms.affinity_by_slices,
    }
    shapes = [shape, (shape[0], channels, *shape[2:])]
    label = f"{_named(shape)} and {channels}"
    return Work(ev.affinity_loss, label, shapes, rivals, {"eager": 25, "compiled": 10})


def spatial_correlation_sampler(a, b):
    return _SAMPLER(a, b)


def _local_correlation(shape, op=ev.local_correlation):
    rivals = {
        "slices": forms.local_correlation_by_slices,
        "matmul": forms.local_correlation_by_matmul,
        "compiled matmul": forms.local_correlation_by_matmul,
    }
    targets = {"eager": 3, "compiled": 3}
    return Work(op, _named(shape), [shape, shape], rivals, targets)


def _correlation_map(shape):
    rivals = {"bmm": forms.correlation_by_bmm, "sum": forms.correlation_by_sum}
    targets = {"eager": 1, "floor": 1 / 1.5}
    return Work(ev.correlation_map, _named(shape), [shape, shape[:2]], rivals, targets)


def _patches(count):
    rivals = {"grid_sample": forms.patches_by_grid_sample}
    shapes = [(10, 180, 240), (count, 2)]
    return Work(ev.extract_patches, f"{count} of 10x31x31", shapes, rivals, {"eager": 5})


def _distillation(shape):
    rivals = {"kl_div": forms.distillation, "compiled kl_div": forms.distillation}
    targets = {"eager": 2, "compiled": 2}
    return Work(ev.distillation_loss, _named(shape), [shape, shape], rivals, targets, gradients=1)


WORKS = [
    _affinity((4, 256, 50, 88), 64),
    _affinity((4, 256, 50, 88), 256),
    _affinity((2, 64, 110, 160), 64),
    _affinity((1, 256, 50, 88), 64),
    _local_correlation((4, 128, 60, 80)),
    _local_correlation((1, 128, 60, 80)),
    _local_correlation((4, 128, 60, 80), spatial_correlation_sampler),
    _correlation_map((32, 384, 31, 31)),
    _correlation_map((256, 32, 15, 15)),
    _correlation_map((1, 384, 31, 31)),
    _patches(30),
    _patches(1000),
    _distillation((4, 19, 260, 346)),
    _distillation((1, 6, 200, 346)),
]
