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
