"""Spreading calls that release the GIL, such as reading and decompressing, over the cores."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pyevdtl._threads import get_num_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order, or the first item's exception. No thread outlives the call.

    Unlike an executor's, this costs microseconds an item, and the caller takes a share.
    """
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        for index in waiting:
            try:
                results[index] = function(items[index])
            except BaseException as error:
                errors[index] = error
            if errors:
                return

    helpers = [threading.Thread(target=work) for _ in range(1, min(get_num_threads(), len(items)))]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[min(errors)]
    return results
