"""The small network's input: traces of events that fade with nearby events, not with time.

So they look alike at any speed, and they stay while the camera is still.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pyevdtl import _core
from pyevdtl._native import launch
from pyevdtl.events import Events
from pyevdtl.geometry.corners import find_corners
from pyevdtl.io.source import Array
from pyevdtl.ops import binned_time_surface, histogram

CHANNELS = 8
"""The short and the medium trace, OFF and ON; the long one, signed; this window's newest times,
OFF and ON; and its signed count."""
NEWEST = slice(5, 7)

_SHORT, _MEDIUM, _LONG = 0.15, 0.6, 3.0  # in events per nearby pixel
_LENGTHS = (_SHORT, _SHORT, _MEDIUM, _MEDIUM, _LONG)
_MOST_PER_WINDOW = 12  # bounds a hot pixel
_CORNER_BLOCK, _LEAST_CORNER = 7, 0.004


class Traces:
    """The result of each call is also its state, so it must not be changed in place."""

    def __init__(self) -> None:
        self._traces: Tensor | None = None

    def __call__(self, events: Events) -> Tensor:
        counts, newest = histogram(events, cutoff=_MOST_PER_WINDOW), binned_time_surface(events, 1)
        if self._traces is None:
            self._traces = counts.new_zeros(len(_LENGTHS), *events.size)
        surface = counts.new_empty(CHANNELS, *events.size)
        work, lengths = counts.new_empty(_core.trace_work(*events.size)), (_SHORT, _MEDIUM, _LONG)
        launch(_core.fade_traces, counts, newest, self._traces, surface, work, *lengths)
        self._traces = surface[: len(_LENGTHS)]
        return surface

    def plausible(self, channel: int, count: int, random: np.random.Generator) -> Any:
        """One event's trace, faded by up to all of it."""
        values = 1 - random.random(count)
        if channel < len(_LENGTHS):
            values /= _LENGTHS[channel]
        if channel in (4, 7):
            values = random.choice([-1, 1], count) * (values if channel == 4 else 1)
        return values

    def as_frame(self) -> Tensor:
        """The long trace is a high-passed picture of the scene. (H, W), from 0 to 1."""
        if self._traces is None:
            raise ValueError("no window has been seen yet")
        taps = self._traces.new_tensor([1, 4, 6, 4, 1]) / 16
        smooth = F.conv2d(self._traces[None, 4:], torch.outer(taps, taps)[None, None], padding=2)
        return (smooth[0, 0].float() * 1.5).sigmoid()

    def find_corners(self, count: int) -> Array:
        """Those of `as_frame` that stand out from noise, the strongest first."""
        frame = cv2.GaussianBlur(self.as_frame().cpu().numpy(), (0, 0), 1)
        strongest = float(cv2.cornerMinEigenVal(frame, _CORNER_BLOCK).max())
        if strongest <= _LEAST_CORNER:
            return np.zeros((0, 2))
        return find_corners(frame, count, _LEAST_CORNER / strongest, block=_CORNER_BLOCK)
