"""From a raw sequence to an undistorted, indexed clip."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyevdtl.events import Events
from pyevdtl.geometry.corners import as_bytes
from pyevdtl.io import clips
from pyevdtl.io.calibrations import write_calibration
from pyevdtl.io.output import whole_folder
from pyevdtl.io.poses import write_poses
from pyevdtl.io.source import Array
from pyevdtl.io.tracks import write_tracks
from pyevdtl.io.writing import write_events
from pyevdtl.tracker.clip import FACTS, Clip

# The paper's nine, by sequence. The EC clips' names include their last frame; EDS's do not.
TEST_CLIPS = {
    "shapes_translation": ("shapes_translation_8_88", range(8, 89)),
    "shapes_rotation": ("shapes_rotation_165_245", range(165, 246)),
    "shapes_6dof": ("shapes_6dof_485_565", range(485, 566)),
    "boxes_translation": ("boxes_translation_330_410", range(330, 411)),
    "boxes_rotation": ("boxes_rotation_198_278", range(198, 279)),
    "peanuts_light": ("peanuts_light_160_386", range(160, 386)),
    "rocket_earth_light": ("rocket_earth_light_338_438", range(338, 438)),
    "ziggy_in_the_arena": ("ziggy_in_the_arena_1350_1650", range(1350, 1650)),
    "peanuts_running": ("peanuts_running_2360_2460", range(2360, 2460)),
}

_MARGIN = 100_000  # of events, around a range of frames


class Prepared(NamedTuple):
    frames: int
    skipped: int
    """Frames outside the poses' range."""


def test_clip_of(clip: Clip) -> tuple[str, range] | None:
    """EDS's downloads put a number in front of each name."""
    return TEST_CLIPS.get(clip.sequence.lower().lstrip("0123456789_"))


def prepare(clip: Clip, out: Path, indices: range | None = None) -> Prepared:
    """Write the frames with these indices, or all, and the events, poses and tracks with them."""
    if out.resolve().is_relative_to(clip.path.resolve()):
        raise ValueError(f"{out} is inside the input, which is never changed")
    clip.require_frames()
    numbers, times = clip.frame_indices, clip.frames.times
    wanted = np.arange(len(numbers))
    if indices is not None:
        wanted = np.flatnonzero((numbers >= indices.start) & (numbers < indices.stop))
        if not 0 < len(wanted) == len(indices):
            raise ValueError(
                f"{clip.path}: it has frames {numbers.min()} to {numbers.max()}, not all of "
                f"{indices.start} to {indices.stop - 1}"
            )
    places = np.intersect1d(wanted, clip.posed_frames) if clip.has_poses else wanted
    if not len(places):
        raise ValueError(f"{clip.path}: the poses do not overlap those frames")
    pieces = map(clip.undistort, _events(clip, None if indices is None else times[places]))
    with whole_folder(out) as folder:
        frames = ((numbers[i], times[i], as_bytes(clip.frame(i))) for i in places)
        clips.write_frames(folder, frames)
        kind = next(clip.events().chunks(), None)
        coordinates = "int16" if kind is None else kind.x.dtype.name
        write_events(folder / clips.EVENTS, pieces, clip.size, coordinates)
        if clip.cameras[0] is not None:
            write_calibration(folder / clips.CALIBRATION, clip.matrix)
        if clip.has_poses:
            write_poses(folder / clips.POSES, clip.poses)
        if clip.has_truth and indices is None and clip.truth:
            write_tracks(folder / clips.TRACKS, clip.undistorted_truth)
        facts = {"format_version": 1, "sequence": clip.sequence, "period": clip.period}
        (folder / FACTS).write_text(json.dumps(facts, indent=2) + "\n")
    return Prepared(len(places), len(wanted) - len(places))


def _events(clip: Clip, times: Array | None) -> Iterator[Events]:
    recording = clip.events()
    if clip.file("flow") and times is None:  # Multiflow's are short, and stored out of order
        events = recording.read()
        yield events[np.argsort(events.t, kind="stable")]
    elif times is None:
        yield from recording.chunks()
    else:
        start, end = int(times.min()) - _MARGIN, int(times.max()) + _MARGIN
        yield from recording.windows(duration=_MARGIN, start=start, end=end)
