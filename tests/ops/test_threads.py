"""The same bits on any threads and vector path; the GIL; forks; memory."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cases import NAMES, SETTINGS, random_events

import pyevdtl as ev
from pyevdtl import _core


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(("name", "settings"), [*SETTINGS, ("voxel_grid", {"normalize": True})])
@pytest.mark.parametrize("size", [(30, 41), (301, 403)])
@pytest.mark.parametrize(("order", "fractional"), [("sorted", False), ("shuffled", True)])
def test_threads_and_vector_paths_change_no_bit(simd, name, settings, size, order, fractional):
    events = random_events(
        120_000, size, order=order, fractional=fractional, span=10**9 + fractional * 10**9
    )
    batch = ev.collate([events[:90_000], *(events[i::40] for i in range(5))])

    def results():
        op = getattr(ev, name)
        grids = (
            op(events, **settings),
            op(events, dtype="float64", **settings),
            op(batch, **settings),
        )
        return [grid.tobytes() for grid in grids]

    _core.use_simd("baseline")
    ev.set_num_threads(1)
    expected = results()
    _core.use_simd(simd)
    for threads in (2, 7):
        ev.set_num_threads(threads)
        assert results() == expected


def test_python_threads_may_call_at_once():
    streams = [random_events(100_000, (60, 80), seed=seed) for seed in range(4)]
    expected = [ev.voxel_grid(events) for events in streams]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ev.voxel_grid, streams * 25))
    np.testing.assert_array_equal(results, expected * 25)


def test_the_gil_is_released():
    events, go, ran = random_events(200_000), threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    other.start()
    # Now only a voluntary release lets the other thread run.
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(5000):
            ev.voxel_grid(events)
            if ran.is_set():
                break
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_survive_a_fork():
    ev.set_num_threads(2)
    events = random_events(300_000, (100, 120))
    expected = ev.voxel_grid(events)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results = pool.map_async(ev.voxel_grid, [events] * 4).get(timeout=120)
    np.testing.assert_array_equal(results, [expected] * 4)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_thread_count_follows_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert ev.get_num_threads() == 1
        ev.set_num_threads(3)
        assert ev.get_num_threads() == 3
    finally:
        os.sched_setaffinity(0, allowed)
    with pytest.raises(ValueError, match="thread count"):
        ev.set_num_threads(0)


def test_importing_needs_numpy_alone():
    code = """
import sys
before = set(sys.modules)
import pyevdtl as ev
ev.voxel_grid(ev.collate([ev.Events([0], [0], [0], [1], (2, 2))]))
print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    assert run_python(code) == "['numpy', 'pyevdtl']"


def test_the_environment_selects_the_vector_path():
    code = "import pyevdtl; print(pyevdtl.build_info()['simd'])"
    assert run_python(code, PYEVDTL_SIMD="baseline") == "baseline"
    assert run_python(code, PYEVDTL_SIMD="") == ev.build_info()["supported_simd"][-1]


@pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="reads Linux's peak memory"
)
@pytest.mark.parametrize("name", NAMES)
def test_extra_memory_is_bounded_by_the_output(name):
    code = f"""
import re, numpy as np, pyevdtl as ev
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
rng, n = np.random.default_rng(0), 6_000_000
x, y, p = (rng.integers(0, high, n, np.int16) for high in (320, 240, 2))
events = ev.Events(x, y, rng.integers(0, 10**6, n), p, (240, 320))
ev.set_num_threads(4)
out = ev.{name}(events[:9])
before = peak()
ev.{name}(events, out=out)
print((peak() - before - 4 * 2**20) / out.size)
"""
    assert float(run_python(code)) <= 16
