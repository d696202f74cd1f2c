"""A folder with an events file and, beside it, a list of frames."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.io import columns
from pyevdtl.io.frame_lists import IMAGE_SUFFIX, read_frame_list
from pyevdtl.io.sensors import Frames, imu_samples
from pyevdtl.io.source import Array, Block, FormatError, Options, Source, Span
from pyevdtl.io.tables import Numbers, naming

_EVENT_SUFFIXES = {".txt", ".csv", ".tsv", ".npy", ".npz", ".bin"}
_ONLY_EVENT_SUFFIXES = {".h5", ".hdf5", ".raw", ".dat", ".aedat", ".aedat4"}
_BAG_SUFFIXES = {".bag", ".db3", ".mcap"}
_IMU_COLUMNS = ("t", "ax", "ay", "az", "gx", "gy", "gz")
_LINEAR = "(field|imu)?(a|(lin|linear)?acc[a-z]*|arss)"
_ANGULAR = "(field|imu)?(g|w|omega|(gyr|ang)[a-z]*|wrss)"
_IMU_NAMES = {
    "t": "t",
    **{f"a{axis}": f"{_LINEAR}{axis}|{axis}{_LINEAR}" for axis in "xyz"},
    **{f"g{axis}": f"{_ANGULAR}{axis}|{axis}{_ANGULAR}" for axis in "xyz"},
}
# Each list's unit, unless its header gives another.
_LISTS = {"images.txt": "s", "images.csv": "s", "images_timestamps.txt": "us"}


def files_in(folder: Path) -> dict[str, Path]:
    """What is not hidden, by its name in lower case."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return {path.name.lower(): path for path in entries if not path.name.startswith(".")}


def numerical_order(name: str) -> str:
    """A sorting key by which frame 9 comes before frame 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)


def events_file(folder: Path) -> Path:
    files = files_in(folder)
    nested = [*files_in(folder / "events").values(), *files_in(folder / "events" / "left").values()]
    found = [
        path
        for path in (*files.values(), *nested)
        if path.stem.lower() == "events"
        and path.suffix.lower() in _EVENT_SUFFIXES | _ONLY_EVENT_SUFFIXES | _BAG_SUFFIXES
    ]
    # A bag often lies beside the faster file that was exported from it.
    for suffixes in (_ONLY_EVENT_SUFFIXES, _BAG_SUFFIXES):
        found = found or [path for path in files.values() if path.suffix.lower() in suffixes]
    found = [path for path in found if path.is_file()]
    if not found:
        raise FormatError("the folder has no events file, such as events.txt or events.h5")
    if len(found) > 1:
        names = columns.listing([path.name for path in found])
        raise FormatError(f"the folder has several events files: {names}; open one, or keep one")
    return found[0]


class Folder(Source):
    def __init__(self, path: Path, events: Source) -> None:
        super().__init__(events.path, Options())
        self.folder = path
        self.events, self.fractional = events, events.fractional
        self.format = f"folder with {events.path.name} ({events.format})"
        self.size, self.size_source = events.size, events.size_source
        self._frames = frames_in(path)
        if self._frames and (self.size is None or self.size_source == "inferred"):
            height, width = self._frames[0].image.shape[:2]
            self.size, self.size_source = (height, width), "frames"

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        return self.events.blocks(mark)

    def whole(self) -> Block | None:
        return self.events.whole()

    def spans(self) -> Iterator[Span]:
        return self.events.spans()

    def rereader(self) -> Generator[Block | None, slice, None] | None:
        return self.events.rereader()

    def frames(self) -> Frames:
        return self.events.frames() if self._frames is None else self._frames

    def triggers(self) -> Array:
        return self.events.triggers()

    def imu(self) -> Array:
        path = files_in(self.folder).get("imu.txt")
        if path is None:
            return self.events.imu()
        with naming(path.name):
            table = Numbers(path, _IMU_NAMES, _IMU_COLUMNS)
            t, axes = table.microseconds(), np.stack(table.read(*_IMU_COLUMNS[1:]), 1)
        return imu_samples(t, axes[:, :3], axes[:, 3:])


def frames_in(folder: Path) -> Frames | None:
    """The frames that the folder lists, or None if it has no list."""
    files = files_in(folder)
    path = next((files[name] for name in _LISTS if name in files), None)
    if path is None:
        return _named_by_time(folder)
    with naming(path.name):
        times, names = read_frame_list(path, _LISTS[path.name.lower()])
        images = [folder / name for name in names] or _images_in_order(folder, len(times))
    return _frames(times, images)


def read_times(path: Path, unit: str) -> Array:
    """Microseconds from a list with a time on each line, in `unit` unless its header differs."""
    with naming(path):
        return read_frame_list(path, unit)[0]


def _named_by_time(folder: Path) -> Frames | None:
    """Multiflow's frames, whose names are microseconds."""
    images = [path for path in files_in(folder / "images").values() if path.stem.isdecimal()]
    if not (images and (folder / "flow").is_dir()):
        return None
    images.sort(key=lambda path: int(path.stem))
    return _frames([int(path.stem) for path in images], images)


def _frames(times: Any, images: list[Path]) -> Frames:
    return Frames(times, [partial(load_image, image) for image in images], paths=images)


def _images_in_order(folder: Path, count: int) -> list[Path]:
    files = files_in(folder / "images") or files_in(folder / "images_corrected")
    names = [name for name in files if re.search(f"{IMAGE_SUFFIX}$", name)]
    if len(names) != count:
        raise FormatError(f"it lists {count} times, but the images folder has {len(names)} images")
    names.sort(key=numerical_order)
    return [files[name] for name in names]


def load_image(path: Path) -> Array:
    pillow = require("PIL.Image", extra="io")
    try:
        with pillow.open(path) as image:
            plain = image.mode in ("L", "I;16", "I", "F", "RGB", "RGBA")
            return np.array(image if plain else image.convert("RGB"))
    except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FormatError(f"cannot read the frame {path}: {reason}") from error
