"""Multiflow's ground truth: tracks from its files of displacement since the first frame."""

from pathlib import Path

import numpy as np

from pyevdtl._optional import require
from pyevdtl.geometry.corners import find_corners
from pyevdtl.io.formats.folder import files_in
from pyevdtl.io.source import Array
from pyevdtl.io.tables import naming
from pyevdtl.io.tracks import Track, Tracks

_LEAST_TRAVEL = 5


def tracks_from_flow(folder: Path, frame: Array, start: int) -> Tracks:
    """The paper's corners, less those that hardly move or that leave the image."""
    h5py = require("h5py", extra="io")
    require("hdf5plugin", extra="io")
    corners = find_corners(frame, spacing=30, block=25)
    x, y = corners.astype(int).T
    files = {int(p.stem): p for p in files_in(folder).values() if p.stem.isdecimal()}
    times, positions = [start], [corners]
    for time in sorted(time for time in files if time > start):
        with naming(files[time]), h5py.File(files[time]) as file:
            if getattr(file.get("flow"), "shape", None) != (*frame.shape, 2):
                raise ValueError(f"there is no flow of shape {(*frame.shape, 2)}")
            times.append(time)
            positions.append(corners + file["flow"][()][y, x])
    paths = np.stack(positions, 1)
    inside = ((paths > 0) & (paths < np.array(frame.shape[::-1]) - 1)).all((1, 2))
    moves = np.linalg.norm(paths[:, -1] - paths[:, 0], axis=1) >= _LEAST_TRAVEL
    return {i: Track(np.array(times) / 1e6, path) for i, path in enumerate(paths[inside & moves])}
