"""A time surface for streams."""

from typing import Any, Literal

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import Array, empty, like, place_of
from pyevdtl.events import Events
from pyevdtl.events.checks import sensor_size
from pyevdtl.events.times import single_window
from pyevdtl.ops.arguments import is_second, number
from pyevdtl.ops.dense import Launch, step
from pyevdtl.ops.per_sample import SCHEMA, check_stream, columns_of


class LiveTimeSurface:
    """Takes packets in any order, and gives `time_surface` of all of them at any later time.

    An update costs only its own events. The state lives where the first packet does.

    >>> surface = LiveTimeSurface((1, 2), tau=100, decay="linear")
    >>> surface.update(Events([0, 1], [0, 0], [25, 50], [1, 0], size=(1, 2)))
    >>> surface.read()[:, 0].tolist(), surface.read(at=100)[:, 0].tolist()
    ([[0.0, 1.0], [0.75, 0.0]], [[0.0, 0.5], [0.25, 0.0]])
    """

    def __init__(
        self, size: tuple[int, int], tau: float = 30_000, decay: Literal["exp", "linear"] = "exp"
    ) -> None:
        self.size = sensor_size(size)
        self._decay = number("tau", tau, 1e-6), is_second("decay", decay, "exp", "linear")
        self.reset()

    def reset(self) -> None:
        """Forget every event."""
        self._stamps: Array | None = None

    def update(self, events: Events) -> None:
        check_stream(events)
        if events.size != self.size:
            raise ValueError(f"the events have size {events.size}, but the surface {self.size}")
        if self._stamps is None:
            self._stamps = like(np.zeros(2 * self.size[0] * self.size[1] + 1, np.int64), events.x)
        elif place_of(events.x) != place_of(self._stamps):
            raise TypeError(
                f"the packet is {place_of(events.x)}, but the first was {place_of(self._stamps)}"
            )
        _keep_newest(*columns_of(events), self._stamps, *self.size)

    @property
    def time(self) -> int | None:
        """The latest event's; None before the first."""
        stamp = 0 if self._stamps is None else int(self._stamps[-1]) % 2**64
        return stamp - 2**63 if stamp else None

    def read(self, at: int | None = None) -> Array:
        """(2, H, W) float32, OFF then ON, aged to `at`, by default the latest event's time."""
        if self._stamps is None:
            return np.zeros((2, *self.size), np.float32)
        latest = self.time
        at = (latest or 0) if at is None else single_window((at, at))[0]
        if latest is not None and at < latest:
            raise ValueError(
                f"the surface holds an event at t={latest}, so it cannot be read at t={at}; "
                "read it before giving it later events"
            )
        return _age_newest(self._stamps, *self.size, at, *self._decay)


@step(
    f"keep_newest({SCHEMA}, Tensor(a!) stamps, SymInt height, SymInt width) -> ()", gradient=False
)
def _keep_newest(launch: Launch, *arguments: Any) -> None:
    launch(_core.keep_newest, *arguments)


@step(
    "age_newest(Tensor stamps, SymInt height, SymInt width, SymInt at, float tau, bool linear) "
    "-> Tensor",
    gradient=False,
)
def _age_newest(launch: Launch, stamps: Array, height: int, width: int, *settings: Any) -> Array:
    surface = empty(stamps, (2, height, width), "float32")
    launch(_core.age_newest, stamps, surface, *settings)
    return surface
