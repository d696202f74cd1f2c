"""Procedural scenes with exact ground truth, and the events that a camera would see in them."""

from pyevdtl._optional import require_extras

require_extras("cli")

from pyevdtl.sim.camera import random_camera, record  # noqa: E402
from pyevdtl.sim.drive import Drive  # noqa: E402
from pyevdtl.sim.layers import MovingTextures  # noqa: E402
from pyevdtl.sim.room import Room  # noqa: E402
from pyevdtl.sim.saving import exact_tracks, save  # noqa: E402

__all__ = [
    "Drive",
    "MovingTextures",
    "Room",
    "exact_tracks",
    "random_camera",
    "record",
    "save",
]
