"""The inference network alone, written whole and checked against torch."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path

import torch

from pyevdtl._optional import require
from pyevdtl.dtl.model import Model
from pyevdtl.dtl.storage import description_of, load, save
from pyevdtl.weights import KEY

_TOLERANCE = 1e-3  # as a share of the largest output


@torch.no_grad()
def export(model: Model, path: Path, size: tuple[int, int]) -> float:
    """Write .safetensors or .onnx, and return its largest difference from the model's output.

    ONNX takes (B, C, H, W) "images" of this size, for any B.
    """
    channels = model.design.channels or model.design.encoded_channels
    images = torch.rand(3, channels, *size, generator=torch.Generator().manual_seed(0))
    if path.suffix.lower() == ".safetensors":
        save(model, path)
        written = load(path)(images)
    else:
        _write_onnx(model, path, images[:2])
        session = require("onnxruntime", extra="onnx").InferenceSession(path)
        written = torch.from_numpy(session.run(None, {"images": images.numpy()})[0])
    expected = model(images)
    difference = float((written - expected).abs().max())
    if not difference <= _TOLERANCE * expected.abs().max():
        raise ValueError(f"the exported network differs from the model by {difference:.3g}")
    return difference


def _write_onnx(model: Model, path: Path, images: torch.Tensor) -> None:
    require("onnxscript", extra="onnx")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model,
            (images,),
            input_names=["images"],
            output_names=["log_depth" if model.design.is_depth else "logits"],
            dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}],
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props[KEY] = description_of(model)
    program.save(path, external_data=False)
