"""Finding a data set's layout, and checking its items before any work starts."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pyevdtl import get_num_threads
from pyevdtl.dtl.classes import IGNORED
from pyevdtl.dtl.data import dsec, ess, mvsec, pictures, recordings
from pyevdtl.dtl.data.items import Item, Span, Splits, Wanted
from pyevdtl.dtl.design import Design
from pyevdtl.dtl.encoding import check_stored

__all__ = ["Item", "Span", "Splits", "open_data", "usable"]


def open_data(
    root: str | Path, design: Design, labels: str | Path | None = None, time_unit: str | None = None
) -> Splits:
    for path in filter(None, (root, labels)):
        if not Path(path).exists():
            raise ValueError(f"{path}: there is no such file or folder")
    root = Path(root)
    if (root / "dataset_our_codification").is_dir():
        root = root / "dataset_our_codification"
    wanted = Wanted(
        design.is_depth, len(design.classes), time_unit, Path(labels) if labels else None
    )
    layout = next(
        (layout for layout in (ess, mvsec, dsec, pictures) if layout.fits(root)), recordings
    )
    return layout.read(root, wanted)


def usable(
    items: list[Item], design: Design, frames: bool, targets: bool, history: int | None = None
) -> list[Item]:
    """Those with the model's input, with the events of `history` before them, and with what else
    is asked for. Their sizes and labels are checked."""
    history = design.duration if history is None else history
    needs = {
        "events": lambda item: design.takes_frames or item.events or item.stored,
        f"{history / 1000:g} ms of events before it": lambda item: (
            design.takes_frames or item.history >= history
        ),
        "a frame": lambda item: item.frame or not (frames or design.takes_frames),
        "depth" if design.is_depth else "labels": lambda item: item.target or not targets,
    }
    if not items:
        raise ValueError("this part of the data has no samples")
    for name, has in needs.items():
        sequence = items[0].sequence
        if not (items := [item for item in items if has(item)]):
            raise ValueError(f"no sample of {sequence} has {name}")
    if items[0].stored and not design.takes_frames:
        check_stored(design, len(items[0].stored()))
    size = _check_sizes(items, design)
    if targets and not design.is_depth:
        with ThreadPoolExecutor(get_num_threads()) as pool:
            list(pool.map(lambda item: _check_labels(item, size, len(design.classes)), items))
    return items


def _check_sizes(items: list[Item], design: Design) -> tuple[int, ...]:
    sizes: dict[tuple[int, ...], str] = {}
    for item in {item.sequence: item for item in items}.values():
        if item.events and not design.takes_frames:
            sizes[item.events(Span(1)).size] = f"the events of {item}"
        for part in ("stored", "frame", "target"):
            if load := getattr(item, part):
                sizes[load().shape[-2:]] = f"the {part.replace('stored', 'events')} of {item}"
    if len(sizes) > 1:
        first, second, *_ = (f"{size[0]}x{size[1]} for {owner}" for size, owner in sizes.items())
        raise ValueError(f"the sizes differ: {first}, and {second}")
    return next(iter(sizes))


def _check_labels(item: Item, size: tuple[int, ...], classes: int) -> None:
    labels = item.target() if item.target else np.zeros(size)
    if labels.shape != size:
        raise ValueError(f"the labels of {item} have size {labels.shape}, not {size}")
    if len(wrong := labels[(labels >= classes) & (labels != IGNORED)]):
        raise ValueError(
            f"{item} has the label {wrong[0]}, but the classes are 0 to {classes - 1}, with "
            f"{IGNORED} to ignore; see model.classes"
        )
