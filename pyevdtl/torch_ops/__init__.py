"""Importing this registers `torch.ops.pyevdtl.*`.

That happens by itself if torch is imported before pyevdtl, or on the first call with tensors.
"""

from pyevdtl.torch_ops import learning, representations, simulator

__all__ = ["learning", "representations", "simulator"]
