"""`pyevdtl dtl predict`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from pyevdtl.cli import options, writers
from pyevdtl.cli.dtl_use import Device
from pyevdtl.cli.render import MOST_FRAMES, edges
from pyevdtl.cli.terminal import progress, say
from pyevdtl.cli.tracking_options import Precision
from pyevdtl.drawing import sheet
from pyevdtl.io import Recording
from pyevdtl.io.output import whole_file


@options.reads_recording
def predict(
    recording: Recording,
    weights: Annotated[Path, typer.Option(metavar="FILE", help="Ours or the authors'.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="A .png of one window, or a video of them all.")
    ] = Path("prediction.png"),
    npy: Annotated[Path | None, typer.Option(help="Also save the labels or metres.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="As for render.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="As for render.")] = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of a window; by default as in training.")
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Events in a window, instead.")] = None,
    device: Device = "auto",
    dtype: Precision = "float32",
) -> None:
    """Draw a recording's classes or depth, beside its events and the translated image."""
    import torch

    from pyevdtl import dtl
    from pyevdtl._devices import usable_device
    from pyevdtl.dtl.data import Span
    from pyevdtl.dtl.data.streams import Stream

    moving = out.suffix.lower() in writers.VIDEO_CODECS
    if not moving and out.suffix.lower() != ".png":
        raise ValueError(f"{out}: the output must end in .png, {', '.join(writers.VIDEO_CODECS)}")
    if npy is not None and npy.suffix.lower() != ".npy":
        raise ValueError(f"{npy}: --npy takes a file name that ends in .npy")
    model = dtl.load(weights, translator=True).to(usable_device(device))
    model, span = model.for_inference(getattr(torch, dtype)), Span.of(model.design)
    if npy is not None and not model.design.predicts:
        raise ValueError(f"{weights} was trained only to translate, so --npy has nothing to save")
    if duration or count:
        span = Span(options.duration("--duration", duration) if duration else span.duration, count)
    first, last = edges(recording, start, end)
    stream = Stream(recording)
    since, until = stream.start if first is None else first, stream.end if last is None else last
    ends = range(min(since + span.duration, until), until + 1, span.duration)
    if not moving:
        ends = (
            ends[:1]
            if first is not None
            else range(until, until + 1)
            if last
            else ends[len(ends) // 2 :][:1]
        )
    if len(ends) > MOST_FRAMES:
        raise ValueError(f"that would be {len(ends):,} windows, over the limit of {MOST_FRAMES:,}")

    with ExitStack() as files:
        inputs = recording.events_path, weights
        target = files.enter_context(whole_file(out, protect=inputs))
        saved = None if npy is None else files.enter_context(whole_file(npy, protect=inputs))
        if moving:
            fps = float(np.clip(1e6 / span.duration, 1, 120))
            add_picture = files.enter_context(writers.video(target, fps))
            add_result = saved and files.enter_context(writers.tensor_stack(saved))
        else:
            add_picture, add_result = (
                lambda image: image.save(target),
                saved and (lambda r: np.save(saved, r)),
            )
        advance = files.enter_context(progress("Predicting", "windows", len(ends)))
        for time in ends:
            picture, result = _predicted(model, stream.before(time, span))
            add_picture(picture)
            if add_result:
                add_result(result)
            advance(1)
    for path in filter(None, (out, npy)):
        say(f"Wrote {path}: {len(ends):,} window{'s' * (len(ends) > 1)}")


def _predicted(model: Any, events: Any) -> tuple[Any, Any]:
    from pyevdtl.dtl.batches import Batch
    from pyevdtl.dtl.pictures import tiles
    from pyevdtl.events import collate

    batch = Batch(collate([events]).to("cpu"), None, None, None)
    predicted, image = model.infer(model.encode(batch.events), translate=True)
    row = tiles(model.design, batch, 0, predicted, None, image, overlay=True)
    result = predicted[0].cpu().numpy()
    return sheet(row, len(row), width=400), result if model.design.is_depth else result.astype(
        np.uint8
    )
