"""Windows, many windows in one call, and ragged batches."""

import numpy as np
import pytest
from cases import assert_matches_twin, check, every_op, every_setting, mixed_samples, random_events

import pyevdtl as ev

STARTS = np.array([0, 30_000, 10_000, 55_000, -500, 200_000])
ENDS = np.array([30_000, 60_000, 99_000, 55_000, 1, 300_000])


@every_setting
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_many_windows_of_one_stream(convert, name, settings, order):
    events = random_events(2500, order=order)
    result = getattr(ev, name)(convert(events), window=(STARTS, ENDS), **settings)
    for grid, start, end in zip(result, STARTS, ENDS, strict=True):
        assert_matches_twin(grid, name, events, window=(start, end), **settings)


def test_a_long_stream_finds_every_window():
    events = random_events(2_500_000, (3, 3), order="jittered", span=10**7)
    edges = np.arange(0, 10**7 + 1, 50_000)
    counts = ev.histogram(events, window=(edges[:-1], edges[1:])).sum(axis=(1, 2, 3, 4))
    np.testing.assert_array_equal(counts, np.diff(np.searchsorted(np.sort(events.t), edges)))
    check("event_stack", events[:2_200_000], bins=7, by="count", window=(123_456, 200_000))


@pytest.fixture
def samples():
    return mixed_samples()


@every_setting
def test_each_sample_of_a_batch_keeps_its_own_window(convert, samples, name, settings):
    result = getattr(ev, name)(convert(ev.collate(samples)), **settings)
    for grid, sample in zip(result, samples, strict=True):
        assert_matches_twin(grid, name, sample, **settings)


@every_op
@pytest.mark.parametrize("shape", [(), (5,), (5, 3), (5, 1)])
def test_window_edges_pair_with_the_samples(convert, samples, name, shape):
    starts = np.random.default_rng(1).integers(0, 60_000, shape)
    result = getattr(ev, name)(convert(ev.collate(samples)), window=(starts, starts + 30_000))
    starts = np.broadcast_to(starts, shape or (5,))
    assert tuple(result.shape[: starts.ndim]) == starts.shape
    for index, start in np.ndenumerate(starts):
        assert_matches_twin(result[index], name, samples[index[0]], window=(start, start + 30_000))


def test_normalisation_is_per_sample_and_window(convert, samples):
    starts = np.tile([0, 40_000], (5, 1))
    batch = convert(ev.collate(samples))
    result = ev.voxel_grid(batch, normalize=True, window=(starts, starts + 40_000))
    for (sample, number), start in np.ndenumerate(starts):
        plain = {"normalize": True, "window": (start, start + 40_000)}
        assert_matches_twin(result[sample, number], "voxel_grid", samples[sample], 1e-5, **plain)


def test_a_mask_does_not_rescale_time():
    events = random_events(500).replace(window=(0, 100_000))
    left = events[(events.x < 5) & (events.t > 40_000)]
    assert not ev.voxel_grid(left)[0].any()
    np.testing.assert_array_equal(ev.voxel_grid(left)[3:, :, :5], ev.voxel_grid(events)[3:, :, :5])


def test_no_windows_give_no_rows(convert):
    assert ev.voxel_grid(convert(random_events(9)), window=([], [])).shape == (0, 5, 13, 17)


@pytest.mark.parametrize(
    ("window", "error", "message"),
    [
        ((10, 5), ValueError, r"ends before it starts: \(10, 5\)"),
        (([0, 9], [5, 8]), ValueError, "window 1 ends before"),
        ((0.0, 0.5), TypeError, "whole microseconds"),
        (([0, 1], [2, 3, 4]), ValueError, r"\(2,\) and ends of \(3,\)"),
        (([[0]], [[1]]), ValueError, "one stream takes"),
        (10, ValueError, r"must be \(start, end\)"),
        ((0, 2**70), ValueError, "int64"),
    ],
)
def test_bad_windows_are_refused(convert, window, error, message):
    with pytest.raises(error, match=message):
        ev.histogram(convert(random_events(9)), window=window)


def test_a_batch_refuses_the_wrong_number_of_windows(samples):
    with pytest.raises(ValueError, match=r"a batch of 5 .* got \(6,\)"):
        ev.histogram(ev.collate(samples), window=(STARTS, ENDS))


@pytest.mark.parametrize("offsets", [[0, 7, 3], [0, 10], [-1, 4]])
def test_bad_offsets_are_refused(offsets):
    with pytest.raises(ValueError, match="offsets must rise"):
        ev.histogram(ev.EventBatch(random_events(9), np.array(offsets)))


@every_setting
@pytest.mark.parametrize(
    ("index", "t"), [(5000, 3), (9001, -77), (3000, 120_000), (11_000, 45_000)]
)
def test_one_stray_time_in_a_sorted_stream_is_found(name, settings, index, t):
    events = random_events(12_000, (40, 50))
    events.t[index] = t
    for window in (None, (40_000, 50_000), (0, 10)):
        check(name, events, window=window, **settings)
