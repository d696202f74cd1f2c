"""The streaming tracker, and `pyevdtl track`."""

import json
import tracemalloc

import cv2
import numpy as np
import pytest
import torch
import twins
from dense_twins import tracker_pixels
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins import Centroid, moving_dots

import pyevdtl as ev
from pyevdtl.io.tracks import read_tracks
from pyevdtl.tracker import Tracker, load

SIZE = (64, 80)
FRAME = np.zeros(SIZE, np.uint8)
LENS = ev.Calibration((70, 70, 40, 32), (-0.25, 0.05, 0, 0))


def follower(points=((20, 20),), **options):
    return Tracker(SIZE, FRAME, 0, points, network=Centroid(), **options)


def test_steps_are_the_published_loop(scenes, weights):
    with ev.open(scenes / "s0") as recording:
        events, frame = recording.read(), recording.frames[0].image
    net, points = load(weights), np.array([[20.3, 30.6], [70.5, 8]], np.float32)
    steps = Tracker(SIZE, frame, 0, points, network=weights).feed(events.cut(0, 50_000), 50_000)

    def cut(image):
        padded = np.pad(image, ((0, 0), (40, 40), (40, 40)))
        xs, ys = (tracker_pixels(points[:, i], 31, SIZE[1 - i]).astype(int) + 40 for i in (0, 1))
        return torch.tensor(padded[:, ys[:, :, None], xs[:, None]].swapaxes(0, 1)).float()

    state = net.start(cut(frame[None] / 255))
    assert [step.time for step in steps] == [10_000, 20_000, 30_000, 40_000, 50_000]
    for step in steps:
        surface = twins.binned_time_surface(events, window=(step.time - 10_000, step.time))
        shift, state = net.step(cut(surface.reshape(10, *SIZE)), state)
        points += shift.detach().numpy()
        np.testing.assert_allclose(step.positions, points, atol=1e-4)


@settings(max_examples=25)
@given(cuts=st.lists(st.integers(0, 200), max_size=12))
def test_packets_of_any_length_give_the_same_steps(cuts):
    events, live, steps = moving_dots([[20, 20]], (100, 50), SIZE, 200_000), follower(), []
    for begin, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        packet = ev.concatenate([events[begin:end]])
        steps += live.feed(packet)
        packet.x[:] = 0  # as a driver reuses its buffer
    expected = follower().feed(events)
    assert len(steps) == 19
    np.testing.assert_array_equal([s.positions for s in steps], [s.positions for s in expected])
    np.testing.assert_allclose(steps[-1].positions, [[38.5, 29.25]], atol=0.6)


def test_order_within_a_packet_does_not_matter():
    events = moving_dots([[20, 20]], (100, 50), SIZE, 100_000)
    shuffled = events[np.random.default_rng(0).permutation(len(events))].to("cpu")
    np.testing.assert_array_equal(*(follower().feed(e)[-1].positions for e in (events, shuffled)))


def test_until_advances_through_silence_and_late_events_are_counted():
    live = follower()
    assert [step.time for step in live.feed(until=35_000)] == [10_000, 20_000, 30_000]
    late = ev.Events([25, 25, 25, 23], [20] * 4, [-5, 100, 29_999, 35_000], [1] * 4, SIZE)
    assert live.feed(late, until=20_000) == []
    assert (live.late_events, live.feed(until=40_000)[0].positions.tolist()) == (2, [[23, 20]])


def test_a_track_ends_when_it_leaves_the_image():
    def run(**options):
        live = Tracker(
            SIZE, FRAME, 0, [[75, 9], [9, 9]], ids=[7, 3], network=Centroid(2), **options
        )
        return [step.ids.tolist() for step in live.feed(until=40_000)]

    assert run() == [[7, 3], [7, 3], [3], [3]]
    assert run(keep_all=True) == [[7, 3]] * 4


@pytest.mark.parametrize("coordinates", ["raw", "undistorted", "normalized"])
def test_a_calibration_changes_only_the_asked_coordinates(coordinates):
    live = follower([[62, 15]], calibration=LENS, coordinates=coordinates)
    live.feed(moving_dots([[62, 15]], (60, 0), SIZE, 100_000), until=100_000)
    raw = np.array([[67.7, 15]])
    ideal = cv2.undistortPoints(raw, LENS.matrix, np.array(LENS.distortion)).reshape(1, 2)
    expected = {"raw": raw, "undistorted": ideal * 70 + (40, 32), "normalized": ideal}[coordinates]
    tolerance = 0.01 if coordinates == "normalized" else 0.7
    np.testing.assert_allclose(live.current.positions, expected, atol=tolerance)


def test_corners_are_detected_in_any_kind_of_frame():
    square = np.pad(np.ones((30, 30)), ((20, 14), (25, 25)))
    for frame in (square, np.dstack([square * 255] * 3).astype("u1"), (square * 1023).astype("u2")):
        found = Tracker(SIZE, frame, 0, network=Centroid()).current.positions
        corners = np.array([[25, 20], [25, 49], [54, 20], [54, 49]])
        np.testing.assert_allclose(sorted(found.tolist()), corners, atol=5)


def test_memory_does_not_grow():
    live, packet = follower(), moving_dots([[20, 20]] * 50, (0, 0), SIZE, 10_000)
    tracemalloc.start()
    used = []
    for step in range(400):
        live.feed(packet.replace(t=packet.t + step * 10_000))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[100] < 100_000  # the events between are 7 MB


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tracker(SIZE, FRAME.T, 0, network=Centroid()), r"frame has size \(80, 64\)"),
        (lambda: Tracker(SIZE, FRAME, 0, network=Centroid()), "no corners"),
        (lambda: Tracker(SIZE, FRAME + 7.0, 0), "floats from 0 to 1"),
        (lambda: follower([[10, 70]]), r"\(10, 70\) is outside the image"),
        (lambda: follower([[np.nan, 7]]), "outside the image"),
        (lambda: follower(np.zeros((0, 2))), "1 to 10,000 rows"),
        (lambda: follower([[1, 1], [2, 2]], ids=[4, 4]), "different whole numbers"),
        (lambda: follower(coordinates="undistorted"), "need a calibration"),
        (lambda: follower(device="abacus"), "cannot use the device"),
        (lambda: follower().feed(ev.Events([], [], [], [], (8, 8))), r"size \(8, 8\)"),
        (lambda: follower().feed(until=1_700_000_000_000_000), "on the events' clock"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_command_writes_tracks_and_a_video(command, scenes, weights, tmp_path):
    scene = scenes / "s0"
    truth = read_tracks(scene / "tracks.gt.txt")
    words = "track --json --keep-all -o t.csv --video t.mp4 --points"
    facts = json.loads(command(words, scene / "tracks.gt.txt", "--weights", weights, scene))
    assert (facts["tracks"], facts["steps"]) == (len(truth), 20)
    assert (tmp_path / "t.csv").read_text().startswith("id,seconds,x,y,confidence\n0,0.000000,")
    with ev.open(scene) as recording:
        points = [track.positions[0] for track in truth.values()]
        live = Tracker(SIZE, recording.frames[0].image, 0, points, network=weights, keep_all=True)
        live.feed(recording.read(), until=200_000)
    ends = [track.positions[-1] for track in read_tracks("t.csv").values()]
    np.testing.assert_allclose(ends, live.current.positions, atol=1e-6)
    assert cv2.VideoCapture("t.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 21


@pytest.mark.parametrize(
    ("options", "points", "message"),
    [
        ("", "0 0 500 5", "outside the image"),
        ("", "0 0.02 5 5", "no frame at 0.020000 s; the nearest is at 0.000000 s"),
        ("", "0 0.2 5 5", "no events after the frame"),
        ("--frame 9", "5 5", "there is no frame 9"),
        ("-o points.txt", "5 5", "would overwrite the input"),
        ("--coordinates undistorted", "5 5", "need a calibration"),
        ("--video out.gif", "5 5", "a video must end in"),
    ],
)
def test_the_command_names_bad_input(command, scenes, weights, tmp_path, options, points, message):
    (tmp_path / "points.txt").write_text(points)
    words = f"track --points points.txt {options} --weights"
    assert message in command(words, weights, scenes / "s0", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["points.txt"]


def test_the_published_network_needs_a_frame(command, scenes, weights):
    error = command("track --weights", weights, scenes / "s0/events.h5", fails=True)
    assert "needs a frame to start from" in error
