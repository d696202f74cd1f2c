"""Other libraries' ways to each representation.

`PEERS[op][library](events, dtype)` puts the events into the library's own container, which is not
timed, and returns a `Peer`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scatter_forms
import torch
from scatter_forms import TAU

import pyevdtl as ev


@dataclass
class Peer:
    run: Callable
    as_ours: Callable = np.asarray  # its result in our layout
    expected: Callable | None = None  # from ours, where its convention differs


def span_of(events):
    return int(events.t[-1] + 1 - events.t[0])


def structured(events):
    array = np.empty(len(events), [("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")])
    array["t"], array["x"], array["y"], array["p"] = events.t, events.x, events.y, events.p
    return array


def eventcv_stream(events):
    import eventcv

    matrix = np.stack([events.x, events.y, events.t, events.p], 1)
    return eventcv.from_numpy(matrix, sensor_size=events.size[::-1], time_unit="us")


def eventcv_voxel_grid(events, dtype):
    # It converts to float milliseconds, which without a margin can lose the first event.
    stream, span = eventcv_stream(events), span_of(events) - 0.999
    return Peer(lambda: stream.voxel(bins=5, window_us=span).numpy())


def eventcv_time_surface(events, dtype):
    stream = eventcv_stream(events)
    return Peer(lambda: stream.tsurf(tau_us=TAU).numpy(), lambda grid: grid[::-1])


def evutils_histogram(events, dtype):
    from evutils.dense import voxel_histogram

    array, span = structured(events), span_of(events)
    return Peer(
        lambda: voxel_histogram(array, *events.size[::-1], 5, span, dtype),
        lambda grid: np.moveaxis(grid[..., ::-2], -1, 1),
    )


def evutils_event_stack(events, dtype):
    from evutils.dense import frame_diff

    array, edges = structured(events), events.t[0] + np.arange(1, 3) * span_of(events) // 3

    def run():
        bins = np.split(array, np.searchsorted(events.t, edges))
        return np.stack([frame_diff(part, *events.size[::-1], dtype) for part in bins])

    return Peer(run)


def evutils_time_surface(events, dtype):
    """One signed channel, so half of our output."""
    from evutils.dense import timesurface

    array = structured(events)
    return Peer(
        lambda: timesurface(array, *events.size[::-1], TAU), abs, lambda ours: ours.max(axis=0)
    )


def tonic_input(events):
    array = structured(events).astype([("t", "<i8"), ("x", "<i2"), ("y", "<i2"), ("p", "i1")])
    return array, (*events.size[::-1], 2)


def tonic_frames(events, bins):
    from tonic.transforms import ToFrame

    array, size = tonic_input(events)
    transform = ToFrame(size, time_window=span_of(events) // bins, include_incomplete=True)
    return lambda: transform(array)


def tonic_histogram(events, dtype):
    return Peer(tonic_frames(events, 5))


def tonic_event_stack(events, dtype):
    frames = tonic_frames(events, 3)
    return Peer(lambda: np.diff(frames(), axis=1)[:, 0])


def scaled_by_bins(events):
    """tonic and evlib scale time by the bins, not by one fewer, and drop the last plane."""
    return lambda _: ev.voxel_grid(events, 6)[:5]


def without_last(run, events):
    """tonic's and evlib's surfaces end on the last event, and mostly leave it out."""
    others = np.ones((2, *events.size))
    others[events.p[-1], events.y[-1], events.x[-1]] = 0
    return Peer(run, lambda grid: grid[0] * others, lambda ours: ours * others)


def tonic_voxel_grid(events, dtype):
    from tonic.transforms import ToVoxelGrid

    array, size = tonic_input(events)
    return Peer(lambda: ToVoxelGrid(size, 5)(array), np.squeeze, scaled_by_bins(events))


def tonic_time_surface(events, dtype):
    from tonic.transforms import ToTimesurface

    array, size = tonic_input(events)
    transform = ToTimesurface(size, dt=span_of(events) - 1, tau=TAU)
    return without_last(lambda: transform(array), events)


def evlib_input(events):
    import polars as pl
    from evlib import representations

    columns = {"x": events.x, "y": events.y, "t": events.t, "polarity": 2 * events.p - 1}
    frame = pl.DataFrame(columns).with_columns(pl.col("t").cast(pl.Duration("us")))
    return representations, frame.lazy()


def evlib_voxel_grid(events, dtype):
    evlib, frame = evlib_input(events)
    size = events.size
    return Peer(
        lambda: evlib.densify_voxel_grid(evlib.create_voxel_grid(frame, *size, 5), 5, *size),
        np.squeeze,
        scaled_by_bins(events),
    )


def evlib_histogram(events, dtype):
    evlib, frame = evlib_input(events)
    size, start = events.size, events.t[0]
    return Peer(
        lambda: evlib.densify_event_frame(evlib.create_event_frame(frame, *size, 5), 5, 2, *size),
        expected=lambda _: ev.histogram(events, 5, window=(start, start + span_of(events) - 5)),
    )


def evlib_time_surface(events, dtype):
    evlib, frame = evlib_input(events)
    size, step = events.size, span_of(events) - 1

    def run():
        newest = evlib.create_time_surface(frame, *size, step, TAU)
        return evlib.densify_time_surface(newest, 1, 2, *size, step, TAU, events.t[0])

    return without_last(run, events)


def in_torch(name):
    def prepare(events, dtype):
        columns = [torch.from_numpy(getattr(events, field))[None] for field in "xytp"]
        dtype = getattr(torch, np.dtype(dtype).name)
        return Peer(lambda: scatter_forms.in_torch(name, *columns, events.size, dtype))

    return prepare


PEERS = {
    "voxel_grid": {
        "eventcv": eventcv_voxel_grid,
        "evlib": evlib_voxel_grid,
        "tonic": tonic_voxel_grid,
        "torch": in_torch("voxel_grid"),
    },
    "histogram": {
        "evutils": evutils_histogram,
        "evlib": evlib_histogram,
        "tonic": tonic_histogram,
        "torch": in_torch("histogram"),
    },
    "event_stack": {
        "evutils": evutils_event_stack,
        "tonic": tonic_event_stack,
        "torch": in_torch("event_stack"),
    },
    "time_surface": {
        "eventcv": eventcv_time_surface,
        "evutils": evutils_time_surface,
        "evlib": evlib_time_surface,
        "tonic": tonic_time_surface,
        "torch": in_torch("time_surface"),
    },
    "binned_time_surface": {"torch": in_torch("binned_time_surface")},
}
