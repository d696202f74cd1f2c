"""spatial-correlation-sampler's module, for the settings that flow networks use."""

from typing import Any

from torch import Tensor, nn

from pyevdtl.ops import local_correlation


def _square(name: str, value: Any) -> int:
    sides = set(value) if isinstance(value, tuple | list) else {value}
    if len(sides) != 1:
        raise ValueError(f"{name} must be the same along both axes, got {value}")
    return sides.pop()


class SpatialCorrelationSampler(nn.Module):
    """Two (B, C, H, W) maps give (B, patch_size, patch_size, H, W)."""

    def __init__(
        self,
        kernel_size: Any = 1,
        patch_size: Any = 1,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        dilation_patch: Any = 1,
    ) -> None:
        super().__init__()
        self.patch_size = _square("patch_size", patch_size)
        self.dilation_patch = _square("dilation_patch", dilation_patch)
        fixed = (
            _square("kernel_size", kernel_size),
            _square("stride", stride),
            _square("padding", padding),
        )
        if fixed != (1, 1, 0) or self.patch_size % 2 == 0:
            raise ValueError(
                "only kernel_size=1, stride=1, padding=0 and an odd patch_size are offered"
            )

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return local_correlation(input1, input2, self.patch_size // 2, self.dilation_patch)
