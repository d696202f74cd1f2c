"""Weights and inputs drawn from their names, with the outputs of the authors' network for them."""

import functools

import numpy as np
import torch
from named_values import filled as filled_with
from named_values import uniform

from pyevdtl.tracker import Published

SHIFTS = [
    [[-0.207623, 0.063962], [-0.211376, 0.068397], [-0.193015, 0.058272]],
    [[-0.372280, 0.114989], [-0.371952, 0.128724], [-0.359899, 0.116376]],
    [[-0.448349, 0.154970], [-0.429490, 0.172285], [-0.437103, 0.167030]],
]
PEAKS = [0.013717, 0.010891, 0.018152]


def filled(name, shape):
    linear = any(part in name for part in ("lateral", "dealias", "redir"))
    return filled_with(name, shape, gain=3 if linear else 5)


@functools.cache
def tensors(**config):
    with torch.device("meta"):
        shapes = Published(**config).state_dict()
    state = {name: filled(name, tensor.shape) for name, tensor in shapes.items()}
    state["reference_encoder.conv_bottleneck_out.1.weight"] *= 4
    state["joint_encoder.conv1.model.0.weight"][:, 0] *= 256
    return state


def network(**config):
    built = Published(**config)
    built.load_state_dict(tensors(**config))
    return built.eval()


@torch.no_grad()
def run(net, tracks=3):
    """The three steps' shifts, and the first's confidence."""
    state = net.start(torch.from_numpy((uniform("ref", (tracks, 1, 31, 31)) + 1) / 2).float())
    shifts, peaks = [], []
    for step in range(3):
        patches = np.maximum(0, 4 * uniform(f"events{step}", (tracks, 10, 31, 31)) - 3)
        shift, state = net.step(torch.from_numpy(patches).float(), state)
        shifts.append(shift)
        peaks.append(state.confidence)
    return torch.stack(shifts).numpy(), peaks[0].numpy()
