"""Column types and layouts, `dtype=`, `out=` and the limits."""

import numpy as np
import pytest
from cases import assert_matches_twin, check, events_of, every_op, every_setting, random_events

import pyevdtl as ev

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS, ">i4"])
@pytest.mark.parametrize("name", ["voxel_grid", "binned_time_surface"])
def test_columns_of_every_type(simd, convert, name, dtype):
    events = random_events(700, span=120)
    columns = (column.astype(dtype) for column in (events.x, events.y, events.t, events.p))
    typed = convert(ev.Events(*columns, events.size, time_unit="us"))
    assert_matches_twin(getattr(ev, name)(typed), name, events)


@every_op
def test_packed_reversed_and_read_only_columns(simd, name):
    events = random_events(1500)
    packed = np.zeros(1500, [("p", "?"), ("T", "<i8"), ("x", "<i2"), ("y", "<u2")])
    packed["x"], packed["y"], packed["T"], packed["p"] = events.x, events.y, events.t, events.p
    packed.flags.writeable = False
    borrowed = ev.Events.from_array(packed, events.size)
    assert np.shares_memory(borrowed.t, packed)
    for selection in (slice(None), slice(None, None, -1), slice(5, None, 3)):
        assert_matches_twin(getattr(ev, name)(borrowed[selection]), name, events[selection])


@every_op
def test_contiguous_but_unaligned_columns(simd, name):
    events = random_events(1500)
    moved = {
        key: np.frombuffer(b"\0" + column.tobytes(), column.dtype, offset=1)
        for key, column in (("x", events.x), ("t", events.t))
    }
    assert_matches_twin(getattr(ev, name)(events.replace(**moved)), name, events)


@every_setting
def test_a_column_edited_in_place_is_read_afresh(convert, name, settings):
    events = convert(random_events(3000))
    check(name, events, **settings)
    events.t[::7] = 150_000 - events.t[::7]
    events.x[:100] = 3
    events.p[-50:] = 1
    check(name, events, **settings)


@every_op
@pytest.mark.parametrize("dtype", ["int16", "uint16", "int64", "float32", "float64"])
def test_unchecked_outsiders_add_nothing(simd, name, dtype):
    events = random_events(600)
    bad = {"int16": [17, -1, -(2**15)], "uint16": [17, 65_534, 2**15]}.get(dtype)
    bad = bad or ([2**32 + 1, -(2**63), 65_537] if dtype == "int64" else [np.nan, np.inf, -np.inf])
    x, y = events.x.astype(dtype), events.y.astype(dtype)
    x[:300:2], y[1:300:2] = np.resize(bad, 150), np.resize(bad, 150)
    result = getattr(ev, name)(events.replace(x=x, y=y, check=False), window=(0, 100_000))
    assert_matches_twin(result, name, events[300:], window=(0, 100_000))


@pytest.mark.parametrize("size", [(2, 2), (300, 300)])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_outputs_saturate(simd, convert, size, dtype):
    x = np.repeat([0, 1], 70_000)
    events = convert(ev.Events(x, x * 0, x * 0, x, size))
    limits = np.iinfo(dtype)
    high, low = min(70_000, limits.max), max(-70_000, limits.min)
    counts = ev.histogram(events, dtype=dtype)
    assert str(counts.dtype).endswith(dtype)
    assert counts[0, :, 0, :2].tolist() == [[high, 0], [0, high]]
    assert ev.histogram(events, cutoff=10, dtype=dtype)[0, :, 0, :2].tolist() == [[10, 0], [0, 10]]
    assert ev.event_stack(events, 1, dtype=dtype)[0, 0, :2].tolist() == [low, high]


def test_a_narrow_stack_saturates_only_at_the_end():
    events = events_of([(0, 0, 0, 1)] * 300 + [(0, 0, 0, 0)] * 290, (50, 50))
    assert ev.event_stack(events, 1, dtype="int8")[0, 0, 0] == 10


def test_float16_rounds_as_numpy_does(simd):
    events = random_events(20_000, (100, 100))
    expected = ev.time_surface(events, tau=5000).astype(np.float16)
    np.testing.assert_array_equal(ev.time_surface(events, tau=5000, dtype="float16"), expected)


@every_op
@pytest.mark.parametrize("count", [0, 40, 5000])
@pytest.mark.parametrize("step", [1, 2])
def test_out_is_overwritten(convert, name, count, step):
    events, op = convert(random_events(count)), getattr(ev, name)
    wide = op(events.replace(size=(13, 17 * step)), dtype="float64")
    wide[...] = 7
    out = wide[..., ::step]
    assert op(events, out=out) is out
    assert_matches_twin(out, name, events)
    assert (wide[..., 1::2] == 7).all() == (step == 2)


def test_a_wrong_out_is_refused_untouched(convert):
    events = convert(random_events(50))
    out = ev.voxel_grid(events, 3)
    before = out.tolist()
    with pytest.raises(ValueError, match=r"\(3, 13, 17\), but the result has \(5, 13, 17\)"):
        ev.voxel_grid(events, out=out)
    with pytest.raises(TypeError, match=r"float32, but dtype is .*float64"):
        ev.voxel_grid(events, 3, out=out, dtype="float64")
    with pytest.raises(TypeError, match="out must be"):
        ev.voxel_grid(events, 3, out=before)
    with pytest.raises(ValueError, match="ends before"):
        ev.voxel_grid(events, 1, window=([0, 0, 9], [5, 5, 5]), out=out[:, None])
    assert out.tolist() == before


def test_out_may_not_be_an_input_or_read_only():
    out = np.zeros((5, 4, 4), np.float32)
    events = ev.Events(out.reshape(-1)[:2], [0, 0], [0, 1], [1, 1], (4, 4))
    with pytest.raises(ValueError, match="shares memory"):
        ev.voxel_grid(events, out=out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ev.voxel_grid(events_of([]), out=out)


@pytest.mark.parametrize(
    ("name", "settings", "error", "message"),
    [
        ("voxel_grid", {"bins": 0}, ValueError, "bins must be from 1"),
        ("histogram", {"bins": 10**12}, ValueError, "bins must be from 1"),
        ("histogram", {"bins": 2.5}, TypeError, "whole number"),
        ("histogram", {"bins": 10**6}, ValueError, "GB, over the limit"),
        ("histogram", {"window": (0, np.arange(10**6))}, ValueError, "GB, over the limit"),
        ("histogram", {"cutoff": -1}, ValueError, "cutoff"),
        ("histogram", {"dtype": "bool"}, TypeError, "integer or floating type, not .*bool"),
        ("voxel_grid", {"dtype": "int32"}, TypeError, "a floating type, not .*int32"),
        ("event_stack", {"by": "events"}, ValueError, "'time' or 'count'"),
        ("time_surface", {"tau": 0}, ValueError, "tau"),
        ("time_surface", {"tau": np.nan}, ValueError, "tau"),
        ("time_surface", {"decay": "lin"}, ValueError, "'exp' or 'linear'"),
    ],
)
def test_bad_settings_are_refused(convert, name, settings, error, message):
    with pytest.raises(error, match=message):
        getattr(ev, name)(convert(events_of([(0, 0, 0, 1)], (720, 1280))), **settings)


def test_a_bare_array_is_told_how_to_become_events():
    with pytest.raises(TypeError, match=r"Events\.from_array"):
        ev.voxel_grid(np.zeros((3, 4)))


def test_a_column_swapped_for_a_shorter_one_is_refused():
    events = random_events(50)
    events.y = events.y[:10]
    with pytest.raises(ValueError, match="y must be as long as x"):
        ev.histogram(events)
