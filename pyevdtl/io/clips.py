"""The folder layout that `simulate` and `tracker prepare` write: the Event Camera Dataset's."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from pyevdtl._optional import require
from pyevdtl.io.output import seconds_text
from pyevdtl.io.source import Array

EVENTS = "events.h5"
CALIBRATION = "calib.txt"
POSES = "groundtruth.txt"
TRACKS = "tracks.gt.txt"
LABELS, DEPTH = "labels", "depth"
SURFACES = "time_surfaces_v2_5"


def has_stored_surfaces(path: Path) -> bool:
    """Whether this is a clip of the tracker's authors, with input tensors in place of events."""
    return any(path.glob(f"events/*/{SURFACES}")) and (path / "images_corrected").is_dir()


def frame_name(index: int) -> str:
    return f"frame_{index:08d}.png"


def write_png(path: Path, image: Array) -> None:
    require("PIL.Image", extra="io").fromarray(image).save(path, compress_level=1)


def write_frames(folder: Path, frames: Iterable[tuple[int, int, Array]]) -> None:
    """Write `images/` and `images.txt` from (index, microseconds, uint8 image)."""
    (folder / "images").mkdir()
    with (folder / "images.txt").open("w") as listing:
        for index, t, image in frames:
            write_png(folder / "images" / frame_name(index), image)
            print(seconds_text(t), f"images/{frame_name(index)}", file=listing)
