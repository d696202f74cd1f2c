"""Smooth random motion."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyevdtl.sim.textures import Random, log_uniform

_WAVES = 3


class Wander:
    """Coordinates that start at 0 and sway, each at a root-mean-square `speed` per second.

    None strays further than its `reach`: it reverses sooner instead.
    """

    def __init__(self, random: Random, speed: ArrayLike, reach: ArrayLike = np.inf) -> None:
        speeds = np.asarray(speed, float)[:, None] * np.sqrt(2 / _WAVES)
        shape = len(speeds), _WAVES
        rates = log_uniform(random, 1.5, 14) * np.exp(random.uniform(-0.8, 0.8, shape))  # rad/s
        self._rates = np.maximum(rates, 2 * _WAVES * speeds / np.reshape(reach, (-1, 1)))
        self._sizes, self._phases = speeds / self._rates, random.uniform(0, 2 * np.pi, shape)

    def __call__(self, seconds: float) -> NDArray[np.float64]:
        waves = np.sin(self._rates * seconds + self._phases) - np.sin(self._phases)
        return (self._sizes * waves).sum(1)


class Clock:
    """The time that motion follows. In some scenes it slows to a stop now and then."""

    def __init__(self, random: Random) -> None:
        self._period, steps = random.uniform(0.5, 1.5), np.linspace(0, 2 * np.pi, 512)
        bias = random.uniform(0.3, 0.9) if random.random() < 0.3 else np.inf
        pace = np.clip(2 * (bias + np.sin(steps + random.uniform(0, 2 * np.pi))), 0, 1)
        self._ticks = np.linspace(0, self._period, len(steps))
        self._elapsed = np.append(0, np.cumsum(pace[1:] * np.diff(self._ticks)))

    def __call__(self, t: Any) -> float:
        """Seconds of motion after `t` microseconds."""
        cycles, rest = divmod(t / 1e6, self._period)
        return cycles * self._elapsed[-1] + np.interp(rest, self._ticks, self._elapsed)
