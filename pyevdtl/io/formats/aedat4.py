"""iniVation's AEDAT 4: an XML list of streams, then compressed FlatBuffers packets."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pyevdtl._core import Packing
from pyevdtl._optional import require
from pyevdtl.io.decoding import batched, decode_batches, decode_packets
from pyevdtl.io.formats.flatbuffer import Table
from pyevdtl.io.parallel import parallel_map
from pyevdtl.io.sensors import GRAVITY, UNKNOWN_EXPOSURE, Frames, imu_samples, trigger_edges
from pyevdtl.io.source import BLOCK, Array, Block, FormatError, Options, Source

_SIGNATURE_LENGTH = 14
_PACKET = struct.Struct("<iI")
_EVENT_BYTES = 16
_RUN_BYTES = 6 * BLOCK  # about a block of events, compressed
_RUNS_AT_ONCE = 16
_CODECS = {0: None, 1: "lz4", 2: "lz4", 3: "zstd", 4: "zstd"}
# OpenCV's type codes, as (type, channels).
_PIXELS = {0: ("u1", 1), 2: ("<u2", 1), 16: ("u1", 3), 18: ("<u2", 3), 24: ("u1", 4)}
# (channel, value) for: clock reset; input rising, falling and pulse; then the two edges of the
# signal generator, of a frame's readout and of its exposure.
_TRIGGERS = [(5, 1), (0, 1), (0, 0), (1, 1), (2, 1), (2, 0), (3, 1), (3, 0), (4, 1), (4, 0)]

_Stored = tuple[int, bytes]  # a packet's offset, and its bytes in the file


class Aedat4(Source):
    format = "AEDAT 4"
    accepts = ("stream",)

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        length = path.stat().st_size
        with path.open("rb") as file:
            file.seek(_SIGNATURE_LENGTH)
            header_length = int.from_bytes(file.read(4), "little")
            self.offset = _SIGNATURE_LENGTH + 4 + header_length
            if self.offset > length:
                raise FormatError("the file is truncated inside its header")
            header = Table(memoryview(file.read(header_length)), 0)
        if header.scalar(0, "i") not in _CODECS:
            raise FormatError("the header names an unknown compression")
        self.codec = _CODECS[header.scalar(0, "i")]
        # The packets end at a table of contents, which an interrupted recording lacks.
        contents = header.scalar(1, "q", default=-1)
        if contents > length:
            raise FormatError(f"the file is truncated: it has {length} of over {contents} bytes")
        self.end = contents if contents >= self.offset else length
        self._choose_streams(header.bytes(2).tobytes(), options.stream)

    def _choose_streams(self, description: bytes, wanted: str | None) -> None:
        try:
            nodes = ElementTree.fromstring(description).findall("node[@name='outInfo']/node")
        except (ElementTree.ParseError, LookupError) as error:
            raise FormatError(f"the header's list of streams is damaged: {error}") from error
        streams = {
            node.get("name", ""): {attr.get("key"): attr.text or "" for attr in node.iter("attr")}
            for node in nodes
        }
        cameras = {
            number: stream.get("source", "")
            for number, stream in streams.items()
            if stream.get("typeIdentifier") == "EVTS"
        }
        if not cameras:
            raise FormatError("the file has no event stream")
        chosen = [number for number, name in cameras.items() if wanted in (None, number, name)]
        if len(chosen) != 1:
            listing = ", ".join(f"{number} ({name})" for number, name in cameras.items())
            raise FormatError(f"choose one event stream with stream=; there are: {listing}")
        (number,) = chosen
        self.streams = {"EVTS": int(number)}
        for other, stream in streams.items():
            if len(cameras) == 1 or stream.get("source") == cameras[number]:
                self.streams.setdefault(stream.get("typeIdentifier", ""), int(other))
        if {"sizeX", "sizeY"} <= streams[number].keys():
            self.size = int(streams[number]["sizeY"]), int(streams[number]["sizeX"])

    def _stored(self, kind: str, start: int | None = None) -> Iterator[_Stored]:
        if kind not in self.streams:
            return
        offset, wanted = start or self.offset, self.streams[kind]
        with self.path.open("rb", buffering=1 << 16) as file:
            while offset < self.end:
                file.seek(offset)
                stream, length = _PACKET.unpack(file.read(8).ljust(8))
                if offset + 8 + length > self.end:
                    raise FormatError(f"the packet at byte {offset} is truncated or damaged")
                if stream == wanted:
                    yield offset, file.read(length)
                offset += 8 + length

    def _unpack(self, kind: str, run: list[_Stored]) -> list[Table]:
        """Both codecs take several packets in one call, and each packet states its length."""
        which = "the packet at" if len(run) == 1 else "a packet at or after"
        damaged = f"{which} byte {run[0][0]} is damaged"
        data: Any = b"".join([packed for _, packed in run])
        if self.codec is not None:
            cramjam = require("cramjam", extra="io")
            try:
                data = getattr(cramjam, self.codec).decompress(data)
            except cramjam.DecompressionError as error:
                raise FormatError(f"{damaged}: {error}") from error
        data, identifier, start, tables = memoryview(data), kind.encode(), 0, []
        for _ in run:
            packet = data[start : start + 4 + int.from_bytes(data[start : start + 4], "little")]
            if packet[8:12] != identifier:
                raise FormatError(damaged)
            tables.append(Table(packet, 4))
            start += len(packet)
        if start != len(data):
            raise FormatError(damaged)
        return tables

    def _packets(self, kind: str, start: int | None = None) -> Iterator[tuple[int, Table]]:
        for stored in self._stored(kind, start):
            yield stored[0], self._unpack(kind, [stored])[0]

    def _events(self, run: list[_Stored]) -> list[memoryview]:
        return [table.bytes(0, _EVENT_BYTES) for table in self._unpack("EVTS", run)]

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        for run in batched(self._stored("EVTS", mark), _RUN_BYTES):
            yield decode_packets(Packing.AEDAT4, self._events(run), run[0][0])

    def whole(self) -> Block:
        return decode_batches(Packing.AEDAT4, self._event_batches())

    def _event_batches(self) -> Iterator[tuple[list[memoryview], float]]:
        runs = batched(self._stored("EVTS"), _RUN_BYTES)
        while batch := list(islice(runs, _RUNS_AT_ONCE)):
            offset, packed = batch[-1][-1]
            done = (offset + 8 + len(packed)) / self.end
            yield list(chain.from_iterable(parallel_map(self._events, batch))), done

    def frames(self) -> Frames:
        times, exposures, loaders = [], [], []
        for offset, frame in self._packets("FRME"):
            start, end = frame.scalar(3, "q"), frame.scalar(4, "q")
            if end <= start:  # newer writers give the exposure's start and length instead
                start = frame.scalar(0, "q")
                end = start + frame.scalar(11, "q")
            times.append((start + end) // 2)
            exposures.append(end - start or UNKNOWN_EXPOSURE)
            loaders.append(partial(self._image, offset))
        return Frames(times, loaders, exposures)

    def _image(self, offset: int) -> Array:
        _, frame = next(self._packets("FRME", offset))
        if frame.scalar(5, "b") not in _PIXELS:
            raise FormatError(f"the frame at byte {offset} has an unsupported pixel type")
        dtype, channels = _PIXELS[frame.scalar(5, "b")]
        width, height, left, top = (frame.scalar(field, "h") for field in range(6, 10))
        image = np.frombuffer(frame.bytes(10), dtype).reshape(height, width, channels)
        # A region of interest goes back to its place, so that it lines up with the events.
        rows, columns = self.size or (0, 0)
        if (left or top) and top + height <= rows and left + width <= columns:
            margins = (top, rows - top - height), (left, columns - left - width), (0, 0)
            image = np.pad(image, margins)
        return np.array(image[..., 0 if channels == 1 else [2, 1, 0, 3][:channels]], order="C")

    def imu(self) -> Array:
        parts = [super().imu()]
        for _, packet in self._packets("IMUS"):
            samples = list(packet.tables(0))
            values = np.reshape(
                [[s.scalar(i, "f") for i in range(1, 11)] for s in samples], (-1, 10)
            )
            parts.append(
                imu_samples(
                    [sample.scalar(0, "q") for sample in samples],
                    values[:, 1:4] * GRAVITY,
                    np.radians(values[:, 4:7]),
                    temperature=values[:, 0],
                    magnetic_field=values[:, 7:],
                )
            )
        return np.concatenate(parts)

    def triggers(self) -> Array:
        rows = []
        for _, packet in self._packets("TRIG"):
            for trigger in packet.tables(0):
                kind = trigger.scalar(1, "B")
                edge = _TRIGGERS[kind] if kind < len(_TRIGGERS) else (kind, 1)
                rows.append((trigger.scalar(0, "q"), *edge))
        return trigger_edges(*np.array(rows, np.int64).reshape(-1, 3).T)
