"""Filters, augmentations, TORE and warped events, each side from its own container."""

import numpy as np
import pytest
import torch
from peers import eventcv_stream, structured
from workloads import REAL, tiled

import pyevdtl as ev

INPUTS = {
    "1 k, 240x180": ("shake", 1000),
    "1 M, 240x180": ("shake", 1_000_000),
    "1 M, 1280x720": ("street", 1_000_000),
}
FLOW = np.array([60.0, -25.0], np.float32)


def box(events):
    height, width = events.size
    return height // 8, width // 8, 3 * height // 4, 3 * width // 4


def lens(events):
    height, width = events.size
    return 0.8 * width, 0.8 * width, width / 2, height / 2


def rectifier(events):
    fx, fy, cx, cy = lens(events)
    table = ev.Calibration(
        [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], (-0.3, 0.1, 0, 0), size=events.size
    )
    return lambda: ev.rectify(events, table, rounded=True)


def contrast_gradient(events, image):
    events, flow = events.to("cpu"), torch.tensor(FLOW).view(2, 1, 1).repeat(1, *events.size)
    flow.requires_grad_()
    return lambda: torch.autograd.grad(image(events, flow).var(), flow)


def plain_warped_image(events, flow):
    (height, width), seconds = events.size, (events.t[0] - events.t) * 1e-6
    velocity = flow.flatten(1).index_select(1, events.y.int() * width + events.x)
    x, y = events.x + seconds * velocity[0], events.y + seconds * velocity[1]
    # A border takes what falls outside, which saves a mask for each corner.
    x, y = x.clamp(-1, width) + 1, y.clamp(-1, height) + 1
    right, below, cell = x.frac(), y.frac(), y.long() * (width + 3) + x.long()
    image = flow.new_zeros((height + 3) * (width + 3))
    for down, row in ((0, 1 - below), (width + 3, below)):
        image = image.index_add(0, cell + down, row * (1 - right))
        image = image.index_add(0, cell + down + 1, row * right)
    return image.view(-1, width + 3)[1:-2, 1:-2]


def live_surface(events):
    surface = ev.LiveTimeSurface(events.size)
    return lambda: (surface.update(events), surface.read())


def plain_live_surface(events):
    newest = np.full((2, *events.size), -(2**62))

    def run():
        newest[events.p, events.y, events.x] = events.t
        return np.exp((newest - events.t[-1]).astype(np.float32) / 30_000)

    return run


def call(function):
    return lambda events: lambda: function(events)


OURS = {
    "flip": call(lambda e: ev.flip(e, horizontal=True)),
    "crop": call(lambda e: ev.crop(e, *box(e))),
    "downsample": call(lambda e: ev.downsample(e, 2)),
    "rectify, rounded": rectifier,
    "reverse_time": call(ev.reverse_time),
    "drop_events": call(lambda e: ev.drop_events(e, 0.3, seed=0)),
    "add_noise": call(lambda e: ev.add_noise(e, noise_rate(e), seed=0)),
    "hot_pixels, drop_pixels": call(lambda e: ev.drop_pixels(e, ev.hot_pixels(e, 1000))),
    "HotPixelFilter": call(lambda e: ev.HotPixelFilter(e.size, 1000)(e)),
    "BackgroundActivityFilter": call(lambda e: ev.BackgroundActivityFilter(e.size)(e)),
    "RefractoryFilter": call(lambda e: ev.RefractoryFilter(e.size, 1000)(e)),
    "LiveTimeSurface": live_surface,
    "tore, depth 4": call(lambda e: ev.tore(e, 4)),
    "warped image": call(lambda e: ev.event_image(ev.warp(e, FLOW))),
    "warped image, with a dense flow's gradient": lambda e: contrast_gradient(
        e, lambda events, flow: ev.event_image(ev.warp(events, flow))
    ),
}


def noise_rate(events):
    """A tenth more events."""
    return 1e5 * len(events) / np.prod(events.size) / int(events.t[-1] + 1 - events.t[0])


def peers(events):
    import eventcv
    import evutils.dense
    import evutils.transforms.functional as evutils_functions
    from tonic import functional as tonic_functions

    # eventcv's background filter also accepts a neighbour that is exactly as old as its limit.
    stream, rows, (height, width) = eventcv_stream(events), structured(events), events.size
    top, left, *sides = box(events)
    camera, sensor = eventcv.Camera(*lens(events), k1=-0.3, k2=0.1), (width, height, 2)
    return {
        "flip": {
            "eventcv": stream.flip_x,
            "evutils": lambda: evutils_functions.flip_lr(rows, sensor),
        },
        "crop": {"eventcv": lambda: stream.crop(left, top, *sides[::-1])},
        "downsample": {"eventcv": lambda: stream.resize(width // 2, height // 2)},
        "rectify, rounded": {"eventcv": lambda: stream.undistort(camera)},
        "reverse_time": {"eventcv": lambda: stream.time_reversal(1)},
        "drop_events": {
            "eventcv": lambda: stream.event_drop(0.3),
            "evutils": lambda: evutils_functions.drop_event(rows, 0.3, 0),
        },
        "add_noise": {
            "tonic": lambda: tonic_functions.uniform_noise_numpy(rows, sensor, len(rows) // 10)
        },
        "hot_pixels, drop_pixels": {"eventcv": stream.hot_pixel_filter},
        "HotPixelFilter": {"eventcv": stream.hot_pixel_filter},
        "BackgroundActivityFilter": {"eventcv": lambda: stream.background_activity_filter(1999)},
        "RefractoryFilter": {
            "eventcv": lambda: stream.refractory_filter(1000),
            "evutils": lambda: evutils_functions.refractory_period(rows, 1000),
        },
        "LiveTimeSurface": {"plain NumPy": plain_live_surface(events)},
        "tore, depth 4": {
            "evutils": lambda: evutils.dense.tore(rows, width, height, 4, dtype=np.float32)
        },
        "warped image": {"eventcv": lambda: stream.iwe(FLOW.tolist())},
        "warped image, with a dense flow's gradient": {
            "plain torch": contrast_gradient(events, plain_warped_image)
        },
    }


SIDES = [
    (name, side)
    for name, own in peers(tiled("shake", 10)).items()
    for side in ("pyevdtl numpy", "pyevdtl torch", *own)
]
SAME_EVENTS = "flip", "crop", "downsample", "BackgroundActivityFilter"


@pytest.mark.parametrize(("name", "side"), SIDES)
@pytest.mark.parametrize("work", INPUTS)
def test_pipeline_op(measure, work, name, side):
    """The other peers' conventions differ from ours in details that do not change the work."""
    events = tiled(*INPUTS[work])
    if side.startswith("pyevdtl"):
        run = OURS[name](events.to("cpu") if "torch" in side else events)
    else:
        run = peers(events)[name][side]
        if side == "eventcv" and name in SAME_EVENTS:
            ours = OURS[name](events)()
            np.testing.assert_array_equal(run().numpy().T, [ours.x, ours.y, ours.t, ours.p])
        if side == "plain torch":
            ours, theirs = OURS[name](events)()[0], run()[0]
            assert (ours - theirs).norm() < 0.05 * theirs.norm()
    targets = {"library": 5 if len(events) > 1000 else 1}
    measure(run, "Pipeline ops", (work, name), side, targets=targets, real=REAL)
