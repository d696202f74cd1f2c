"""Other libraries' ways from a file to a voxel grid.

`READERS[library](path, size, span)` returns a `Route`. The sensor's size and the recording's length
are handed over, so that no peer spends time finding them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

BINS = 5


@dataclass
class Route:
    read: Callable
    columns: Callable  # x, y, t and p of what was read
    grid: Callable

    def run(self):
        return self.grid(self.read())


def _fields(names):
    return lambda events: [events[name] for name in names]


def _with_fastest_grid(read, columns, size, span):
    """evutils' grid. It counts in uint8 with hard bins, which is less work than ours."""
    from evutils import EventArray
    from evutils.dense import voxel_histogram

    def grid(events):
        if not isinstance(events, EventArray):
            x, y, t, p = columns(events)
            events = EventArray(t, x, y, p)
        return voxel_histogram(events, *size[::-1], BINS, span + -span % BINS)

    return Route(read, columns, grid)


def evutils(path, size, span):
    from evutils.io import EventReader

    def read():
        with EventReader(path) as reader:
            return reader.read_all()

    def columns(events):
        # It leaves AEDAT 2's rows counted from the bottom.
        y = size[0] - 1 - events.y if path.suffix == ".aedat" else events.y
        return events.x, y, events.t, events.p

    return _with_fastest_grid(read, columns, size, span)


def eventcv(path, size, span):
    import eventcv

    options = {"time_unit": "us"} if path.suffix in (".h5", ".npz") else {}
    return Route(
        lambda: eventcv.load(str(path), sensor_size=size[::-1], **options),
        lambda stream: stream.numpy().T,
        lambda stream: stream.voxel(bins=BINS, window_us=span).numpy(),
    )


def evlib(path, size, span):
    import evlib

    def columns(frame):
        x, y, t, p = (frame.collect()[name] for name in ("x", "y", "t", "polarity"))
        return [column.to_numpy() for column in (x, y, t.dt.total_microseconds(), p > 0)]

    return Route(
        lambda: evlib.load_events(str(path), sort=False),
        columns,
        lambda frame: evlib.densify_voxel_grid(
            evlib.create_voxel_grid(frame, *size, BINS), BINS, *size
        ),
    )


def faery(path, size, span):
    import faery

    def read():
        return faery.events_stream_from_file(path, dimensions_fallback=size[::-1]).to_array()

    return _with_fastest_grid(read, _fields("xytp"), size, span)


def _evt3_columns(events):
    return events.x, events.y, events.t.view(np.int64), events.p


def evt3(path, size, span):
    import evt3

    return _with_fastest_grid(lambda: evt3.decode_file(str(path)), _evt3_columns, size, span)


def aedat(path, size, span):
    import aedat

    def read():
        return np.concatenate([p["events"] for p in aedat.Decoder(path) if "events" in p])

    return _with_fastest_grid(read, _fields(["x", "y", "t", "on"]), size, span)


def dv_processing(path, size, span):
    import dv_processing as dv

    def read():
        recording = dv.io.MonoCameraRecording(str(path))
        return recording.getEventsTimeRange(0, 2**62).numpy()

    return _with_fastest_grid(read, _fields(["x", "y", "timestamp", "polarity"]), size, span)


def h5py(path, size, span):
    import h5py

    def read():
        with h5py.File(path) as file:
            return {name: file["events"][name][()] for name in "xytp"}

    return _with_fastest_grid(read, _fields("xytp"), size, span)


def numpy(path, size, span):
    def read():
        with np.load(path) as archive:
            return dict(archive)

    return _with_fastest_grid(read, _fields("xytp"), size, span)


def rosbags(path, size, span):
    """Its own deserialising, and for EVT3 packets the evt3 package's decoder."""
    import evt3
    from recording_writers import message_types
    from rosbags import rosbag1, rosbag2

    ros1 = path.suffix == ".bag"
    store = message_types(ros1)
    deserialise = store.deserialize_ros1 if ros1 else store.deserialize_cdr

    def read():
        with (rosbag1 if ros1 else rosbag2).Reader(path) as bag:
            parts = [deserialise(data, topic.msgtype).events for topic, _, data in bag.messages()]
        if isinstance(parts[0], np.ndarray):
            return _evt3_columns(evt3.decode_bytes(b"".join(parts), *size[::-1]))
        rows = [
            (e.x, e.y, e.ts.sec * 10**6 + e.ts.nanosec // 1000, e.polarity)
            for part in parts
            for e in part
        ]
        return np.array(rows).T

    return _with_fastest_grid(read, tuple, size, span)


READERS = {
    reader.__name__: reader
    for reader in (evutils, eventcv, evlib, faery, evt3, aedat, dv_processing, h5py, numpy, rosbags)
}
