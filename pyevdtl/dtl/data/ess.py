"""DDD17 as released with ESS: raw events, indexed for each frame."""

from __future__ import annotations

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl.dtl.data.items import (
    Item,
    Span,
    Splits,
    Wanted,
    by_stem,
    load_array,
    load_frame,
    require_pairs,
    targets_in,
)
from pyevdtl.dtl.data.streams import newest, top_rows
from pyevdtl.events import Events

_TRAIN, _TEST = ("dir0", "dir3", "dir4", "dir6", "dir7"), ("dir1",)
_SIZE, _ROWS = (260, 346), 200


def fits(root: Path) -> bool:
    return any(root.glob("dir*/events.dat.t"))


def read(root: Path, wanted: Wanted) -> Splits:
    def items(names: tuple[str, ...]) -> list[Item]:
        return [i for name in names if (root / name).is_dir() for i in _items(root / name, wanted)]

    return Splits(items(_TRAIN), items(_TEST))


def _number(stem: str) -> str:
    return stem.rpartition("_")[2].lstrip("0")


def _items(folder: Path, wanted: Wanted) -> list[Item]:
    masks = wanted.labels / folder.name if wanted.labels else folder / "segmentation_masks"
    targets = targets_in(masks, wanted)
    if not targets:
        raise ValueError(f"{masks}: there are no labels; unpack segmentation_masks.zip")
    images = by_stem(folder / "imgs", ".png") or by_stem(folder / "images", ".png")
    frames = {_number(stem): partial(load_frame, path, _ROWS) for stem, path in images.items()}
    numbers = {stem: _number(stem) for stem in targets}
    if frames:
        require_pairs(numbers.values(), frames, folder / "imgs", "frame")
    index = load_array(folder / "index" / "index_50ms.npy").astype(np.int64)
    rows = {str(number + 1): row for number, row in enumerate(index.tolist())}
    require_pairs(numbers.values(), rows, folder / "index", "row")
    ticks = _ticks_per_microsecond(folder, index)
    return [
        Item(
            folder.name,
            stem,
            partial(_before, folder, ticks, rows[number][1]),
            frame=frames.get(number),
            target=targets[stem],
        )
        for stem, number in numbers.items()
    ]


@lru_cache(16)
def _columns(folder: Path) -> tuple[Any, Any]:
    t = np.memmap(folder / "events.dat.t", np.int64, "r")
    xyp = np.memmap(folder / "events.dat.xyp", np.int16, "r")
    if len(xyp) != 3 * len(t):
        raise ValueError(f"{folder}: {len(t):,} times, but {len(xyp) / 3:,.0f} rows of x, y and p")
    return t, xyp.reshape(-1, 3)


def _ticks_per_microsecond(folder: Path, index: Any) -> int:
    """The unit is documented as nanoseconds, but the 50 ms windows tell for certain."""
    t = _columns(folder)[0]
    if index.ndim != 2 or index.shape[1] != 3 or index[:, 1].max() > len(t):
        raise ValueError(f"{folder}: index_50ms.npy does not describe these events")
    rows = index[:: max(len(index) // 100, 1)]
    length = np.median(t[(rows[:, 1] - 1).clip(0)] - t[rows[:, 2].clip(0, len(t) - 1)])
    for ticks in (1000, 1):
        if 25_000 < length / ticks < 60_000:
            return ticks
    raise ValueError(
        f"{folder}: a 50 ms window spans {length:g} units of time, which are neither nanoseconds "
        "nor microseconds"
    )


def _before(folder: Path, ticks: int, stop: int, span: Span) -> Events:
    t, xyp = _columns(folder)
    end = int(t[max(stop - 1, 0)]) // ticks + 1
    if span.events:
        first = max(stop - span.events, 0)
    else:
        first = int(np.searchsorted(t[:stop], (end - span.duration) * ticks))
    x, y, p = np.array(xyp[first:stop].T)
    times, window = np.asarray(t[first:stop]) // ticks, (end - span.duration, end)
    return top_rows(newest(Events(x, y, times, p, _SIZE, window=window), span.events), _ROWS)
