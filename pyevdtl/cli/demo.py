"""`pyevdtl demo`."""

import json
import timeit
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pyevdtl.cli.options import Json
from pyevdtl.cli.pictures import Representation, picture
from pyevdtl.cli.terminal import duration_text, progress, rate_text, say, table
from pyevdtl.events import Events, concatenate
from pyevdtl.io.output import whole_file

_DURATION = 1_000_000
_SHOWN = (500_000, 560_000)


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", help="The pictures' folder.")] = Path(
        "pyevdtl-demo"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Selects the scene and the noise.")] = 0,
    as_json: Json = False,
) -> None:
    """Simulate a scene, draw each representation and time it. Needs no file."""
    out.mkdir(parents=True, exist_ok=True)
    events = _simulate(seed)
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
    scene_rate = len(events) / _DURATION * 1e6
    if as_json:
        facts = {
            "simulated": True,
            "size": events.size,
            "count": len(events),
            "events_per_second": scene_rate,
            "built_events_per_second": rates,
            "pictures": [str(out / f"{name}.png") for name in sheets],
        }
        print(json.dumps(facts, indent=2))
        return
    height, width = events.size
    say(
        f"{len(events):,} simulated events in {duration_text(_DURATION)}, on a sensor "
        f"{height} high and {width} wide: {rate_text(scene_rate)}"
    )
    rows = [(k.name, str(tensors[k].shape), rate_text(rates[k.name])) for k in Representation]
    table(rows, header=("Representation", "Shape", "Built at (best of 5)"))
    say(f"Wrote a picture of each to {out}; {out / 'all.png'} shows all six")


def _simulate(seed: int) -> Events:
    from pyevdtl.sim import MovingShapes, record

    camera = {"threshold": 0.15, "threshold_spread": 0.02, "noise_rate": 0.1, "seed": seed}
    pieces = []
    with progress("Simulating", "events") as advance:
        for piece in record(MovingShapes(seed=seed), _DURATION, **camera):
            pieces.append(piece)
            advance(len(piece))
    return concatenate(pieces).replace(window=(0, _DURATION + 1))
