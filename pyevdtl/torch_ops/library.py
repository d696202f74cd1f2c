"""Defining an op in the `pyevdtl` namespace."""

from collections.abc import Callable
from typing import Any

import torch

from pyevdtl import _core

_core.find_team(torch._C.__file__)

# Library.impl costs a quarter of torch.library.custom_op per call.
LIBRARY = torch.library.Library("pyevdtl", "DEF")


def define(schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> str:
    """Register an op with its shape function, and return its name."""
    name = LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    LIBRARY.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"pyevdtl::{name}", fake, lib=LIBRARY)
    return name


def define_without_gradient(
    schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]
) -> None:
    """Register an op whose results, like those of argmax, never require a gradient."""
    LIBRARY.impl(define(schema, kernel, fake), torch.library.fallthrough_kernel, "Autograd")
