import numpy as np
import pytest
import torch
import twins
from cases import mixed_samples, random_events, streams
from hypothesis import given

import pyevdtl as ev


def plain_image(x, y, weights, size):
    across, down = (
        (1 - (c[:, None] - torch.arange(n)).abs()).relu() for c, n in ((x, size[1]), (y, size[0]))
    )
    return (down * weights[:, None]).T @ across


def plain_warp(events, flow, to):
    x, y = events.x.double(), events.y.double()
    if flow.ndim == 3:
        flow = flow[:, y.round().clamp(0, 12).long(), x.round().clamp(0, 16).long()]
    seconds = (to - events.t).double() / 1e6
    return x + seconds * flow[0], y + seconds * flow[1]


@given(events=streams())
def test_the_image_of_any_stream(convert, events):
    off, on = expected = twins.event_image(events)
    for polarity, image in {"split": expected, "signed": on - off, "ignore": on + off}.items():
        np.testing.assert_allclose(ev.event_image(convert(events), polarity), image, atol=1e-5)


@pytest.mark.parametrize("count", [200, 20_000])
def test_the_image_on_every_path(simd, count):
    events = random_events(count, fractional=True)
    np.testing.assert_allclose(
        ev.event_image(events, "split"), twins.event_image(events), 1e-6, 1e-6
    )


@pytest.mark.parametrize("shape", [(2,), (2, 13, 17)])
@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float64, 1e-11)])
def test_values_and_gradients_match_plain_torch(simd, shape, fractional, dtype, tolerance):
    torch.manual_seed(0)
    events, origin = random_events(900, fractional=fractional).to("cpu"), 1_700_000_000_000_000
    flow, weights = (torch.randn(shape, dtype=dtype) * 50).requires_grad_(), torch.randn(13, 17)
    moved = ev.warp(events.replace(t=events.t + origin), flow, to=origin + 30_000)
    image, exact = ev.event_image(moved, "signed"), flow.detach().double().requires_grad_()
    expected = plain_image(*plain_warp(events, exact, 30_000), 2 * events.p - 1, events.size)
    (image * weights).sum().backward()
    (expected * weights).sum().backward()
    assert image.dtype == dtype
    torch.testing.assert_close(
        (image, flow.grad),
        (expected, exact.grad),
        rtol=tolerance,
        atol=tolerance,
        check_dtype=False,
    )


def test_gradients_reach_the_coordinates_of_any_motion_model():
    events = random_events(40, fractional=True).to("cpu")
    x, y = (column.double().requires_grad_() for column in (events.x, events.y))
    flow = torch.tensor([20.0, -7.0], dtype=torch.float64, requires_grad=True)
    torch.autograd.gradcheck(
        lambda x, y, flow: ev.event_image(ev.warp(events.replace(x=x, y=y), flow), "split"),
        (x, y, flow),
        fast_mode=True,
    )


@pytest.mark.parametrize("shape", [(2,), (5, 2), (2, 13, 17), (5, 2, 13, 17)])
def test_a_batch_is_its_samples_each_warped_to_its_own_start(shape):
    torch.manual_seed(0)
    samples = [sample.to("cpu") for sample in mixed_samples()]
    flow = (torch.randn(shape, dtype=torch.float64) * 40).requires_grad_()
    flows = flow if shape[0] == 5 else [flow] * 5
    starts = [1000, int(samples[1].t[0]), 0, 0, 20_000]
    alone = torch.stack(list(map(ev.event_image, map(ev.warp, samples, flows, starts))))
    together = ev.event_image(ev.warp(ev.collate(samples), flow))
    torch.testing.assert_close(
        *((images, *torch.autograd.grad(images.var(), flow)) for images in (together, alone))
    )


def test_the_ops_compile_whole():
    events = random_events(50).to("cpu")
    flow = torch.tensor([20.0, -7.0], requires_grad=True)

    def contrast(flow):
        return ev.event_image(ev.warp(events, flow, to=0)).var() + ev.tore(events, 2).mean()

    results = contrast(flow), torch.compile(contrast, fullgraph=True, backend="aot_eager")(flow)
    torch.testing.assert_close(*((r, *torch.autograd.grad(r, flow)) for r in results))


def test_a_flow_of_the_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"flow must be of shape \(2, 13, 17\), got"):
        ev.warp(random_events(5), np.zeros((13, 17, 2)))
