"""HDF5 columns that are read around the library, against what the library reads."""

import h5py
import hdf5plugin
import numpy as np
import pytest
import recording_files as files

from pyevdtl import _core, io

COUNT = 70_001
STORAGE = {
    "contiguous": {},
    "chunks": {"chunks": (20_000,)},
    "checksums": {"chunks": (999,), "fletcher32": True},
    "gzip": {"chunks": (5000,), "compression": 1},
    "everything": {"chunks": (30_000,), "compression": 1, "shuffle": True, "fletcher32": True},
    "blosc": {"chunks": (40_000,), **hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.BITSHUFFLE)},
    "lzf": {"compression": "lzf"},
}


def written(path, types=("u2", "u2", "u4", "u1"), **storage):
    columns = files.columns_of(files.random_rows(COUNT))
    arrays = {name: columns[name].astype(kind) for name, kind in zip("xytp", types, strict=True)}
    return files.datasets(path, arrays | {"t_offset": 10**15}, **storage)


def assert_reads_as_h5py_does(path):
    recording = io.open(path, files.SIZE)
    with h5py.File(path) as file:
        expected = [file[name][()].astype(np.int64) + 10**15 * (name == "t") for name in "xytp"]
    for parts in ([recording.read()], list(recording.chunks())):
        for name, column in zip("xytp", expected, strict=True):
            assert np.array_equal(np.concatenate([getattr(p, name) for p in parts]), column)


@pytest.mark.parametrize("types", [("u2", "u2", "u4", "u1"), (">i4", "f8", ">i8", "?")], ids=str)
@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage(tmp_path, storage, types):
    assert_reads_as_h5py_does(written(tmp_path / "a.h5", types, **STORAGE[storage]))


@pytest.mark.parametrize("storage", [name for name in STORAGE if name != "lzf"])
def test_sound_chunks_are_not_left_to_the_library(tmp_path, monkeypatch, storage):
    recording = io.open(written(tmp_path / "a.h5", **STORAGE[storage]))
    monkeypatch.delattr(h5py.Dataset, "__getitem__")
    assert len(recording.read()) == COUNT


@pytest.mark.parametrize("storage", ["contiguous", "chunks", "gzip"])
def test_rows_that_were_never_written_have_the_fill_value(tmp_path, storage):
    with h5py.File(written(tmp_path / "a.h5"), "a") as file:
        del file["x"], file["y"]
        file.create_dataset("x", (COUNT,), "u2", fillvalue=3, **STORAGE[storage])
        file.create_dataset("y", (COUNT,), "u2", fillvalue=4, **STORAGE[storage])[:9] = 1
    assert_reads_as_h5py_does(tmp_path / "a.h5")


def test_integers_with_unused_bits(tmp_path):
    with h5py.File(written(tmp_path / "a.h5"), "a") as file:
        x, kind = file.pop("x")[()], h5py.h5t.STD_U16LE.copy()
        kind.set_precision(12)
        kind.set_offset(2)
        h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple((COUNT,)))
        file["x"][:] = x
    assert_reads_as_h5py_does(tmp_path / "a.h5")


@pytest.mark.parametrize("storage", ["checksums", "gzip", "everything"])
def test_a_flipped_bit_is_noticed(tmp_path, storage):
    path = written(tmp_path / "a.h5", **STORAGE[storage])
    with h5py.File(path) as file:
        chunk = file["t"].id.get_chunk_info(2)
    data = bytearray(path.read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"a\.h5: .*damaged"):
        io.read(path)


@pytest.mark.parametrize("length", [1, 2, 513, 100_000])
def test_the_checksum_is_the_librarys(simd, tmp_path, length):
    noise = np.random.default_rng(0).integers(0, 256, length)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for k, data in enumerate((noise, np.zeros(length), np.full(length, 255))):
            dataset = file.create_dataset(
                str(k), (length,), "u1", data, chunks=length, fletcher32=True
            )
            dataset.flush()
            assert _core.checksum_matches(dataset.id.read_direct_chunk((0,))[1])
