"""Windows from blocks that were read before take a faster way, with the same events."""

import h5py
import hdf5plugin
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pyevdtl as ev

COUNT = 200_000
STORAGE = {
    "contiguous": {},
    "checksums": {"chunks": (65_536,), "fletcher32": True},
    "gzip": {"chunks": (5000,), "compression": 1, "fletcher32": True},
    "shuffled gzip": {"chunks": (70_001,), "compression": 1, "shuffle": True},
    "blosc": dict(hdf5plugin.Blosc()),
    "unsorted": {"chunks": (5000,)},
}


@pytest.fixture(scope="module", params=STORAGE)
def opened(request, tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("again") / "events.h5"
    x, y, p = (random.integers(0, limit, COUNT) for limit in (300, 200, 2))
    t = np.arange(COUNT) // 700 * 10  # runs of one time cross every kind of boundary
    if request.param == "unsorted":
        t[131_072:] -= 500
        t[5] = 90
    with h5py.File(path, "w") as file:
        for name, column, kind in zip(
            "xytp", (x, y, t, 2 * p - 1), (">u2", "f4", "u4", "i1"), strict=True
        ):
            file.create_dataset(name, data=column.astype(kind), **STORAGE[request.param])
        file["t_offset"] = 1000
    recording = ev.open(path.parent, (200, 300))
    recording.window(0, 10**6)
    return recording, (x, y, t + 1000, p)


@given(start=st.integers(900, 4000), length=st.integers(0, 2000))
@settings(max_examples=40)
def test_any_window(opened, start, length):
    recording, columns = opened
    recording.close()  # drops the cached blocks
    events = recording.window(start, start + length)
    assert all(getattr(events, name).flags.writeable for name in "xytp")
    inside = (columns[2] >= start) & (columns[2] < start + length)
    for name, column, kind in zip("xytp", columns, ("i2", "i2", "i8", "i1"), strict=True):
        np.testing.assert_array_equal(
            getattr(events, name), column[inside].astype(kind), strict=True
        )
