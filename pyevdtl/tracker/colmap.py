"""Poses to and from COLMAP's text models, and their refinement by bundle adjustment."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from pyevdtl._optional import require
from pyevdtl.geometry.corners import as_bytes
from pyevdtl.geometry.poses import Poses
from pyevdtl.io import clips
from pyevdtl.io.output import whole_folder
from pyevdtl.io.tables import naming, read_text
from pyevdtl.tracker.clip import Clip

_LEAST_POINTS = 20


def export_model(clip: Clip, out: Path, renumber: bool = False) -> int:
    """Write a model of the frames that have poses, with those frames undistorted in `images/`.

    An image's id is its frame's index plus 1, unless they are renumbered. Returns their count.
    """
    pillow = require("PIL.Image", extra="io")
    places, (height, width) = clip.posed_frames, clip.size
    to_camera = np.linalg.inv(clip.poses.at(clip.frames.times[places]))
    with whole_folder(out) as folder, (folder / "images.txt").open("w") as listing:
        camera = " ".join(map(str, _parameters(clip)))
        (folder / "cameras.txt").write_text(f"1 PINHOLE {width} {height} {camera}\n")
        (folder / "points3D.txt").touch()
        (folder / "images").mkdir()
        for order, (place, matrix) in enumerate(zip(places, to_camera, strict=True)):
            index = clip.frame_indices[place]
            x, y, z, w = Rotation.from_matrix(matrix[:3, :3]).as_quat()
            name = clips.frame_name(index)
            number = 1 + (order if renumber else index)
            print(number, w, x, y, z, *matrix[:3, 3], 1, name, end="\n\n", file=listing)
            pillow.fromarray(as_bytes(clip.frame(place))).save(folder / "images" / name)
    return len(places)


def import_model(clip: Clip, model: Path) -> Poses:
    """One pose for each image of a text model. The number in an image's name is its frame's."""
    path = model / "images.txt" if model.is_dir() else model
    if not path.exists() and (model / "images.bin").exists():
        raise ValueError(f"{model}: the model is binary; export it as text from COLMAP")
    clip.require_frames()
    times = dict(zip(clip.frame_indices.tolist(), clip.frames.times.tolist(), strict=True))
    found = {}
    with naming(path):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            cells = line.split(maxsplit=9)
            # Lines of points hold nothing but numbers.
            if line.lstrip().startswith("#") or not re.search(r"\.[a-df-z]\w*\s*$", line, re.I):
                continue
            digits = re.findall(r"\d+", Path(cells[-1].strip()).stem)
            if len(cells) != 10 or not digits or int(digits[-1]) not in times:
                raise ValueError(f"line {number} does not name a frame of {clip.name}")
            with naming(f"line {number}"):
                w, x, y, z, *translation = np.asarray_chkfinite(cells[1:8], float)
            matrix = np.eye(4)
            matrix[:3, :3], matrix[:3, 3] = (
                Rotation.from_quat([x, y, z, w]).as_matrix(),
                translation,
            )
            found[times[int(digits[-1])]] = np.linalg.inv(matrix)
        if len(found) < 2:
            raise ValueError("the model has fewer than two images")
    return Poses.from_matrices(sorted(found), np.array([found[t] for t in sorted(found)]))


def refine_poses(clip: Clip) -> Poses:
    """Match the frames, triangulate with the known poses, then adjust only poses and points."""
    colmap = require("pycolmap", extra="colmap")
    colmap.logging.minloglevel = int(colmap.logging.ERROR)
    colmap.set_random_seed(0)
    with tempfile.TemporaryDirectory() as name:
        known, database, result = (Path(name) / part for part in ("known", "matches.db", "result"))
        # The database numbers the images from 1 in order, and the model must agree with it.
        export_model(clip, known, renumber=True)
        camera = {"camera_model": "PINHOLE", "camera_params": ",".join(map(str, _parameters(clip)))}
        colmap.Database.open(database).close()
        colmap.import_images(database, known / "images", colmap.CameraMode.SINGLE, options=camera)
        colmap.extract_features(database, known / "images")
        # Exhaustive matching would take time in the square of the frames.
        colmap.match_sequential(database)
        result.mkdir()
        model = colmap.triangulate_points(
            colmap.Reconstruction(known), database, known / "images", result
        )
        if model.num_points3D() < _LEAST_POINTS:
            raise ValueError(
                f"{clip.path}: COLMAP triangulated only {model.num_points3D()} points; the camera "
                "must move, and the poses must be roughly right"
            )
        options = colmap.BundleAdjustmentOptions(
            refine_focal_length=False, refine_extra_params=False, print_summary=False
        )
        colmap.bundle_adjustment(model, options)
        model.write_text(result)
        return import_model(clip, result)


def _parameters(clip: Clip) -> list[float]:
    """COLMAP puts the first pixel's centre at (0.5, 0.5)."""
    return (clip.matrix[[0, 1, 0, 1], [0, 1, 2, 2]] + [0, 0, 0.5, 0.5]).tolist()
