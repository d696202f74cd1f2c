"""DTL: a training sample from disk, the losses' share of a step, and inference."""

import itertools

import h5py
import numpy as np
import pytest
import torch
from workloads import tiled

import pyevdtl as ev
from pyevdtl import dtl
from pyevdtl.dtl.data import Span
from pyevdtl.dtl.data.streams import Stream
from pyevdtl.dtl.model import Outputs

WINDOW, WINDOWS = 50_000, 100


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Real events, sped up to 100,000 in each window; far more than the reader's cache holds."""
    folder, events = tmp_path_factory.mktemp("dtl"), tiled("shake", 100_000 * WINDOWS)
    t = events.t * (WINDOW * WINDOWS) // (events.t[-1] + 1)
    np.savez(folder / "events.npz", x=events.x, y=events.y, t=t, p=events.p, size=events.size)
    for name in ("plain", "gzip"):
        ev.io.convert(
            ev.open(folder / "events.npz"), folder / f"{name}.h5", compress=name == "gzip"
        )
    return folder, t, events.size


def numpy_counts(x, y, t, p, size, end):
    cells = (1 - p.astype(np.int64)) * size[0] * size[1] + y.astype(np.int64) * size[1] + x
    image = np.bincount(cells, minlength=3 * size[0] * size[1]).reshape(3, *size).astype(np.float32)
    return image / np.maximum(image.max((1, 2), keepdims=True), 1)


def numpy_voxel(x, y, t, p, size, end):
    position, pixels = (t - (end - WINDOW)) * (4 / WINDOW), size[0] * size[1]
    lower, sign = position.astype(np.int64), 2.0 * p - 1
    cells, upper = lower * pixels + y.astype(np.int64) * size[1] + x, sign * (position - lower)
    grid = np.bincount(cells, sign - upper, 5 * pixels) + np.bincount(
        cells + pixels, upper, 5 * pixels
    )
    filled = abs(grid) > 1e-9
    values = grid[filled]
    grid[filled] = (values - values.mean()) / values.std()
    return grid.astype(np.float32).reshape(5, *size)


@pytest.mark.parametrize("contender", ["pyevdtl", "h5py and NumPy"])
@pytest.mark.parametrize("encoding", ["counts", "voxel"])
@pytest.mark.parametrize("name", ["plain", "gzip"])
def test_a_sample_from_disk(measure, files, name, encoding, contender):
    """The peer keeps its file open, and knows beforehand where each window begins."""
    folder, t, size = files
    stream, file = Stream(ev.open(folder / f"{name}.h5")), h5py.File(folder / f"{name}.h5")
    encode = dtl.Model(backbone="tiny", encoding=encoding).encode
    firsts = np.searchsorted(t, np.arange(WINDOWS + 1) * WINDOW)
    columns = [file["events"][field] for field in "xytp"]

    def ours(numbers):
        return encode(ev.collate([stream.before((n + 1) * WINDOW, Span(WINDOW)) for n in numbers]))

    def stacked(numbers):
        return torch.stack([theirs(number) for number in numbers])

    def theirs(number):
        part = slice(firsts[number], firsts[number + 1])
        if encoding == "counts":
            x, y, p = (columns[n][part] for n in (0, 1, 3))
            return torch.from_numpy(numpy_counts(x, y, None, p, size, None))
        read = (column[part] for column in columns)
        return torch.from_numpy(numpy_voxel(*read, size, (number + 1) * WINDOW))

    order = np.random.default_rng(0).permutation(WINDOWS).reshape(-1, 4).tolist()
    for numbers in order:  # the first pass also checks the file, so later ones are timed
        torch.testing.assert_close(ours(numbers), stacked(numbers), atol=1e-3, rtol=0)
    batches, load = itertools.cycle(order), ours if contender == "pyevdtl" else stacked
    row = f"{name} HDF5", encoding
    measure(lambda: load(next(batches)), "DTL samples", row, contender, targets={"library": 5})


@pytest.mark.parametrize("part", ["whole step", "losses"])
def test_the_losses_share(measure, part):
    """Forward and backward. The teacher's passes are left out of both."""
    model = dtl.Model(backbone="resnet18", translator=True).to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9, nesterov=True)
    images, frames = torch.rand(4, 3, 200, 346), torch.rand(4, 1, 200, 346)
    labels = torch.randint(6, (4, 200, 346))
    logits = [torch.randn(4, 200, 346, 6).permute(0, 3, 1, 2).requires_grad_() for _ in range(2)]

    def losses(outputs):
        def teacher(_):
            return logits[torch.is_grad_enabled()]

        weights = dtl.LossWeights()
        return dtl.dual_transfer_losses(outputs, model.design, weights, frames, labels, teacher)[
            "loss"
        ]

    def step():
        optimizer.zero_grad()
        losses(model.branches(images)).backward()
        optimizer.step()

    leaves = Outputs(*(tensor.detach().requires_grad_() for tensor in model.branches(images)))

    def alone():
        return torch.autograd.grad(losses(leaves), [*leaves[:3], logits[1]])

    row = "ResNet-18", "4 x 200x346"
    measure(step if part == "whole step" else alone, "DTL training", row, part)


@pytest.mark.parametrize("form", ["plain", "plain channels-last", "float32", "bfloat16"])
def test_inference(measure, form):
    if form == "bfloat16" and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("this CPU has no bfloat16")
    plain, images = dtl.Model().eval(), torch.rand(1, 3, 200, 346)
    with torch.inference_mode():
        expected = plain(images)
    if form == "plain":  # as the authors run it
        plain.encoder.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    elif form == "plain channels-last":
        plain.to(memory_format=torch.channels_last)
    model = plain if "plain" in form else plain.for_inference(getattr(torch, form))
    with torch.inference_mode():
        assert (model(images) - expected).norm() < 0.03 * expected.norm()
        measure(lambda: model(images), "DTL inference", ("ResNet-101", "200x346"), form)
