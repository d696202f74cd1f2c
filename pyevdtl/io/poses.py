"""Pose files: rows of `seconds px py pz qx qy qz qw`, from camera to world."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl.geometry.poses import Poses
from pyevdtl.io.output import seconds_text, whole_file
from pyevdtl.io.tables import Numbers, naming

_COLUMNS = ("t", "px", "py", "pz", "qx", "qy", "qz", "qw")
_POSITION = "(field)?(pose)*(p|t|pos|position|trans|translation|prsr)?"
_ROTATION = "(field)?(pose)*(q|quat|quaternion|rot|rotation|ori|orientation|qrs)"
_NAMES = {
    "t": "t",
    **{f"p{axis}": f"{_POSITION}{axis}m?" for axis in "xyz"},
    **{f"q{axis}": f"{_ROTATION}{axis}" for axis in "xyz"},
    "qw": f"({_ROTATION})?w",
}


def read_poses(path: str | os.PathLike[str]) -> Poses:
    """Rows may be in any order. Of several at one time, the first counts."""
    with naming(path):
        table = Numbers(Path(path), _NAMES, _COLUMNS)
        times, first = np.unique(table.microseconds(), return_index=True)
        values = np.stack(table.read(*_COLUMNS[1:]), 1)[first]
        if len(times) < 2:
            raise ValueError("a path needs poses at two times or more")
        lengths = np.linalg.norm(values[:, 3:], axis=1)
        for row in np.flatnonzero(abs(lengths - 1) > 0.02)[:1]:
            raise ValueError(
                f"the quaternion at {seconds_text(times[row])} s has length {lengths[row]:.3g}, "
                f"not 1; the columns must be {' '.join(_COLUMNS)}"
            )
    return Poses(times, values[:, :3], values[:, 3:])


def write_poses(path: str | os.PathLike[str], poses: Poses, protect: Any = None) -> None:
    rows = zip(poses.times, np.hstack([poses.positions, poses.quaternions]).tolist(), strict=True)
    with whole_file(Path(path), protect=protect) as temporary, temporary.open("w") as file:
        print("#", *_COLUMNS, file=file)
        for t, values in rows:
            print(seconds_text(t), *values, file=file)
