import numpy as np
import origins
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev
from pyevdtl import transforms

torch = pytest.importorskip("torch")

X, T, P = [0, 0, 1, 1, 2], [0, 25, 60, 90, 100], [1, 0, 1, 1, 0]
VOXELS = [[0.5, 0, 0], [-0.5, 1, 0], [0, 1, -1]]


def test_check_values():
    x, t, p = map(torch.tensor, (X, T, P))
    rows = np.stack([np.array(T) * 1e-6 + 7, np.array(X) + 0.9, [0] * 5, P], 1)
    np.testing.assert_allclose(
        transforms.events_to_voxel_grid(rows, 3, 3, 1)[:, 0], VOXELS, atol=1e-6
    )
    columns = x.float(), 0.0 * x, p.float(), t / 100
    np.testing.assert_allclose(
        transforms.VoxelGrid(3, 1, 3, False).convert(*columns)[:, 0], VOXELS, atol=1e-6
    )
    normalised = transforms.VoxelGrid((3, 1, 3), True).convert(
        dict(zip("xypt", columns, strict=True))
    )
    expected = [[0.3303, 0, 0], [-0.7707, 0.8808, 0], [0, 0.8808, -1.3212]]
    np.testing.assert_allclose(normalised[:, 0], expected, atol=1e-4)
    counts = transforms.StackedHistogram(3, 1, 3).construct(x, 0 * x, p, t)
    assert counts[:, 0].tolist() == [
        [1, 0, 0],
        [0, 0, 0],
        [0, 0, 1],
        [1, 0, 0],
        [0, 1, 0],
        [0, 1, 0],
    ]
    sums = transforms.MixedDensityEventStack(3, 1, 3).construct(x, 0 * x, p, t)
    assert sums[:, 0].tolist() == [[1, 0, 0], [0, 0, 0], [0, 2, -1]]


@given(st.integers(0, 99), st.integers(1, 25), st.sampled_from([0, 7, 1000, 50_000, 10**9]))
def test_rvts_float32_bins(seed, bins, span):
    random = np.random.default_rng(seed)
    edges = np.r_[np.arange(bins + 1) / bins, 0.5 ** np.arange(bins)] * span
    t = np.sort(
        (
            edges[:, None] + random.integers(-40, 40, (len(edges), 9)) * (1 + span // 10**8) // 20
        ).clip(0, span),
        None,
    )
    x, y, p = (torch.from_numpy(random.integers(0, limit, len(t))) for limit in (5, 4, 2))
    columns = x, y, p, torch.from_numpy(t).long() + 1_700_000_000_000_000
    for kind, origin in (
        (transforms.StackedHistogram, origins.stacked_histogram),
        (transforms.MixedDensityEventStack, origins.mixed_density),
    ):
        torch.testing.assert_close(
            kind(bins, 4, 5, 3).construct(*columns), origin(*columns, (bins, 4, 5), 3)
        )


@given(st.integers(0, 99), st.integers(2, 6))
def test_dsecs_weights_at_the_border(seed, bins):
    generator = torch.Generator().manual_seed(seed)
    x, y, p, t = torch.rand(4, 400, generator=generator)
    columns = 12 * x - 3, 10 * y - 3, p.round(), t.sort().values
    expected = origins.dsec(*columns, (bins, 5, 7), normalize=True)
    ours = transforms.VoxelGrid(bins, 5, 7, True).convert(*columns)
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)


def test_counts_do_not_wrap():
    ones = torch.ones(260, dtype=torch.long)
    assert transforms.StackedHistogram(1, 2, 2, 10).construct(ones, ones, ones, ones).max() == 10
    stack = transforms.MixedDensityEventStack(2, 2, 2, 32).construct(*[ones[:130]] * 4)
    assert stack[:, 1, 1].tolist() == [32, 32]


@pytest.mark.parametrize(
    "transform",
    [
        lambda events: transforms.events_to_voxel_grid(events, 3, 3, 1),
        transforms.VoxelGrid(3, 1, 3, True).convert,
        transforms.StackedHistogram(3, 1, 3).construct,
        transforms.MixedDensityEventStack(3, 1, 3).construct,
    ],
)
def test_a_batch_gives_each_samples_result_whatever_its_window(convert, transform):
    events = convert(ev.Events(X, [0] * 5, T, P, (1, 3)))
    batch = transform(ev.collate([events[:0], events.replace(window=(0, 999))]))
    np.testing.assert_array_equal(batch[1], transform(events))
    assert (batch[0].any(), batch[1].any()) == (False, True)


def test_the_correlation_sampler():
    a, b = torch.randn(2, 1, 4, 6, 7)
    volume = transforms.SpatialCorrelationSampler(1, 5, 1, 0, dilation_patch=2)(a, b)
    assert volume.shape == (1, 5, 5, 6, 7)
    torch.testing.assert_close(volume[0, 3, 0, 1, 5], a[0, :, 1, 5] @ b[0, :, 3, 1])
    with pytest.raises(ValueError, match="only kernel_size=1"):
        transforms.SpatialCorrelationSampler(kernel_size=3)


def e2vid_rows(count=20_000):
    random = np.random.default_rng(0)
    t, p = np.sort(random.integers(0, 2**20, count)), random.integers(0, 2, count)
    return np.stack([t, *random.uniform([[-0.9], [0]], [[16.9], [12.9]], (2, count)), p], 1)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: rows * [2**-20, 1, 1, 2] + [1.7e9, 0, 0, -1],
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(np.int64),
        np.asfortranarray,
        torch.from_numpy,
        lambda rows: np.roll(rows, 700, 0),
        lambda rows: rows[::-1],
    ],
)
def test_e2vids_rows_in_any_form(simd, form):
    rows = e2vid_rows()
    grid = transforms.events_to_voxel_grid(form(rows), 5, 17, 13)
    np.testing.assert_allclose(grid, origins.e2vid(rows, 5, 17, 13), atol=1e-5)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (0, np.nan, "not all finite"),
        (1, 17, "event 15000 .* outside"),
        (2, -1, "event 15000 .* outside"),
        (3, 0.5, "event 15000 .* polarity"),
        (3, -1, "not both 0 and -1"),
    ],
)
def test_e2vids_bad_rows_are_named(column, value, message):
    rows = e2vid_rows()
    rows[15_000, column] = value
    with pytest.raises(ValueError, match=message):
        transforms.events_to_voxel_grid(rows, 5, 17, 13)


def test_rvts_long_windows_count_past_16_bits():
    x, t = torch.zeros(70_000, dtype=torch.long), torch.arange(70_000)
    stack = transforms.MixedDensityEventStack(2, 1, 1).construct(x, x, (t < 40_000).long(), t)
    assert stack.flatten().tolist() == [127, 127]


def test_cells_that_cancel_stay_empty_when_dsec_normalises():
    x, p, t = torch.tensor([[0, 0, 0, 0, 1, 2], [1, 1, 0, 0, 1, 0], [0.1, 0.7, 0.3, 0.5, 0, 1]])
    events = ev.Events(x + 0.25, 0 * x, (10 * t).round().long(), p, (1, 4))
    assert transforms.VoxelGrid(2, 1, 4, True).convert(events)[:, 0, 0].tolist() == [0, 0]
