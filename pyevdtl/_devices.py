"""Choosing a torch device."""

from typing import Any

import torch


def usable_device(name: Any) -> torch.device:
    """The name "auto" means the GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"torch cannot use the device {name!r}: {error}") from None
