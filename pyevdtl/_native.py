"""Calling the extension: views of arrays, and where a call runs."""

import sys
from collections.abc import Callable
from typing import Any

from pyevdtl._arrays import Array, is_tensor
from pyevdtl._threads import get_num_threads


def view_of(value: Any) -> Any:
    """What the extension reads: a tensor's DLPack capsule, or the value itself."""
    return sys.modules["torch"].to_dlpack(value) if is_tensor(value) else value


def placement(array: Array) -> tuple[int, bool]:
    """The thread limit, and whether torch's own threads are enough to serve it."""
    threads = get_num_threads()
    return threads, is_tensor(array) and threads <= sys.modules["torch"].get_num_threads()


def launch(kernel: Callable[..., Any], *arguments: Any) -> Any:
    """Run `kernel` where its first argument lives."""
    return kernel(placement(arguments[0]), *map(view_of, arguments))
