"""The published network, layer by layer. Its tensors have the names of the authors' checkpoints."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl.events import Events
from pyevdtl.ops import binned_time_surface, correlation_map
from pyevdtl.ops.arguments import number, whole_number
from pyevdtl.tracker.network import PATCH, Network, attend, check_patches, matching_loss, square

_BINS = 5
_HEADS = 8


class PublishedState(NamedTuple):
    template: Tensor
    reference: Tensor
    hidden: Tensor
    cell: Tensor
    summary: Tensor
    match: Tensor
    """The (N, 31, 31) correlation map, after its softmax."""

    @property
    def confidence(self) -> Tensor:
        """How sharp the match is. It is not calibrated."""
        return self.match.detach().amax((1, 2))


class BinnedSurface:
    def __call__(self, events: Events) -> Tensor:
        return binned_time_surface(events, _BINS).flatten(0, 1)

    def plausible(self, channel: int, count: int, random: np.random.Generator) -> Any:
        return (channel // 2 + 1 - random.random(count)) / _BINS


class Block(nn.Module):
    """Convolutions with batch norm, and optionally a strided one that halves the size."""

    def __init__(
        self, channels: list[int], kernel: int, padding: int, slope: float, halve: bool = False
    ) -> None:
        super().__init__()
        self.model = nn.Sequential()
        for before, after in pairwise(channels):
            convolution = _xavier(nn.Conv2d(before, after, kernel, padding=padding, bias=False))
            self.model.extend([convolution, nn.BatchNorm2d(after), nn.LeakyReLU(slope, True)])
        if halve:
            self.model.extend([_xavier(nn.Conv2d(after, after, 2, stride=2)), nn.ReLU(True)])

    def forward(self, maps: Tensor) -> Tensor:
        return self.model(maps)


class PatchEncoder(nn.Module):
    """A feature pyramid with sides of 31, 23, 15, 5 and 1."""

    def __init__(self, inputs: int, width: int, base: int, slope: float) -> None:
        super().__init__()
        channels = [inputs, base, 2 * base, 4 * base, 8 * base, width]
        for level, kernel in enumerate([1, 5, 5, 3, 3]):
            before, after = channels[level : level + 2]
            block = Block([before, after, after], kernel, 0, slope, halve=level == 3)
            self.add_module(f"conv_bottom_{level}", block)
            if level < 4:
                self.add_module(f"conv_lateral_{level}", nn.Conv2d(after, width, 1))
                self.add_module(f"conv_dealias_{level}", _same(width, width))
        self.conv_out, self.conv_bottleneck_out = (
            nn.Sequential(Block([width, width], 3, 1, slope), _same(width, width)) for _ in "mv"
        )

    def part(self, kind: str, level: int) -> Any:
        return getattr(self, f"conv_{kind}_{level}")

    def pyramid(self, maps: Tensor) -> list[Tensor]:
        return [maps := self.part("bottom", level)(maps) for level in range(5)]

    def forward(self, levels: list[Tensor]) -> Tensor:
        maps = levels[4]
        for level in (3, 2, 1, 0):
            enlarged = F.interpolate(maps, levels[level].shape[2:], mode="bilinear")
            maps = self.part("dealias", level)(
                self.part("lateral", level)(levels[level]) + enlarged
            )
        return self.conv_out(maps)


class ConvLstm(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.Gates = _xavier(_same(2 * channels, 4 * channels))

    def forward(self, maps: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = self.Gates(torch.cat([maps, hidden.to(maps.dtype)], 1)).to(cell.dtype)
        enter, keep, show, candidate = gates.chunk(4, 1)
        cell = keep.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
        return show.sigmoid() * cell.tanh(), cell


class JointEncoder(nn.Module):
    """From the correlation and both maps to a vector; then attention and the gated state."""

    def __init__(self, base: int, slope: float) -> None:
        super().__init__()
        two, four, size = 2 * base, 4 * base, 8 * base
        self.conv1 = Block([1 + 2 * four, two, two], 3, 1, slope, halve=True)
        self.conv2 = Block([two, four, four], 3, 1, slope, halve=True)
        self.convlstm0 = ConvLstm(four)
        self.conv3 = Block([four, size, size], 3, 1, slope, halve=True)
        self.conv4 = Block([size, size], 3, 0, slope)
        self.fusion_layer0 = nn.Sequential(
            nn.Linear(2 * size, size),
            nn.LeakyReLU(slope),
            nn.Linear(size, size),
            nn.LeakyReLU(slope),
        )
        self.multihead_attention0 = nn.MultiheadAttention(size, _HEADS)
        self.ls_layer = nn.ParameterDict({"gamma": torch.full((size,), 1e-5)})
        self.gates = nn.Linear(2 * size, size)
        self.output_layers = nn.Sequential(nn.Linear(size, 2 * size), nn.LeakyReLU(slope))

    def forward(
        self, halved: Tensor, state: PublishedState, scenes: Tensor | None
    ) -> tuple[Tensor, PublishedState]:
        """Takes what `conv1` gave."""
        hidden, cell = self.convlstm0(self.conv2(halved), state.hidden, state.cell)
        seen = self.conv4(self.conv3(hidden.to(halved.dtype))).flatten(1).to(cell.dtype)
        fused = self.fusion_layer0(torch.cat([seen, state.summary], 1))
        others = attend(self.multihead_attention0, fused.detach(), scenes)
        fused = fused + self.ls_layer["gamma"] * others
        keep = self.gates(torch.cat([state.summary, fused], 1)).sigmoid()
        summary = keep * state.summary + (1 - keep) * fused
        return self.output_layers(summary), state._replace(
            hidden=hidden, cell=cell, summary=summary
        )


class Published(Network):
    """The network of Messikommer et al. (2023). The defaults are the paper's.

    Args:
        width: the channels of the maps that are correlated.
        base: the first layer's channels, of which all the other layers have a multiple.
        slope: of the leaky ReLUs; 0 makes them plain.
    """

    name = "published"
    channels = 2 * _BINS
    sampling = "tracker"

    def __init__(self, width: int = 384, base: int = 32, slope: float = 0.1) -> None:
        super().__init__()
        width, base = whole_number("width", width, 1, 4096), whole_number("base", base, 1, 256)
        slope = number("slope", slope, 0)
        self.config = {"width": width, "base": base, "slope": slope}
        self.reference_encoder = PatchEncoder(1, width, base, slope)
        self.target_encoder = PatchEncoder(self.channels, width, base, slope)
        self.target_encoder.conv_bottleneck_out.requires_grad_(False)  # stored, but never used
        self.reference_redir, self.target_redir = _same(width, 4 * base), _same(width, 4 * base)
        self.joint_encoder = JointEncoder(base, slope)
        self.predictor = nn.Linear(16 * base, 2, bias=False)

    def encoder(self) -> BinnedSurface:
        return BinnedSurface()

    def start(self, grey_patches: Tensor) -> PublishedState:
        check_patches(grey_patches, 1)
        levels = self.reference_encoder.pyramid(grey_patches)
        template = self.reference_encoder.conv_bottleneck_out(levels[4]).flatten(1)
        reference = self.reference_redir(self.reference_encoder(levels))
        return fresh_state(template, reference, self)

    def step(
        self, event_patches: Tensor, state: PublishedState, scenes: Tensor | None = None
    ) -> tuple[Tensor, PublishedState]:
        check_patches(event_patches, self.channels, len(state.template))
        features = self.target_encoder(self.target_encoder.pyramid(event_patches))
        match = correlation_map(features, state.template, softmax=True)
        joined = torch.cat([match[:, None], self.target_redir(features), state.reference], 1)
        output, state = self.joint_encoder(self.joint_encoder.conv1(joined), state, scenes)
        return self.predictor(output), state._replace(match=match)

    def own_loss(self, state: Any, label: Tensor, motion: Tensor, error: Tensor) -> Tensor:
        """Not the paper's: teaching the correlation map directly speeds a short training up."""
        offsets = square(PATCH // 2).to(label)
        return matching_loss((state.match.flatten(1).float() + 1e-12).log(), offsets, 1, label)

    def for_inference(self, dtype: torch.dtype = torch.float32) -> Network:
        from pyevdtl.tracker.folded import Folded

        return Folded(self, dtype)


def fresh_state(template: Tensor, reference: Tensor, network: Any) -> PublishedState:
    count, base, like = len(template), network.config["base"], network.predictor.weight
    hidden, summary = like.new_zeros(count, 4 * base, 7, 7), like.new_zeros(count, 8 * base)
    return PublishedState(
        template, reference, hidden, hidden, summary, like.new_ones(count, PATCH, PATCH)
    )


def _same(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 3, padding=1)


def _xavier(convolution: nn.Conv2d) -> nn.Conv2d:
    nn.init.xavier_uniform_(convolution.weight)
    return convolution
