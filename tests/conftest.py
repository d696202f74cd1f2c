from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import pyevdtl as ev
from pyevdtl import _core
from pyevdtl.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real recordings, which are other people's data and so live outside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(params=_core.supported_simd())
def simd(request):
    """Runs the test on every vector path that this CPU has."""
    before = _core.simd()
    _core.use_simd(request.param)
    yield request.param
    _core.use_simd(before)


@pytest.fixture(params=["numpy", "torch"])
def convert(request):
    """Puts events or a batch into each array library."""
    if request.param == "numpy":
        return lambda events: events
    pytest.importorskip("torch")
    return lambda events: events.to("cpu")


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    ev.set_num_threads(None)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `pyevdtl` in a temporary folder, and gives its output; or its one line of error."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more, fails=False):
        status = main([*words.split(), *map(str, more)])
        out, error = capsys.readouterr()
        assert (status != 0) == fails, error
        assert not fails or error.count("\n") == 1
        return error if fails else out

    return run
