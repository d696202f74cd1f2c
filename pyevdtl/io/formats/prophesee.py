"""Prophesee's RAW (EVT2, EVT3) and DAT files: a header of `% key value` lines, then records."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from pyevdtl._core import Encoding
from pyevdtl.io.binary import require_whole_records, text_header
from pyevdtl.io.decoding import WORD_BYTES, WordFile, undated_bytes
from pyevdtl.io.source import BLOCK, Array, FormatError, Options

_ENCODINGS = {"2": Encoding.EVT2, "20": Encoding.EVT2, "3": Encoding.EVT3, "30": Encoding.EVT3}
_CAMERAS = {
    r"genx320|generation 320": (320, 320),
    r"gen4|imx6[34]6|generation 4\.": (720, 1280),
    r"gen3|generation 3\.": (480, 640),
    r"gen1|generation 1\.": (240, 304),
}


class _Prophesee(WordFile):
    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        lines, self.offset = text_header(path, b"% ", last=b"% end")
        if not lines:
            raise FormatError(f"the file lacks the '%' header of a {self.format} file")
        self.header = "\n".join(lines).lower()
        # What faery subtracts from the times when it writes a file.
        self.time_offset = int(self.field(r"^t0 (\d{1,18})$") or 0)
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
        self.encoding = _ENCODINGS[digits]
        self.format = f"Prophesee RAW ({self.encoding.name})"
        length = WORD_BYTES[self.encoding]
        require_whole_records(path, self.offset, length)
        with path.open("rb") as file:
            file.seek(self.offset)
            self.offset += undated_bytes(self.encoding, file.read(BLOCK * length))

    def triggers(self) -> Array:
        found = np.concatenate([super().triggers(), *(run.triggers for _, run in self.runs())])
        found["t"] += self.time_offset
        return found


class Dat(_Prophesee):
    format = "Prophesee DAT"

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
        require_whole_records(path, self.offset, 8)
        old = self.field(r"^version (\d+)") in ("0", "1")
        self.encoding = Encoding.DAT1 if old else Encoding.DAT2
