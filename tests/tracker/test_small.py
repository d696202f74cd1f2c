"""The shipped model, and what only it can do."""

import json

import numpy as np
import pytest
import torch
from cases import random_events
from torch.utils.flop_counter import FlopCounterMode

import pyevdtl as ev
from pyevdtl import sim, tracker
from pyevdtl.io.tracks import Points, read_tracks
from pyevdtl.tracker.running import collect
from pyevdtl.tracker.storage import SHIPPED
from pyevdtl.tracker.traces import Traces

SIZE = (120, 160)
CAMERA = {"threshold": 0.2, "threshold_spread": 0.03, "noise_rate": 0.5}


@pytest.fixture(scope="module")
def net():
    return tracker.load()


def filmed(seed, speed, duration, objects=0, **camera):
    scene = sim.MovingTextures(SIZE, seed, speed, objects)
    return scene, ev.concatenate(sim.record(scene, duration, **CAMERA | camera))


def errors_of(tracks, scene):
    """Each track's distance from the point that it began on, when that was last in sight."""
    errors = []
    for seconds, positions in tracks.values():
        exact, visible = scene.follow(positions[:1], np.rint(seconds * 1e6))
        errors += np.linalg.norm(exact[:, 0] - positions, axis=1)[visible[:, 0]][-1:].tolist()
    return errors


def test_the_budget(net):
    state = net.start(torch.rand(30, 1, 31, 31))
    with FlopCounterMode(display=False) as counter:
        net.step(torch.rand(30, net.channels, 31, 31), state)
    assert counter.get_total_flops() / 2 / 30 < 10e6
    assert SHIPPED.stat().st_size < 5e6


def test_traces_fade_with_nearby_events_and_not_with_time():
    def window(x, y, start):
        return ev.Events(x, y, [start] * len(x), [1] * len(x), (64, 64), window=(start, start + 10))

    traces = Traces()
    first = traces(window([20], [20], 0).to("cpu"))
    np.testing.assert_allclose(first[:5, 20, 20], [0, 1 / 0.15, 0, 1 / 0.6, 1 / 3], rtol=1e-6)
    assert torch.equal(traces(window([60], [60], 10**9).to("cpu"))[:5, 20, 20], first[:5, 20, 20])
    later = traces(window([22] * 8, [22] * 8, 10**9 + 10).to("cpu"))
    assert later[1, 20, 20] == pytest.approx(np.exp(-8 / 28**2 / 0.15) / 0.15)


def test_the_form_for_inference_agrees_but_is_not_for_saving(net, tmp_path):
    with pytest.raises(ValueError, match="save the network itself"):
        tracker.save(net.for_inference(), tmp_path / "net.safetensors")
    grey = torch.rand(4, 1, 31, 31)
    surface = Traces()(random_events(4000, (31, 31 * 4)).replace(window=(0, 10**5)).to("cpu"))
    patches = torch.stack(surface.split(31, 2))
    shifts = [form.step(patches, form.start(grey))[0] for form in (net, net.for_inference())]
    torch.testing.assert_close(*shifts, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("speed", "duration"), [(10, 1_500_000), (80, 600_000), (300, 200_000)])
def test_any_speed_with_the_same_settings(net, speed, duration):
    scene, events = filmed(1, speed, duration)
    truth = sim.exact_tracks(scene, range(0, duration + 1, 10_000))
    live = tracker.Tracker(SIZE, scene.frame(0), 0, Points.earliest(truth).positions, network=net)
    tracks = collect([live.current, *live.feed(events, duration)])
    assert np.median(errors_of(tracks, scene)) < 2
    assert tracker.score(tracks, truth).expected_feature_age > 0.88


@pytest.mark.parametrize("noise_rate", [0, 0.3, 5])
def test_it_holds_still_in_noise(net, noise_rate):
    scene, events = filmed(1, 0, 4_000_000, noise_rate=noise_rate, hot_pixels=10 * (noise_rate > 0))
    live = tracker.Tracker(SIZE, scene.frame(0), 0, corners=12, network=net)
    start, end = live.current, live.feed(events, 4_000_000)[-1]
    np.testing.assert_allclose(end.positions, start.positions, atol=1)


def test_it_is_causal(net):
    scene, events = filmed(1, 80, 200_000)
    steps = [
        tracker.Tracker(SIZE, scene.frame(0), 0, network=net).feed(events.cut(0, end), end)[9]
        for end in (100_000, 200_000)
    ]
    np.testing.assert_array_equal(steps[0].positions, steps[1].positions)


def test_lost_tracks_end_and_new_ones_get_new_ids(net):
    (scene, events), (other, later) = filmed(1, 60, 300_000), filmed(8, 60, 900_000)
    live = tracker.Tracker(SIZE, scene.frame(0), 0, network=net)
    first = live.feed(events, 300_000)[-1]
    last = live.feed(later.replace(t=later.t + 300_000), 1_200_000)[-1]
    assert (np.median(first.confidence) > 0.8, len(last.ids) < len(first.ids) / 2) == (True, True)
    renewed = live.detect(other.frame(900_000))
    assert (len(renewed.ids), len(set(renewed.ids)), renewed.ids[len(last.ids)]) == (30, 30, 30)


def test_a_start_from_events_alone(net):
    scene, events = filmed(1, 80, 700_000)
    epoch = 1_700_000_000_000_000
    steps = tracker.Tracker(SIZE, network=net).feed(events.replace(t=events.t + epoch))
    tracks = collect(step._replace(time=step.time - epoch) for step in steps)
    assert len(tracks) >= 25
    assert np.median(errors_of(tracks, scene)) < 2


def test_noise_alone_shows_no_corners(net):
    _, events = filmed(1, 0, 2_000_000, noise_rate=3)
    assert not any(len(step.ids) for step in tracker.Tracker(SIZE, network=net).feed(events))


def test_points_without_a_frame_need_earlier_events(net):
    with pytest.raises(ValueError, match="need events from before their start"):
        tracker.Tracker(SIZE, None, 0, [[5, 5]], network=net).feed(until=10_000)


@pytest.mark.parametrize(("clip", "least"), [("shake_a", 0.90), ("shake_b", 0.93)])
def test_real_recordings(command, shared_data, clip, least):
    truth = shared_data / clip / "tracks.gt.txt"
    command("track --points", truth, shared_data / clip)
    facts = json.loads(command("tracker score --json tracks.txt", truth))
    assert facts["expected_feature_age"] >= least


def test_the_command_redetects_and_works_without_frames(command, tmp_path):
    sim.save(sim.MovingTextures(SIZE, 1, 300, 0), tmp_path / "scene", 500_000, **CAMERA)
    plain, renewed, bare = (
        json.loads(command(f"track --json --corners 12 {words}"))
        for words in ("scene", "scene --redetect -o more.txt", "scene/events.h5")
    )
    assert plain["alive"] < plain["tracks"] == 12 < min(renewed["tracks"], bare["tracks"])
    assert all(np.diff(t.seconds).max(initial=0) < 0.011 for t in read_tracks("more.txt").values())


def test_its_training_command_runs_from_nothing(command, room):
    words = "tracker train --config small -o run simulate=2 steps=2 scenes=2 tracks=3 --json"
    trained = json.loads(command(words))["weights"]
    assert tracker.load(trained).name == "small"


def test_fine_tuning_leaves_it_able_to_tell_motion_from_rest(command, room):
    words = "tracker finetune -o tuned steps=25 scenes=2 learning_rate=3e-4 validation_batches=1"
    command(words, "--data", room)
    words = "tracker evaluate --json --weights tuned/weights.safetensors"
    assert json.loads(command(words, room))["expected_feature_age"] > 0.85
