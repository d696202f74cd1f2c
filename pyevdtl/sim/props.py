"""What stands along a street, each drawn as a picture of reflectance with its opacity."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from pyevdtl.sim.textures import Image, Random, log_uniform, noise

_MARGIN = 0.06  # of clear texture on each side, so that edges stay smooth when it is reduced


class Canvas:
    """Coordinates are shares of the prop's width and height, from its top left."""

    def __init__(self, random: Random, height: int, width: int) -> None:
        self.random, self._sides = random, np.array([width, height])
        self._pixels = np.zeros((height, width, 2), np.uint8)

    def shade(self, low: float = 0.04, high: float = 0.9) -> float:
        return log_uniform(self.random, low, high)

    def polygon(self, corners: Any, shade: float) -> None:
        cv2.fillPoly(self._pixels, [self._at(corners)], (255 * shade, 255), cv2.LINE_AA, 4)

    def box(self, left: float, top: float, right: float, bottom: float, shade: float) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], shade)

    def oval(self, x: float, y: float, across: float, down: float, shade: float) -> None:
        angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
        self.polygon(np.c_[x + across * np.cos(angles), y + down * np.sin(angles)], shade)

    def finish(self, grain: float, cells: int) -> Image:
        """(H, W, 2): reflectance times opacity, and opacity."""
        image: Any = self._pixels / np.float32(255)
        side = int(self._sides.max())
        mottle = noise(self.random, side, cells)[: len(image), : image.shape[1]]
        image[..., 0] *= np.exp(grain * mottle)
        return image

    def _at(self, points: Any) -> Any:
        shares = _MARGIN + np.asarray(points) * (1 - 2 * _MARGIN)
        return np.rint(shares * self._sides * 16).astype(np.int32)


def outer(length: float) -> tuple[float, float]:
    """A prop's length with its margins, and one margin."""
    whole = length / (1 - 2 * _MARGIN)
    return whole, whole * _MARGIN


def building(random: Random, width: float, height: float) -> Image:
    canvas = Canvas(random, 160, 160)
    wall, pane = canvas.shade(0.12), canvas.shade(0.02, 0.5)
    canvas.box(0, 0, 1, 1, wall)
    across, storeys = max(round(width / random.uniform(2, 4.5)), 1), max(round(height / 3.2), 1)
    wide, tall = random.uniform(0.18, 0.42, 2)
    for row, column in np.ndindex(storeys, across):
        if random.random() < 0.9:
            x, y = (column + 0.5) / across, (row + 0.5) / storeys
            corners = x - wide / across, y - tall / storeys, x + wide / across, y + tall / storeys
            canvas.box(*corners, min(pane * random.uniform(0.6, 1.6), 1))
    return canvas.finish(random.uniform(0.02, 0.15), 8)


def plant(random: Random, width: float, height: float) -> Image:
    """A tree, or a bush if it is low."""
    canvas = Canvas(random, 96, 96)
    leaves, crown = canvas.shade(0.06, 0.35), 1 if height < 3 else random.uniform(0.6, 0.85)
    canvas.box(0.5 - 0.2 / width, 0.4, 0.5 + 0.2 / width, 1, canvas.shade(0.03, 0.2))
    for x, y, radius in random.uniform([0.2, 0.2, 0.1], [0.8, 0.8, 0.2], (22, 3)):
        canvas.oval(x, y * crown, radius, radius * crown, leaves * random.uniform(0.6, 1.6))
    return canvas.finish(random.uniform(0.25, 0.55), int(random.integers(16, 36)))


def pole(random: Random, width: float, height: float) -> Image:
    canvas = Canvas(random, 128, 48)
    half, head, kind = random.uniform(0.09, 0.17) / width, width / height, random.integers(4)
    canvas.box(0.5 - half, 0, 0.5 + half, 1, canvas.shade())
    face, mark = canvas.shade(0.3), canvas.shade(0.03, 0.2)
    if kind == 0:
        canvas.oval(0.5, head / 2, 0.5, head / 2, mark)
        canvas.oval(0.5, head / 2, 0.36, 0.36 * head, face)
    elif kind == 1:
        canvas.box(0, 0, 1, head, face)
        canvas.box(0.2, 0.4 * head, 0.8, 0.6 * head, mark)
    elif kind == 2:
        canvas.polygon([(0.5, 0), (1, head), (0, head)], face)
    return canvas.finish(0.05, 4)


def person(random: Random, width: float, height: float) -> Image:
    canvas = Canvas(random, 96, 48)
    trousers, coat, stride = canvas.shade(0.03, 0.5), canvas.shade(), random.uniform(0.1, 0.36)
    for side in (-1, 1):
        foot, hand = 0.5 + side * stride, 0.5 + side * random.uniform(0.28, 0.42)
        hips = [(0.5 - side * 0.04, 0.5), (0.5 + side * 0.22, 0.5)]
        canvas.polygon([*hips, (foot + side * 0.1, 1), (foot - side * 0.08, 1)], trousers)
        shoulder = [(0.5, 0.17), (0.5 + side * 0.28, 0.18)]
        canvas.polygon([*shoulder, (hand + side * 0.07, 0.54), (hand - side * 0.07, 0.54)], coat)
    canvas.box(0.27, 0.16, 0.73, 0.54, coat)
    canvas.oval(0.5, 0.08, 0.15, 0.08, canvas.shade(0.05, 0.6))
    return canvas.finish(0.12, 10)


def vehicle(random: Random, width: float, height: float) -> Image:
    """From the side if it is long, else from one end."""
    canvas = Canvas(random, 64, 96)
    paint, glass, tyre = canvas.shade(), canvas.shade(0.02, 0.25), canvas.shade(0.02, 0.05)
    sideways, waist = width > 3, random.uniform(0.34, 0.46)
    inset = 0.01 if height > 2 else random.uniform(0.2, 0.3) if sideways else 0.14
    if not sideways:
        canvas.box(0.03, 0.7, 0.2, 1, tyre)
        canvas.box(0.8, 0.7, 0.97, 1, tyre)
    roof = [(inset, 0), (1 - inset, 0), (1 - inset / 3, waist), (1, waist + 0.05), (1, 0.86)]
    canvas.polygon([*roof, (0, 0.86), (0, waist + 0.05), (inset / 3, waist)], paint)
    near, far = inset + 0.05, inset / 2 + 0.06
    canvas.polygon([(near, 0.07), (1 - near, 0.07), (1 - far, waist), (far, waist)], glass)
    lamp = canvas.shade(0.1, 1)
    for x in (0.19, 0.81):
        if sideways:
            canvas.oval(x, 1 - 0.33 / height, 0.33 / width, 0.33 / height, tyre)
            canvas.oval(x, 1 - 0.33 / height, 0.18 / width, 0.18 / height, lamp)
        else:
            canvas.box(x - 0.12, waist + 0.1, x + 0.12, waist + 0.2, lamp)
    return canvas.finish(0.1, 4)
