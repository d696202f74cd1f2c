"""Plain jitted loops for sorted events. Each adds to a grid of zeros."""

import numba
import numpy as np


@numba.njit
def voxel_grid(x, y, t, p, grid):
    bins = len(grid)
    scale = (bins - 1) / (t[-1] - t[0])
    for i in range(len(t)):
        position = (t[i] - t[0]) * scale
        lower = int(position)
        sign = 2 * p[i] - 1
        grid[lower, y[i], x[i]] += sign * (1 - (position - lower))
        if lower + 1 < bins:
            grid[lower + 1, y[i], x[i]] += sign * (position - lower)


@numba.njit
def histogram(x, y, t, p, grid):
    bins, start, span = len(grid), t[0], t[-1] + 1 - t[0]
    for i in range(len(t)):
        grid[bins * (t[i] - start) // span, p[i], y[i], x[i]] += 1


@numba.njit
def event_stack(x, y, t, p, grid):
    bins, start, span = len(grid), t[0], t[-1] + 1 - t[0]
    for i in range(len(t)):
        grid[bins * (t[i] - start) // span, y[i], x[i]] += 2 * p[i] - 1


@numba.njit
def time_surface(x, y, t, p, grid):
    end = t[-1]
    for i in range(len(t)):
        grid[p[i], y[i], x[i]] = end - t[i] + 1
    cells = grid.reshape(-1)
    for i in range(len(cells)):
        if cells[i] > 0:
            cells[i] = np.exp((1 - cells[i]) * np.float32(1 / 30_000))


@numba.njit
def binned_time_surface(x, y, t, p, grid):
    bins, start, span = len(grid), t[0], t[-1] + 1 - t[0]
    inverse = 1 / span
    for i in range(len(t)):
        grid[bins * (t[i] - start) // span, p[i], y[i], x[i]] = (t[i] - start) * inverse
