"""Wide convolutions of small maps by Winograd's minimal filtering (Lavin and Gray, 2016)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TILE = 4
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity


class SameConvolution(nn.Module):
    """A 3x3 or 5x5 convolution that keeps a square map's size.

    On a CPU in float32, each 4x4 tile takes 36 or 64 products in place of 144 or 400. A GPU's
    library makes that choice itself, and 16-bit floats are too coarse for it.
    """

    kernel: Tensor
    bias: Tensor | None
    spectrum: Tensor
    to_points: Tensor
    to_pixels: Tensor

    def __init__(self, kernel: Tensor, bias: Tensor | None, side: int) -> None:
        super().__init__()
        taps, tiles = kernel.shape[-1], -(-side // _TILE)
        count = _TILE + taps - 1
        points = torch.tensor(_POINTS[: count - 1], dtype=torch.float64)

        def evaluate(terms: int) -> Tensor:
            return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])

        weights, pad = evaluate(taps).to(kernel.device), taps // 2
        spectrum = torch.einsum("ay,bx,oiyx->abio", weights, weights, kernel.double())
        # Along one axis, with the tiles' overlap and the padding built in.
        rows = evaluate(count).inverse().T
        windows = [F.pad(rows, (_TILE * n, _TILE * (tiles - 1 - n))) for n in range(tiles)]
        to_points = torch.stack(windows, 1)[..., pad : pad + side].flatten(0, 1)
        to_pixels = torch.kron(evaluate(_TILE).T.contiguous(), evaluate(_TILE).T.contiguous())
        self.register_buffer("kernel", kernel.data)
        self.register_buffer("bias", None if bias is None else bias.data)
        self.register_buffer("spectrum", spectrum.flatten(0, 1).to(kernel).contiguous())
        self.register_buffer("to_points", to_points.to(kernel))
        self.register_buffer("to_pixels", to_pixels.to(kernel))

    def forward(self, maps: Tensor) -> Tensor:
        count, width, side, _ = maps.shape
        if not (maps.is_cpu and maps.dtype == torch.float32 and width >= 128 and count):
            return F.conv2d(maps, self.kernel, self.bias, padding="same")
        tiles = -(-side // _TILE)
        points = len(self.to_points) // tiles
        down = self._transformed(maps.permute(0, 2, 3, 1).flatten(2))
        both = self._transformed(down.view(-1, side, width)).view(count, *[points, tiles] * 2, -1)
        products = both.permute(1, 3, 0, 2, 4, 5).reshape(points**2, -1, width) @ self.spectrum
        pixels = (self.to_pixels @ products.flatten(1)).view(_TILE, _TILE, count, tiles, tiles, -1)
        whole = pixels.permute(2, 3, 0, 4, 1, 5).reshape(count, *[tiles * _TILE] * 2, -1)
        result = whole[:, :side, :side]
        return (result.contiguous() if self.bias is None else result + self.bias).permute(
            0, 3, 1, 2
        )

    def _transformed(self, matrices: Tensor) -> Tensor:
        return torch.bmm(self.to_points.expand(len(matrices), -1, -1), matrices)
