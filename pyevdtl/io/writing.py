"""Writes a recording in our HDF5 or npz layout, a block at a time."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.io import layout
from pyevdtl.io.output import whole_file
from pyevdtl.io.recording import Recording
from pyevdtl.io.source import BLOCK, Array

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
        if suffix == ".npz":
            _write_npz(recording, temporary)
        else:
            _write_hdf5(recording, temporary, compress)


def _types(recording: Recording) -> dict[str, np.dtype[Any]]:
    coordinates = recording.summary().coordinates
    return {"x": coordinates, "y": coordinates, "t": np.dtype("<i8"), "p": np.dtype("i1")}


def _contents(recording: Recording, append: Store) -> Iterator[tuple[str, Array]]:
    """Pass the event columns to `append`, then yield every other array with its name."""
    types, index, start = _types(recording), [], 0
    for events in recording.chunks(BLOCK):
        for name, dtype in types.items():
            append(name, getattr(events, name).astype(dtype, copy=False))
        index.append((start, start + len(events), events.t.min(), events.t.max()))
        start += len(events)
    if start != recording.summary().count:
        raise ValueError(f"{recording.path}: the file changed while it was read")
    yield layout.VERSION, np.array(layout.CURRENT_VERSION, np.int64)
    yield layout.INDEX, np.array(index, layout.INDEX_ROW)
    yield layout.SIZE, np.array(recording.size, np.int64)
    yield layout.SIZE_SOURCE, np.array(recording.size_source.encode())
    yield layout.IMU, recording.imu
    yield layout.TRIGGERS, recording.triggers
    yield layout.FRAME_TIMES, recording.frames.times
    yield layout.FRAME_EXPOSURES, recording.frames.exposures
    for number, frame in enumerate(recording.frames):
        yield layout.image_name(number), frame.image


def _write_hdf5(recording: Recording, path: Path, compress: bool) -> None:
    h5py = require("h5py", extra="io")
    count = recording.summary().count
    # Filters that every HDF5 library has built in. Either way, damage is detected on reading.
    filters = {"compression": 1, "shuffle": True} if compress else {"fletcher32": True}
    storage = {"chunks": (min(count, BLOCK),), **filters} if count else {}
    with h5py.File(path, "w") as file:
        datasets = {
            name: file.create_dataset(f"events/{name}", (count,), dtype, **storage)
            for name, dtype in _types(recording).items()
        }
        datasets["t"].attrs["unit"] = "us"
        written = dict.fromkeys(datasets, 0)

        def append(name: str, values: Array) -> None:
            datasets[name][written[name] : written[name] + len(values)] = values
            written[name] += len(values)

        for name, array in _contents(recording, append):
            file.create_dataset(name, data=array, **(filters if array.size > 1024 else {}))


def _write_npz(recording: Recording, path: Path) -> None:
    with ExitStack() as files:
        archive = files.enter_context(zipfile.ZipFile(path, "w"))
        # A zip takes one member at a time, so the columns wait on disk.
        spools = {}
        for name, dtype in _types(recording).items():
            spools[name] = files.enter_context(tempfile.TemporaryFile(dir=path.parent))
            shape = (recording.summary().count,)
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(spools[name], header)
        for name, array in _contents(recording, lambda name, values: values.tofile(spools[name])):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        for name, spool in spools.items():
            with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                spool.seek(0)
                shutil.copyfileobj(spool, member, 1 << 20)
