"""The learning ops with inputs of any size, and their comparison with the twins."""

from collections.abc import Callable
from dataclasses import dataclass, field

import dense_twins
import pytest
import torch
from cases import random_events

import pyevdtl as ev

TOLERANCES = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 3e-3, torch.bfloat16: 3e-2}
LAYOUTS = ["contiguous", "channels_last", "strided"]
SHAPES = [(1, 3, 1, 1), (2, 3, 5, 1), (2, 5, 4, 7), (1, 9, 1, 13), (2, 37, 9, 35), (0, 3, 2, 2)]
SHAPES += [(2, 32, 1, 3), (1, 224, 4, 37)]  # whole vectors of channels


def _maps(n, c, h, w):
    return [torch.randn(n, c, h, w), torch.randn(n, c, h, w)]


def _unequal_maps(n, c, h, w):
    return [torch.randn(n, c, h, w), torch.randn(n, c // 2 + 2, h, w)]


def _one_map(n, c, h, w):
    return [torch.randn(n, c, h, w)]


def _map_and_template(n, c, h, w):
    return [torch.randn(n, c, h, w), torch.randn(n, c) / c**0.5]


def _image_and_centres(n, c, h, w):
    # Odd eighths are exact in every type, and keep clear of bilinear sampling's kinks.
    x, y = (torch.randint(-12, 4 * min(side, 28) + 12, (3 * n,)) / 4 + 0.125 for side in (w, h))
    return [torch.randn(c, h, w), torch.stack([x, y], 1)]


@dataclass
class Case:
    name: str
    make: Callable
    settings: dict = field(default_factory=dict)

    def inputs(self, shape, dtype=torch.float32):
        torch.manual_seed(0)
        return [tensor.to(dtype) for tensor in self.make(*shape)]

    def call(self, module, *inputs):
        return getattr(module, self.name)(*inputs, **self.settings)

    def __call__(self, *inputs):
        return self.call(ev, *inputs)

    def __str__(self):
        return "-".join([self.name, *map(str, self.settings.values())])


class Scatter(Case):
    """Two samples, with some events outside the sensor."""

    def call(self, module, values):
        events = random_events(len(values), (5, 7), fractional=True)
        batch = ev.collate([events[: len(events) // 3], events[len(events) // 3 :]])
        batch = batch.to(values.device) if torch.is_tensor(values) else batch
        return module.scatter_events(batch, values, **self.settings)


CASES = [
    Case("affinity_graph", _one_map),
    Case("affinity_graph", _one_map, {"kernel_size": 5}),
    Case("affinity_loss", _unequal_maps),
    Case("affinity_loss", _unequal_maps, {"kernel_size": 7}),
    Case("correlation_map", _map_and_template),
    Case("correlation_map", _map_and_template, {"softmax": True}),
    Case("local_correlation", _maps, {"radius": 1}),
    Case("local_correlation", _maps, {"radius": 3, "dilation": 2}),
    Case("distillation_loss", _maps),
    Case("distillation_loss", _maps, {"temperature": 2.5, "direction": "student_first"}),
    Case("extract_patches", _image_and_centres, {"size": 3}),
    Case("extract_patches", _image_and_centres, {"size": 18}),
    Case("extract_patches", _image_and_centres, {"size": 7, "mode": "nearest"}),
    Case("extract_patches", _image_and_centres, {"size": 7, "mode": "tracker"}),
    Scatter("scatter_events", lambda n, c, h, w: [torch.randn(n * w, c)], {"split_polarity": True}),
]

every_case = pytest.mark.parametrize("case", CASES, ids=str)


def in_format(tensor, layout):
    if layout == "strided":
        return tensor.repeat_interleave(2, -1)[..., ::2]
    if layout == "channels_last" and tensor.ndim >= 3:
        return tensor.movedim(-3, -1).contiguous().movedim(-1, -3)
    return tensor


def with_gradients(function, inputs):
    """The result, and each input's gradient for a fixed random gradient of the result."""
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    result = function(*inputs)
    weights = torch.randint(1, 9, result.shape, generator=torch.Generator().manual_seed(1)) - 4.5
    # A mean's gradient would underflow in float16.
    weights = weights * (256 if result.ndim == 0 else 1)
    return [result, *torch.autograd.grad(result, inputs, weights.to(result))]


def assert_matches_twin(case, inputs, function=None):
    expected = with_gradients(
        lambda *tensors: case.call(dense_twins, *tensors), [t.cpu().double() for t in inputs]
    )
    for actual, wanted in zip(with_gradients(function or case, inputs), expected, strict=True):
        assert actual.dtype == inputs[0].dtype
        tolerance = TOLERANCES[actual.dtype]
        scale = max(wanted.abs().max().item(), 0.1) if wanted.numel() else 1
        torch.testing.assert_close(actual.cpu().double(), wanted, rtol=0, atol=tolerance * scale)
