"""What cameras record besides events: frames, inertial samples and triggers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

IMU = np.dtype(
    [
        ("t", "<i8"),
        ("acceleration", "<f8", 3),  # m/s^2
        ("angular_velocity", "<f8", 3),  # rad/s
        ("magnetic_field", "<f8", 3),  # microtesla
        ("temperature", "<f8"),  # Celsius
    ]
)
TRIGGER = np.dtype([("t", "<i8"), ("channel", "u1"), ("value", "u1")])
GRAVITY = 9.80665
UNKNOWN_EXPOSURE = -1


class Frame(NamedTuple):
    """An image, (H, W) or (H, W, RGB[A]); its time and exposure are in microseconds."""

    image: NDArray[Any]
    t: int
    exposure: int | None


class Frames(Sequence[Frame]):
    """A recording's frames. `times` and `exposures` are in memory; images load when indexed."""

    def __init__(
        self,
        times: ArrayLike = (),
        loaders: Sequence[Callable[[], NDArray[Any]]] = (),
        exposures: ArrayLike | None = None,
        paths: Sequence[Path] = (),
    ) -> None:
        self.times = np.asarray(times, np.int64)
        if exposures is None:
            exposures = np.full(len(self.times), UNKNOWN_EXPOSURE)
        self.exposures = np.asarray(exposures, np.int64)
        self.loaders = loaders
        self.paths = paths
        """Each frame's file, where they are files of their own."""

    def __len__(self) -> int:
        return len(self.times)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> Frames: ...
    def __getitem__(self, index: int | slice) -> Frame | Frames:
        if isinstance(index, slice):
            fields = self.times, self.loaders, self.exposures, self.paths
            return Frames(*(field[index] for field in fields))  # type: ignore[arg-type]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no frame {index}: the recording has {len(self)}")
        exposure = int(self.exposures[index])
        known = None if exposure == UNKNOWN_EXPOSURE else exposure
        return Frame(self.loaders[index](), int(self.times[index]), known)

    def __repr__(self) -> str:
        return f"<{len(self)} frames>"


def imu_samples(
    t: ArrayLike,
    acceleration: ArrayLike,
    angular_velocity: ArrayLike,
    temperature: ArrayLike = np.nan,
    magnetic_field: ArrayLike = np.nan,
) -> NDArray[Any]:
    """Pack columns, already in the units of `IMU`. What was not measured is NaN."""
    return _pack(IMU, t, acceleration, angular_velocity, magnetic_field, temperature)


def trigger_edges(t: ArrayLike, channel: ArrayLike, value: ArrayLike) -> NDArray[Any]:
    return _pack(TRIGGER, t, channel, value)


def _pack(dtype: np.dtype[Any], *columns: ArrayLike) -> NDArray[Any]:
    rows = np.zeros(np.size(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        rows[name] = column
    return rows
