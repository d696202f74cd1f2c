"""The test vectors' weights and inputs, which are drawn from their names."""

import zlib

import numpy as np
import torch


def uniform(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, tuple(shape))


def filled(name, shape, gain):
    values = uniform(name, shape)
    if name.endswith("num_batches_tracked"):
        return torch.tensor(0)
    if len(shape) > 1:
        values = values * np.sqrt(gain / np.prod(shape[1:]))
    elif name.endswith((".weight", "running_var", "gamma")):
        values = 1 + 0.25 * values
    else:
        values = 0.1 * values
    return torch.from_numpy(values).float()
