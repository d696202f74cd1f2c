"""`pyevdtl dtl train` and `ablate`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from pyevdtl.cli.dtl_scores import number_text, report
from pyevdtl.cli.options import Json
from pyevdtl.cli.terminal import print_json, progress, say, table
from pyevdtl.cli.training_options import Configs, Out, Overrides
from pyevdtl.io.output import whole_file

Data = Annotated[Path | None, typer.Option(help="A data set, a recording, or a folder of them.")]
TeacherName = Annotated[
    str | None,
    typer.Option("--teacher", help="A frame model's weights, or a hub model's name or folder."),
]

_SHOWN = ("miou", "accuracy", "abs_rel", "rmse_log", "si_log", "delta1", "delta2", "delta3")


def train(
    overrides: Overrides = None,
    data: Data = None,
    out: Out = None,
    configs: Configs = None,
    teacher: TeacherName = None,
    weights: Annotated[Path | None, typer.Option(help="A model to start from.")] = None,
    as_json: Json = False,
) -> None:
    """Train segmentation or depth from events, and first a teacher if none is given."""
    from pyevdtl.dtl import runs
    from pyevdtl.training.run import WEIGHTS

    config = _settings(
        configs or [], overrides, data=data, out=out, teacher=teacher, weights=weights
    )
    folder, parts = Path(config.out), runs.checked_data(config)
    _, scores = runs.train(config, parts, runs.teacher_for(config, folder / runs.TEACHER))
    if scores is None:
        return
    if as_json:
        return print_json(scores | {"weights": str(folder / WEIGHTS)})
    report({"": scores})
    say(f"Wrote {folder / WEIGHTS}" + f" and {folder / runs.PICTURE}" * bool(parts.held_out))


def ablate(
    overrides: Overrides = None,
    data: Data = None,
    out: Out = None,
    configs: Configs = None,
    teacher: TeacherName = None,
    rows: Annotated[
        str | None, typer.Option(help="Presets or files, with commas; else the paper's five.")
    ] = None,
    seeds: Annotated[str, typer.Option(help="With commas.")] = "1,2,3",
    as_json: Json = False,
) -> None:
    """Train each variant for equal steps and several seeds, and compare them."""
    from pyevdtl.dtl import ablation

    if not re.fullmatch(r"\d{1,9}(, *\d{1,9})*", seeds):
        raise ValueError(f"--seeds takes numbers such as 1,2,3; got {seeds!r}")
    sources = [row.strip() for row in rows.split(",")] if rows else ablation.ROWS
    variants = {
        Path(row).stem: _settings(
            [*(configs or []), row], overrides, data=data, out=out, teacher=teacher
        )
        for row in sources
    }
    if len(variants) < len(sources):
        raise ValueError("two rows have one name")
    folder = Path(next(iter(variants.values())).out)
    results = list(ablation.measure(variants, sorted(set(map(int, seeds.split(",")))), folder))
    if all(name == ablation.PRIOR for name, _ in results):  # as in all but the first process
        return
    summary = ablation.summary(results)
    with whole_file(folder / "ablation.json") as temporary:
        temporary.write_text(json.dumps(summary, indent=2) + "\n")
    if as_json:
        return print_json(summary)
    shown = [score for score in _SHOWN if any(score in row for row in summary.values())]
    lines = [
        (
            name,
            *(" ± ".join(number_text(s, float(v)) for v in row.get(s, {}).values()) for s in shown),
        )
        for name, row in summary.items()
    ]
    table(lines, ("", *shown))
    say(f"Wrote {folder / 'ablation.json'}")


def _settings(sources: list[str], overrides: list[str] | None, **paths: Any) -> Any:
    """Also simulates the scenes of a run without data."""
    from pyevdtl.dtl import runs, simulated
    from pyevdtl.dtl.config import PRESETS, DtlConfig
    from pyevdtl.training.config import read_config

    config = read_config(DtlConfig, sources, PRESETS, overrides or (), **paths)
    if config.data is None:
        work = simulated.jobs(Path(config.out) / runs.SCENES, config.simulate)
        with progress("Simulating", "scenes", len(work)) as advance:
            simulated.run(work, advance)
    return runs.with_scenes(config)
