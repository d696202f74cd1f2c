"""Dot products over channels: with one template, or with each pixel's neighbours."""

from pyevdtl import _core
from pyevdtl._arrays import Array, astype, contiguous, empty, empty_like, is_contiguous, type_name
from pyevdtl.ops.arguments import whole_number
from pyevdtl.ops.dense import Launch, as_arrays, check_floats, check_pair, step, sum_type


def correlation_map(features: Array, template: Array, softmax: bool = False) -> Array:
    """One template against every pixel: (N, C, H, W) with (N, C) gives (N, H, W).

    out[n, y, x] = features[n, :, y, x] . template[n], with no scaling. `softmax` then normalises
    each map over all its positions, as in the data-driven feature tracker.

    >>> import numpy as np
    >>> features = np.array([[1.0, 2.0], [3.0, 4.0]]).reshape(1, 2, 1, 2)
    >>> correlation_map(features, np.array([[10.0, 1.0]])).tolist()
    [[[13.0, 24.0]]]
    """
    return _map(*as_arrays(features=features, template=template), bool(softmax))


def local_correlation(a: Array, b: Array, radius: int = 4, dilation: int = 1) -> Array:
    """A cost volume: two (B, C, H, W) maps give (B, 2r + 1, 2r + 1, H, W).

    out[., r + i, r + j, y, x] = a[., :, y, x] . b[., :, y + i * dilation, x + j * dilation], with
    no scaling, and with b zero outside.

    >>> import numpy as np
    >>> a = np.array([1.0, 2.0, 3.0]).reshape(1, 1, 1, 3)
    >>> local_correlation(a, 10 * a, radius=1)[0, 1, :, 0].tolist()
    [[0.0, 20.0, 60.0], [10.0, 40.0, 90.0], [20.0, 60.0, 0.0]]
    """
    radius = whole_number("radius", radius, 0, _core.MAX_RADIUS)
    return _local(*as_arrays(a=a, b=b), radius, whole_number("dilation", dilation, 1, 2**31 - 1))


def _channels_last(features: Array) -> Array:
    return features.swapaxes(1, 2).swapaxes(2, 3)


def _as_matrices(features: Array) -> Array:
    """`features` itself if each sample is contiguous or channels-last, else a copy."""
    if is_contiguous(features) or is_contiguous(features[:1]):
        return features
    return features if is_contiguous(_channels_last(features[:1])) else contiguous(features)


def _sums_of(array: Array) -> Array:
    return contiguous(astype(array, sum_type(array)))


@step("correlation_map(Tensor features, Tensor template, bool softmax) -> Tensor")
def _map(launch: Launch, features: Array, template: Array, softmax: bool) -> Array:
    check_floats("features", features, "NCHW")
    check_floats("template", template, "NC")
    agree = template.shape == features.shape[:2]
    check_pair(("features", "template"), features, template, agree, "share N and C")
    samples, _, height, width = features.shape
    out = empty(features, (samples, height, width), sum_type(features))
    launch(_core.sum_over_channels, _as_matrices(features), _sums_of(template), out, softmax)
    return astype(out, type_name(features))


@step(
    "correlation_map_backward(Tensor grad, Tensor features, Tensor template, Tensor? softmax, "
    "bool of_features, bool of_template) -> (Tensor, Tensor)"
)
def _map_backward(
    launch: Launch,
    grad: Array,
    features: Array,
    template: Array,
    softmax: Array | None,
    of_features: bool,
    of_template: bool,
) -> tuple[Array, Array]:
    """A gradient that is not wanted comes back with no samples."""
    features, grad = _as_matrices(features), _sums_of(grad)
    if softmax is not None:
        grad = (grad - (grad * softmax).sum((1, 2), keepdim=True)) * softmax
    samples, channels = template.shape
    template_grad = empty(template, (samples if of_template else 0, channels), sum_type(template))
    if of_template:
        launch(_core.sum_over_pixels, features, template_grad, grad)
    features_grad = empty_like(features if of_features else features[:0])
    if of_features:
        launch(_core.outer_product, features_grad, _sums_of(template), grad)
    return features_grad, astype(template_grad, type_name(template))


@step("local_correlation(Tensor a, Tensor b, int radius, int dilation) -> Tensor")
def _local(launch: Launch, a: Array, b: Array, radius: int, dilation: int) -> Array:
    check_floats("a", a, "BCHW")
    check_floats("b", b, "BCHW")
    check_pair(("a", "b"), a, b, a.shape == b.shape, "have one shape")
    (samples, _, height, width), side = a.shape, 2 * radius + 1
    out = empty(a, (samples, side, side, height, width), type_name(a))
    planes = out.reshape(samples, side * side, height, width)
    launch(_core.neighbour_dots, a, b, planes, radius, dilation)
    return out


@step("local_correlation_backward(Tensor grad, Tensor other, int dilation, bool of_b) -> Tensor")
def _local_backward(launch: Launch, grad: Array, other: Array, dilation: int, of_b: bool) -> Array:
    out, radius = empty_like(other), grad.shape[1] // 2
    launch(_core.neighbour_sum, grad.flatten(1, 2), other, out, radius, dilation, of_b)
    return out
