"""Outputs that grow a window at a time: videos and stacks of tensors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.io.source import Array

VIDEO_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


@contextmanager
def video(path: Path, fps: float) -> Iterator[Callable[[Any], None]]:
    """Yield a function that adds a Pillow image to the video at `path`."""
    cv2 = require("cv2", extra="cli")
    writer, count = cv2.VideoWriter(), 0

    def add(image: Any) -> None:
        nonlocal count
        pixels = np.asarray(image)[..., ::-1]
        # Encoders want even sides.
        pixels = np.pad(pixels, ((0, image.height % 2), (0, image.width % 2), (0, 0)))
        codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[path.suffix.lower()])
        if not count and not writer.open(str(path), codec, fps, pixels.shape[1::-1]):
            raise ValueError(f"cannot encode a video of {image.height}x{image.width} pixels")
        writer.write(pixels)
        count += 1

    try:
        yield add
    finally:
        writer.release()
    # OpenCV does not report failed writes.
    if cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) < count:
        raise ValueError("the video came out incomplete; is the disk full?")


@contextmanager
def tensor_stack(path: Path) -> Iterator[Callable[[Array], None]]:
    """Yield a function that adds a tensor to the npy file at `path`, along a new first axis."""
    header: dict[str, Any] = {}
    count = 0
    with path.open("wb") as file:

        def add(tensor: Array) -> None:
            nonlocal count
            if not count:
                header.update(np.lib.format.header_data_from_array_1_0(tensor[None]))
                np.lib.format.write_array_header_1_0(file, header)
            tensor.tofile(file)
            count += 1

        yield add
        # NumPy pads its headers so that the first axis can grow in place.
        file.seek(0)
        np.lib.format.write_array_header_1_0(
            file, header | {"shape": (count, *header["shape"][1:])}
        )
