"""The benchmarks' inputs: real events tiled to length where they are present, else simulated."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pyevdtl as ev

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
REAL = DATA.is_dir()

SOURCES = {
    "shake": ("shake_a/events.npz", (180, 240)),
    "street": ("formats/street_evt3.raw", (720, 1280)),
    "spinner": ("formats/spinner_evt2.raw", (480, 640)),
}

# Source, events, windows.
WORKLOADS = {
    "30 k, 240x180": ("shake", 30_000, 1),
    "2 M, 240x180": ("shake", 2_000_000, 1),
    "1 M, 1280x720": ("street", 1_000_000, 1),
    "20 M, 1280x720": ("street", 20_000_000, 1),
    "2 M, hot spot, 640x480": ("spinner", 2_000_000, 1),
    "2 M, 64 windows, 240x180": ("shake", 2_000_000, 64),
}


@dataclass
class Workload:
    events: ev.Events
    pieces: list[ev.Events]  # one for each window
    window: tuple[np.ndarray, np.ndarray] | None


@functools.cache
def recording(source):
    path, size = SOURCES[source]
    if REAL:
        return ev.read(DATA / path, size=size)
    # A drifting plaid; for the hot spot, a flickering patch of it.
    y, x = np.indices(size)
    visible = (np.hypot(x - 300, y - 200) < 40) if source == "spinner" else 1
    steps = np.arange(60 if source == "spinner" else 8)[:, None, None]
    levels = 0.5 * visible * np.sin(x / 23 + steps / 3) * np.sin(y / 31 + steps / 5)
    return ev.frames_to_events(levels, steps.ravel() * 2000, noise_rate=1, log_frames=True)[0]


def tiled(source, count):
    events = recording(source)
    copy, index = np.divmod(np.arange(count), len(events))
    t = np.maximum.accumulate(events.t) - events.t[0]
    return events[index].replace(t=t[index] + copy * (t[-1] + 1), window=None)


@functools.lru_cache(maxsize=1)
def workload(name):
    source, count, windows = WORKLOADS[name]
    events = tiled(source, count)
    length = count // windows
    pieces = [events[begin : begin + length] for begin in range(0, count, length)]
    # Peers take a window from its first and last event, and round the bin width down. Spans that
    # 3 and 5 divide make their bins the same as ours.
    start = 0
    for piece in pieces:
        piece.t += start - piece.t[0]
        piece.t[-1] += 15 + -(piece.t[-1] + 1 - start) % 15
        start = piece.t[-1] + 1
    starts, lasts = (np.array([piece.t[index] for piece in pieces]) for index in (0, -1))
    return Workload(events, pieces, (starts, lasts + 1) if windows > 1 else None)
