"""The representations' kernels against the twins. No count here divides a block or a warp."""

import numpy as np
import pytest
import torch
import twins
from cases import (
    DENSITIES,
    SETTINGS,
    assert_matches_twin,
    density_case,
    events_of,
    every_op,
    every_setting,
    mixed_samples,
    random_events,
    streams,
)
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


def check(gpu, name, events, tolerance=2e-6, **settings):
    result = getattr(ev, name)(gpu(events), **settings)
    settings.pop("dtype", None)
    assert_matches_twin(gpu.host(result), name, events, tolerance, **settings)


@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("setting", range(len(SETTINGS)))
def test_every_variant_matches_the_twin(with_torch, setting, density, order, fractional):
    name, settings = SETTINGS[setting]
    events, expectations = density_case(setting, density, order, fractional)
    for window, expected in expectations:
        for dtype, tolerance in (("float32", 2e-6), ("float64", 1e-11), ("float16", 1e-3)):
            result = getattr(ev, name)(with_torch(events), window=window, dtype=dtype, **settings)
            result = with_torch.host(result)
            assert result.dtype == dtype
            np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


@every_op
@given(events=streams(), bins=st.integers(1, 9), by=st.sampled_from(["time", "count"]))
def test_any_stream_matches_the_twin(gpu, name, events, bins, by):
    settings = {} if name in ("count_mean_std", "time_surface") else {"bins": bins}
    check(gpu, name, events, **settings, **({"by": by} if name == "event_stack" else {}))


@every_op
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_windows_and_times_may_span_all_of_int64(with_torch, name, dtype):
    events = events_of([(0, 0, -(2**63), 1), (1, 0, 12_345, 0), (2, 0, 2**63 - 1, 1)])
    for window in (None, (-(2**63), 20_000), (0, 2**63 - 1)):
        check(with_torch, name, events, window=window, dtype=dtype)


@every_setting
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_more_windows_than_a_warp_has_lanes(with_torch, name, settings, order):
    events, starts = random_events(1333, order=order), np.arange(-3, 38) * 2900
    ends = starts + np.resize([0, 1, 9000, 70_000], len(starts))
    result = getattr(ev, name)(with_torch(events), window=(starts, ends), **settings)
    for grid, *window in zip(with_torch.host(result), starts, ends, strict=True):
        assert_matches_twin(grid, name, events, window=tuple(window), **settings)


@every_setting
@pytest.mark.parametrize("shape", [None, (), (8,), (8, 3)], ids=str)
def test_ragged_batches(gpu, name, settings, shape):
    samples = [*mixed_samples(), random_events(1), random_events(2), random_events(0)]
    starts = None if shape is None else np.random.default_rng(1).integers(0, 60_000, shape)
    window = None if shape is None else (gpu.array(starts), gpu.array(starts + 30_000))
    result = gpu.host(getattr(ev, name)(gpu(ev.collate(samples)), window=window, **settings))
    for index in np.ndindex(shape or 8):
        start = None if shape is None else np.broadcast_to(starts, shape or 8)[index]
        own = None if shape is None else (start, start + 30_000)
        assert_matches_twin(result[index], name, samples[index[0]], window=own, **settings)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_normalisation_is_per_sample_and_window(with_torch, dtype):
    samples, starts = mixed_samples(), np.tile([0, 40_000], (5, 1))
    batch, window = with_torch(ev.collate(samples)), (starts, starts + 40_000)
    result = with_torch.host(ev.voxel_grid(batch, normalize=True, window=window, dtype=dtype))
    for (sample, number), start in np.ndenumerate(starts):
        plain = {"normalize": True, "window": (start, start + 40_000)}
        tolerance = max(4 * np.finfo(dtype).eps, 1e-11)
        assert_matches_twin(
            result[sample, number], "voxel_grid", samples[sample], tolerance, **plain
        )


def test_normalising_equal_cells_gives_zeros(with_torch):
    events = events_of([(0, 0, 5, 1), (1, 1, 5, 1), (2, 2, 5, 1)])
    assert not ev.voxel_grid(with_torch(events), normalize=True).any()


@pytest.mark.parametrize("dtype", [*(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))])
def test_integer_columns_and_saturating_outputs(gpu, dtype):
    events = random_events(700, span=120)
    typed = ev.Events(
        *(c.astype(dtype) for c in (events.x, events.y, events.t, events.p)), (13, 17)
    )
    check(gpu, "voxel_grid", typed)
    x = np.repeat([0, 1], 300)
    busy, limits = gpu(ev.Events(x, x * 0, x * 0, x, (2, 2))), np.iinfo(dtype)
    high, low = min(300, limits.max), max(-300, limits.min)
    assert ev.histogram(busy, dtype=dtype)[0, :, 0].tolist() == [[high, 0], [0, high]]
    assert ev.event_stack(busy, 1, dtype=dtype)[0, 0].tolist() == [low, high]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
def test_float_columns_and_outputs(device, dtype):
    events = random_events(900, fractional=True).to(device)
    events = events.replace(x=events.x.to(dtype), y=events.y.to(dtype), p=events.p.to(dtype))
    for name in ("voxel_grid", "time_surface"):
        result = getattr(ev, name)(events, dtype=dtype).double().cpu()
        assert_matches_twin(result, name, events, max(torch.finfo(dtype).eps, 1e-11))


@every_op
def test_strided_columns_and_outputs(gpu, name):
    events, op = random_events(900), getattr(ev, name)
    matrix = gpu.array(np.stack([events.t, events.x, events.y, events.p], 1))
    borrowed = ev.Events.from_array(matrix, events.size)
    for step in (1, 2):
        wide = gpu.array(np.full(op(events.replace(size=(13, 17 * step))).shape, 7.0))
        out = wide[..., ::step]
        assert op(borrowed, out=out) is out
        assert_matches_twin(gpu.host(out), name, events)
        assert (gpu.host(wide)[..., 1::2] == 7).all() == (step == 2)


@every_op
@pytest.mark.parametrize("bad", [[17, -1, 2**32 + 1, -(2**63)], [np.nan, np.inf, -np.inf]], ids=str)
def test_unchecked_outsiders_add_nothing(with_torch, name, bad):
    events, bad = random_events(600), np.resize(bad, 150)
    x, y = events.x.astype(bad.dtype), events.y.astype(bad.dtype)
    x[:300:2] = y[1:300:2] = bad
    result = getattr(ev, name)(with_torch(events.replace(x=x, y=y, check=False)), window=(0, 10**5))
    assert_matches_twin(with_torch.host(result), name, events[300:], window=(0, 10**5))


@every_setting
def test_bad_offsets_and_reversed_windows_on_the_device_are_safe(with_torch, name, settings):
    events, op = with_torch(random_events(300)), getattr(ev, name)
    for offsets in ([0, 700, 30], [-50, 10, 10**12], [290, 3, 0]):
        assert op(ev.EventBatch(events, np.array(offsets)), **settings).isfinite().all()
    window = with_torch.array([90_000]), with_torch.array([10])
    assert not op(events, window=window, **settings).any()


def test_a_long_stream_with_a_hot_pixel(with_torch):
    """Long enough that each warp takes several spans."""
    events = random_events(2_100_001, (9, 11))
    events.x[::3] = events.y[::3] = 0
    for name, settings in [("voxel_grid", {}), ("event_stack", {"by": "count"})]:
        settings |= {"window": (1234, 98_765)}
        result = with_torch.host(getattr(ev, name)(with_torch(events), **settings))
        np.testing.assert_allclose(result, getattr(ev, name)(events, **settings), rtol=2e-7)


@every_op
@pytest.mark.parametrize("density", DENSITIES)
def test_deterministic_results_do_not_depend_on_the_order(with_torch, deterministic, name, density):
    events, op = random_events(*DENSITIES[density], fractional=True), getattr(ev, name)
    shuffled = events[np.random.default_rng(0).permutation(len(events))]
    assert torch.equal(op(with_torch(events)), op(with_torch(shuffled)))
    assert_matches_twin(with_torch.host(op(with_torch(events))), name, events)


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("x", np.int16([17]), r"event 1300 \(x=17.* outside the sensor"),
        ("y", np.int64([-1]), "event 1300 .* outside the sensor"),
        ("y", np.float32([np.nan]), "event 1300 .* not finite"),
        ("p", np.int8([-1]), "event 1300 .* not both 0 and -1"),
        ("t", np.uint64([2**63]), "event 1300 .* does not fit"),
    ],
)
def test_building_events_names_the_first_bad_one(gpu, column, values, message):
    events = random_events(2500)
    columns = {name: getattr(events, name) for name in "xytp"}
    columns[column] = columns[column].astype(values.dtype)
    assert len(ev.Events(*map(gpu.array, columns.values()), events.size)) == 2500
    columns[column][[1300, 1301, 2499]] = values
    with pytest.raises(ValueError, match=message):
        ev.Events(*map(gpu.array, columns.values()), events.size)


def test_streams_are_cut_and_collated_on_the_device(gpu):
    events = random_events(500)
    seconds = ev.Events(
        *map(gpu.array, (events.x, events.y, events.t / 1e6, events.p)), (13, 17), time_unit="s"
    )
    batch = ev.collate([seconds.cut(1000, 60_000), seconds[seconds.p > 0]])
    result = gpu.host(ev.voxel_grid(batch))
    assert_matches_twin(result[0], "voxel_grid", events, window=(1000, 60_000))
    np.testing.assert_allclose(result[1], twins.voxel_grid(events[events.p > 0]), atol=2e-6)
    assert (len(batch[0]), batch[0].window) == (len(events.cut(1000, 60_000)), (1000, 60_000))
