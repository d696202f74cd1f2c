"""Empty, truncated, corrupt and unknown files get an error that names the file."""

import re

import numpy as np
import pytest
import recording_files as files
from recording_files import WRITERS, random_rows

from pyevdtl import io

ROWS = random_rows(300)


@pytest.mark.parametrize("name", WRITERS)
def test_empty_files(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(ValueError, match=f"{re.escape(name)}: the file is empty"):
        io.read(tmp_path / name)


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_files(tmp_path, name):
    path = WRITERS[name](tmp_path / name, ROWS)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(ValueError, match=f"{re.escape(name)}: .*(truncated|line 300)"):
        io.read(path)


@pytest.mark.parametrize("name", [*WRITERS, "notes.pdf"])
def test_noise_is_never_taken_for_events(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(4000))
    with pytest.raises(ValueError, match=re.escape(name)):
        io.read(tmp_path / name)


def test_a_flipped_bit_in_an_npz_fails_its_checksum(tmp_path):
    path = files.npz(tmp_path / "a.npz", ROWS)
    data = bytearray(path.read_bytes())
    data[1000] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match="damaged"):
        io.read(path)


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        (b"#ROSBAG V2.0\n", "the bag is truncated"),
        (b"#!AER-DAT3.1\r\n", "AEDAT 1 and 3 are not supported"),
        (b"\x1f\x8b\x08\x00", "unpack it first"),
        (b"% evt 3.0\n% geometry 99999x99999\n", "out of range"),
        (b"% evt 3.0\n% geome", "truncated inside its header"),
    ],
)
def test_refusals_name_the_cause(tmp_path, head, cause):
    (tmp_path / "a.raw").write_bytes(head)
    with pytest.raises(ValueError, match=cause):
        io.open(tmp_path / "a.raw")


def test_content_outranks_the_extension(tmp_path):
    path = files.evt2(tmp_path / "events.txt", ROWS)
    assert len(io.read(path)) == len(ROWS)


def test_an_option_that_cannot_apply_is_not_ignored(tmp_path):
    with pytest.raises(ValueError, match="time_unit= does not apply"):
        io.open(files.evt2(tmp_path / "a.raw", ROWS), time_unit="s")


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        io.open(tmp_path / "gone.raw")
