"""The learning ops as users write them in plain torch."""

import torch
from torch.nn import functional as F


def affinity_by_unfold(student, teacher):
    def graph(features):
        unit = F.normalize(features, dim=1, eps=1e-8).flatten(2)
        neighbours = F.unfold(unit.view_as(features), 3, padding=1).unflatten(1, (-1, 9))
        return (neighbours * unit[:, :, None]).sum(1)

    return F.mse_loss(graph(student), graph(teacher))


def affinity_by_slices(student, teacher):
    """Each pair of neighbours once, with the norms divided out after the sum over channels."""

    def edges(features):
        scale = features.square().sum(1).clamp(min=1e-16).rsqrt()
        whole, head, tail = slice(None), slice(None, -1), slice(1, None)
        pairs = [
            ((..., whole, head), (..., whole, tail)),
            ((..., head, whole), (..., tail, whole)),
            ((..., head, head), (..., tail, tail)),
            ((..., head, tail), (..., tail, head)),
        ]
        return [(features[a] * features[b]).sum(1) * scale[a] * scale[b] for a, b in pairs]

    total = sum((a - b).square().sum() for a, b in zip(edges(student), edges(teacher), strict=True))
    return 2 * total / (9 * student[:, 0].numel())


def local_correlation_by_slices(a, b, radius=4):
    side, (height, width) = 2 * radius + 1, a.shape[2:]
    b = F.pad(b, [radius] * 4)
    planes = [
        (a * b[..., y : y + height, x : x + width]).sum(1) for y in range(side) for x in range(side)
    ]
    return torch.stack(planes, 1).unflatten(1, (side, side))


def local_correlation_by_matmul(a, b, radius=4):
    """Every pair of columns of two rows, from which the band is then read."""
    side, (height, width) = 2 * radius + 1, a.shape[2:]
    rows, others = a.permute(0, 2, 3, 1).contiguous(), F.pad(b, [radius] * 4).transpose(1, 2)
    bands = []
    for y in range(side):
        pairs = (rows @ others[:, y : y + height]).flatten(2)
        bands.append(F.pad(pairs, [0, width]).unflatten(2, (width, -1))[..., :side])
    return torch.stack(bands, 1).permute(0, 1, 4, 2, 3).contiguous()


def correlation_by_bmm(features, template):
    return torch.bmm(template[:, None], features.flatten(2)).view(-1, *features.shape[2:])


def correlation_by_sum(features, template):
    return (features * template[..., None, None]).sum(1)


def patches_by_grid_sample(image, centers, size=31):
    """One call on the shared image, with the patches stacked into one tall grid."""
    steps = torch.arange(size, device=image.device) - (size - 1) / 2
    grid = centers[:, None, None] + torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
    grid = grid * image.new_tensor([2 / (image.shape[2] - 1), 2 / (image.shape[1] - 1)]) - 1
    patches = F.grid_sample(image[None], grid.flatten(0, 1)[None], align_corners=True)
    return patches[0].unflatten(1, (-1, size)).transpose(0, 1)


def distillation(student, teacher):
    pixels = student[:, 0].numel()
    logs = student.log_softmax(1), teacher.log_softmax(1)
    return F.kl_div(*logs, reduction="sum", log_target=True) / pixels
