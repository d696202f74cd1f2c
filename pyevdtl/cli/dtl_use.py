"""`pyevdtl dtl eval`, `label` and `export`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pyevdtl.cli import options
from pyevdtl.cli.dtl_scores import report
from pyevdtl.cli.dtl_training import TeacherName
from pyevdtl.cli.terminal import duration_text, print_json, progress, say
from pyevdtl.io.output import whole_file

Weights = Annotated[Path, typer.Argument(metavar="WEIGHTS", help="Ours or the authors'.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A data set, or recordings.")]
Device = Annotated[
    str, typer.Option(help="cpu, cuda or cuda:N; by default the GPU if there is one.")
]
Zoom = Annotated[float, typer.Option(min=0.1, max=16, help="Enlarge frames for the teacher.")]
TimeUnit = Annotated[
    str | None, typer.Option(metavar="UNIT", help="Of the events: s, ms, us or ns.")
]

_WINDOWS = (10_000, 50_000, 250_000)


def evaluate(
    weights: Weights,
    data: Data,
    windows: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Times or event counts; for classes, 10ms,50ms,250ms."),
    ] = None,
    split: Annotated[
        Literal["train", "test", "all"] | None,
        typer.Option(help="By default the test part, if the data names one; else all."),
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="TEXT", help="Sequences whose names hold this.")
    ] = "",
    labels: Annotated[Path | None, typer.Option(help="A folder from `dtl label`.")] = None,
    teacher: TeacherName = None,
    teacher_zoom: Zoom = 1.0,
    time_unit: TimeUnit = None,
    device: Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Score a model against labels or depth, or against a teacher."""
    from pyevdtl import dtl
    from pyevdtl._devices import usable_device
    from pyevdtl.dtl import evaluation
    from pyevdtl.dtl.data import open_data, usable

    model = dtl.load(weights, translator=True).to(place := usable_device(device))
    judge = None if teacher is None else dtl.load_teacher(teacher, model.design, teacher_zoom)
    train, test, named = open_data(data, model.design, labels, time_unit)
    items = {"train": train, "test": test, "all": train + test}[
        split or ("test" if named else "all")
    ]
    items = [item for item in items if only in item.sequence]
    spans = _spans(windows, model.design, items)
    # A model that translates has a score of that, even without a truth.
    targets = judge is None and (model.translator is None or any(item.target for item in items))
    targets &= model.design.predicts
    history = max(span.duration for span in spans.values())
    items = usable(items, model.design, not targets, targets, history)
    model, judge = model.for_inference(), judge and judge.to(place)
    with progress("Scoring", "samples", len(items) * len(spans)) as advance:
        results = {
            name: {"samples": len(items)} | evaluation.evaluate(model, items, span, judge, advance)
            for name, span in spans.items()
        }
    print_json(results) if as_json else report(results)


def _spans(text: str | None, design: Any, items: list[Any]) -> dict[str, Any]:
    from pyevdtl.dtl.data import Span

    if design.takes_frames or not all(item.events for item in items):
        if text is not None:
            raise ValueError("--windows needs raw events, and a model that takes them")
        return {"frames" if design.takes_frames else "stored": Span.of(design)}
    if text is not None:
        spans = [
            Span(design.duration, int(part))
            if part.isdecimal() and int(part)
            else Span(options.duration("--windows", part))
            for part in map(str.strip, text.split(","))
        ]
    elif design.is_depth or design.count:
        spans = [Span.of(design)]
    else:
        longest = max((item.history for item in items), default=0)
        spans = [Span(d) for d in sorted({design.duration, *(d for d in _WINDOWS if d <= longest)})]
    return {f"{s.events} events" if s.events else duration_text(s.duration): s for s in spans}


def label(
    data: Data,
    out: Annotated[Path, typer.Option("--out", "-o", help="A new folder.")],
    teacher: TeacherName = None,
    classes: Annotated[
        Literal["ddd17", "dsec", "cityscapes"], typer.Option(help="What a hub model's become.")
    ] = "ddd17",
    teacher_zoom: Zoom = 1.0,
    time_unit: TimeUnit = None,
    device: Device = "auto",
) -> None:
    """Write a teacher's prediction for each frame, to train or score on."""
    from pyevdtl import dtl
    from pyevdtl._devices import usable_device
    from pyevdtl.dtl.data import open_data, usable
    from pyevdtl.dtl.labelling import write_labels
    from pyevdtl.dtl.teacher import DEFAULT_TEACHER

    source, design = teacher or DEFAULT_TEACHER, dtl.Design(classes=classes, encoding="frame")
    design = dtl.load(source).design if Path(source).is_file() else design
    design.check()
    train, test, _ = open_data(data, dtl.Design(classes=design.classes), None, time_unit)
    items = usable(train + test, design, frames=True, targets=False)
    network = dtl.load_teacher(source, design, teacher_zoom).to(usable_device(device))
    with progress("Labelling", "frames", len(items)) as advance:
        write_labels(network, design, items, out, advance)
    say(f"Wrote {len(items):,} model-labelled frames to {out}")


def export(
    weights: Weights,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .safetensors or .onnx.")],
    size: Annotated[
        str | None, typer.Option(metavar="HxW", help="ONNX's input: the model's own, or 200x346.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write the inference network alone, and check it against torch."""
    from pyevdtl import dtl
    from pyevdtl.dtl.export import export as write
    from pyevdtl.events.checks import sensor_size

    if out.suffix.lower() not in (".safetensors", ".onnx"):
        raise ValueError(f"{out}: the output must end in .safetensors or .onnx")
    model = dtl.load(weights)
    shape = sensor_size(options.size_of(size) if size else model.design.resize or (200, 346))
    with whole_file(out, protect=weights) as temporary:
        difference = write(model, temporary, shape)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    if as_json:
        return print_json({"parameters": parameters, "largest_difference": difference})
    say(f"Wrote {out}: {parameters:,} parameters, within {difference:.1g} of torch")
