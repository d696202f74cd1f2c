"""Recover a camera's angular velocity by making the image of warped events as sharp as possible.

    python examples/contrast_maximisation.py FOLDER [--picture sharpened.png] [--ignore-lens]

The folder holds a few tens of thousands of events, and `calib.txt`. Needs the `tracker` extra.
The method is that of Gallego and Scaramuzza (2017).
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch.nn.functional import conv2d

import pyevdtl as ev


def rotational_flows(matrix, size):
    """(3, 2, H, W): the flow, in pixels a second, of 1 rad/s about each of the camera's axes."""
    (fx, _, cx), (_, fy, cy) = matrix[:2]
    rows, columns = np.indices(size)
    x, y = (columns - cx) / fx, (rows - cy) / fy
    flows = np.array([[x * y, 1 + y * y], [-1 - x * x, -x * y], [y, -x]])
    return torch.tensor(flows * [[[fx]], [[fy]]])


def blurred(image, sigma):
    weights = torch.exp(-0.5 * (torch.arange(-3 * sigma, 3 * sigma + 1.0) / sigma) ** 2)
    kernel = (weights / weights.sum()).to(image).view(1, 1, 1, -1)
    return conv2d(conv2d(image[None], kernel, padding="same"), kernel.mT, padding="same")[0]


def angular_velocity(events, calibration):
    """In rad/s, about the camera's x (right), y (down) and z (forward); and the warped image."""
    events = ev.rectify(events, calibration)
    # Events on pixel centres are sharpest when still, so each gets a random place in its pixel.
    dx, dy = np.random.default_rng(0).uniform(-0.5, 0.5, (2, len(events)))
    events = events.replace(x=events.x + dx, y=events.y + dy).to("cpu")
    flows = rotational_flows(calibration.view, events.size)
    middle = int(events.t[0] + events.t[-1]) // 2
    velocity = torch.zeros(3, dtype=torch.float64, requires_grad=True)

    def image():
        return ev.event_image(ev.warp(events, torch.tensordot(velocity, flows, 1), to=middle))

    # A wide blur finds the peak from afar, and a narrow one its top.
    for sigma in (4, 2, 1):
        optimiser = torch.optim.LBFGS([velocity], max_iter=30, line_search_fn="strong_wolfe")

        def loss(sigma=sigma):
            velocity.grad = None
            value = -blurred(image(), sigma).var().log()
            value.backward()
            return value

        optimiser.step(loss)
    return velocity.detach().numpy(), image().detach().numpy()


def draw(path, before, after):
    figure = Figure((8, 3.3), layout="constrained")
    for axes, title, image in zip(
        figure.subplots(1, 2), ("as recorded", "warped"), (before, after), strict=True
    ):
        axes.imshow(image, "gray_r", vmin=0, vmax=np.quantile(after, 0.995))
        axes.set(title=f"{title}: variance {image.var():.2f}", xticks=[], yticks=[])
    figure.savefig(path, dpi=90)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--picture", type=Path, help="draw the events before and after")
    parser.add_argument("--ignore-lens", action="store_true", help="take the camera as a pinhole")
    options = parser.parse_args(arguments)
    events, calibration = ev.read(options.folder), ev.Calibration.read(options.folder / "calib.txt")
    if options.ignore_lens:
        calibration = ev.Calibration(calibration.matrix)
    velocity, sharp = angular_velocity(events, calibration)
    print("Angular velocity in rad/s:", *velocity.round(4))
    if options.picture:
        draw(options.picture, ev.event_image(ev.rectify(events, calibration)), sharp)
    return velocity


if __name__ == "__main__":
    main()
