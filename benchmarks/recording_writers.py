"""Writes the benchmarks' events in each format, without pyevdtl."""

import numpy as np
from peers import structured

_MESSAGE_EVENTS = 10_000
_START = "std_msgs/Header header\nuint32 height\nuint32 width\n"
_DEFINITIONS = {
    "dvs_msgs/msg/Event": "uint16 x\nuint16 y\ntime ts\nbool polarity",
    "dvs_msgs/msg/EventArray": _START + "dvs_msgs/Event[] events",
    "event_camera_msgs/msg/EventPacket": _START
    + "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events",
}


def _columns(events):
    return (getattr(events, name).astype(np.int64) for name in "xytp")


def _changes(values):
    return np.diff(values, prepend=-1) != 0


def _evt3_words(events):
    x, y, t, p = _columns(events)
    words = [0x8000 | t >> 12 & 0xFFF, 0x6000 | t & 0xFFF, y, 0x2000 | p << 11 | x]
    sent = [_changes(t >> 12), _changes(t), _changes(y), x >= 0]
    return np.stack(words, 1)[np.stack(sent, 1)].astype("<u2")


def _raw(path, version, size, words):
    height, width = size
    header = f"% evt {version}.0\n% format EVT{version};height={height};width={width}\n"
    path.write_bytes(f"{header}% geometry {width}x{height}\n% end\n".encode() + words.tobytes())


def evt3(path, events):
    _raw(path, 3, events.size, _evt3_words(events))


def evt2(path, events):
    x, y, t, p = _columns(events)
    words = np.stack([8 << 28 | t >> 6, p << 28 | (t & 63) << 22 | x << 11 | y], 1)
    _raw(path, 2, events.size, words[np.stack([_changes(t >> 6), x >= 0], 1)].astype("<u4"))


def dat(path, events):
    x, y, t, p = _columns(events)
    header = "% Data file containing CD events.\n% Version 2\n% Height {}\n% Width {}\n\x0c\x08"
    records = np.stack([t, p << 28 | y << 14 | x], 1).astype("<u4")
    path.write_bytes(header.format(*events.size).encode() + records.tobytes())


def aedat2(path, events):
    x, y, t, p = _columns(events)
    header = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n"
    records = np.stack([(179 - y) << 22 | x << 12 | p << 11, t], 1).astype(">u4")
    path.write_bytes(header + b"#End Of ASCII Header\r\n" + records.tobytes())


def aedat4(path, events):
    """By the vendor's writer, with its default LZ4."""
    import dv_processing as dv

    config = dv.io.MonoCameraWriter.EventOnlyConfig("camera", events.size[::-1])
    writer, store = dv.io.MonoCameraWriter(str(path), config), dv.EventStore()
    for x, y, t, p in zip(*(column.tolist() for column in _columns(events)), strict=True):
        store.push_back(t, x, y, bool(p))
    writer.writeEvents(store)


def _as_dsec(events):
    types = {"x": "u2", "y": "u2", "t": "u4", "p": "u1"}
    return {name: getattr(events, name).astype(dtype) for name, dtype in types.items()}


def hdf5(path, events, **storage):
    import h5py

    with h5py.File(path, "w") as file:
        for name, column in _as_dsec(events).items():
            file.create_dataset(f"events/{name}", data=column, **storage)
        file["t_offset"] = 0
        file["ms_to_idx"] = np.searchsorted(events.t, np.arange(0, events.t[-1], 1000)).astype("u8")


def hdf5_gzip(path, events):
    hdf5(path, events, compression="gzip")


def hdf5_blosc(path, events):
    import hdf5plugin

    hdf5(path, events, chunks=(40_000,), **hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.BITSHUFFLE))


def npz(path, events):
    array = structured(events)
    np.savez(path, **{name: array[name] for name in "xytp"})


def message_types(ros1):
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name, definition in _DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    return store


def _bag(path, kind, size, contents):
    """`contents(types)` yields each message's own fields."""
    from rosbags import rosbag1, rosbag2

    ros1 = path.suffix == ".bag"
    store = message_types(ros1)
    types, serialise = store.types, store.serialize_ros1 if ros1 else store.serialize_cdr
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as writer:
        connection = writer.add_connection("/davis/left/events", kind, typestore=store)
        for number, fields in enumerate(contents(types)):
            stamp = types["builtin_interfaces/msg/Time"](0, number)
            header = types["std_msgs/msg/Header"](*[number][:ros1], stamp, "")
            writer.write(connection, number, serialise(types[kind](header, *size, *fields), kind))


def bag_of_arrays(path, events):
    def contents(types):
        event, time = types["dvs_msgs/msg/Event"], types["builtin_interfaces/msg/Time"]
        for first in range(0, len(events), _MESSAGE_EVENTS):
            rows = np.stack(list(_columns(events[first : first + _MESSAGE_EVENTS])), 1).tolist()
            yield [[event(x, y, time(*divmod(t * 1000, 10**9)), bool(p)) for x, y, t, p in rows]]

    _bag(path, "dvs_msgs/msg/EventArray", events.size, contents)


def bag_of_packets(path, events):
    words = _evt3_words(events)
    pieces = np.array_split(words, len(events) // _MESSAGE_EVENTS)
    fields = [(k, 0, "evt3", False, piece.view(np.uint8)) for k, piece in enumerate(pieces)]
    _bag(path, "event_camera_msgs/msg/EventPacket", events.size, lambda _: fields)
