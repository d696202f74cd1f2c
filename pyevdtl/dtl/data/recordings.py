"""A user's recordings with frames, and simulated ones."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path

from pyevdtl.dtl.data.items import Item, Splits, Wanted, last_fifth, require_pairs, targets_in
from pyevdtl.dtl.data.streams import Stream, frame_loaders
from pyevdtl.io import Recording, clips
from pyevdtl.io.formats.folder import events_file, files_in, frames_in
from pyevdtl.io.source import FormatError

_WITH_FRAMES = (".aedat4", ".aedat", ".h5", ".hdf5", ".npz", ".bag")


def read(root: Path, wanted: Wanted) -> Splits:
    train, test = (files_in(root).get(name) for name in ("train", "test"))
    if train and test:
        return Splits(_all_items(train, wanted, "train/"), _all_items(test, wanted, "test/"))
    return last_fifth(_all_items(root, wanted))


def _all_items(root: Path, wanted: Wanted, part: str = "") -> list[Item]:
    paths = [root]
    if root.is_dir() and not _is_recording(root):
        entries = files_in(root).values()
        paths = [p for p in entries if p.suffix.lower() in _WITH_FRAMES or _is_recording(p)]
    if not paths:
        raise ValueError(f"{root} is no recording or known data set, and holds none")
    for name, count in Counter(map(_name, paths)).most_common(1):
        if count > 1:
            raise ValueError(f"{root} has {count} recordings named {name}; keep one")
    alone = len(paths) == 1 and not part
    return [item for path in paths for item in items_of(path, wanted, alone, part)]


def _name(path: Path) -> str:
    return Path(os.path.abspath(path)).name if path.is_dir() else path.stem


def _is_recording(path: Path) -> bool:
    """A folder with one file of another name, and no list of frames, is a collection of one."""
    try:
        own = events_file(path)
    except FormatError:
        return False
    return own.stem.lower() == "events" or frames_in(path) is not None


def items_of(path: Path, wanted: Wanted, alone: bool, part: str = "") -> list[Item]:
    """One for each frame, which is paired with the target of its name, if there is one."""
    recording = Recording(path, time_unit=wanted.time_unit)
    frames, sequence = recording.frames, part + _name(path)
    if not len(frames):
        raise ValueError(f"{path}: the recording has no frames")
    names = [p.stem for p in frames.paths] or [
        Path(clips.frame_name(n)).stem for n in range(len(frames))
    ]
    folder = path / (clips.DEPTH if wanted.depth else clips.LABELS)
    if wanted.labels is not None:
        folder = wanted.labels / sequence
        folder = wanted.labels if alone and not folder.is_dir() else folder
    targets = targets_in(folder, wanted)
    require_pairs(targets, names, folder, f"frame (they are named like {names[0]})")
    stream = Stream(recording)
    stream.check_clock(frames.times, "frames")
    paired = [targets.get(name) for name in names]
    return stream.items(sequence, names, frames.times, frame_loaders(recording), paired)
