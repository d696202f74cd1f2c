"""Flips, crops, downsampling and rectification; and selection, which they rest on."""

import math
from fractions import Fraction

import numpy as np
import pytest
from cases import mixed_samples, random_events, rows_of, streams
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


@given(events=streams(), horizontal=st.booleans(), vertical=st.booleans())
def test_flip(convert, events, horizontal, vertical):
    height, width = events.size
    flipped = ev.flip(convert(events), horizontal, vertical)
    assert rows_of(flipped) == [
        (width - 1 - x if horizontal else x, height - 1 - y if vertical else y, t, p)
        for x, y, t, p in rows_of(events)
    ]
    assert (flipped.size, flipped.window) == (events.size, events.window)


@given(events=streams(), corner=st.tuples(*[st.integers(-2, 4)] * 2), height=st.integers(1, 7))
def test_crop(convert, events, corner, height):
    part = ev.crop(convert(events), *corner, height, 3)
    moved = [(x - corner[1], y - corner[0], t, p) for x, y, t, p in rows_of(events)]
    assert rows_of(part) == [row for row in moved if -1 < row[0] < 3 and -1 < row[1] < height]
    assert (part.size, part.window) == ((height, 3), events.window)


@pytest.mark.parametrize("fractional", [False, True])
def test_a_grid_of_moved_events_is_the_moved_grid(fractional):
    events = random_events(3000, fractional=fractional).replace(window=(0, 100_000))
    grid = ev.voxel_grid(events)
    moved = ev.crop(ev.flip(events, horizontal=True), 2, 3, 7, 8)
    np.testing.assert_allclose(ev.voxel_grid(moved), grid[..., ::-1][:, 2:9, 3:11], atol=1e-4)


@pytest.mark.parametrize("factor", ["1", "1.5", "2", "2.5", "3", "7"])
def test_downsample_of_every_column(simd, factor):
    x, zeros, exact = np.arange(1280), np.zeros(1280, int), Fraction(factor)
    small = ev.downsample(ev.Events(x, zeros, x, zeros, (5, 1280)), float(exact))
    assert small.x.tolist() == [(2 * n + 1) // (2 * exact) for n in range(1280)]
    assert small.size == (math.ceil(5 / exact), math.ceil(1280 / exact))
    assert small.x.dtype == np.int16
    floats = ev.downsample(ev.Events(x / 1, zeros / 1, x, zeros, (5, 1280)), float(exact))
    np.testing.assert_allclose(floats.x, (x + 0.5) / float(exact) - 0.5, atol=1e-12)


MAPS = np.random.default_rng(0).uniform(-3, 18, (5, 13, 17, 2)).astype(np.float32)


@pytest.mark.parametrize(
    ("move", "parameters"),
    [
        (ev.flip, ([True, False, True, True, False], [0, 1, 1, 0, 1])),
        (lambda e, top, left: ev.crop(e, top, left, 6, 9), ([0, 5, 1, 2, -3], [9, 0, 1, 2, 4])),
        (ev.downsample, ([2, 3, 2, 4, 2.5],)),
        (ev.rectify, (MAPS,)),
        (lambda e, maps: ev.rectify(e, maps, rounded=True), (list(MAPS),)),
        (ev.reverse_time, ([True, True, False, True, False],)),
    ],
)
def test_each_sample_of_a_batch_takes_its_own_parameters(convert, move, parameters):
    samples = mixed_samples()
    batch = move(convert(ev.collate(samples)), *parameters)
    alone = list(map(move, samples, *parameters))
    assert [(rows_of(e), e.window) for e in batch] == [(rows_of(e), e.window) for e in alone]
    assert batch.size == alone[0].size


def test_shares_of_threads_may_end_inside_samples():
    ev.set_num_threads(3)
    samples = [random_events(count, seed=count) for count in (30_001, 0, 7, 20_000, 0)]
    batch = ev.crop(ev.collate(samples), [0, 1, 2, 3, 4], 1, 9, 9)
    for top, (part, whole) in enumerate(zip(batch, samples, strict=True)):
        x, y = whole.x - 1, whole.y - top
        inside = (x >= 0) & (x < 9) & (y >= 0) & (y < 9)
        np.testing.assert_array_equal(
            [part.x, part.y, part.t], [x[inside], y[inside], whole.t[inside]]
        )


def test_unchecked_outsiders_never_come_inside():
    events = ev.Events([5, -1, 70_000], [0] * 3, [0] * 3, [1] * 3, (5, 5), check=False)
    for moved in (ev.downsample(events, 2), ev.crop(events, -3, -3, 20, 20), ev.flip(events, 1)):
        assert not ev.histogram(moved).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: ev.flip(e, [True, False]), "horizontal must be a scalar, got"),
        (lambda e: ev.flip(ev.collate([e] * 3), [1, 0]), r"a scalar or of shape \(3,\)"),
        (lambda e: ev.flip(e, 0.5), "horizontal must be a whole number from 0 to 1"),
        (lambda e: ev.crop(e, 0.5, 0, 2, 2), "top must be a whole number"),
        (lambda e: ev.crop(e, 0, 0, 0, 2), "out of range"),
        (lambda e: ev.downsample(e, 0.5), "factor must be from 1"),
        (lambda e: ev.drop_events(e, np.nan), "probability must be from 0 to 1"),
        (lambda e: ev.drop_pixels(e, np.zeros((17, 13), bool)), r"shape \(13, 17\)"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(random_events(5))


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999, 1])
def test_a_mask_selects_from_any_layout(simd, convert, share):
    ev.set_num_threads(3)
    rng, events = np.random.default_rng(0), random_events(40_000)
    table = np.stack([events.t, events.x, events.y, events.p], 1)[::-1]
    mask = (rng.random(80_000) < share)[::2]
    for source in (events, ev.Events.from_array(table, events.size)):
        kept = convert(source)[mask]
        for name in "xytp":
            np.testing.assert_array_equal(getattr(kept, name), getattr(source, name)[mask])
    with pytest.raises(IndexError, match="40000 events need a mask"):
        convert(events)[mask[1:]]
