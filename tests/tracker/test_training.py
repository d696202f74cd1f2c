"""The losses, the schedule, and training as a user runs it."""

import json
import time

import numpy as np
import processes
import pytest
import torch
from stand_ins import Centroid, moving_dots
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pyevdtl import sim, tracker
from pyevdtl.tracker import augmentation, finetuning
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.finetuning import FinetuneConfig, pose_loss
from pyevdtl.tracker.segments import Plan, Segment, pose_segment, supervised_segment
from pyevdtl.tracker.supervised import Supervised, SupervisedConfig, truncated_l1

TINY = ["model={width: 2, base: 1}", "scenes=2", "tracks=3", "unroll=[2,3]", "unroll_changes=[4]"]
TINY += ["any_frame=true", "warm_up=2", "validation_batches=2", "accelerator=cpu"]


def test_truncated_l1():
    labels = torch.tensor([[[1, -2], [16, 0], [0, 20]], [[15.5, 0], [3, 3], [np.nan, 0]]])
    shifts = torch.full((2, 3, 2), 1.0, requires_grad=True)
    loss = truncated_l1(shifts, labels)
    loss.backward()
    assert loss.item() == pytest.approx(((3 + 15.5) / 2 + 4 + 0) / 3)
    assert shifts.grad[:, 2].tolist() == [[0, 0], [0, 0]]


def test_the_papers_schedule():
    config, parameter = SupervisedConfig(), torch.nn.Parameter(torch.zeros(1))
    optimiser = torch.optim.Adam([parameter])
    cycle = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-4, 1_000_000, pct_start=0.002)
    for step in range(3000):
        group = optimiser.param_groups[0]
        assert config.cycle_at(step) == pytest.approx((group["lr"], group["betas"][0]), rel=2e-3)
        optimiser.step()
        cycle.step()
    assert config.cycle_at(140_000)[0] == pytest.approx(9.54e-5, abs=1e-7)
    assert [config.unroll_at(s) for s in (79_999, 80_000, 120_000, 10**7)] == [4, 16, 23, 23]
    assert (FinetuneConfig().learning_rate, FinetuneConfig().steps) == (1e-6, 200)


def test_augmentation_moves_the_label_with_the_patch():
    patches, label = torch.zeros(64, 1, 31, 31), torch.tensor([[9.0, -5.0]]).expand(64, 2)
    patches[..., 9:12, 23:26] = 1
    matrices = augmentation.random_similarities(64, 0.2, 15, torch.Generator().manual_seed(0))
    centres, _ = Centroid().step(augmentation.warp(patches, matrices), None)
    torch.testing.assert_close(centres, augmentation.apply(matrices, label), atol=0.5, rtol=0)
    assert (centres - label).norm(dim=1).max() > 2.5


def test_a_perfect_network_stays_on_track_under_augmentation(scenes):
    """So the scale and the turn are both undone, and the last row and column are read."""
    config = SupervisedConfig(data=str(scenes), model={"width": 1, "base": 1}, position_noise=9)
    task, size = Supervised(config), (64, 80)
    task.network = Centroid()
    blob = np.argwhere(np.ones((3, 3))) - 1
    segments = []
    for centre in ([40, 30], [78, 62]):
        events = moving_dots(blob + centre, (0, 0), size, 80_000)
        windows = [events.cut(t, t + 10_000) for t in range(0, 80_000, 10_000)]
        points = torch.tensor([centre] * 20).float()
        segments.append(Segment(torch.zeros(1, *size), points, windows, points.expand(8, -1, -1)))
    assert task.loss((segments, 0))["error"] < 0.25


def test_segments_pair_each_window_with_its_end(scenes, room):
    clip, random = Clip(scenes / "s0"), np.random.default_rng(0)
    segment = supervised_segment(clip, random, Plan(30, 4, 20_000, any_frame=False))
    assert [w.window for w in segment.windows] == [
        (t, t + 20_000) for t in range(0, 80_000, 20_000)
    ]
    exact, _ = sim.MovingTextures((64, 80), 0, 80).follow(segment.points, range(0, 80_001, 20_000))
    known = segment.truth.isfinite()
    np.testing.assert_allclose(segment.truth[known], exact[1:][known], atol=1e-4)
    segment = pose_segment(Clip(room), np.array([4]), random, Plan(4, 8, 10_000))
    assert (segment.windows[0].window, len(segment.geometry[1])) == ((100_000, 110_000), 9)


@pytest.fixture
def static_points():
    scene, times = sim.Room((150, 200), 3, 200), np.arange(9) * 20_000
    path, _ = scene.follow([[60, 50], [150, 100], [100, 20]], times)
    return torch.tensor(path).float(), scene.calibration.matrix, scene.poses(times).relative(times)


def test_the_pose_loss_pulls_a_stray_step_back(static_points):
    path, *geometry = static_points
    assert pose_loss((path,), [geometry], 0.1)[0] < 1e-3
    path[4, 1] += torch.tensor([3.0, -4.0])
    loss, usable = pose_loss((path.requires_grad_(),), [geometry], 0.1)
    loss.backward()
    assert (5 / 27 < loss < 10 / 27, usable) == (True, 1)
    torch.testing.assert_close(path.grad[4, 1] * 27, torch.tensor([0.6, -0.8]), atol=0.05, rtol=0)


@pytest.mark.parametrize("translation", [0, 1e-12, -1], ids=["none", "tiny", "reversed"])
def test_degenerate_triangulations_are_masked(static_points, translation):
    path, matrix, views = static_points
    geometry = matrix, views * [1, 1, 1, translation]
    loss, usable = pose_loss((path.requires_grad_(),), [geometry], 0.1)
    loss.backward()
    assert (loss.item(), usable.item(), path.grad.abs().max().item()) == (0, 0, 0)


def test_fine_tuning_validates_on_other_segments(room):
    ((_, _, training),), ((_, _, held_out),) = finetuning._split(FinetuneConfig(data=str(room)))
    assert (training.tolist(), held_out.tolist()) == (list(range(16)), [19, 20])


def test_training_learns_and_leaves_curves(command, scenes, tmp_path):
    def train(out, *more):
        words = f"tracker train --json -o {out} --data"
        return json.loads(
            command(words, scenes / "s0", *TINY, f"validation={tmp_path / 'v'}", *more)
        )

    sim.save(sim.MovingTextures((64, 80), 0, 80), tmp_path / "v", 200_000, threshold=0.22)
    settings = "model={width: 4, base: 2}", "periods=[20000]", "any_frame=false", "position_noise=0"
    before = train("idle", *settings, "steps=1", "learning_rate=0")
    after = train("run", *settings, "steps=80", "learning_rate=0.01", "cycle=80")
    assert after["validation/error"] < 0.8 * before["validation/error"]
    curves = EventAccumulator("run/curves").Reload()
    assert len(curves.Scalars("train/loss")) == 20
    stored, last = tracker.load(after["weights"]), tracker.load("run/last.ckpt")
    torch.testing.assert_close(stored.state_dict(), last.state_dict(), atol=0, rtol=0)


def test_fine_tuning_keeps_batch_statistics(command, room, weights):
    words = "tracker finetune -o run steps=2 scenes=2 unroll=4 learning_rate=1e-3 least_parallax=0"
    command(
        words, "precision=bf16-mixed", "validation_batches=1", "--weights", weights, "--data", room
    )
    before, after = (tracker.load(p).state_dict() for p in (weights, "run/weights.safetensors"))
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {"predictor.weight", "target_encoder.conv_bottom_0.model.1.weight"} <= changed
    assert not any("running" in name for name in changed)


def launch(scenes, out, *settings):
    return processes.start("tracker", "train", "--data", scenes, "-o", out, *TINY, *settings)


def test_a_killed_run_resumes_to_the_same_weights(scenes, tmp_path, command):
    settings = "steps=60", "save_every=3"
    whole, killed = (launch(scenes, tmp_path / name, *settings) for name in ("whole", "killed"))
    while not (tmp_path / "killed" / "last.ckpt").exists():
        assert killed.poll() is None
        time.sleep(0.01)
    killed.kill()
    assert (killed.wait(), (tmp_path / "killed/weights.safetensors").exists()) == (-9, False)
    assert (launch(scenes, tmp_path / "killed", *settings).wait(), whole.wait()) == (0, 0)
    assert len({path.read_bytes() for path in tmp_path.glob("*/weights.safetensors")}) == 1
    words = "tracker train -o whole steps=70 learning_rate=1 --data"
    assert "learning_rate=0.0001, not 1.0" in command(words, scenes, *TINY, fails=True)


def test_two_processes_average_their_gradients(scenes, tmp_path):
    assert launch(scenes, tmp_path, "steps=1", "devices=2", f"validation={scenes}/s2").wait() == 0
    config = SupervisedConfig(data=str(scenes), validation=f"{scenes}/s2", scenes=2, tracks=3)
    config.model, config.unroll[0], config.any_frame = {"width": 2, "base": 1}, 2, True
    task = Supervised(config)
    for rank in (0, 1):
        batch = task.draw_training(0, np.random.default_rng([config.seed, 0, 0, rank]))
        (task.loss(batch)["loss"] / 2).backward()
    states = torch.load(tmp_path / "last.ckpt")["optimizer_states"][0]["state"].values()
    averaged = torch.cat([state["exp_avg"].flatten() / 0.05 for state in states])
    expected = torch.cat([p.grad.flatten() for p in task.parameters() if p.requires_grad])
    # Rounding differs with the number of threads; one process's gradient would be far off.
    assert (averaged - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("stepz=3", "stepz: Key 'stepz' not in"),
        ("steps=many", "steps: Value 'many'"),
        ("steps=0", "steps must be at least 1"),
        ("steps", "key=value"),
        ("unroll=[4]", "unroll_changes must be"),
        ("model.depth=3", "cannot take"),
        ("precision=7", "Precision '7' is invalid"),
        ("--config huge", "nor one of the presets"),
        ("--data missing", "No such file"),
        ("--data .", "found no recording"),
        ("periods=[900000]", "no track covers"),
    ],
)
def test_bad_settings(command, scenes, tmp_path, words, message):
    arguments = "--data", scenes, *TINY, *words.split()
    assert message in command("tracker train -o run", *arguments, fails=True)
    assert not list(tmp_path.iterdir())
