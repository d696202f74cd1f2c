"""Tracks drawn over their events."""

from __future__ import annotations

import colorsys
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from PIL import Image

from pyevdtl.cli.writers import video
from pyevdtl.drawing import Panel, colour
from pyevdtl.io.output import whole_file
from pyevdtl.io.source import Array
from pyevdtl.ops import histogram

if TYPE_CHECKING:
    from pyevdtl.tracker.running import Run

_SHOWN = 30_000  # microseconds of events in a picture, and between pictures
_TRAIL = 500_000
_WIDTH = 640
_SUBPIXEL_BITS = 4


class Canvas:
    """Remembers each live track's recent positions."""

    def __init__(self, size: tuple[int, int], period: int, width: int = _WIDTH) -> None:
        self._zoom, self._length = math.ceil(width / max(size)), max(_TRAIL // period, 2)
        self._trails: dict[int, deque[Array]] = {}

    def add(self, ids: Array, positions: Array) -> None:
        self._trails = {i: self._trails.get(i) or deque(maxlen=self._length) for i in ids.tolist()}
        for trail, position in zip(self._trails.values(), positions, strict=True):
            trail.append(position)

    def picture(self, background: Array) -> Image.Image:
        """On an RGB image of the sensor's size."""
        zoom, fine = self._zoom, 1 << _SUBPIXEL_BITS
        image = cv2.resize(background, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
        for number, trail in self._trails.items():
            shade = [255 * c for c in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.55, 1)]
            line = (((np.array(trail) + 0.5) * zoom - 0.5) * fine).clip(-1e6, 1e6).astype(np.int32)
            cv2.polylines(image, [line], False, shade, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
            cv2.circle(image, line[-1].tolist(), 5 * fine, shade, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        return Image.fromarray(image)


def dimmed(counts: Array) -> Array:
    """(2, H, W) counts as a background against which the tracks stand out."""
    return (colour(Panel("", counts, True)) * 0.6).astype(np.uint8)


@contextmanager
def drawing(path: Path, run: Run, inputs: list[Path]) -> Iterator[Callable[[Any], None]]:
    """Yield a function of each step. The video is in raw pixels, and in real time unless short."""
    clip, canvas = run.clip, Canvas(run.clip.size, run.period)
    stride = max(1, min(_SHOWN // run.period, run.steps // 30))
    with whole_file(path, protect=inputs) as file, video(file, 1e6 / _SHOWN) as add:

        def draw(step: Any) -> None:
            canvas.add(step.ids, run.tracker.raw_positions)
            if (step.time - run.start) // run.period % stride:
                return
            if clip.recording is None:
                frame = clip.raw_frame(int(abs(clip.frames.times - step.time).argmin()))
                add(canvas.picture(np.dstack([(frame * 200).astype(np.uint8)] * 3)))
            else:
                events = clip.recording.window(step.time - min(_SHOWN, 3 * run.period), step.time)
                add(canvas.picture(dimmed(histogram(events)[0])))

        yield draw
