"""A recording with what tracking needs beside it, in any of the data sets' layouts."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.events import Events
from pyevdtl.geometry.calibration import Calibration
from pyevdtl.geometry.corners import grey
from pyevdtl.geometry.poses import Poses
from pyevdtl.io import Frames, Recording, clips
from pyevdtl.io.calibrations import read_calibration, read_pair
from pyevdtl.io.formats.folder import files_in, frames_in
from pyevdtl.io.poses import read_poses
from pyevdtl.io.source import Array
from pyevdtl.io.tables import naming, read_text
from pyevdtl.io.tracks import Track, Tracks, read_tracks
from pyevdtl.ops import rectify
from pyevdtl.tracker.multiflow import tracks_from_flow

FACTS = "clip.json"

_POSE_FILES = ("colmap/stamped_groundtruth.txt", "stamped_groundtruth.txt", clips.POSES)
_SAME_TIME = 2000


class Clip:
    """Any recording; a raw EC, EDS or Multiflow sequence; or a clip that the authors prepared.

    Args:
        calibration, poses: in place of those in the folder.
        mirror_frames: flip the frames left to right, for EDS frames that still need it.
    """

    def __init__(
        self,
        source: Recording | str | os.PathLike[str],
        calibration: Calibration | None = None,
        poses: Path | None = None,
        mirror_frames: bool = False,
    ) -> None:
        self.path = source.path if isinstance(source, Recording) else Path(source).absolute()
        self.name = Path(os.path.normpath(self.path)).name
        self._given, self._poses, self._mirrors = calibration, poses, mirror_frames
        self.recording: Recording | None = None
        """None where the authors' input tensors stand in for the events."""
        if isinstance(source, Recording):
            self.recording = source
        elif not clips.has_stored_surfaces(self.path):
            self.recording = Recording(source)
        facts = _read_facts(file) if (file := self.file(FACTS)) else {}
        self.is_eds = self.file("images_timestamps.txt") is not None
        self.period: int = facts.get("period", 5000 if self.is_eds else 10_000)
        self.sequence: str = facts.get("sequence", self.name)

    def file(self, name: str) -> Path | None:
        relative = Path(name)
        return files_in(self.path / relative.parent).get(relative.name)

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        events = [] if self.recording is None else [self.recording.events_path]
        lists = "images.txt", "images.csv", "images_timestamps.txt", "imu.txt", FACTS
        beside = map(self.file, (*lists, *_POSE_FILES, clips.CALIBRATION, clips.TRACKS))
        return [*events, *self.frames.paths, *filter(None, [*beside, self._poses])]

    @cached_property
    def frames(self) -> Frames:
        if self.recording is not None:
            return self.recording.frames
        with naming(self.path):
            return frames_in(self.path) or Frames()

    @cached_property
    def frame_indices(self) -> Array:
        """Each frame's number in the raw sequence, which a prepared clip keeps in its names."""
        names = [re.fullmatch(r"frame_(\d+)", path.stem) for path in self.frames.paths]
        numbers = [int(name[1]) for name in names if name]
        return np.array(numbers if len(numbers) == len(self.frames) else range(len(self.frames)))

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.recording.size if self.recording else self.frames[0].image.shape[:2]

    @cached_property
    def cameras(self) -> tuple[Calibration | None, Calibration | None]:
        """The events' calibration and the frames'."""
        camera = self._given
        if camera is None and (text := self.file(clips.CALIBRATION)):
            camera = read_calibration(text)
            # The authors' clips are undistorted, but keep the raw file.
            camera = camera if self.recording else replace(camera, distortion=())
        if camera is None and self.is_eds and self.recording is not None:
            folders = self.path, self.path.resolve().parent
            if pair := next(filter(None, (files_in(f).get("calib.yaml") for f in folders)), None):
                return read_pair(pair)
            raise ValueError(f"{self.path}: an EDS sequence needs calib.yaml in or beside it")
        return camera, camera

    @property
    def matrix(self) -> Array:
        """Of the undistorted view."""
        if self.cameras[0] is None:
            raise ValueError(f"{self.path}: there is no calibration, such as calib.txt")
        return self.cameras[0].view

    @property
    def has_poses(self) -> bool:
        return self._poses is not None or any(map(self.file, _POSE_FILES))

    @cached_property
    def poses(self) -> Poses:
        path = self._poses or next(filter(None, map(self.file, _POSE_FILES)), None)
        if path is None:
            raise ValueError(f"{self.path}: there are no poses, such as groundtruth.txt")
        return read_poses(path)

    @cached_property
    def posed_frames(self) -> Array:
        """The places in `frames` of those within the poses' range."""
        self.require_frames()
        times, poses = self.frames.times, self.poses
        if not poses.covers(times).any():
            raise ValueError(
                f"{self.path}: the poses, from {poses.times[0] / 1e6:.3f} to "
                f"{poses.times[-1] / 1e6:.3f} s, do not overlap the frames, from "
                f"{times.min() / 1e6:.3f} to {times.max() / 1e6:.3f} s"
            )
        return np.flatnonzero(poses.covers(times))

    @property
    def has_truth(self) -> bool:
        return bool(self.file(clips.TRACKS) or self.file("flow"))

    @cached_property
    def truth(self) -> Tracks:
        """In raw pixels."""
        if path := self.file(clips.TRACKS):
            return read_tracks(path)
        if folder := self.file("flow"):
            return tracks_from_flow(folder, self.raw_frame(0), int(self.frames.times[0]))
        raise ValueError(f"{self.path}: there is no {clips.TRACKS}; `tracker truth` can make one")

    @cached_property
    def undistorted_truth(self) -> Tracks:
        if (camera := self.cameras[0]) is None or camera.is_ideal:
            return self.truth
        return {i: Track(t, camera.undistort_points(xy)) for i, (t, xy) in self.truth.items()}

    def require_frames(self) -> None:
        if not len(self.frames):
            raise ValueError(f"{self.path}: there is no frame to start from")

    def frame_at(self, time: int) -> int:
        self.require_frames()
        nearest = int(abs(self.frames.times - time).argmin())
        if abs(self.frames.times[nearest] - time) > _SAME_TIME:
            raise ValueError(
                f"{self.path}: there is no frame at {time / 1e6:.6f} s; the nearest is at "
                f"{self.frames.times[nearest] / 1e6:.6f} s"
            )
        return nearest

    def raw_frame(self, place: int) -> Array:
        self.require_frames()
        image = grey(self.frames[place].image)
        return image[:, ::-1].copy() if self._mirrors else image

    def frame(self, place: int) -> Array:
        """Grey and undistorted."""
        camera, image = self.cameras[1], self.raw_frame(place)
        return image if camera is None or camera.is_ideal else camera.undistort_image(image)

    def undistort(self, events: Events) -> Events:
        camera = self.cameras[0]
        return events if camera is None or camera.is_ideal else rectify(events, camera, True)

    def events(self) -> Recording:
        if self.recording is None:
            raise ValueError(f"{self.path}: the authors' prepared clips hold no events")
        return self.recording

    def stored_surfaces(self, period: int) -> Iterator[Array]:
        """The authors' (10, H, W) tensors, from the first frame until just before the last."""
        h5py = require("h5py", extra="io")
        require("hdf5plugin", extra="io")
        folder = self.path / "events" / f"{period / 1e6:.4f}" / clips.SURFACES
        files = {int(p.stem): p for p in files_in(folder).values() if p.stem.isdecimal()}
        for end in range(period, int(self.frames.times[-1] - self.frames.times[0]), period):
            if end not in files:
                raise ValueError(f"{folder}: there is no {end:07d}.h5")
            with naming(files[end]), h5py.File(files[end]) as file:
                if getattr(file.get("time_surface"), "shape", None) != (*self.size, 10):
                    raise ValueError(f"there is no time_surface of shape {(*self.size, 10)}")
                yield np.moveaxis(file["time_surface"][()], -1, 0).astype(np.float32)


def find_clips(path: str | os.PathLike[str]) -> list[Path]:
    """`path` if it is a recording, else the recordings with frames in it, up to two levels down."""
    path = Path(path)
    path.stat()  # names a missing one
    found = list(_clips_under(path, depth=2)) if path.is_dir() else [path]
    if not found:
        raise ValueError(
            f"{path}: found no recording with frames, such as a folder with images.txt"
        )
    return found


def _read_facts(path: Path) -> dict[str, Any]:
    with naming(path):
        facts = json.loads(read_text(path))
        if not isinstance(facts, dict) or not isinstance(facts.get("sequence", ""), str):
            raise ValueError('expected an object such as {"period": 5000, "sequence": "name"}')
        period = facts.get("period", 1)
        if type(period) is not int or period < 1:
            raise ValueError(f"the period must be whole microseconds, got {period!r}")
    return facts


def _clips_under(folder: Path, depth: int) -> Iterator[Path]:
    files = files_in(folder)
    if files.keys() & {"images.txt", "images.csv", "images_timestamps.txt", "flow"}:
        yield folder
    elif depth:
        for child in filter(Path.is_dir, files.values()):
            yield from _clips_under(child, depth - 1)
