import numpy as np
import pytest
import torch
from cases import random_events, rows_of

import pyevdtl as ev
from pyevdtl.data import WindowDataset


@pytest.fixture
def files(tmp_path):
    streams = [random_events(n, seed=n, span=10 * n + 1) for n in (900, 0, 30, 2000)]
    for number, events in enumerate(streams):
        np.savez(tmp_path / f"{number}.npz", x=events.x, y=events.y, t=events.t, p=events.p)
    return sorted(tmp_path.glob("*.npz")), streams


@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_workers_give_each_whole_window_once(files, start):
    paths, streams = files
    data = WindowDataset(paths, 1000, stride=700, size=(13, 17))
    expected = [
        events.cut(first, first + 1000)
        for events in filter(len, streams)
        for first in range(events.t[0], events.t[-1] - 998, 700)
    ]
    assert data[-1].window == expected[-1].window  # and the parent has a file open
    workers = (
        {"num_workers": 1 + (start == "fork"), "multiprocessing_context": start} if start else {}
    )
    loader = torch.utils.data.DataLoader(data, 4, collate_fn=ev.collate, **workers)
    loaded = [(rows_of(events), events.window) for batch in loader for events in batch]
    assert loaded == [(rows_of(events), events.window) for events in expected]


def test_windows_end_at_label_times_and_bring_their_targets(files):
    paths, streams = files
    data = WindowDataset(
        [paths[0], ev.open(paths[3])] * 10,
        500,
        ends=[[4000, -5], [700]] * 10,
        targets=[["a", "b"], ["c"]] * 10,
        transform=lambda events, target: (ev.histogram(events).sum().item(), target),
    )
    counts = len(streams[0].cut(3500, 4000)), 0, len(streams[3].cut(200, 700))
    assert list(data) == list(zip(counts, "abc", strict=True)) * 10
    assert data.locate(4) == (2, 1)
    assert WindowDataset(paths[0], 500, ends=[4000], targets=[7])[0][1] == 7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ends": [[1.5]]}, "whole microseconds"),
        ({"ends": [5, 6]}, "as many lists of ends"),
        ({"ends": [[5]], "targets": [[1, 2]]}, "has 1 windows but 2 targets"),
        ({"ends": [[5]], "stride": 3}, "not both"),
    ],
)
def test_mismatches_are_named(files, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        WindowDataset(files[0][:1], 500, **settings)
