"""Tracking a stream of events."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyevdtl._devices import usable_device
from pyevdtl._memory import keep_freed_memory
from pyevdtl.events import Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.events.times import whole_time
from pyevdtl.geometry.calibration import Calibration
from pyevdtl.geometry.corners import SPACING, find_corners
from pyevdtl.io.source import Array
from pyevdtl.ops import extract_patches
from pyevdtl.ops.arguments import whole_number
from pyevdtl.tracker.network import PATCH, Network, join, select
from pyevdtl.tracker.storage import load
from pyevdtl.tracker.traces import Traces
from pyevdtl.tracker.view import Coordinates, View
from pyevdtl.tracker.windows import Windows

MOST_TRACKS = 10_000

_LOST_BELOW, _TRUST_SPAN = 0.45, 200_000  # the mean confidence over about these microseconds
_LOOK_EVERY = 50_000  # microseconds between searches for corners in the events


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
        frame: a grey or RGB image, taken at `start`. Without one, the small network draws its own
            from the events: given points then need events from before the start, and detected
            corners join as they show up.
        start: microseconds on the events' clock; by default, the first event's time.
        points: (N, 2) raw (x, y), with these `ids`. By default, up to `corners` are detected.
        network: a network or its file; by default the shipped small one.
        period: microseconds per step.
        calibration: undistorts the events and the frame, which has its own if another camera
            took it.
        coordinates: those of the results. All but "raw" need a calibration.
        keep_all: end no track that is lost or leaves the image, as in the paper's benchmark.
        dtype: of the network's convolutions.
    """

    def __init__(
        self,
        size: tuple[int, int],
        frame: Any = None,
        start: int | None = None,
        points: Any = None,
        *,
        ids: Any = None,
        corners: int = 30,
        network: Network | str | os.PathLike[str] | None = None,
        period: int = 10_000,
        calibration: Calibration | None = None,
        frame_calibration: Calibration | None = None,
        coordinates: Coordinates = "raw",
        keep_all: bool = False,
        device: Any = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.size, self.device = sensor_size(size), usable_device(device)
        self.period = whole_number("period", period, 1, 2**40)
        self._corners, self._keep_all = whole_number("corners", corners, 1, MOST_TRACKS), keep_all
        self._view = View(self.size, calibration, frame_calibration, coordinates, self.device)
        image = None if frame is None else self._view.frame(frame)
        given = None if points is None else self._checked(points, ids)

        network = network if isinstance(network, Network) else load(network)
        self.network = network.for_inference(dtype).to(self.device)
        self.encoder = self.network.encoder()
        keep_freed_memory()
        self.disturb: Callable[[Tensor], Tensor] | None = None
        """If set, changes each step's input, for experiments."""
        if image is None and not isinstance(self.encoder, Traces):
            raise ValueError(f"the {network.name} network needs a frame to start from")
        self._begin(0 if start is None else whole_time(start))
        self._awaits_start, self._next_id, self._events_seen = start is None, 0, 0
        self._ids, self._trust = np.zeros(0, np.int64), np.zeros(0)
        self._positions = np.zeros((0, 2), np.float32)
        self._state: Any = None
        self._waiting = given if image is None else None
        self.looks_at_events = image is None and given is None
        """Whether it keeps adding corners that it finds in the events."""
        if image is not None and given is not None:
            self._add(torch.from_numpy(image), *given)
        elif image is not None and not len(self.detect(frame).ids):
            raise ValueError("the frame has no corners; give points, or another frame")

    @property
    def current(self) -> Step:
        """The latest step; at first, the starting points."""
        confidence = self._state.confidence.cpu().numpy() if len(self._ids) else np.zeros(0)
        positions = self._view.reported(self._positions)
        return Step(self._ids.copy(), self._time, positions, confidence.astype(float))

    @property
    def raw_positions(self) -> Array:
        """Those of `current` in raw pixels, whichever coordinates were asked for."""
        return self._view.raw(self._positions)

    @property
    def late_events(self) -> int:
        """How many came after their step was finished, and were left out."""
        return self._windows.late

    @torch.inference_mode()
    def feed(self, events: Events | None = None, until: int | None = None) -> list[Step]:
        """Take a packet of any length, and return the steps that it finishes.

        A step is finished by an event at or after its end. `until` says that no more events will
        come before that time, so that steps finish in silence too. Events before the start give
        no steps, but the small network sees the last second of them.
        """
        if self._awaits_start:
            if events is None or not len(events):
                return []
            self._begin(int(events.t.min()))
        self._awaits_start, steps = False, []
        for window, end in self._windows.add(events, None if until is None else whole_time(until)):
            self._events_seen += len(window)
            if end > self.start:
                steps.append(self.advance(self.encoder(self._view.events(window))))
            elif self._events_seen:
                self.encoder(self._view.events(window))
            if end == self.start and self._waiting is not None:
                if not self._events_seen:
                    raise ValueError("without a frame, points need events from before their start")
                self._add(self._traces().as_frame(), *self._waiting)
        return steps

    @torch.inference_mode()
    def advance(self, surface: Tensor) -> Step:
        """One step on the network's (C, H, W) input, for those who hold that and not the events."""
        self._time += self.period
        if len(self._ids):
            surface = surface if self.disturb is None else self.disturb(surface)
            patches = self._patches(surface, self._positions)
            shift, self._state = self.network.step(patches, self._state)
            moves = shift.cpu().numpy()
            self._positions = self._positions + moves
            self._end_tracks(moves.any(1))
        due = (self._time - self.start) % _LOOK_EVERY < self.period
        return self.detect() if self.looks_at_events and due else self.current

    @torch.inference_mode()
    def detect(self, frame: Any = None) -> Step:
        """Add corners away from the live tracks, until there are `corners`, and return `current`.

        They come from a frame taken at about the latest step's time, or else from the events.
        """
        if (wanted := self._corners - len(self._ids)) > 0:
            # Each live track can rule out a few.
            count = self._corners + 3 * len(self._ids)
            if frame is None:
                image, found = self._traces().as_frame(), self._traces().find_corners(count)
            else:
                image = torch.from_numpy(self._view.frame(frame))
                found = find_corners(image.numpy(), count, **self.network.corner_settings)
            free = [(abs(self._positions - point).max(1) >= SPACING / 2).all() for point in found]
            if len(found := found[np.array(free, bool)][:wanted]):
                self._add(image, found, self._next_id + np.arange(len(found)))
        return self.current

    def _begin(self, start: int) -> None:
        self.start = self._time = start
        self._windows = Windows(self.size, start, self.period, self.network.history)

    def _traces(self) -> Traces:
        if not isinstance(self.encoder, Traces):
            raise ValueError(f"the {self.network.name} network finds corners only in frames")
        return self.encoder

    def _checked(self, points: Any, ids: Any) -> tuple[Array, Array]:
        points = np.array(points.cpu() if isinstance(points, Tensor) else points, float)
        if points.ndim != 2 or points.shape[1] != 2 or not 0 < len(points) <= MOST_TRACKS:
            raise ValueError(f"points are 1 to {MOST_TRACKS:,} rows of (x, y), got {points.shape}")
        ids = np.arange(len(points)) if ids is None else np.array(ids)
        if ids.dtype.kind not in "iu" or ids.shape != (len(points),) or len(set(ids)) < len(ids):
            raise ValueError(f"{len(points)} points need as many different whole numbers as ids")
        return self._view.points(points), ids.astype(np.int64)

    @torch.inference_mode()
    def _add(self, image: Tensor, points: Array, ids: Array) -> None:
        points = points.astype(np.float32)
        state = self.network.start(self._patches(image[None], points))
        self._state = join(self._state, state) if len(self._ids) else state
        self._ids, self._trust = np.r_[self._ids, ids], np.r_[self._trust, np.ones(len(ids))]
        self._positions = np.r_[self._positions, points]
        self._next_id = max(self._next_id, int(ids.max()) + 1)

    def _end_tracks(self, moved: Any) -> None:
        alive = np.isfinite(self._positions).all(1)
        if not self._keep_all:
            alive &= self._view.sees(self._positions)
        if not self._keep_all and self.network.knows_when_lost:
            rate = min(self.period / _TRUST_SPAN, 0.2) * moved
            self._trust += rate * (self._state.confidence.cpu().numpy() - self._trust)
            alive &= self._trust >= _LOST_BELOW
        if not alive.all():
            self._ids, self._trust = self._ids[alive], self._trust[alive]
            self._positions = self._positions[alive]
            self._state = select(self._state, torch.from_numpy(alive).to(self.device))

    def _patches(self, image: Tensor, points: Array) -> Tensor:
        centres = torch.from_numpy(points).to(self.device)
        return extract_patches(image.to(self.device), centres, PATCH, self.network.sampling)
