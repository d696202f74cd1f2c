"""From a text file to a voxel grid: each library's own reader, then its own grid of 5 bins."""

from pathlib import Path

import numpy as np
import pytest
from peers import Peer, scaled_by_bins, span_of

import pyevdtl as ev

COUNT = 4_000_000
REAL = Path(__file__).resolve().parents[2] / "shared" / "data" / "slider_depth" / "events.txt"
SECONDS, MICROSECONDS = "t x y p, seconds", "CSV with a header, microseconds"
FILES = [
    ("slider_depth, 50 k", SECONDS),
    ("simulated, 4 M", SECONDS),
    ("simulated, 4 M", MICROSECONDS),
]


@pytest.fixture(scope="module", params=FILES, ids=" / ".join)
def file(request, tmp_path_factory):
    """The row of the report, the path, and the events that it holds."""
    source, layout = request.param
    if source.startswith("slider_depth"):
        if not REAL.exists():
            pytest.skip("../shared/data is absent")
        t, x, y, p = np.rint(np.loadtxt(REAL) * [1e6, 1, 1, 1]).astype(np.int64).T.copy()
        return request.param, REAL, ev.Events(x, y, t, p, (180, 240))
    random = np.random.default_rng(0)
    t = 100_000 + np.cumsum(random.integers(0, 6, COUNT))
    x, y, p = (random.integers(0, limit, COUNT) for limit in (640, 480, 2))
    if layout == SECONDS:
        name, header, line, times = "events.txt", "", "{:.9f} {} {} {}\n", t / 1e6
    else:
        name, header, line, times = "events.csv", "t,x,y,p\n", "{},{},{},{}\n", t
    path = tmp_path_factory.mktemp("text") / name
    path.write_text(header + "".join(map(line.format, *(c.tolist() for c in (times, x, y, p)))))
    return request.param, path, ev.Events(x, y, t, p, (480, 640))


def pyevdtl(path, events):
    def read():
        found = ev.read(path)
        return found.x, found.y, found.t, found.p

    return read, Peer(lambda: ev.voxel_grid(ev.read(path)))


def eventcv(path, events):
    from eventcv import load

    span = span_of(events) - 0.999  # as in peers.py
    return (
        lambda: load(str(path)).numpy().T,
        Peer(lambda: load(str(path)).voxel(bins=5, window_us=span).numpy()),
    )


def evlib(path, events):
    from evlib import load_events
    from evlib.representations import create_voxel_grid, densify_voxel_grid

    if path.suffix == ".csv":
        pytest.skip("evlib does not read this file")

    def read():
        x, y, t, p = load_events(str(path), sort=False).collect()
        return x, y, t.dt.total_microseconds(), p > 0

    def run():
        grid = create_voxel_grid(load_events(str(path), sort=False), *events.size, 5)
        return densify_voxel_grid(grid, 5, *events.size)

    return read, Peer(run, np.squeeze, scaled_by_bins(events))


def evutils(path, events):
    """Its grid has hard bins of uint8 counts, and it cuts decimal times to whole seconds."""
    from evutils.dense import voxel_histogram
    from evutils.io import EventReader

    separator, tick = (",", 1) if path.suffix == ".csv" else (" ", 10**6)
    cut = events.replace(t=events.t // tick)
    span = -(-span_of(cut) // 5) * 5

    def load():
        with EventReader(path, delimiter=separator) as reader:
            return reader.read_all()

    def read():
        found = load()
        return found.x, found.y, found.t * tick + events.t % tick, found.p

    return read, Peer(
        lambda: voxel_histogram(load(), *events.size[::-1], 5, span),
        lambda grid: np.moveaxis(grid[..., ::-2], -1, 1),
        lambda _: ev.histogram(cut, 5, window=(cut.t[0], cut.t[0] + span), dtype=np.uint8),
    )


@pytest.mark.parametrize("contender", [pyevdtl, evutils, evlib, eventcv])
def test_text_to_voxel_grid(measure, file, contender):
    pytest.importorskip(contender.__name__)
    row, path, events = file
    read, peer = contender(path, events)
    x, y, t, p = map(np.asarray, read())
    np.testing.assert_array_equal([x, y, p], [events.x, events.y, events.p])
    # evlib truncates a float, and so reads some times 1 us early.
    assert abs(t - events.t).max() <= (contender is evlib)
    grid = ev.voxel_grid(events)
    expected = peer.expected(grid) if peer.expected else grid
    np.testing.assert_allclose(peer.as_ours(peer.run()), expected, rtol=1e-4, atol=2e-3)
    measure(peer.run, "Text file to voxel grid", row, contender.__name__, targets={"library": 2})
