"""What a stream and a batch have in common."""

from collections.abc import Callable
from typing import Any, Self

from pyevdtl._arrays import Array, like, to_numpy, to_tensor
from pyevdtl.events.selecting import masked


class Columns:
    __slots__ = ("p", "size", "t", "window", "x", "y")

    x: Array
    y: Array
    t: Array
    p: Array
    size: tuple[int, int]
    window: tuple[Any, Any] | None

    def _map(self, convert: Callable[[Array], Array]) -> Self:
        """A copy with `convert` applied to every array that it holds."""
        raise NotImplementedError

    def _with(self, **fields: Any) -> Self:
        """A copy with these fields, unchecked."""
        changed = object.__new__(type(self))
        for name in (*Columns.__slots__, *self.__slots__):
            setattr(changed, name, fields[name] if name in fields else getattr(self, name))
        return changed

    def select(self, mask: Array) -> Self:
        """A copy of the events where `mask`, a bool for each, is true."""
        x, y, t, p = masked((self.x, self.y, self.t, self.p), like(mask, self.x))
        return self._with(x=x, y=y, t=t, p=p)

    def to(self, device: Any, non_blocking: bool = False) -> Self:
        """The same events as torch tensors on `device`."""
        return self._map(
            lambda array: to_tensor(array).to(device=device, non_blocking=non_blocking)
        )

    def pin_memory(self) -> Self:
        """The same events as torch tensors in page-locked memory."""
        return self._map(lambda array: to_tensor(array).pin_memory())

    def numpy(self) -> Self:
        """The same events as NumPy arrays."""
        return self._map(to_numpy)
