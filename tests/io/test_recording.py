"""What holds for every format: the same events whole, in chunks and in windows."""

import contextlib
import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import recording_files as files
from hypothesis import given, settings
from hypothesis import strategies as st
from recording_files import SIZE, WRITERS, random_rows, rows_of

from pyevdtl import concatenate, io
from pyevdtl.io.source import BLOCK

# Several blocks in every format, with times that step back and two events far from their place.
ROWS = random_rows(2 * BLOCK + 9000, jitter=40)
ROWS[[100, -100], 2] = ROWS[[-100, 100], 2]


@pytest.fixture(scope="module", params=WRITERS)
def long_file(request, tmp_path_factory):
    return WRITERS[request.param](tmp_path_factory.mktemp("long") / request.param, ROWS)


def between(start, end, rows=ROWS):
    return rows[(rows[:, 2] >= start) & (rows[:, 2] < end)].tolist()


def test_whole_file_has_the_stored_events_in_the_readers_types(long_file):
    events = io.read(long_file)
    assert rows_of(events) == ROWS.tolist()
    columns = events.x, events.y, events.t, events.p
    assert [column.dtype for column in columns] == [np.int16, np.int16, np.int64, np.int8]
    assert all(column.flags.c_contiguous and column.flags.writeable for column in columns)
    assert events.window is None


def test_chunks_hold_the_same_events(long_file):
    with io.open(long_file) as recording:
        assert rows_of(*recording.chunks()) == ROWS.tolist()
        chunks = list(recording.chunks(50_000))
    assert [len(chunk) for chunk in chunks] == [50_000, 50_000, len(ROWS) - 100_000]
    assert rows_of(*chunks) == ROWS.tolist()


def test_seeks_in_any_order_find_events_that_step_back(long_file):
    with io.open(long_file) as recording:
        for start in (550_000, 1000, 300_000, 255_000, 0, 10**9):
            events = recording.window(start, start + 20_000)
            assert rows_of(events) == between(start, start + 20_000)
            assert events.window == (start, start + 20_000)
        assert recording.time_range == (ROWS[:, 2].min(), ROWS[:, 2].max() + 1)


def test_windows_hold_each_event_once(long_file):
    windows = list(io.open(long_file).windows(duration=70_001))
    assert sum(map(len, windows)) == len(ROWS)
    for k, events in enumerate(windows):
        start = ROWS[:, 2].min() + k * 70_001
        assert events.window == (start, start + 70_001)
        assert rows_of(events) == between(*events.window)


def test_a_used_recording_survives_pickling(long_file):
    recording = io.open(long_file)
    recording.window(0, 5000)
    copy = pickle.loads(pickle.dumps(recording))
    assert rows_of(copy.window(400_000, 401_000)) == between(400_000, 401_000)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_does_not_disturb_the_parents_file(long_file):
    recording = io.open(long_file)
    recording.window(100_000, 101_000)

    def check():
        assert rows_of(recording.window(300_000, 560_000)) == between(300_000, 560_000)

    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    check()


@pytest.mark.parametrize("name", WRITERS)
def test_chunks_of_one_event(tmp_path, name):
    rows = random_rows(40)
    chunks = list(io.open(WRITERS[name](tmp_path / name, rows)).chunks(1))
    assert [rows_of(chunk) for chunk in chunks] == [[row] for row in rows.tolist()]


def test_threads_can_share_a_recording(tmp_path):
    recording = io.open(files.npy(tmp_path / "a.npy", ROWS), SIZE)
    starts = range(550_000, 0, -25_000)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda start: rows_of(recording.window(start, start + 900)), starts)
    assert list(found) == [between(start, start + 900) for start in starts]


def at_times(tmp_path, times):
    return io.open(files.npz(tmp_path / "a.npz", [(1, 2, t, 1) for t in times]), SIZE)


def test_fixed_windows_keep_silences_and_do_not_drift(tmp_path):
    windows = list(at_times(tmp_path, [1000, 1025]).windows(duration=10))
    assert [len(events) for events in windows] == [1, 0, 1]
    assert [events.window for events in windows] == [(1000, 1010), (1010, 1020), (1020, 1030)]


def test_an_event_on_the_last_edge_gets_a_window(tmp_path):
    assert [len(w) for w in at_times(tmp_path, [0, 5, 10]).windows(duration=5)] == [1, 1, 1]


def test_times_out_of_order_land_in_their_own_windows(tmp_path):
    windows = at_times(tmp_path, [0, 25, 5, 29]).windows(duration=10)
    assert [events.t.tolist() for events in windows] == [[0, 5], [], [25, 29]]


def test_windows_by_count_span_their_events(tmp_path):
    windows = at_times(tmp_path, [7, 3, 9, 9, 12]).windows(count=2)
    assert [(w.t.tolist(), w.window) for w in windows] == [
        ([7, 3], (3, 8)),
        ([9, 9], (9, 10)),
        ([12], (12, 13)),
    ]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    times=st.lists(st.integers(-50, 50), max_size=30),
    ends=st.lists(st.integers(-60, 60), max_size=8),
    duration=st.integers(1, 70),
)
def test_windows_at_any_ends_match_a_filter(tmp_path_factory, times, ends, duration):
    recording = at_times(tmp_path_factory.mktemp("ends"), times)
    windows = recording.windows(ends=np.array(ends, np.int64), duration=duration)
    expected = [[t for t in times if end - duration <= t < end] for end in ends]
    assert [events.t.tolist() for events in windows] == expected


@pytest.mark.parametrize(
    "arguments",
    [{}, {"ends": [5]}, {"duration": 0}, {"count": 0}, {"count": 2, "duration": 5}],
    ids=str,
)
def test_senseless_window_arguments_fail_at_once(tmp_path, arguments):
    with pytest.raises(ValueError, match=r"duration|count"):
        at_times(tmp_path, [1]).windows(**arguments)


def test_editing_a_window_does_not_change_the_next(tmp_path):
    recording = at_times(tmp_path, [1, 2, 3])
    recording.window(0, 9).t[:] = 0
    assert recording.window(0, 9).t.tolist() == [1, 2, 3]


def test_a_recording_without_events(tmp_path):
    recording = at_times(tmp_path, [])
    assert len(recording.read()) == len(recording.window(0, 9)) == 0
    assert recording.time_range is None
    assert list(recording.windows(duration=5)) == list(recording.chunks(5)) == []
    assert len(recording.frames) == len(recording.imu) == len(recording.triggers) == 0


def test_size_is_given_else_stated_else_the_smallest_that_fits(tmp_path):
    stated = files.dat(tmp_path / "a.dat", [(5, 2, 0, 1)])
    silent = files.dat(tmp_path / "b.dat", [(5, 2, 0, 1)], header="")
    recordings = io.open(stated, (9, 9)), io.open(stated), io.open(silent)
    found = [(recording.size, recording.size_source) for recording in recordings]
    assert found == [((9, 9), "given"), (SIZE, "header"), ((3, 6), "inferred")]


def test_every_chunk_has_the_whole_files_inferred_size(tmp_path):
    path = files.npz(tmp_path / "a.npz", [(0, 0, 0, 1), (8, 3, 1, 1)])
    assert concatenate(io.open(path).chunks(1)).size == (4, 9)


@pytest.mark.parametrize("x", [4, -1, 65534, 65537])
def test_coordinates_outside_are_reported_or_dropped_but_never_wrap(tmp_path, x):
    path = files.npz(tmp_path / "a.npz", [(1, 1, 0, 1), (x, 1, 5, 1)])
    with pytest.raises(ValueError, match=rf"a\.npz: event 1 \(x={x}, .*drop_outside"):
        io.read(path, (4, 4))
    with pytest.raises(ValueError, match=f"x={x}"):
        io.open(path, (4, 4)).window(0, 9)
    assert rows_of(io.open(path, (4, 4), drop_outside=True).window(0, 9)) == [[1, 1, 0, 1]]


def test_a_stray_coordinate_does_not_become_the_size(tmp_path):
    path = files.npz(tmp_path / "a.npz", [(969, 1, 0, 1), (65534, 1, 5, 1)])
    with pytest.raises(ValueError, match="x=65534"):
        io.read(path)
    assert io.read(path, drop_outside=True).size == (2, 970)


def test_a_swapped_size_is_pointed_out(tmp_path):
    with pytest.raises(ValueError, match="swapped"):
        io.read(files.npz(tmp_path / "a.npz", random_rows(99)), SIZE[::-1])


def bytes_read():
    with contextlib.suppress(OSError), open("/proc/self/io") as counters:
        return int(counters.readline().split()[1])
    pytest.skip("needs /proc/self/io")


@pytest.mark.parametrize("name", ["plain.h5", "rows.npy", "stored.npz"])
def test_long_files_take_little_memory_and_seeks_read_little(tmp_path, name):
    rows = random_rows(30 * BLOCK)
    path = WRITERS[name](tmp_path / name, rows)
    recording = io.open(path)
    tracemalloc.start()
    assert sum(map(len, recording.chunks())) == len(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 5
    before = bytes_read()
    for start in (7_000_000, 2_000_000):
        assert rows_of(recording.window(start, start + 99)) == between(start, start + 99, rows)
    assert bytes_read() - before < path.stat().st_size / 5


def test_importing_needs_numpy_alone():
    heavy = {"h5py", "hdf5plugin", "cramjam", "lz4", "blosc", "rosbags", "PIL", "cv2"}
    heavy |= {"typer", "rich", "torch"}
    code = f"import sys, pyevdtl.io, pyevdtl.cli; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
