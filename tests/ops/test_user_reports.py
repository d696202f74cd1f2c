"""Faults that users met in other libraries. Events are (x, y, t, p) on a 4 x 4 sensor.

Those about files are in tests/io; those about torch and forks, in test_torch and test_threads.
"""

import numpy as np
import pytest
from cases import events_of, every_op

import pyevdtl as ev


def per_bin(grid):
    return grid.reshape(len(grid), -1).sum(1).tolist()


@pytest.mark.parametrize("first", [2**24, 2**31 - 1, 1_700_000_000_000_000])
def test_neighbouring_microseconds_stay_apart(convert, first):
    events = convert(events_of([(0, 0, first, 1), (1, 0, first + 1, 1)]))
    assert ev.event_stack(events, 2)[:, 0, :2].tolist() == [[1, 0], [0, 1]]
    assert ev.voxel_grid(events, 2)[:, 0, :2].tolist() == [[1, 0], [0, 1]]


def test_float_times_need_a_unit():
    rows = [(0, 0, 0.0, 1), (0, 0, 0.7, 1)]
    with pytest.raises(ValueError, match="time_unit"):
        events_of(rows)
    assert events_of(rows, time_unit="s").t.tolist() == [0, 700_000]


def test_times_out_of_order_reach_their_own_windows(convert):
    events = convert(events_of([(0, 0, t, 1) for t in (0, 25, 5, 29)]))
    assert per_bin(ev.histogram(events, window=([0, 10, 20], [10, 20, 30]))) == [2, 0, 2]
    assert ev.time_surface(events[:3], 100, "linear", window=(0, 50))[1, 0, 0] == 0.75


@pytest.mark.parametrize("name", ["histogram", "event_stack", "voxel_grid", "time_surface"])
def test_a_single_event_counts(convert, name):
    assert getattr(ev, name)(convert(events_of([(0, 0, 5, 1)]))).sum() == 1


def test_the_last_event_counts_and_adjacent_windows_share_none(convert):
    events = convert(events_of([(0, 0, t, 1) for t in (0, 5, 10)]))
    assert per_bin(ev.histogram(events, 2)) == [2, 1]
    assert per_bin(ev.voxel_grid(events[::2], 2)) == [1, 1]
    assert per_bin(ev.voxel_grid(events, window=([0, 5, 10], [5, 10, 15]))) == [1, 1, 1]


@pytest.mark.parametrize("name", ["histogram", "event_stack", "voxel_grid"])
def test_zero_duration_puts_everything_in_bin_0(convert, name):
    events = convert(events_of([(0, 0, 5, 1), (1, 0, 5, 1)]))
    assert per_bin(getattr(ev, name)(events, 3)) == [2, 0, 0]


@every_op
def test_no_events_give_zeros_alone_and_inside_a_batch(convert, name):
    op, some = getattr(ev, name), convert(events_of([(0, 0, 5, 1), (1, 0, 9, 1)]))
    usual = op(some)
    for empty in (op(some[:0]), op(ev.collate([some, some[:0], some]))[1], op(some, window=(5, 5))):
        assert (empty.shape, empty.dtype) == (usual.shape, usual.dtype)
        assert not empty.any()


def test_fixed_windows_keep_silences():
    events, starts = events_of([(0, 0, 1000, 1), (0, 0, 1025, 1)]), np.array([1000, 1010, 1020])
    assert per_bin(ev.histogram(events, window=(starts, starts + 10))) == [1, 0, 1]


def test_the_voxel_grid_scales_by_bins_minus_one_and_sums_polarities():
    assert per_bin(ev.voxel_grid(events_of([(0, 0, t, 1) for t in (0, 5, 10)]), 3)) == [1, 1, 1]
    pair = events_of([(0, 0, 3, 1), (0, 0, 3, 0)], window=(0, 7))
    assert not ev.voxel_grid(pair).any()
    assert ev.histogram(pair)[0, :, 0, 0].tolist() == [1, 1]


def test_a_wrapped_polarity_is_reported():
    with pytest.raises(ValueError, match=r"event 0 .*4294967295.* unsigned"):
        ev.Events([0, 0], [0, 0], [0, 1], np.array([4294967295, 1], np.uint32), (4, 4))


@pytest.mark.parametrize(
    "p", [[False, True], [0, 1], [-1, 1], [-1.0, 1.0], np.array([0, 1], np.uint8)]
)
def test_every_polarity_convention_reaches_both_channels(convert, p):
    events = convert(ev.Events([0, 1], [0, 0], [0, 10], p, (4, 4)))
    assert ev.voxel_grid(events, 1)[0, 0, :2].tolist() == [-1, 1]
    assert ev.histogram(events)[0, :, 0, :2].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("x", [4, -1, 65534])
def test_an_outsider_raises_or_is_dropped_and_never_aliases(x):
    rows = [(0, 0, 0, 1), (x, 1, 0, 1)]
    with pytest.raises(ValueError, match=rf"event 1 \(x={x},.* outside"):
        events_of(rows)
    assert len(events_of(rows, drop_outside=True)) == 1
    assert ev.voxel_grid(events_of(rows, check=False)).sum() == 1


def test_rectified_coordinates_spread_by_floor(convert):
    events = convert(events_of([(1.25, 0.0, 0, 1), (-0.5, 1.0, 0, 1)]))
    assert ev.voxel_grid(events, 1)[0, :2].tolist() == [[0, 0.75, 0.25, 0], [0.5, 0, 0, 0]]


def test_a_cell_past_float32s_whole_numbers_is_found_exactly():
    counts = ev.histogram(events_of([(1, 0, 9, 1)], (720, 1280), window=(0, 10)), 10, dtype="uint8")
    assert np.flatnonzero(counts).tolist() == [17_510_401]


@pytest.mark.parametrize(("count", "dtype"), [(256, "uint8"), (40_000, "int16")])
def test_counts_do_not_wrap(count, dtype):
    events = events_of([(0, 0, 0, 1)] * count)
    assert ev.histogram(events).max() == count
    assert ev.histogram(events, dtype=dtype).max() == np.iinfo(dtype).max


@every_op
def test_inputs_keep_their_bytes(name):
    matrix = np.array([[0.0, 1, 1, 0], [0.5, 2, 2, 1]])
    before = matrix.tobytes()
    getattr(ev, name)(ev.Events.from_array(matrix, (4, 4), time_unit="s"))
    assert matrix.tobytes() == before
