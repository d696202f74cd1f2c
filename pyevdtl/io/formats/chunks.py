"""Rows of an HDF5 column straight from the file.

That is several times faster than through the library, and threads can do it side by side. A chunk
that is stored in an unusual way is left to the library.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._optional import require
from pyevdtl.io.source import Array, FormatError

_DEFLATE, _SHUFFLE, _CHECKSUM, _BLOSC = 1, 2, 3, 32001
_BEST_DEFLATION = 1032

# A function of the bytes and their unpacked length, and what it raises for damaged ones.
Codec = tuple[Callable[[Any, int], Any], tuple[type[Exception], ...]]


def filters_of(dataset: Any) -> tuple[int, ...]:
    pipeline = dataset.id.get_create_plist()
    return tuple(pipeline.get_filter(i)[0] for i in range(pipeline.get_nfilters()))


def fast_rows(dataset: Any, descriptor: int, verify: bool) -> Any:
    """Something to slice, which is the dataset itself unless its storage is simple.

    `descriptor` is the open file. Without `verify`, uncompressed chunks' checksums are skipped.
    """
    h5py, dtype = require("h5py", extra="io"), dataset.dtype
    simple = dataset.ndim == 1 and dtype.kind in "biuf" and dtype.itemsize <= 8
    if not simple or dataset.id.get_type() != h5py.h5t.py_create(dtype, logical=True):
        return dataset
    if not dataset.chunks:
        return dataset if dataset.id.get_offset() is None else _Plain(dataset, descriptor)
    filters = filters_of(dataset)
    checked = filters[-1:] == (_CHECKSUM,)
    filters = filters[:-1] if checked else filters
    if not filters and not verify:
        return _Plain(dataset, descriptor)
    shuffled = filters[:1] == (_SHUFFLE,)
    codec = {(): _uncompressed, (_DEFLATE,): _deflate, (_BLOSC,): _blosc}.get(filters[shuffled:])
    return dataset if codec is None else _Packed(dataset, descriptor, codec(), shuffled, checked)


def _uncompressed() -> Codec:
    return lambda data, _: data, ()


def _deflate() -> Codec:
    deflate = require("deflate", extra="io")

    def decompress(data: Any, length: int) -> bytes:
        return deflate.zlib_decompress(data, min(length, len(data) * _BEST_DEFLATION))

    return decompress, (deflate.DeflateError,)


def _blosc() -> Codec:
    blosc = require("blosc", extra="io")
    # By default it holds the GIL, and starts threads of its own for each call.
    blosc.set_releasegil(True)
    blosc.set_nthreads(1)

    def decompress(data: Any, length: int) -> bytes:
        stated = int.from_bytes(data[4:8], "little")
        return blosc.decompress(data) if stated == length else b""

    return decompress, (blosc.blosc_extension.error,)


class _Rows:
    def __init__(self, dataset: Any) -> None:
        self.dataset, self.dtype, self.count = dataset, dataset.dtype, len(dataset)
        self.chunks = dataset.chunks
        self.length = self.chunks[0] if self.chunks else max(self.count, 1)

    def __getitem__(self, rows: slice) -> Array:
        """The result may be read-only."""
        start, stop, _ = rows.indices(self.count)
        parts = []
        for chunk in range(start - start % self.length, stop, self.length):
            begin, end = max(start, chunk), min(stop, chunk + self.length)
            part = self.part(chunk, begin - chunk, end - begin)
            parts.append(self.dataset[begin:end] if part is None else part)
        return parts[0] if len(parts) == 1 else np.concatenate(parts or [self.dataset[:0]])

    def part(self, chunk: int, skip: int, count: int) -> Array | None:
        """`count` rows, from `skip` into the chunk that begins at row `chunk`."""
        raise NotImplementedError


class _Plain(_Rows):
    def __init__(self, dataset: Any, descriptor: int) -> None:
        super().__init__(dataset)
        self.descriptor = descriptor
        self._offsets = {} if self.chunks else {0: dataset.id.get_offset()}

    def part(self, chunk: int, skip: int, count: int) -> Array | None:
        if chunk not in self._offsets:
            self._offsets[chunk] = self.dataset.id.get_chunk_info_by_coord((chunk,)).byte_offset
        if self._offsets[chunk] is None:
            return None
        out = np.empty(count, self.dtype)
        offset = self._offsets[chunk] + skip * out.itemsize
        return out if os.preadv(self.descriptor, [out.data], offset) == out.nbytes else None


class _Packed(_Rows):
    def __init__(
        self, dataset: Any, descriptor: int, codec: Codec, shuffled: bool, checked: bool
    ) -> None:
        super().__init__(dataset)
        self.decompress, self.damage = codec
        self.shuffled, self.checked = shuffled, checked
        self._file_bytes = os.fstat(descriptor).st_size
        self._read_chunk = dataset.id.read_direct_chunk
        self._latest: tuple[int, Any] = -1, None

    def _unpacked(self, chunk: int) -> Any:
        length = self.length * self.dtype.itemsize
        # Left to allocate, h5py trusts any size, even that of a chunk that was never written.
        room = np.empty(min(length + length // 8 + 1024, self._file_bytes), np.uint8)
        try:
            skipped_filters, data = self._read_chunk((chunk,), out=room)
        except (RuntimeError, OSError, ValueError):
            return None
        if skipped_filters or (self.checked and not _core.checksum_matches(data)):
            return None
        with suppress(*self.damage):
            unpacked = self.decompress(data[:-4] if self.checked else data, length)
            if len(unpacked) == length:
                return unpacked
        if len(data) == length:  # a writer may leave the last chunk unfiltered
            return None
        # The library's Blosc filter would trust the chunk's own lengths.
        raise FormatError(f"the HDF5 file is damaged: in {self.dataset.name}, from row {chunk}")

    def part(self, chunk: int, skip: int, count: int) -> Array | None:
        held, data = self._latest
        if held != chunk:
            data = self._unpacked(chunk)
            self._latest = chunk, data
        if data is None:
            return None
        if not self.shuffled:
            return np.frombuffer(data, self.dtype, count, skip * self.dtype.itemsize)
        out = np.empty(count, f"u{self.dtype.itemsize}")
        _core.unshuffle(data, skip, out)
        return out.view(self.dtype)
