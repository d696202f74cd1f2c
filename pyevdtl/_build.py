"""What this installation was built with."""

import os
from typing import Any

from pyevdtl import _core

__version__ = "0.1.0"

if _path := os.environ.get("PYEVDTL_SIMD"):
    _core.use_simd(_path)


def build_info() -> dict[str, Any]:
    """The version, the vector path in use, those this CPU supports, and the CUDA targets."""
    return {
        "version": __version__,
        "simd": _core.simd(),
        "supported_simd": _core.supported_simd(),
        "cuda_architectures": list(_core.CUDA_ARCHITECTURES),
    }
