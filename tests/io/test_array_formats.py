"""HDF5, npy and npz."""

import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
import recording_files as files
from recording_files import SIZE, columns_of, datasets, random_rows, rows_of

from pyevdtl import io

ROWS = random_rows(200)
COLUMNS = columns_of(ROWS)


def dsec(path, times=(0, 2**32 - 1)):
    arrays = {
        "events/x": np.uint16([1, 2]),
        "events/y": np.uint16([3, 4]),
        "events/t": np.uint32(times),
        "events/p": np.uint8([0, 1]),
        "t_offset": np.int64(1000),
    }
    return datasets(path, arrays, **hdf5plugin.Blosc(cname="zstd"))


def test_dsec_adds_its_offset_in_64_bits(tmp_path):
    recording = io.open(dsec(tmp_path / "events.h5"))
    assert rows_of(recording.read()) == [[1, 3, 1000, 0], [2, 4, 2**32 + 999, 1]]
    assert len(recording.window(1000, 1001)) == 1


def test_blosc_says_what_to_install(tmp_path, monkeypatch):
    path = dsec(tmp_path / "events.h5")
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    with pytest.raises(ImportError, match="hdf5plugin is not installed"):
        io.read(path)


def test_mvsec_seconds_keep_their_microseconds(tmp_path):
    images = np.arange(48, dtype=np.uint8).reshape(2, 4, 6)
    arrays = {
        "davis/left/events": [[1, 2, 1506117898.000001, -1], [3, 0, 1506117898.000002, 1]],
        "davis/left/image_raw": images,
        "davis/left/image_raw_ts": [1506117898.0, 1506117898.5],
        "davis/left/imu": [[1.0, 2, 3, 4, 5, 6]],
        "davis/left/imu_ts": [1506117898.25],
        "davis/right/events": [[5, 5, 1506117898.0, 1]],
    }
    path = datasets(tmp_path / "day_data.hdf5", arrays)
    recording, start = io.open(path), 1506117898_000000
    assert rows_of(recording.read()) == [[1, 2, start + 1, 0], [3, 0, start + 2, 1]]
    assert (recording.size, recording.read().x.dtype) == ((4, 6), np.int16)
    assert recording.frames[1].t == start + 500_000
    assert np.array_equal(recording.frames[1].image, images[1])
    assert recording.imu["angular_velocity"].tolist() == [[4, 5, 6]]
    right = io.read(path, stream="davis/right")
    assert (rows_of(right), right.size) == ([[5, 5, start, 1]], (260, 346))


@pytest.mark.parametrize(
    "names",
    [
        ("events/xs", "events/ys", "events/ts", "events/ps"),
        ("X", "Y", "Timestamp", "Polarity"),
        ("run/dvs/x", "run/dvs/y", "run/dvs/t_us", "run/dvs/pol"),
    ],
)
def test_common_column_names_are_known(tmp_path, names):
    path = datasets(tmp_path / "a.H5", dict(zip(names, ROWS.T, strict=True)))
    assert rows_of(io.read(path)) == ROWS.tolist()


def test_unknown_layouts_are_listed_and_can_be_mapped(tmp_path):
    names = ("g/a", "g/b", "g/c", "g/d")
    path = datasets(tmp_path / "a.h5", dict(zip(names, ROWS.T, strict=True)))
    with pytest.raises(ValueError, match=r"columns=.*holds: g/a \(200,\), g/b"):
        io.open(path)
    assert rows_of(io.read(path, columns=dict(zip("xytp", names, strict=True)))) == ROWS.tolist()


def test_several_sets_of_events_need_a_choice(tmp_path):
    np.savez(tmp_path / "a.npz", one=ROWS[:99], two=ROWS)
    with pytest.raises(ValueError, match="stream=: one, two"):
        io.open(tmp_path / "a.npz")
    assert rows_of(io.read(tmp_path / "a.npz", stream="two")) == ROWS.tolist()


def structured(rows):
    fields = [("x", "<u2"), ("y", ">u2"), ("t", ">i8"), ("p", "<i2")]
    return np.array([tuple(row) for row in rows], fields)


def test_structured_rows_in_any_byte_order(tmp_path):
    assert rows_of(io.read(files.npy(tmp_path / "a.npy", structured(ROWS)))) == ROWS.tolist()


def test_prophesee_hdf5_is_read_unless_it_uses_ecf(tmp_path):
    path = datasets(tmp_path / "a.hdf5", {"CD/events": structured(ROWS)}, {"geometry": "640x480"})
    events = io.read(path)
    assert (rows_of(events), events.size) == (ROWS.tolist(), (480, 640))
    with h5py.File(path, "w") as file:
        dtype = structured(ROWS).dtype
        file.create_dataset("CD/events", (9,), dtype, compression=0x8ECF, allow_unknown_filter=True)
    with pytest.raises(ValueError, match="ECF compression is not supported"):
        io.open(path)


def test_float_times_need_a_unit(tmp_path):
    path = datasets(tmp_path / "a.h5", columns_of(ROWS[:2]) | {"t": [0.0, 0.7]})
    with pytest.raises(ValueError, match="time_unit="):
        io.open(path)
    assert io.read(path, time_unit="s").t.tolist() == [0, 700_000]
    with h5py.File(path, "a") as file:
        file["t"].attrs["unit"] = "ms"
    assert io.read(path).t.tolist() == [0, 700]


def test_unix_nanoseconds_are_not_taken_for_microseconds(tmp_path):
    path = files.npz(tmp_path / "a.npz", [(0, 0, 1_700_000_000_000_001_000, 1)])
    with pytest.raises(ValueError, match=r"too large for microseconds.*time_unit="):
        io.open(path)
    assert io.read(path, time_unit="ns").t.tolist() == [1_700_000_000_000_001]


@pytest.mark.parametrize("start", [2**24, 2**31 - 1, 1_700_000_000_000_000])
def test_large_times_stay_distinct(tmp_path, start):
    rows = [[0, 0, start, 1], [0, 0, start + 1, 1]]
    assert rows_of(io.read(files.npy(tmp_path / "a.npy", rows), order="xytp")) == rows


def with_polarity(tmp_path, p):
    return datasets(tmp_path / "a.h5", columns_of(ROWS[: len(p)]) | {"p": p})


@pytest.mark.parametrize("p", [np.uint8([0, 1]), np.int8([-1, 1]), [False, True], [-1.0, 1.0]])
def test_every_polarity_convention_gives_0_and_1(tmp_path, p):
    assert io.read(with_polarity(tmp_path, p)).p.tolist() == [0, 1]


@pytest.mark.parametrize(
    "p", [np.uint32([1, 4294967295]), [1, 257], [1, 0.5], [1, np.nan], [-1, 0]], ids=str
)
def test_corrupt_polarity_is_reported(tmp_path, p):
    with pytest.raises(ValueError, match=rf"event 1 .*p={p[1]}.*polarity"):
        io.read(with_polarity(tmp_path, p))


def test_fractional_coordinates_stay_floats_even_outside(tmp_path):
    arrays = columns_of(ROWS[:3]) | {"x": np.float32([1.25, -0.5, 70]), "y": np.float32([1, 2, 3])}
    path = datasets(tmp_path / "a.h5", arrays)
    events = io.read(path, SIZE)
    assert (events.x.tolist(), events.y.dtype) == ([1.25, -0.5, 70], np.float32)
    assert io.read(path, SIZE, drop_outside=True).x.tolist() == [1.25, -0.5]


@pytest.mark.parametrize("order", ["txyp", "xytp", "xypt", "tpxy"])
def test_column_order_is_found_where_only_one_is_possible(tmp_path, order):
    path = files.npy(tmp_path / "a.npy", np.stack([COLUMNS[key] for key in order], axis=1))
    assert rows_of(io.read(path)) == ROWS.tolist()


def test_an_ambiguous_column_order_is_not_guessed(tmp_path):
    path = files.npy(tmp_path / "a.npy", [[1, 2, 3, 1], [2, 3, 4, 0]])
    with pytest.raises(ValueError, match="could be txyp or xytp; give order="):
        io.open(path)
    assert io.read(path, order="TYXP").x.tolist() == [3, 4]


def test_columns_of_different_lengths(tmp_path):
    with pytest.raises(ValueError, match=r"differ in length.*p has 5"):
        io.open(datasets(tmp_path / "a.h5", COLUMNS | {"p": COLUMNS["p"][:5]}))


def test_pickles_are_never_loaded(tmp_path):
    objects = np.array([{"x": 1}] * 200)
    np.savez(tmp_path / "needed.npz", **(COLUMNS | {"x": objects}))
    np.savez(tmp_path / "extra.npz", **COLUMNS, notes=objects)
    for path in (files.npy(tmp_path / "a.npy", objects), tmp_path / "needed.npz"):
        with pytest.raises(ValueError, match="pickled"):
            io.read(path)
    assert rows_of(io.read(tmp_path / "extra.npz")) == ROWS.tolist()
