"""MVSEC's driving sequences: depth from their ground truth, and labels from a teacher."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from pyevdtl.dtl.data import recordings
from pyevdtl.dtl.data.items import Item, Splits, Wanted, last_fifth
from pyevdtl.dtl.data.streams import Stream, nearest_frames
from pyevdtl.io import Recording
from pyevdtl.io.columns import microseconds
from pyevdtl.io.source import Array

_TRAIN = "outdoor_day2"
_DEPTH = "davis/left/depth_image_raw"
_FRAME_WITHIN = 25_000


def _files(root: Path) -> list[Path]:
    pattern = "*door_*_data.hdf5"
    return [root] * root.match(pattern) or sorted([*root.glob(pattern), *root.glob(f"*/{pattern}")])


def fits(root: Path) -> bool:
    return bool(_files(root))


def read(root: Path, wanted: Wanted) -> Splits:
    train, test = list[Item](), list[Item]()
    for path in _files(root):
        own = _with_depth(path) if wanted.depth and not wanted.labels else None
        items = recordings.items_of(path, wanted, path == root) if own is None else own
        (train if path.name.startswith(_TRAIN) else test).extend(items)
    return Splits(train, test) if train and test else last_fifth(train or test)


def _with_depth(path: Path) -> list[Item]:
    truth = path.with_name(path.name.replace("_data.", "_gt."))
    try:
        with h5py.File(truth) as file:
            times = microseconds(file[f"{_DEPTH}_ts"][()], "s")
    except (OSError, KeyError) as error:
        raise ValueError(f"{truth}: the depth is missing or unreadable") from error
    stream = Stream(Recording(path))
    stream.check_clock(times, "depth maps")
    names = [f"depth_{number:08d}" for number in range(len(times))]
    frames = nearest_frames(stream.recording, times, _FRAME_WITHIN)
    targets = [partial(_depth, truth, number) for number in range(len(times))]
    return stream.items(path.stem, names, times, frames, targets)


def _depth(path: Path, number: int) -> Array:
    with h5py.File(path) as file:
        return np.asarray(file[_DEPTH][number], np.float32)
