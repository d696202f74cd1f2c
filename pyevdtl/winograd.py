"""Wide convolutions of small maps by Winograd's minimal filtering (Lavin and Gray, 2016)."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TILE = 4
_LONGEST = 160  # side; the transforms are dense matrices, whose cost per pixel grows with it
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity


class SameConvolution(nn.Module):
    """A 3x3 or 5x5 convolution that keeps a map's size.

    On a CPU in float32, each 4x4 tile takes 36 or 64 products in place of 144 or 400. A GPU's
    library makes that choice itself, and 16-bit floats are too coarse for it.
    """

    kernel: Tensor
    bias: Tensor | None
    spectrum: Tensor
    to_pixels: Tensor

    def __init__(self, kernel: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        taps = kernel.shape[-1]
        count = _TILE + taps - 1
        weights, outputs = (
            _evaluate(count, taps).to(kernel.device),
            _evaluate(count, _TILE).T.contiguous(),
        )
        spectrum = torch.einsum("ay,bx,oiyx->abio", weights, weights, kernel.double())
        self.register_buffer("kernel", kernel.data)
        self.register_buffer("bias", None if bias is None else bias.data)
        self.register_buffer("spectrum", spectrum.flatten(0, 1).to(kernel).contiguous())
        self.register_buffer("to_pixels", torch.kron(outputs, outputs).to(kernel))

    def forward(self, maps: Tensor) -> Tensor:
        count, width, high, wide = maps.shape
        if not (
            maps.is_cpu
            and maps.dtype == torch.float32
            and width >= 128
            and count
            and max(high, wide) <= _LONGEST
        ):
            return F.conv2d(maps, self.kernel, self.bias, padding="same")
        points, rows, columns = (
            _TILE + self.kernel.shape[-1] - 1,
            -(-high // _TILE),
            -(-wide // _TILE),
        )
        down = self._transformed(maps.permute(0, 2, 3, 1).flatten(2))
        both = self._transformed(down.view(-1, wide, width)).view(
            count, points, rows, points, columns, -1
        )
        products = both.permute(1, 3, 0, 2, 4, 5).reshape(points**2, -1, width) @ self.spectrum
        pixels = (self.to_pixels @ products.flatten(1)).view(_TILE, _TILE, count, rows, columns, -1)
        whole = pixels.permute(2, 3, 0, 4, 1, 5).reshape(count, rows * _TILE, columns * _TILE, -1)
        result = whole[:, :high, :wide]
        result = result.contiguous() if self.bias is None else result + self.bias
        return result.permute(0, 3, 1, 2)

    def _transformed(self, matrices: Tensor) -> Tensor:
        to_points = _to_points(self.kernel.shape[-1], matrices.shape[1])
        return torch.bmm(to_points.expand(len(matrices), -1, -1), matrices)


def _evaluate(count: int, terms: int) -> Tensor:
    """From a polynomial's terms to its values at `count` points."""
    points = torch.tensor(_POINTS[: count - 1], dtype=torch.float64)
    return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])


@lru_cache(16)
@torch.inference_mode(False)
def _to_points(taps: int, side: int) -> Tensor:
    """Along one axis, with the tiles' overlap and the padding built in."""
    count, tiles = _TILE + taps - 1, -(-side // _TILE)
    rows = _evaluate(count, count).inverse().T
    windows = [F.pad(rows, (_TILE * n, _TILE * (tiles - 1 - n))) for n in range(tiles)]
    return torch.stack(windows, 1)[..., taps // 2 : taps // 2 + side].flatten(0, 1).float()
