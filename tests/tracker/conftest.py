from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("torch") else ["*.py"]

CAMERA = {"threshold": 0.2, "noise_rate": 0.1}


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    from pyevdtl import sim

    folder = tmp_path_factory.mktemp("scenes.v1")  # a dot in the path must not matter
    for seed in range(3):
        sim.save(sim.MovingTextures((64, 80), seed, 80), folder / f"s{seed}", 200_000, **CAMERA)
    return folder


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    from pyevdtl import sim

    folder = tmp_path_factory.mktemp("rooms") / "room"
    sim.save(sim.Room((150, 200), 3, 90), folder, 600_000, 25_000, **CAMERA)
    return folder


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """An untrained, narrow network."""
    import vector

    from pyevdtl import tracker

    path = tmp_path_factory.mktemp("weights") / "narrow.safetensors"
    tracker.save(vector.network(width=4, base=2), path)
    return path
