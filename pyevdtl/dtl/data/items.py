"""What every layout gives: items, each of which loads its parts when asked."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pyevdtl.dtl.design import Design
from pyevdtl.events import Events
from pyevdtl.geometry.corners import grey
from pyevdtl.io.formats.folder import files_in, load_image, numerical_order
from pyevdtl.io.source import Array
from pyevdtl.io.tables import naming

Loader = Callable[[], Array]


class Span(NamedTuple):
    """Which events come with an item: those of a duration before its time, or the last few."""

    duration: int
    events: int | None = None

    @classmethod
    def of(cls, design: Design) -> Span:
        return cls(design.duration, design.count)


@dataclass(frozen=True)
class Item:
    sequence: str
    name: str
    """Also the stem of its label's file."""
    events: Callable[[Span], Events] | None = None
    stored: Loader | None = None
    """(C, H, W), in place of raw events."""
    frame: Loader | None = None
    """(H, W), from 0 to 1."""
    target: Loader | None = None
    """(H, W) labels or metres."""
    history: int = 2**62
    """For how many microseconds before it there are events."""

    def __str__(self) -> str:
        return f"{self.sequence}/{self.name}"


class Splits(NamedTuple):
    train: list[Item]
    test: list[Item]
    named: bool = True
    """Whether the data set itself says which is which."""


@dataclass(frozen=True)
class Wanted:
    """What is asked of a layout."""

    depth: bool = False
    classes: int = 6
    time_unit: str | None = None
    labels: Path | None = None
    """A folder of targets for each sequence, in place of the data set's own."""


def last_fifth(items: list[Item]) -> Splits:
    """Of those with targets, if any has one."""
    places = [n for n, item in enumerate(items) if item.target] or range(len(items))
    first = places[-max(len(places) // 5, 1)] if places else 0
    return Splits(items[:first], items[first:], named=False)


def by_stem(folder: Path, *suffixes: str) -> dict[str, Path]:
    """The folder's files of those kinds, with numbers in their names in numerical order."""
    paths = [path for path in files_in(folder).values() if path.suffix.lower() in suffixes]
    paths.sort(key=lambda path: numerical_order(path.stem))
    return {path.stem: path for path in paths}


def targets_in(folder: Path, wanted: Wanted) -> dict[str, Loader]:
    suffix, load = (".npy", _load_depth) if wanted.depth else (".png", _load_labels)
    return {stem: partial(load, path) for stem, path in by_stem(folder, suffix).items()}


def require_pairs(names: Iterable[str], partners: Iterable[str], place: Path, partner: str) -> None:
    if lonely := sorted(set(names) - set(partners)):
        more = f", and {len(lonely) - 1:,} more" * (len(lonely) > 1)
        raise ValueError(f"{place}: there is no {partner} for {lonely[0]}{more}")


def load_frame(path: Path, rows: int | None = None) -> Array:
    return grey(load_image(path))[:rows]


def load_array(path: Path) -> Array:
    with naming(path):
        try:
            return np.load(path, allow_pickle=False)
        except EOFError:
            raise ValueError("the file is empty") from None


def _load_depth(path: Path) -> Array:
    metres = load_array(path)
    if metres.ndim != 2 or metres.dtype.kind != "f":
        raise ValueError(
            f"{path}: depth is (H, W) floats in metres, not {metres.shape} {metres.dtype}"
        )
    return metres.astype(np.float32)


def _load_labels(path: Path) -> Array:
    """A palette's indices are the classes."""
    try:
        with Image.open(path) as image:
            labels = np.array(image)
    except (OSError, SyntaxError) as error:
        raise ValueError(f"cannot read the labels {path}: {error}") from error
    if labels.ndim == 3:
        if labels.shape[2] > 2 and (labels[..., :3] != labels[..., :1]).any():
            raise ValueError(f"{path}: it holds colours, not the numbers of classes")
        labels = labels[..., 0]
    if labels.max() > 255:
        raise ValueError(f"{path}: it has the label {labels.max()}, over 255")
    return labels.astype(np.uint8)
