"""The drop-ins beside their origins, from the origin's own input, checks included."""

import numpy as np
import origins
import pytest
import tonic
import torch
from peers import eventcv_stream
from workloads import REAL, tiled

from pyevdtl import transforms

SENSOR, SHAPE = (240, 180, 2), (10, 180, 240)


def of_tonic(name, *sensor, **settings):
    def make(events):
        rows = tonic.io.make_structured_array(events.x, events.y, events.t, events.p)
        rows = rows.astype([(n, "i1" if n == "p" else rows.dtype[n]) for n in rows.dtype.names])
        own = {key: value(events) if callable(value) else value for key, value in settings.items()}
        ours, theirs = (getattr(m, name)(*sensor, **own) for m in (transforms, tonic.transforms))
        return lambda: ours(rows), lambda: theirs(rows), "tonic", 10

    return make


def denoise(events):
    rule, stream = transforms.Denoise(2000), eventcv_stream(events)

    def ours():
        return rule(events)

    return (
        ours,
        lambda: stream.background_activity_filter(2000, neighbourhood="cross"),
        "eventcv",
        5,
    )


def e2vid(events):
    arguments = np.stack([events.t / 1e6, events.x, events.y, events.p], 1), 5, *SENSOR[:2]
    ours = transforms.events_to_voxel_grid
    return lambda: ours(*arguments), lambda: origins.e2vid(*arguments), "vectorised form", 10


def dsec(events):
    rectified = events.x * 1.01 - 0.7, events.y * 1.01 - 0.7, events.p, events.t / events.t[-1]
    columns, ours = (
        [torch.tensor(c).float() for c in rectified],
        transforms.VoxelGrid(*SHAPE, False),
    )
    return (
        lambda: ours.convert(*columns),
        lambda: origins.dsec(*columns, SHAPE),
        "vectorised form",
        10,
    )


def of_rvt(kind, origin):
    def make(events):
        columns = [torch.tensor(c).long() for c in (events.x, events.y, events.p, events.t)]
        ours = kind(*SHAPE, 10)
        return (
            lambda: ours.construct(*columns),
            lambda: origin(*columns, SHAPE, 10),
            "vectorised form",
            5,
        )

    return make


def tenth(events):
    return int(events.t[-1]) // 10


CASES = {
    "ToFrame, time_window": of_tonic("ToFrame", SENSOR, time_window=tenth),
    "ToFrame, n_event_bins": of_tonic("ToFrame", SENSOR, n_event_bins=10),
    "ToImage": of_tonic("ToImage", SENSOR),
    "ToVoxelGrid": of_tonic("ToVoxelGrid", SENSOR, n_time_bins=5),
    "ToTimesurface": of_tonic("ToTimesurface", SENSOR, dt=tenth, tau=30_000),
    "ToAveragedTimesurface": of_tonic("ToAveragedTimesurface", SENSOR),
    "Denoise": of_tonic("Denoise", filter_time=2000),
    "Denoise, each from its own container": denoise,
    "RefractoryPeriod": of_tonic("RefractoryPeriod", delta=1000),
    "DropPixel": of_tonic("DropPixel", hot_pixel_frequency=60),
    "E2VID": e2vid,
    "DSEC": dsec,
    "StackedHistogram": of_rvt(transforms.StackedHistogram, origins.stacked_histogram),
    "MixedDensityEventStack": of_rvt(transforms.MixedDensityEventStack, origins.mixed_density),
}


@pytest.mark.parametrize("side", ["ours", "origin"])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("count", [1000, 1_000_000])
def test_drop_in(measure, count, name, side):
    """tests/transforms compares their values."""
    if name == "ToAveragedTimesurface":
        count = min(count, 20_000)  # tonic's takes minutes on a million
    ours, theirs, origin, target = CASES[name](tiled("shake", count))
    notes = {"targets": {"library": target if count > 1000 else 1}, "real": REAL}
    run, contender = (ours, "pyevdtl") if side == "ours" else (theirs, origin)
    measure(run, "Drop-ins", (f"{count:,} events", name), contender, **notes)
