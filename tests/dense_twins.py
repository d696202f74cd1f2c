"""Slow, obvious twins of the learning ops in plain torch, for float64 and its autograd."""

import numpy as np
import torch
from torch.nn import functional as F


def local_correlation(a, b, radius=4, dilation=1):
    reach, (height, width) = radius * dilation, a.shape[2:]
    padded, starts = F.pad(b, [reach] * 4), range(0, 2 * reach + 1, dilation)
    rows = [
        torch.stack([(a * padded[..., y : y + height, x : x + width]).sum(1) for x in starts], 1)
        for y in starts
    ]
    return torch.stack(rows, 1)


def affinity_graph(features, kernel_size=3):
    unit = F.normalize(features, dim=1, eps=1e-8)
    unit = torch.where(features.norm(dim=1, keepdim=True) < 1e-8, unit.detach(), unit)
    return local_correlation(unit, unit, kernel_size // 2).flatten(1, 2)


def affinity_loss(student, teacher, kernel_size=3):
    difference = affinity_graph(student, kernel_size) - affinity_graph(teacher, kernel_size)
    others = [edge for edge in range(kernel_size**2) if edge != kernel_size**2 // 2]
    return difference[:, others].square().sum() / max(difference.numel(), 1)


def correlation_map(features, template, softmax=False):
    scores = (features * template[..., None, None]).sum(1)
    return scores.flatten(1).softmax(1).view_as(scores) if softmax else scores


def distillation_loss(student, teacher, temperature=1.0, mask=None, direction="teacher_first"):
    s, q = (student / temperature).log_softmax(1), (teacher / temperature).log_softmax(1)
    a, b = (q, s) if direction == "teacher_first" else (s, q)
    pixels = (a.exp() * (a - b)).sum(1)
    pixels = pixels if mask is None else pixels[mask]
    return pixels.sum() / max(pixels.numel(), 1) * temperature**2


def tracker_pixels(centres, size, length):
    """The published rule in NumPy's float32, one operation at a time."""
    half, k = np.float32(length / 2), np.arange(size, dtype=np.float32) - np.float32((size - 1) / 2)
    q = (centres.astype(np.float32)[:, None] + np.float32(0.5)) + k
    return np.rint(((q - half) / half + np.float32(1)) * np.float32((length - 1) / 2))


def extract_patches(image, centers, size=31, mode="bilinear"):
    def weights(u, length):
        """(N, size, length): each element's weight on each pixel of the axis."""
        k, pixels = torch.arange(size) - (size - 1) / 2, torch.arange(length)
        if mode == "bilinear":
            return (1 - (u[:, None, None] + k[:, None] - pixels).abs()).clamp(min=0)
        if mode == "nearest":
            shift = 0 if size % 2 else 0.5
            chosen = (u.detach() - shift).round()[:, None] + shift + k
        else:
            chosen = torch.from_numpy(tracker_pixels(u.detach().numpy(), size, length))
        return (chosen[..., None] == pixels) + 0 * u[:, None, None]

    rows, columns = weights(centers[:, 1], image.shape[1]), weights(centers[:, 0], image.shape[2])
    return torch.einsum("niy,cyx,njx->ncij", rows, image, columns)


def scatter_events(events, values, split_polarity=False):
    def one(sample, rows):
        grid = values.new_zeros(2, *values.shape[1:], *events.size)
        x, y = sample.x.double().round().long(), sample.y.double().round().long()
        for i, row in enumerate(rows):
            if 0 <= x[i] < events.size[1] and 0 <= y[i] < events.size[0]:
                grid[int(sample.p[i] > 0), ..., y[i], x[i]] += row
        return (grid if split_polarity else grid.sum(0)) + 0 * rows.sum()

    if not hasattr(events, "offsets"):
        return one(events, values)
    parts = values.tensor_split(events.offsets[1:-1])
    return torch.stack([one(sample, rows) for sample, rows in zip(events, parts, strict=True)])
