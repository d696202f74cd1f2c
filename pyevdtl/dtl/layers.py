"""DeepLabv3+ as DTL's authors released it, and their image-translation decoder."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl.dtl.design import Design

_TINY = {"channels": (16, 32, 64, 64), "layers": (1, 1, 1, 1), "stem_type": "deep", "stem_width": 8}
_RATES = {16: (2, 4, 6), 8: (12, 24, 36)}


def resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(maps, tuple(size), mode="bilinear", align_corners=True)


def _unit(inputs: int, outputs: int, kernel: int = 1, rate: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, 1, rate * (kernel // 2), rate, bias=False)
    nn.init.kaiming_normal_(convolution.weight)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


def _backbone(design: Design, pretrained: bool) -> Any:
    tiny = design.backbone == "tiny"
    if not tiny and (":" in design.backbone or not timm.is_model(design.backbone)):
        raise ValueError(f"the backbone is tiny, or a name of timm's; got {design.backbone!r}")
    try:
        network: Any = timm.create_model(
            "resnet18" if tiny else design.backbone,
            pretrained and not tiny,
            features_only=True,
            output_stride=design.output_stride,
            in_chans=design.channels or design.encoded_channels,
            **(_TINY if tiny else {}),  # type: ignore[arg-type]
        )
    except OSError as error:
        raise ValueError(
            f"cannot fetch {design.backbone}'s ImageNet weights; or set pretrained=false"
        ) from error
    except (AssertionError, RuntimeError, TypeError) as error:
        raise ValueError(f"{design.backbone} cannot serve as a backbone: {error}") from error
    if 4 not in network.feature_info.reduction():
        raise ValueError(f"{design.backbone} has no feature map at a quarter of the image's size")
    # A ResNet's last stage takes DeepLab's multi-grid rates.
    last = 32 // design.output_stride
    for stage, rates in (
        ("layer3", [last // 2] * 99),
        ("layer4", [last, 2 * last, *[4 * last] * 97]),
    ):
        for block, rate in zip(getattr(network, stage, ()), rates, strict=False):
            for layer in block.modules():
                if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3):
                    layer.dilation = layer.padding = (rate, rate)
    return network


class Encoder(nn.Module):
    """The backbone and the atrous pyramid. Gives the deep map, and the skip map at stride 4."""

    def __init__(self, design: Design, pretrained: bool) -> None:
        super().__init__()
        self.backbone, width = _backbone(design, pretrained), design.width
        maps = self.backbone.feature_info
        self.skip = max(n for n, reduction in enumerate(maps.reduction()) if reduction == 4)
        self.skip_width, deep = maps.channels()[self.skip], maps.channels()[-1]
        rates = design.rates or _RATES[design.output_stride]
        atrous = [_unit(deep, width, 3, rate) for rate in rates]
        self.branches = nn.ModuleList([_unit(deep, width), *atrous])
        self.pooled, self.merge = _unit(deep, width), _unit(5 * width, width)
        self.drop = nn.Dropout(0.5 * design.dropout)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone(images)
        parts = [branch(maps[-1]) for branch in self.branches]
        parts.append(self.pooled(maps[-1].mean((2, 3), keepdim=True)).expand_as(parts[0]))
        return self.drop(self.merge(torch.cat(parts, 1))), maps[self.skip]


class Decoder(nn.Module):
    """Gives its output and its last features, both at the skip map's size."""

    def __init__(self, design: Design, skip_width: int, features: int, outputs: int) -> None:
        super().__init__()
        narrow = max(3 * design.width // 16, 16)
        self.skip = _unit(skip_width, narrow)
        self.first = _unit(design.width + narrow, design.width, 3)
        self.second = _unit(design.width, features, 3)
        self.drops = nn.ModuleList(nn.Dropout(share * design.dropout) for share in (0.5, 0.1))
        self.last = nn.Conv2d(features, outputs, 1)
        nn.init.kaiming_normal_(self.last.weight)

    def forward(self, deep: Tensor, skip: Tensor) -> tuple[Tensor, Tensor]:
        joined = torch.cat([resized(deep, skip.shape[2:]), self.skip(skip)], 1)
        features = self.second(self.drops[0](self.first(joined)))
        return self.last(self.drops[1](features)), features


class Doubling(nn.Module):
    """A transposed convolution, then a residual block with a learned shortcut."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(inputs, width, 2, 2)
        with torch.no_grad():  # equal taps start it without a checkerboard
            self.enlarge.weight.copy_(self.enlarge.weight[..., :1, :1].clone())
        first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.body = nn.Sequential(first, nn.ReLU(True), second)
        self.shortcut = nn.Conv2d(width, width, 1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.enlarge(maps)
        return self.body(maps) + self.shortcut(maps)


class Translator(nn.Module):
    """Gives an RGB image from -1 to 1, and the features that the affinity loss compares."""

    def __init__(self, design: Design, skip_width: int) -> None:
        super().__init__()
        half, quarter, eighth = (
            max(design.width // n, least) for n, least in ((2, 16), (4, 16), (8, 8))
        )
        self.trunk = Decoder(design, skip_width, half, quarter)
        last = nn.Conv2d(eighth, 3, design.last_kernel, padding=design.last_kernel // 2)
        self.tail = nn.Sequential(
            Doubling(quarter, quarter), Doubling(quarter, eighth), last, nn.Tanh()
        )

    def forward(self, deep: Tensor, skip: Tensor) -> tuple[Tensor, Tensor]:
        features, _ = self.trunk(deep, skip)
        return self.tail(features), features
