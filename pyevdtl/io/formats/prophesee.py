"""Prophesee's RAW (EVT2, EVT3) and DAT files: a header of `% key value` lines, then records."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl.io.binary import records, require_whole_records, text_header, unwrap
from pyevdtl.io.formats.evt import TIME_HIGH, Decoder, Evt2, Evt3, State
from pyevdtl.io.source import BLOCK, Array, Block, FormatError, Options, Source, Span

_ENCODINGS: dict[str, type[Decoder]] = {"2": Evt2, "20": Evt2, "3": Evt3, "30": Evt3}
_CAMERAS = {
    r"genx320|generation 320": (320, 320),
    r"gen4|imx6[34]6|generation 4\.": (720, 1280),
    r"gen3|generation 3\.": (480, 640),
    r"gen1|generation 1\.": (240, 304),
}


class _Prophesee(Source):
    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        lines, self.offset = text_header(path, b"% ", last=b"% end")
        if not lines:
            raise FormatError(f"the file lacks the '%' header of a {self.format} file")
        self.header = "\n".join(lines).lower()
        height = self.field(r"\bheight[ =](\d+)") or self.field(r"^geometry \d+x(\d+)")
        width = self.field(r"\bwidth[ =](\d+)") or self.field(r"^geometry (\d+)x")
        if height and width:
            self.size = int(height), int(width)
            return
        for camera, size in _CAMERAS.items():
            if self.field(rf"^(?:plugin|sensor)_.*({camera})"):
                self.size, self.size_source = size, "camera"
                return

    def field(self, pattern: str) -> str:
        match = re.search(pattern, self.header, re.MULTILINE)
        return match[1] if match else ""

    @property
    def time_offset(self) -> int:
        """What faery subtracts from the times when it writes a file."""
        return int(self.field(r"^t0 (\d{1,18})$") or 0)


class Raw(_Prophesee):
    format = "Prophesee RAW"

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        version = self.field(r"^format evt([\d.]+)") or self.field(r"^evt ([\d.]+)")
        if not version:
            raise FormatError("the header names no event encoding, such as '% evt 3.0'")
        digits = version.replace(".", "")
        if digits not in _ENCODINGS:
            raise FormatError(
                f"the EVT{'.'.join(digits)} encoding is not supported; convert the file to DAT "
                "with Metavision's metavision_file_to_dat"
            )
        self.decoder = _ENCODINGS[digits]
        self.format = f"Prophesee RAW ({self.decoder.name})"
        word = self.decoder.word
        require_whole_records(path, self.offset, word.itemsize)
        # Words before the first high time word cannot be dated.
        for _, words in records(path, self.offset, word):
            first = int(np.argmax(words >> self.decoder.kind_shift == TIME_HIGH))
            self.offset += first * word.itemsize
            break

    def _buffers(self, mark: Any = None) -> Iterator[tuple[Any, Decoder]]:
        start, state = mark or (self.offset, State())
        for offset, words in records(self.path, start, self.decoder.word, 2 * BLOCK):
            decoder = self.decoder(words, state)
            yield (offset, state), decoder
            state = decoder.advance()

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        shift = self.time_offset
        for here, decoder in self._buffers(mark):
            x, y, t, p, _ = decoder.events()
            yield Block(x, y, t + shift if shift else t, p, here)

    def spans(self) -> Iterator[Span]:
        shift = self.time_offset
        for mark, decoder in self._buffers():
            earliest, latest = decoder.bounds()
            yield Span(mark, earliest + shift, latest + shift)

    def triggers(self) -> Array:
        found = np.concatenate([super().triggers(), *(d.triggers() for _, d in self._buffers())])
        found["t"] += self.time_offset
        return found


class Dat(_Prophesee):
    format = "Prophesee DAT"
    _RECORD = np.dtype([("t", "<u4"), ("address", "<u4")])

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        with path.open("rb") as file:
            file.seek(self.offset)
            kind = file.read(2)
        if len(kind) < 2:
            raise FormatError("the file is truncated after its header")
        if kind not in (b"\x00\x08", b"\x0c\x08"):
            raise FormatError(
                f"the file holds {kind[1]}-byte records of type {kind[0]}, not contrast events"
            )
        self.offset += 2
        require_whole_records(path, self.offset, self._RECORD.itemsize)
        old = self.field(r"^version (\d+)") in ("0", "1")
        self.x_bits, self.y_bits, self.p_mask = (9, 8, 1) if old else (14, 14, 15)

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        start, previous = mark or (self.offset, None)
        shift = self.time_offset
        for offset, rows in records(self.path, start, self._RECORD):
            t = unwrap(rows["t"], 32, previous)
            address = rows["address"].copy()
            x = address & ((1 << self.x_bits) - 1)
            y = (address >> self.x_bits) & ((1 << self.y_bits) - 1)
            p = (address >> (self.x_bits + self.y_bits)) & self.p_mask
            yield Block(x, y, t + shift if shift else t, p, (offset, previous))
            previous = int(t[-1])
