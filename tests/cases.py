"""Inputs and comparisons that the op tests share."""

import functools

import numpy as np
import pytest
import twins
from hypothesis import strategies as st

import pyevdtl as ev

NAMES = [
    "histogram",
    "event_stack",
    "voxel_grid",
    "count_mean_std",
    "time_surface",
    "binned_time_surface",
]

SETTINGS = [
    ("histogram", {}),
    ("histogram", {"bins": 7, "cutoff": 2}),
    ("event_stack", {}),
    ("event_stack", {"bins": 5, "by": "count"}),
    ("voxel_grid", {}),
    ("voxel_grid", {"bins": 1}),
    ("count_mean_std", {}),
    ("count_mean_std", {"order": "released"}),
    ("time_surface", {}),
    ("time_surface", {"tau": 40_000, "decay": "linear"}),
    ("binned_time_surface", {}),
]

every_op = pytest.mark.parametrize("name", NAMES)
every_setting = pytest.mark.parametrize(
    ("name", "settings"), SETTINGS, ids=["-".join([n, *map(str, s.values())]) for n, s in SETTINGS]
)


def events_of(rows, size=(4, 4), **options):
    """Events from (x, y, t, p) tuples."""
    columns = [np.array(column) for column in zip(*rows, strict=True)] or [np.zeros(0, int)] * 4
    return ev.Events(*columns, size=size, **options)


def random_events(count, size=(13, 17), *, seed=0, order="sorted", fractional=False, span=100_000):
    rng = np.random.default_rng(seed)
    if fractional:
        x, y = (rng.uniform(-2, side + 1, count).astype(np.float32) for side in size[::-1])
    else:
        x, y = (rng.integers(0, side, count, np.int16) for side in size[::-1])
    t = rng.integers(0, span, count)
    if order != "shuffled":
        t.sort()
    if order == "jittered":
        t += rng.integers(-span // 100, span // 100, count)
    return ev.Events(x, y, t, rng.integers(0, 2, count, np.int8), size)


def mixed_samples():
    windows = [(1000, 50_000), None, (0, 10), None, (20_000, 120_000)]
    counts = [700, 1200, 0, 0, 33]
    return [
        random_events(count, seed=seed).replace(window=window)
        for seed, (count, window) in enumerate(zip(counts, windows, strict=True))
    ]


# Few events per cell, fewer events than cells, and more: each is accumulated in its own way.
DENSITIES = {"sparse": (700, (90, 131)), "medium": (9000, (70, 101)), "dense": (9000, (9, 11))}


@functools.cache
def density_case(setting, density, order, fractional):
    name, settings = SETTINGS[setting]
    events = random_events(*DENSITIES[density], order=order, fractional=fractional)
    windows = [None, (12_345, 87_000)]
    return events, [(w, getattr(twins, name)(events, window=w, **settings)) for w in windows]


@st.composite
def streams(draw):
    height, width = draw(st.integers(1, 5)), draw(st.integers(1, 5))
    origin = draw(st.sampled_from([0, -40, 2**31 - 20, 1_700_000_000_000_000]))
    times = st.integers(origin, origin + draw(st.sampled_from([0, 3, 60, 10**6, 2**61])))
    if draw(st.booleans()):
        xs, ys = st.integers(0, width - 1), st.integers(0, height - 1)
    else:
        xs = ys = st.integers(-8, 24).map(lambda quarters: quarters / 4)
    rows = draw(st.lists(st.tuples(xs, ys, times, st.booleans()), max_size=40))
    window = draw(st.none() | st.tuples(times, times).map(sorted))
    return events_of(rows, (height, width), window=window)


def assert_matches_twin(result, name, events, tolerance=2e-6, **settings):
    expected = getattr(twins, name)(events, **settings)
    assert tuple(result.shape) == expected.shape
    np.testing.assert_allclose(np.asarray(result), expected, rtol=tolerance, atol=tolerance)


def rows_of(events):
    events = events.numpy()
    return list(
        zip(*(c.tolist() for c in (events.x, events.y, events.t, events.p > 0)), strict=True)
    )


def check(name, events, **settings):
    assert_matches_twin(getattr(ev, name)(events, **settings), name, events, **settings)
