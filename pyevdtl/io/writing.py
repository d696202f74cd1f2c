"""Writes a recording in our HDF5 or npz layout, a block at a time."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._arrays import astype
from pyevdtl._optional import require
from pyevdtl.events import Events
from pyevdtl.io import layout
from pyevdtl.io.output import whole_file
from pyevdtl.io.recording import Recording, regroup
from pyevdtl.io.sensors import IMU, TRIGGER, Frames
from pyevdtl.io.source import BLOCK, Array, Block, Size

Store = Callable[[str, Array], object]


def convert(recording: Recording, path: str | os.PathLike[str], *, compress: bool = True) -> None:
    """Write everything in `recording` to `path`, which ends in .h5, .hdf5 or .npz.

    `compress` applies to HDF5. An npz is never compressed, because it could then not be sought.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".h5", ".hdf5", ".npz"):
        raise ValueError(f"{path}: the output must end in .h5, .hdf5 or .npz")
    with whole_file(path, protect=recording.events_path) as temporary:
        summary = recording.summary()
        contents = _Contents(
            recording.chunks(BLOCK), summary.coordinates, recording.size, summary.count, recording
        )
        if suffix == ".npz":
            _write_npz(contents, temporary)
        else:
            _write_hdf5(contents, temporary, compress)


def write_events(path: Path, pieces: Iterable[Events], size: Size, coordinates: str) -> None:
    """Write events alone as HDF5, in one pass. `coordinates` is the type of x and y."""
    blocks = regroup((Block(e.x, e.y, e.t, astype(e.p > 0, "int8")) for e in pieces), BLOCK)
    chunks = (Events(*block[:4], size, check=False) for block in blocks if len(block.t))
    with whole_file(path) as temporary:
        _write_hdf5(_Contents(chunks, np.dtype(coordinates), size), temporary, compress=True)


@dataclass
class _Contents:
    chunks: Iterable[Events]
    coordinates: np.dtype[Any]
    size: Size
    count: int | None = None
    recording: Recording | None = None

    @property
    def types(self) -> dict[str, np.dtype[Any]]:
        places = dict.fromkeys("xy", self.coordinates)
        return places | {"t": np.dtype("<i8"), "p": np.dtype("i1")}

    def arrays(self, append: Store) -> Iterator[tuple[str, Array]]:
        """Pass the event columns to `append`, then yield every other array with its name."""
        index, start, source = [], 0, self.recording
        for events in self.chunks:
            for name, dtype in self.types.items():
                append(name, getattr(events, name).astype(dtype, copy=False))
            index.append((start, start + len(events), events.t.min(), events.t.max()))
            start += len(events)
        if source is not None and start != self.count:
            raise ValueError(f"{source.path}: the file changed while it was read")
        frames = source.frames if source else Frames()
        yield layout.VERSION, np.array(layout.CURRENT_VERSION, np.int64)
        yield layout.INDEX, np.array(index, layout.INDEX_ROW)
        yield layout.SIZE, np.array(self.size, np.int64)
        yield layout.SIZE_SOURCE, np.array(source.size_source.encode() if source else b"header")
        yield layout.IMU, source.imu if source else np.zeros(0, IMU)
        yield layout.TRIGGERS, source.triggers if source else np.zeros(0, TRIGGER)
        yield layout.FRAME_TIMES, frames.times
        yield layout.FRAME_EXPOSURES, frames.exposures
        for number, frame in enumerate(frames):
            yield layout.image_name(number), frame.image


def _write_hdf5(contents: _Contents, path: Path, compress: bool) -> None:
    h5py = require("h5py", extra="io")
    # Filters that every HDF5 library has built in. Either way, damage is detected on reading.
    filters = {"compression": 1, "shuffle": True} if compress else {"fletcher32": True}
    chunk = BLOCK if contents.count is None else min(max(contents.count, 1), BLOCK)
    storage = {"chunks": (chunk,), "maxshape": (None,), **filters}
    with h5py.File(path, "w") as file:
        datasets = {
            name: file.create_dataset(f"events/{name}", (0,), dtype, **storage)
            for name, dtype in contents.types.items()
        }
        datasets["t"].attrs["unit"] = "us"

        def append(name: str, values: Array) -> None:
            written = len(datasets[name])
            datasets[name].resize((written + len(values),))
            datasets[name][written:] = values

        for name, array in contents.arrays(append):
            file.create_dataset(name, data=array, **(filters if array.size > 1024 else {}))


def _write_npz(contents: _Contents, path: Path) -> None:
    with ExitStack() as files:
        archive = files.enter_context(zipfile.ZipFile(path, "w"))
        # A zip takes one member at a time, so the columns wait on disk.
        spools = {}
        for name, dtype in contents.types.items():
            spools[name] = files.enter_context(tempfile.TemporaryFile(dir=path.parent))
            shape = (contents.count,)
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(spools[name], header)
        for name, array in contents.arrays(lambda name, values: values.tofile(spools[name])):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        for name, spool in spools.items():
            with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                spool.seek(0)
                shutil.copyfileobj(spool, member, 1 << 20)
