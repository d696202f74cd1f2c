"""The small tracker's kernels against plain forms, on any device."""

import numpy as np
import pytest
import torch
import twins
from cases import random_events
from torch.nn import functional as F

every_size = pytest.mark.parametrize("size", [(1, 1), (13, 17), (45, 70)], ids=str)
every_width = pytest.mark.parametrize("width", [1, 5, 32])


def assert_traces_match(size, device):
    traces, expected = pytest.importorskip("pyevdtl.tracker.traces").Traces(), np.zeros((5, *size))
    rates = 1 / np.array([0.15, 0.15, 0.6, 0.6, 3])[:, None, None]
    rows, columns = (np.arange(side) // 4 for side in size)
    for seed, count in enumerate([300, 0, 40, 900]):
        events = random_events(count, size, seed=seed).replace(window=(0, 100_000))
        off, on = np.minimum(twins.histogram(events)[0], 12).astype(float)
        nearby = np.array(
            [
                [(off + on)[abs(rows - y) <= 3][:, abs(columns - x) <= 3].mean() for x in columns]
                for y in rows
            ]
        )
        expected = expected * np.exp(-nearby * rates) + rates * [off, on, off, on, on - off]
        expected[abs(expected) <= 0.01] = 0
        newest = twins.binned_time_surface(events, bins=1)[0]
        surface = traces(events.to(device)).cpu()
        np.testing.assert_allclose(surface, [*expected, *newest, on - off], rtol=1e-5, atol=1e-5)


def assert_slide_matches(width, device, training=False):
    slide = pytest.importorskip("pyevdtl.tracker.small").slide
    torch.manual_seed(0)
    templates = torch.randn(3, width, 9, 9)
    maps = torch.randn(3, width, 15, 15, requires_grad=training)
    expected = F.conv2d(maps.view(1, -1, 15, 15), templates, padding=1, groups=3).view(3, 81)
    scores = slide(templates.to(device), maps.to(device))
    torch.testing.assert_close(scores.cpu(), expected, atol=1e-3, rtol=0)
