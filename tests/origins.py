"""Vectorised forms of the origins that are not on PyPI, written from their definitions."""

import itertools

import numpy as np


def e2vid(rows, bins, width, height):
    t, (x, y) = rows[:, 0], rows[:, 1:3].T.astype(np.int64)
    position = (bins - 1) * (t - t[0]) / ((t[-1] - t[0]) or 1)
    lower, sign = position.astype(np.int64), np.where(rows[:, 3] > 0, 1, -1)
    grid = np.zeros((bins + 1) * height * width, np.float32)
    for step, share in ((0, 1 - (position - lower)), (1, position - lower)):
        np.add.at(
            grid, ((lower + step) * height + y) * width + x, (sign * share).astype(np.float32)
        )
    return grid.reshape(-1, height, width)[:bins]


def dsec(x, y, pol, time, shape, normalize=False):
    grid, axes = (
        x.new_zeros(shape),
        ((shape[0] - 1) * (time - time[0]) / (time[-1] - time[0]), y, x),
    )
    for steps in itertools.product((0, 1), repeat=3):
        weight, inside, index = 2 * pol - 1, True, 0
        for axis, step, side in zip(axes, steps, shape, strict=True):
            cell = axis.int() + step
            weight, inside = (
                weight * (1 - (cell - axis).abs()),
                (cell >= 0) & (cell < side) & inside,
            )
            index = index * side + cell.long()
        grid.put_(index[inside], weight[inside], accumulate=True)
    if normalize:
        filled = grid != 0
        grid[filled] = (grid[filled] - grid[filled].mean()) / grid[filled].std()
    return grid


def stacked_histogram(x, y, pol, time, shape, cutoff):
    import torch

    bins, height, width = shape
    number = ((time - time[0]) / max(int(time[-1] - time[0]), 1) * bins).floor().clamp(max=bins - 1)
    index = ((pol.long() * bins + number.long()) * height + y.long()) * width + x.long()
    counts = torch.zeros(2 * bins, height, width, dtype=torch.int16)
    return (
        counts.put_(index, torch.ones_like(index, dtype=torch.int16), True).clamp(max=cutoff).byte()
    )


def mixed_density(x, y, pol, time, shape, cutoff):
    import torch

    bins, height, width = shape
    share = ((time - time[0]) / max(int(time[-1] - time[0]), 1)).clamp(1e-6, 1 - 1e-6)
    index = ((bins + share.log2()).clamp(min=0).long() * height + y.long()) * width + x.long()
    sums = torch.zeros(shape, dtype=torch.int16).put_(index, (2 * pol - 1).short(), True)
    return sums.cumsum(0, dtype=torch.int16).clamp(-cutoff, cutoff).char()
