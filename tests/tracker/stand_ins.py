"""A network whose right answer is known, and events for it."""

from typing import NamedTuple

import numpy as np
import torch

import pyevdtl as ev
from pyevdtl.tracker.network import Network
from pyevdtl.tracker.published import BinnedSurface


class State(NamedTuple):
    confidence: torch.Tensor


class Centroid(Network):
    """Moves to the centre of the patch's events, and `drift` pixels to the right."""

    name, channels, sampling = "centroid", 10, "bilinear"

    def __init__(self, drift=0.0):
        super().__init__()
        self.drift = torch.nn.Parameter(torch.tensor([drift, 0.0]))

    def encoder(self):
        return BinnedSurface()

    def for_inference(self, dtype=None):
        return self

    def start(self, grey_patches):
        return State(torch.ones(len(grey_patches)))

    def step(self, event_patches, state, *_, **__):
        mass, offsets = event_patches.sum(1), torch.arange(-15.0, 16)
        moments = torch.stack([mass.sum(1) @ offsets, mass.sum(2) @ offsets], 1)
        return moments / mass.sum((1, 2))[:, None].clamp(min=1e-9) + self.drift, state


def moving_dots(starts, velocity, size, duration):
    """One event from each dot every millisecond."""
    t = np.repeat(np.arange(500, duration, 1000), len(starts))
    places = np.resize(starts, (len(t), 2)) + np.outer(t / 1e6, velocity)
    return ev.Events(*np.rint(places).astype(np.int16).T, t, np.ones_like(t), size)
