"""ROS 1 and ROS 2 bags. Seeks, forks and damage are tested with the other formats."""

import pickle
import sqlite3
from contextlib import closing

import bag_files as bags
import numpy as np
import pytest
import recording_files as files
from recording_files import SIZE, random_rows, rows_of

from pyevdtl import io

START = 1_700_000_000_999_000
ROWS = random_rows(300, start=START)
both_versions = pytest.mark.parametrize("storage", [".bag", ".db3"])


def opened(tmp_path, topics, storage=".bag", **options):
    return io.open(bags.write(tmp_path / "a", topics, storage), **options)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        (".bag", None),
        (".bag", "LZ4"),
        (".bag", "BZ2"),
        (".db3", None),
        (".db3", "MESSAGE"),
        (".db3", "FILE"),
        (".mcap", None),
        (".mcap", "STORAGE"),
    ],
)
def test_event_arrays_in_every_container(tmp_path, storage, compression):
    pieces = np.split(ROWS, [0, 1, 3, 3, 6, 200])
    messages = [
        bags.event_array(piece, SIZE, 5 + k // 2, "prophesee_event_msgs", frame_id="c" * k)
        for k, piece in enumerate(pieces)
    ]
    path = bags.write(tmp_path / "a", {"/cd": messages}, storage, compression)
    with io.open(path) as recording:
        assert rows_of(recording.read()) == rows_of(*recording.chunks()) == ROWS.tolist()
        assert (recording.size, recording.size_source) == (SIZE, "header")
        assert recording.format.endswith("bag (prophesee_event_msgs/EventArray)")


@both_versions
@pytest.mark.parametrize(("nanoseconds", "rounded"), [(499, 0), (500, 1)])
def test_times_round_to_the_nearest_microsecond(tmp_path, storage, nanoseconds, rounded):
    events = bags.event_array([(1, 2, 999_999, 1)], (0, 0), 1, extra=nanoseconds)
    recording = opened(tmp_path, {"/e": [events]}, storage)
    assert recording.read().t.tolist() == [999_999 + rounded]
    assert (recording.size, recording.size_source) == ((3, 2), "inferred")


@pytest.mark.parametrize("packets", [False, True])
def test_older_ros2_bags_hold_no_definitions(tmp_path, packets):
    rows = random_rows(50)
    words = files.evt3_words(rows)
    messages = bags.event_packets(words, SIZE) if packets else bags.event_arrays(rows, SIZE)
    path = bags.write(tmp_path / "a", {"/e": messages}, ".db3")
    with closing(sqlite3.connect(path / "a.db3")) as database, database:
        database.execute("DELETE FROM message_definitions")
    assert rows_of(io.read(path)) == rows.tolist()


@both_versions
def test_a_stereo_pair_needs_a_choice_which_brings_its_own_frames(tmp_path, storage):
    topics = {}
    for k, side in enumerate(("left", "right")):
        topics[f"/davis/{side}/events"] = bags.event_arrays([(k, 2, 3, 1)], SIZE)
        topics[f"/davis/{side}/image_raw"] = [bags.image(9, np.full(SIZE, k, np.uint8), "mono8")]
        topics[f"/davis/{side}/image_color"] = [bags.image(9, np.full(SIZE, 7, np.uint8), "mono8")]
        topics[f"/davis/{side}/imu"] = [bags.imu(4 + k, (0, 0, 1), (0, 0, 1))]
    path = bags.write(tmp_path / "a", topics, storage)
    for wrong in (None, "/davis"):
        with pytest.raises(ValueError, match=r"stream=.*/davis/left/events, /davis/right/events"):
            io.open(path, stream=wrong)
    for stream in ("/davis/right/events", "davis/right"):
        recording = io.open(path, stream=stream)
        assert rows_of(recording.read()) == [[1, 2, 3, 1]]
        assert (recording.frames[0].image.max(), recording.imu["t"].tolist()) == (1, [5])


@both_versions
def test_frames_and_inertial_samples(tmp_path, storage):
    pixels = np.random.default_rng(0).integers(0, 65536, (3, 5, 4))
    grey, colour = pixels[..., 0].astype("u2"), pixels.astype("u1")
    images = [
        bags.image(START, grey.astype("u1"), "mono8", padding=3),
        bags.image(START, grey.astype(">u2"), "mono16", padding=1),
        bags.image(START + 5, colour[..., 2::-1].copy(), "bgr8"),
        bags.image(START + 9, colour, "rgba8"),
    ]
    samples = [bags.imu(START, (1, 2, 3), (4, 5, 6)), bags.imu(START + 1, (7, 8, 9), None)]
    topics = {"/dvs/events": bags.event_arrays(ROWS, SIZE), "/dvs/image_raw": images}
    recording = opened(tmp_path, topics | {"/body/imu": samples}, storage)
    frames = pickle.loads(pickle.dumps(recording.frames))
    assert (frames.times - START).tolist() == [0, 0, 5, 9]
    for frame, image in zip(
        frames, (grey.astype("u1"), grey, colour[..., :3], colour), strict=True
    ):
        np.testing.assert_array_equal(frame.image, image, strict=True)
    assert (recording.imu["t"] - START).tolist() == [0, 1]
    assert recording.imu["acceleration"].tolist() == [[1, 2, 3], [7, 8, 9]]
    np.testing.assert_array_equal(recording.imu["angular_velocity"], [[4, 5, 6], [np.nan] * 3])


def test_pictures_of_events_and_other_cameras_are_not_frames(tmp_path):
    images = [bags.image(9, np.zeros(SIZE, np.uint8), "mono8")]
    topics = {"/dvs/rendering": images, "/rgb/image_raw": images}
    assert not opened(tmp_path, topics | {"/dvs/events": bags.event_arrays(ROWS, SIZE)}).frames


def test_packets_keep_the_sensors_clock_and_bring_the_rest_to_it(tmp_path):
    words = [5, 0x2001, 0x8001, 0x6005, 3, 0x2804, 0xA201]
    topics = {
        "/c/events": bags.event_packets(words, SIZE, START),
        "/c/image_raw": [bags.image(START + 40, np.zeros(SIZE, np.uint8), "mono8")],
        "/c/imu": [bags.imu(START + 2, (0, 0, 1), (0, 0, 1))],
    }
    recording = opened(tmp_path, topics)
    assert rows_of(recording.read()) == [[4, 3, 4101, 1]]
    assert recording.triggers.tolist() == [(4101, 2, 1)]
    assert (recording.frames[0].t, recording.imu["t"].tolist()) == (4141, [4103])


def test_a_stray_coordinate_is_reported_as_stored(tmp_path):
    recording = opened(tmp_path, {"/e": bags.event_arrays([(65534, 1, 2, 1)], SIZE)})
    with pytest.raises(ValueError, match="x=65534"):
        recording.read()


def test_refusals_name_the_cause(tmp_path):
    floats = bags.message("float_msgs/msg/EventArray", 1, height=4, width=4, events=[])
    causes = {
        "encoding 'libcaer' is not supported": bags.event_packets([0], SIZE, encoding="libcaer"),
        "float_msgs/EventArray has neither the fields": [floats],
        r"no topic of events; it holds: /e \(sensor_msgs/Imu\)": [bags.imu(1, None, None)],
    }
    for number, (cause, messages) in enumerate(causes.items()):
        with pytest.raises(ValueError, match=cause):
            io.open(bags.write(tmp_path / f"{number}.bag", {"/e": messages}))
