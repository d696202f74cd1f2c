"""Many patches from one image."""

from typing import Literal

from pyevdtl import _core
from pyevdtl._arrays import Array, as_array, astype, empty, is_tensor, kind_of, like, type_name
from pyevdtl.ops.arguments import whole_number
from pyevdtl.ops.dense import Launch, as_arrays, check_floats, step, sum_type

_MODES = ("bilinear", "nearest", "tracker")  # in the extension's order


def extract_patches(
    image: Array,
    centers: Array,
    size: int = 31,
    mode: Literal["bilinear", "nearest", "tracker"] = "bilinear",
) -> Array:
    """Square patches: (C, H, W) with (N, 2) centres of (x, y) gives (N, C, size, size).

    Along each axis, element i lies at u + k, for the centre u and k = i - (size - 1) / 2. Pixel
    centres are whole numbers. The image is zero outside, and so is a patch whose centre is NaN.

    - "bilinear" interpolates, with gradients for the image and the centres.
    - "nearest" is a plain crop around the nearest pixel, ties to even.
    - "tracker" reads pixel rint((u + 0.5 + k) * (S - 1) / S) of an axis of S pixels, in the same
      float32 steps as the published feature tracker, whose weights expect it.

    >>> import numpy as np
    >>> image = np.arange(12.0).reshape(1, 3, 4)
    >>> extract_patches(image, [[2.5, 1.0]], size=3)[0, 0].tolist()
    [[1.5, 2.5, 1.5], [5.5, 6.5, 3.5], [9.5, 10.5, 5.5]]
    """
    if mode not in _MODES:
        raise ValueError(f"mode must be 'bilinear', 'nearest' or 'tracker', got {mode!r}")
    image = as_array(image)
    if not is_tensor(centers):
        centers = like(centers, image)
    image, centers = as_arrays(image=image, centers=centers)
    if kind_of(centers) in "iu":
        centers = astype(centers, "float32")
    return _patches(image, centers, whole_number("size", size, 1, _core.MAX_PATCH_SIZE), mode)


@step("extract_patches(Tensor image, Tensor centers, int size, str mode) -> Tensor")
def _patches(launch: Launch, image: Array, centers: Array, size: int, mode: str) -> Array:
    check_floats("image", image, "CHW", leading_may_be_empty=False)
    check_floats("centers", centers, "N2")
    if centers.shape[1] != 2:
        raise ValueError(f"centers must have shape (N, 2), got {tuple(centers.shape)}")
    patches = empty(image, (centers.shape[0], image.shape[0], size, size), type_name(image))
    launch(_core.extract_patches, image, centers, patches, _MODES.index(mode))
    return patches


@step(
    "extract_patches_backward(Tensor grad, Tensor image, Tensor centers, str mode, bool of_image, "
    "bool of_centers) -> (Tensor, Tensor)"
)
def _patches_backward(
    launch: Launch,
    grad: Array,
    image: Array,
    centers: Array,
    mode: str,
    of_image: bool,
    of_centers: bool,
) -> tuple[Array, Array]:
    """A gradient that is not wanted comes back empty."""
    image_grad = empty(image, image.shape if of_image else (0,), sum_type(image))
    if of_image:
        launch(_core.patch_image_gradient, image_grad, centers, grad, _MODES.index(mode))
    centers_grad = empty(centers, centers.shape if of_centers else (0,), type_name(centers))
    if of_centers and mode == "bilinear":
        launch(_core.patch_centre_gradient, image, centers, grad, centers_grad)
    elif of_centers:
        centers_grad[...] = 0
    return astype(image_grad, type_name(image)), centers_grad
