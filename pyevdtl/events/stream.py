"""One stream of events."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from pyevdtl._arrays import Array, as_array, astype, is_tensor, kind_of, like, on_device_of
from pyevdtl.events.checks import check_layout, check_values, inside_sensor, sensor_size
from pyevdtl.events.columns import Columns
from pyevdtl.events.selecting import masked
from pyevdtl.events.times import single_window, to_microseconds

_FIELD_NAMES = {
    "x": ("x", "xs"),
    "y": ("y", "ys"),
    "t": ("t", "ts", "time", "timestamp"),
    "p": ("p", "ps", "pol", "polarity", "on"),
}


class Events(Columns):
    """Columns of x, y, time and polarity from a sensor of `size` = (height, width).

    The columns are borrowed, not copied: arrays or tensors of any stride, on the CPU or a GPU.
    Coordinates are whole, or float after rectification. Polarity is bool, {0, 1} or {-1, +1}.

    Args:
        window: the half-open (start, end), in microseconds, that the events were cut from.
        time_unit: "s", "ms", "us" or "ns". Float times need it; whole ones default to "us".
        check: False skips the pass over the values. Bad events then add nothing to a result.
        drop_outside: remove events outside the sensor instead of raising.

    >>> events = Events([0, 2], [1, 1], [10, 25], [1, 0], size=(2, 3))
    >>> events[events.p > 0]
    Events(1 event, size=(2, 3), window=None)
    """

    __slots__ = ()

    window: tuple[int, int] | None

    def __init__(
        self,
        x: Array,
        y: Array,
        t: Array,
        p: Array,
        size: tuple[int, int],
        *,
        window: tuple[int, int] | None = None,
        time_unit: str | None = None,
        check: bool = True,
        drop_outside: bool = False,
    ) -> None:
        x, y, t, p = as_array(x), as_array(y), as_array(t), as_array(p)
        check_layout(x, y, t, p)
        self.size = sensor_size(size)
        self.window = None if window is None else single_window(window)
        if kind_of(t) == "f":
            if time_unit is None and len(t):
                raise ValueError(
                    f"times of type {t.dtype} need a unit: pass time_unit='s', 'ms', 'us' or 'ns'"
                )
            t = to_microseconds(t, time_unit or "us")
        elif time_unit is not None and time_unit != "us":
            t = to_microseconds(t, time_unit)
        if drop_outside:
            with on_device_of(x):
                x, y, t, p = masked((x, y, t, p), inside_sensor(x, y, self.size))
        if check:
            check_values(x, y, t, p, self.size)
        self.x, self.y, self.t, self.p = x, y, t, p

    @classmethod
    def from_array(
        cls, array: Array, size: tuple[int, int], order: str = "txyp", **options: Any
    ) -> Self:
        """Borrow the columns of an (N, 4) array in `order`, or a structured array's fields.

        Takes the keyword arguments of `Events`.
        """
        if not is_tensor(array):
            array = array if isinstance(array, np.ndarray) else as_array(array)
            if array.dtype.names:
                x, y, t, p = (array[_field(array.dtype.names, name)] for name in "xytp")
                return cls(x, y, t, p, size, **options)
        if array.ndim != 2 or array.shape[1] != 4:
            raise ValueError(f"expected an (N, 4) or structured array, got {tuple(array.shape)}")
        if sorted(order.lower()) != sorted("xytp"):
            raise ValueError(f"order must hold each of x, y, t and p once, got {order!r}")
        x, y, t, p = (array[:, order.lower().index(name)] for name in "xytp")
        return cls(x, y, t, p, size, **options)

    @classmethod
    def _trusted(
        cls,
        x: Array,
        y: Array,
        t: Array,
        p: Array,
        size: tuple[int, int],
        window: tuple[int, int] | None,
    ) -> Self:
        events = cls.__new__(cls)
        events.x, events.y, events.t, events.p = x, y, t, p
        events.size, events.window = size, window
        return events

    def _map(self, convert: Callable[[Array], Array]) -> Self:
        x, y, t, p = convert(self.x), convert(self.y), convert(self.t), convert(self.p)
        return self._trusted(x, y, t, p, self.size, self.window)

    def replace(self, **fields: Any) -> Self:
        """New events with some of x, y, t, p, size and window changed.

        Takes the keyword arguments of `Events`.
        """
        if fields.keys() <= {"window"}:
            fields["check"] = False
        current = {name: getattr(self, name) for name in Columns.__slots__}
        return type(self)(**(current | fields))

    def cut(self, start: int, end: int) -> Self:
        """A copy of the events with start <= t < end, which carries that window."""
        start, end = single_window((start, end))
        t = astype(self.t, "int64")
        with on_device_of(t):
            return self[(t >= start) & (t < end)].replace(window=(start, end))

    def __len__(self) -> int:
        return self.x.shape[0]

    def __getitem__(self, selection: Any) -> Self:
        """Select by a slice (which borrows), a mask or an array of indices."""
        if not isinstance(selection, slice):
            selection = like(selection, self.x)
            if selection.ndim != 1:
                raise TypeError("select events with a slice, a mask or an array of indices")
            if kind_of(selection) == "b":
                return self.select(selection)
        with on_device_of(self.x):
            return self._map(lambda column: column[selection])

    def __repr__(self) -> str:
        count = f"{len(self):,} event{'' if len(self) == 1 else 's'}"
        return f"Events({count}, size={self.size}, window={self.window})"


def _field(names: tuple[str, ...], column: str) -> str:
    matches = [name for name in names if name.lower() in _FIELD_NAMES[column]]
    if column in matches:
        return column
    if len(matches) != 1:
        raise ValueError(
            f"expected one field for {column}, named {' or '.join(_FIELD_NAMES[column])}; "
            f"the array has {', '.join(names)}"
        )
    return matches[0]
