"""A camera's path."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation, Slerp


@dataclass(eq=False)
class Poses:
    """Camera-to-world poses at rising times in microseconds. Quaternions are (x, y, z, w)."""

    times: NDArray[np.int64]
    positions: NDArray[np.float64]
    quaternions: NDArray[np.float64]

    @classmethod
    def from_matrices(cls, times: ArrayLike, matrices: NDArray[np.float64]) -> Poses:
        quaternions = Rotation.from_matrix(matrices[:, :3, :3]).as_quat()
        return cls(np.asarray(times, np.int64), matrices[:, :3, 3], quaternions)

    def covers(self, times: Any) -> Any:
        return (times >= self.times[0]) & (times <= self.times[-1])

    def at(self, times: ArrayLike) -> NDArray[np.float64]:
        """(T, 4, 4), interpolating positions linearly and rotations by slerp."""
        times = np.asarray(times, np.int64)
        if not self.covers(times).all():
            raise ValueError(
                f"the poses span {self.times[0] / 1e6:.6f} to {self.times[-1] / 1e6:.6f} s, "
                f"which does not hold {times[~self.covers(times)][0] / 1e6:.6f} s"
            )
        elapsed, known = times - self.times[0], self.times - self.times[0]
        matrices = np.tile(np.eye(4), (len(times), 1, 1))
        matrices[:, :3, :3] = self._rotations(elapsed).as_matrix()
        matrices[:, :3, 3] = np.stack([np.interp(elapsed, known, p) for p in self.positions.T], 1)
        return matrices

    def relative(self, times: ArrayLike) -> NDArray[np.float64]:
        """(T, 3, 4): from the camera's axes at the first time to those at each time."""
        matrices = self.at(times)
        return (np.linalg.inv(matrices) @ matrices[0])[:, :3]

    @cached_property
    def _rotations(self) -> Any:
        return Slerp(self.times - self.times[0], Rotation.from_quat(self.quaternions))
