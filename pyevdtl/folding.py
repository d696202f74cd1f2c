"""Merging a network's linear steps, for inference."""

from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval


def fold_batch_norms(parent: nn.Module) -> None:
    """Merge each child that is one into the convolution before it. The children must run in order.

    A Sequential loses them; any other module keeps an identity in their place.
    """
    children = list(parent.named_children())
    for (name, layer), (next_name, after) in pairwise(children):
        if type(layer) is nn.Conv2d and type(after) in (nn.BatchNorm2d, nn.SyncBatchNorm):
            setattr(parent, name, fuse_conv_bn_eval(layer, after))  # type: ignore[arg-type]
            setattr(parent, next_name, nn.Identity())
    if isinstance(parent, nn.Sequential):
        for index in reversed(range(len(parent))):
            if isinstance(parent[index], nn.Identity):
                del parent[index]


class EnlargedConvolution(nn.Module):
    """A padded 3x3 convolution of a bilinearly enlarged map, which mixes each tap's channels while
    the map is still coarse."""

    taps: Tensor

    def __init__(self, kernel: Tensor, align_corners: bool) -> None:
        super().__init__()
        self.align_corners = align_corners
        self.register_buffer("taps", kernel.permute(2, 1, 3, 0).flatten(2).contiguous())

    def forward(self, coarse: Tensor, maps: Tensor) -> Tensor:
        """Adds its result to `maps`, which give the size, in place if they are channels-last."""
        maps = maps.contiguous(memory_format=torch.channels_last)
        (count, width, high, wide), rows = coarse.shape, maps.permute(0, 2, 3, 1).flatten(2)
        pixels = coarse.permute(0, 2, 3, 1).reshape(-1, width)
        settings = self.align_corners, self.taps.device, self.taps.dtype
        across = _shifts(wide, maps.shape[3], *settings).permute(1, 2, 0).flatten(1)
        across = across.expand(count * high, -1, -1)
        for down, taps in zip(_shifts(high, maps.shape[2], *settings), self.taps, strict=True):
            widened = torch.bmm(across, (pixels @ taps).view(count * high, -1, maps.shape[1]))
            rows.baddbmm_(down.expand(count, -1, -1), widened.view(count, high, -1))
        return maps


@lru_cache(64)
@torch.inference_mode(False)
def _shifts(
    coarse: int, fine: int, align_corners: bool, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """[tap, fine, coarse]: enlarging, then shifting by the tap."""
    identity = torch.eye(coarse, device=device)[None]
    enlarge = F.interpolate(identity, fine, mode="linear", align_corners=align_corners)[0]
    return F.pad(enlarge, (1, 1)).unfold(1, fine, 1).permute(1, 2, 0).to(dtype).contiguous()
