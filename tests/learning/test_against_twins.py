"""Values and gradients of every learning op, on awkward sizes, types and layouts."""

import numpy as np
import pytest
import torch
from dense_cases import (
    CASES,
    LAYOUTS,
    SHAPES,
    TOLERANCES,
    assert_matches_twin,
    every_case,
    in_format,
    with_gradients,
)
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev


@every_case
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
def test_awkward_sizes(simd, case, layout, dtype):
    for shape in SHAPES:
        assert_matches_twin(case, [in_format(t, layout) for t in case.inputs(shape, dtype)])


@given(
    case=st.sampled_from(CASES),
    shape=st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 20), st.integers(1, 40)),
    layouts=st.lists(st.sampled_from(LAYOUTS), min_size=2, max_size=2),
)
def test_any_size_in_mixed_layouts(case, shape, layouts):
    assert_matches_twin(case, list(map(in_format, case.inputs(shape, torch.float64), layouts)))


@every_case
@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_a_large_input_gives_the_same_bits_on_any_threads(case, layout):
    shape = (1, 288, 35, 61) if case.name != "extract_patches" else (40, 3, 35, 61)
    inputs = [in_format(tensor, layout) for tensor in case.inputs(shape)]
    assert_matches_twin(case, inputs)
    ev.set_num_threads(1)
    expected = with_gradients(case, inputs)
    for threads in (2, 7):
        ev.set_num_threads(threads)
        assert all(map(torch.equal, with_gradients(case, inputs), expected))


@every_case
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_numpy_gives_what_torch_gives(case, layout, dtype):
    for shape in SHAPES:
        tensors = [in_format(tensor, layout) for tensor in case.inputs(shape, dtype)]
        arrays = [tensor.numpy() for tensor in tensors]
        for array in arrays:
            array.flags.writeable = False
        result, expected = case(*arrays), case(*tensors).numpy()
        assert isinstance(result, np.ndarray | np.floating)
        np.testing.assert_allclose(result, expected, rtol=TOLERANCES[dtype], strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("radius", [1, 3])
def test_an_infinity_reaches_only_its_neighbours(simd, layout, radius):
    """In memory, the end of a row lies beside the start of the next."""
    a, b = torch.ones(2, 2, 32, 9, 20)
    a[..., 4, 0] = b[..., 4, 0] = torch.inf
    inputs = [in_format(tensor, layout) for tensor in (a, b)]
    for result in with_gradients(lambda *maps: ev.local_correlation(*maps, radius), inputs):
        assert result[..., radius + 1 :].isfinite().all()
        assert not result[..., 4, 0].isfinite().all()


@every_case
def test_the_gradient_of_a_plain_sum(case):
    """That gradient is one element, repeated by zero strides."""
    inputs = [tensor.requires_grad_() for tensor in case.inputs((2, 5, 4, 19))]
    expected = torch.autograd.grad(result := case(*inputs), inputs, torch.ones_like(result))
    torch.testing.assert_close(torch.autograd.grad(case(*inputs).sum(), inputs), expected)
