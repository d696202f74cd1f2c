"""Checks of plain settings, written so that torch.compile can trace them."""

import math
import operator
from typing import Any


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if not isinstance(value, int):
        try:
            value = operator.index(value)
        except TypeError:
            raise TypeError(f"{name} must be a whole number, got {value!r}") from None
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, got {value}")
    return value


def number(name: str, value: Any, low: float) -> float:
    if not low <= value < math.inf:
        raise ValueError(f"{name} must be finite and at least {low}, got {value}")
    return float(value)


def is_second(name: str, value: str, first: str, second: str) -> bool:
    if value != first and value != second:
        raise ValueError(f"{name} must be '{first}' or '{second}', got {value!r}")
    return value == second
