"""Merging batch norms into convolutions, for inference."""

from itertools import pairwise

from torch import nn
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
