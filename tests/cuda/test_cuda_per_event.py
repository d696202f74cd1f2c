"""The ops on single events, TORE and the live surface, against the CPU's results."""

import numpy as np
import pytest
import torch
from cases import assert_matches_twin, mixed_samples, random_events

import pyevdtl as ev

RANDOM = np.random.default_rng(0)
MAPS, FLOWS = RANDOM.uniform(-3, 18, (5, 13, 17, 2)), RANDOM.normal(0, 40, (5, 2, 13, 17))
CALLS = {
    "flip": lambda e: ev.flip(e, [1, 0, 1, 1, 0], True),
    "crop": lambda e: ev.crop(e, [0, 5, 1, 2, -3], 2, 6, 9),
    "downsample": lambda e: ev.downsample(e, 1.5),
    "floats": lambda e: ev.crop(ev.rectify(e, MAPS), 1, 1, 6, 9),
    "rounded": lambda e: ev.rectify(e, MAPS[0], rounded=True),
    "drop_events": lambda e: ev.drop_events(e, [0.1, 0.5, 0, 1, 0.9], seed=0),
    "drop_pixels": lambda e: ev.drop_pixels(e, MAPS[..., 0] > 9),
    "warp": lambda e: ev.flip(ev.warp(e, FLOWS), True),
    "reverse_time": lambda e: ev.reverse_time(e, [1, 1, 0, 1, 0]),
    "add_noise": lambda e: ev.add_noise(e, 40, seed=0),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_batch_gives_the_cpus_events(gpu, name):
    batch = ev.collate(mixed_samples())
    expected, actual = CALLS[name](batch), CALLS[name](gpu(batch))
    for field in ("x", "y", "t", "p", "offsets"):
        np.testing.assert_allclose(
            gpu.host(getattr(actual, field)), getattr(expected, field), 0, 1e-12
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tore(gpu, dtype):
    samples = [*mixed_samples(), random_events(3000, order="shuffled", span=9_000_000)]
    volumes = gpu.host(ev.tore(gpu(ev.collate(samples)), 5, dtype=dtype))
    for volume, sample in zip(volumes, samples, strict=True):
        assert_matches_twin(volume, "tore", sample, depth=5)
    ends = np.array([0, 2_000_000, 8_000_000])
    volumes = gpu.host(ev.tore(gpu(samples[-1]), window=(0, ends), dtype=dtype))
    np.testing.assert_allclose(volumes, ev.tore(samples[-1], window=(0, ends)), atol=2e-6)


def test_a_live_surface(gpu):
    events = random_events(3000, (30, 40), order="shuffled")
    events, surface = events.replace(t=events.t - 50_000), ev.LiveTimeSurface(events.size)
    for packet in (events[:0], events[:1300], events[1300:]):
        surface.update(gpu(packet))
    assert surface.time == events.t.max()
    assert_matches_twin(gpu.host(surface.read()), "time_surface", events)


@pytest.mark.parametrize("flows", [FLOWS, FLOWS[:, :, 0, 0]], ids=["dense", "uniform"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_the_image_of_warped_events_and_its_gradient(device, flows, dtype):
    batch, weights = ev.collate(mixed_samples()), RANDOM.normal(size=(5, 2, 13, 17))
    flow = torch.tensor(flows, dtype=dtype, device=device, requires_grad=True)
    image = ev.event_image(ev.warp(batch.to(device), flow), "split")
    (image.cpu() * torch.tensor(weights)).sum().backward()

    def on_cpu(flow):
        return ev.event_image(ev.warp(batch, flow), "split")

    np.testing.assert_allclose(image.detach().cpu(), on_cpu(flows), atol=1e-4)
    step = RANDOM.normal(0, 1e-6, flows.shape)
    change = ((on_cpu(flows + step) - on_cpu(flows - step)) * weights).sum() / 2
    assert (flow.grad.cpu().numpy() * step).sum() == pytest.approx(change, rel=1e-3)


def test_dsecs_grid(with_torch):
    events = random_events(3000, fractional=True)
    grid = ev.transforms.VoxelGrid(4, 13, 17, normalize=True)
    np.testing.assert_allclose(
        grid.convert(with_torch(events)).cpu(), grid.convert(events), atol=1e-5
    )
