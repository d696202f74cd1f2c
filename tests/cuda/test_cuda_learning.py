"""The learning ops' kernels, forward and backward, against the twins."""

import dense_twins
import numpy as np
import pytest
import torch
from cases import random_events
from dense_cases import (
    CASES,
    LAYOUTS,
    SHAPES,
    TOLERANCES,
    Scatter,
    assert_matches_twin,
    every_case,
    in_format,
    with_gradients,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import pyevdtl as ev


def inputs_on(device, case, shape, dtype, layouts):
    tensors = case.inputs(shape, dtype)
    return [in_format(t.to(device), layout) for t, layout in zip(tensors, layouts, strict=False)]


@every_case
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
def test_awkward_sizes(device, case, layout, dtype):
    for shape in SHAPES if dtype == torch.float32 else SHAPES[2:5:2]:
        assert_matches_twin(case, inputs_on(device, case, shape, dtype, [layout] * 2))


@settings(max_examples=60)
@given(
    case=st.sampled_from(CASES),
    shape=st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 20), st.integers(1, 40)),
    layouts=st.lists(st.sampled_from(LAYOUTS), min_size=2, max_size=2),
)
def test_any_size_in_mixed_layouts(device, case, shape, layouts):
    assert_matches_twin(case, inputs_on(device, case, shape, torch.float64, layouts))


@every_case
def test_a_map_wider_than_a_block(device, case):
    shape = (1, 2, 3, 1100) if case.name != "extract_patches" else (15, 2, 30, 40)
    assert_matches_twin(case, inputs_on(device, case, shape, torch.float32, LAYOUTS[:1] * 2))


@pytest.mark.parametrize("case", [c for c in CASES if not isinstance(c, Scatter)], ids=str)
def test_cupy_in_gives_cupy_out(cupy, case):
    tensors = case.inputs((2, 5, 4, 7))
    result = case(*(cupy.asarray(tensor.numpy()) for tensor in tensors))
    assert isinstance(result, cupy.ndarray)
    assert result.dtype == np.float32
    expected = case.call(dense_twins, *(tensor.double() for tensor in tensors))
    np.testing.assert_allclose(result.get(), expected, atol=1e-5)


def test_cupy_masks_and_scatters(with_cupy):
    rng, events = np.random.default_rng(0), random_events(300)
    arrays = [*rng.normal(size=(2, 2, 4, 3, 5)), rng.random((2, 3, 5)) > 0.4]
    student, teacher, mask = map(with_cupy.array, arrays)
    loss = ev.distillation_loss(student, teacher, mask=mask).get()
    assert loss == pytest.approx(ev.distillation_loss(*arrays[:2], mask=arrays[2]))
    counts = ev.scatter_events(with_cupy(events), with_cupy.array(np.ones(300)), True)
    np.testing.assert_array_equal(counts.get(), ev.histogram(events)[0])


@every_case
def test_mixed_types_under_autocast(device, case):
    inputs = inputs_on(device, case, (2, 3, 4, 5), torch.float32, LAYOUTS[:1] * 2)
    inputs[0] = inputs[0].bfloat16()
    expected = with_gradients(case, [tensor.float() for tensor in inputs])
    with torch.autocast(device, torch.bfloat16):
        actual = with_gradients(case, inputs)
    torch.testing.assert_close(actual, expected, rtol=2e-2, atol=5e-2, check_dtype=False)


def test_half_precision_sums_in_float32(device):
    a, b = torch.tensor([[256, 256], [256, -256]], device=device).half().view(2, 1, 2, 1, 1)
    assert ev.correlation_map(a, b[:, :, 0, 0]).item() == 0
    assert ev.local_correlation(a, b, radius=0).item() == 0


@pytest.mark.parametrize("radius", [1, 3, 5])
def test_an_infinity_reaches_only_its_neighbours(device, radius):
    a, b = torch.ones(2, 1, 9, 19, 9, device=device)
    a[..., 0, 0] = b[..., 0, 0] = torch.inf
    for result in with_gradients(lambda *maps: ev.local_correlation(*maps, radius), [a, b]):
        assert result[..., radius + 1 :].isfinite().all()
        assert result[..., radius + 1 :, :].isfinite().all()
        assert not result[..., 0, 0].isfinite().all()


@pytest.mark.parametrize("length", [240, 346, 640])
def test_the_trackers_rule_holds_bit_for_bit(with_torch, length):
    u = np.random.default_rng(0).uniform(-20, length + 20, 900).astype(np.float32)
    image = with_torch.array(np.arange(1, length + 1, dtype=np.float32).reshape(1, 1, length))
    rows = ev.extract_patches(image, np.stack([u, 0 * u], 1), mode="tracker")[:, 0, 15]
    pixels = dense_twins.tracker_pixels(u, 31, length)
    expected = np.where((pixels >= 0) & (pixels < length), pixels + 1, 0)
    np.testing.assert_array_equal(with_torch.host(rows), expected)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "tracker"])
def test_far_centres_give_zeros(device, mode):
    far = torch.tensor([[np.nan, 5], [5, np.inf], [-1e30, 5], [500, 5]], device=device)
    inputs = [torch.ones(2, 9, 9, device=device), far]
    assert not any(
        map(torch.any, with_gradients(lambda *i: ev.extract_patches(*i, 5, mode), inputs))
    )


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_deterministic_scatter_does_not_depend_on_the_order(device, deterministic, scale):
    events, order = random_events(3000, (5, 7)), np.random.default_rng(0).permutation(3000)
    values = np.random.default_rng(1).normal(size=(3000, 2)).astype(np.float32) * np.float32(scale)
    values[5, 0], values[6, 1] = np.inf, np.nan
    results = [
        ev.scatter_events(events[rows].to(device), torch.tensor(values[rows], device=device)).cpu()
        for rows in (slice(None), order)
    ]
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], ev.scatter_events(events, values.astype(float)), 2e-7)
