"""The noise experiments."""

import csv
import json

import numpy as np
import torch
from cases import random_events
from PIL import Image

from pyevdtl.tracker import robustness
from pyevdtl.tracker.published import BinnedSurface

EVENTS = random_events(3000, (40, 50)).replace(window=(0, 100_000))
SURFACE = BinnedSurface()(EVENTS.to("cpu"))


def test_dropping_clears_a_share_of_each_channels_cells():
    noisy = robustness.drop_cells(SURFACE, 0.1, np.random.default_rng(0), BinnedSurface())
    changed = noisy != SURFACE
    assert changed.sum((1, 2)).tolist() == (SURFACE.count_nonzero((1, 2)) // 10).tolist()
    assert not noisy[changed].any()


def test_flipping_changes_a_share_of_each_channels_pixels_to_times_of_its_bin():
    noisy = robustness.flip_cells(SURFACE, 0.1, np.random.default_rng(0), BinnedSurface())
    changed = noisy != SURFACE
    assert changed.sum((1, 2)).tolist() == [200] * 10
    assert torch.equal(noisy[changed] == 0, SURFACE[changed] != 0)
    for channel, plane in enumerate(noisy):
        assert ((plane[plane != 0] * 5 - channel // 2 - 0.5).abs() <= 0.5001).all()


def test_event_noise_keeps_the_window():
    for noise, count in ((robustness.drop_events, 2400), (robustness.add_events, 3600)):
        noisy = noise(EVENTS, 0.2, np.random.default_rng(0))
        assert abs(len(noisy) - count) < 80
        assert (noisy.window, noisy.t.max() < 100_000) == ((0, 100_000), True)


def test_the_experiment_repeats_and_its_control_is_the_plain_score(command, scenes, weights):
    given = "--weights", weights, scenes / "s0"
    words = "tracker robustness --json --levels 0,0.3 --seeds 1 --slopes 0,0.1"
    results = json.loads(command(words, *given))["results"]
    assert json.loads(command(words, *given))["results"] == results
    plain = json.loads(command("tracker evaluate --json", *given))["expected_feature_age"]
    ages = {(row["kind"], row["level"]): row["expected_feature_age"] for row in results}
    unchanged = [age for (kind, level), age in ages.items() if level == (kind == "slope") / 10]
    assert unchanged == [plain] * 6
    assert plain not in (ages["flipped cells", 0.3], ages["slope", 0])
    with open("robustness/robustness.csv") as file:
        assert [float(row["expected_feature_age"]) for row in csv.DictReader(file)] == [
            *ages.values()
        ]
    assert Image.open("robustness/robustness.png").width > 500
