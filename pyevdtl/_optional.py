"""Imports of packages that only an extra installs."""

import importlib
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{module} is not installed: run pip install ".[{extra}]" in the pyevdtl checkout'
        ) from error


def require_cupy() -> ModuleType:
    try:
        return importlib.import_module("cupy")
    except ModuleNotFoundError as error:
        raise ImportError(
            "GPU arrays other than tensors need CuPy: run pip install cupy-cuda13x, or cupy-cuda12x"
        ) from error
