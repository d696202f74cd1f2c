"""From a file to a voxel grid, beside each peer that reads the format; and seeking."""

import functools

import hdf5plugin
import numpy as np
import pytest
import recording_writers as write
from peer_readers import BINS, READERS
from workloads import DATA, REAL, tiled

import pyevdtl as ev

RAW = "evutils eventcv evlib faery"
AEDAT4 = "eventcv evlib faery aedat dv_processing"
HDF5 = "evutils eventcv evlib h5py"

# The file in shared/data/formats, and the peers that read it rightly.
RECORDED = {
    ("EVT3", "220 k, 1280x720"): ("street_evt3.raw", f"{RAW} evt3"),
    ("EVT2", "539 k, 640x480"): ("spinner_evt2.raw", RAW),
    ("DAT", "2 k, 120x100"): ("ncars.dat", "evutils eventcv"),
    ("AEDAT 2", "374 k, 240x180"): ("disk.aedat", "evutils eventcv"),
    ("AEDAT 4", "320 k, 346x260"): ("cradle.aedat4", AEDAT4),
    ("ROS 1, EVT3", "343 k, 640x480"): ("ros1_evt3.bag", "rosbags"),
    ("ROS 2, EVT3", "343 k, 640x480"): ("ros2_evt3", "rosbags"),
}
WIDE, NARROW, SHORT = "4 M, 1280x720", "4 M, 240x180", "200 k, 240x180"
EVENTS = {WIDE: ("street", 4_000_000), NARROW: ("shake", 4_000_000), SHORT: ("shake", 200_000)}
WRITTEN = {
    ("EVT3", WIDE): (write.evt3, ".raw", f"{RAW} evt3"),
    ("EVT2", WIDE): (write.evt2, ".raw", RAW),
    ("DAT", WIDE): (write.dat, ".dat", "evutils eventcv faery"),
    ("AEDAT 2", NARROW): (write.aedat2, ".aedat", "evutils eventcv"),
    ("AEDAT 4", NARROW): (write.aedat4, ".aedat4", f"{AEDAT4} evutils"),
    **{
        (f"HDF5, {name}", events): (writer, ".h5", HDF5)
        for name, writer in (
            ("plain", write.hdf5),
            ("gzip", write.hdf5_gzip),
            ("Blosc", write.hdf5_blosc),
        )
        for events in (WIDE, NARROW)
    },
    ("npz", NARROW): (write.npz, ".npz", "evutils eventcv numpy"),
    ("ROS 1, EventArray", NARROW): (write.bag_of_arrays, ".bag", "eventcv"),
    ("ROS 1, EventArray", SHORT): (write.bag_of_arrays, ".bag", "eventcv rosbags"),
    ("ROS 2, EventArray", SHORT): (write.bag_of_arrays, "", "rosbags"),
    ("ROS 2, EVT3", WIDE): (write.bag_of_packets, "", "rosbags"),
}
CASES = [
    pytest.param(row, contender, id=f"{row[0]}-{row[1]}-{contender}")
    for row, (*_, peers) in ((RECORDED if REAL else {}) | WRITTEN).items()
    for contender in ("pyevdtl", *peers.split())
]


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    @functools.cache
    def path_of(row):
        if row in RECORDED:
            return DATA / "formats" / RECORDED[row][0]
        writer, suffix, _ = WRITTEN[row]
        path, events = (
            tmp_path_factory.mktemp("reading") / f"events{suffix}",
            tiled(*EVENTS[row[1]]),
        )
        writer(path, events)
        assert_same_events(columns_of(ev.read(path)), events)
        return path

    return path_of


def columns_of(events):
    return events.x, events.y, events.t, events.p


def assert_same_events(columns, events):
    # Where time words step back, decoders differ by a few microseconds.
    for theirs, ours, slack in zip(columns, columns_of(events), (0, 0, 11, 0), strict=True):
        assert len(theirs) == len(ours)
        assert np.abs(np.asarray(theirs, np.int64) - ours).max() <= slack


@pytest.mark.parametrize(("row", "contender"), CASES)
def test_file_to_voxel_grid(measure, monkeypatch, file_of, row, contender):
    path, size = file_of(row), tuple(map(int, row[1].split()[-1].split("x")))[::-1]
    events = ev.read(path, size)

    def run():
        return ev.voxel_grid(ev.read(path, size), BINS)

    if contender != "pyevdtl":
        pytest.importorskip(contender)
        monkeypatch.setenv("HDF5_PLUGIN_PATH", hdf5plugin.PLUGIN_PATH)  # for eventcv
        route = READERS[contender](path, size, int(np.ptp(events.t)) + 12)
        assert_same_events(route.columns(route.read()), events)
        run = route.run

    targets = {"library": 2 if row[0].startswith("HDF5") else 1}
    measure(run, "From a file to a voxel grid", row, contender, targets=targets, real=REAL)


@pytest.mark.parametrize("row", [row for row in WRITTEN if row[1] != SHORT], ids="-".join)
def test_seek(measure, file_of, row):
    recording = ev.open(file_of(row))
    start, end = recording.read().t[[3_000_000, 3_010_000]]
    assert recording.time_range is not None

    def seek():
        recording.close()  # drops the cached blocks
        return recording.window(start, end)

    assert 9000 < len(seek()) < 11_000
    measure(seek, "Seeking to 10,000 events", row, "pyevdtl", real=REAL)
