from copy import deepcopy

import pytest
import torch
from torch import nn
from tracker_cases import assert_slide_matches, assert_traces_match, every_size, every_width

from pyevdtl.tracker.chain import Chain


@every_size
def test_traces(simd, size):
    assert_traces_match(size, "cpu")


@every_width
@pytest.mark.parametrize("training", [False, True])
def test_matching_is_a_correlation(simd, width, training):
    assert_slide_matches(width, "cpu", training)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("count", "side", "width", "softness"),
    [(3, 31, 32, 2), (1, 8, 64, 0), (2, 9, 6, 2), (0, 9, 32, 0)],
)
def test_a_frozen_chain_gives_torchs_values(simd, layout, count, side, width, softness):
    torch.manual_seed(0)
    first = nn.Conv2d(3, width, 5, 2, 1, bias=False), nn.BatchNorm2d(width), nn.LeakyReLU(0.2)
    layers = nn.Sequential(*first, nn.Conv2d(width, 32, 3, 1, 1), nn.BatchNorm2d(32))
    layers(torch.randn(4, 3, 9, 9) + 1)  # moves the running statistics
    chain = Chain(*deepcopy(layers))
    chain.softness = softness
    chain.freeze(torch.float32)
    patches = torch.randn(count, 3, side, side).contiguous(memory_format=layout)
    expected = layers.eval()(patches / (patches.abs() + softness) if softness else patches)
    torch.testing.assert_close(chain(patches), expected)
