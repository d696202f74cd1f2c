"""NumPy's npy and npz, read a range of rows at a time.

`np.load` would unpack a whole npz member, and a memory map counts against the process's memory.
"""

from __future__ import annotations

import math
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from io import BytesIO
from typing import IO, Any

import numpy as np

from pyevdtl.io.arrays import Arrays, ArraySource
from pyevdtl.io.source import Array, FormatError

_LONGEST_HEADER = 1 << 16  # NumPy would allocate whatever length the file states


class _StoredArray:
    """An array in npy form that takes `length` bytes of the streams that `reopen` returns."""

    def __init__(self, reopen: Callable[[], IO[bytes]], length: int) -> None:
        self._reopen = reopen
        file = reopen()
        self._files = {0: file}
        start = file.tell()
        npy = np.lib.format
        try:
            old = npy.read_magic(file) == (1, 0)
            stated = file.read(2 if old else 4)
            text = BytesIO(
                stated + file.read(min(int.from_bytes(stated, "little"), _LONGEST_HEADER))
            )
            header = npy.read_array_header_1_0(text) if old else npy.read_array_header_2_0(text)
        except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
            raise FormatError(f"an array's header is truncated or damaged: {error}") from error
        self.shape, self._by_column, self.dtype = header
        self._offset = file.tell()
        needed = self._offset - start + math.prod(self.shape) * self.dtype.itemsize
        if needed > length and not self.dtype.hasobject:
            raise FormatError(f"the file is truncated: an array has {length} of {needed} bytes")

    def _items(self, first: int, count: int, reader: int = 0) -> Array:
        if self.dtype.hasobject:
            raise FormatError("an array holds pickled objects, which are never loaded")
        # Each column has its own stream, because a compressed one can only go back by restarting.
        if reader not in self._files:
            self._files[reader] = self._reopen()
        file = self._files[reader]
        file.seek(self._offset + first * self.dtype.itemsize)
        return np.frombuffer(file.read(count * self.dtype.itemsize), self.dtype, count)

    def __getitem__(self, rows: slice | tuple[()]) -> Any:
        if not isinstance(rows, slice):
            items = self._items(0, math.prod(self.shape))
            return items.reshape(self.shape, order="F" if self._by_column else "C")[()]
        start, stop, _ = rows.indices(self.shape[0])
        width = math.prod(self.shape[1:])
        if self._by_column:
            parts = [self._items(i * self.shape[0] + start, stop - start, i) for i in range(width)]
            return np.stack(parts).T.reshape(stop - start, *self.shape[1:])
        items = self._items(start * width, (stop - start) * width)
        return items.reshape(stop - start, *self.shape[1:])


class Npy(ArraySource):
    format = "NumPy npy"

    @contextmanager
    def open(self, seeking: bool = False) -> Iterator[Arrays]:
        with ExitStack() as files:
            length = self.path.stat().st_size
            array = _StoredArray(lambda: files.enter_context(self.path.open("rb")), length)
            if array.dtype.hasobject:
                raise FormatError("the file holds pickled objects, which are never loaded")
            yield {"": array}


class _Members(Mapping[str, _StoredArray]):
    def __init__(self, source: Npz, files: ExitStack, seeking: bool) -> None:
        self._path, self._files, self._seeking = source.path, files, seeking
        self._entries = source.entries
        self._opened: dict[str, _StoredArray] = {}

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        return self._files.enter_context(zipfile.ZipFile(self._path))

    def _stream(self, entry: zipfile.ZipInfo) -> IO[bytes]:
        if not self._seeking or entry.compress_type != zipfile.ZIP_STORED:
            return self._files.enter_context(self._archive.open(entry))
        # zipfile verifies checksums, but seeks by reading; an uncompressed member lies in the open.
        file = self._files.enter_context(self._path.open("rb"))
        file.seek(entry.header_offset)
        file.seek(sum(struct.unpack("<26xHH", file.read(30).ljust(30))), 1)
        return file

    def __getitem__(self, name: str) -> _StoredArray:
        if name not in self._opened:
            entry = self._entries[name]
            if entry.header_offset < 0:
                raise zipfile.BadZipFile(f"{entry.filename} starts before the file does")
            self._opened[name] = _StoredArray(lambda: self._stream(entry), entry.file_size)
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class Npz(ArraySource):
    format = "NumPy npz"

    @cached_property
    def entries(self) -> dict[str, zipfile.ZipInfo]:
        """Kept, since listing an archive of many frames takes longer than reading one."""
        with zipfile.ZipFile(self.path) as archive:
            arrays = (entry for entry in archive.infolist() if entry.filename.endswith(".npy"))
            return {entry.filename.removesuffix(".npy"): entry for entry in arrays}

    @contextmanager
    def open(self, seeking: bool = False) -> Iterator[Arrays]:
        try:
            with ExitStack() as files:
                yield _Members(self, files, seeking)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
            raise FormatError(f"the npz file is truncated or damaged: {error}") from error
