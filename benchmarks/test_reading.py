"""Reading two million simulated events, whole and by seeking."""

import numpy as np
import pytest

from pyevdtl import io

COUNT = 2_000_000
NAMES = ["events.txt", "events.dat", "events.npy", "events.npz", "gzip.h5", "plain.h5"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    random = np.random.default_rng(0)
    t = 100_000 + np.cumsum(random.integers(0, 3, COUNT))
    x, y, p = (random.integers(0, limit, COUNT) for limit in (640, 480, 2))
    np.save(folder / "events.npy", np.stack([t, x, y, p], axis=1))
    np.savetxt(folder / "events.txt", np.stack([t / 1e6, x, y, p], axis=1), "%.9f %d %d %d")
    records = np.stack([t, p << 28 | y << 14 | x], axis=1).astype("<u4")
    (folder / "events.dat").write_bytes(b"% Version 2\n\x0c\x08" + records.tobytes())
    for name in NAMES[3:]:
        io.convert(io.open(folder / "events.npy"), folder / name, compress=name == "gzip.h5")
    return folder


@pytest.mark.benchmark(group="read a file whole")
@pytest.mark.parametrize("name", NAMES)
def test_read(benchmark, folder, name):
    assert len(benchmark(io.read, folder / name)) == COUNT


@pytest.mark.benchmark(group="seek to 10,000 events")
@pytest.mark.parametrize("name", NAMES)
def test_seek(benchmark, folder, name):
    recording = io.open(folder / name)
    assert recording.time_range is not None

    def seek():
        recording.close()  # drops the cached blocks
        return recording.window(1_500_000, 1_510_000)

    assert 9000 < len(benchmark(seek)) < 11_000
