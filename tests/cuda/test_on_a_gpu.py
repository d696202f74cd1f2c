"""What only a real GPU can show: streams, graphs, pinned memory, compilation and huge arrays."""

import numpy as np
import pytest
import torch
from cases import NAMES, assert_matches_twin, every_setting, random_events
from dense_cases import CASES, Scatter, with_gradients

import pyevdtl as ev

every_dense_case = pytest.mark.parametrize(
    "case", [case for case in CASES if not isinstance(case, Scatter)], ids=str
)


@pytest.fixture(autouse=True)
def _needs_a_gpu(has_gpu):
    if not has_gpu:
        pytest.skip("needs a GPU")


def captured(function):
    """A graph of the function, and the result that each replay overwrites."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function()
    with torch.cuda.graph(graph, stream=stream):
        result = function()
    return graph, result


@every_setting
def test_a_graph_finds_the_windows_of_new_events(name, settings):
    def samples(seed, first):
        events = random_events(900, seed=seed, span=50_000 * (seed + 1))
        return [events[:first], events[first:]]

    batch, new = ev.collate(samples(0, 300)).to("cuda"), samples(1, 700)
    graph, result = captured(lambda: getattr(ev, name)(batch, **settings))
    for field in ("x", "y", "t", "p", "offsets"):
        getattr(batch, field).copy_(torch.from_numpy(getattr(ev.collate(new), field)))
    graph.replay()
    for grid, sample in zip(result.cpu(), new, strict=True):
        assert_matches_twin(grid, name, sample, **settings)


@every_dense_case
def test_a_graph_replays_both_passes(case):
    inputs = [tensor.cuda().requires_grad_() for tensor in case.inputs((2, 5, 4, 7))]

    def step():
        result = case(*inputs)
        return [result.detach(), *torch.autograd.grad(result.square().sum(), inputs)]

    graph, results = captured(step)
    inputs[0].detach().normal_()
    graph.replay()
    torch.testing.assert_close(results, step())


def test_work_is_ordered_on_torchs_current_stream():
    host = random_events(5000)
    events, stream = host.to("cuda"), torch.cuda.Stream()
    events.x = torch.zeros_like(real_x := events.x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**8)
        events.x.copy_(real_x)
        results = [getattr(ev, name)(events) for name in NAMES]
    stream.synchronize()
    for name, result in zip(NAMES, results, strict=True):
        assert_matches_twin(result.cpu(), name, host)


def test_cupy_captures_on_its_own_stream(with_cupy, cupy):
    old, new = random_events(900), random_events(900, seed=1, span=777)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        events = with_cupy(old)
        out = ev.voxel_grid(events)  # leaves the workspace in CuPy's pool
        stream.begin_capture()
        ev.voxel_grid(events, out=out)
        graph = stream.end_capture()
        for field in "xytp":
            getattr(events, field).set(getattr(new, field))
        graph.launch(stream)
        assert_matches_twin(out.get(), "voxel_grid", new)


def test_a_pinned_batch_moves_and_is_built_without_a_wait():
    samples = [random_events(700).replace(window=(5, 70_000)), random_events(33)]
    pinned = ev.collate(samples).pin_memory()
    assert all(array.is_pinned() for array in (pinned.t, pinned.offsets, *pinned.window))
    torch.cuda.set_sync_debug_mode("error")
    try:
        batch = pinned.to("cuda", non_blocking=True)
        result = ev.voxel_grid(batch)
        ev.voxel_grid(batch, window=([0, 1], [50, 60]))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    for grid, sample in zip(result.cpu(), samples, strict=True):
        assert_matches_twin(grid, "voxel_grid", sample)


def test_numba_arrays_give_cupy_arrays(cupy):
    cuda, host = pytest.importorskip("numba.cuda"), random_events(900)
    events = ev.Events(*map(cuda.to_device, (host.x, host.y, host.t, host.p)), host.size)
    result = ev.voxel_grid(events)
    assert isinstance(result, cupy.ndarray)
    assert_matches_twin(result.get(), "voxel_grid", host)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_the_second_gpu():
    ones = torch.ones(1, 3, 2, 2, device="cuda:1")
    assert ev.local_correlation(ones, ones, radius=0).unique().tolist() == [3]
    assert torch.cuda.current_device() == 0
    with pytest.raises(TypeError, match="cuda:0"):
        ev.local_correlation(ones, ones.to("cuda:0"))


def test_a_compiled_step():
    def step(a, b):
        grid = ev.voxel_grid(events)
        return ev.affinity_loss(a + grid, b) + ev.local_correlation(a, b, 1).mean()

    events, inputs = random_events(900).to("cuda"), list(torch.randn(2, 2, 5, 13, 17).cuda())
    compiled = torch.compile(step, fullgraph=True)
    torch.testing.assert_close(
        with_gradients(compiled, inputs), with_gradients(step, inputs), rtol=1e-4, atol=1e-4
    )


def test_more_than_2_to_the_32_cells():
    if torch.cuda.mem_get_info()[0] < 24e9:
        pytest.skip("needs 24 GB")
    side, last = 8192, np.array([8191])
    events = ev.Events(last, last, [99], [1], (side, side), window=(0, 100)).to("cuda")
    counts = ev.histogram(events, bins=33)
    assert counts[-1, -1, -1, -1] == counts.sum() == 1


@pytest.mark.parametrize("rounded", [False, True])
def test_rectify(gpu, rounded):
    batch = ev.collate([random_events(300), random_events(70)])
    camera = ev.Calibration((9, 9, 8, 6), (-0.2, 0.1, 0, 0))
    result = ev.histogram(ev.rectify(gpu(batch), camera, rounded))
    np.testing.assert_array_equal(
        gpu.host(result), ev.histogram(ev.rectify(batch, camera, rounded))
    )


@pytest.mark.parametrize("network", ["Small", "Published"])
def test_tracking(network):
    for module in ("cv2", "h5py", "PIL", "safetensors", "scipy"):
        pytest.importorskip(module)
    net = ev.tracker.load() if network == "Small" else ev.tracker.Published(8, 2).eval()
    events, frame = random_events(9000, (48, 64)), np.random.default_rng(0).random((48, 64))
    ends = [
        ev.tracker.Tracker((48, 64), frame, 0, [[30, 20]], network=net, device=device)
        .feed(events.cut(0, 20_000), 20_000)[-1]
        .positions
        for device in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(*ends, atol=0.05)
