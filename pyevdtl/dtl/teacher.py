"""The frozen image network that the event network learns from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl._optional import require
from pyevdtl.dtl.classes import groups_of
from pyevdtl.dtl.design import Design
from pyevdtl.dtl.model import Model, at_own_size, decode
from pyevdtl.dtl.storage import load
from pyevdtl.io.tables import naming

DEFAULT_TEACHER = "nvidia/segformer-b2-finetuned-cityscapes-1024-1024"

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Teacher(nn.Module):
    """Any image network, frozen and held in evaluation mode. Gradients still reach its input.

    Takes grey or RGB images from 0 to 1, and gives logits, or log depth, of the same size.

    Args:
        network: from (B, 3, H, W) to a map of any size, or to an object with `logits`.
        groups: for each of the student's classes, the network's that add up to it.
        mean, deviation: the normalisation that the network expects.
        zoom: enlarge images by this factor for it.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        network: nn.Module,
        groups: Sequence[Sequence[int]] | None = None,
        mean: Sequence[float] = (0, 0, 0),
        deviation: Sequence[float] = (1, 1, 1),
        zoom: float = 1.0,
    ) -> None:
        super().__init__()
        self.network, self.zoom = network.requires_grad_(False), zoom
        self.groups = None if groups is None else [list(group) for group in groups]
        for name, values in (("mean", mean), ("deviation", deviation)):
            self.register_buffer(name, torch.tensor(values).float()[:, None, None])
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        size, images = images.shape[2:], (images - self.mean) / self.deviation
        if self.zoom != 1:
            images = F.interpolate(images, scale_factor=self.zoom, mode="bilinear")
        output = self.network(images)
        output = getattr(output, "logits", output).float()
        if self.groups is not None:
            output = torch.stack([output[:, group].logsumexp(1) for group in self.groups], 1)
        return output if output.shape[2:] == size else F.interpolate(output, size, mode="bilinear")


def load_teacher(source: str | Path, student: Design, zoom: float = 1.0) -> Teacher:
    """From our weights of a frame model, or a Transformers segmentation model's folder or name."""
    source = DEFAULT_TEACHER if source == "default" else source
    with naming(source):
        if not Path(source).is_file():
            return _from_transformers(str(source), student, zoom)
    model = load(source)
    with naming(source):
        return as_teacher(model, student, zoom)


def as_teacher(model: Model, student: Design, zoom: float = 1.0) -> Teacher:
    own = model.design
    if not own.takes_frames:
        raise ValueError("a teacher takes frames, but this model takes events")
    if own.task != student.task:
        raise ValueError(f"the teacher gives {own.task}, not {student.task}")
    if own.is_depth and (own.nearest, own.farthest) != (student.nearest, student.farthest):
        raise ValueError(
            f"the teacher's depths run from {own.nearest:g} to {own.farthest:g} m; use those"
        )
    same = own.is_depth or own.classes == student.classes
    groups = None if same else groups_of(own.classes, student.classes)
    return Teacher(model.to(memory_format=torch.channels_last), groups, zoom=zoom)


@torch.no_grad()
def pseudo_labels(teacher: Teacher, frames: Tensor, student: Design) -> Tensor:
    """(B, H, W) labels or metres, from frames seen at the size at which the student trains."""
    output = teacher(at_own_size(frames, replace(student, encoding="frame")))
    return decode(F.interpolate(output, frames.shape[2:], mode="bilinear"), student)


def _from_transformers(source: str, student: Design, zoom: float) -> Teacher:
    named = re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not Path(source).parent.exists()
    if not Path(source).is_dir() and (not named or source.endswith((".safetensors", ".ckpt"))):
        raise ValueError("there is no such file or folder, and that is no name on the model hub")
    if student.is_depth:
        raise ValueError("a teacher of depth is a frame model that `dtl train` wrote")
    transformers: Any = require("transformers", extra="dtl")
    transformers.logging.disable_progress_bar()
    try:
        network = transformers.AutoModelForSemanticSegmentation.from_pretrained(
            source, trust_remote_code=False
        )
        stated = transformers.ImageProcessingMixin.get_image_processor_dict(source)[0]
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot load this teacher: {str(error).splitlines()[0]}") from error
    names = [name for _, name in sorted(network.config.id2label.items())]
    if not stated.get("do_normalize", True):
        return Teacher(network, groups_of(names, student.classes), zoom=zoom)
    mean, deviation = stated.get("image_mean", _IMAGENET[0]), stated.get("image_std", _IMAGENET[1])
    return Teacher(network, groups_of(names, student.classes), mean, deviation, zoom)
