import pickle
from collections import Counter

import numpy as np
import pytest
from cases import random_events, rows_of
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


def background_twin(events, duration, neighbours, support=1):
    newest, kept = {}, []
    steps = [(u, v) for u in (-1, 0, 1) for v in (-1, 0, 1) if 0 < u * u + v * v <= neighbours / 4]
    for x, y, t, _ in rows_of(events):
        kept.append(
            sum(t - newest.get((x + u, y + v), -np.inf) < duration for u, v in steps) >= support
        )
        newest[x, y] = t
    return kept


def hot_pixel_twin(events, rate, duration):
    counts, kept = Counter(), []
    for x, y, t, _ in rows_of(events):
        period = (t - events.t[0]) // duration
        counts[x, y, period] += 1
        kept.append(max(counts[x, y, period], counts[x, y, period - 1]) <= rate * duration / 1e6)
    return kept


def refractory_twin(events, duration, since):
    last, kept = {}, []
    for *pixel, t in zip(events.x, events.y, events.t, strict=True):
        kept.append(t - last.get(tuple(pixel), -np.inf) > duration)
        if kept[-1] or since == "any":
            last[tuple(pixel)] = t
    return kept


@pytest.mark.parametrize(
    ("kind", "twin", "setting"),
    [
        (ev.BackgroundActivityFilter, background_twin, 4),
        (ev.BackgroundActivityFilter, background_twin, 8),
        (ev.RefractoryFilter, refractory_twin, "kept"),
        (ev.RefractoryFilter, refractory_twin, "any"),
    ],
)
@given(seed=st.integers(0, 99), duration=st.integers(0, 60), cut=st.integers(0, 700))
def test_chunks_give_the_twins_events(convert, kind, twin, setting, seed, duration, cut):
    events = random_events(700, (6, 9), seed=seed)
    events = events.replace(t=np.sort(events.t) // 100 - 300)
    expected, rule = (
        events[np.array(twin(events, duration, setting))],
        kind((6, 9), duration, setting),
    )
    first = rule(convert(events[:cut]))
    kept = ev.concatenate([first, pickle.loads(pickle.dumps(rule))(convert(events[cut:]))])
    for name in "xytp":
        np.testing.assert_array_equal(getattr(kept, name), getattr(expected, name))


@pytest.mark.parametrize(
    ("kind", "twin", "settings"),
    [
        (ev.BackgroundActivityFilter, background_twin, (40, 4)),
        (ev.BackgroundActivityFilter, background_twin, (300, 8, 2)),
        (ev.BackgroundActivityFilter, background_twin, (90_000, 8, 8)),
        (ev.RefractoryFilter, refractory_twin, (900, "any")),
        (ev.HotPixelFilter, hot_pixel_twin, (900, 3000)),
    ],
)
def test_long_chunks_on_several_threads(kind, twin, settings):
    events = random_events(40_000, (20, 23))
    events = events.replace(t=events.t + 1_700_000_000_000_000 + 7000 * (events.t > 60_000))
    expected = twin(events, *settings)
    assert 0.02 < np.mean(expected) < 0.98
    for threads in (1, 3):
        ev.set_num_threads(threads)
        rule = kind(events.size, *settings)
        rule(events[-5:])
        rule.reset()
        kept = [rule.mask(events[:25_000]), rule.mask(events[:0]), rule.mask(events[25_000:])]
        np.testing.assert_array_equal(np.concatenate(kept), expected)


def test_a_steady_pixel_is_caught_across_slices_that_each_look_innocent():
    t = np.arange(0, 3_000_000, 5000)
    stuck = ev.Events(*np.ones((2, len(t)), int), t, t >= 0, (4, 4))
    rule = ev.HotPixelFilter((4, 4), rate=50)
    assert sum(len(rule(stuck[first : first + 10])) for first in range(0, len(t), 10)) == 50
    assert len(ev.drop_pixels(stuck[:3], ev.hot_pixels(stuck, rate=50))) == 0
    with pytest.raises(ValueError, match="allows no event"):
        ev.HotPixelFilter((4, 4), rate=50, duration=10_000)


def test_a_batch_has_a_mask_for_each_sample(convert):
    samples = [random_events(900, seed=n).replace(window=(0, 100_000 * (n + 1))) for n in range(2)]
    batch = convert(ev.collate(samples))
    hot = ev.hot_pixels(batch, rate=30)
    for number, kept in enumerate(ev.drop_pixels(batch, hot)):
        rows = rows_of(samples[number])
        counts = Counter(row[:2] for row in rows)
        assert rows_of(kept) == [row for row in rows if counts[row[:2]] <= 3 * (number + 1)]


def test_a_step_back_is_named_and_leaves_the_state_alone():
    def events(*t):
        return ev.Events([0] * len(t), [0] * len(t), t, [1] * len(t), (1, 1))

    rule = ev.RefractoryFilter((1, 1), 10)
    rule(events(5))
    with pytest.raises(ValueError, match="event 2 at t=30 comes after t=40"):
        rule(events(20, 40, 30))
    with pytest.raises(ValueError, match="event 0 at t=4 comes after t=5"):
        rule(events(4))
    assert rule(events(15, 16)).t.tolist() == [16]
