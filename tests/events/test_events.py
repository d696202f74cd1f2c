import pickle

import numpy as np
import pytest
from cases import events_of, random_events

import pyevdtl as ev

ROWS = [(0, 1, 10, 1), (5, 2, 20, 0), (3, 0, 30, 1)]


def rows_of(events):
    return list(zip(*(c.tolist() for c in (events.x, events.y, events.t, events.p)), strict=True))


def test_selections_keep_the_size_and_window(convert):
    events = convert(events_of(ROWS, (3, 6), window=(0, 50)))
    for chosen in (events[::2], events[events.p > 0], events[[0, 2]], events[[True, False, True]]):
        assert (rows_of(chosen), chosen.size, chosen.window) == (ROWS[::2], (3, 6), (0, 50))
    with pytest.raises(TypeError, match="slice, a mask"):
        events[0]


def test_cut_is_half_open_and_sets_the_window(convert):
    cut = convert(events_of(ROWS[::-1], (3, 6))).cut(10, 30)
    assert (rows_of(cut), cut.window) == (ROWS[1::-1], (10, 30))


def test_pickling(convert):
    copy = pickle.loads(pickle.dumps(convert(events_of(ROWS, (3, 6), window=(0, 50)))))
    assert (rows_of(copy), copy.size, copy.window) == (ROWS, (3, 6), (0, 50))


def test_columns_are_borrowed():
    x, t = np.zeros(3, np.uint16), np.arange(3, dtype=np.int32)
    events = ev.Events(x, x, t, x, (1, 1), time_unit="us")
    assert events.x is x
    assert events.t is t


@pytest.mark.parametrize(
    ("t", "unit", "expected"),
    [
        ([1_700_000_000.000001, 0.003820001], "s", [1_700_000_000_000_001, 3820]),
        ([2, -3], "ms", [2000, -3000]),
        ([1_700_000_000_000_001_499, 1500], "ns", [1_700_000_000_000_001, 2]),
        (np.array([4000, 1], np.int16), "s", [4 * 10**9, 10**6]),
    ],
)
def test_time_units(t, unit, expected):
    assert ev.Events([0, 0], [0, 0], t, [1, 1], (1, 1), time_unit=unit).t.tolist() == expected


@pytest.mark.parametrize("order", ["txyp", "xytp", "PYXT"])
def test_from_array_follows_the_order(order):
    matrix = np.array(ROWS)[:, ["xytp".index(name) for name in order.lower()]]
    assert rows_of(ev.Events.from_array(matrix, (3, 6), order)) == ROWS


def test_from_array_names_a_missing_field():
    with pytest.raises(ValueError, match=r"field for p.*the array has x, y, t, sign"):
        ev.Events.from_array(np.zeros(1, [(n, int) for n in ("x", "y", "t", "sign")]), (1, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": (6, 3)}, r"event 1 \(x=5, y=2, t=20, p=0\) lies outside.*swapped"),
        ({"x": [10, 20, 30], "t": [0, 5, 3]}, r"event 0 .* wrong order"),
        ({"y": [0, 0, -1]}, r"event 2 .*drop_outside"),
        ({"p": [1, 2, 0]}, r"event 1 .* invalid polarity"),
        ({"p": [-1, 1, 0]}, r"event 2 .* not both"),
        ({"p": [1, 0.5, 0]}, r"event 1 .* invalid polarity"),
        ({"x": [0, 1, np.nan]}, r"event 2 .* not finite"),
        ({"x": [0, np.nan, 1], "drop_outside": True}, r"event 1 .* not finite"),
        ({"t": [0, np.inf, 1], "time_unit": "s"}, r"event 1 .* not finite"),
        ({"t": [0, 1, 1e15], "time_unit": "s"}, r"event 2 .* int64"),
        ({"t": np.array([0, 2**63, 1], np.uint64)}, r"event 1 .* int64"),
        ({"time_unit": "sec"}, "time_unit must be"),
        ({"y": [0, 1]}, "equal lengths, got x 3, y 2"),
        ({"x": [[0], [1], [2]]}, r"one dimension, got shape \(3, 1\)"),
        ({"x": ["a", "b", "c"]}, "x cannot be of type"),
        ({"size": (0, 4)}, "out of range"),
        ({"size": (30_000, 30_000)}, "out of range"),
        ({"size": (3, 6, 2)}, r"\(height, width\)"),
        ({"window": (5, 1)}, "ends before"),
    ],
)
def test_the_error_names_the_first_bad_event_and_its_cause(change, message):
    columns = dict(zip("xytp", zip(*ROWS, strict=True), strict=True))
    with pytest.raises(ValueError, match=message):
        ev.Events(**columns | {"size": (3, 6)} | change)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "int64", "float32"])
def test_the_first_fault_is_found_in_a_long_stream(simd, convert, dtype):
    events = random_events(300_000)
    y = events.y.astype(dtype)
    y[[170_001, 290_000]] = np.inf if dtype == "float32" else 13
    unchecked = convert(events.replace(y=y, check=False))
    with pytest.raises(ValueError, match="event 170001 "):
        unchecked.replace(x=unchecked.x)


def test_a_negative_int8_is_outside_a_wide_sensor():
    with pytest.raises(ValueError, match="outside"):
        ev.Events(np.array([-100], np.int8), [0], [0], [1], (300, 300))


def test_mixed_libraries_are_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="x is a NumPy array but t is a tensor on cpu"):
        ev.Events([0], [0], torch.zeros(1, dtype=torch.int64), [1], (1, 1))
