"""Convolutions on small patches."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from pyevdtl import _core
from pyevdtl._native import launch
from pyevdtl.folding import fold_batch_norms


class Chain(nn.Sequential):
    """Square convolutions, each with a batch norm and perhaps a leaky ReLU.

    With a `softness`, each value v first becomes v / (|v| + softness).
    """

    softness = 0.0
    _frozen: list[tuple[Any, ...]] | None = None

    def forward(self, maps: Tensor) -> Tensor:
        if self._frozen and maps.is_cpu and not maps.requires_grad:
            return self._by_kernel(maps.float(), self._frozen)
        if self.softness:
            maps = maps / maps.abs().add_(self.softness)
        dtype = next(self.parameters()).dtype
        return super().forward(maps.to(dtype, memory_format=torch.channels_last))

    def freeze(self, dtype: torch.dtype) -> None:
        """In float32 on a CPU, our kernel then takes each patch through every layer at once."""
        layers: Any = self.eval().requires_grad_(False)
        fold_batch_norms(layers)
        frozen = []
        for layer, after in zip(layers, [*list(layers)[1:], None], strict=True):
            if hasattr(layer, "stride"):
                weights, bias = (
                    layer.weight.permute(2, 3, 1, 0).cpu().contiguous(),
                    layer.bias.cpu(),
                )
                settings = layer.stride[0], layer.padding[0], getattr(after, "negative_slope", 1)
                frozen.append((weights.float().numpy(), bias.float().numpy(), *settings))
        fits = all(len(bias) % _core.OUTPUTS_TOGETHER == 0 for _, bias, *_ in frozen)
        self._frozen = frozen if fits and dtype == torch.float32 else None
        layers.to(dtype, memory_format=torch.channels_last)

    def _by_kernel(self, maps: Tensor, layers: list[tuple[Any, ...]]) -> Tensor:
        side = maps.shape[3]
        for weights, _, stride, padding, _ in layers:
            side = (side + 2 * padding - len(weights)) // stride + 1
        out = maps.new_empty(len(maps), side, side, len(layers[-1][1]))
        launch(_core.convolutions, maps, out, self.softness, layers)
        return out.permute(0, 3, 1, 2)
