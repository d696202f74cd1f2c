import numpy as np
import pytest
from cases import random_events, rows_of, streams
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


@given(events=streams(), flips=st.booleans())
def test_reverse_time(convert, events, flips):
    rows = rows_of(events)
    times = [t for _, _, t, _ in rows] or [0]
    total = sum(events.window) - 1 if events.window else min(times) + max(times)
    backwards = ev.reverse_time(convert(events), flip_polarity=flips)
    assert rows_of(backwards) == [(x, y, total - t, p != flips) for x, y, t, p in rows[::-1]]
    assert backwards.window == events.window


@pytest.mark.parametrize("p", [[True, False], [1, 0], [1, -1]])
def test_reversal_flips_every_convention(p):
    backwards = ev.reverse_time(ev.Events([0, 1], [0, 0], [0, 5], p, (1, 2)))
    assert ev.event_stack(backwards, 1).tolist() == [[[-1, 1]]]


def numbered(count):
    return random_events(count).replace(t=np.arange(count))


def test_dropping_is_even_and_independent(convert):
    batch = convert(ev.collate([numbered(50_000)] * 4))
    kept = np.zeros((4, 50_000), bool)
    for row, sample in zip(kept, ev.drop_events(batch, [0.3, 0.3, 0, 1], seed=1), strict=True):
        row[sample.numpy().t] = True
    np.testing.assert_allclose(kept.mean(1), [0.7, 0.7, 1, 0], atol=0.008)
    assert kept[2].all()
    assert not kept[3].any()
    for a, b in [(kept[0], kept[1]), (kept[0, 1:], kept[0, :-1])]:
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.015


@pytest.mark.parametrize("augment", [ev.drop_events, ev.add_noise])
def test_a_seed_repeats_and_none_does_not(convert, augment):
    events = random_events(30_000, (200, 300))
    first = rows_of(augment(events, 0.5, seed=3))
    ev.set_num_threads(1)
    assert rows_of(augment(convert(events), 0.5, seed=3)) == first
    assert rows_of(augment(events, 0.5)) != rows_of(augment(events, 0.5))


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_noise_joins_the_events_in_order(convert, order):
    events = random_events(2000, order=order, span=3000).replace(window=(-1000, 4000))
    events = events.replace(x=events.x + 0.25, p=2 * events.p - 1)
    noisy = ev.add_noise(convert(events), rate=10_000, seed=0).numpy()
    noise = noisy[noisy.x % 1 == 0]
    assert rows_of(noisy[noisy.x % 1 > 0]) == rows_of(events)
    assert order == "shuffled" or (np.diff(noisy.t) >= 0).all()
    assert len(noise) == pytest.approx(10_000 * 13 * 17 * 0.005, rel=0.03)
    assert set(noisy.p) == {-1, 1}
    counts = ev.histogram(noise, bins=4)
    assert counts.sum() == len(noise)
    assert ((counts - counts.mean()) ** 2).mean() == pytest.approx(counts.mean(), rel=0.1)


def test_noise_has_a_rate_for_each_sample_and_a_limit():
    silence = random_events(0).replace(window=(0, 10**6))
    batch = ev.add_noise(ev.collate([silence, silence, random_events(0)]), [0, 50, 50], seed=0)
    assert list(map(len, batch)) == [0, pytest.approx(50 * 13 * 17, rel=0.03), 0]
    with pytest.raises(ValueError, match="over the limit"):
        ev.add_noise(silence.replace(window=(0, 10**15)), 1000)


def test_one_reversed_event_becomes_tensors():
    pytest.importorskip("torch")
    assert ev.reverse_time(ev.Events([1], [0], [5], [1], (1, 2))).to("cpu").x.tolist() == [1]
