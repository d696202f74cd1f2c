"""Inputs and comparisons that the op tests share."""

import numpy as np
import pytest
import twins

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


def assert_matches_twin(result, name, events, tolerance=2e-6, **settings):
    expected = getattr(twins, name)(events, **settings)
    assert tuple(result.shape) == expected.shape
    np.testing.assert_allclose(np.asarray(result), expected, rtol=tolerance, atol=tolerance)


def check(name, events, **settings):
    assert_matches_twin(getattr(ev, name)(events, **settings), name, events, **settings)
