"""Everything that a weights file must say about its model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pyevdtl.dtl.classes import class_names
from pyevdtl.ops.arguments import is_second, number, whole_number

ENCODINGS = ("counts", "stack_time", "stack_count", "voxel", "six_channel", "est", "frame")
_DEFAULT_BINS = {"stack_time": 3, "stack_count": 3, "voxel": 5, "est": 9}


@dataclass
class Design:
    """The defaults are the paper's. docs/dtl.md describes each field."""

    task: str = "segmentation"
    classes: Any = "ddd17"
    nearest: float = 1.97041
    farthest: float = 80.0

    encoding: str = "counts"
    bins: int | None = None
    cutoff: int | None = None
    duration: int = 50_000
    count: int | None = None
    resize: list[int] | None = None
    channels: int | None = None

    backbone: str = "resnet101"
    output_stride: int = 16
    rates: list[int] | None = None
    width: int = 256
    dropout: bool = True

    translator: bool = False
    image_range: str = "signed"
    last_kernel: int = 1

    def check(self) -> None:
        """Also spells out the classes."""
        self.classes = class_names(self.classes)
        if self.task not in ("segmentation", "depth", "translation"):
            raise ValueError(f"the task is segmentation, depth or translation; got {self.task!r}")
        is_second("image_range", self.image_range, "signed", "unit")
        if self.encoding not in ENCODINGS:
            raise ValueError(
                f"the encoding is one of {', '.join(ENCODINGS)}; got {self.encoding!r}"
            )
        number("farthest", self.farthest, 1.01 * number("nearest", self.nearest, 1e-6))
        limits = {"bins": 256, "cutoff": 2**30, "count": 2**30, "channels": 1024}
        for name, most in (limits | {"duration": 2**40, "width": 2048}).items():
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), 1, most)
        if self.output_stride not in (8, 16) or self.last_kernel not in (1, 3):
            raise ValueError("output_stride is 8 or 16, and last_kernel 1 or 3")
        for name, length in (("resize", 2), ("rates", 3)):
            values = getattr(self, name)
            if values is not None and not (
                len(values) == length and 0 < min(values) <= max(values) <= 8192
            ):
                raise ValueError(f"{name} takes {length} numbers from 1 to 8192, got {values}")

    @property
    def is_depth(self) -> bool:
        return self.task == "depth"

    @property
    def predicts(self) -> bool:
        """False if only the translation was trained."""
        return self.task != "translation"

    @property
    def takes_frames(self) -> bool:
        return self.encoding == "frame"

    @property
    def time_bins(self) -> int:
        return self.bins or _DEFAULT_BINS.get(self.encoding, 1)

    @property
    def encoded_channels(self) -> int:
        fixed = {"counts": 3, "frame": 3, "six_channel": 6, "est": 2 * self.time_bins}
        return fixed.get(self.encoding, self.time_bins)
