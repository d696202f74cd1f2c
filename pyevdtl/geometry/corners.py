"""Grey frames, and the corners in them."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SPACING = 15


def grey(image: Any) -> NDArray[np.float32]:
    """(H, W) from 0 to 1, of a grey, RGB or RGBA image: uint8, uint16, or floats from 0 to 1."""
    image = np.asarray(image)
    if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise ValueError(f"a frame is (H, W), or (H, W, 3 or 4) in RGB order; got {image.shape}")
    if image.dtype == np.uint8:
        white = 255
    elif image.dtype == np.uint16:  # sensors fill 10, 12 or all of the bits
        white = next(top for top in (2**10 - 1, 2**12 - 1, 2**16 - 1) if image.max() <= top)
    elif image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 1 + 1e-6:
        white = 1
    else:
        raise ValueError(
            f"a frame is uint8, uint16, or floats from 0 to 1; got {image.dtype} from "
            f"{image.min()} to {image.max()}"
        )
    scaled = image.astype(np.float32) / np.float32(white)
    if image.shape[2:] in ((3,), (4,)):
        return scaled[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)
    return scaled.reshape(image.shape[:2])


def as_bytes(frame: NDArray[Any]) -> NDArray[np.uint8]:
    return np.rint(frame.clip(0, 1) * 255).astype(np.uint8)


def find_corners(
    frame: NDArray[Any],
    count: int = 30,
    quality: float = 0.3,
    spacing: int = SPACING,
    block: int = 11,
) -> NDArray[np.float64]:
    """At most `count` Shi-Tomasi corners of a grey frame as (x, y), the strongest first.

    `quality` is the weakest one's share of the strongest.
    """
    if count < 1:
        raise ValueError(f"the number of corners must be at least 1, got {count}")
    found = cv2.goodFeaturesToTrack(frame, count, quality, spacing, blockSize=block)
    return np.zeros((0, 2)) if found is None else found.reshape(-1, 2).astype(float)
