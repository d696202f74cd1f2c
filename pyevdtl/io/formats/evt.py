"""Prophesee's EVT2 and EVT3 word streams, decoded a buffer at a time.

The words are stateful. A decoder maps (words, state) to events, and `advance` gives the state
for the next buffer, so decoding can resume anywhere that a state was kept.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pyevdtl.events import MAX_SIDE
from pyevdtl.io.binary import unwrap
from pyevdtl.io.sensors import trigger_edges
from pyevdtl.io.source import Array, Block

ROW, SINGLE, BASE, VECTOR_12, VECTOR_8, TIME_LOW, TIME_HIGH, TRIGGER = 0, 2, 3, 4, 5, 6, 8, 10


class State(NamedTuple):
    t: int | None = None
    y: int = -1
    x: int = 0
    p: int = 0


def _hold(values: Array, starts: Array, length: int) -> Array:
    """Repeat values[0] until starts[0], then values[1] until starts[1], and so on."""
    return np.repeat(values, np.diff(starts, prepend=0, append=length))


class Decoder:
    """One buffer of words, with its time words read."""

    name: str
    word: np.dtype[Any]
    kind_shift: int

    def __init__(self, words: Array, state: State) -> None:
        self.words, self.state = words, state
        self.kinds = (words >> self.kind_shift).astype(np.uint8)
        # clock[i] is the time after i time words, which lie at `ticks`.
        self.ticks, times = self._time_words()
        self.clock = np.concatenate(([state.t or 0], times))

    def _time_words(self) -> tuple[Array, Array]:
        raise NotImplementedError

    def events(self) -> Block:
        raise NotImplementedError

    def triggers(self) -> Array:
        raise NotImplementedError

    def _trigger_words(self) -> tuple[Array, Array]:
        at = np.flatnonzero(self.kinds == TRIGGER)
        return self.words[at], self.clock[np.searchsorted(self.ticks, at)]

    def bounds(self) -> tuple[int, int]:
        """Loose bounds on the events' times; an EVT2 event adds up to 63 to the clock."""
        clock = self.clock[1:] if self.state.t is None and 0 in self.ticks[:1] else self.clock
        return int(clock.min()), int(clock.max()) + 63

    def advance(self) -> State:
        return self.state._replace(t=int(self.clock[-1]))


class Evt2(Decoder):
    """32-bit words; each event holds its pixel and the low 6 bits of its time."""

    name = "EVT2"
    word = np.dtype("<u4")
    kind_shift = 28

    def _time_words(self) -> tuple[Array, Array]:
        ticks = np.flatnonzero(self.kinds == TIME_HIGH)
        previous = None if self.state.t is None else self.state.t >> 6
        return ticks, unwrap(self.words[ticks] & 0x0FFFFFFF, 28, previous) << 6

    def events(self) -> Block:
        is_event = self.kinds < 2
        words = self.words[is_event]
        others = np.flatnonzero(~is_event)
        t = _hold(self.clock, self.ticks - np.searchsorted(others, self.ticks), len(words))
        t += (words >> 22) & 63
        x = (words >> 11).astype(np.int16) & 0x7FF
        return Block(x, words.astype(np.int16) & 0x7FF, t, (words >> 28).astype(np.int8))

    def triggers(self) -> Array:
        words, t = self._trigger_words()
        return trigger_edges(t + ((words >> 22) & 63), (words >> 8) & 31, words & 1)


class Evt3(Decoder):
    """16-bit words; time, row and a running column are sent only when they change."""

    name = "EVT3"
    word = np.dtype("<u2")
    kind_shift = 12

    def _time_words(self) -> tuple[Array, Array]:
        ticks = np.flatnonzero((self.kinds == TIME_HIGH) | (self.kinds == TIME_LOW))
        values = self.words[ticks] & 0xFFF
        is_high = self.kinds[ticks] == TIME_HIGH
        high, low = divmod(self.state.t or 0, 4096)
        highs = unwrap(values[is_high], 12, None if self.state.t is None else high)
        highs = np.concatenate(([high], highs))[np.cumsum(is_high)]
        # A new high word clears the low bits. The camera also repeats it, which changes nothing.
        sets_low = ~is_high | (np.diff(highs, prepend=high) != 0)
        lows = np.concatenate(([low], np.where(is_high, 0, values)[sets_low]))
        return ticks, (highs << 12) + lows[np.cumsum(sets_low)]

    def _vectors(self) -> tuple[Array, Array, Array, Array]:
        """Positions of the base and vector words; then masks, and x and p before each word."""
        at = np.flatnonzero(self.kinds - np.uint8(BASE) <= VECTOR_8 - BASE)
        words, kinds = self.words[at], self.kinds[at]
        widths = np.array([0, 12, 8], np.uint16)[kinds - BASE]
        travelled = np.concatenate(([0], np.cumsum(widths, dtype=np.int64)))
        bases = np.flatnonzero(kinds == BASE)
        origins = np.concatenate(([self.state.x], (words[bases] & 0x7FF) - travelled[bases]))
        signs = np.concatenate(([self.state.p], (words[bases] >> 11) & 1))
        x = _hold(origins, bases + 1, len(at) + 1) + travelled
        p = _hold(signs, bases + 1, len(at) + 1)
        return at, (words & ((1 << widths) - 1)).astype("<u2"), np.minimum(x, MAX_SIDE - 12), p

    def _last(self, kind: int) -> int:
        return self.kinds.tobytes().rfind(kind)

    def advance(self) -> State:
        _, y, x, p = self.state
        row, base = self._last(ROW), self._last(BASE)
        if row >= 0:
            y = int(self.words[row]) & 0x7FF
        if base >= 0:
            p, x = divmod(int(self.words[base]) & 0xFFF, 0x800)
        after = self.kinds[base + 1 :]
        x += int(12 * (after == VECTOR_12).sum() + 8 * (after == VECTOR_8).sum())
        return State(int(self.clock[-1]), y, x, p)

    def events(self) -> Block:
        at, masks, first_x, sign = self._vectors()
        bits = np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little").view(bool))
        vector = bits >> 4
        counts = (self.kinds == SINGLE).view(np.uint8)
        counts[at] = np.bincount(vector, minlength=len(at))
        emitted = np.cumsum(counts, dtype=np.int32)
        total = int(emitted[-1])

        singles = np.flatnonzero(self.kinds == SINGLE)
        words = np.zeros(total, np.int16)
        words[emitted[singles] - 1] = self.words[singles]
        x, p = words & 0x7FF, ((words >> 11) & 1).astype(np.int8)
        from_vectors = np.flatnonzero(words == 0)
        x[from_vectors] = first_x[vector] + (bits & 15)
        p[from_vectors] = sign[vector]

        rows = np.flatnonzero(self.kinds == ROW)
        ys = np.concatenate(([self.state.y], self.words[rows] & 0x7FF)).astype(np.int16)
        y = _hold(ys, emitted[rows], total)
        t = _hold(self.clock, emitted[self.ticks], total)
        # A recording can begin in the middle of a row, whose number it then never states.
        skip = int((y < 0).sum()) if self.state.y < 0 else 0
        return Block(x[skip:], y[skip:], t[skip:], p[skip:])

    def triggers(self) -> Array:
        words, t = self._trigger_words()
        return trigger_edges(t, (words >> 8) & 15, words & 1)
