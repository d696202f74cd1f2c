"""The way to the native decoders: bytes in, blocks out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyevdtl import _core
from pyevdtl._memory import keep_freed_memory
from pyevdtl._threads import get_num_threads
from pyevdtl.io.allocation import GrowingColumns, new_columns
from pyevdtl.io.binary import records, rest_of
from pyevdtl.io.sensors import trigger_edges
from pyevdtl.io.source import BLOCK, Array, Block, Source

WORD_BYTES = {_core.Encoding.EVT2: 4, _core.Encoding.EVT3: 2}
_TIME_HIGH = 8
_BLOCK_BYTES = 8 * BLOCK


class Decoded(NamedTuple):
    events: Block
    state: Any
    """What decoding the words that follow needs to know."""
    trigger_rows: bytes

    @property
    def triggers(self) -> Array:
        return trigger_edges(*np.frombuffer(self.trigger_rows, np.int64).reshape(-1, 3).T)


def decode_words(
    encoding: _core.Encoding, words: Any, state: Any = None, height: int = 0
) -> Decoded:
    """Decode a run of a stream's words, from its start or from the previous run's `state`."""
    threads = get_num_threads()
    columns, state, rows = _core.decode_words(encoding, words, state, height, new_columns, threads)
    return Decoded(Block(*columns), state, rows)


def batched(packets: Iterable[tuple[Any, Any]], least: int) -> Iterator[list[tuple[Any, Any]]]:
    """Group pairs of a place and bytes, so that all groups but the last have `least` bytes."""
    batch, length = [], 0
    for packet in packets:
        batch.append(packet)
        length += len(packet[1])
        if length >= least:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def decode_packets(packing: _core.Packing, packets: list[Any], mark: Any = None) -> Block:
    columns = _core.decode_packets(packing, packets, new_columns, get_num_threads())
    return _as_stored(packing, Block(*columns, mark))


def decode_batches(packing: _core.Packing, batches: Iterable[tuple[list[Any], float]]) -> Block:
    """All the batches of packets in one block. Each comes with the share of the file now read."""
    keep_freed_memory()
    columns = GrowingColumns()
    for packets, done in batches:
        _core.decode_packets(
            packing, packets, partial(columns.extend, done=done), get_num_threads()
        )
    return _as_stored(packing, columns.block())


def _as_stored(packing: _core.Packing, block: Block) -> Block:
    """In the format's own types, so that a bad value is reported as it is in the file."""
    pixel = np.int16 if packing == _core.Packing.AEDAT4 else np.uint16
    x, y, t, p, mark = block
    return Block(x.view(pixel), y.view(pixel), t, p.view(np.uint8), mark)


def undated_bytes(encoding: _core.Encoding, start: Any) -> int:
    """How much of an EVT stream's `start` lies ahead of its first high time word."""
    size = WORD_BYTES[encoding]
    kinds = np.frombuffer(start, np.uint8)[size - 1 :: size]
    # It nearly always comes early.
    for count in (256, BLOCK):
        if len(found := np.flatnonzero(kinds[:count] >> 4 == _TIME_HIGH)):
            return int(found[0]) * size
    return 0


class WordFile(Source):
    """A file that from `offset` to its end is one stream of words."""

    encoding: _core.Encoding
    offset: int
    time_offset = 0

    def _decode(self, words: Array, state: Any = None) -> Decoded:
        decoded = decode_words(self.encoding, words, state, self.size[0] if self.size else 0)
        if self.time_offset:
            decoded.events.t[:] += self.time_offset
        return decoded

    def runs(self, mark: Any = None) -> Iterator[tuple[Any, Decoded]]:
        start, state = mark or (self.offset, None)
        for offset, words in records(self.path, start, np.uint8, _BLOCK_BYTES):
            decoded = self._decode(words, state)
            yield (offset, state), decoded
            state = decoded.state

    def blocks(self, mark: Any = None) -> Iterator[Block]:
        return (decoded.events._replace(mark=here) for here, decoded in self.runs(mark))

    def whole(self) -> Block:
        return self._decode(rest_of(self.path, self.offset)).events
