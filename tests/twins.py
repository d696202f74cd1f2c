"""Slow, obvious twins of the representations: one event at a time, in Python ints and floats."""

import math
import statistics

import numpy as np


def _inside(events, window, closed=False):
    """The window's events as tuples, its start and its end."""
    events = events.numpy()
    rows = list(zip(*(c.tolist() for c in (events.x, events.y, events.t, events.p)), strict=True))
    window = window or events.window
    if window is not None:
        start, end = map(int, window)
        return [row for row in rows if start <= row[2] < end], start, end
    times = [row[2] for row in rows] or [0]
    return rows, min(times), max(times) + (not closed)


def _on_sensor(rows, size):
    """(position in the window, row, column, t, is ON) of the events that round to a pixel."""
    for index, (x, y, t, p) in enumerate(rows):
        if 0 <= round(x) < size[1] and 0 <= round(y) < size[0]:
            yield index, round(y), round(x), t, int(p > 0)


def histogram(events, bins=1, cutoff=None, window=None):
    rows, start, end = _inside(events, window)
    grid = np.zeros((bins, 2, *events.size))
    for _, y, x, t, on in _on_sensor(rows, events.size):
        grid[bins * (t - start) // (end - start), on, y, x] += 1
    return grid if cutoff is None else np.minimum(grid, cutoff)


def event_stack(events, bins=3, by="time", window=None):
    rows, start, end = _inside(events, window)
    grid = np.zeros((bins, *events.size))
    for index, y, x, t, on in _on_sensor(rows, events.size):
        part = bins * (t - start) // (end - start) if by == "time" else bins * index // len(rows)
        grid[part, y, x] += 1 if on else -1
    return grid


def _tent(position, length):
    for index in (math.floor(position), math.floor(position) + 1):
        if 0 <= index < length:
            yield index, 1 - abs(position - index)


def voxel_grid(events, bins=5, normalize=False, window=None):
    rows, start, end = _inside(events, window, closed=True)
    grid = np.zeros((bins, *events.size))
    for x, y, t, p in rows:
        position = (bins - 1) * (t - start) / (end - start) if end > start else 0
        for b, in_time in _tent(position, bins):
            for row, down in _tent(y, events.size[0]):
                for column, across in _tent(x, events.size[1]):
                    grid[b, row, column] += (1 if p > 0 else -1) * in_time * down * across
    return standardised(grid) if normalize else grid


def standardised(grid):
    grid = np.array(grid, np.float64)
    cells = grid[grid != 0]
    if len(cells):
        grid[grid != 0] = (cells - cells.mean()) / cells.std() if np.ptp(cells) else 0
    return grid


def count_mean_std(events, order="paper", window=None):
    rows, start, end = _inside(events, window)
    times = {}
    for _, y, x, t, on in _on_sensor(rows, events.size):
        times.setdefault((on, y, x), []).append((t - start) / (end - start))
    grid = np.zeros((6, *events.size))
    for (on, y, x), values in times.items():
        deviation = statistics.stdev(values) if len(values) > 1 else 0
        grid[on::2, y, x] = len(values), statistics.fmean(values), deviation
    return grid if order == "paper" else grid[[1, 0, 3, 5, 2, 4]]


def time_surface(events, tau=30_000, decay="exp", window=None):
    rows, _, end = _inside(events, window, closed=True)
    grid = np.zeros((2, *events.size))
    for _, y, x, t, on in _on_sensor(sorted(rows, key=lambda row: row[2]), events.size):
        age = (end - t) / tau
        grid[on, y, x] = math.exp(-age) if decay == "exp" else max(0, 1 - age)
    return grid


def binned_time_surface(events, bins=5, window=None):
    rows, start, end = _inside(events, window)
    grid = np.zeros((bins, 2, *events.size))
    for _, y, x, t, on in _on_sensor(sorted(rows, key=lambda row: row[2]), events.size):
        grid[bins * (t - start) // (end - start), on, y, x] = (t - start) / (end - start)
    return grid


def tore(events, depth=8, window=None):
    rows, _, end = _inside(events, window)
    ages = np.full((2, *events.size, depth), 5_000_000)
    for _, y, x, t, on in _on_sensor(rows, events.size):
        ages[on, y, x] = sorted([*ages[on, y, x], end - t])[:depth]
    return np.maximum(np.log(ages + 1.0) - math.log(151), 0).transpose(0, 3, 1, 2)


def event_image(events):
    """OFF and ON apart."""
    grid = np.zeros((2, *events.size))
    for x, y, _, p in _inside(events.replace(window=None), None)[0]:
        for row, down in _tent(y, events.size[0]):
            for column, across in _tent(x, events.size[1]):
                grid[int(p > 0), row, column] += down * across
    return grid
