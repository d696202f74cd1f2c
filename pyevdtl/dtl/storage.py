"""Loading and saving models: ours, and the authors' checkpoints."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pyevdtl.dtl.design import Design
from pyevdtl.dtl.layers import Decoder
from pyevdtl.dtl.model import Model
from pyevdtl.io.tables import naming
from pyevdtl.weights import describe, load_into, read_weights, write_weights

_KIND = "dtl"
_DECODER = {
    "conv1": "skip.0",
    "bn1": "skip.1",
    **{f"last_conv.{n}": own for n, own in ((0, "first.0"), (1, "first.1"), (8, "last"))},
    **{f"last_conv.{n}": own for n, own in ((4, "second.0"), (5, "second.1"))},
}
_DOUBLING = {"sr_{}": "enlarge", "edsr_{}.conv": "body", "edsr_{}.residual_upsampler.0": "shortcut"}
# The beginnings of the authors' names, and ours.
_NAMES = {
    "backbone": "encoder.backbone",
    **{f"aspp.aspp{n + 1}.atrous_conv": f"encoder.branches.{n}.0" for n in range(4)},
    **{f"aspp.aspp{n + 1}.bn": f"encoder.branches.{n}.1" for n in range(4)},
    **{f"aspp.global_avg_pool.{n + 1}": f"encoder.pooled.{n}" for n in range(2)},
    "aspp.conv1": "encoder.merge.0",
    "aspp.bn1": "encoder.merge.1",
    **{f"decoder.{theirs}": f"decoder.{own}" for theirs, own in _DECODER.items()},
    **{f"sr_decoder.{theirs}": f"translator.trunk.{own}" for theirs, own in _DECODER.items()},
    **{
        f"up_{theirs.format(n + 1)}": f"translator.tail.{n}.{own}"
        for theirs, own in _DOUBLING.items()
        for n in range(2)
    },
    "up_conv_last": "translator.tail.2",
}
_PREFIX = re.compile(rf"^({'|'.join(map(re.escape, _NAMES))})(?=\.)")


def load(path: str | os.PathLike[str], translator: bool = False, **changes: Any) -> Model:
    """A model in evaluation mode, from our weights or checkpoints, or from the authors'.

    No code from the file is run. `translator` keeps the translation decoder, if the file has one.
    `changes` override fields of its `Design`.
    """
    with naming(path):
        tensors, description = read_weights(Path(path))
        tensors = {re.sub(r"^(module|model)\.", "", name): t for name, t in tensors.items()}
        if description is None:
            tensors, config = _from_authors(tensors)
        elif description.get("model") == _KIND:
            config = description["config"]
        else:
            raise ValueError(f"these are the weights of {description.get('model')}, not of DTL")
        if not translator:
            tensors = {n: t for n, t in tensors.items() if not n.startswith("translator.")}
        config = config | changes | {"translator": any("translator." in n for n in tensors)}
        try:
            design = Design(**config)
        except TypeError as error:
            raise ValueError(f"the model's settings are unknown: {error}") from None
        with torch.random.fork_rng(devices=[]):
            model = Model(design)
        load_into(model, tensors)
    return model.eval()


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write safetensors, with the model's design and a format version."""
    if not isinstance(model.decoder, Decoder):
        raise ValueError("save the model itself, not its copy for inference")
    write_weights(Path(path), model, description_of(model))


def description_of(model: Model) -> str:
    design = replace(model.design, translator=model.translator is not None)
    return describe(_KIND, asdict(design))


def _from_authors(tensors: dict[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    stem, last = tensors.get("backbone.conv1.weight"), tensors.get("decoder.last_conv.8.bias")
    if stem is None or last is None or stem.ndim != 4:
        first = next(iter(tensors), "nothing")
        raise ValueError(f"these are not DTL's weights: they begin with {first}")
    # Their projection of the logits served only a loss that they did not release.
    kept = {name: tensor for name, tensor in tensors.items() if not name.startswith("pointwise.")}
    config = {
        "classes": {6: "ddd17", 11: "dsec", 19: "cityscapes"}.get(len(last), len(last)),
        "encoding": "six_channel" if stem.shape[1] == 6 else "counts",
        "resize": [256, 512],
        "image_range": "unit",
    }
    return {_PREFIX.sub(lambda old: _NAMES[old[0]], n): t for n, t in kept.items()}, config
