"""Imports of packages that only an extra installs."""

import importlib
from importlib.util import find_spec
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{module} is not installed: run pip install ".[{extra}]" in the pyevdtl checkout'
        ) from error


_MODULES = {
    "cli": ("cv2", "h5py", "PIL", "scipy"),
    "tracker": ("safetensors", "torch"),
    "train": ("lightning", "omegaconf", "tensorboard"),
    "dtl": ("matplotlib", "timm"),
}


def require_extras(*extras: str) -> None:
    """Name the last of `extras`, which includes the others, if any of their modules is missing."""
    for extra in extras:
        for module in _MODULES[extra]:
            if find_spec(module) is None:
                require(module, extra=extras[-1])


def require_cupy() -> ModuleType:
    try:
        return importlib.import_module("cupy")
    except ModuleNotFoundError as error:
        raise ImportError(
            "GPU arrays other than tensors need CuPy: run pip install cupy-cuda13x, or cupy-cuda12x"
        ) from error
