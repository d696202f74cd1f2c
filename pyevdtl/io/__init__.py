"""Reading recordings, and converting them to an indexed layout."""

from __future__ import annotations

import os
from typing import Any

from pyevdtl.events import Events
from pyevdtl.io.recording import Recording
from pyevdtl.io.sensors import Frame, Frames
from pyevdtl.io.summary import Summary
from pyevdtl.io.writing import convert

__all__ = ["Frame", "Frames", "Recording", "Summary", "convert", "open", "read"]


def open(
    path: str | os.PathLike[str], size: tuple[int, int] | None = None, **options: Any
) -> Recording:
    """Open a file or folder for reading in bounded memory. Takes the options of `Recording`."""
    return Recording(path, size, **options)


def read(
    path: str | os.PathLike[str], size: tuple[int, int] | None = None, **options: Any
) -> Events:
    """Read all the events of a file or folder. Takes the options of `Recording`."""
    with Recording(path, size, **options) as recording:
        return recording.read()
