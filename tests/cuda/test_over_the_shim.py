"""Devices, streams and errors, from the shim's log; and that the shim catches broken kernels."""

import sys
from types import SimpleNamespace

import mock_cupy
import numpy as np
import pytest
import torch
from cases import SETTINGS, assert_matches_twin, random_events
from dense_cases import CASES, Scatter, with_gradients
from dense_cases import assert_matches_twin as assert_matches_dense_twin

import pyevdtl as ev


def calls(shim):
    """The set of (call, device, stream) since it was last asked."""
    lines = map(str.split, shim.shim_take_calls().decode().splitlines())
    return {(call, int(device), int(stream)) for call, device, stream in lines}


def on_cupy(events):
    return ev.Events(*map(mock_cupy.asarray, (events.x, events.y, events.t, events.p)), events.size)


def test_tensors_use_torchs_stream_and_only_building_events_waits(shim):
    events = random_events(300).to("cpu").replace(size=(13, 17))
    assert ("wait", 0, 77) in calls(shim)
    for name, settings in SETTINGS:
        getattr(ev, name)(events, **settings)
    for case in CASES:
        with_gradients(case, case.inputs((2, 3, 4, 5)))
    assert calls(shim) == {("launch", 0, 77), ("memset", 0, 77)}


def test_cupy_arrays_use_their_own_device_and_its_stream(shim):
    host, dense = random_events(300), [case for case in CASES if not isinstance(case, Scatter)]
    with mock_cupy.Device(1):
        events, stream = on_cupy(host), mock_cupy.Stream()
        inputs = [
            [mock_cupy.asarray(tensor.numpy()) for tensor in case.inputs((2, 3, 4, 5), torch.half)]
            for case in dense
        ]
    calls(shim)
    with stream:
        results = [getattr(ev, name)(events, **settings) for name, settings in SETTINGS]
        results.append(ev.voxel_grid(ev.collate([events] * 2), window=(0, [[5, 6], [7, 8]])))
        results += [case(*arrays) for case, arrays in zip(dense, inputs, strict=True)]
    assert calls(shim) == {("launch", 1, stream.ptr), ("memset", 1, stream.ptr)}
    assert {result.device.id for result in results} == {1}
    assert shim.shim_current_device() == 0
    assert_matches_twin(results[0].get(), "histogram", host)


def test_cupy_events_stay_on_their_device_when_another_is_current(shim):
    host = random_events(300)
    with mock_cupy.Device(1):
        columns = [mock_cupy.asarray(column) for column in (host.x, host.y, host.t / 1e3, host.p)]
    events = ev.Events(*columns, host.size, time_unit="ms").cut(10, 70_000)
    batch, labels = ev.collate([(events, columns[0])] * 2)
    assert {batch.t.device.id, labels.device.id} == {1}
    assert_matches_twin(ev.histogram(batch).get()[1], "histogram", host, window=(10, 70_000))


def test_a_failed_launch_raises_and_restores_the_device(shim):
    with mock_cupy.Device(1):
        events = on_cupy(random_events(300))
    shim.shim_refuse_next_launch()
    with pytest.raises(RuntimeError, match="CUDA: refused for a test"):
        ev.histogram(events)
    assert shim.shim_current_device() == 0


def test_mixed_devices_are_refused(shim):
    host = random_events(9)
    events, maps = on_cupy(host), mock_cupy.asarray(np.ones((1, 2, 3, 3)))
    with mock_cupy.Device(1):
        other, other_maps = on_cupy(host), mock_cupy.asarray(np.ones((1, 2, 3, 3)))
        out = mock_cupy.empty((5, 13, 17), "float32")
    swapped = on_cupy(host)
    swapped.y = other.y
    for call in [
        lambda: events.replace(y=other.y),
        lambda: ev.histogram(swapped),
        lambda: ev.histogram(events, window=(other.t, other.t)),
        lambda: ev.histogram(host, window=(other.t, other.t)),
        lambda: ev.collate([events, other]),
        lambda: ev.local_correlation(maps, other_maps),
        lambda: ev.extract_patches(np.ones((1, 3, 3)), other_maps[0, 0, :, :2]),
    ]:
        with pytest.raises(TypeError, match="cuda:1"):
            call()
    with pytest.raises(TypeError, match="out must be a CuPy array on cuda:0"):
        ev.voxel_grid(events, out=out)
    with pytest.raises(ValueError, match="runs on the CPU"):
        ev.frames_to_events(maps[0], [0, 1])


def test_a_reversed_window_from_the_host_is_refused(shim):
    with pytest.raises(ValueError, match=r"window 1 ends before it starts: \(9, 8\)"):
        ev.histogram(on_cupy(random_events(9)), window=([0, 9], [5, 8]))


def test_an_unaligned_column_is_refused(shim):
    events = on_cupy(random_events(9))
    events.x = mock_cupy.ndarray(np.zeros(9, "i1,i2")["f1"])
    with pytest.raises(ValueError, match="x must be aligned"):
        ev.histogram(events)


def like_numba(array):
    return SimpleNamespace(__cuda_array_interface__=array.__array_interface__, owner=array)


def like_jax(array):
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=lambda: (2, 0))


@pytest.mark.parametrize("producer", [like_numba, like_jax])
def test_other_gpu_arrays_are_borrowed_through_cupy(shim, monkeypatch, producer):
    host = random_events(300)
    columns = [producer(column) for column in (host.x, host.y, host.t, host.p)]
    events, out = ev.Events(*columns, host.size), np.ones((5, 13, 17), np.float32)
    assert events.t.data.ptr == host.t.ctypes.data
    assert isinstance(ev.voxel_grid(events, out=producer(out)), mock_cupy.ndarray)
    assert_matches_twin(out, "voxel_grid", host)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match="pip install cupy-cuda13x"):
        ev.Events(*columns, host.size)


FAULTS = {
    "an index": ("cuda/correlation_map.cu", "from[i * step]", "from[i / 2 * 2 * step]"),
    "a barrier": (
        "cuda/windows.cu",
        "shared.per_thread[thread()] = sum;\n    __syncthreads();",
        "shared.per_thread[thread()] = sum;",
    ),
}


def compare_with_the_twins():
    case = next(case for case in CASES if case.name == "correlation_map")
    assert_matches_dense_twin(case, case.inputs((2, 5, 4, 7)))
    events = random_events(3000)
    for _ in range(12):  # so that its warps run in both orders
        stack = ev.event_stack(events.to("cpu"), by="count")
        assert_matches_twin(stack, "event_stack", events, by="count")


@pytest.mark.parametrize("fault", FAULTS)
def test_the_shim_catches_a_broken_kernel(shim, emulate, host_build, fault):
    compare_with_the_twins()
    with host_build.edited(*FAULTS[fault]) as broken:
        emulate(broken)
        with pytest.raises(AssertionError, match=r"close|Not equal"):
            compare_with_the_twins()


def test_without_a_gpu_the_real_build_says_what_is_missing(has_gpu, monkeypatch):
    if has_gpu:
        pytest.skip("needs a machine without a GPU")
    monkeypatch.setitem(sys.modules, "cupy", mock_cupy)
    missing = "CUDA: .*(driver|device)" if ev.build_info()["cuda_architectures"] else "nvcc"
    with pytest.raises(RuntimeError, match=missing):
        on_cupy(random_events(9))
