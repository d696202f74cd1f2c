"""A mutated or cut file is read, or refused by a ValueError that names it, in little memory."""

import tracemalloc

import bag_files as bags
import h5py
import hdf5plugin
import numpy as np
import pytest
import recording_files as files
from recording_files import SIZE, WRITERS, random_rows

from pyevdtl import io

ROWS = random_rows(40)
ROUNDS = 40
MOST_BYTES = 100 << 20
EXTREMES = [bytes(4), b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x00\x00\x00\x80", b"\x01\0\0\0"]


def evt3_with_vectors(path):
    words = [*files.evt3_words(ROWS), 0x3802, 0x4801, 0x5F81, 0xA201]
    return files.raw(path, "3.0", words, header="")


def aedat2_with_everything(path):
    corners = [(s, x, y) for s in (0, 1) for x in (0, 239) for y in (0, 179)]
    frame = [(1 << 31 | y << 22 | x << 12 | s << 10, 9) for s, x, y in corners]
    sample = [(0x80000C00 | i << 28, 20) for i in range(7)]
    return files.jaer(path, [(7 << 12, 5), (0x403, 6), *frame, *sample] * 3)


def aedat4_with_everything(path, compression):
    dv = pytest.importorskip("dv_processing")
    kind = getattr(dv.CompressionType, compression)
    config = dv.io.MonoCameraWriter.DAVISConfig("camera", SIZE[::-1], kind)
    writer, store = dv.io.MonoCameraWriter(str(path), config), dv.EventStore()
    for x, y, t, p in ROWS.tolist():
        store.push_back(t, x, y, bool(p))
    writer.writeEvents(store)
    writer.writeFrame(dv.Frame(5, np.zeros((3, 4), np.uint8)))
    writer.writeImu(dv.IMU(5, *range(10)))
    writer.writeTrigger(dv.Trigger(5, dv.TriggerType.EXTERNAL_SIGNAL_FALLING_EDGE))
    return path


def bag_with_everything(path, compression=None):
    topics = {
        "/c/events": bags.event_arrays(ROWS, SIZE),
        "/c/image_raw": [bags.image(5, np.zeros((3, 4, 3), np.uint8), "bgr8")],
        "/c/imu": [bags.imu(5, (1, 2, 3), (4, 5, 6))],
    }
    if path.suffix == ".bag":
        return bags.write(path, topics, compression=compression)
    folder = bags.write(path.with_suffix(""), topics, path.suffix, compression)
    return next(folder.glob(f"*{path.suffix}"))


SEEDS = {name: lambda path, write=write: write(path, ROWS) for name, write in WRITERS.items()} | {
    "vectors.raw": evt3_with_vectors,
    "everything.aedat": aedat2_with_everything,
    "plain.aedat4": lambda path: aedat4_with_everything(path, "NONE"),
    "lz4.aedat4": lambda path: aedat4_with_everything(path, "LZ4"),
    "zstd.aedat4": lambda path: aedat4_with_everything(path, "ZSTD"),
    "everything.bag": bag_with_everything,
    "lz4.bag": lambda path: bag_with_everything(path, "LZ4"),
    "everything.mcap": bag_with_everything,
}


def mutated(original, random):
    data = bytearray(original)
    used = np.flatnonzero(data)  # padding is not worth hitting
    for _ in range(random.integers(1, 4)):
        at, kind = min(random.choice(used) + random.integers(3), len(data) - 1), random.integers(8)
        if kind == 0:
            return data[:at]
        new = EXTREMES[random.integers(len(EXTREMES))] if kind < 3 else random.bytes(1)
        data[at : at + len(new)] = new
    return data[: len(original)]


def read_or_refuse(path):
    refusals = []
    uses = [
        lambda recording: recording.read(),
        lambda recording: (recording.window(0, 1100), recording.time_range),
        lambda recording: (recording.triggers, recording.imu),
        lambda recording: list(recording.frames),
    ]
    tracemalloc.start()
    try:
        with io.open(path) as recording:
            for use in uses:
                try:
                    use(recording)
                except ValueError as error:
                    refusals.append(error)
    except ValueError as error:
        refusals.append(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert all(str(error).startswith(f"{path}: ") for error in refusals), refusals
    assert peak < MOST_BYTES
    return refusals


@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files(tmp_path, name):
    path, random = SEEDS[name](tmp_path / name), np.random.default_rng(1)
    original = path.read_bytes()
    assert not read_or_refuse(path)
    for _ in range(ROUNDS):
        path.write_bytes(mutated(original, random))
        read_or_refuse(path)


@pytest.mark.parametrize(
    "storage",
    [{"compression": 1, "shuffle": True}, {"fletcher32": True}, dict(hdf5plugin.Blosc("zstd"))],
    ids=["gzip", "checksums", "blosc"],
)
def test_mutated_hdf5_chunks(tmp_path, storage):
    path = files.datasets(tmp_path / "a.h5", files.columns_of(random_rows(300)), **storage)
    with h5py.File(path) as file:
        original = file["t"].id.read_direct_chunk((0,))[1]
    random = np.random.default_rng(1)
    for _ in range(ROUNDS // 4):
        with h5py.File(path, "a") as file:
            file["t"].id.write_direct_chunk(
                (0,), bytes(mutated(original, random)).ljust(len(original))
            )
        read_or_refuse(path)
