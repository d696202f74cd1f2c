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
