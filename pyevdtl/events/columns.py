"""What a stream and a batch have in common."""

from collections.abc import Callable
from typing import Any, Self

from pyevdtl._arrays import Array, to_numpy, to_tensor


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
