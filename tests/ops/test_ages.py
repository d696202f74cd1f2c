"""TORE volumes and the live time surface."""

import pickle

import numpy as np
import pytest
import twins
from cases import assert_matches_twin, check, events_of, mixed_samples, random_events, streams
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


def test_tore_has_the_published_range():
    events = events_of([(0, 0, t, 1) for t in (0, 4_000_000, 5_999_850, 6_000_000)], (1, 1))
    volume = ev.tore(events, 4, window=(0, 6_000_000))[:, :, 0, 0]
    np.testing.assert_allclose(volume[0], 10.407669, rtol=2e-7)
    assert volume[1].tolist() == pytest.approx([0, 9.491378, 10.407669, 10.407669], rel=2e-7)


@given(events=streams(), depth=st.integers(1, 16))
def test_tore_of_any_stream(convert, events, depth):
    check("tore", convert(events), depth=depth)


@pytest.mark.parametrize("depth", [1, 4, 5, 16])
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_tore_of_full_lists(simd, depth, order):
    events = random_events(6000, order=order, span=8_000_000)
    check("tore", events, depth=depth)
    assert_matches_twin(ev.tore(events, depth, dtype=float), "tore", events, 1e-13, depth=depth)


@pytest.mark.parametrize("start", [-(2**62), 0, 3_000_000])
def test_tore_carries_history_from_one_query_to_the_next(start):
    events = random_events(3000, (3, 4), span=20_000_000, order="jittered")
    events = events.replace(t=events.t + 2**32 * (events.t > 18_000_000))
    ends = np.array([3, 3, 4, 4.001, 7, 9, 9.5, 6, 8.5, 17, 1000, 4314, 4316]) * 1e6
    ends = ends.astype(int)
    for volume, end in zip(ev.tore(events, 8, window=(start, ends)), ends, strict=True):
        assert_matches_twin(volume, "tore", events, window=(start, end))
    starts = ends - 5_500_000 + np.arange(len(ends)) * 100_000
    for volume, *window in zip(ev.tore(events, window=(starts, ends)), starts, ends, strict=True):
        assert_matches_twin(volume, "tore", events, window=window)


def test_tore_of_a_batch_and_on_any_threads(convert):
    samples = [*mixed_samples(), random_events(30_000)]
    batch = convert(ev.collate(samples))
    volumes = np.asarray(ev.tore(batch, 3))
    for volume, sample in zip(volumes[:-1], samples, strict=False):
        assert_matches_twin(volume, "tore", sample, depth=3)
    for threads in (1, 3):
        ev.set_num_threads(threads)
        np.testing.assert_array_equal(ev.tore(batch, 3), volumes)


@given(
    events=streams(),
    cut=st.integers(0, 40),
    wait=st.sampled_from([0, 1, 70, 2**40]),
    decay=st.sampled_from(["exp", "linear"]),
)
def test_a_live_surface_is_the_time_surface_of_its_packets(convert, events, cut, wait, decay):
    surface = ev.LiveTimeSurface(events.size, 100, decay)
    surface.update(convert(events[cut:]))
    surface = pickle.loads(pickle.dumps(surface))
    surface.update(convert(events[:cut]))
    x, y = np.rint([events.x, events.y])
    seen = events[(x >= 0) & (x < events.size[1]) & (y >= 0) & (y < events.size[0])]
    assert surface.time == (seen.t.max() if len(seen) else None)
    at = (surface.time or 0) + wait
    seen, window = seen.replace(window=None), (-100, at) if wait else None
    expected = twins.time_surface(seen, 100, decay, window)
    np.testing.assert_allclose(surface.read(at if wait else None), expected, atol=2e-6)


def test_a_live_surface_refuses_the_past_and_forgets():
    surface = ev.LiveTimeSurface((4, 4))
    surface.update(events_of([(1, 2, 50, 1)]))
    with pytest.raises(ValueError, match="at t=50, so it cannot be read at t=49"):
        surface.read(49)
    with pytest.raises(ValueError, match="size"):
        surface.update(events_of([], (4, 5)))
    surface.reset()
    assert not surface.read(49).any()


def test_a_double_surface_is_good_to_the_last_bits(simd):
    t = np.arange(0, 800_000, 37)
    events = ev.Events(t // 37, 0 * t, t, t >= 0, (1, len(t)))
    surface = ev.time_surface(events, tau=1024, dtype=float)[1, 0]
    np.testing.assert_allclose(surface, np.exp((t - t[-1]) / 1024), rtol=5e-16, atol=1e-307)
