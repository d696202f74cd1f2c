"""The representations as torch ops."""

import numpy as np
import pytest
from cases import NAMES, assert_matches_twin, every_op, random_events
from test_threads import run_python

import pyevdtl as ev

torch = pytest.importorskip("torch")
from dispatch import Calls  # noqa: E402
from torch._dynamo.testing import CompileCounterWithBackend  # noqa: E402

UNIX = 1_700_000_000_000_000


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch._dynamo.reset()


@every_op
def test_opcheck(name):
    events, op = random_events(60).to("cpu"), getattr(ev, name)
    batch, starts = ev.collate([events, events[:7]]), torch.tensor([[0, 5, 9], [10, 20, 30]])
    with Calls() as calls:
        op(events, window=(10, 60_000), out=op(events))
        op(batch, window=(starts, starts + 50_000), dtype=torch.float64)
    assert [str(op).split(".")[1] for op, _ in calls.seen] == [name, f"{name}_out", name]
    for op, arguments in calls.seen:
        torch.library.opcheck(op, arguments)


@every_op
@pytest.mark.parametrize("style", ["built", "carried", "unchecked", "batch", "many", "out"])
def test_twenty_lengths_and_windows_compile_at_most_twice(name, style):
    op = getattr(ev, name)
    function = {
        "built": lambda e, a, b: op(e, window=(a, b)),
        "carried": lambda e, a, b: op(e),
        "unchecked": lambda e, a, b: op(
            ev.Events(e.x, e.y, e.t, e.p, size=(13, 17), window=(a, b), check=False)
        ),
        "batch": lambda e, a, b: op(e)[1],
        "many": lambda e, a, b: op(e, window=(a, torch.arange(3) + b))[0],
        "out": lambda e, a, b: op(e, window=(a, b), out=op(e) + 1),
    }[style]
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(function, fullgraph=True, backend=counter)
    for step in range(20):
        window = UNIX + 700 * step, UNIX + 50_000 + 1100 * step
        events = random_events(50 + 13 * step, seed=step).to("cpu")
        events.t += UNIX
        events = events.replace(window=window if style in ("carried", "batch") else None)
        given = ev.collate([events[:9], events]) if style == "batch" else events
        assert_matches_twin(compiled(given, *window), name, events, window=window)
    assert counter.frame_count <= 2


def test_inductor_compiles_all_six_with_dynamic_shapes():
    def everything(events, start, end):
        grids = [getattr(ev, name)(events, window=(start, end)) for name in NAMES]
        ev.voxel_grid(events, normalize=True, out=grids[2])
        return torch.cat([grid.flatten() for grid in grids]) * 2

    compiled = torch.compile(everything, fullgraph=True, dynamic=True)
    for count in (100, 333):
        events = random_events(count).to("cpu")
        assert torch.equal(compiled(events, count, 90_000), everything(events, count, 90_000))


def test_export_keeps_the_length_dynamic():
    class Voxels(torch.nn.Module):
        def forward(self, x, y, t, p):
            return ev.voxel_grid(ev.Events(x, y, t, p, (13, 17), check=False))

    a, b = random_events(50).to("cpu"), random_events(200).to("cpu")
    length = [{0: torch.export.Dim("n")}] * 4
    program = torch.export.export(Voxels(), (a.x, a.y, a.t, a.p), dynamic_shapes=length)
    assert_matches_twin(program.module()(b.x, b.y, b.t, b.p), "voxel_grid", b)


def test_the_first_use_may_be_inside_a_compiled_function():
    code = """
import pyevdtl as ev, torch
events = ev.Events(*torch.ones(4, 3, dtype=torch.int64), size=(2, 2))
print(torch.compile(ev.histogram, fullgraph=True, backend="eager")(events).sum().item())
"""
    assert run_python(code) == "3.0"


def test_results_carry_no_gradient_and_out_refuses_one():
    events = random_events(50, fractional=True).to("cpu")
    with pytest.raises(RuntimeError, match="does not support gradients"):
        ev.voxel_grid(events, out=torch.zeros(5, 13, 17, requires_grad=True))
    events.x.requires_grad_()
    assert not ev.voxel_grid(events).requires_grad
    with pytest.raises(RuntimeError, match="does not support gradients"):
        ev.voxel_grid(events, out=torch.zeros(5, 13, 17))


def test_autograd_notices_an_overwritten_out():
    events, weight = random_events(50).to("cpu"), torch.ones((), requires_grad=True)
    out = ev.voxel_grid(events)
    loss = (out * weight).sum()
    ev.voxel_grid(events[:5], out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode():
    with torch.inference_mode():
        events = random_events(50).to("cpu")
        result = ev.voxel_grid(events, out=torch.empty(5, 13, 17))
    assert_matches_twin(result, "voxel_grid", events)


def test_bfloat16_in_and_out(simd):
    events = random_events(900, fractional=True).to("cpu")
    events = events.replace(x=events.x.bfloat16(), y=events.y.bfloat16())
    expected = ev.time_surface(events)
    assert_matches_twin(expected, "time_surface", events)
    assert torch.equal(ev.time_surface(events, dtype=torch.bfloat16), expected.bfloat16())


def test_columns_of_one_matrix_are_borrowed():
    events = random_events(900)
    matrix = torch.from_numpy(np.stack([events.t, events.x, events.y, events.p], 1))
    borrowed = ev.Events.from_array(matrix, events.size)
    assert borrowed.t.data_ptr() == matrix.data_ptr()
    assert_matches_twin(ev.voxel_grid(borrowed), "voxel_grid", events)


def test_the_default_thread_count_follows_torch():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        assert ev.get_num_threads() == 1
    finally:
        torch.set_num_threads(before)


class Large(torch.utils.data.Dataset):
    def __init__(self):
        self.events = random_events(400_000, (100, 120)).to("cpu")

    def __len__(self):
        return 4

    def __getitem__(self, index):
        grid = ev.voxel_grid(self.events)
        return {"grid": grid, "threads": ev.get_num_threads(), "events": self.events[: index + 1]}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("threads", [None, 2])
def test_workers_run_after_a_large_call_in_the_parent(threads):
    ev.set_num_threads(threads)
    dataset = Large()
    expected = dataset[0]["grid"]
    loader = torch.utils.data.DataLoader(
        dataset,
        2,
        num_workers=2,
        collate_fn=ev.collate,
        timeout=120,
        multiprocessing_context="fork",
    )
    batches = list(loader)
    assert [batch["events"].offsets.tolist() for batch in batches] == [[0, 1, 3], [0, 3, 7]]
    for batch in batches:
        assert torch.equal(batch["grid"], torch.stack([expected] * 2))
        assert batch["threads"].tolist() == [threads or 1] * 2
