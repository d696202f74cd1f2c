import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev

NOISY = {
    "threshold_spread": 0.03,
    "refractory": 300,
    "noise_rate": 40.0,
    "hot_pixels": 3,
    "hot_pixel_rate": 900.0,
    "seed": 5,
}


def rows_of(events):
    return list(zip(*(c.tolist() for c in (events.t, events.y, events.x, events.p)), strict=True))


def video(seed=0, shape=(6, 5, 7)):
    rng = np.random.default_rng(seed)
    return rng.integers(0, 256, shape, np.uint8), np.cumsum(rng.integers(1, 9000, shape[0]))


def twin(frames, times, off, on, refractory):
    """Steps each pixel's reference level one threshold at a time."""
    rows = []
    for y, x in np.ndindex(frames.shape[1:]):
        levels = [math.log(value + 0.001) for value in frames[:, y, x]]
        reference, last = levels[0], -math.inf
        for a, b, start, end in zip(levels, levels[1:], times, times[1:], strict=False):
            step = on if b > a else -off
            while (b - reference) / step >= 1 - 1e-9:
                reference += step
                delay = math.floor((reference - a) / (b - a) * (end - start) + 1e-6)
                t = min(start + delay, end - 1)
                if t - last >= refractory:
                    rows.append((t, y, x, int(step > 0)))
                    last = t
    return sorted(rows)


@given(
    seed=st.integers(0, 999),
    off=st.floats(0.1, 1),
    on=st.floats(0.1, 1),
    refractory=st.sampled_from([0, 1, 700]),
)
def test_events_match_the_twin(simd, seed, off, on, refractory):
    frames, times = video(seed, (5, 2, 9))
    events, _ = ev.frames_to_events(frames, times, threshold=(off, on), refractory=refractory)
    assert rows_of(events) == twin(frames / 255, times.tolist(), off, on, refractory)
    assert [c.dtype for c in (events.x, events.t, events.p)] == [np.int16, np.int64, np.int8]


def test_a_ramp_fires_at_interpolated_times():
    levels = np.array([0.0, 1.0, 0.5]).reshape(3, 1, 1)
    events, _ = ev.frames_to_events(levels, [0, 1000, 3000], threshold=(0.1, 0.3), log_frames=True)
    assert events.t.tolist() == [300, 600, 900, 1800, 2200, 2600, 2999]
    assert events.p.tolist() == [1, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("cut", [1, 3, 6])
def test_a_split_video_gives_the_same_events(cut):
    frames, times = video()
    whole, _ = ev.frames_to_events(frames, times, **NOISY)
    first, state = ev.frames_to_events(frames[:cut], times[:cut], **NOISY)
    for _ in range(2):  # the state is not used up
        rest, _ = ev.frames_to_events(frames[cut:], times[cut:], state=state, **NOISY)
        assert rows_of(first) + rows_of(rest) == rows_of(whole)


def test_the_seed_decides_and_the_threads_do_not():
    frames, times = video(shape=(3, 120, 160))
    runs = []
    for threads, seed in ((1, 5), (3, 5), (3, 6)):
        ev.set_num_threads(threads)
        events, _ = ev.frames_to_events(frames // 8 + 99, times, **NOISY | {"seed": seed})
        runs.append(rows_of(events))
    assert runs[0] == runs[1] != runs[2]


def test_thresholds_spread_as_stated():
    levels = np.stack([np.zeros((60, 60)), np.ones((60, 60))])
    events, _ = ev.frames_to_events(
        levels, [0, 10**6], threshold=0.3, threshold_spread=0.05, log_frames=True
    )
    _, first = np.unique(events.y * 60 + events.x, return_index=True)
    thresholds = events.t[first] / 1e6
    assert (thresholds.mean(), thresholds.std()) == pytest.approx((0.3, 0.05), abs=0.003)


def test_noise_and_hot_pixels_fire_at_their_rates():
    still, times = np.full((11, 40, 50), 0.5), np.arange(11) * 200_000
    assert len(ev.frames_to_events(still, times)[0]) == 0
    noise, _ = ev.frames_to_events(still, times, noise_rate=5)
    counts = ev.histogram(noise)[0].sum(0)
    assert (counts.mean(), counts.var(), noise.p.mean()) == pytest.approx((10, 10, 0.5), rel=0.1)
    hot = ev.histogram(ev.frames_to_events(still, times, hot_pixels=7, hot_pixel_rate=500)[0])
    assert hot[hot > 0].tolist() == pytest.approx([1000] * 7, rel=0.12)


def test_noise_obeys_the_refractory_period():
    events, _ = ev.frames_to_events(np.ones((2, 1, 1)), [0, 10**5], noise_rate=1e5, refractory=50)
    assert np.diff(events.t).min() == 50


def test_tensors_go_through_a_registered_op():
    torch = pytest.importorskip("torch")
    frames, times = video()
    expected, _ = ev.frames_to_events(frames, times, **NOISY)
    frames, times = torch.from_numpy(frames), torch.from_numpy(times)

    def in_two_calls(frames, times):
        first, state = ev.frames_to_events(frames[:3], times[:3], **NOISY)
        return torch.cat(
            [first.t, ev.frames_to_events(frames[3:], times[3:], state=state, **NOISY)[0].t]
        )

    assert in_two_calls(frames, times).tolist() == expected.t.tolist()
    compiled = torch.compile(in_two_calls, fullgraph=True, backend="aot_eager")
    assert compiled(frames, times).tolist() == expected.t.tolist()
    arguments = (frames, times, None, None, None, False, 0.2, 0.2, 0.0, 0, 1.0, 0, 0.0, 0)
    torch.library.opcheck(torch.ops.pyevdtl.frames_to_events.default, arguments)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"times": [5, 5]}, ValueError, "times must rise"),
        ({"times": [0.0, 0.1]}, TypeError, "whole microseconds"),
        ({"times": [0]}, ValueError, "F times"),
        ({"frames": np.full((2, 2, 2), np.nan)}, ValueError, "frame 0, row 0.*not finite"),
        ({"frames": np.full((2, 2, 2), -1e-4)}, ValueError, "negative"),
        ({"frames": np.ones((2, 2, 2), np.int32)}, TypeError, "uint8"),
        ({"threshold": 0}, ValueError, "threshold"),
        ({"hot_pixels": 5}, ValueError, "hot_pixels"),
        ({"noise_rate": 1e18}, ValueError, "limit for one call"),
        (
            {"frames": np.arange(8.0).reshape(2, 2, 2) * 1e20, "log_frames": True},
            ValueError,
            "limit",
        ),
        ({"state": ev.frames_to_events(np.ones((1, 1, 4)), [0])[1]}, ValueError, "state is for"),
    ],
)
def test_bad_input_is_refused(change, error, message):
    with pytest.raises(error, match=message):
        ev.frames_to_events(**{"frames": np.ones((2, 2, 2)), "times": [1, 10]} | change)
