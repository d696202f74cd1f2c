"""Published check values, cases worked by hand, and edge cases of each learning op."""

import dense_twins
import numpy as np
import pytest
import torch
from cases import events_of, random_events
from dense_cases import with_gradients
from torch.nn import functional as F

import pyevdtl as ev
from pyevdtl.nn import EST


def row_of(*vectors):
    """A (1, C, 1, W) map."""
    return torch.tensor(vectors, dtype=torch.float64).T[None, :, None]


def test_the_affinity_check_value():
    loss = ev.affinity_loss(row_of((1, 0), (0, 1)), row_of((1, 0), (1, 0)))
    assert loss.item() == pytest.approx(2 / 18)


def test_the_affinity_loss_ignores_scale_and_rotation():
    torch.manual_seed(0)
    features = torch.randn(2, 4, 5, 6, dtype=torch.float64)
    rotation = torch.linalg.qr(torch.randn(4, 4, dtype=torch.float64)).Q
    moved = torch.einsum("ij,bjhw->bihw", rotation, features) * (torch.rand(2, 1, 5, 6) + 0.1)
    assert ev.affinity_loss(features, features) == 0
    assert ev.affinity_loss(features, moved) < 1e-28
    assert ev.affinity_loss(features, torch.rand_like(features), kernel_size=1) == 0


def test_graph_planes_go_row_by_row():
    features = torch.tensor([[[1.0, 0], [-1, 3]], [[0, 1], [0, 4]]])[None]
    top_left = ev.affinity_graph(features)[0, :, 0, 0]
    assert top_left.tolist() == pytest.approx([0, 0, 0, 0, 1, 0, 0, -1, 0.6])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("tiny", [0, 1e-10])
def test_zero_vectors_get_no_gradient_and_spoil_no_other(dtype, tiny):
    torch.manual_seed(0)
    student, teacher = torch.randn(2, 1, 4, 3, 5, dtype=dtype)
    student[..., 1, 2] = student[..., 1, 3] = teacher[..., 0, 0] = tiny
    actual = with_gradients(ev.affinity_loss, [student, teacher])
    torch.testing.assert_close(
        actual, with_gradients(dense_twins.affinity_loss, [student, teacher])
    )
    assert not actual[1][..., 1, 2:4].any()


def test_half_precision_sums_in_float32():
    a, b = row_of((256, 256)).half(), row_of((256, -256)).half()
    assert ev.correlation_map(a, b[:, :, 0, 0]).item() == 0
    assert ev.local_correlation(a, b, radius=0).item() == 0
    assert ev.affinity_graph(torch.cat([a, b], 3))[0, 4:6, 0, 0].tolist() == [1, 0]


def test_the_softmax_survives_large_scores():
    result = ev.correlation_map(row_of((1000,), (1000,), (-1000,)).float(), torch.ones(1, 1), True)
    assert result.tolist() == [[[0.5, 0.5, 0]]]


def test_the_cost_volume_peaks_at_the_shift():
    a, b = torch.zeros(2, 1, 1, 9, 9)
    a[0, 0, 4, 4], b[0, 0, 2, 8] = 2, 3
    volume = ev.local_correlation(a, b, radius=2, dilation=2)
    assert volume.nonzero().tolist() == [[0, 2 - 1, 2 + 2, 4, 4]]
    assert volume.max() == 6
    assert ev.local_correlation(a, a, radius=1, dilation=10**9).nonzero().tolist() == [
        [0, 1, 1, 4, 4]
    ]


@pytest.mark.parametrize(
    ("direction", "expected"), [("teacher_first", 0.368064), ("student_first", 0.510826)]
)
def test_the_distillation_check_values(direction, expected):
    student, teacher = row_of((0.5, 0.5)).log().float(), row_of((0.9, 0.1)).log().float()
    loss = ev.distillation_loss(student, teacher, direction=direction)
    assert loss.item() == pytest.approx(expected, abs=1e-6)


def test_masked_pixels_take_no_part_in_distillation():
    torch.manual_seed(0)
    logits, mask = list(torch.randn(2, 2, 4, 3, 5)), torch.rand(2, 3, 5) > 0.4
    expected = with_gradients(lambda s, t: dense_twins.distillation_loss(s, t, 2, mask), logits)
    logits[1].movedim(1, -1)[~mask] = torch.nan
    actual = with_gradients(lambda s, t: ev.distillation_loss(s, t, 2, mask), logits)
    torch.testing.assert_close(actual, expected)
    assert ev.distillation_loss(*logits, mask=mask & False) == 0
    assert ev.distillation_loss(*logits).isnan()


def test_a_class_that_the_teacher_rules_out_adds_nothing():
    student, teacher = row_of((0.25, 0.75)).log(), row_of((1, 0)).log()
    loss, *gradients = with_gradients(ev.distillation_loss, [student, teacher])
    assert loss.item() == pytest.approx(np.log(4))
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_bilinear_patches_are_grid_samples():
    torch.manual_seed(0)
    image, centers = torch.randn(3, 20, 30).double(), torch.rand(9, 2).double() * 40 - 5
    steps = torch.arange(7) - 3
    grid = centers[:, None, None] + torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
    grid = grid / torch.tensor([14.5, 9.5]) - 1
    expected = F.grid_sample(image.expand(9, -1, -1, -1), grid, align_corners=True)
    torch.testing.assert_close(ev.extract_patches(image, centers, 7), expected)


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "tracker"])
def test_whole_centres_give_a_crop_and_far_ones_zeros(mode):
    image = torch.arange(2 * 180 * 240.0).view(2, 180, 240)
    patches = ev.extract_patches(image, [[100, 50], [239, 0]], mode=mode)
    assert torch.equal(patches[0], image[:, 35:66, 85:116])
    assert torch.equal(patches[1, :, 15:, :16], image[:, :16, 224:])
    assert not patches[1, :, :14].any()
    far = torch.tensor([[np.nan, 5], [5, np.inf], [-1e30, 5], [500, 5]])
    assert not any(
        map(torch.any, with_gradients(lambda *i: ev.extract_patches(*i, 31, mode), [image, far]))
    )


def test_nearest_rounds_ties_to_even():
    patches = ev.extract_patches(
        np.arange(9.0).reshape(1, 1, 9), [[2.5, 0], [3.5, 0]], 3, "nearest"
    )
    assert patches[:, 0, 1].tolist() == [[1, 2, 3], [3, 4, 5]]


@pytest.mark.parametrize("length", [240, 346, 640])
def test_the_trackers_rule_holds_bit_for_bit(simd, length):
    u = np.random.default_rng(0).uniform(-20, length + 20, 9000).astype(np.float32)
    image = np.arange(1, length + 1, dtype=np.float32).reshape(1, 1, length)
    rows = ev.extract_patches(image, np.stack([u, 0 * u], 1), mode="tracker")[:, 0, 15]
    pixels = dense_twins.tracker_pixels(u, 31, length)
    np.testing.assert_array_equal(rows, np.where((pixels >= 0) & (pixels < length), pixels + 1, 0))
    assert (np.diff(pixels) == 0).any(), "the rule repeats a column in some patches"


def test_scattering_ones_counts_events():
    events = random_events(3000, fractional=True)
    ones = np.ones(len(events), np.float32)
    np.testing.assert_array_equal(ev.scatter_events(events, ones, True), ev.histogram(events)[0])
    assert ev.scatter_events(events, np.stack([ones] * 3, 1)).shape == (3, 13, 17)


def est_twin(module, sample):
    start, end = sample.window or (min(sample.t, default=0), max(sample.t, default=0))
    grid = torch.zeros(2, module.bins, *sample.size, dtype=torch.float64)
    for x, y, t, p in zip(sample.x, sample.y, sample.t, sample.p, strict=True):
        if sample.window is None or start <= t < end:
            u = (t - start) / max(end - start, 1)
            offsets = u - torch.arange(module.bins).double()[:, None] / (module.bins - 1)
            grid[p, :, y, x] += u * module.kernel(offsets)[:, 0]
    return grid.flatten(0, 1)


def test_est_starts_as_the_triangle():
    module, offsets = EST(bins=9), torch.linspace(-1, 1, 321)[:, None]
    torch.testing.assert_close(module.kernel(offsets), (1 - 8 * offsets.abs()).clamp(min=0))
    events = random_events(500)
    torch.testing.assert_close(EST(table=4)(events), module(events))


@pytest.mark.parametrize(("table", "tolerance"), [(None, 1e-12), (2000, 1e-3)])
def test_est_matches_its_formula_with_gradients(table, tolerance):
    torch.manual_seed(0)
    module = EST(bins=4, hidden=(5, 6), table=table).double()
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    samples = [
        random_events(40, (3, 4), order="shuffled"),
        random_events(0, (3, 4)),
        random_events(30, (3, 4), seed=1).replace(window=(20_000, 70_000)),
        events_of([(1, 1, 1_700_000_000_000_000, 1)], (3, 4)),
    ]
    actual, expected = (
        module(ev.collate(samples)),
        torch.stack([est_twin(module, s) for s in samples]),
    )
    results = [
        [grid, *torch.autograd.grad(grid.square().mean(), list(module.parameters()))]
        for grid in (actual, expected)
    ]
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)
    torch.testing.assert_close(module(samples[2]), actual[2])


def test_est_learns_another_kernel():
    torch.manual_seed(0)
    events, module = random_events(400, (6, 6)).to("cpu"), EST(bins=3, table=16)
    target = ev.histogram(events).expand(3, -1, -1, -1).transpose(0, 1).flatten(0, 1) / 4
    optimiser, losses = torch.optim.Adam(module.parameters(), 0.01), []
    for _ in range(60):
        optimiser.zero_grad()
        losses.append(F.mse_loss(module(events), target))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 4
