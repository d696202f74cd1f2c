import pickle

import numpy as np
import pytest
from cases import random_events
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


def background_twin(events, duration, neighbours):
    dx, dy, gap = (c[:, None].astype(int) - c for c in (events.x, events.y, events.t))
    near = abs(dx) + abs(dy) == 1 if neighbours == 4 else np.maximum(abs(dx), abs(dy)) == 1
    return np.tril(near & (gap < duration), -1).any(1)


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
