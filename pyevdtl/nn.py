"""torch modules built on the ops."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pyevdtl.events import NO_WINDOW, EventBatch, Events
from pyevdtl.ops import scatter_events

_SLOPE = 0.1


class EST(nn.Module):
    """The Event Spike Tensor (Gehrig et al., 2019): a voxel grid whose time kernel is learned.

    Gives (2 * bins, H, W), or (B, 2 * bins, H, W) for a batch: the OFF bins, then the ON bins. An
    event at u = (t - start) / (end - start) adds u * kernel(u - b / (bins - 1)) to each bin b of
    its pixel. The window is the events' own, else from the earliest time to the latest.

    The kernel is a perceptron with leaky ReLUs, which starts as exactly the voxel grid's triangle.

    Args:
        hidden: the perceptron's hidden widths; the first is at least 3.
        table: evaluate the kernel at this many steps between neighbouring bins and interpolate,
            instead of at every event. An approximation, and much faster.

    >>> events = Events([0, 1], [0, 0], [0, 75], [1, 1], size=(1, 2), window=(0, 100))
    >>> EST(bins=3)(events)[3:, 0, 1].mul(1000).round().int().tolist()
    [0, 375, 375]
    """

    def __init__(self, bins: int = 9, hidden: Sequence[int] = (30, 30), table: int | None = None):
        super().__init__()
        if bins < 2 or not hidden or hidden[0] < 3 or (table is not None and table < 1):
            raise ValueError(
                "EST needs at least 2 bins, 3 units in the first hidden layer and 1 table step; "
                f"got bins={bins}, hidden={tuple(hidden)}, table={table}"
            )
        self.bins, self.table = bins, table
        layers = [nn.Linear(a, b) for a, b in pairwise([1, *hidden, 1])]
        _start_as_triangle(layers, bins - 1)
        self.kernel = nn.Sequential(layers[0])
        for layer in layers[1:]:
            self.kernel.extend([nn.LeakyReLU(_SLOPE), layer])

    def forward(self, events: Events | EventBatch) -> Tensor:
        weight = next(self.parameters())
        events = events.to(weight.device)
        u = _positions(events).to(torch.promote_types(weight.dtype, torch.float32))
        values = self._responses(u) if self.table is None else self._interpolated(u, self.table)
        return scatter_events(events, values * u[:, None], split_polarity=True).flatten(-4, -3)

    def _responses(self, u: Tensor) -> Tensor:
        centres = torch.linspace(0, 1, self.bins, dtype=u.dtype, device=u.device)
        offsets = (u[:, None] - centres)[..., None]
        return self.kernel(offsets.to(next(self.parameters()).dtype))[..., 0]

    def _interpolated(self, u: Tensor, steps_per_bin: int) -> Tensor:
        steps = steps_per_bin * (self.bins - 1)
        table = self._responses(torch.linspace(0, 1, steps + 1, dtype=u.dtype, device=u.device))
        below = (u * steps).long().clamp(max=steps - 1)
        rise = table.diff(dim=0).index_select(0, below) * (u * steps - below)[:, None]
        return table.index_select(0, below) + rise


@torch.no_grad()
def _start_as_triangle(layers: list[nn.Linear], steepness: int) -> None:
    """A second difference of three leaky ReLUs is a triangle, and unit 0 carries it onwards.

    The other units keep their random weights, and join in as training moves the zeros.
    """
    layers[0].weight[:3] = steepness
    layers[0].bias[:3] = torch.tensor([1.0, 0.0, -1.0])
    for layer in layers[1:]:
        layer.weight[0] = 0
        layer.weight[0, 0] = 1
        layer.bias[0] = 0
    layers[1].weight[0, :3] = torch.tensor([1.0, -2.0, 1.0]) / (1 - _SLOPE)


def _positions(events: Events | EventBatch) -> Tensor:
    """Each event's u in float64, and 0, which gives it no weight, outside its window."""
    t = events.t.long()
    if isinstance(events, EventBatch):
        index = torch.arange(t.shape[0], device=t.device)
        sample, count = torch.bucketize(index, events.offsets[1:], right=True), len(events)
    else:
        sample, count = torch.zeros_like(t), 1
    start, end = (
        t.new_zeros(count).scatter_reduce(0, sample, t, extreme, include_self=False)
        for extreme in ("amin", "amax")
    )
    last = end
    if events.window is not None:
        own_start, own_end = (t.new_zeros(count) + edge for edge in events.window)
        inferred = own_end == NO_WINDOW
        start, end = start.where(inferred, own_start), end.where(inferred, own_end)
        last = last.where(inferred, own_end - 1)
    elapsed, span = t - start[sample], (end - start).clamp(min=1)[sample]
    return (elapsed.double() / span).where((elapsed >= 0) & (t <= last[sample]), 0)
