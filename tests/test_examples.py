"""The scripts in examples/ give the right values."""

import runpy
from pathlib import Path

import numpy as np
import origins
import pytest
from cases import random_events

import pyevdtl as ev

torch = pytest.importorskip("torch")


def example(name, *arguments):
    script = runpy.run_path(str(Path(__file__).resolve().parents[1] / "examples" / name))
    return script["main"](list(map(str, arguments)))


def save(path, events):
    np.savez(path, x=events.x, y=events.y, t=events.t, p=events.p)


def rotating_camera(folder, velocity):
    """Simulated events along the edges of rectangles, through a lens."""
    from scipy.spatial.transform import Rotation

    random, count = np.random.default_rng(0), 40_000
    centres, halves = random.uniform(-0.6, 0.6, (40, 2)), random.uniform(0.03, 0.15, (40, 2))
    which, along = random.integers(0, 40, count), random.uniform(-1, 1, (count, 2))
    points = centres[which] + halves[which] * along / abs(along).max(1, keepdims=True)
    t = np.sort(random.integers(0, 60_000, count))
    rays = Rotation.from_rotvec(-1e-6 * t[:, None] * velocity).apply(np.c_[points, t >= 0])
    lens = ev.Calibration((200, 200, 120, 90), (-0.3, 0.1, 0, 0))
    x, y = np.rint(lens.distort_points(rays[:, :2] / rays[:, 2:] * 200 + (120, 90))).astype(int).T
    save(folder / "events.npz", ev.Events(x, y, t, t % 2, (180, 240), drop_outside=True))
    (folder / "calib.txt").write_text("200 200 120 90 -0.3 0.1 0 0 0")


def test_contrast_maximisation_recovers_a_simulated_rotation(tmp_path):
    truth = np.array([0.6, -0.9, 0.8])
    rotating_camera(tmp_path, truth)
    found = example("contrast_maximisation.py", tmp_path, "--picture", tmp_path / "sharp.png")
    np.testing.assert_allclose(found, truth, atol=0.01)
    assert (tmp_path / "sharp.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["boxes", "shapes"])
def test_contrast_maximisation_recovers_a_real_one(shared_data, name):
    folder = shared_data / "rotation" / name
    # The published motions are the sharpest on raw pixels; through the lens they are 15% faster.
    found = example("contrast_maximisation.py", folder, "--ignore-lens")
    np.testing.assert_allclose(found, np.loadtxt(folder / "motion.txt"), atol=0.07)


def test_rvt_preprocessing(tmp_path):
    import h5py

    events = random_events(60_000, (8, 10), span=300_000)
    save(tmp_path / "events.npz", events)
    times = [int(events.t[30_000]), int(events.t[2000]) + 50_000, 900_000]
    np.save(
        tmp_path / "boxes.npy", np.array([(t, 1) for t in times * 2], [("t", "u8"), ("x", "f4")])
    )
    example("rvt_preprocessing.py", *(tmp_path / n for n in ("events.npz", "boxes.npy", "out.h5")))
    with h5py.File(tmp_path / "out.h5") as out:
        assert out["t"][:].tolist() == sorted(times)
        data = out["data"][:]
    assert not data[2].any()
    for tensor, end in zip(data[:2], sorted(times), strict=False):
        own = events[(events.t >= end - 50_000) & (events.t <= end)].to("cpu")
        counts = origins.stacked_histogram(own.x, own.y, own.p, own.t, (10, 8, 10), 10)
        half = torch.nn.functional.interpolate(counts[None], scale_factor=0.5, mode="nearest-exact")
        np.testing.assert_array_equal(tensor, half[0])
        assert tensor.max() == 10
