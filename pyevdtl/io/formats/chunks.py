"""Rows of an HDF5 column straight from the file, several times faster than through the library.

Checksums of uncompressed chunks are not verified, so this is for rows that were read once before.
"""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.io.source import Array, FormatError

_DEFLATE, _SHUFFLE, _CHECKSUM = 1, 2, 3
_PIPELINES = ((), (_DEFLATE,), (_SHUFFLE, _DEFLATE))


def filters_of(dataset: Any) -> tuple[int, ...]:
    pipeline = dataset.id.get_create_plist()
    return tuple(pipeline.get_filter(i)[0] for i in range(pipeline.get_nfilters()))


def fast_rows(dataset: Any) -> Any:
    """Something to slice, which is the dataset itself unless its storage is simple."""
    filters, file = filters_of(dataset), dataset.file
    filters = filters[:-1] if filters[-1:] == (_CHECKSUM,) else filters
    simple = dataset.ndim == 1 and dataset.chunks and dataset.dtype.kind in "iuf"
    if not (simple and filters in _PIPELINES and file.driver == "sec2" and not file.userblock_size):
        return dataset
    return _Chunks(dataset, filters)


class _Chunks:
    def __init__(self, dataset: Any, filters: tuple[int, ...]) -> None:
        self.dataset, self.filters = dataset, filters
        self.dtype, self.length = dataset.dtype, dataset.chunks[0]
        self.descriptor = dataset.file.id.get_vfd_handle()
        self._places: dict[int, Any] = {}
        self._inflated: tuple[int, Any] = -1, None

    def __getitem__(self, rows: slice) -> Array:
        out = np.empty(rows.stop - rows.start, self.dtype)
        for first in range(rows.start - rows.start % self.length, rows.stop, self.length):
            begin, end = max(rows.start, first), min(rows.stop, first + self.length)
            if first not in self._places:
                self._places[first] = self.dataset.id.get_chunk_info_by_coord((first,))
            place, part = self._places[first], out[begin - rows.start : end - rows.start]
            if place.filter_mask or place.byte_offset is None:
                part[:] = self.dataset[begin:end]
            elif self.filters:
                self._unpack(place, begin - first, part)
            else:
                offset = place.byte_offset + (begin - first) * self.dtype.itemsize
                if os.preadv(self.descriptor, [part.data], offset) < part.nbytes:
                    raise FormatError("the file has become shorter")
        return out

    def _unpack(self, place: Any, first: int, part: Array) -> None:
        width = self.dtype.itemsize
        if self._inflated[0] != place.byte_offset:
            deflate = require("deflate", extra="io")
            packed = os.pread(self.descriptor, place.size, place.byte_offset)
            try:
                self._inflated = (
                    place.byte_offset,
                    deflate.zlib_decompress(packed, self.length * width),
                )
            except deflate.DeflateError as error:
                raise FormatError("a chunk is damaged; was the file changed?") from error
        if _SHUFFLE not in self.filters:
            part[:] = np.frombuffer(self._inflated[1], self.dtype, len(part), first * width)
            return
        planes = np.frombuffer(self._inflated[1], np.uint8).reshape(width, -1)
        for byte, plane in enumerate(planes[:, first : first + len(part)]):
            part.view(np.uint8)[byte::width] = plane
