"""DSEC-Semantic, in each of the layouts in which it circulates."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pyevdtl.dtl.data.items import (
    Item,
    Splits,
    Wanted,
    by_stem,
    last_fifth,
    load_frame,
    targets_in,
)
from pyevdtl.dtl.data.streams import Stream
from pyevdtl.io import Recording
from pyevdtl.io.formats.folder import read_times

_TEST = ("zurich_city_13_a", "zurich_city_14_c", "zurich_city_15_a")
_MAP = "events/left/rectify_map.h5"
_HIDDEN_ROWS = 40
_LABELS = ("{}", "semantic/left/{}/data", "semantic/{}/data", "semantic/left/{}", "semantic/left")
_TIMES = ("*_semantic_timestamps.txt", "semantic/timestamps.txt", "semantic/left/timestamps.txt")


def _sequences(root: Path) -> list[Path]:
    return sorted(path.parents[2] for depth in range(3) for path in root.glob("*/" * depth + _MAP))


def fits(root: Path) -> bool:
    return bool(_sequences(root))


def read(root: Path, wanted: Wanted) -> Splits:
    train, test = list[Item](), list[Item]()
    for folder in _sequences(root):
        if times := [path for pattern in _TIMES for path in folder.glob(pattern)]:
            (test if folder.name in _TEST else train).extend(_items(folder, times[0], wanted))
    if not train + test:
        raise ValueError(f"{root}: no sequence has the timestamps of its labels")
    return Splits(train, test) if train and test else last_fifth(train or test)


def _items(folder: Path, listing: Path, wanted: Wanted) -> list[Item]:
    places = [
        folder / place.format("19classes" if wanted.classes == 19 else "11classes")
        for place in _LABELS
    ]
    places = [wanted.labels / folder.name] if wanted.labels else places
    targets = next(filter(None, (targets_in(place, wanted) for place in places)), {})
    times, images = read_times(listing, "us"), by_stem(folder / "images/left/ev_inf", ".png")
    for count, kind in ((len(targets), "labels"), (len(images) or len(times), "aligned frames")):
        if count != len(times):
            raise ValueError(f"{folder}: {len(times):,} timestamps, but {count:,} {kind}")
    with h5py.File(folder / _MAP) as file:
        table = np.asarray(file["rectify_map"], np.float32)
    (height, width), rows = table.shape[:2], len(table) - _HIDDEN_ROWS
    stream = Stream(Recording(folder / "events/left/events.h5", (height, width)), table, rows)
    stream.check_clock(times, "labels")
    frames: list[Any] = [partial(load_frame, path, rows) for path in images.values()]
    frames = frames or [None] * len(times)
    return stream.items(folder.name, list(targets), times, frames, list(targets.values()))
