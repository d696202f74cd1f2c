"""The simulated scenes' frames, events, tracks, poses and depth agree with each other."""

import filecmp

import cv2
import numpy as np
import pytest

import pyevdtl as ev
from pyevdtl import sim
from pyevdtl.cli import main
from pyevdtl.geometry.poses import Poses
from pyevdtl.geometry.triangulation import reproject
from pyevdtl.io.poses import read_poses

every_scene = pytest.mark.parametrize("kind", [sim.MovingTextures, sim.Room])


@every_scene
@pytest.mark.parametrize("seed", range(3))
def test_tracks_follow_what_the_frames_show(kind, seed):
    scene = kind((120, 160), seed, 100)
    tracks = sim.exact_tracks(scene, range(0, 60_001, 10_000))
    starts, ends = (
        np.float32([t.positions[i] for t in tracks.values() if len(t.seconds) == 7])
        for i in (0, -1)
    )
    frames = [(scene.frame(t) * 255).astype(np.uint8) for t in (0, 60_000)]
    found, *_ = cv2.calcOpticalFlowPyrLK(*frames, starts, None, winSize=(9, 9))
    assert len(starts) >= 8
    assert np.median(np.linalg.norm(found - ends, axis=1)) < 0.4


@every_scene
def test_events_add_up_to_the_change_between_frames(kind):
    scene = kind((60, 80), 1, 200)
    events = ev.concatenate(sim.record(scene, 100_000, threshold=0.1))
    change = np.log((scene.frame(100_000) + 0.001) / (scene.frame(0) + 0.001))
    assert abs(change).max() > 1
    np.testing.assert_allclose(0.1 * ev.event_stack(events, 1)[0], change, atol=0.1001)


def test_depth_and_poses_predict_the_tracks():
    scene, times = sim.Room((90, 120), 2, 150), np.arange(6) * 40_000
    points = np.array([[x, y] for x in range(5, 120, 20) for y in range(5, 90, 20)])
    paths, _ = scene.follow(points, times)
    matrix, views = scene.calibration.matrix, scene.poses(times).relative(times)
    rays = np.c_[points, np.ones(len(points))] @ np.linalg.inv(matrix).T
    places = np.c_[rays * scene.depth(0)[points[:, 1], points[:, 0], None], np.ones(len(points))]
    seen = places @ (matrix @ views[-1]).T
    # Points on a board's outline belong to the board, whatever their own pixel shows.
    assert (np.linalg.norm(seen[:, :2] / seen[:, 2:] - paths[-1], axis=1) < 1e-3).mean() > 0.8
    pixels, parallax = reproject(paths.swapaxes(0, 1), views, matrix)
    np.testing.assert_allclose(pixels, paths.swapaxes(0, 1), atol=1e-6)
    assert parallax.min() > 0.5


def test_a_hidden_point_is_not_in_sight():
    scene, times = sim.MovingTextures((90, 120), 1, 80, objects=4), range(0, 300_001, 30_000)
    points = np.argwhere(np.ones((24, 18))) * 5
    paths, visible = scene.follow(points, times)
    inside = ((paths[-1] >= 0) & (paths[-1] <= (119, 89))).all(1)
    before = scene.frame(0)[points[:, 1], points[:, 0]]
    after = cv2.remap(scene.frame(300_000), paths[-1:].astype("f4"), None, cv2.INTER_LINEAR)[0]
    change = abs(after - before)
    assert np.median(change[visible[-1]]) < 0.01 < np.median(change[inside & ~visible[-1]])


def test_poses_interpolate_by_slerp():
    half = np.sqrt(0.5)
    poses = Poses(np.array([0, 90]), np.eye(3)[:2], np.array([[0, 0, 0, 1], [0, 0, -half, -half]]))
    expected = [[0.75**0.5, -0.5, 0, 2 / 3], [0.5, 0.75**0.5, 0, 1 / 3], [0, 0, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(poses.at([30])[0], expected, atol=1e-12)
    with pytest.raises(ValueError, match="does not hold"):
        poses.at([91])


def test_pose_columns_go_by_their_header(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("time [ms],x,y,z,qw,qx,qy,qz\n2,1,2,3,1,0,0,0\n1,4,5,6,1,0,0,0\n")
    poses = read_poses(path)
    assert (poses.times.tolist(), poses.quaternions[0].tolist()) == ([1000, 2000], [0, 0, 0, 1])
    path.write_text("1 0 0 0 1 4 5 6\n2 0 0 0 1 4 5 6\n")
    with pytest.raises(ValueError, match="the columns must be t px py pz qx qy qz qw"):
        read_poses(path)


def test_the_command_is_seeded(tmp_path):
    def simulate(name, *more):
        words = "--scene room --size 48x64 --duration 100ms --threshold 0.2 --noise-rate 1"
        return main(["simulate", str(tmp_path / name), *words.split(), *more])

    assert simulate("many", "--count", "2", "--seed", "4") == simulate("one", "--seed", "5") == 0
    files = ["events.h5", "tracks.gt.txt", "groundtruth.txt", "depth/frame_00000002.npy"]
    assert (
        filecmp.cmpfiles(tmp_path / "one", tmp_path / "many/room_00005", files, False)[0] == files
    )
    assert (
        filecmp.cmpfiles(tmp_path / "one", tmp_path / "many/room_00004", files, False)[1] == files
    )
    assert simulate("one", "--seed", "6") == simulate("huge", "--size", "9000x9000") == 1
    with ev.open(tmp_path / "one") as recording:
        assert (recording.size, recording.frames.times.tolist()) == ((48, 64), [0, 50_000, 100_000])
