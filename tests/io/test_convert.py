"""Our own HDF5 and npz layout."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import recording_files as files
from PIL import Image
from recording_files import random_rows, rows_of

from pyevdtl import io
from pyevdtl.io.source import BLOCK

VERSION_1 = Path(__file__).with_name("version1.h5")
both_layouts = pytest.mark.parametrize("name", ["out.h5", "out.NPZ"])


def converted(source, path, **options):
    io.convert(io.open(source), path, **options)
    return io.open(path)


def assert_is_the_fixture(recording):
    start = 1_700_000_000_000_000
    rows = [[0, 1, start + 9, 1], [3, 2, start + 2, 0], [1, 0, start + 30, 1]]
    assert rows_of(recording.read()) == rows
    assert rows_of(recording.window(start, start + 5)) == rows[1:2]
    assert (recording.size, recording.size_source) == ((3, 4), "inferred")
    grey, colour = recording.frames
    assert (grey[1:], colour[1:]) == ((start + 5, 8), (start + 25, None))
    assert grey.image.tolist() == np.arange(12).reshape(3, 4).tolist()
    assert (colour.image.dtype, colour.image.tolist()) == (np.uint16, [[[1000, 2000, 3000]]])
    (imu,) = recording.imu
    assert np.hstack(imu.tolist()[1:]).tolist() == list(range(1, 11))
    assert (imu["t"], recording.triggers.tolist()) == (start + 1, [(start + 4, 2, 1)])


def test_a_version_1_file_opens_whole():
    assert_is_the_fixture(io.open(VERSION_1))


@both_layouts
def test_converting_loses_nothing(tmp_path, name):
    assert_is_the_fixture(converted(VERSION_1, tmp_path / name))


@both_layouts
def test_unsorted_events_keep_their_order_and_their_windows(tmp_path, name):
    rows = random_rows(2 * BLOCK + 5, jitter=5000)
    recording = converted(files.npz(tmp_path / "a.npz", rows), tmp_path / name)
    assert rows_of(recording.read()) == rows.tolist()
    inside = (rows[:, 2] >= 260_000) & (rows[:, 2] < 266_000)
    assert rows_of(recording.window(260_000, 266_000)) == rows[inside].tolist()


@both_layouts
def test_fractions_that_begin_late_are_kept(tmp_path, name):
    columns = files.columns_of(random_rows(BLOCK + 1))
    columns["x"] = np.append(columns["x"][:-1], 0.1)
    recording = converted(files.datasets(tmp_path / "a.h5", columns), tmp_path / name)
    assert np.array_equal(recording.read().x, columns["x"])


@both_layouts
def test_no_events(tmp_path, name):
    assert len(converted(files.npz(tmp_path / "a.npz", []), tmp_path / name).window(0, 9)) == 0


@pytest.mark.parametrize("compress", [True, False])
def test_plain_h5py_and_numpy_read_the_output(tmp_path, compress):
    rows = random_rows(BLOCK + 5)
    source = files.dat(tmp_path / "a.dat", rows)
    converted(source, tmp_path / "out.h5", compress=compress)
    converted(source, tmp_path / "out.npz")
    with h5py.File(tmp_path / "out.h5") as file, np.load(tmp_path / "out.npz") as archive:
        for key, column in files.columns_of(rows).items():
            assert np.array_equal(file["events"][key], column)
            assert np.array_equal(archive[key], column)
        assert file["pyevdtl_version"][()] == archive["pyevdtl_version"] == 1
        assert file["index"][1].tolist() == (BLOCK, BLOCK + 5, rows[BLOCK, 2], rows[-1, 2])


def edited_fixture(tmp_path, name, value):
    path = shutil.copyfile(VERSION_1, tmp_path / "a.h5")
    with h5py.File(path, "a") as file:
        file[name][...] = value
    return path


def test_a_newer_version_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"format version 2.*upgrade"):
        io.open(edited_fixture(tmp_path, "pyevdtl_version", 2))


@pytest.mark.parametrize("name", ["frames/t", "frames/exposure", "imu"])
def test_a_misshapen_array_is_refused(tmp_path, name):
    path = shutil.copyfile(VERSION_1, tmp_path / "a.h5")
    with h5py.File(path, "a") as file:
        del file[name]
        file[name] = 5
    with pytest.raises(ValueError, match=f"{name} has the wrong shape"):
        converted(path, tmp_path / "out.h5")


def test_a_stale_index_is_noticed(tmp_path):
    with pytest.raises(ValueError, match="do not match their index"):
        io.open(edited_fixture(tmp_path, "events/t", 5)).window(0, 2**62)


def test_the_input_is_never_overwritten(tmp_path):
    path = files.hdf5(tmp_path / "events.h5", random_rows(9))
    (tmp_path / "link.h5").symlink_to(path)
    for source, out in ((path, path), (path, tmp_path / "link.h5"), (tmp_path, path)):
        with pytest.raises(ValueError, match="overwrite the input"):
            converted(source, out)


@both_layouts
def test_a_late_failure_leaves_the_old_output_and_nothing_else(tmp_path, name):
    files.npz(tmp_path / "events.npz", random_rows(9))
    Image.new("L", (64, 48)).save(tmp_path / "a.png")
    (tmp_path / "images.txt").write_text("0 a.png\n1 gone.png\n")
    (tmp_path / name).write_text("old")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ValueError, match=r"gone\.png"):
        converted(tmp_path, tmp_path / name)
    assert (sorted(tmp_path.iterdir()), (tmp_path / name).read_text()) == (before, "old")


@both_layouts
def test_the_output_has_ordinary_permissions(tmp_path, name):
    (tmp_path / "ordinary").touch()
    converted(VERSION_1, tmp_path / name)
    assert os.stat(tmp_path / name).st_mode == os.stat(tmp_path / "ordinary").st_mode
