"""What real cameras do to a simulated segment: worse frames, and late, lost and false events."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from pyevdtl.events import Events, concatenate
from pyevdtl.io.source import Array
from pyevdtl.sim.textures import Random, log_uniform


def degrade_frame(frame: Array, random: Random) -> Array:
    """Blur from motion and focus, another response curve, poor exposure and noise."""
    image: Any = frame
    if random.random() < 0.5:
        angle, line = random.uniform(0, np.pi), np.zeros((17, 17), np.float32)
        reach = log_uniform(random, 1, 7) * np.array([np.cos(angle), np.sin(angle)])
        x, y = np.rint(8 + np.linspace(-1, 1, 31)[:, None] * reach).astype(int).T
        np.add.at(line, (y, x), 1 / 31)
        image = cv2.filter2D(image, -1, line)
    if random.random() < 0.4:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.5))
    image = image.clip(0) ** log_uniform(random, 0.45, 1.3) * log_uniform(random, 0.08, 1.6)
    image = (
        image
        + random.uniform(0, 0.04)
        + random.normal(0, log_uniform(random, 0.001, 0.012), image.shape)
    )
    return (np.rint(image.clip(0, 1) * 255) / 255).astype(np.float32)


def degrade_events(events: Events, random: Random) -> Events:
    start, end = events.window or (0, 1)
    height, width = events.size
    if random.random() < 0.5:  # some are lost, more of one polarity
        events = events[random.random(len(events)) < random.uniform(0.4, 1, 2)[events.p]]
    if random.random() < 0.5:  # in poor light, pixels answer late
        lag = random.exponential(log_uniform(random, 500, 10_000), len(events)).astype(np.int64)
        events = events.replace(t=events.t + lag, check=False)
    if random.random() < 0.4:  # noise comes unevenly, and mostly of one polarity
        count = int(log_uniform(random, 0.5, 16) * height * width * (end - start) / 1e6)
        x, y = random.integers(0, [[width], [height]], (2, count), np.int16)
        t = random.integers(start, end, count)
        if random.random() < 0.3:  # as a DAVIS reads each frame out
            t -= t % int(random.uniform(20_000, 150_000)) * 9 // 10
        p = (random.random(count) < random.beta(0.5, 0.5)).astype(np.int8)
        events = concatenate([events, Events(x, y, t, p, events.size, window=events.window)])
    return events


def degrade_patches(patches: Tensor, level: Tensor, generator: torch.Generator) -> Tensor:
    """In each track's share of the cells, clear the filled ones and fill the clear."""
    rows = level.nonzero()[:, 0]
    draws = torch.rand(len(rows), *patches.shape[1:], generator=generator).to(patches)
    draws /= level[rows, None, None, None].to(patches)
    some = patches[rows]
    values = draws * some.abs().amax((0, 2, 3), keepdim=True).clamp(max=4)
    return patches.index_put(
        (rows.to(patches.device),), some.where(draws > 1, values * (some == 0))
    )
