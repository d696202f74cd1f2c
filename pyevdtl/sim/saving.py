"""A scene as a recording on disk, with its ground truth."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl.geometry.corners import as_bytes, find_corners
from pyevdtl.io import clips
from pyevdtl.io.calibrations import write_calibration
from pyevdtl.io.output import whole_folder
from pyevdtl.io.poses import write_poses
from pyevdtl.io.tracks import Track, Tracks, write_tracks
from pyevdtl.io.writing import write_events
from pyevdtl.sim.camera import record
from pyevdtl.sim.drive import Drive
from pyevdtl.sim.layers import Layers
from pyevdtl.sim.room import Room

_TRUTH_PERIOD = 10_000
_POSE_PERIOD = 2500


def exact_tracks(scene: Layers, times: Any, count: int = 30) -> Tracks:
    """The corners of the frame at the first time, each until it is hidden or leaves the image."""
    corners = find_corners(scene.frame(times[0]), count, quality=0.05, spacing=12, block=5)
    positions, visible = scene.follow(corners, times)
    lengths = np.logical_and.accumulate(visible).sum(0)
    seconds = np.asarray(times) / 1e6
    found = [Track(seconds[:n], positions[:n, i]) for i, n in enumerate(lengths) if n >= 4]
    return dict(enumerate(found))


def save(
    scene: Layers | Drive,
    folder: str | os.PathLike[str],
    duration: int,
    frame_period: int = 50_000,
    **camera: Any,
) -> None:
    """Write events, frames and what is known: tracks, calibration, poses, depth and labels.

    `camera` holds keyword arguments of `frames_to_events`.
    """
    times = range(0, duration + 1, frame_period)
    photograph = scene.photograph if isinstance(scene, Drive) else scene.frame
    with whole_folder(Path(folder)) as out:
        write_events(out / clips.EVENTS, record(scene, duration, **camera), scene.size, "int16")
        clips.write_frames(out, ((i, t, as_bytes(photograph(t))) for i, t in enumerate(times)))
        facts = {"simulated": True, "scene": type(scene).__name__, "camera": camera}
        (out / "simulation.json").write_text(json.dumps(facts, indent=2) + "\n")
        if isinstance(scene, Layers):
            tracks = exact_tracks(scene, range(0, duration + 1, _TRUTH_PERIOD))
            write_tracks(out / clips.TRACKS, tracks)
        if isinstance(scene, Room):
            write_poses(
                out / clips.POSES, scene.poses([*range(0, duration, _POSE_PERIOD), duration])
            )
        if isinstance(scene, Room | Drive):
            write_calibration(out / clips.CALIBRATION, scene.calibration.matrix)
            (out / clips.DEPTH).mkdir()
            for index, t in enumerate(times):
                np.save(out / clips.DEPTH / Path(clips.frame_name(index)).stem, scene.depth(t))
        if isinstance(scene, Drive):
            (out / clips.LABELS).mkdir()
            for index, t in enumerate(times):
                clips.write_png(out / clips.LABELS / clips.frame_name(index), scene.labels(t))
