"""Feature Age and Expected Feature Age, over thresholds of 1 to 31 pixels."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pyevdtl.io import clips
from pyevdtl.io.formats.folder import files_in
from pyevdtl.io.source import Array
from pyevdtl.io.tracks import Track, Tracks, read_tracks
from pyevdtl.ops.arguments import is_second

Protocol = Literal["strict", "authors"]

THRESHOLDS = np.arange(1, 32)
_ROUNDING = 1e-6  # of times, in seconds


class Score(NamedTuple):
    feature_age: float
    expected_feature_age: float
    inlier_ratio: float
    tracks: int
    """How many were scored."""
    time_shift: float
    """The seconds added to the predictions so that they start with the truth."""

    @classmethod
    def mean(cls, scores: Iterable[Score]) -> Score:
        """Each clip counts alike. The shift is the largest."""
        *figures, tracks, shifts = zip(*scores, strict=True)
        age, expected, inliers = np.mean(figures, 1).tolist()
        return cls(age, expected, inliers, sum(tracks), max(shifts, key=abs))


def score(
    predicted: Tracks | str | os.PathLike[str],
    truth: Tracks | str | os.PathLike[str],
    protocol: Protocol = "strict",
) -> Score:
    """Score one clip's tracks, or their file, against the truth.

    Under "strict", a track fails where it ends, unless that is less than one interval of the truth
    early, and a missing one scores 0. "authors" is the paper's protocol, which scores only what
    was predicted and so rewards giving up.
    """
    lenient = is_second("protocol", protocol, "strict", "authors")
    predicted, truth = (t if isinstance(t, dict) else read_tracks(t) for t in (predicted, truth))
    shift = _first_time(truth) - _first_time(predicted) if predicted and truth else 0.0
    rows = []
    for number, true in truth.items():
        if number in predicted:
            own = Track(predicted[number].seconds + shift, predicted[number].positions)
            rows.append(_ages(own, true, lenient))
        elif not lenient and len(true.seconds) > 1:
            rows.append(np.zeros(len(THRESHOLDS)))
    ages = np.array([row for row in rows if row is not None])
    if not len(ages):
        raise ValueError("no track can be scored: none has a true one of its id with two samples")
    inliers = (ages > 0).sum(0)
    age = (ages.sum(0) / np.maximum(inliers, 1)).mean()
    return Score(
        float(age), float(ages.mean()), float(inliers.mean() / len(ages)), len(ages), shift
    )


def _first_time(tracks: Tracks) -> float:
    return float(min(track.seconds[0] for track in tracks.values()))


def _ages(own: Track, true: Track, lenient: bool) -> Array | None:
    """The relative age at each threshold; None for a track that is not scored."""
    times, end = true.seconds, own.seconds[-1]
    if len(times) > 1 and end < times[-1] and (lenient or end > times[-2] + _ROUNDING):
        kept = (times >= own.seconds[0]) & (times <= end)
        true = Track(times := times[kept], true.positions[kept])
    if len(times) < 2:
        return None
    errors = np.linalg.norm(own.at(times) - true.positions, axis=1)
    errors[times > end + _ROUNDING] = np.inf
    failed = ~(errors[1:, None] <= THRESHOLDS)
    # The age stops two samples before the failure, as in the published figures.
    last = np.maximum(failed.argmax(0) + 1 - 2, 0)
    return np.where(failed.any(0), (times[last] - times[0]) / (times[-1] - times[0]), 1.0)


def truth_files(folder: Path) -> dict[str, Path]:
    """By clip: the files `CLIP.gt.txt` and `CLIP/tracks.gt.txt`."""
    found = {}
    for name, path in files_in(folder).items():
        if name.endswith((".gt.txt", ".gt.csv")):
            found[path.name[: -len(".gt.txt")]] = path
        elif clips.TRACKS in files_in(path):
            found[path.name] = files_in(path)[clips.TRACKS]
    return found


def pair_files(predicted: Path, truth: Path) -> tuple[dict[str, tuple[Path, Path]], list[str]]:
    """Each clip's two files, and the clips that have truth but no prediction."""
    if not predicted.is_dir():
        name = predicted.stem
        if truth.is_dir():
            truth = truth_files(truth).get(name, truth / clips.TRACKS)
        return {name: (predicted, truth)}, []
    if not truth.is_dir():
        raise ValueError(f"{predicted} is a folder, so {truth} must be one too")
    known = {name.lower(): (name, path) for name, path in truth_files(truth).items()}
    pairs = {}
    for name, path in files_in(predicted).items():
        if name.endswith((".txt", ".csv")) and not name.endswith((".gt.txt", ".gt.csv")):
            if path.stem.lower() not in known:
                raise ValueError(f"{truth} has no {path.stem}.gt.txt for {path}")
            clip, true = known[path.stem.lower()]
            if clip in pairs:
                raise ValueError(f"{predicted} has two predictions for {clip}")
            pairs[clip] = path, true
    if not pairs:
        raise ValueError(f"{predicted} has no predictions, named CLIP.txt or CLIP.csv")
    return pairs, [clip for clip, _ in known.values() if clip not in pairs]
