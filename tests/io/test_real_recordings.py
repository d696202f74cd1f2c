"""Recordings from real cameras, against figures from other readers."""

import json

import numpy as np
import pytest
import recording_files as files
from rosbags.highlevel import AnyReader

from pyevdtl import io

RECORDINGS = [
    "formats/street_evt3.raw",
    "formats/spinner_evt2.raw",
    "formats/cradle.aedat4",
    "formats/disk.aedat",
    "formats/ncars.dat",
    "formats/nmnist.bin",
    "formats/pedro_txyp.npy",
    "slider_depth/events.txt",
    "formats/ros1_evt3.bag",
    "formats/ros2_evt3",
]


def test_every_expected_recording_is_listed(shared_data):
    assert set(json.loads((shared_data / "expected.json").read_text())) == set(RECORDINGS)


@pytest.mark.parametrize("name", RECORDINGS)
def test_expected_figures(shared_data, name):
    expected = json.loads((shared_data / "expected.json").read_text())[name]
    recording = io.open(shared_data / name, (100, 120) if "ncars" in name else None)
    events = recording.read()
    found = {
        "size": list(events.size),
        "count": len(events),
        "t_first": events.t[0],
        "t_last": events.t[-1],
        "sum_x": events.x.sum(),
        "sum_y": events.y.sum(),
        "on": events.p.sum(),
    }
    assert expected == {key: found[key] for key in expected}
    assert sum(map(len, recording.windows(duration=3001))) == len(events)


def test_frame_times_are_the_middle_of_the_cameras_exposure_signal(shared_data):
    recording = io.open(shared_data / "formats/cradle.aedat4")
    exposure = recording.triggers[recording.triggers["channel"] == 4]
    opened, closed = exposure["t"][1:3]
    assert len(recording.frames) == 13
    assert recording.frames[0][1:] == ((opened + closed) // 2, closed - opened)


def test_a_slowly_rolling_camera_measures_gravity(shared_data):
    imu = io.open(shared_data / "formats/disk.aedat").imu
    assert np.linalg.norm(imu["acceleration"], axis=1).mean() == pytest.approx(9.8, abs=0.5)


@pytest.mark.parametrize(("name", "frames"), [("slider_depth", 87), ("shake_a", 23)])
def test_folders(shared_data, name, frames):
    recording = io.open(shared_data / name)
    assert (recording.size, len(recording.frames)) == ((180, 240), frames)


def test_bags_hold_what_another_decoder_finds_in_their_packets(shared_data):
    with AnyReader([shared_data / "formats/ros1_evt3.bag"]) as bag:
        packets = [bag.deserialize(data, c.msgtype).events for c, _, data in bag.messages()]
    expected = files.decode_evt3(np.concatenate(packets).view("<u2").tolist())
    columns = np.array(expected).T
    for name in ("ros1_evt3.bag", "ros2_evt3", "ros2_evt3/test_events_1.db3"):
        events = io.read(shared_data / "formats" / name)
        assert np.array_equal([events.x, events.y, events.t, events.p], columns)
