"""Loading and saving the tracker's networks."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import torch

from pyevdtl.io.tables import naming
from pyevdtl.tracker.network import Network
from pyevdtl.tracker.published import Published
from pyevdtl.tracker.small import Small
from pyevdtl.weights import Weights, describe, load_into, read_weights, write_weights

NETWORKS: dict[str, type[Network]] = {Published.name: Published, Small.name: Small}

SHIPPED = Path(__file__).with_name("small.safetensors")
_PREFIX = "tracker/"


def load(path: str | os.PathLike[str] | None = None, **changes: Any) -> Network:
    """A network in evaluation mode, from our weights or checkpoints, or from the authors'.

    Without a path it is the shipped small model. No code from the file is run. `changes` override
    its configuration, as in `slope=0`.
    """
    path = SHIPPED if path is None else path
    with naming(path):
        weights = read_weights(Path(path))
        name, config = _identify(weights)
        with torch.device("meta"):
            network = build(name, config | changes)
        load_into(network, {k.removeprefix("network."): t for k, t in weights.tensors.items()})
    return network.eval()


def save(network: Network, path: str | os.PathLike[str]) -> None:
    """Write safetensors, with the network's configuration and a format version."""
    with torch.device("meta"):
        expected = build(network.name, network.config).state_dict()
    if network.state_dict().keys() != expected.keys():
        raise ValueError("save the network itself, not its copy for inference")
    write_weights(Path(path), network, description_of(network))


def build(name: str, config: dict[str, Any]) -> Network:
    if name not in NETWORKS:
        raise ValueError(f"the network must be {' or '.join(NETWORKS)}, got {name!r}")
    try:
        return NETWORKS[name](**config)
    except TypeError as error:
        raise ValueError(f"the {name} network cannot take {config}: {error}") from None


def description_of(network: Network) -> str:
    return describe(_PREFIX + network.name, network.config)


def _identify(weights: Weights) -> tuple[str, dict[str, Any]]:
    if weights.description is not None:
        model = str(weights.description.get("model"))
        if not model.startswith(_PREFIX):
            raise ValueError(f"these are the weights of {model}, not of a feature tracker")
        return model.removeprefix(_PREFIX), weights.description["config"]
    kernel = weights.tensors.get("target_redir.weight")
    if kernel is None or kernel.ndim != 4:
        first = next(iter(weights.tensors), "nothing")
        raise ValueError(f"these are not a feature tracker's weights: they begin with {first}")
    return Published.name, {"width": kernel.shape[1], "base": kernel.shape[0] // 4}
