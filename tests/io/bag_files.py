"""ROS bags whose messages rosbags serialises, from the packages' own definitions.

A topic is a list of (log time in ns, type, fields), where a dict stands for a nested message.
"""

from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_START = "std_msgs/Header header\nuint32 height\nuint32 width\n"
_PACKET = "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events"
_TIMES = {"dvs_msgs": "time", "prophesee_event_msgs": "time", "float_msgs": "float64"}


@cache
def types(ros1):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    definitions = {"event_camera_msgs/msg/EventPacket": _START + _PACKET}
    for package, time in _TIMES.items():
        definitions[f"{package}/msg/Event"] = f"uint16 x\nuint16 y\n{time} ts\nbool polarity"
        definitions[f"{package}/msg/EventArray"] = f"{_START}{package}/Event[] events"
    for name, definition in definitions.items():
        store.register(get_types_from_msg(definition, name))
    return store


def stamp(microseconds, extra=0):
    seconds, nanoseconds = divmod(int(microseconds) * 1000 + extra, 10**9)
    return types(True).types["builtin_interfaces/msg/Time"](seconds, nanoseconds)


def message(kind, t, logged=None, frame_id="camera", **fields):
    header = {"stamp": stamp(t), "frame_id": frame_id}
    return int(t if logged is None else logged) * 1000, kind, {"header": header, **fields}


def event_array(rows, size, logged, package="dvs_msgs", extra=0, **options):
    event = types(True).types[f"{package}/msg/Event"]
    events = [event(x, y, stamp(t, extra), bool(p)) for x, y, t, p in np.asarray(rows).tolist()]
    fields = {"height": size[0], "width": size[1], "events": events}
    return message(f"{package}/msg/EventArray", logged, **fields, **options)


def event_arrays(rows, size, **options):
    """Three messages in a row share a log time, and names of each length shift the alignment."""
    return [
        event_array(rows[first : first + 5000], size, 1 + k // 3, frame_id="c" * k, **options)
        for k, first in enumerate(range(0, len(rows), 5000))
    ]


def event_packets(words, size, start=1, encoding="evt3"):
    data = np.array(words, "<u2").view(np.uint8)
    fields = {"height": size[0], "width": size[1], "seq": 0, "time_base": 0}
    fields |= {"encoding": encoding, "is_bigendian": False}
    kind = "event_camera_msgs/msg/EventPacket"
    return [
        message(kind, start + k // 7, frame_id="c" * (k % 9), events=data[at : at + 5002], **fields)
        for k, at in enumerate(range(0, len(data), 5002))
    ]


def image(t, pixels, encoding, padding=0):
    rows = pixels.reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    fields = {"height": pixels.shape[0], "width": pixels.shape[1], "encoding": encoding}
    fields |= {"is_bigendian": int(pixels.dtype.byteorder == ">"), "step": rows.shape[1]}
    return message("sensor_msgs/msg/Image", t, data=rows.ravel(), **fields)


def imu(t, acceleration, angular_velocity):
    """None is a quantity that the sensor does not measure."""
    known = types(True).types
    fields = {"orientation": known["geometry_msgs/msg/Quaternion"](0, 0, 0, 1)}
    fields["orientation_covariance"] = np.full(9, -1.0)
    for name, value in (
        ("angular_velocity", angular_velocity),
        ("linear_acceleration", acceleration),
    ):
        fields[name] = known["geometry_msgs/msg/Vector3"](*(value or (0, 0, 0)))
        fields[f"{name}_covariance"] = np.full(9, 0.5 if value else -1.0)
    return message("sensor_msgs/msg/Imu", t, **fields)


def serialise(kind, fields, ros1):
    store = types(ros1)
    header = store.types["std_msgs/msg/Header"](**fields["header"], **({"seq": 7} if ros1 else {}))
    built = store.types[kind](**fields | {"header": header})
    return (store.serialize_ros1 if ros1 else store.serialize_cdr)(built, kind)


def write(path, topics, storage=".bag", compression=None):
    """`storage` is .bag, .db3 or .mcap. `compression` is a ROS 1 format or a ROS 2 mode."""
    ros1 = storage == ".bag"
    if ros1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if storage == ".mcap" else "SQLITE3"]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for name, messages in topics.items():
            connection = writer.add_connection(name, messages[0][1], typestore=types(ros1))
            for logged, kind, fields in messages:
                writer.write(connection, logged, serialise(kind, fields, ros1))
    return path
