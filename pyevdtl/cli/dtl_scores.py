"""Printing DTL's scores."""

from collections.abc import Mapping
from typing import Any

from pyevdtl.cli.terminal import table

_PERCENTAGES = ("miou", "accuracy", "iou ")


def number_text(score: str, value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{100 * value:.2f}" if score.startswith(_PERCENTAGES) else f"{value:.3f}"


def report(columns: Mapping[str, Mapping[str, Any]]) -> None:
    """A row for each score."""
    flat = [
        {name: value for name, value in scores.items() if name != "iou"}
        | {f"iou {name}": value for name, value in scores.get("iou", {}).items()}
        for scores in columns.values()
    ]
    names = dict.fromkeys(name for scores in flat for name in scores)
    rows = [(name, *(number_text(name, scores.get(name, "")) for scores in flat)) for name in names]
    table(rows, ("", *columns) if len(columns) > 1 else ())
