"""The native decoders against slow, obvious twins, on any bytes and any number of threads."""

import numpy as np
import pytest
import recording_files as files
from recording_files import rows_of

import pyevdtl as ev
from pyevdtl import _core
from pyevdtl.io import decoding

Encoding = _core.Encoding
HEIGHT = 180


def decode_evt2(words):
    rows, high = [], 0
    for word in words:
        if word >> 28 == 8:
            high = files.widened(word % 2**28, high, 2**28)
        elif word >> 28 < 2:
            rows.append([word >> 11 & 2047, word & 2047, high * 64 + (word >> 22 & 63), word >> 28])
    return rows


def with_times(pairs):
    t = 0
    for address, reading in pairs:
        t = files.widened(reading, t, 2**32)
        yield address, t


def decode_dat(data):
    pairs = with_times(data.view("<u4").reshape(-1, 2)[:, ::-1].tolist())
    return [[a % 2**14, a >> 14 & 2**14 - 1, t, a >> 28] for a, t in pairs]


def decode_davis(data):
    pairs = with_times(data.view(">u4").reshape(-1, 2).tolist())
    events = ((a, t) for a, t in pairs if not a >> 31 and not a >> 10 & 1)
    return [[a >> 12 & 1023, HEIGHT - 1 - (a >> 22), t, a >> 11 & 1] for a, t in events]


TWINS = {
    Encoding.EVT2: lambda data: decode_evt2(data.view("<u4").tolist()),
    Encoding.EVT3: lambda data: files.decode_evt3(data.view("<u2").tolist()),
    Encoding.DAT2: decode_dat,
    Encoding.DAVIS: decode_davis,
}


def noise(encoding, seed, length):
    """Random words. Each seed makes other kinds rare, and moves the clock at another pace."""
    random = np.random.default_rng(seed)
    size, bits = {Encoding.EVT2: (4, 28), Encoding.EVT3: (2, 12)}.get(encoding, (8, 32))
    count = length // size
    pace = int(2**bits * random.choice([0, 1e-6, 1e-3, 1])) + 1
    steps = random.integers(-(pace // 2), pace + 1, count) * (random.random(count) < 0.3)
    clock = (random.integers(2**bits) + np.cumsum(steps)) % 2**bits
    values = random.integers(0, 2**bits, count)
    if size == 8:
        dat = encoding == Encoding.DAT2
        words = np.stack([clock, values] if dat else [values, clock], 1).astype(
            "<u4" if dat else ">u4"
        )
        return words.ravel().view(np.uint8)
    weights = 10.0 ** random.choice([0, 0, -2, -5], 16)
    kinds = random.choice(16, count, p=weights / weights.sum())
    return (kinds << bits | np.where(kinds == 8, clock, values)).astype(f"<u{size}").view(np.uint8)


@pytest.fixture
def threads():
    yield ev.set_num_threads
    ev.set_num_threads(None)


@pytest.mark.parametrize("encoding", TWINS, ids=lambda encoding: encoding.name)
def test_any_words_match_the_twin(simd, encoding):
    for seed in range(12):
        data = noise(encoding, seed, 8000)
        assert rows_of(decoding.decode_words(encoding, data, None, HEIGHT).events) == TWINS[
            encoding
        ](data)


@pytest.mark.parametrize("encoding", TWINS, ids=lambda encoding: encoding.name)
def test_threads_change_nothing(threads, encoding):
    for seed in range(25):
        data, results = noise(encoding, seed, 600_000), []
        for count in (1, 7):
            threads(count)
            results.append(decoding.decode_words(encoding, data, None, HEIGHT))
        alone, shared = results
        assert alone[1:] == shared[1:]
        assert all(map(np.array_equal, alone.events[:4], shared.events[:4]))


@pytest.mark.parametrize("length", range(0, 40))
def test_an_incomplete_last_record_is_ignored(length):
    data = np.full(length, 0x4F, np.uint8)
    for encoding in Encoding.__members__.values():
        decoding.decode_words(encoding, data)
    for packing, stride in ((_core.Packing.ROS1, 13), (_core.Packing.ROS2, 16)):
        assert len(decoding.decode_packets(packing, [data]).t) == len(range(13, length + 1, stride))


@pytest.mark.parametrize(
    ("value", "stored", "wanted", "fits"),
    [
        (32767, "u2", "i2", True),
        (32768, "u2", "i2", False),
        (65537, "i8", "i2", False),
        (-1, "i4", "i1", True),
        (255, "u1", "i1", False),
        (2**63, "u8", "i8", False),
        (2**32 - 1, "u4", "i8", True),
        (-32768, "f4", "i2", True),
        (0.5, "f8", "i2", False),
        (np.nan, "f2", "i2", False),
        (2.0**63, "f8", "i8", False),
    ],
)
def test_narrowing_never_changes_a_value(simd, value, stored, wanted, fits):
    values, out = np.zeros(99, stored), np.empty(99, wanted)
    values[40] = value
    assert _core.copy_exactly(values, out, 0) == fits
    assert not fits or out.tolist() == values.tolist()
