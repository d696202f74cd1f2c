"""Each kernel once, on inputs small enough to run under compute-sanitizer."""

import pytest
import torch
from cases import assert_matches_twin, every_setting, mixed_samples
from dense_cases import LAYOUTS, every_case, in_format
from dense_cases import assert_matches_twin as assert_matches_dense_twin
from tracker_cases import assert_slide_matches, assert_traces_match, every_size, every_width

import pyevdtl as ev


@pytest.fixture(params=["default", "deterministic"], autouse=True)
def _mode(request):
    if request.param == "deterministic":
        request.getfixturevalue("deterministic")


@every_setting
def test_representation(with_torch, name, settings):
    samples = mixed_samples()
    batch = ev.collate([with_torch(sample).replace(size=sample.size) for sample in samples])
    for grid, sample in zip(getattr(ev, name)(batch, **settings).cpu(), samples, strict=True):
        assert_matches_twin(grid, name, sample, **settings)


@every_case
@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_learning_op(device, case, layout):
    inputs = case.inputs((2, 19, 5, 7), torch.float32)
    assert_matches_dense_twin(case, [in_format(tensor.to(device), layout) for tensor in inputs])


@every_size
def test_traces(device, size):
    assert_traces_match(size, device)


@every_width
def test_sliding_templates(device, width):
    assert_slide_matches(width, device)
