"""Dual Transfer Learning: segmentation and depth from events (Wang, Chae and Yoon, 2021)."""

from pyevdtl._optional import require_extras

require_extras("cli", "tracker", "train", "dtl")

from pyevdtl.dtl.design import Design  # noqa: E402
from pyevdtl.dtl.losses import LossWeights, dual_transfer_losses  # noqa: E402
from pyevdtl.dtl.model import Model  # noqa: E402
from pyevdtl.dtl.storage import load, save  # noqa: E402
from pyevdtl.dtl.teacher import Teacher, load_teacher  # noqa: E402

__all__ = [
    "Design",
    "LossWeights",
    "Model",
    "Teacher",
    "dual_transfer_losses",
    "load",
    "load_teacher",
    "save",
]
