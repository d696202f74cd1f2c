import cv2
import numpy as np
import pytest
from PIL import Image

import pyevdtl as ev
from pyevdtl import sim

SIZE = (64, 96)


@pytest.fixture(scope="module")
def labels():
    return np.array([sim.Drive(SIZE, seed).labels(0) for seed in range(40)])


def test_every_class_appears_and_position_says_little(labels):
    shares = (labels[..., None] == np.arange(6)).mean(0)
    assert shares.mean((0, 1)).min() > 0.005
    assert shares.max(2).mean() < 0.75


def test_the_ground_is_a_plane_below_a_sky_without_depth():
    scene = sim.Drive(SIZE, 2)
    metres, (y, x) = scene.depth(0), np.indices(SIZE)
    flat = (scene.labels(0) == 0) & np.isfinite(metres)
    rows = np.stack([x[flat], y[flat], np.ones(flat.sum())], 1)
    plane = np.linalg.lstsq(rows, 1 / metres[flat], rcond=None)[0]
    np.testing.assert_allclose(rows @ plane, 1 / metres[flat], atol=1e-5)
    assert np.isnan(metres[scene.labels(0) == 1]).any()


def test_depth_explains_how_the_picture_moves():
    """Between two moments, static points must be related by one rigid motion, of the car's size."""
    scene = sim.Drive((200, 346), 3)
    first, second = ((scene.photograph(t) * 255).astype(np.uint8) for t in (0, 30_000))
    static = np.isin(scene.labels(0), (0, 1, 3)) & (scene.depth(0) < 30)
    corners = cv2.goodFeaturesToTrack(
        first, 150, 0.02, 6, mask=cv2.erode(np.uint8(static), np.ones((9, 9)))
    )[:, 0]
    moved = cv2.calcOpticalFlowPyrLK(first, second, corners, None, winSize=(9, 9))[0]
    x, y, matrix = *corners.astype(int).T, scene.calibration.matrix
    points = np.c_[corners, np.ones(len(x))] @ np.linalg.inv(matrix).T * scene.depth(0)[y, x, None]
    _, _, shift, inliers = cv2.solvePnPRansac(points, moved, matrix, None, reprojectionError=0.6)
    assert len(inliers) > 0.7 * len(x)
    assert 4 <= np.linalg.norm(shift) / 0.03 <= 14


def test_light_spoils_the_frames_more_than_the_events():
    scenes = [sim.Drive(SIZE, 1, light=light) for light in ("day", "night", "overexposed")]
    day, night, bright = (scene.photograph(0) for scene in scenes)
    assert (night.mean() < day.mean() / 3, (bright > 0.97).mean() > 0.5) == (True, True)
    day, night, bright = (len(ev.concatenate(sim.record(scene, 50_000))) for scene in scenes)
    assert day == bright > night > day / 5
    assert all((scene.labels(0) == scenes[0].labels(0)).all() for scene in scenes)


def test_the_command_writes_a_seeded_drive(command):
    for _ in range(2):  # the second time, it must find the same files
        command("simulate out --scene drive --light night --seed 4 --size 64x96 --duration 50ms")
    scene = sim.Drive(SIZE, 4, light="night")
    np.testing.assert_array_equal(Image.open("out/labels/frame_00000001.png"), scene.labels(50_000))
    np.testing.assert_array_equal(np.load("out/depth/frame_00000001.npy"), scene.depth(50_000))
    assert "drive only" in command("simulate other --light night", fails=True)
