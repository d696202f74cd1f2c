"""What an event camera records of a scene."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pyevdtl.events import Events
from pyevdtl.ops import frames_to_events

_FRAMES_PER_CALL = 16


class Scene(Protocol):
    size: tuple[int, int]

    def frame(self, t: int) -> NDArray[np.float32]: ...
    def sample_times(self, duration: int) -> Iterator[int]: ...


def record(scene: Scene, duration: int, **camera: Any) -> Iterator[Events]:
    """Yield the events of the scene's first `duration` microseconds, in order, a piece at a time.

    `camera` holds keyword arguments of `frames_to_events`.
    """
    times, state = scene.sample_times(duration), None
    while part := list(islice(times, _FRAMES_PER_CALL)):
        frames = np.stack([scene.frame(t) for t in part])
        events, state = frames_to_events(frames, part, state=state, **camera)
        yield events


def random_camera(seed: int) -> dict[str, Any]:
    """Settings for `record`, drawn from what real cameras have."""
    random = np.random.default_rng([seed, 1])
    threshold, imbalance = np.exp(random.uniform(np.log([0.12, 0.8]), np.log([0.5, 1.25])))
    return {
        "threshold": (float(threshold / imbalance**0.5), float(threshold * imbalance**0.5)),
        "threshold_spread": float(threshold * random.uniform(0.05, 0.2)),
        "refractory": int(random.integers(2000)),
        "noise_rate": float(np.exp(random.uniform(np.log(0.03), np.log(5)))),
        "hot_pixels": int(random.integers(10)),
        "seed": seed,
    }
