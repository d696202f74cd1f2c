"""jAER's AEDAT 2.0: big-endian (address, time) pairs, whose meaning depends on the chip."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from pyevdtl import _core
from pyevdtl.io.binary import records, require_whole_records, text_header
from pyevdtl.io.decoding import WordFile
from pyevdtl.io.sensors import GRAVITY, Frames, imu_samples, trigger_edges
from pyevdtl.io.source import Array, FormatError, Options

_RECORD = np.dtype([("address", ">u4"), ("t", ">u4")])
_CHIPS = {
    "dvs128|tmpdiff128": (128, 128),
    "davis128": (128, 128),
    "davis208": (192, 208),
    "davis240|dvs240|sbret": (180, 240),
    "davis346": (260, 346),
    "davis640": (480, 640),
}
# A DAVIS word's kind is in its bits 31, 11 and 10.
_KIND, _RESET, _SIGNAL, _INERTIAL = 0x80000C00, 0x80000000, 0x80000400, 0x80000C00
_NOT_EVENT, _EXTERNAL = 0x80000400, 0x400
_DVS128_EXTERNAL = 0x8000


class Aedat2(WordFile):
    format = "AEDAT 2.0"
    size: tuple[int, int]

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        lines, self.offset = text_header(path, b"#", last=b"#End Of ASCII Header")
        require_whole_records(path, self.offset, _RECORD.itemsize)
        header = "\n".join(lines)
        named = re.search(r"^AEChip:\s*(\S+)", header, re.MULTILINE)
        sizes = [size for chip, size in _CHIPS.items() if named and re.search(chip, named[1], re.I)]
        # Rows count from the bottom, so the height cannot be left to inference.
        if sizes:
            self.size, self.size_source = sizes[0], "camera"
        elif options.size:
            self.size = options.size
        else:
            raise FormatError(
                f"the header names {'the unknown chip ' + named[1] if named else 'no chip'}; "
                "give size=, which selects DVS128 addresses for 128x128 and DAVIS ones otherwise"
            )
        self.davis = self.size != (128, 128) or bool(named and "davis" in named[1].lower())
        self.encoding = _core.Encoding.DAVIS if self.davis else _core.Encoding.DVS128
        accel = re.search(r'ImuAccelScale" value="ImuAccelScaleG(\d+)', header)
        gyro = re.search(r'ImuGyroScale" value="GyroFullScaleDegPerSec(\d+)', header)
        self.full_scale = int(accel[1]) if accel else 8, int(gyro[1]) if gyro else 1000

    def _words(self) -> Iterator[tuple[int, Array, Array]]:
        """Byte offsets, addresses and times, for finding the words that are not events."""
        previous = 0
        for offset, rows in records(self.path, self.offset, _RECORD):
            t = rows["t"].astype(np.int64)
            _core.unwrap_times(t, previous)
            yield offset, rows["address"].astype(np.uint32), t
            previous = int(t[-1])

    def _select(self, mask: int, value: int) -> tuple[Array, Array]:
        addresses, times = [np.zeros(0, np.uint32)], [np.zeros(0, np.int64)]
        for _, address, t in self._words():
            keep = address & mask == value
            addresses.append(address[keep])
            times.append(t[keep])
        return np.concatenate(addresses), np.concatenate(times)

    def _pixels(self, address: Array) -> tuple[Array, Array]:
        x, row = (address >> 12).astype(np.int16) & 0x3FF, (address >> 22).astype(np.int16) & 0x1FF
        return x, self.size[0] - 1 - row

    def triggers(self) -> Array:
        if not self.davis:
            return trigger_edges(self._select(_DVS128_EXTERNAL, _DVS128_EXTERNAL)[1], 0, 1)
        address, t = self._select(_NOT_EVENT, _EXTERNAL)
        falling = 2
        return trigger_edges(t, 0, address & 7 != falling)

    def imu(self) -> Array:
        if not self.davis:
            return super().imu()
        address, t = self._select(_KIND, _INERTIAL)
        # A sample is seven words, numbered 0 to 6. The file may begin or end inside one.
        numbers = (address >> 28) & 7
        words = np.flatnonzero(numbers[:-6] == 0)[:, None] + np.arange(7)
        words = words[(numbers[words] == np.arange(7)).all(axis=1)]
        values = (address[words] >> 12).astype(np.int16) / 32768
        return imu_samples(
            t[words[:, 0]],
            values[:, :3] * self.full_scale[0] * GRAVITY,
            np.radians(values[:, 4:] * self.full_scale[1]),
            temperature=values[:, 3] * 32768 / 340 + 35,
        )

    def _corner_reads(self) -> Array:
        """Rows of (byte offset, time, corner, is a signal read, the pause before it)."""
        height, width = self.size
        found, last = [np.zeros((0, 5), np.int64)], None
        for offset, address, t in self._words():
            at = np.flatnonzero((address & _KIND == _RESET) | (address & _KIND == _SIGNAL))
            if len(at):
                x, y = self._pixels(address[at])
                pause = np.diff(t[at], prepend=t[at[0]] if last is None else last)
                last = t[at[-1]]
                keep = ((x == 0) | (x == width - 1)) & ((y == 0) | (y == height - 1))
                corner, at = (x > 0) + 2 * (y > 0), at[keep]
                signal = address[at] & _KIND == _SIGNAL
                row = offset + at * _RECORD.itemsize, t[at], corner[keep], signal, pause[keep]
                found.append(np.stack(row, axis=1))
        return np.concatenate(found)

    def frames(self) -> Frames:
        if not self.davis:
            return Frames()
        offset, t, corner, signal, pause = self._corner_reads().T
        resets = np.flatnonzero(signal == 0)
        if not len(resets):
            return Frames()
        # Chips differ in where readout begins: it is the corner that follows the longest pauses.
        waits = np.bincount(corner[resets], pause[resets])
        origin = corner[resets[np.argmax(waits[corner[resets]])]]
        times, loaders = [], []
        for first in resets[corner[resets] == origin]:
            reads = slice(first, first + 8)
            if len(set(zip(corner[reads], signal[reads], strict=True))) == 8:
                times.append(int(t[reads].sum()) // 8)
                loaders.append(partial(self._image, int(offset[first]), int(offset[first + 7])))
        return Frames(times, loaders)

    def _image(self, first: int, last: int) -> Array:
        count = (last - first) // _RECORD.itemsize + 1
        address = np.fromfile(self.path, _RECORD, count, offset=first)["address"]
        levels = np.zeros((2, *self.size), np.int32)
        for level, kind in zip(levels, (_RESET, _SIGNAL), strict=True):
            reads = address[address & _KIND == kind]
            x, y = self._pixels(reads)
            if x.max() >= self.size[1] or y.min() < 0:
                raise FormatError("a frame has pixels outside the sensor")
            level[y, x] = reads & 0x3FF
        # Light discharges a pixel. The 10 bits go to the top, so that full scale is white.
        image: Array = np.maximum(levels[0] - levels[1], 0).astype(np.uint16) << 6
        return image
