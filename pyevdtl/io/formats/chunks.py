"""Rows of an HDF5 column straight from the file.

That is several times faster than through the library, and threads can do it side by side. A chunk
that is unusual or seems damaged is left to the library, which has the last word on it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._optional import require
from pyevdtl.io.source import Array, FormatError

_DEFLATE, _SHUFFLE, _CHECKSUM, _BLOSC = 1, 2, 3, 32001

# Gives None for bytes that it cannot unpack to the given length.
Unpack = Callable[[Any, int], Any]


def filters_of(dataset: Any) -> tuple[int, ...]:
    pipeline = dataset.id.get_create_plist()
    return tuple(pipeline.get_filter(i)[0] for i in range(pipeline.get_nfilters()))


def fast_rows(dataset: Any, verify: bool) -> Any:
    """Something to slice, which is the dataset itself unless its storage is simple.

    Without `verify`, the checksums of uncompressed chunks are skipped.
    """
    h5py, dtype, file = require("h5py", extra="io"), dataset.dtype, dataset.file
    simple = dataset.ndim == 1 and dtype.kind in "biuf" and dtype.itemsize <= 8
    if not simple or dataset.id.get_type() != h5py.h5t.py_create(dtype, logical=True):
        return dataset
    if file.driver != "sec2" or file.userblock_size:
        return dataset
    if not dataset.chunks:
        return dataset if dataset.id.get_offset() is None else _Contiguous(dataset)
    filters = filters_of(dataset)
    checked = filters[-1:] == (_CHECKSUM,)
    filters = filters[:-1] if checked else filters
    if not filters and not verify:
        return _PlainChunks(dataset)
    shuffled = filters[:1] == (_SHUFFLE,)
    unpackers = {(): lambda data, _: data, (_DEFLATE,): _inflate, (_BLOSC,): _unblosc}
    unpack = unpackers.get(filters[shuffled:])
    return dataset if unpack is None else _PackedChunks(dataset, unpack, shuffled, checked)


def _inflate(data: Any, length: int) -> Any:
    deflate = require("deflate", extra="io")
    try:
        return deflate.zlib_decompress(data, length)
    except deflate.DeflateError:
        return None


def _unblosc(data: Any, length: int) -> Any:
    blosc = require("blosc", extra="io")
    # By default it holds the GIL, and starts threads of its own for each call.
    blosc.set_releasegil(True)
    blosc.set_nthreads(1)
    if int.from_bytes(data[4:8], "little") != length:
        return None
    try:
        return blosc.decompress(data)
    except blosc.blosc_extension.error:
        return None


class _Rows:
    def __init__(self, dataset: Any) -> None:
        self.dataset, self.dtype, self.count = dataset, dataset.dtype, len(dataset)
        self.chunks = dataset.chunks
        self.length = self.chunks[0] if self.chunks else max(self.count, 1)
        self.descriptor = dataset.file.id.get_vfd_handle()

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(self.count)
        out = np.empty(stop - start, self.dtype)
        for first in range(start - start % self.length, stop, self.length):
            begin, end = max(start, first), min(stop, first + self.length)
            part = out[begin - start : end - start]
            if len(part) and not self.fill(part, first, begin - first):
                part[:] = self.dataset[begin:end]
        return out

    def fill(self, part: Array, chunk: int, skip: int) -> bool:
        """Read `part` from `skip` rows into the chunk that begins at row `chunk`, if possible."""
        raise NotImplementedError

    def read(self, part: Array, offset: int, skip: int) -> bool:
        if os.preadv(self.descriptor, [part.data], offset + skip * part.itemsize) < part.nbytes:
            raise FormatError("the HDF5 file is truncated or damaged: a column leads past its end")
        return True


class _Contiguous(_Rows):
    def __init__(self, dataset: Any) -> None:
        super().__init__(dataset)
        self.offset = dataset.id.get_offset()

    def fill(self, part: Array, chunk: int, skip: int) -> bool:
        return self.read(part, self.offset, skip)


class _PlainChunks(_Rows):
    def __init__(self, dataset: Any) -> None:
        super().__init__(dataset)
        self._offsets: dict[int, int | None] = {}

    def fill(self, part: Array, chunk: int, skip: int) -> bool:
        if chunk not in self._offsets:
            self._offsets[chunk] = self.dataset.id.get_chunk_info_by_coord((chunk,)).byte_offset
        offset = self._offsets[chunk]
        return offset is not None and self.read(part, offset, skip)


class _PackedChunks(_Rows):
    def __init__(self, dataset: Any, unpack: Unpack, shuffled: bool, checked: bool) -> None:
        super().__init__(dataset)
        self.unpack, self.shuffled, self.checked = unpack, shuffled, checked
        self._latest: tuple[int, Any] = -1, None

    def _unpacked(self, chunk: int) -> Any:
        try:
            skipped_filters, data = self.dataset.id.read_direct_chunk((chunk,))
        except (RuntimeError, OSError):  # it may never have been written
            return None
        if skipped_filters or (self.checked and not _core.checksum_matches(data)):
            return None
        length = self.length * self.dtype.itemsize
        data = self.unpack(memoryview(data)[:-4] if self.checked else data, length)
        return data if data is not None and len(data) == length else None

    def fill(self, part: Array, chunk: int, skip: int) -> bool:
        held, data = self._latest
        if held != chunk:
            data = self._unpacked(chunk)
            self._latest = chunk, data
        if data is None:
            return False
        if self.shuffled:
            _core.unshuffle(data, skip, part.view(f"u{part.itemsize}"))
        else:
            part[:] = np.frombuffer(data, self.dtype, len(part), skip * part.itemsize)
        return True
