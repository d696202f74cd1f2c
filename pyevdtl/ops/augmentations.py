"""Reversing, thinning and adding events. Each parameter is one value, or one for each sample."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from pyevdtl import _core
from pyevdtl._arrays import (
    Array,
    astype,
    contiguous,
    empty,
    is_plain_on_cpu,
    is_tensor,
    library_of,
    like,
    on_device_of,
)
from pyevdtl._limits import check_output_size
from pyevdtl.events import Events, concatenate
from pyevdtl.ops.dense import Launch, step
from pyevdtl.ops.per_sample import (
    SCHEMA,
    Seed,
    Stream,
    columns_of,
    each_sample,
    parameter,
    span_of,
)


def reverse_time(events: Stream, where: Any = True, flip_polarity: bool = True) -> Stream:
    """The scene played backwards: t becomes start + end - 1 - t, in reversed order.

    Without a window, the earliest and latest times change places. Flipped polarity is int8 {0, 1}.

    >>> events = Events([0, 1], [0, 0], [10, 25], [1, 1], size=(1, 2), window=(0, 100))
    >>> backwards = reverse_time(events)
    >>> backwards.x.tolist(), backwards.t.tolist(), backwards.p.tolist()
    ([1, 0], [74, 89], [0, 0])
    """

    def reverse(own: Events, wanted: float) -> Events:
        if not wanted:
            return own
        start, end = span_of(own)
        # The sum may wrap, as the subtraction then does again.
        total = (start + end - 1 + 2**63) % 2**64 - 2**63
        with on_device_of(own.x):
            x, y, t, p = (library_of(own.x).flip(column, (0,)) for column in columns_of(own)[:4])
            p = astype(p <= 0, "int8") if flip_polarity else contiguous(p)
            return own._with(x=contiguous(x), y=contiguous(y), t=total - astype(t, "int64"), p=p)

    return each_sample(events, reverse, parameter("where", where, events, 0, 1, whole=True))


def drop_events(events: Stream, probability: Any, seed: Seed = None) -> Stream:
    """Drop each event with this probability. A seed gives the same events on every device.

    >>> events = Events(*np.zeros((4, 1000), int), size=(1, 1))
    >>> 700 < len(drop_events(events, 0.25, seed=0)) < 800
    True
    """
    table = like(parameter("probability", probability, events, 0, 1), events.x)
    key = int(np.random.default_rng(seed).integers(2**63))
    return events.select(_mark_at_random(*columns_of(events), table, key))


def add_noise(events: Stream, rate: Any, seed: Seed = None) -> Stream:
    """Add Poisson noise of `rate` events per pixel and second, of either polarity.

    It covers the window, else the earliest time to the latest. Sorted events stay sorted.

    >>> silence = Events([], [], [], [], size=(10, 10), window=(0, 1_000_000))
    >>> 400 < len(add_noise(silence, rate=5, seed=0)) < 600
    True
    """
    add = partial(_add_noise, random=np.random.default_rng(seed))
    return each_sample(events, add, parameter("rate", rate, events, 0, 1e6))


def _add_noise(events: Events, rate: float, random: np.random.Generator) -> Events:
    (start, end), (height, width) = span_of(events), events.size
    expected = rate * height * width * (end - start) / 1e6
    check_output_size((int(expected), 4), 8)
    count = random.poisson(expected)
    if not count:
        return events
    x, y = (random.integers(0, side, count, np.int16) for side in (width, height))
    t, p = np.sort(random.integers(start, end, count)), random.integers(0, 2, count, np.int8)
    noise = Events._trusted(x, y, t, p, events.size, events.window)
    if is_tensor(events.x) and all(map(is_plain_on_cpu, (events.x, events.y))):
        return _merged(events.numpy(), noise).to("cpu")  # NumPy fills under a mask faster
    return _merged(events, noise._map(partial(like, model=events.x)))


def _merged(events: Events, added: Events) -> Events:
    """With each of `added`, which is sorted, after the last of `events` that is no later."""
    joined, library = concatenate([events, added]), library_of(events.x)
    count = len(events)
    with on_device_of(joined.t):
        places = library.searchsorted(joined.t[:count], added.t, side="right")
        # Among unsorted times the places may step back.
        places = places[places.argsort()] + like(np.arange(len(added)), places)
        is_old = library.ones_like(joined.t, dtype=bool)
        is_old[places] = False

        def merge(column: Array) -> Array:
            merged = library.empty_like(column)
            merged[places], merged[is_old] = column[count:], column[:count]
            return merged

        return joined._map(merge)


@step(f"mark_at_random({SCHEMA}, Tensor probabilities, SymInt seed) -> Tensor", gradient=False)
def _mark_at_random(launch: Launch, *arguments: Any) -> Array:
    kept = empty(arguments[0], arguments[0].shape, "bool")
    launch(_core.mark_at_random, *arguments[:-1], kept, arguments[-1])
    return kept
