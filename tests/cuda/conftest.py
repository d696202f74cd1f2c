"""These tests run the CUDA kernels: on the GPU if torch has one, else on the host over the shim."""

import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from types import SimpleNamespace

import mock_cupy
import numpy as np
import pytest
from host_build import HostBuild

import pyevdtl as ev
from pyevdtl import _core, _native
from pyevdtl.events import selecting
from pyevdtl.ops import augmentations, per_sample
from pyevdtl.ops.representation import REPRESENTATIONS

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def has_gpu():
    import torch

    return torch.cuda.is_available() and bool(ev.build_info()["cuda_architectures"])


@pytest.fixture(scope="session")
def host_build(has_gpu, tmp_path_factory):
    if has_gpu:
        pytest.skip("needs the shim, which stands in only where there is no GPU")
    return HostBuild(os.environ.get("PYEVDTL_SHIM_BUILD") or tmp_path_factory.mktemp("shim"))


@pytest.fixture(scope="session")
def host_core(host_build):
    return host_build.load()


@pytest.fixture
def emulate(monkeypatch):
    """Given a build over the shim: takes CPU tensors for those of cuda:0, and mocks CuPy."""
    import torch

    def use(core):
        for name, kernel in vars(core).items():
            if callable(kernel) and not name.startswith("_"):
                monkeypatch.setattr(_core, name, kernel)
        for representation in REPRESENTATIONS:
            monkeypatch.setattr(representation, "kernel", getattr(core, representation.name))

    to_dlpack, stream = torch.to_dlpack, SimpleNamespace(device_index=0, cuda_stream=77)
    monkeypatch.setitem(sys.modules, "cupy", mock_cupy)
    monkeypatch.setattr(_native, "is_on_gpu", lambda array: not isinstance(array, np.ndarray))
    for module in (selecting, per_sample, augmentations):
        monkeypatch.setattr(module, "is_plain_on_cpu", lambda array: isinstance(array, np.ndarray))
    monkeypatch.setattr(torch, "to_dlpack", lambda t: mock_cupy.label_as_cuda(to_dlpack(t)))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device=None: stream)
    return use


@pytest.fixture
def shim(emulate, host_core):
    emulate(host_core)
    host_core.shim.shim_take_calls()
    return host_core.shim


@pytest.fixture
def device(request, has_gpu):
    """The torch device whose tensors reach the CUDA kernels."""
    if not has_gpu:
        request.getfixturevalue("shim")
    return "cuda" if has_gpu else "cpu"


@pytest.fixture
def cupy(device):
    return pytest.importorskip("cupy")


@dataclass
class Library:
    name: str
    array: object  # from NumPy
    host: object  # to NumPy

    def __call__(self, events):
        return events._map(self.array)


@pytest.fixture
def with_torch(device):
    import torch

    return Library("torch", lambda a: torch.tensor(np.array(a), device=device), _tensor_to_host)


def _tensor_to_host(tensor):
    return tensor.cpu().numpy()


@pytest.fixture
def with_cupy(cupy):
    return Library("cupy", cupy.asarray, lambda array: array.get())


@pytest.fixture(params=["with_torch", "with_cupy"])
def gpu(request):
    """Moves events to the GPU in each library."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def deterministic():
    import torch

    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)
