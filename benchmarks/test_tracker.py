"""The trackers: the published network's forms, its input, and the small one from raw events."""

import numpy as np
import pytest
import torch
from workloads import tiled

import pyevdtl as ev
from pyevdtl import tracker

FORMS = {"plain": None, "float32": torch.float32, "bfloat16": torch.bfloat16}


def points(size, count=30):
    return np.random.default_rng(0).uniform(20, np.array(size[::-1]) - 20, (count, 2))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("count", [8, 30])
def test_published_step(measure, count, form):
    if form == "bfloat16" and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("this CPU has no bfloat16")
    torch.manual_seed(0)
    plain, grey = tracker.Published().eval(), torch.rand(count, 1, 31, 31)
    network = plain if form == "plain" else plain.for_inference(FORMS[form])
    patches = torch.rand(count, 10, 31, 31).mul(4).sub(3).relu()
    with torch.inference_mode():
        state = network.start(grey)
        expected = plain.step(patches, plain.start(grey))[0]
        torch.testing.assert_close(network.step(patches, state)[0], expected, atol=1e-3, rtol=0)
        row = "one step", f"{count} features"
        measure(lambda: network.step(patches, state), "Published tracker", row, form)


def test_events_to_patches(measure):
    events = tiled("shake", 100_000).to("cpu")
    encoder, centres = tracker.Published(1, 1).encoder(), torch.tensor(points(events.size)).float()

    def run():
        return ev.extract_patches(encoder(events), centres, mode="tracker")

    measure(run, "Published tracker", ("100 k events to patches", "30 features"), "float32")


@pytest.mark.parametrize("count", [30, 100])
@pytest.mark.parametrize(
    ("source", "events"), [("shake", 6000), ("spinner", 50_000), ("street", 200_000)]
)
def test_small_tracker(measure, source, events, count):
    """A packet of 10 ms, from raw events to positions."""
    packet = tiled(source, events)
    times = packet.t * 10_000 // (packet.t[-1] + 1)
    frame = np.random.default_rng(0).random(packet.size)
    live = tracker.Tracker(packet.size, frame, 0, points(packet.size, count), keep_all=True)

    def run():
        now = live.current.time
        (step,) = live.feed(packet.replace(t=times + now, check=False), until=now + 10_000)
        return step

    row = f"{packet.size[1]}x{packet.size[0]}", f"{events // 1000} k events"
    measure(run, "Small tracker", row, f"{count} features")
