"""`pyevdtl tracker score`, `evaluate` and `robustness`."""

import csv
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pyevdtl.cli import tracking_options as shared
from pyevdtl.cli.options import Json
from pyevdtl.cli.terminal import print_json, progress, say, table
from pyevdtl.io.output import whole_file
from pyevdtl.io.tracks import read_tracks, write_tracks
from pyevdtl.tracker import scoring
from pyevdtl.tracker.scoring import Score

Protocol = Annotated[
    Literal["strict", "authors"],
    typer.Option(help="The authors' leaves out missing tracks, and forgives those that give up."),
]
Clips = Annotated[Path, typer.Argument(metavar="CLIPS", help="A clip, or a folder of them.")]
Truth = Annotated[
    Path | None,
    typer.Option(help="A folder of CLIP.gt.txt, or one file; else each clip's tracks.gt.txt."),
]

_NOTABLE_SHIFT = 1e-3


def score(
    predicted: Annotated[Path, typer.Argument(help="A track file, or a folder of CLIP.txt.")],
    truth: Annotated[Path, typer.Argument(help="A track file, or a folder of CLIP.gt.txt.")],
    protocol: Protocol = "strict",
    as_json: Json = False,
) -> None:
    """Print Feature Age and Expected Feature Age."""
    pairs, missing = scoring.pair_files(predicted, truth)
    scores = {name: scoring.score(*files, protocol) for name, files in pairs.items()}
    _report(scores, missing, protocol, as_json)


def evaluate(
    clips: Clips,
    truth: Truth = None,
    weights: shared.WeightsFile = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Keep the tracks here.")] = None,
    protocol: Protocol = "strict",
    period: shared.Period = None,
    device: shared.Device = "cpu",
    dtype: shared.Precision = "float32",
    as_json: Json = False,
) -> None:
    """Track each clip from its true starting points, and score it."""
    settings = shared.run_settings(period, device, dtype)
    from pyevdtl.tracker.running import against, collect
    from pyevdtl.tracker.storage import load

    pairs, scores = _with_truth(clips, truth), {}
    network = load(weights).for_inference(settings["dtype"])
    with progress("Tracking", "clips", len(pairs)) as advance:
        for clip, true in pairs:
            tracks = collect(against(clip, true, network=network, **settings))
            scores[clip.name] = scoring.score(tracks, true, protocol)
            if out is not None:
                out.mkdir(parents=True, exist_ok=True)
                write_tracks(out / f"{clip.name}.txt", tracks, [*clip.inputs, truth or clips])
            advance(1)
    _report(scores, [], protocol, as_json)


def robustness(
    clips: Clips,
    truth: Truth = None,
    weights: shared.WeightsFile = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="For the table and plot.")] = Path(
        "robustness"
    ),
    levels: Annotated[str, typer.Option(help="Shares of noise, from 0 to 1.")] = "0.01,0.05,0.1",
    slopes: Annotated[str, typer.Option(help="Activations to swap in; 0 is ReLU.")] = "0,0.15",
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs at each level.")] = 3,
    period: shared.Period = None,
    device: shared.Device = "cpu",
    dtype: shared.Precision = "float32",
    as_json: Json = False,
) -> None:
    """Score under noise and swapped activations, beside a control; write a table and a plot."""
    settings = shared.run_settings(period, device, dtype)
    from pyevdtl.tracker import robustness as experiment

    pairs = _with_truth(clips, truth)
    has_events = all(clip.recording is not None for clip, _ in pairs)
    wanted = experiment.conditions(
        _numbers("--levels", levels), _numbers("--slopes", slopes), has_events
    )
    runs = len(pairs) * sum(len(experiment.seeds_for(condition, seeds)) for condition in wanted)
    out.mkdir(parents=True, exist_ok=True)
    with progress("Tracking", "runs", runs) as advance:
        results = list(experiment.measure(pairs, weights, wanted, seeds, advance, **settings))
    with whole_file(out / "robustness.csv") as sheet, whole_file(out / "robustness.png") as picture:
        with sheet.open("w", newline="") as file:
            csv.writer(file).writerows([experiment.Result._fields, *results])
        experiment.plot(results, picture)
    if as_json:
        print_json({"results": [result._asdict() for result in results]})
        return
    rows = [
        (kind, f"{level:g}", *(f"{value:.3f}" for value in figures), f"{kept:.1%}")
        for kind, level, *figures, kept in results
    ]
    table(rows, ("Condition", "Level", "Feature Age", "Expected", "Deviation", "Kept"))
    say(f"Wrote {out / 'robustness.csv'} and {out / 'robustness.png'}")


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"{option} takes numbers such as 0.01,0.1; got {text!r}") from None


def _with_truth(root: Path, truth: Path | None) -> list[tuple[Any, Any]]:
    from pyevdtl.tracker.clip import Clip, find_clips

    clips = [Clip(path) for path in find_clips(root)]
    if len({clip.name for clip in clips}) < len(clips):
        raise ValueError(f"{root} has two clips of one name")
    if truth is None:
        return [(clip, clip.truth) for clip in clips]
    if not truth.is_dir():
        if len(clips) > 1:
            raise ValueError(f"{len(clips)} clips need a folder as --truth, not {truth}")
        return [(clips[0], read_tracks(truth))]
    files = scoring.truth_files(truth)
    for clip in clips:
        if clip.name not in files:
            raise ValueError(f"{truth} has no {clip.name}.gt.txt")
    return [(clip, read_tracks(files[clip.name])) for clip in clips]


def _report(scores: dict[str, Score], missing: list[str], protocol: str, as_json: bool) -> None:
    mean = Score.mean(scores.values())
    if as_json:
        clips = {name: each._asdict() for name, each in scores.items()}
        facts = {"protocol": protocol, "clips": clips, "clips_without_predictions": missing}
        print_json(mean._asdict() | facts)
        return
    shown = [*scores.items(), *[("mean", mean)] * (len(scores) > 1)]
    rows = [(name, *(f"{value:.4f}" for value in s[:3]), str(s.tracks)) for name, s in shown]
    table(rows, ("Clip", "Feature Age", "Expected", "Inliers", "Tracks"))
    if missing:
        say(f"Not in the mean, for lack of predictions: {', '.join(missing)}")
    for name, each in scores.items():
        if abs(each.time_shift) > _NOTABLE_SHIFT:
            say(f"{name} was shifted by {each.time_shift:+.6f} s, to start with its truth")
