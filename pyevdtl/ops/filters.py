"""Noise filters that keep their state, so a stream in chunks gives the same events as whole."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import Array, is_on_gpu, place_of
from pyevdtl._native import launch, placement
from pyevdtl.events import Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.ops.arguments import is_second, number, whole_number
from pyevdtl.ops.per_sample import check_stream

NEVER = -(2**63)


def in_order(events: Events, previous: int = NEVER) -> Events:
    """As NumPy arrays, if they are on the CPU and their times never step back."""
    check_stream(events)
    if is_on_gpu(events.x):
        raise ValueError(f"this goes through events in order, on the CPU; got {place_of(events.x)}")
    index, events = launch(_core.first_step_back, events.t, previous), events.numpy()
    if index < len(events):
        before = events.t[index - 1] if index else previous
        raise ValueError(
            f"event {index} at t={events.t[index]} comes after t={before}; sort the events by time"
        )
    return events


class Filter:
    """Call it with a stream's consecutive chunks."""

    def __init__(
        self, size: tuple[int, int], duration: int, rule: Callable[..., None], *settings: int
    ) -> None:
        self.size = height, width = sensor_size(size)
        self._settings = whole_number("duration", duration, 0, 2**62), *settings
        self._memory = np.empty((height + 2, width + 2), np.int64)
        self._rule = rule.__name__  # by name, so that it pickles
        self.reset()

    def reset(self) -> None:
        """Forget the stream, to start another."""
        self._memory[:], self._time = NEVER, NEVER

    @property
    def _newest(self) -> Array:
        return self._memory[1:-1, 1:-1]

    def __call__(self, events: Events) -> Events:
        """The events that pass."""
        return events.select(self.mask(events))

    def mask(self, events: Events) -> Array:
        """Which events pass, as NumPy bools. This advances the state too."""
        # Tensors run on torch's threads, which would otherwise spin beside ours.
        events, place = in_order(events, self._time), placement(events.x)
        if events.size != self.size:
            raise ValueError(f"the events have size {events.size}, but the filter {self.size}")
        kept, columns = np.empty(len(events), bool), (events.x, events.y, events.t, events.p)
        if len(events):
            settings = self._settings_from(int(events.t[0]))
            getattr(_core, self._rule)(place, *columns, self._memory, kept, *settings)
            self._time = int(events.t[-1])
        return kept

    def _settings_from(self, first: int) -> tuple[int, ...]:
        return self._settings


class BackgroundActivityFilter(Filter):
    """Keeps an event if `support` of its 8 or 4 neighbours fired less than `duration` before it.

    >>> events = Events([0, 4, 3], [0, 4, 3], [5, 100, 105], [1, 1, 0], size=(5, 5))
    >>> BackgroundActivityFilter((5, 5), duration=20)(events).t.tolist()
    [105]
    """

    def __init__(
        self, size: tuple[int, int], duration: int = 2000, neighbours: int = 8, support: int = 1
    ) -> None:
        if neighbours not in (4, 8):
            raise ValueError(f"neighbours must be 4 or 8, got {neighbours}")
        support = whole_number("support", support, 1, neighbours)
        super().__init__(size, duration, _core.filter_background, neighbours == 8, support)


class RefractoryFilter(Filter):
    """Keeps an event if more than `duration` has passed at its pixel since the last kept one.

    That thins a fast pixel, as a sensor does. `since="any"` measures from dropped events too, which
    silences it.

    >>> events = Events([0] * 4, [0] * 4, [0, 6, 12, 30], [1] * 4, size=(1, 1))
    >>> [RefractoryFilter((1, 1), 10, since)(events).t.tolist() for since in ("kept", "any")]
    [[0, 12, 30], [0, 30]]
    """

    def __init__(
        self, size: tuple[int, int], duration: int, since: Literal["kept", "any"] = "kept"
    ) -> None:
        since_kept = is_second("since", since, "any", "kept")
        super().__init__(size, duration, _core.filter_refractory, since_kept)


class HotPixelFilter(Filter):
    """Silences pixels that fire more than `rate` times a second.

    Time runs in periods of `duration` from the first event. A pixel that passes its allowance,
    rate * duration, loses the rest of that period and all of the next.

    >>> events = Events([0] * 5, [0] * 5, [0, 10, 20, 1500, 2500], [1] * 5, size=(1, 1))
    >>> HotPixelFilter((1, 1), rate=2000, duration=1000)(events).t.tolist()
    [0, 10, 2500]
    """

    def __init__(self, size: tuple[int, int], rate: float, duration: int = 1_000_000) -> None:
        duration = whole_number("duration", duration, 1000, 2**62)
        allowance = int(min(number("rate", rate, 0) * duration / 1e6, 2**31))
        if not allowance:
            raise ValueError(
                f"a rate of {rate} allows no event in {duration} microseconds; raise the duration"
            )
        super().__init__(size, duration, _core.filter_hot_pixels, allowance)

    def _settings_from(self, first: int) -> tuple[int, ...]:
        if self._time == NEVER:
            self._origin = first
        return *self._settings, self._origin
