"""Our own costs that have no peer: tiny calls, building Events, and less convenient input."""

import numpy as np
import pytest
import torch
from peers import structured
from workloads import tiled

import pyevdtl as ev

OPS = {
    "voxel grid": ev.voxel_grid,
    "histogram": lambda events: ev.histogram(events, 5),
    "stack": ev.event_stack,
    "count, mean, std": ev.count_mean_std,
    "time surface": ev.time_surface,
    "binned time surface": ev.binned_time_surface,
}


@pytest.mark.parametrize(
    "contender", ["pyevdtl numpy", "fill numpy", "pyevdtl torch", "fill torch"]
)
@pytest.mark.parametrize("label", OPS)
@pytest.mark.parametrize(("sensor", "source"), [("240x180", "shake"), ("1280x720", "street")])
def test_100_events(measure, sensor, source, label, contender):
    events = tiled(source, 100)
    shape = OPS[label](events).shape
    tensors = events.to("cpu")
    run = {
        "pyevdtl numpy": lambda: OPS[label](events),
        "pyevdtl torch": lambda: OPS[label](tensors),
        "fill numpy": lambda: np.empty(shape, np.float32).view(np.uint8).fill(0),
        "fill torch": lambda: torch.zeros(shape),
    }[contender]
    measure(run, "100 events", (sensor, label), contender)


def as_matrix(events):
    return ev.Events.from_array(np.stack([events.t, events.x, events.y, events.p], 1), events.size)


def rectified(events):
    return events.replace(x=events.x * np.float32(0.98) + 1.3, y=events.y * np.float32(0.98) + 0.6)


FORMS = {
    "sorted columns": lambda events: events,
    "one thread": lambda events: ev.set_num_threads(1) or events,
    "shuffled": lambda events: events[np.random.default_rng(0).permutation(len(events))],
    "float coordinates": rectified,
    "structured array": lambda events: ev.Events.from_array(structured(events), events.size),
    "(N, 4) int64": as_matrix,
}


@pytest.mark.parametrize("label", ["building Events", *OPS])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("work", "source", "count"),
    [("2 M, 240x180", "shake", 2_000_000), ("1 M, 1280x720", "street", 1_000_000)],
)
def test_other_inputs(measure, work, source, count, form, label):
    events = FORMS[form](tiled(source, count))
    op = OPS.get(label, lambda e: ev.Events(e.x, e.y, e.t, e.p, e.size))
    measure(lambda: op(events), "Other inputs", (work, form), label)


def uniform(size, count=1_000_000, span=1_000_000):
    random = np.random.default_rng(0)
    x, y = (random.integers(0, side, count, np.int16) for side in size[::-1])
    t = np.sort(random.integers(0, span, count))
    return ev.Events(x, y, t, random.integers(0, 2, count, np.int8), size)


SCENES = {
    "34x34": lambda: uniform((34, 34)),
    "256 samples of 34x34": lambda: ev.collate([uniform((34, 34), 3906)] * 256),
    "346x260": lambda: uniform((260, 346)),
    "346x260, one pixel": lambda: uniform((1, 1)).replace(size=(260, 346)),
    "346x260, an hour": lambda: uniform((260, 346), span=3_600_000_000),
    "2048x1536": lambda: uniform((1536, 2048)),
}
SETTINGS = {
    "voxel grid, 1 bin": lambda events: ev.voxel_grid(events, 1),
    "50 bins": lambda events: ev.voxel_grid(events, 50),
    "5, normalised": lambda events: ev.voxel_grid(events, 5, normalize=True),
    "histogram, 1 bin": ev.histogram,
    "50 bins, uint8": lambda events: ev.histogram(events, 50, dtype="uint8"),
    "time surface": ev.time_surface,
    "TORE": ev.tore,
}


@pytest.mark.parametrize("label", SETTINGS)
@pytest.mark.parametrize("scene", SCENES)
def test_other_sensors(measure, scene, label):
    events, row = SCENES[scene](), ("1 M", scene)
    measure(lambda: SETTINGS[label](events), "Other sensors", row, label, real=False)
