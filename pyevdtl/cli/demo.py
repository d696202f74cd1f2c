"""`pyevdtl demo`."""

import time
import timeit
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from pyevdtl._optional import require_extras
from pyevdtl.cli.options import Json
from pyevdtl.cli.pictures import Representation, picture
from pyevdtl.cli.terminal import duration_text, print_json, progress, rate_text, say, table
from pyevdtl.events import Events, concatenate
from pyevdtl.io.output import whole_file
from pyevdtl.io.tracks import Points
from pyevdtl.ops import histogram

_FIRST_SCENE = 1  # one that never pauses
_SIZE = (180, 240)
_DURATION = 2_000_000
_SHOWN = (500_000, 530_000)
_PICTURE_PERIOD = 40_000


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", help="The pictures' folder.")] = Path(
        "pyevdtl-demo"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Selects the scene and the noise.")] = 0,
    as_json: Json = False,
) -> None:
    """Simulate a scene, draw and time each representation, and track its corners. Needs no file."""
    out.mkdir(parents=True, exist_ok=True)
    require_extras("cli")
    from pyevdtl.sim import MovingTextures

    scene = MovingTextures(_SIZE, _FIRST_SCENE + seed, speed=70, objects=2)
    events = _simulate(scene, seed)
    shown = events.cut(*_SHOWN)
    tensors = {kind: kind.build(shown) for kind in Representation}
    sheets = {kind.name: {kind: tensor} for kind, tensor in tensors.items()} | {"all": tensors}
    for name, content in sheets.items():
        with whole_file(out / f"{name}.png") as temporary:
            picture(content).save(temporary, "PNG")

    rates = {
        kind.name: len(events) / min(timeit.repeat(partial(kind.build, events), number=1, repeat=5))
        for kind in Representation
    }
    tracking = _track(scene, events, out / "tracks.gif") if find_spec("torch") else None
    scene_rate = len(events) / _DURATION * 1e6
    if as_json:
        facts = {
            "simulated": True,
            "size": events.size,
            "count": len(events),
            "events_per_second": scene_rate,
            "built_events_per_second": rates,
            "pictures": [str(out / f"{name}.png") for name in sheets],
            "tracking": tracking,
        }
        print_json(facts)
        return
    height, width = events.size
    say(
        f"{len(events):,} simulated events in {duration_text(_DURATION)}, on a sensor "
        f"{height} high and {width} wide: {rate_text(scene_rate)}"
    )
    rows = [(k.name, str(tensors[k].shape), rate_text(rates[k.name])) for k in Representation]
    table(rows, header=("Representation", "Shape", "Built at (best of 5)"))
    say(f"Wrote a picture of each to {out}; {out / 'all.png'} shows them all")
    if tracking is None:
        say('To see the tracker too, run pip install ".[tracker]" in the pyevdtl checkout')
        return
    say(
        "Tracked {tracks} corners at {times_real_time:.1f}x real time, with an Expected Feature "
        "Age of {expected_feature_age:.2f}: {animation}".format(**tracking)
    )


def _simulate(scene: Any, seed: int) -> Events:
    from pyevdtl.sim import record

    camera = {"threshold": 0.15, "threshold_spread": 0.02, "noise_rate": 0.1, "seed": seed}
    pieces = []
    with progress("Simulating", "events") as advance:
        for piece in record(scene, _DURATION, **camera):
            pieces.append(piece)
            advance(len(piece))
    return concatenate(pieces).replace(window=(0, _DURATION + 1))


def _track(scene: Any, events: Events, path: Path) -> dict[str, Any]:
    from pyevdtl import tracker
    from pyevdtl.cli.track_video import Canvas, dimmed
    from pyevdtl.sim import exact_tracks
    from pyevdtl.tracker.running import collect

    truth = exact_tracks(scene, range(0, _DURATION + 1, 10_000))
    live = tracker.Tracker(_SIZE, scene.frame(0), 0, Points.earliest(truth).positions)
    began = time.perf_counter()
    steps = [live.current, *live.feed(events, until=_DURATION)]
    seconds = time.perf_counter() - began

    canvas, pictures = Canvas(_SIZE, live.period, width=480), []
    for step in steps:
        canvas.add(step.ids, step.positions)
        if step.time % _PICTURE_PERIOD == 0 < step.time:
            counts = histogram(events, window=(step.time - 20_000, step.time))[0]
            pictures.append(canvas.picture(dimmed(counts)).quantize(48))
    with whole_file(path) as temporary:
        timing: dict[str, Any] = {"duration": _PICTURE_PERIOD // 500, "loop": 0}  # half speed
        pictures[0].save(temporary, save_all=True, append_images=pictures[1:], **timing)
    return {
        "tracks": len(truth),
        "expected_feature_age": tracker.score(collect(steps), truth).expected_feature_age,
        "times_real_time": _DURATION / 1e6 / seconds,
        "animation": str(path),
    }
