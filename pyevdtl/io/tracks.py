"""Track files: rows of `id seconds x y`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from pyevdtl.io.output import seconds_text, whole_file
from pyevdtl.io.source import Array
from pyevdtl.io.tables import Numbers, naming

_LAYOUTS = ("id", "t", "x", "y"), ("id", "t", "x", "y", "confidence")
_NAMES = {
    "id": r"(track|feature|point)?(id|index)|(track|feature|point)(no|nr|number)?",
    "t": "t",
    "x": "u",
    "y": "v",
}


class Track(NamedTuple):
    seconds: Array
    """(T,), rising."""
    positions: Array
    """(T, 2) of (x, y)."""

    def at(self, seconds: Array) -> Array:
        """Positions by linear interpolation, and by extrapolation past the ends."""
        if len(self.seconds) == 1:
            return np.tile(self.positions, (len(seconds), 1))
        after = np.searchsorted(self.seconds, seconds).clip(1, len(self.seconds) - 1)
        (t0, p0), (t1, p1) = ((self.seconds[i], self.positions[i]) for i in (after - 1, after))
        return p0 + (p1 - p0) * ((seconds - t0) / (t1 - t0))[:, None]


Tracks = dict[int, Track]
"""By id, in the order of their first rows."""


@dataclass
class Points:
    """Where tracks begin."""

    ids: Array
    positions: Array
    time: int | None
    """Microseconds, or None if the file gave only x and y."""

    @classmethod
    def earliest(cls, tracks: Tracks) -> Points:
        first = min(track.seconds[0] for track in tracks.values())
        found = {i: t.positions[0] for i, t in tracks.items() if t.seconds[0] - first < 1e-6}
        return cls(np.array(list(found)), np.array(list(found.values())), round(first * 1e6))


def read_tracks(path: str | os.PathLike[str]) -> Tracks:
    """Rows may be in any order."""
    with naming(path):
        return _grouped(Numbers(Path(path), _NAMES, *_LAYOUTS))


def read_points(path: str | os.PathLike[str]) -> Points:
    """The earliest rows of a track file, or a file of `x y` rows."""
    with naming(path):
        table = Numbers(Path(path), _NAMES, *_LAYOUTS, ("id", "x", "y"), ("x", "y"))
        points = Points.earliest(_grouped(table))
    return points if "t" in table.places else Points(points.ids, points.positions, None)


def _grouped(table: Numbers) -> Tracks:
    positions = np.stack(table.read("x", "y"), 1)
    ids = table.read("id")[0] if "id" in table.places else np.arange(len(positions))
    for bad in ids[(ids % 1 != 0) | (abs(ids) > 2**53)][:1]:
        raise ValueError(f"the id {bad} is not a whole number; the columns must be id seconds x y")
    # With a leading row number, five columns would otherwise pass too.
    if "confidence" in table.places and abs(table.read("confidence")[0]).max() > 1:
        raise ValueError(
            "the fifth column is not a confidence up to 1; name the columns in a header"
        )
    seconds = table.seconds() if "t" in table.places else np.zeros(len(ids))
    return tracks_of(ids, seconds, positions)


def tracks_of(ids: Array, seconds: Array, positions: Array) -> Tracks:
    """Group rows by id. A row may be repeated, but not contradicted."""
    order = np.lexsort((seconds, ids))
    repeats = (np.diff(ids[order]) == 0) & (np.diff(seconds[order]) == 0)
    for row in order[1:][repeats & np.diff(positions[order], axis=0).any(1)][:1]:
        raise ValueError(f"track {int(ids[row])} has two positions at {seconds[row]} s")
    order = np.delete(order, np.flatnonzero(repeats) + 1)
    groups = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1) if len(order) else []
    groups.sort(key=np.min)
    return {int(ids[rows[0]]): Track(seconds[rows], positions[rows]) for rows in groups}


class TrackWriter:
    """Writes rows as they come. A CSV file gets a header, and the confidence if there is one."""

    def __init__(self, file: TextIO, as_csv: bool) -> None:
        self._file, self._as_csv, self._started = file, as_csv, False

    def add(self, ids: Any, time: int, positions: Any, confidence: Any = None) -> None:
        values = np.asarray(positions, float)
        if self._as_csv and confidence is not None:
            values = np.column_stack([values, confidence])
        if self._as_csv and not self._started:
            print("id,seconds,x,y" + ",confidence" * (confidence is not None), file=self._file)
        self._started, seconds = True, seconds_text(time)
        for number, row in zip(ids, values.tolist(), strict=True):
            cells = (f"{value:.6f}" for value in row)
            print(number, seconds, *cells, sep="," if self._as_csv else " ", file=self._file)


@contextmanager
def writing_tracks(path: Path, protect: Any = None) -> Iterator[TrackWriter]:
    with whole_file(path, protect=protect) as temporary, temporary.open("w") as file:
        yield TrackWriter(file, path.suffix.lower() == ".csv")


def write_tracks(path: str | os.PathLike[str], tracks: Tracks, protect: Any = None) -> None:
    with writing_tracks(Path(path), protect) as writer:
        for number, track in tracks.items():
            for seconds, position in zip(*track, strict=True):
                writer.add([number], round(seconds * 1e6), [position])
