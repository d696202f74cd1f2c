"""Data sets of pictures: Ev-SegNet's DDD17, DTL's side-by-side pairs, and frames alone."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from pyevdtl.dtl.data.items import (
    Item,
    Splits,
    Wanted,
    by_stem,
    last_fifth,
    load_array,
    load_frame,
    require_pairs,
    targets_in,
)
from pyevdtl.geometry.corners import grey
from pyevdtl.io import clips
from pyevdtl.io.formats.folder import load_image
from pyevdtl.io.source import Array

_PAIR_SIZE = (200, 692)


def fits(root: Path) -> bool:
    if any((root / "images" / split).is_dir() for split in ("train", "test")):
        return True
    return any(
        load_image(path).shape[:2] == _PAIR_SIZE for path in [*by_stem(root, ".png").values()][:1]
    )


def read(root: Path, wanted: Wanted) -> Splits:
    if not (root / "images").is_dir():
        paths = by_stem(root, ".png")
        return last_fifth([_pair(root.resolve().name, path, None) for path in paths.values()])
    train, test = (_split(root, name, wanted) for name in ("train", "test"))
    return Splits(train, test) if test else last_fifth(train)


def _split(root: Path, split: str, wanted: Wanted) -> list[Item]:
    images = by_stem(root / "images" / split, ".png", ".jpg", ".jpeg")
    folder = (wanted.labels or root / (clips.DEPTH if wanted.depth else clips.LABELS)) / split
    targets, stored = targets_in(folder, wanted), by_stem(root / "events" / split, ".npy")
    for place, files, kind in (
        (folder, targets, "label"),
        (root / "events" / split, stored, "event image"),
    ):
        if files:
            require_pairs(images, files, place, kind)
            require_pairs(files, images, root / "images" / split, "image")
    if not images:
        return []
    name, size = next(iter(images)), load_image(next(iter(images.values()))).shape[:2]
    if not stored and (2 * targets[name]().shape[1] == size[1] if targets else size == _PAIR_SIZE):
        return [_pair(split, path, targets.get(name)) for name, path in images.items()]
    return [
        Item(
            split,
            name,
            stored=partial(_six_channels, stored[name]) if stored else None,
            frame=partial(load_frame, path),
            target=targets.get(name),
        )
        for name, path in images.items()
    ]


def _six_channels(path: Path) -> Array:
    image = load_array(path)
    if image.ndim != 3 or image.shape[2] != 6:
        raise ValueError(f"{path}: expected (H, W, 6), got {image.shape}")
    return np.moveaxis(image, 2, 0).astype(np.float32)


def _pair(sequence: str, path: Path, target: object) -> Item:
    return Item(sequence, path.stem, None, partial(_left, path), partial(_right, path), target)  # type: ignore[arg-type]


def _left(path: Path) -> Array:
    image = load_image(path)
    if image.ndim != 3 or image.dtype != np.uint8:
        raise ValueError(f"{path}: a pair is an 8-bit colour picture, with the events on its left")
    return np.moveaxis(image[:, : image.shape[1] // 2, :3], 2, 0) / np.float32(255)


def _right(path: Path) -> Array:
    image = load_image(path)
    return grey(image[:, image.shape[1] // 2 :])
