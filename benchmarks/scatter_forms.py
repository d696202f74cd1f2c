"""The representations as users write them with a scatter, for torch and CuPy alike.

Columns are (samples, events), sorted by time. Each form gives its cells and their values.
"""

import torch

from pyevdtl._arrays import astype, library_of

TAU = 30_000


def voxel_grid(pixel, pixels, elapsed, span, on):
    position = astype(elapsed, "float64") * (4 / astype(span - 1, "float64"))
    lower, sign = astype(position, "int64").clip(0, 3), astype(2 * on - 1, "float32")
    upper, index = sign * astype(position - lower, "float32"), lower * pixels + pixel
    return (index, sign - upper), (index + pixels, upper)


def histogram(pixel, pixels, elapsed, span, on):
    return [((elapsed * 5 // span * 2 + on) * pixels + pixel, 1)]


def event_stack(pixel, pixels, elapsed, span, on):
    return [(elapsed * 3 // span * pixels + pixel, astype(2 * on - 1, "float32"))]


def time_surface(pixel, pixels, elapsed, span, on):
    age = astype(elapsed - (span - 1), "float32")
    return [(astype(on, "int64") * pixels + pixel, library_of(age).exp(age / TAU))]


def binned_time_surface(pixel, pixels, elapsed, span, on):
    index = (elapsed * 5 // span * 2 + on) * pixels + pixel
    return [(index, astype(elapsed / span, "float32"))]


# The form, its planes, and whether a cell keeps its largest value instead of the sum.
FORMS = {
    "voxel_grid": (voxel_grid, 5, False),
    "histogram": (histogram, 10, False),
    "event_stack": (event_stack, 3, False),
    "time_surface": (time_surface, 2, True),
    "binned_time_surface": (binned_time_surface, 10, True),
}


def _deposits(name, x, y, t, p, size, samples):
    (form, planes, _), pixels = FORMS[name], size[0] * size[1]
    pixel = astype(y, "int64") * size[1] + x
    if len(x) > 1:
        pixel += samples[:, None] * (planes * pixels)
    return form(pixel, pixels, t - t[:, :1], t[:, -1:] + 1 - t[:, :1], p)


def in_torch(name, x, y, t, p, size, dtype=torch.float32):
    _, planes, keeps_largest = FORMS[name]
    grid = x.new_zeros(len(x) * planes * size[0] * size[1], dtype=dtype)
    for index, values in _deposits(name, x, y, t, p, size, torch.arange(len(x), device=x.device)):
        values = grid.new_ones(()).expand(x.numel()) if name == "histogram" else values.ravel()
        if keeps_largest:
            grid.scatter_reduce_(0, index.ravel(), values, "amax")
        else:
            grid.index_add_(0, index.ravel(), values)
    return grid.view(-1, *size)


def in_cupy(name, x, y, t, p, size):
    (_, planes, keeps_largest), cupy = FORMS[name], library_of(x)
    grid = cupy.zeros(len(x) * planes * size[0] * size[1], "float32")
    for index, values in _deposits(name, x, y, t, p, size, cupy.arange(len(x))):
        (cupy.maximum if keeps_largest else cupy.add).at(grid, index, values)
    return grid.reshape(-1, *size)
