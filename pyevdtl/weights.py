"""Weights on disk: our safetensors, and tensors from a torch checkpoint whose code never runs."""

from __future__ import annotations

import json
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from pyevdtl.io.output import whole_file

FORMAT_VERSION = 1
KEY = "pyevdtl"
"""Under which a file keeps its description: in safetensors' metadata, or in a checkpoint."""

_STORAGE_TYPES = {
    "FloatStorage": "float32",
    "DoubleStorage": "float64",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
}


class Weights(NamedTuple):
    tensors: dict[str, Tensor]
    description: dict[str, Any] | None
    """The kind of model and its configuration; None in other people's files."""


def describe(model: str, config: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "model": model, "config": config})


def write_weights(path: Path, module: nn.Module, description: str) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    with whole_file(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, {KEY: description}))


def read_weights(path: Path) -> Weights:
    with path.open("rb") as file:
        head = file.read(9)
    try:
        if head.startswith(b"PK\x03\x04"):
            tensors, text = _read_checkpoint(path)
        elif head.endswith(b"{"):
            with safetensors.safe_open(path, "pt") as file:
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
                text = (file.metadata() or {}).get(KEY)
        else:
            raise ValueError("it is neither safetensors nor a checkpoint of torch 1.6 or later")
        description = None if text is None else json.loads(text)
        newer = description is not None and description["format_version"] > FORMAT_VERSION
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ValueError(f"cannot read the weights: {error}") from error
    if newer:
        raise ValueError("the weights were written by a newer pyevdtl; upgrade to read them")
    return Weights(tensors, description)


def load_into(module: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Give a module, which may be on the meta device, exactly these tensors."""
    wanted = module.state_dict()
    for name in (*wanted, *tensors):
        if name not in wanted or name not in tensors:
            raise ValueError(f"the tensor {name} is {'missing' if name in wanted else 'unknown'}")
        if tensors[name].shape != wanted[name].shape:
            shapes = tuple(tensors[name].shape), tuple(wanted[name].shape)
            raise ValueError(f"{name} has shape {shapes[0]}, not {shapes[1]}")
        if not tensors[name].isfinite().all():
            raise ValueError(f"{name} is not finite")
    module.load_state_dict({n: t.to(wanted[n].dtype) for n, t in tensors.items()}, assign=True)


def _read_checkpoint(path: Path) -> tuple[dict[str, Tensor], str | None]:
    with zipfile.ZipFile(path) as archive:
        index = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
        if index is None:
            raise ValueError("the archive is not a checkpoint; unpack it first")
        with archive.open(index) as file:
            content = _InertUnpickler(file).load()
        entries = content.get("state_dict", content) if isinstance(content, dict) else {}

        def tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> Tensor:
            _, kind, key, *_rest = storage
            data = bytearray(archive.read(f"{index.removesuffix('.pkl')}/{key}"))
            flat = torch.frombuffer(data, dtype=getattr(torch, _STORAGE_TYPES[kind.name]))
            if torch.Size(shape).numel() > len(flat):
                raise ValueError("a tensor is larger than its data")
            return flat.as_strided(shape, strides, offset).clone()

        tensors = {
            name: tensor(*value.arguments)
            for name, value in entries.items()
            if getattr(value, "name", None) == "_rebuild_tensor_v2"
        }
    if not tensors:
        raise ValueError("the checkpoint has no tensors under state_dict")
    return tensors, content.get(KEY)


class _Inert(dict[Any, Any]):
    """Stands in for every class and function that a pickle names, and only notes its arguments."""

    name = ""
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, *arguments: Any, **_: Any) -> None:
        self.arguments = arguments

    def _ignore(self, *_: Any, **__: Any) -> _Inert:
        return _Inert()

    __call__ = __setstate__ = append = extend = add = _ignore


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        return type("Inert", (_Inert,), {"name": name})

    def persistent_load(self, storage: Any) -> Any:
        return storage
