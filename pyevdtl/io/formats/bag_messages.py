"""The ROS messages of event cameras, read in place from ROS 1's packed form or ROS 2's CDR."""

from __future__ import annotations

import re
import struct
from typing import Any

import numpy as np

from pyevdtl.io.source import Array, FormatError, Size

_DAMAGED = "a message is truncated or damaged"
_START = r"(std_msgs/)?Header \w+ uint32 height uint32 width "
_EVENT = r"uint16 x uint16 y (time|builtin_interfaces/Time) \w+ (bool|uint8) \w+ "
_EVENT_ARRAY = re.compile(rf"{_START}[\w/]+\[\] \w+ =.*MSG: \S+ {_EVENT}(=|$)")
_EVENT_PACKET = re.compile(
    rf"{_START}uint64 \w+ uint64 \w+ string encoding bool is_bigendian uint8\[\] \w+ (=|$)"
)
_PACKET_PACKAGES = ("event_camera_msgs/", "event_array_msgs/")
# Each encoding's channels, in the order that gives RGB or RGBA.
_CHANNELS = {
    r"mono(8|16)|(8|16)UC1|bayer_[rgb]{4}(8|16)": [0],
    r"rgb(8|16)": [0, 1, 2],
    r"bgr(8|16)|(8|16)UC3": [2, 1, 0],
    r"rgba(8|16)": [0, 1, 2, 3],
    r"bgra(8|16)|(8|16)UC4": [2, 1, 0, 3],
}
# Runs of fields that need no padding between them, by their struct codes.
_RUNS = {codes: struct.Struct(f"<{codes}") for codes in ("B", "I", "II", "III", "iII", "QQI", "d")}

Payload = tuple[Size, memoryview]


def is_event_type(name: str) -> bool:
    return name.endswith(("/EventArray", "/EventPacket"))


def holds_packets(name: str, definition: str) -> bool:
    """Whether a type of events is laid out as EventPacket, rather than as EventArray."""
    if not definition:
        return name.startswith(_PACKET_PACKAGES)
    fields = " ".join(re.sub("#.*", "", definition).replace("/msg/", "/").split()) + " "
    if _EVENT_PACKET.match(fields):
        return True
    if _EVENT_ARRAY.match(fields):
        return False
    raise FormatError(
        f"{name} has neither the fields of dvs_msgs/EventArray nor those of "
        "event_camera_msgs/EventPacket"
    )


class Message:
    """Reads the fields in turn. It begins after the standard header, whose time is `stamp`."""

    def __init__(self, data: memoryview, ros1: bool) -> None:
        if not ros1 and bytes(data[:2]) != b"\x00\x01":
            raise FormatError("a message is damaged, or is not little-endian CDR")
        # The first four bytes are ROS 1's sequence number, or CDR's own header.
        self.data, self.at, self.ros1 = data[4:], 0, ros1
        seconds, nanoseconds, name_length = self.numbers("III" if ros1 else "iII")
        self.stamp: int = seconds * 10**6 + (nanoseconds + 500) // 1000
        self.at += name_length

    def numbers(self, codes: str, alignment: int = 4) -> tuple[Any, ...]:
        at, run = self.at if self.ros1 else self.at + -self.at % alignment, _RUNS[codes]
        self.at = at + run.size
        try:
            return run.unpack_from(self.data, at)
        except struct.error:
            raise FormatError(_DAMAGED) from None

    def text(self, length: int) -> str:
        """For a field that is followed by numbers, which find out if the message ends too soon."""
        start, self.at = self.at, self.at + length
        return str(self.data[start : start + min(length, 80)], "latin-1").rstrip("\0")

    def rest(self, length: int) -> memoryview:
        """The last field. CDR may pad a message to a multiple of four bytes."""
        if not 0 <= len(self.data) - self.at - length <= (0 if self.ros1 else 3):
            raise FormatError(_DAMAGED)
        return self.data[self.at : self.at + length]


def event_array(message: Message) -> Payload:
    height, width, count = message.numbers("III")
    return (height, width), message.rest(13 * count if message.ros1 else max(16 * count - 3, 0))


def event_packet(message: Message) -> Payload:
    height, width = message.numbers("II")
    # After the packet's number, and a time that means nothing for EVT3.
    encoding = message.text(message.numbers("QQI", 8)[2])
    (big_endian,), (length,) = message.numbers("B", 1), message.numbers("I")
    if encoding != "evt3":
        raise FormatError(f"the packets' encoding {encoding!r} is not supported; only evt3 is")
    if big_endian:
        raise FormatError("big-endian packets are not supported")
    if length % 2:
        raise FormatError(_DAMAGED)
    return (height, width), message.rest(length)


def image(message: Message) -> Array:
    height, width, length = message.numbers("III")
    encoding = message.text(length)
    (big_endian,), (step, length) = message.numbers("B", 1), message.numbers("II")
    data = message.rest(length)
    order = next((c for name, c in _CHANNELS.items() if re.fullmatch(name, encoding)), None)
    if order is None:
        raise FormatError(f"the frames' encoding {encoding!r} is not supported")
    dtype = np.dtype(np.uint16 if "16" in encoding else np.uint8)
    used = width * len(order) * dtype.itemsize
    if not height * width or used > step or height * step != len(data):
        raise FormatError(_DAMAGED)
    rows = np.frombuffer(data, np.uint8).reshape(height, step)[:, :used]
    pixels = rows.view(dtype.newbyteorder(">" if big_endian else "<")).reshape(height, width, -1)
    return np.array(pixels[..., order if len(order) > 1 else 0], dtype, order="C")


def inertial(message: Message) -> Array:
    """Acceleration, then angular velocity; NaN for what the sensor does not measure."""
    message.numbers("d", 8)  # the orientation's first, which aligns the rest
    values = np.frombuffer(message.rest(36 * 8), "<f8")
    # Each is followed by its covariance, which begins with -1 if there is no measurement.
    parts = (values[at : at + 3] if values[at + 3] != -1 else [np.nan] * 3 for at in (24, 12))
    return np.concatenate(list(parts))
