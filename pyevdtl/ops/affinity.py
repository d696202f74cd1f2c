"""Cosines between neighbouring pixels, and DTL's loss on them.

One pass over the channels gives a few planes of dot products, which the backward pass reuses. The
gradient is then one weighted sum of each pixel's neighbours.
"""

from pyevdtl import _core
from pyevdtl._arrays import Array, empty, empty_like, type_name
from pyevdtl.ops.arguments import whole_number
from pyevdtl.ops.dense import Launch, as_arrays, as_loss, check_floats, check_pair, step, sum_type


def affinity_graph(features: Array, kernel_size: int = 3) -> Array:
    """Each pixel's cosine with its k x k neighbours: (B, C, H, W) gives (B, k * k, H, W).

    With r = k // 2 and u = features / max(norm, 1e-8), plane k * (r + dy) + r + dx holds
    u[y, x] . u[y + dy, x + dx], or 0 where that neighbour is outside. A vector with a norm under
    1e-8 gets no gradient.

    >>> import numpy as np
    >>> features = np.array([[3.0, 0.0], [4.0, 2.0]]).reshape(1, 2, 1, 2)
    >>> affinity_graph(features)[0, 3:6, 0, 0].round(6).tolist()
    [0.0, 1.0, 0.8]
    """
    return _graph(*as_arrays(features=features), _checked_size(kernel_size))[0]


def affinity_loss(student: Array, teacher: Array, kernel_size: int = 3) -> Array:
    """DTL's Eq. 4 (Wang et al., 2021): the mean squared difference of two affinity graphs.

    Takes (B, C1, H, W) and (B, C2, H, W), and gives a scalar. The mean is over all the graphs'
    B * k * k * H * W entries, where the centre and neighbours outside count as 0. Gradients reach
    each input that requires them; DTL detaches the teacher.

    >>> import numpy as np
    >>> student = np.array([[1.0, 0.0], [0.0, 1.0]]).reshape(1, 2, 1, 2)
    >>> round(float(affinity_loss(student, np.ones((1, 5, 1, 2)))), 6)
    0.111111
    """
    student, teacher = as_arrays(student=student, teacher=teacher)
    return as_loss(_loss(student, teacher, _checked_size(kernel_size))[0], student, teacher)


def _checked_size(kernel_size: int) -> int:
    kernel_size = whole_number("kernel_size", kernel_size, 1, 2 * _core.MAX_RADIUS + 1)
    if kernel_size % 2 == 0:
        raise ValueError(f"kernel_size must be odd, got {kernel_size}")
    return kernel_size


def _planes(features: Array, count: int, dtype: str | None = None) -> Array:
    samples, _, height, width = features.shape
    return empty(features, (samples, count, height, width), dtype or sum_type(features))


def _dots(launch: Launch, features: Array, size: int) -> Array:
    dots = _planes(features, _checked_size(size) ** 2 // 2 + 2)
    launch(_core.affinity_dots, features, dots, size // 2)
    return dots


def _weighted_neighbours(launch: Launch, weights: Array, features: Array, size: int) -> Array:
    gradient = empty_like(features)
    launch(_core.neighbour_sum, weights, features, gradient, size // 2, 1, False)
    return gradient


@step("affinity_graph(Tensor features, int kernel_size) -> (Tensor, Tensor)")
def _graph(launch: Launch, features: Array, size: int) -> tuple[Array, Array]:
    check_floats("features", features, "BCHW")
    graph = _planes(features, size * size, type_name(features))
    dots = _dots(launch, features, size)
    launch(_core.graph_cosines, dots, graph, size // 2)
    return graph, dots


@step("affinity_graph_backward(Tensor grad, Tensor features, Tensor dots, int size) -> Tensor")
def _graph_backward(launch: Launch, grad: Array, features: Array, dots: Array, size: int) -> Array:
    weights = _planes(features, size * size)
    launch(_core.graph_weights, dots, grad, weights, size // 2)
    return _weighted_neighbours(launch, weights, features, size)


@step("affinity_loss(Tensor student, Tensor teacher, int kernel_size) -> (Tensor, Tensor, Tensor)")
def _loss(launch: Launch, student: Array, teacher: Array, size: int) -> tuple[Array, Array, Array]:
    check_floats("student", student, "BCHW")
    check_floats("teacher", teacher, "BCHW")
    agree = student.shape[0] == teacher.shape[0] and student.shape[2:] == teacher.shape[2:]
    check_pair(("student", "teacher"), student, teacher, agree, "share B, H and W", sum_type)
    own, other = _dots(launch, student, size), _dots(launch, teacher, size)
    terms = _planes(student, 1)
    launch(_core.loss_terms, own, other, terms, size // 2)
    return terms.sum(), own, other


@step(
    "affinity_loss_backward(Tensor grad, Tensor features, Tensor dots, Tensor other_dots, "
    "int size) -> Tensor"
)
def _loss_backward(
    launch: Launch, grad: Array, features: Array, dots: Array, other_dots: Array, size: int
) -> Array:
    weights = _planes(features, size * size)
    launch(_core.loss_weights, dots, other_dots, grad, weights, size // 2)
    return _weighted_neighbours(launch, weights, features, size)
