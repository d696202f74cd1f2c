"""Procedural textures of linear intensity, from a few plain shapes to dense clutter."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
Random = np.random.Generator

_LETTERS = list("ABCDEFGHKMNPRSTWXYZ23456789abdefghkmnrs")


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def texture(random: Random, side: int) -> Image:
    """Overlapping shapes, strokes and letters, under uneven light."""
    shapes = round(side**2 / log_uniform(random, 120, 3000)) + 1
    largest, contrast = log_uniform(random, 12, 70), random.uniform(0.35, 1)
    kinds = random.dirichlet(np.full(5, 0.7))
    canvas = np.full((side, side), random.integers(40, 215), np.uint8)
    for radius in sorted((log_uniform(random, 3, largest) for _ in range(shapes)), reverse=True):
        _draw(random, canvas, random.choice(5, p=kinds), random.uniform(0, side, 2), radius)
    levels = (canvas.astype(np.float32) / 255 - 1) * 3 * contrast
    levels += random.uniform(0, 0.25) * noise(random, side, side // 60)
    for cell in (16, 6, 3):
        levels += 0.15 * random.random() ** 3 * noise(random, side, side // cell)
    image = np.exp(levels - np.percentile(levels[::4, ::4], 99)).astype(np.float32)
    return cv2.GaussianBlur(np.minimum(image, 1), (0, 0), random.uniform(0.5, 1.1))  # type: ignore[return-value]


def silhouette(random: Random, side: int) -> Image:
    """An object's opacity: a polygon that keeps clear of the border."""
    canvas = np.zeros((side, side), np.uint8)
    _fill(canvas, _polygon(random, np.full(2, side / 2), side / 2 - 4), 255)
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), 0.6)  # type: ignore[return-value]


def _draw(random: Random, canvas: Any, kind: int, centre: Any, radius: float) -> None:
    shade, angle = int(random.integers(256)), random.uniform(0, 180)
    at, stretch = tuple(centre.astype(int).tolist()), random.uniform(0.25, 1)
    if kind == 0:
        _fill(canvas, _polygon(random, centre, radius), shade)
    elif kind in (1, 2):
        across = 2 * radius * stretch if kind == 1 else random.uniform(1, 3)
        _fill(canvas, cv2.boxPoints((at, (2 * kind * radius, across), angle)), shade)
    elif kind == 3:
        axes = round(radius), round(radius * stretch)
        cv2.ellipse(canvas, at, axes, angle, 0, 360, shade, -1, cv2.LINE_AA)
    else:
        word = "".join(random.choice(_LETTERS, random.integers(1, 5)))
        scale, weight = radius / 16, 1 + int(radius / 12)
        cv2.putText(canvas, word, at, cv2.FONT_HERSHEY_SIMPLEX, scale, shade, weight, cv2.LINE_AA)


def _polygon(random: Random, centre: Any, radius: float) -> Any:
    count = random.integers(3, 8)
    angles = (np.arange(count) + random.uniform(0, 0.6, count) + random.random() * count) / count
    reach = radius * random.uniform(0.65, 1, (count, 1))
    return centre + reach * np.stack([np.cos(2 * np.pi * angles), np.sin(2 * np.pi * angles)], 1)


def _fill(canvas: Any, corners: Any, shade: int) -> None:
    cv2.fillPoly(canvas, [np.round(corners * 16).astype(np.int32)], shade, cv2.LINE_AA, shift=4)


def noise(random: Random, side: int, cells: int) -> Any:
    coarse = random.standard_normal((cells + 2, cells + 2), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
