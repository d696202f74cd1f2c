"""HDF5: our own layout, DSEC, MVSEC, Prophesee's, and any other with x, y, t and p columns."""

from __future__ import annotations

import posixpath
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.io import columns
from pyevdtl.io.arrays import Arrays, ArraySource
from pyevdtl.io.formats.chunks import fast_rows, filters_of
from pyevdtl.io.sensors import Frames, imu_samples, trigger_edges
from pyevdtl.io.source import BLOCK, Array, Block, FormatError, Options

_BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, 32000}
_ECF = 0x8ECF
_CHUNK_CACHE = 16 << 20  # other writers' chunks can be much longer than our blocks


class _Datasets(Mapping[str, Any]):
    """A file's datasets by path, each opened once so that its chunk cache survives."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self._opened: dict[str, Any] = {}
        self._absent: set[str] = set()
        self.attributes: dict[str, Any] | None = None

    def __getitem__(self, name: str) -> Any:
        if name in self._absent:
            raise KeyError(name)
        if name not in self._opened:
            dataset = self.file.get(name) if name else None
            if not hasattr(dataset, "shape"):
                self._absent.add(name)
                raise KeyError(name)
            self._opened[name] = dataset
            filters = set(filters_of(dataset))
            if _ECF in filters:
                raise FormatError(
                    "Prophesee's ECF compression is not supported; read the RAW recording, or "
                    "convert the file to DAT with Metavision's metavision_file_to_dat"
                )
            if filters - _BUILT_IN_FILTERS:
                require("hdf5plugin", extra="io")
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        names: list[str] = []
        self.file.visit(names.append)
        return (name for name in names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Hdf5(ArraySource):
    format = "HDF5"

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self.camera = posixpath.dirname(self.places["t"][0])

    @contextmanager
    def open(self, seeking: bool = False) -> Iterator[Arrays]:
        h5py = require("h5py", extra="io")
        try:
            with h5py.File(self.path, "r", rdcc_nbytes=_CHUNK_CACHE) as file:
                yield _Datasets(file)
        except (OSError, KeyError, RuntimeError, TypeError) as error:
            if getattr(error, "errno", None):
                raise
            raise FormatError(f"the HDF5 file is truncated or damaged: {error}") from error

    def readers(self, arrays: Any, verify: bool = True) -> Arrays:
        datasets, file = super().readers(arrays), arrays.file
        if file.driver != "sec2" or file.userblock_size:
            return datasets
        descriptor = file.id.get_vfd_handle()
        return {name: fast_rows(dataset, descriptor, verify) for name, dataset in datasets.items()}

    def shares(self, reader: Any) -> list[range]:
        # One chunk needs no joining, but a few short ones are not worth a call each.
        chunk = reader.chunks[0] if reader.chunks else 2 * BLOCK
        step = chunk if chunk >= BLOCK // 4 else BLOCK // chunk * chunk
        return [range(start, start + 1, step) for start in range(0, self.count, step)]

    def rereader(self) -> Generator[Block | None, slice, None]:
        with self.open() as arrays:
            fast = self.readers(arrays, verify=False)
            rows = yield None
            while True:
                x, y, t, p = self._rows(fast, rows.start, rows.stop)
                rows = yield Block(x, y, self._times(t), p)

    def members(self, arrays: Any, group: str) -> list[str]:
        names = (posixpath.join(group, name) for name in arrays.file.get(group or "/", ()))
        return [name for name in names if name in arrays]

    def known_order(self, table: str) -> dict[str, int]:
        return {"x": 0, "y": 1, "t": 2, "p": 3} if _is_mvsec(table) else {}

    def _attributes(self, arrays: Any) -> dict[str, Any]:
        """Those of the file and the times' group, overridden by those of the times."""
        if arrays.attributes is None:
            times = arrays[self.places["t"][0]]
            owners = arrays.file, times.parent, times
            arrays.attributes = {k.lower(): v for owner in owners for k, v in owner.attrs.items()}
        return arrays.attributes

    def stated_unit(self, arrays: Arrays) -> str | None:
        attributes, times = self._attributes(arrays), arrays[self.places["t"][0]]
        stated = attributes.get("time_unit", times.attrs.get("unit", times.attrs.get("units")))
        if stated is not None:
            if unit := columns.unit_in(_text(stated)):
                return unit
            raise FormatError(f"the time unit {_text(stated)!r} is unknown; {columns.ASK_FOR_UNIT}")
        # event_utils, which marks its files with this attribute, stores seconds as MVSEC does.
        known = _is_mvsec(self.places["t"][0]) or "sensor_resolution" in attributes
        return "s" if known and times.dtype.kind == "f" else super().stated_unit(arrays)

    def stated_size(self, arrays: Arrays) -> tuple[int, int] | None:
        attributes = self._attributes(arrays)
        width, _, height = _text(attributes.get("geometry", "")).partition("x")
        if width.isdecimal() and height.isdecimal():
            return int(height), int(width)
        if "height" in attributes and "width" in attributes:
            return int(np.squeeze(attributes["height"])), int(np.squeeze(attributes["width"]))
        if np.size(sides := attributes.get("sensor_resolution", ())) >= 2:
            return int(sides[0]), int(sides[1])
        if _is_mvsec(self.places["t"][0]):
            images = arrays.get(self.places["t"][0].replace("events", "image_raw"))
            self.size_source = "camera" if images is None else "frames"
            return (260, 346) if images is None else images.shape[1:3]
        return super().stated_size(arrays)

    def _mvsec_times(self, sensor: str) -> Array | None:
        with self.open() as arrays:
            name = f"{self.camera}/{sensor}_ts"
            return columns.microseconds(arrays[name][()], "s") if name in arrays else None

    def frames(self) -> Frames:
        if (times := self._mvsec_times("image_raw")) is None:
            return super().frames()
        name = f"{self.camera}/image_raw"
        return Frames(times, [partial(self.load, name, i) for i in range(len(times))])

    def imu(self) -> Array:
        if (times := self._mvsec_times("imu")) is None:
            return super().imu()
        values = self.load(f"{self.camera}/imu")
        return imu_samples(times, values[:, :3], values[:, 3:6])

    def triggers(self) -> Array:
        with self.open() as arrays:
            if "EXT_TRIGGER/events" not in arrays:
                return super().triggers()
            rows = arrays["EXT_TRIGGER/events"][()]
            return trigger_edges(rows["t"], rows["id"], rows["p"])


def _is_mvsec(table: str) -> bool:
    return table in ("davis/left/events", "davis/right/events")


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
