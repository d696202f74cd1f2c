"""The model that users call."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl._arrays import Array, is_on_gpu, like
from pyevdtl.dtl import depth
from pyevdtl.dtl.design import Design
from pyevdtl.dtl.encoding import Encoding
from pyevdtl.dtl.fast import for_inference
from pyevdtl.dtl.layers import Decoder, Encoder, Translator, resized
from pyevdtl.events import EventBatch, Events, collate


class Outputs(NamedTuple):
    prediction: Tensor
    """(B, K, H, W) logits; or (B, 1, H, W) log depth from 0 to 1."""
    features: Tensor
    image: Tensor | None = None
    """(B, 3, H, W), from 0 to 1 as far as it is right."""
    image_features: Tensor | None = None


class Model(nn.Module):
    """The encoder and the end-task decoder, with the translation decoder if the design has it.

    `translator` may be replaced by any module from the deep and skip maps to an image and
    features of the skip map's size.

    Args:
        pretrained: start the backbone from its ImageNet weights.
        settings: fields of `Design`, over those of `design`.
    """

    def __init__(self, design: Design | None = None, pretrained: bool = False, **settings: Any):
        super().__init__()
        self.design = design = replace(design or Design(), **settings)
        design.check()
        self.encoding, self.encoder = Encoding(design), Encoder(design, pretrained)
        skip, outputs = self.encoder.skip_width, 1 if design.is_depth else len(design.classes)
        self.decoder = Decoder(design, skip, design.width, outputs)
        self.translator: nn.Module | None = Translator(design, skip) if design.translator else None

    def forward(self, images: Tensor) -> Tensor:
        """From (B, C, H, W), logits of the same size; or one channel of log depth from 0 to 1."""
        return self.branches(images, translate=False).prediction

    def branches(self, images: Tensor, translate: bool = True) -> Outputs:
        """All that training needs."""
        channels = self.design.channels or self.design.encoded_channels
        if images.ndim != 4 or images.shape[1] != channels:
            raise ValueError(f"expected (B, {channels}, H, W) images, got {tuple(images.shape)}")
        dtype, (height, width) = next(self.encoder.parameters()).dtype, images.shape[2:]
        maps = self.encoder(images.to(dtype, memory_format=torch.channels_last))
        coarse, features = self.decoder(*maps)
        prediction = resized(coarse.to(torch.promote_types(dtype, torch.float32)), (height, width))
        prediction = prediction.sigmoid() if self.design.is_depth else prediction
        if self.translator is None or not translate:
            return Outputs(prediction, features)
        image, image_features = self.translator(*maps)
        image = image[..., :height, :width].to(prediction.dtype)
        image = image / 2 + 0.5 if self.design.image_range == "signed" else image
        return Outputs(prediction, features, image, image_features)

    @torch.no_grad()
    def infer(self, images: Tensor, translate: bool = False) -> tuple[Tensor, Tensor | None]:
        """(B, H, W) labels or metres at the images' size; and, if asked for, the translation."""
        outputs, size = self.branches(at_own_size(images, self.design), translate), images.shape[2:]
        image = None if outputs.image is None else resized(outputs.image, size).clamp(0, 1)
        return decode(resized(outputs.prediction, size), self.design), image

    @torch.no_grad()
    def encode(self, events: Events | EventBatch) -> Tensor:
        """(B, C, H, W) on the model's device. One stream is a batch of 1."""
        batch = collate([events]) if isinstance(events, Events) else events
        return self.encoding(batch.to(next(self.parameters()).device))

    def predict(self, events: Events | EventBatch) -> Array:
        """(H, W) labels or metres, or (B, H, W) for a batch, in the events' kind of array.

        All the events count, so cut them to about `design.duration`.
        """
        if not self.design.predicts:
            raise ValueError("this model was trained only to translate; see `infer`")
        result = self.infer(self.encode(events))[0]
        result = result[0] if isinstance(events, Events) else result
        return like(result if is_on_gpu(events.x) else result.cpu(), events.x)

    def for_inference(self, dtype: torch.dtype = torch.float32) -> Model:
        """A faster, frozen copy with the same results, apart from rounding."""
        return for_inference(self, dtype)


def at_own_size(images: Tensor, design: Design) -> Tensor:
    """Resized as in training, if the design says so."""
    if design.resize is None:
        return images
    larger = F.interpolate(images, tuple(design.resize), mode="bicubic")
    return larger.clamp(0, 1) if design.encoding in ("counts", "frame") else larger


def decode(prediction: Tensor, design: Design) -> Tensor:
    """(B, H, W) labels or metres."""
    return depth.to_metres(prediction[:, 0], design) if design.is_depth else prediction.argmax(1)
