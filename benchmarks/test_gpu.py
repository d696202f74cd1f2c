"""The CUDA kernels beside torch, CuPy and the memory floor, timed with device events."""

import functools

import numpy as np
import pytest
import scatter_forms
import torch
from learning_workloads import LAYOUTS, WORKS, assert_agree, forward_and_backward
from workloads import REAL, tiled

import pyevdtl as ev

DEVICE = "cuda"


class DeviceClock:
    """Seconds on the default stream, which torch and CuPy share."""

    __name__ = "device_clock"

    def __init__(self):
        self.seconds, self.last = 0.0, None

    def __call__(self):
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        event.synchronize()
        # Summed step by step, because an elapsed time is only a float32.
        self.seconds += self.last.elapsed_time(event) / 1000 if self.last else 0
        self.last = event
        return self.seconds


# A round queues calls for 2 ms, so it gives the slower of the host's pace and the device's.
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.benchmark(timer=DeviceClock(), min_time=0.002, max_time=0.1),
]

# Source, samples, events in each.
BATCHES = {
    "1 M, 1280x720": ("street", 1, 1_000_000),
    "1 M, hot spot, 640x480": ("spinner", 1, 1_000_000),
    "32 x 500 k, 240x180": ("shake", 32, 500_000),
    "32 x 500 k, 1280x720": ("street", 32, 500_000),
    "32 x 500 k, hot spot, 640x480": ("spinner", 32, 500_000),
}
OPS = {
    "voxel_grid": {"bins": 5},
    "histogram": {"bins": 5},
    "event_stack": {"bins": 3},
    "time_surface": {},
    "binned_time_surface": {"bins": 5},
}
CONTENDERS = ["pyevdtl torch", "pyevdtl cupy", "torch", "torch.compile", "cupy", "floor"]


@functools.lru_cache(maxsize=1)
def host_batch(name):
    source, samples, length = BATCHES[name]
    return ev.EventBatch(tiled(source, samples * length), np.arange(samples + 1) * length)


def floor(inputs, outputs):
    """One copy that moves as many bytes as reading the inputs and writing the outputs does."""
    size = sum(tensor.nbytes for tensor in (*inputs, *outputs))
    return torch.empty(size // 2, dtype=torch.uint8, device=DEVICE).clone


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("work", BATCHES)
def test_representation_on_the_gpu(measure, work, name, contender):
    op, batch = functools.partial(getattr(ev, name), **OPS[name]), host_batch(work).to(DEVICE)
    ours = op(batch)
    if contender.endswith("cupy"):
        batch = batch._map(pytest.importorskip("cupy").from_dlpack)
    columns = [getattr(batch, field).reshape(len(batch), -1) for field in "xytp"]
    if contender == "floor":
        run = floor(columns, [ours])
    else:
        form = scatter_forms.in_cupy if contender == "cupy" else scatter_forms.in_torch
        if contender == "torch.compile":
            torch._dynamo.reset()
            form = torch.compile(form, fullgraph=True, dynamic=False)
        run = functools.partial(form, name, *columns, batch.size)
        run = functools.partial(op, batch) if contender.startswith("pyevdtl") else run
        # The peers sum a hot pixel in float32.
        result = torch.from_dlpack(run()).view_as(ours)
        torch.testing.assert_close(result, ours, rtol=1e-4, atol=2e-2)
    notes = {"targets": {"library": 5}, "real": REAL, "events": len(batch.x)}
    measure(run, "Representations on the GPU", (work, name), contender, **notes)


def rivals_of(work):
    """Compiling takes most of the GPU check's time, so it is done where a target needs it."""
    return [name for name in work.rivals if "compiled" not in name or work.op is ev.affinity_loss]


@pytest.mark.parametrize(
    ("work", "layout", "contender"),
    [
        pytest.param(work, layout, name, id=f"{work.op.__name__}-{work.label}-{layout}-{name}")
        for work in WORKS
        if work.shapes[0][0] > 1
        for layout in LAYOUTS
        for name in ("pyevdtl", "floor", *rivals_of(work))
    ],
)
def test_learning_op_on_the_gpu(measure, work, layout, contender):
    inputs = work.inputs(layout, DEVICE)
    ours = forward_and_backward(work.op, inputs)()
    if contender == "floor":
        run = floor([*inputs, *inputs, ours[0]], ours)
    else:
        run = forward_and_backward(work.contender(contender), inputs)
        assert_agree(run(), ours)
    targets = {"eager": 1, "floor": 1 / 2} | (
        {"compiled": 3} if work.op is ev.affinity_loss else {}
    )
    row = work.op.__name__, f"{work.label}, {layout}"
    measure(run, "Learning ops on the GPU", row, contender, targets=targets)
