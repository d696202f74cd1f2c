"""`pyevdtl simulate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pyevdtl.cli import options
from pyevdtl.cli.terminal import progress, say
from pyevdtl.events.checks import sensor_size

_SIDES = 32, 2048
_LONGEST = 600_000_000
_MOST_FRAMES = 100_000
_RANDOM = "By default, drawn for each scene."


def _sensor(text: str, low: float) -> Any:
    return typer.Option(min=low, help=f"{text} {_RANDOM}", rich_help_panel="Sensor")


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The scene's folder.")],
    scene: Annotated[
        Literal["textures", "room", "drive"],
        typer.Option(help="Moving layers; a room, with poses; or a street, with labels and depth."),
    ] = "textures",
    light: Annotated[
        Literal["day", "night", "overexposed"], typer.Option(help="Of a drive.")
    ] = "day",
    count: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Write this many, in folders under OUT.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**62, help="Of the first scene.")] = 0,
    size: Annotated[str, typer.Option(metavar="HxW")] = "180x240",
    duration: Annotated[str, typer.Option(metavar="TIME")] = "1s",
    frame_period: Annotated[str, typer.Option(metavar="TIME")] = "50ms",
    speed: Annotated[
        float | None, typer.Option(min=0, max=10_000, help=f"Pixels per second. {_RANDOM}")
    ] = None,
    threshold: Annotated[float | None, _sensor("The contrast threshold.", 0.01)] = None,
    noise_rate: Annotated[float | None, _sensor("Events per pixel and second.", 0)] = None,
    refractory: Annotated[int | None, _sensor("Microseconds.", 0)] = None,
    hot_pixels: Annotated[int | None, _sensor("How many.", 0)] = None,
) -> None:
    """Write simulated scenes: events, frames and exact ground truth."""
    from pyevdtl import sim

    shape = sensor_size(options.size_of(size))
    length = options.duration("--duration", duration)
    period = options.duration("--frame-period", frame_period)
    if not _SIDES[0] <= min(shape) <= max(shape) <= _SIDES[1]:
        raise ValueError(f"--size takes sides from {_SIDES[0]} to {_SIDES[1]}, got {size}")
    if length > _LONGEST or length // period > _MOST_FRAMES:
        raise ValueError(f"a scene has at most {_LONGEST // 10**6} s and {_MOST_FRAMES:,} frames")
    given = {"noise_rate": noise_rate, "refractory": refractory, "hot_pixels": hot_pixels}
    if threshold is not None:
        given |= {"threshold": threshold, "threshold_spread": threshold / 10}
    fixed = {name: value for name, value in given.items() if value is not None}
    if light != "day" and scene != "drive":
        raise ValueError("--light applies to --scene drive only")
    drive = partial(sim.Drive, light=light)
    kind: Any = {"textures": sim.MovingTextures, "room": sim.Room, "drive": drive}[scene]
    with progress("Simulating", "scenes", count or 1) as advance:
        for own in range(seed, seed + (count or 1)):
            folder = out if count is None else out / f"{scene}_{own:05d}"
            camera = sim.random_camera(own) | fixed
            sim.save(kind(shape, own, speed), folder, length, period, **camera)
            advance(1)
    say(f"Wrote {count or 1:,} simulated scene{'s' * ((count or 1) > 1)} to {out}")
