"""From raw events to the network's input, on the events' device."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from pyevdtl import ops
from pyevdtl.dtl.design import Design
from pyevdtl.events import EventBatch
from pyevdtl.nn import EST


class Encoding(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.est = EST(design.time_bins, table=64) if design.encoding == "est" else None

    def forward(self, events: EventBatch) -> Tensor:
        """(B, C, H, W)."""
        kind, bins = self.design.encoding, self.design.time_bins
        if self.est is not None:
            return self.est(events)
        if kind == "counts":
            off, on = ops.histogram(events, cutoff=self.design.cutoff)[:, 0].unbind(1)
            return _count_image(on, off)
        if kind == "voxel":
            return ops.voxel_grid(events, bins, normalize=True)
        if kind == "six_channel":
            return ops.count_mean_std(events, order="released")
        if kind == "frame":
            raise ValueError("this model takes frames, not events")
        return ops.event_stack(events, bins, by="count" if kind == "stack_count" else "time")

    def from_stored(self, images: Tensor) -> Tensor:
        """From a data set's own images: Ev-SegNet's six channels, or DTL's three."""
        check_stored(self.design, images.shape[1])
        if self.design.encoding == "counts" and images.shape[1] == 6:
            return _count_image(*images[:, :2].clamp(max=self.design.cutoff or torch.inf).unbind(1))
        return images


def check_stored(design: Design, channels: int) -> None:
    possible = ["counts", "six_channel"] if channels == 6 else ["counts"]
    if design.encoding not in possible:
        raise ValueError(
            f"the data set has no raw events, so the encoding must be {' or '.join(possible)}, "
            f"not {design.encoding}"
        )


def _count_image(on: Tensor, off: Tensor) -> Tensor:
    image = on.new_empty(len(on), 3, *on.shape[1:])
    for channel, counts in enumerate((on, off)):
        torch.div(counts, counts.amax((1, 2), keepdim=True).clamp_(min=1), out=image[:, channel])
    image[:, 2] = 0
    return image
