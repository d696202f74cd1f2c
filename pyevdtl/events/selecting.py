"""Applying a mask to several columns."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import (
    Array,
    contiguous,
    is_plain_on_cpu,
    is_tensor,
    join,
    kind_of,
    library_of,
    like,
    on_device_of,
    to_numpy,
)
from pyevdtl._native import launch


def masked(columns: Sequence[Array], mask: Array) -> list[Array]:
    """Copies of the kept rows of columns that are in the mask's library."""
    if kind_of(mask) != "b" or mask.shape != columns[0].shape[:1]:
        raise IndexError(
            f"{len(columns[0])} events need a mask of as many bools, "
            f"got {mask.dtype} of shape {tuple(mask.shape)}"
        )
    if not all(map(is_plain_on_cpu, columns)):
        with on_device_of(mask):
            (places,) = library_of(mask).where(mask)
            return [column[places] for column in columns]
    count = int(np.count_nonzero(to_numpy(mask)))
    arrays: list[Array] = []
    for column in columns:
        shape = count, *column.shape[1:]
        arrays += (
            column,
            column.new_empty(shape) if is_tensor(column) else np.empty(shape, column.dtype),
        )
    launch(_core.select, contiguous(mask), count, *arrays)
    return arrays[1::2]


def masked_offsets(offsets: Array, mask: Array) -> Array:
    """Where a batch's samples begin among the kept events."""
    if not is_plain_on_cpu(mask):
        with on_device_of(mask):
            return join([offsets[:1] * 0, mask.cumsum(0)])[offsets]
    kept = to_numpy(mask)
    counts = (np.count_nonzero(kept[begin:end]) for begin, end in pairwise(offsets.tolist()))
    return like(np.fromiter(accumulate(counts, initial=0), np.int64), mask)
