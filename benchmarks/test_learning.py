"""The learning ops, forward plus backward, beside plain torch and the memory floor."""

import pytest
import torch
from floor import floor
from learning_workloads import LAYOUTS, WORKS, assert_agree, forward_and_backward
from torch import nn

import pyevdtl as ev

CASES = [
    pytest.param(work, layout, name, id=f"{work.op.__name__}-{work.label}-{layout}-{name}")
    for work in WORKS
    for layout in LAYOUTS
    for name in ("pyevdtl", "floor 1", "floor 2", *work.rivals)
]


@pytest.mark.parametrize(("work", "layout", "contender"), CASES)
def test_learning_op(measure, work, layout, contender):
    inputs = work.inputs(layout)
    ours = forward_and_backward(work.op, inputs)()
    if contender.startswith("floor"):
        # Each pass reads the inputs, and the backward pass the result's gradient too.
        read = [tensor.detach().numpy() for tensor in (*inputs, *inputs, ours[0])]
        run = floor(read, [tensor.numpy() for tensor in ours], int(contender[-1]))
    else:
        run = forward_and_backward(work.contender(contender), inputs)
        assert_agree(run(), ours)
    del ours
    row = work.op.__name__, f"{work.label}, {layout}"
    measure(run, "Learning ops", row, contender, targets=work.targets)


class Halves(nn.Module):
    """A training step's two parts: torch's convolutions, and our ops on their features."""

    def __init__(self):
        super().__init__()
        layers = (nn.Sequential(nn.Conv2d(c, 32, 3, padding=1), nn.ReLU()) for c in (5, 32, 32))
        self.layers = nn.ModuleList(layers)
        self.optimiser = torch.optim.SGD(self.parameters(), 0)

    def features(self, image):
        return [image := layer(image) for layer in self.layers]

    @staticmethod
    def loss(a, b, c):
        volume = ev.local_correlation(a, b, radius=2).mean()
        return ev.affinity_loss(b, c) + ev.distillation_loss(c, a) + volume

    def step(self, image, loss):
        self.optimiser.zero_grad()
        loss(*self.features(image)).backward()
        self.optimiser.step()


@pytest.mark.parametrize("part", ["torch alone", "pyevdtl alone", "whole step"])
@pytest.mark.parametrize("shape", [(1, 5, 50, 88), (4, 5, 100, 176)], ids=str)
def test_training_step(measure, shape, part):
    """The whole step should take no longer than its parts do when each has the cores to itself."""
    torch.manual_seed(0)
    model, image = Halves(), torch.randn(shape)
    features = [tensor.detach().requires_grad_() for tensor in model.features(image)]
    run = {
        "torch alone": lambda: model.step(image, lambda *maps: sum(map(torch.sum, maps))),
        "pyevdtl alone": lambda: torch.autograd.grad(model.loss(*features), features),
        "whole step": lambda: model.step(image, model.loss),
    }[part]
    measure(run, "Training step", ("x".join(map(str, shape)), "3 convolutions, 3 ops"), part)
