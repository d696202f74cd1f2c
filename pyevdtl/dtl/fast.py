"""A model for inference: its linear steps merged, which changes only the rounding."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import torch
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn

from pyevdtl.dtl.layers import Decoder
from pyevdtl.folding import EnlargedConvolution, fold_batch_norms
from pyevdtl.winograd import SameConvolution

_ONEDNN: Any = torch.ops.mkldnn


class Fused(nn.Module):
    """A convolution, plus a shortcut if there is one, then a ReLU.

    On a CPU that is one oneDNN call, whose weights are laid out once and not in every call.
    """

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        self.convolution, self._packed = convolution, dict[Any, Tensor]()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_packed": {}}

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        own = self.convolution
        if maps.requires_grad or not _has_onednn(maps):
            return (own(maps) if shortcut is None else own(maps).add_(shortcut)).relu_()
        settings = own.padding, own.stride, own.dilation, own.groups
        if (weights := self._packed.get(maps.shape)) is None:
            weights = _ONEDNN._reorder_convolution_weight(own.weight, *settings, maps.shape)
            self._packed = {maps.shape: weights}
        arguments = weights, own.bias, *settings
        if shortcut is None:
            return _ONEDNN._convolution_pointwise(maps, *arguments, "relu", [], "")
        return _ONEDNN._convolution_pointwise.binary(
            maps, shortcut, *arguments, "add", None, "relu", [], None
        )


def _has_onednn(maps: Tensor) -> bool:
    if not (maps.is_cpu and maps.numel() and torch.backends.mkldnn.is_available()):
        return False
    if torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling():
        return False
    halves = maps.dtype == torch.bfloat16 and _ONEDNN._is_mkldnn_bf16_supported()
    return halves or maps.dtype == torch.float32


class FusedBlock(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        *first, last = (layer for layer in block.children() if isinstance(layer, nn.Conv2d))
        self.first, self.last = nn.Sequential(*map(Fused, first)), Fused(last)
        self.shortcut = block.downsample or nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return self.last(self.first(maps), self.shortcut(maps))


class FusedDecoder(nn.Module):
    def __init__(self, plain: Any) -> None:
        super().__init__()
        first, second, self.last = plain.first[0], plain.second[0], plain.last
        deep, skip = first.weight.tensor_split([-plain.skip[0].out_channels], dim=1)
        self.skip = nn.Sequential(Fused(plain.skip[0]), SameConvolution(skip.clone(), first.bias))
        self.deep = EnlargedConvolution(deep, align_corners=True)
        self.second = SameConvolution(second.weight, second.bias)

    def forward(self, deep: Tensor, skip: Tensor) -> tuple[Tensor, Tensor]:
        features = self.second(self.deep(deep, self.skip(skip)).relu_()).relu_()
        return self.last(features), features


def _is_plain_block(module: nn.Module) -> bool:
    """Without attention, blurring or another activation."""
    parts = (part for name, part in module.named_children() if name != "downsample")
    return type(module) in (BasicBlock, Bottleneck) and all(
        type(part) in (nn.Conv2d, nn.Identity, nn.ReLU) for part in parts
    )


def _fused(module: Any) -> Any:
    if _is_plain_block(module):
        return FusedBlock(module)
    if isinstance(module, Decoder):
        return FusedDecoder(module)
    if isinstance(module, nn.Sequential) and list(map(type, module)) == [nn.Conv2d, nn.ReLU]:
        return Fused(module[0])
    for name, child in module.named_children():
        setattr(module, name, _fused(child))
    return module


@torch.no_grad()
def for_inference(model: Any, dtype: torch.dtype) -> Any:
    fast = deepcopy(model).eval()
    in_order = nn.Sequential, BasicBlock, Bottleneck, type(fast.encoder.backbone)
    for module in [module for module in fast.modules() if isinstance(module, in_order)]:
        fold_batch_norms(module)
    for name in ("encoder", "decoder", "translator"):
        if (part := getattr(fast, name)) is not None:
            setattr(fast, name, _fused(part).to(dtype, memory_format=torch.channels_last))
    return fast.requires_grad_(False)
