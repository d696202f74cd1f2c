"""ROS 1 and ROS 2 bags: one topic of events, with its camera's frames and inertial samples."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._core import Encoding, Packing
from pyevdtl.io import columns
from pyevdtl.io.decoding import (
    Decoded,
    batched,
    decode_batches,
    decode_packets,
    decode_words,
    undated_bytes,
)
from pyevdtl.io.formats import bag_messages
from pyevdtl.io.formats.bag_messages import Message
from pyevdtl.io.formats.bag_storage import Position, Storage, Topic
from pyevdtl.io.sensors import Frames, imu_samples
from pyevdtl.io.source import BLOCK, Array, Block, FormatError, Options, Source

_BLOCK_BYTES = 12 * BLOCK


def is_bag_folder(folder: Path) -> bool:
    stored = (path for kind in ("*.db3*", "*.mcap*") for path in folder.glob(kind))
    return (folder / "metadata.yaml").is_file() and any(stored)


class Bag(Source):
    format = "ROS bag"
    accepts = ("stream",)

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self.storage = Storage(path)
        self.cameras = [t for t in self.storage.topics if bag_messages.is_event_type(t.type)]
        self.topic = self._choose(options.stream)
        self.format = f"ROS {1 if self.storage.ros1 else 2} bag ({self.topic.type})"
        self.evt3 = bag_messages.holds_packets(self.topic.type, self.topic.definition)
        size, _ = self._payload(self.storage.message(self.topic))
        self.size = size if all(size) else None

    def _choose(self, wanted: str | None) -> Topic:
        if not self.cameras:
            found = columns.listing([f"{t.name} ({t.type})" for t in self.storage.topics])
            raise FormatError(f"the bag has no topic of events; it holds: {found or 'nothing'}")
        name = (wanted or "").strip("/")
        chosen = [t for t in self.cameras if t.name.strip("/") == name]
        chosen = chosen or [
            t for t in self.cameras if wanted is None or _camera(t).strip("/") == name
        ]
        if len(chosen) != 1:
            names = columns.listing([topic.name for topic in self.cameras])
            raise FormatError(f"choose one topic of events with stream=; there are: {names}")
        return chosen[0]

    def close(self) -> None:
        self.storage.close()

    def _parse(self, data: memoryview) -> Message:
        return Message(data, self.storage.ros1)

    def _payload(self, data: memoryview) -> bag_messages.Payload:
        read = bag_messages.event_packet if self.evt3 else bag_messages.event_array
        return read(Message(data, self.storage.ros1))

    def _batches(self, first: Position | None, least: int) -> Iterator[tuple[Any, list[Any]]]:
        """Consecutive payloads of `least` bytes or more, with the position of the first."""
        messages = self.storage.messages(self.topic, first)
        for batch in batched(((at, self._payload(data)[1]) for at, data in messages), least):
            yield batch[0][0], [payload for _, payload in batch]

    def _runs(self, mark: Any, least: int) -> Iterator[tuple[Any, Decoded]]:
        start, state = mark or (None, None)
        for position, batch in self._batches(start, least):
            words = np.frombuffer(b"".join(batch), np.uint8)
            undated = undated_bytes(Encoding.EVT3, words) if state is None else 0
            decoded = decode_words(Encoding.EVT3, words[undated:], state)
            yield (position, state), decoded
            state = decoded.state

    @property
    def _packing(self) -> Packing:
        return Packing.ROS1 if self.storage.ros1 else Packing.ROS2

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        if self.evt3:
            return (run.events._replace(mark=at) for at, run in self._runs(mark, _BLOCK_BYTES))
        batches = self._batches(mark, _BLOCK_BYTES)
        return (decode_packets(self._packing, batch, at) for at, batch in batches)

    def whole(self) -> Block | None:
        if self.evt3:
            return next((run.events for _, run in self._runs(None, sys.maxsize)), None)
        return decode_batches(self._packing, self._batches_with_progress())

    def _batches_with_progress(self) -> Iterator[tuple[list[Any], float]]:
        seen = 0
        for _, batch in self._batches(None, _BLOCK_BYTES):
            seen += len(batch)
            # The bag's own count may be too low.
            total = self.topic.messages if seen <= self.topic.messages else 2 * seen
            yield batch, seen / total

    def triggers(self) -> Array:
        runs = self._runs(None, _BLOCK_BYTES) if self.evt3 else ()
        return np.concatenate([super().triggers(), *(run.triggers for _, run in runs)])

    @cached_property
    def _clock_offset(self) -> int:
        """From ROS's clock to the events'. A packet is stamped about when its first word came."""
        state = None
        for _, data in self.storage.messages(self.topic) if self.evt3 else ():
            words = self._payload(data)[1]
            undated = undated_bytes(Encoding.EVT3, words) if state is None else 0
            events, state, _ = decode_words(Encoding.EVT3, words[undated:], state)
            if len(events.t):
                return int(events.t[0]) - self._parse(data).stamp
        return 0

    def _beside(self, kind: str) -> list[Topic]:
        topics = self.storage.topics
        return [t for t in topics if t.type == kind and _camera(t) == _camera(self.topic)]

    def frames(self) -> Frames:
        topics = self._beside("sensor_msgs/Image")
        # Drivers also publish pictures of the events, under other names.
        named = [t for t in topics if posixpath.basename(t.name).startswith(("image", "frame"))]
        if not named:
            return Frames()
        topic = next((t for t in named if t.name.endswith("/image_raw")), named[0])
        times, loaders = [], []
        for position, data in self.storage.messages(topic):
            times.append(self._parse(data).stamp + self._clock_offset)
            loaders.append(partial(self._image, topic, position))
        return Frames(times, loaders)

    def _image(self, topic: Topic, position: Position) -> Array:
        return bag_messages.image(self._parse(self.storage.message(topic, position)))

    def imu(self) -> Array:
        kind = "sensor_msgs/Imu"
        every = [topic for topic in self.storage.topics if topic.type == kind]
        topics = self._beside(kind) or (every if len(every) == len(self.cameras) == 1 else [])
        if not topics:
            return super().imu()
        times, values = [], bytearray()
        for _, data in self.storage.messages(topics[0]):
            message = self._parse(data)
            times.append(message.stamp + self._clock_offset)
            values += bag_messages.inertial(message).tobytes()
        rows = np.frombuffer(values, np.float64).reshape(-1, 6)
        return imu_samples(times, rows[:, :3], rows[:, 3:])


def _camera(topic: Topic) -> str:
    return posixpath.dirname(topic.name)
