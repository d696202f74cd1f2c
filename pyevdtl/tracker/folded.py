"""The published network for inference: its linear steps merged, which changes only the rounding."""

from __future__ import annotations

from copy import deepcopy
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl.folding import EnlargedConvolution, fold_batch_norms
from pyevdtl.tracker.network import PATCH, Network, check_patches
from pyevdtl.tracker.published import (
    BinnedSurface,
    Block,
    Published,
    PublishedState,
    fresh_state,
)
from pyevdtl.winograd import SameConvolution

_SIDES = (31, 23, 15, 5)
_ALL, _FIRST, _LAST = slice(None), slice(0, 1), slice(-1, None)


class Level(nn.Module):
    """dealias(lateral(skip) + enlarge(coarse))."""

    skip_kernel: Tensor
    constant: Tensor

    def __init__(self, lateral: Any, dealias: Any, side: int) -> None:
        super().__init__()
        self.enlarged = EnlargedConvolution(dealias.weight, align_corners=False)
        self.register_buffer("skip_kernel", _compose(dealias.weight, lateral.weight))
        self.register_buffer("constant", dealias(_spread(lateral.bias, side)))

    def forward(self, skip: Tensor, coarse: Tensor) -> Tensor:
        return self.enlarged(
            coarse, F.conv2d(skip, self.skip_kernel, padding=1).add_(self.constant)
        )


class TwoInOne(nn.Module):
    """Two padded 3x3 convolutions as one 5x5, less what the ring around the first's adds."""

    constant: Tensor

    def __init__(self, first: Any, second: Any) -> None:
        super().__init__()
        self.whole = SameConvolution(_compose(second.weight, first.weight), None)
        self.parts = list(product((_ALL, _FIRST, _LAST), repeat=2))[1:]
        self.kernels = nn.ParameterList()
        for rows, columns in self.parts:
            # Beyond the first row, the first kernel's last row meets the second kernel's first.
            inner = first.weight.flip(2, 3)[..., rows, columns].flip(2, 3)
            sign = -1 if (rows == _ALL) != (columns == _ALL) else 1
            self.kernels.append(sign * _compose(second.weight[..., rows, columns], inner))
        self.register_buffer("constant", second(_spread(first.bias, PATCH)))

    def forward(self, maps: Tensor) -> Tensor:
        result = self.whole(maps).add_(self.constant)
        for (rows, columns), kernel in zip(self.parts, self.kernels, strict=True):
            padding = kernel.shape[2] // 2, kernel.shape[3] // 2
            result[..., rows, columns] += F.conv2d(
                maps[..., rows, columns], kernel, padding=padding
            )
        return result


class FoldedEncoder(nn.Module):
    """Stops before the map's last convolution, which is merged into each of its two uses."""

    def __init__(self, plain: Any, redirect: nn.Conv2d) -> None:
        super().__init__()
        self.bottom = nn.ModuleList(plain.part("bottom", level) for level in range(5))
        self.levels = nn.ModuleList(
            Level(plain.part("lateral", n), plain.part("dealias", n), _SIDES[n]) for n in range(4)
        )
        top, activation = plain.conv_out[0].get_submodule("model").children()
        self.top = nn.Sequential(SameConvolution(top.weight, top.bias), activation)
        self.redirect = TwoInOne(plain.conv_out[1], redirect)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """The map before its last convolution, and the pyramid's tip."""
        skips = [maps := block(maps) for block in self.bottom]
        for level in (3, 2, 1, 0):
            maps = self.levels[level](skips[level], maps)
        return self.top(maps), skips[4]


class Folded(Network):
    """Convolutions run in `dtype`; the softmax, the recurrent state and attention in float32."""

    name, channels, sampling = Published.name, Published.channels, Published.sampling

    last_kernel: Tensor
    per_step_kernel: Tensor
    per_track_kernel: Tensor
    first_bias: Tensor

    @torch.no_grad()
    def __init__(self, network: Published, dtype: torch.dtype) -> None:
        super().__init__()
        plain: Any = deepcopy(network).float().eval().requires_grad_(False)
        for block in [module for module in plain.modules() if isinstance(module, Block)]:
            fold_batch_norms(block.model)
        self.config, self.dtype = network.config, dtype
        self.reference = FoldedEncoder(plain.reference_encoder, plain.reference_redir)
        self.target = FoldedEncoder(plain.target_encoder, plain.target_redir)
        self.to_template = plain.reference_encoder.conv_bottleneck_out
        self.register_buffer("last_kernel", plain.target_encoder.conv_out[1].weight.data)
        joint = plain.joint_encoder
        first, self.after_first = joint.conv1.model[0], joint.conv1.model[1:]
        changing, fixed = first.weight.tensor_split([1 + 4 * self.config["base"]], dim=1)
        self.register_buffer("per_step_kernel", changing.clone())
        self.register_buffer("per_track_kernel", fixed.clone())
        self.register_buffer("first_bias", first.bias.data)
        for part in (self, joint.conv2, joint.convlstm0, joint.conv3, joint.conv4):
            part.to(dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.joint, self.predictor = joint, plain.predictor
        self.eval().requires_grad_(False)

    def encoder(self) -> BinnedSurface:
        return BinnedSurface()

    def for_inference(self, dtype: torch.dtype = torch.float32) -> Network:
        if dtype != self.dtype:
            raise ValueError(f"the network was already prepared for {self.dtype}, not {dtype}")
        return self

    def start(self, grey_patches: Tensor) -> PublishedState:
        check_patches(grey_patches, 1)
        taps, share = self._in_turns(self._describe, grey_patches)
        return fresh_state(taps, share, self)

    def step(
        self, event_patches: Tensor, state: PublishedState, scenes: Tensor | None = None
    ) -> tuple[Tensor, PublishedState]:
        check_patches(event_patches, self.channels, len(state.template))
        halved, match = self._in_turns(
            self._compare, event_patches, state.template, state.reference
        )
        output, state = self.joint(halved, state, scenes)
        return self.predictor(output), state._replace(match=match)

    def _in_turns(self, function: Any, patches: Tensor, *rest: Tensor) -> list[Tensor]:
        """A few tracks at a time, which bounds memory and keeps a CPU's maps in its cache."""
        size = 256 if patches.is_cuda else max(1, 2048 // self.config["width"])
        inputs = _channels_last(patches.to(self.dtype)), *rest
        turns = zip(*(tensor.split(size) for tensor in inputs), strict=True)
        return [
            torch.cat(parts) for parts in zip(*(function(*turn) for turn in turns), strict=True)
        ]

    def _describe(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The template as nine taps on the unfinished map, and the grey map's share of conv1."""
        maps, tip = self.reference(patches)
        taps = torch.einsum("no,oiyx->niyx", self.to_template(tip).flatten(1), self.last_kernel)
        redirected = self.reference.redirect(maps)
        return taps.flatten(2), F.conv2d(
            redirected, self.per_track_kernel, self.first_bias, padding=1
        )

    def _compare(self, patches: Tensor, taps: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
        maps, _ = self.target(patches)
        # Folding places tap k at the opposite offset, hence the flip. Biases cancel in the softmax.
        per_tap = torch.bmm(taps.flip(2).mT, maps.flatten(2)).float()
        match = F.fold(per_tap, PATCH, 3, padding=1).flatten(1).softmax(1)
        joined = [match.view(-1, 1, PATCH, PATCH).to(self.dtype), self.target.redirect(maps)]
        first = F.conv2d(_channels_last(torch.cat(joined, 1)), self.per_step_kernel, padding=1)
        return self.after_first(first.add_(share)), match.view(-1, PATCH, PATCH)


def _compose(second: Tensor, first: Tensor) -> Tensor:
    """The kernel of one convolution after another. Summed in float64, which TF32 cannot round."""
    return F.conv_transpose2d(second.double(), first.double()).float()


def _spread(bias: Tensor, side: int) -> Tensor:
    return bias[None, :, None, None].expand(-1, -1, side, side)


def _channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)
