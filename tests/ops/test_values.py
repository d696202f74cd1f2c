"""Values of the representations: published check values, and the twins on every code path."""

import numpy as np
import pytest
import twins
from cases import (
    DENSITIES,
    SETTINGS,
    assert_matches_twin,
    check,
    density_case,
    events_of,
    every_op,
    every_setting,
    random_events,
    streams,
)
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev

FIVE = [(0, 0, 0, 1), (0, 0, 25, 0), (1, 0, 60, 1), (1, 0, 90, 1), (2, 0, 100, 0)]


@pytest.fixture
def five(convert):
    return convert(events_of(FIVE, size=(1, 3)))


def test_voxel_grid_gives_e2vids_values(five):
    assert ev.voxel_grid(five, 3)[:, 0].tolist() == [[0.5, 0, 0], [-0.5, 1, 0], [0, 1, -1]]


def test_normalised_voxel_grid_is_dsecs_with_the_population_deviation(five):
    dsec = np.array([[0.3303, 0, 0], [-0.7707, 0.8808, 0], [0, 0.8808, -1.3212]])
    result = ev.voxel_grid(five, 3, normalize=True)[:, 0]
    np.testing.assert_allclose(result, dsec * np.sqrt(5 / 4), atol=1e-4)


def test_histogram_gives_rvts_values(five):
    off, on = [[1, 0, 0], [0, 0, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    result = ev.histogram(five, 3)
    assert (result[:, 0, 0].tolist(), result[:, 1, 0].tolist()) == (off, on)


def test_windows_of_50_give_tonics_frames(five):
    result = ev.histogram(five, window=([0, 50], [50, 100]))[:, 0, :, 0]
    assert result.tolist() == [[[1, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 2, 0]]]


def test_time_surfaces_give_tonics_values(five):
    result = ev.time_surface(five, tau=50, window=(0, [50, 100]))[:, :, 0]
    expected = [[[0.6065, 0, 0], [0.3679, 0, 0]], [[0.2231, 0, 0], [0.1353, 0.8187, 0]]]
    np.testing.assert_allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize("order", ["sorted", "jittered", "shuffled"])
@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("setting", range(len(SETTINGS)))
def test_every_path_matches_the_twin(simd, setting, density, order, fractional):
    name, settings = SETTINGS[setting]
    events, expectations = density_case(setting, density, order, fractional)
    ev.set_num_threads(3)
    for window, expected in expectations:
        for dtype, tolerance in (("float32", 2e-6), ("float64", 1e-11), ("float16", 1e-3)):
            result = getattr(ev, name)(events, window=window, dtype=dtype, **settings)
            assert result.dtype == dtype
            np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


@every_op
@given(events=streams(), bins=st.integers(1, 9), by=st.sampled_from(["time", "count"]))
def test_any_stream_matches_the_twin(name, events, bins, by):
    settings = {} if name in ("count_mean_std", "time_surface") else {"bins": bins}
    check(name, events, **settings, **({"by": by} if name == "event_stack" else {}))


@given(bins=st.integers(1, 3000), span=st.integers(1, 2**63), data=st.data())
def test_hard_bins_are_exact_on_both_sides_of_an_edge(bins, span, data):
    edge = -(-data.draw(st.integers(0, bins)) * span // bins)
    start = -(2**62)
    events = events_of([(0, 0, start + edge + step, 1) for step in (-1, 0, 1)], (1, 1))
    check("histogram", events, bins=bins, window=(start, start + span))


@every_op
def test_windows_and_times_may_span_all_of_int64(name):
    events = events_of([(0, 0, -(2**63), 1), (1, 0, 12_345, 0), (2, 0, 2**63 - 1, 1)])
    check(name, events)
    check(name, events, window=(-(2**63), 20_000))
    check(name, events, window=(0, 2**63 - 1))


@every_setting
def test_shifting_to_unix_time_changes_no_bit(name, settings):
    events, shift, op = random_events(3000), 1_700_000_000_000_000, getattr(ev, name)
    shifted = events.replace(t=events.t + shift)
    np.testing.assert_array_equal(op(shifted, **settings), op(events, **settings))
    np.testing.assert_array_equal(
        op(shifted, window=(shift + 500, shift + 70_000), **settings),
        op(events, window=(500, 70_000), **settings),
    )


@pytest.mark.parametrize("count", [300, 40_000])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_normalising_standardises_the_non_zero_cells(simd, count, dtype):
    events = random_events(count, (60, 70))
    plain = ev.voxel_grid(events, dtype="float64" if dtype == "float64" else "float32")
    result = ev.voxel_grid(events, normalize=True, dtype=dtype)
    tolerance = 4 * np.finfo(dtype).eps
    np.testing.assert_allclose(result, twins.standardised(plain), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("rows", [[], [(0, 0, 5, 1)], [(0, 0, 5, 1), (1, 1, 5, 1), (2, 2, 5, 1)]])
def test_normalising_equal_cells_gives_zeros(rows):
    assert not ev.voxel_grid(events_of(rows), normalize=True).any()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("unit", [1, 2**30])
def test_normalising_leaves_a_cell_whose_events_cancel_at_zero(dtype, unit):
    rows = [(0, 0, 1, 1), (0, 0, 2, 1), (0, 0, 3, 0), (1, 0, 7, 1), (2, 0, 4, 1)]
    events = events_of([(x, y, t * unit, p) for x, y, t, p in rows], (40, 40))
    assert ev.voxel_grid(events, 2, True, window=(0, 10 * unit), dtype=dtype)[1, 0, 0] == 0


def test_an_event_on_a_bin_centre_leaves_the_next_bin_empty():
    for span in range(1, 200):
        events = events_of([(x, 0, x * span, 1) for x in range(4)])
        assert ev.voxel_grid(events, 4)[:, 0].tolist() == np.eye(4).tolist()


def test_float_coordinates_round_ties_to_even(simd):
    xs = [-0.5, 0.5, 1.5, 2.5, 3.5, -0.51, 1e30, -1e30] * 5
    events = events_of([(x, 0.0, 0, 1) for x in xs], (1, 4))
    assert ev.histogram(events)[0, 1, 0].tolist() == [10, 0, 10, 0]


def test_the_exponential_is_good_to_float32_rounding(simd):
    ages = np.arange(12_000)
    events = ev.Events(ages, ages * 0, -ages, ages * 0, (1, len(ages)))
    result = ev.time_surface(events, tau=128)[0, 0]
    np.testing.assert_allclose(result, np.exp(-ages / 128), rtol=2e-7, atol=2e-38)


def test_one_pixel_counts_past_float32s_whole_numbers():
    count = 2**24 + 1000
    zero, one = (np.broadcast_to(np.int16(value), count) for value in (0, 1))
    events = ev.Events(zero, zero, zero, one, (2, 2))
    for op in (ev.histogram, ev.event_stack, ev.voxel_grid):
        assert op(events).max() == count


def test_a_hot_pixel_keeps_its_voxel_precision():
    t = np.arange(3_000_001)
    zero, one = (np.broadcast_to(np.int16(value), len(t)) for value in (0, 1))
    result = ev.voxel_grid(ev.Events(zero, zero, t, one, (180, 240)), bins=3)[:, 0, 0]
    assert result.tolist() == [750_000.5, 1_500_000, 750_000.5]


@every_op
def test_a_real_recording_matches_the_twin(name, shared_data):
    with np.load(shared_data / "shake_a" / "events.npz") as columns:
        events = ev.Events(*(columns[key][:30_000] for key in "xytp"), size=(180, 240))
    assert_matches_twin(getattr(ev, name)(events), name, events)
