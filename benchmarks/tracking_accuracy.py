"""The shipped tracker's Expected Feature Age, beside Lucas-Kanade on event counts.

Takes other weights as its argument. The scenes are simulated, and none was trained on.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from workloads import DATA

import pyevdtl as ev
from pyevdtl import sim, tracker
from pyevdtl.io.tracks import Points, Track
from pyevdtl.tracker.clip import Clip
from pyevdtl.tracker.running import Run, collect

DURATION = 2_000_000
LATER = 300_000  # the events-only start needs events before it


def lucas_kanade(clip, count=40_000):
    """On blurred counts of the events around each step, so with events from the future."""
    events, points = clip.recording.read(), Points.earliest(clip.truth)
    times = np.arange(points.time, events.t[-1] + 10_000, 10_000)

    def image(time):
        first = np.clip(
            np.searchsorted(events.t, time) - count // 2, 0, max(len(events) - count, 0)
        )
        counts = cv2.GaussianBlur(
            ev.histogram(events[first : first + count])[0].sum(0), (0, 0), 1.5
        )
        return (255 * (counts / max(np.percentile(counts, 99.5), 1e-6)).clip(0, 1)).astype(np.uint8)

    path, before = [points.positions.astype(np.float32)], image(times[0])
    for after in map(image, times[1:]):
        settings = {"winSize": (31, 31), "maxLevel": 2}
        path.append(cv2.calcOpticalFlowPyrLK(before, after, path[-1], None, **settings)[0])
        before = after
    return {
        i: Track(times / 1e6, xy) for i, xy in zip(points.ids, np.swapaxes(path, 0, 1), strict=True)
    }


def scores(clip, network):
    truth = clip.truth
    start = Points.earliest(truth).time / 1e6 + LATER / 1e6
    later = {
        i: Track(t[t >= start], xy[t >= start]) for i, (t, xy) in truth.items() if t[-1] > start
    }
    still = {i: Track(t, xy[[0] * len(t)]) for i, (t, xy) in truth.items()}

    def ours(true, **options):
        return collect(Run(clip, Points.earliest(true), network=network, **options))

    cases = [(still, truth), (lucas_kanade(clip), truth), (ours(truth), truth)]
    ages = [tracker.score(*case).expected_feature_age for case in cases]
    if not any(len(track.seconds) > 1 for track in later.values()):
        return [*ages, np.nan]
    return [*ages, tracker.score(ours(later, use_frames=False), later).expected_feature_age]


def simulated(network):
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(20):
            scene = sim.MovingTextures(seed=seed, objects=1 + seed % 4)
            sim.save(scene, Path(folder) / str(seed), DURATION, **sim.random_camera(seed))
            yield scores(Clip(Path(folder) / str(seed)), network)


if __name__ == "__main__":
    network = tracker.load(*sys.argv[1:])
    real = [name for name in ("shake_a", "shake_b") if (DATA / name).is_dir()]
    rows = {name: scores(Clip(DATA / name), network) for name in real}
    rows["20 simulated scenes"] = np.nanmean(list(simulated(network)), 0)
    print("| Clips | Never moves | Lucas-Kanade | Small | Small, no frame |\n|---|---|---|---|---|")
    for name, ages in rows.items():
        print(f"| {name} | {' | '.join(f'{age:.3f}' for age in ages)} |")
