"""Data-driven feature tracking for event cameras (Messikommer et al., 2023)."""

import importlib
from typing import TYPE_CHECKING, Any

from pyevdtl._optional import require_extras
from pyevdtl.tracker.scoring import Score, score

if TYPE_CHECKING:
    from pyevdtl.tracker.live import Step, Tracker
    from pyevdtl.tracker.published import Published
    from pyevdtl.tracker.small import Small
    from pyevdtl.tracker.storage import load, save

__all__ = ["Published", "Score", "Small", "Step", "Tracker", "load", "save", "score"]

# Imported on first use, so that scoring and preparing data need no torch.
_MODULES = {
    "Published": "published",
    "Small": "small",
    "Step": "live",
    "Tracker": "live",
    "load": "storage",
    "save": "storage",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pyevdtl.tracker' has no attribute {name!r}")
    require_extras("cli", "tracker")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
