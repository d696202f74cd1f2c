import pickle
from collections import namedtuple

import numpy as np
import pytest
from cases import events_of
from test_events import ROWS, rows_of

import pyevdtl as ev

Sample = namedtuple("Sample", "events label")


@pytest.fixture
def streams(convert):
    parts = [(ROWS, (0, 40)), ([], None), (ROWS[:1], (5, 90))]
    return [convert(events_of(rows, (3, 6), window=window)) for rows, window in parts]


def test_a_batch_gives_back_its_samples(streams):
    batch = pickle.loads(pickle.dumps(ev.collate(streams)))
    assert (len(batch), batch.offsets.tolist(), batch.size) == (3, [0, 3, 3, 4], (3, 6))
    assert type(batch.offsets) is type(batch.x) is type(streams[0].x)
    assert [(rows_of(s), s.window) for s in batch] == [(rows_of(s), s.window) for s in streams]
    assert rows_of(batch[-1]) == ROWS[:1]
    with pytest.raises(IndexError):
        batch[3]


def test_collate_goes_through_containers(streams):
    samples = [
        {"pair": Sample(events, index), "more": [np.full(2, index), f"clip {index}"]}
        for index, events in enumerate(streams)
    ]
    result = ev.collate(samples)
    assert len(result["pair"].events) == 3
    assert result["pair"].label.tolist() == [0, 1, 2]
    assert result["more"][0].tolist() == [[0, 0], [1, 1], [2, 2]]
    assert type(result["more"][0]) is type(result["pair"].label) is type(streams[0].x)
    assert result["more"][1] == ["clip 0", "clip 1", "clip 2"]


def test_concatenate_spans_the_windows(streams):
    joined = ev.concatenate(streams[::2])
    assert (rows_of(joined), joined.window) == (ROWS + ROWS[:1], (0, 90))
    assert ev.concatenate(streams).window is None


def test_joining_mixed_types_loses_nothing(convert):
    late = 1_700_000_000_000_000_001
    a = ev.Events(np.uint16([2]), [0], np.uint64([late]), np.array([False]), (3, 6))
    b = ev.Events(np.int8([1]), [1], np.int32([-7]), [-1], (3, 6))
    joined = ev.concatenate([convert(a), convert(b), convert(ev.Events([], [], [], [], (3, 6)))])
    assert rows_of(joined) == [(2, 0, late, -1), (1, 1, -7, -1)]
    assert "int" in str(joined.x.dtype)
    assert a.p.tolist() == [False]


def test_different_sensors_are_refused():
    with pytest.raises(ValueError, match=r"stream 1 has size \(4, 5\)"):
        ev.collate([events_of([]), events_of([], (4, 5))])


def test_to_moves_every_array_of_a_batch(streams):
    pytest.importorskip("torch")
    moved = ev.collate(streams).to("meta", non_blocking=True)
    arrays = (moved.x, moved.y, moved.t, moved.p, moved.offsets, *moved.window)
    assert [array.device.type for array in arrays] == ["meta"] * 7
    assert ev.voxel_grid(moved).shape == (3, 5, 3, 6)
