"""Weights and inputs drawn from their names, with the outputs of the authors' network for them."""

import functools
import zlib

import numpy as np
import torch

from pyevdtl.tracker import Published

SHIFTS = [
    [[-0.207623, 0.063962], [-0.211376, 0.068397], [-0.193015, 0.058272]],
    [[-0.372280, 0.114989], [-0.371952, 0.128724], [-0.359899, 0.116376]],
    [[-0.448349, 0.154970], [-0.429490, 0.172285], [-0.437103, 0.167030]],
]
PEAKS = [0.013717, 0.010891, 0.018152]


def uniform(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, tuple(shape))


def filled(name, shape):
    values = uniform(name, shape)
    if name.endswith("num_batches_tracked"):
        return torch.tensor(0)
    if len(shape) > 1:
        gain = 3 if any(part in name for part in ("lateral", "dealias", "redir")) else 5
        values = values * np.sqrt(gain / np.prod(shape[1:]))
    elif name.endswith((".weight", "running_var", "gamma")):
        values = 1 + 0.25 * values
    else:
        values = 0.1 * values
    return torch.from_numpy(values).float()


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
