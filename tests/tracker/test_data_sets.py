"""EC, EDS and Multiflow in their raw layouts, the authors' clips, `prepare`, `truth` and COLMAP."""

import json
import shutil

import cv2
import h5py
import hdf5plugin
import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.spatial.transform import Rotation

import pyevdtl as ev
from pyevdtl import sim
from pyevdtl.geometry.poses import Poses
from pyevdtl.io.poses import read_poses, write_poses
from pyevdtl.io.tracks import read_tracks
from pyevdtl.tracker import colmap
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.segments import pose_starts

K = np.array([[60, 0, 31.0], [0, 61, 24], [0, 0, 1]])
DISTORTION = np.array([-0.3, 0.1, 0.001, -0.002])
EPOCH = 1_644_768_488_000_000


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def write_h5(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **hdf5plugin.Blosc("zstd", 1))


def write_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


@pytest.fixture
def ec(tmp_path):
    """100 frames, 44 ms apart, whose grey level is their index. Poses begin after frame 0."""
    folder, random = tmp_path / "raw" / "shapes_translation", np.random.default_rng(0)
    names = [f"images/frame_{index:08d}.png" for index in range(100)]
    for index, name in enumerate(names):
        write_image(folder / name, np.full((48, 64), index, np.uint8))
    (folder / "images.txt").write_text(
        "".join(f"{i * 0.044:.9f} {n}\n" for i, n in enumerate(names))
    )
    columns = np.arange(4400) / 1e3, *(random.integers(0, top, 4400) for top in (64, 48, 2))
    np.savetxt(folder / "events.txt", np.stack(columns, 1), "%.9f %d %d %d")
    np.savetxt(folder / "calib.txt", [[60, 61, 31, 24, *DISTORTION, 0]])
    poses = [[t, t / 10, 0, 0, 0, 0, 0, 1] for t in np.arange(0.02, 4.5, 0.005)]
    np.savetxt(folder / "groundtruth.txt", poses)
    return folder


def test_prepare_changes_nothing_and_repeats(command, ec, tmp_path):
    before = contents(ec)
    assert "99 frames; 1 outside the poses" in command("tracker prepare", ec, "clip")
    command("tracker prepare", ec, "again")
    command("tracker prepare", ec, "clip")
    assert contents(ec) == before
    assert contents(tmp_path / "clip") == contents(tmp_path / "again")

    clip = Clip("clip")
    assert clip.frame_indices.tolist() == list(range(1, 100))
    assert [frame.image[24, 31] for frame in clip.frames] == list(range(1, 100))
    assert clip.frames.times.tolist() == [44_000 * index for index in range(1, 100)]
    raw, events = ev.read(ec), clip.recording.read()
    points = np.stack([raw.x, raw.y], 1).astype(float)
    ideal = cv2.undistortPoints(points, K, DISTORTION, P=K).reshape(-1, 2)
    np.testing.assert_allclose(
        np.stack([events.x, events.y], 1), ideal[events.t // 1000], atol=0.55
    )
    assert len(events) == pytest.approx(
        ((ideal > -0.5) & (ideal < (63.5, 47.5))).all(1).sum(), abs=9
    )


def test_prepare_never_replaces_a_folder_or_writes_into_its_input(command, ec, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "images.txt").write_text("mine")
    assert "exists with other content" in command("tracker prepare", ec, "mine", fails=True)
    assert "inside the input" in command("tracker prepare", ec, ec / "clip", fails=True)
    assert "not all of 90 to 120" in command("tracker prepare --frames 90:120", ec, "c", fails=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "raw"]
    assert (tmp_path / "mine" / "images.txt").read_text() == "mine"


def test_the_papers_clips_are_cut_by_name_and_kept_out_of_fine_tuning(command, ec):
    command("tracker prepare --test-clips raw clips")
    clip = Clip("clips/shapes_translation_8_88")
    assert (len(clip.frames), clip.frames[0].t, clip.frames[0].image[24, 31]) == (81, 352_000, 8)
    assert pose_starts(Clip(ec), 80_000).tolist() == [*range(1, 7), *range(89, 99)]
    assert not len(pose_starts(clip, 80_000))


def test_poses_that_do_not_overlap_the_frames(command, ec, weights):
    np.savetxt(ec / "groundtruth.txt", [[t, 0, 0, 0, 0, 0, 0, 1] for t in (50, 60)])
    for words in (
        "prepare {} out",
        "truth {}",
        "colmap export {} out",
        "finetune --data {} -o out",
    ):
        extra = ["--weights", weights] * ("finetune" in words)
        assert "do not overlap" in command(f"tracker {words.format(ec)}", *extra, fails=True)


def test_eds_brings_two_cameras_into_one_view(command, tmp_path):
    folder, turn = tmp_path / "eds" / "01_peanuts_light", Rotation.from_rotvec([0.03, -0.04, 0.01])
    frames_k, rigid = K * [[1.3], [1.3], [1]] - [[0, 0, 9], [0, 0, 7], [0, 0, 0]], np.eye(4)
    rigid[:3, :3], point = turn.as_matrix(), np.array([[0.18, -0.12, 1]])  # in the event camera
    seen = [
        cv2.projectPoints(place, np.zeros(3), np.zeros(3), matrix, DISTORTION)[0].ravel()
        for place, matrix in ((turn.inv().apply(point), frames_k), (point, K))
    ]
    spot = np.exp(-((np.indices((48, 64)).T - seen[0][::-1]) ** 2).sum(2).T / 4)
    for index in range(3):
        colour = np.dstack([spot * 255] * 3).astype(np.uint8)
        write_image(folder / f"images/frame_{index:010d}.png", colour)
    (folder / "images_timestamps.txt").write_text(
        "".join(f"{EPOCH + 13_340 * i}\n" for i in range(3))
    )
    x, y = np.rint(seen[1]).astype("u2")
    write_h5(
        folder / "events.h5", x=[x] * 40, y=[y] * 40, p=[1] * 40, t=EPOCH + np.arange(40) * 999
    )
    rows = "".join(f"{EPOCH / 1e6 + t:.6f} 0 0 0 0 0 0 1\n" for t in (-1, 1))
    (folder / "stamped_groundtruth.txt").write_text(f"# timestamp tx ty tz qx qy qz qw\n{rows}")
    assert "needs calib.yaml" in command("tracker prepare eds out", fails=True)

    common = {"distortion_model": "radtan", "distortion_coeffs": DISTORTION.tolist()}
    cameras = {
        name: common
        | {"intrinsics": m[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), "resolution": [64, 48]}
        for name, m in (("cam0", frames_k), ("cam1", K))
    }
    cameras["cam1"]["T_cn_cnm1"] = rigid.tolist()
    (tmp_path / "eds" / "calib.yaml").write_text(yaml.safe_dump(cameras))
    command("tracker prepare eds out")
    clip, expected = Clip("out/01_peanuts_light"), (frames_k @ point[0])[:2]
    assert (clip.period, clip.frames.times[2]) == (5000, EPOCH + 26_680)
    image, events = clip.frames[0].image, clip.recording.read()
    centre = (np.indices(image.shape) * image).sum((1, 2))[::-1] / image.sum()
    np.testing.assert_allclose(centre, expected, atol=0.15)
    np.testing.assert_allclose([events.x[0], events.y[0]], expected, atol=1.2)


def test_multiflow(command, tmp_path):
    """Of three squares, one moves, one leaves the image and one hardly moves."""
    image, random = np.zeros((96, 256), np.uint8), np.random.default_rng(0)
    image[44:52, 44:52] = image[44:52, 124:132] = image[44:52, 204:212] = 255
    velocity = np.repeat([[20, 10], [0, -200], [4, 0]], [86, 84, 86], 0)[None].repeat(96, 0)
    for part in ("train", "test"):
        folder = tmp_path / "multiflow" / part / "abc"
        for t in (400_000, 450_000):
            write_image(folder / f"images/{t:07d}.png", np.dstack([image] * 3))
        for t in range(410_000, 900_001, 10_000):
            write_h5(folder / f"flow/{t:07d}.h5", flow=velocity * (t - 400_000) / 1e6)
        x, y, t, p = (random.integers(0, top, 3000) for top in (256, 96, 10**6, 2))
        write_h5(folder / "events/events.h5", x=x, y=y, t=t, p=p)
    command("tracker prepare multiflow out")
    ((seconds, positions),) = read_tracks("out/test/abc/tracks.gt.txt").values()
    np.testing.assert_allclose(seconds, np.linspace(0.4, 0.9, 51))
    np.testing.assert_allclose(
        positions - positions[0], np.outer(seconds - 0.4, [20, 10]), atol=1e-6
    )
    assert ev.read("out/test/abc").t.tolist() == sorted(t)
    words = "tracker train --json --data multiflow -o run steps=1 scenes=2 validation_batches=1"
    assert json.loads(command(words, "model={width: 2, base: 1}"))["validation/loss"] > 0


def test_an_authors_clip_gives_the_tracks_of_its_events(command, scenes, weights, tmp_path):
    clip = tmp_path / "clips" / "s0"
    with ev.open(scenes / "s0") as recording:
        for index, frame in enumerate(recording.frames):
            write_image(clip / f"images_corrected/frame_{index:08d}.png", frame.image)
        np.savetxt(clip / "images.txt", recording.frames.times / 1e6, "%.9f")
        for events in recording.windows(duration=10_000, start=-10_000, end=200_000):
            tensor = ev.binned_time_surface(events).reshape(10, 64, 80).transpose(1, 2, 0)
            name = f"events/0.0100/time_surfaces_v2_5/{events.window[1]:07d}.h5"
            write_h5(clip / name, time_surface=tensor)
    np.savetxt(clip / "calib.txt", [[60, 61, 31, 24, *DISTORTION, 0]])
    (tmp_path / "truth").mkdir()
    shutil.copy(scenes / "s0/tracks.gt.txt", "truth/s0.gt.txt")
    command("tracker evaluate clips --truth truth -o stored --weights", weights)
    command("tracker evaluate -o raw --weights", weights, scenes / "s0")
    command("track clips/s0 --video s0.mp4 --weights", weights)
    pairs = zip(
        *(read_tracks(f"{name}/s0.txt").values() for name in ("stored", "raw")), strict=True
    )
    for stored, raw in pairs:
        np.testing.assert_array_equal(stored.positions, raw.positions[:20])


def test_truth_agrees_with_the_scene(command, room):
    command("tracker truth --frames 2:20 -o made.txt", room)
    tracks, scene, errors = read_tracks("made.txt"), sim.Room((150, 200), 3, 90), []
    for seconds, positions in tracks.values():
        exact, _ = scene.follow(positions[:1], np.rint(seconds * 1e6).astype(int))
        errors.append(np.linalg.norm(exact[:, 0] - positions, axis=1).max())
    assert (len(tracks) >= 20, tracks[0].seconds[0]) == (True, 0.05)
    assert np.median(errors) < 0.5
    assert "would overwrite" in command("tracker truth", room, "-o", room / "calib.txt", fails=True)


def test_truth_on_a_real_slider_is_horizontal(command, shared_data):
    command("tracker truth", shared_data / "slider_depth")
    camera = ev.Calibration.read(shared_data / "slider_depth" / "calib.txt")
    paths = [camera.undistort_points(t.positions) for t in read_tracks("tracks.gt.txt").values()]
    assert len(paths) >= 20
    assert all(np.ptp(path[:, 1]) < 1e-3 and path[-1, 0] < path[0, 0] for path in paths)


def test_colmap_models_keep_indices_and_every_pose(command, ec, tmp_path):
    times = np.array([20_000, 2_000_000, 5_000_000])
    turns = Rotation.random(3, random_state=0).as_quat()
    poses = Poses(times, np.random.default_rng(0).normal(size=(3, 3)) + 1e4, turns)
    write_poses(ec / "groundtruth.txt", poses)
    assert "99 frames; 1 outside" in command("tracker colmap export", ec, "model")
    model = pytest.importorskip("pycolmap").Reconstruction("model")
    assert (min(model.images), model.images[2].name) == (2, "frame_00000001.png")
    np.testing.assert_allclose(model.images[2].projection_center(), poses.at([44_000])[0, :3, 3])
    (tmp_path / "rewritten").mkdir()
    model.write_text("rewritten")
    command("tracker colmap import", ec, "rewritten", "back.txt")
    back = read_poses("back.txt")
    assert back.times.tolist() == [44_000 * index for index in range(1, 100)]
    np.testing.assert_allclose(back.at(back.times), poses.at(back.times), atol=1e-9)


def test_refinement_brings_noisy_rotations_back(tmp_path):
    pytest.importorskip("pycolmap")
    scene, times = sim.Room((240, 320), 3, 200), np.arange(0, 500_001, 50_000)
    sim.save(scene, tmp_path / "room", 500_000, threshold=1)
    true = scene.poses(times)
    noise = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.004, (len(times), 3)))
    noisy = Poses(times, true.positions, (Rotation.from_quat(true.quaternions) * noise).as_quat())
    write_poses(tmp_path / "room" / "groundtruth.txt", noisy)

    def error(poses):
        return abs(poses.relative(times) - true.relative(times))[..., :3].mean()

    assert error(colmap.refine_poses(Clip(tmp_path / "room"))) < error(noisy) / 2
