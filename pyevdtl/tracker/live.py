"""Tracking a stream of events."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyevdtl.events import Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.events.times import whole_time
from pyevdtl.geometry.calibration import Calibration, transform
from pyevdtl.geometry.corners import find_corners, grey
from pyevdtl.io.source import Array
from pyevdtl.ops import extract_patches, rectify
from pyevdtl.ops.arguments import whole_number
from pyevdtl.tracker.network import PATCH, Network, select
from pyevdtl.tracker.storage import load
from pyevdtl.tracker.windows import Windows

Coordinates = Literal["raw", "undistorted", "normalized"]

MOST_TRACKS = 10_000


class Step(NamedTuple):
    """The live tracks at one time, in microseconds."""

    ids: Array
    time: int
    positions: Array
    """(N, 2) of (x, y)."""
    confidence: Array


class Tracker:
    """Follows points of one frame through the events after it.

    Args:
        size: the sensor's (height, width).
        frame: a grey or RGB image, taken at `start` microseconds on the events' clock.
        points: (N, 2) raw (x, y), with these `ids`. By default, up to `corners` are detected.
        network: a network or its file.
        period: microseconds per step.
        calibration: undistorts the events and the frame, which has its own if another camera
            took it.
        coordinates: those of the results. All but "raw" need a calibration.
        keep_outside: go on with tracks that leave the image, as the paper's benchmark does.
        dtype: of the network's convolutions.
    """

    def __init__(
        self,
        size: tuple[int, int],
        frame: Any,
        start: int,
        points: Any = None,
        *,
        ids: Any = None,
        corners: int = 30,
        network: Network | str | os.PathLike[str] | None = None,
        period: int = 10_000,
        calibration: Calibration | None = None,
        frame_calibration: Calibration | None = None,
        coordinates: Coordinates = "raw",
        keep_outside: bool = False,
        device: Any = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.size, self.device = sensor_size(size), usable_device(device)
        period = whole_number("period", period, 1, 2**40)
        self._windows = Windows(self.size, whole_time(start), period)
        if coordinates not in ("raw", "undistorted", "normalized"):
            raise ValueError(f"coordinates are raw, undistorted or normalized, not {coordinates!r}")
        if coordinates != "raw" and calibration is None:
            raise ValueError(f"{coordinates} coordinates need a calibration")
        self._calibration, self._coordinates = calibration, coordinates
        self._lens = None if calibration is None or calibration.is_ideal else calibration
        self._keep_outside = keep_outside
        if self._lens is not None:
            self._map = torch.from_numpy(self._lens.rectify_map(self.size)).to(self.device)

        image = self._undistorted(frame, frame_calibration or self._lens)
        self._positions = self._first_positions(image, points, corners)
        self._ids = _checked_ids(ids, len(self._positions))
        if not isinstance(network, Network):
            network = load(network)
        self.network = network.for_inference(dtype).to(self.device)
        self.encoder = self.network.encoder()
        self.disturb: Callable[[Tensor], Tensor] | None = None
        """If set, changes each step's input, for experiments."""
        with torch.inference_mode():
            self._state = self.network.start(self._patches(torch.from_numpy(image)[None]))
        self.current = self._report(self._windows.start)
        """The latest step; at first, the starting points."""

    @property
    def late_events(self) -> int:
        """How many came after their step was finished, and were left out."""
        return self._windows.late

    @property
    def raw_positions(self) -> Array:
        """Those of `current` in raw pixels, whichever coordinates were asked for."""
        return self._positions if self._lens is None else self._lens.distort_points(self._positions)

    def feed(self, events: Events | None = None, until: int | None = None) -> list[Step]:
        """Take a packet of any length, and return the steps that it finishes.

        A step is finished by an event at or after its end. `until` says that no more events will
        come before that time, so that steps finish in silence too. Events before the start are
        ignored. Once every track has ended there are no more steps.
        """
        steps = []
        for window in self._windows.add(events, None if until is None else whole_time(until)):
            if not len(self._ids):
                break
            with torch.inference_mode():
                window = window.to(self.device)
                if self._lens is not None:
                    window = rectify(window, self._map, rounded=True)
                steps.append(self.advance(self.encoder(window)))
        return steps

    @torch.inference_mode()
    def advance(self, surface: Tensor) -> Step:
        """One step on the network's (C, H, W) input, for those who hold that and not the events."""
        surface = surface if self.disturb is None else self.disturb(surface)
        shift, self._state = self.network.step(self._patches(surface), self._state)
        self._positions = self._positions + shift.cpu().numpy()
        alive = np.isfinite(self._positions).all(1)
        if not self._keep_outside:
            alive &= self._inside(self._positions) & self._inside(self.raw_positions)
        if not alive.all():
            self._ids, self._positions = self._ids[alive], self._positions[alive]
            self._state = select(self._state, torch.from_numpy(alive).to(self.device))
        self.current = self._report(self.current.time + self._windows.period)
        return self.current

    def _undistorted(self, frame: Any, calibration: Calibration | None) -> Array:
        if frame is None:
            raise ValueError("the tracker needs a frame to start from")
        image = grey(frame.cpu() if isinstance(frame, Tensor) else frame)
        if image.shape != self.size:
            raise ValueError(f"the frame has size {image.shape}, but the events {self.size}")
        return image if calibration is None else calibration.undistort_image(image)

    def _first_positions(self, image: Array, points: Any, corners: int) -> Array:
        if points is None:
            points = find_corners(image, whole_number("corners", corners, 1, MOST_TRACKS))
            if not len(points):
                raise ValueError("the frame has no corners; give points, or another frame")
            return points.astype(np.float32)
        points = np.array(points.cpu() if isinstance(points, Tensor) else points, float)
        if points.ndim != 2 or points.shape[1] != 2 or not 0 < len(points) <= MOST_TRACKS:
            raise ValueError(f"points are 1 to {MOST_TRACKS:,} rows of (x, y), got {points.shape}")
        for x, y in points[~self._inside(points)][:1]:
            raise ValueError(
                f"the point ({x:g}, {y:g}) is outside the image, which is {self.size[1]} wide and "
                f"{self.size[0]} high"
            )
        if self._lens is not None:
            points = self._lens.undistort_points(points)
            if not np.isfinite(points).all():
                raise ValueError("a point lies where the calibration cannot be inverted")
        return points.astype(np.float32)

    def _patches(self, image: Tensor) -> Tensor:
        centres = torch.from_numpy(self._positions).to(self.device)
        return extract_patches(image.to(self.device), centres, PATCH, self.network.sampling)

    def _inside(self, points: Array) -> Array:
        return ((points >= -0.5) & (points <= np.array(self.size[::-1]) - 0.5)).all(1)

    def _report(self, time: int) -> Step:
        positions = self.raw_positions if self._coordinates == "raw" else self._positions
        if self._coordinates == "normalized" and self._calibration is not None:
            positions = transform(np.linalg.inv(self._calibration.view), positions)
        confidence = self._state.confidence.cpu().numpy().copy()
        return Step(self._ids.copy(), time, positions.astype(float), confidence)


def usable_device(name: Any) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"torch cannot use the device {name!r}: {error}") from None


def _checked_ids(ids: Any, count: int) -> Array:
    ids = np.arange(count) if ids is None else np.array(ids)
    if ids.dtype.kind not in "iu" or ids.shape != (count,) or len(np.unique(ids)) != count:
        raise ValueError(f"{count} points need as many different whole numbers as ids")
    return ids.astype(np.int64)
