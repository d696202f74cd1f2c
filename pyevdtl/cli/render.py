"""`pyevdtl render`."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from pyevdtl.cli import options, writers
from pyevdtl.cli.pictures import Representation, picture
from pyevdtl.cli.terminal import duration_text, progress, say
from pyevdtl.events import Events
from pyevdtl.io import Recording
from pyevdtl.io.output import whole_file

# Enough to draw every moving edge, and too few to smear them.
_EVENTS_PER_PIXEL = 0.4
_FEWEST_EVENTS = 2000
_MOST_EVENTS = 1 << 21
_FEWEST_FRAMES = 30
MOST_FRAMES = 10**6
_NAMES = ", ".join(Representation)


def _window(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Window", **limits)


@options.reads_recording
def render(
    recording: Recording,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A .png, .mp4, .mov, .mkv or .avi. By default, NAME.png."),
    ] = None,
    representation: Annotated[
        str, typer.Option("--representation", "-r", metavar="NAME", help=f"{_NAMES}, or all.")
    ] = "histogram",
    bins: Annotated[int | None, typer.Option(min=1, help="The number of time bins.")] = None,
    tau: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The time surface's decay. By default, half the window."),
    ] = None,
    npy: Annotated[Path | None, typer.Option(help="Also save the tensors to this .npy.")] = None,
    fps: Annotated[float, typer.Option(min=1, max=1000, help="A video's frame rate.")] = 30,
    start: Annotated[
        str | None, _window("TIME", "On the recording's clock (12.5s), or from its start (+2s).")
    ] = None,
    end: Annotated[str | None, _window("TIME", "Likewise.")] = None,
    duration: Annotated[str | None, _window("TIME", "Each picture's length, such as 20ms.")] = None,
    count: Annotated[
        int | None, _window("N", "Events per picture, instead of times.", min=1)
    ] = None,
) -> None:
    """Draw a representation of a recording, as a picture or a video."""
    kinds = _kinds(representation)
    path = recording.path.resolve()
    out = out or Path(f"{path.name if path.is_dir() else recording.path.stem}.png")
    moving = out.suffix.lower() in writers.VIDEO_CODECS
    if not moving and out.suffix.lower() != ".png":
        raise ValueError(f"{out}: the output must end in .png, {', '.join(writers.VIDEO_CODECS)}")
    if npy is not None and npy.suffix.lower() != ".npy":
        raise ValueError(f"{npy}: --npy takes a file name that ends in .npy")
    if bins is not None and not any(kind.has_bins for kind in kinds):
        raise ValueError(f"{kinds[0]} has no bins")
    if tau is not None and Representation.time_surface not in kinds:
        raise ValueError("--tau applies to time_surface only")
    if count is not None and (start or end or duration):
        raise ValueError("--count cannot be combined with --start, --end or --duration")
    if start and end and duration and not moving:
        raise ValueError("a picture takes at most two of --start, --end and --duration")
    decay = None if tau is None else options.duration("--tau", tau)
    length = None if duration is None else options.duration("--duration", duration)

    with ExitStack() as files:
        reserve = partial(_reserve, files, recording)
        saved = {} if npy is None else _tensor_paths(npy, kinds)
        target, tensor_targets = reserve(out), {k: reserve(p) for k, p in saved.items()}
        first, last = edges(recording, start, end)

        def build(events: Events) -> dict[Representation, Any]:
            return {kind: kind.build(events, bins, decay) for kind in kinds}

        if moving:
            total, windows = _video_windows(recording, first, last, length, count, fps)
            _write_video(map(build, windows), total, target, tensor_targets, fps)
            outcome = f"{total:,} frames at {fps:g} per second"
        else:
            events = _picture_window(recording, first, last, length, count)
            tensors = build(events)
            picture(tensors).save(target, "PNG")
            for kind, tensor_target in tensor_targets.items():
                with tensor_target.open("wb") as file:
                    np.save(file, tensors[kind])
            since, until = events.window or (0, 0)
            outcome = f"{len(events):,} events in the {duration_text(until - since)} from {since}us"
    say(f"Wrote {out}: {', '.join(kinds)} of {outcome}")
    for tensor_path in saved.values():
        say(f"Wrote {tensor_path}")


def _reserve(files: ExitStack, recording: Recording, path: Path) -> Path:
    return files.enter_context(whole_file(path, protect=recording.events_path))


def _kinds(name: str) -> list[Representation]:
    name = name.lower().replace("-", "_")
    if name == "all":
        return list(Representation)
    if name not in Representation.__members__:
        raise ValueError(f"there is no representation {name!r}; choose {_NAMES}, or all")
    return [Representation(name)]


def _tensor_paths(npy: Path, kinds: list[Representation]) -> dict[Representation, Path]:
    return {kind: npy if len(kinds) == 1 else npy.with_stem(f"{npy.stem}_{kind}") for kind in kinds}


def edges(recording: Recording, start: str | None, end: str | None) -> tuple[Any, Any]:
    """--start and --end on the recording's clock, each None if not given."""
    with progress("Indexing"):
        covered = recording.time_range
    if covered is None:
        raise ValueError(f"{recording.path}: the recording has no events to draw")
    earliest, stop = covered
    first, last = (
        None if text is None else options.microseconds(name, text) + earliest * text.startswith("+")
        for name, text in (("--start", start), ("--end", end))
    )
    if first is not None and last is not None and last <= first:
        raise ValueError(f"--end {end} is not after --start {start}")
    missed = (first is not None and first >= stop) or (last is not None and last <= earliest)
    if missed or any(abs(edge or 0) >= 2**62 for edge in (first, last)):
        raise ValueError(
            f"the window lies outside the recording, which runs from {earliest}us to {stop}us; "
            "a time such as +2s counts from its start"
        )
    return first, last


def _picture_window(
    recording: Recording, first: int | None, last: int | None, length: int | None, count: int | None
) -> Events:
    if first is not None and last is not None:
        return recording.window(first, last)
    if length is None or (first is None and last is None):
        # The middle by count, since a recording often begins and ends at rest.
        wanted = round(math.prod(recording.size) * _EVENTS_PER_PIXEL)
        wanted = count or min(max(wanted, _FEWEST_EVENTS), _MOST_EVENTS)
        middle = max(options.survey(recording).count // wanted - 1, 0) // 2
        with progress("Choosing a window", "events") as recording.progress:
            typical = next(islice(recording.windows(count=wanted), middle, None))
        if length is None and first is None and last is None:
            return typical
        since, until = typical.window or (0, 0)
        length = length or until - since
        first = since if first is None and last is None else first
    first = (last or 0) - length if first is None else first
    return recording.window(first, first + length)


def _video_windows(
    recording: Recording,
    first: int | None,
    last: int | None,
    length: int | None,
    count: int | None,
    fps: float,
) -> tuple[int, Iterator[Events]]:
    if count is not None:
        total, windows = (
            -(-options.survey(recording).count // count),
            recording.windows(count=count),
        )
    else:
        earliest, stop = recording.time_range or (0, 0)
        first, last = earliest if first is None else first, stop if last is None else last
        # Real time, or slow motion where that would be over in a moment.
        length = length or min(round(1e6 / fps), -(-(last - first) // _FEWEST_FRAMES))
        total = -(-(last - first) // length)
        windows = recording.windows(duration=length, start=first, end=last)
    if total > MOST_FRAMES:
        raise ValueError(
            f"the video would have {total:,} frames, over the limit of {MOST_FRAMES:,}; "
            "use longer windows, or --start and --end"
        )
    return total, windows


def _write_video(
    frames: Iterable[dict[Representation, Any]],
    total: int,
    target: Path,
    tensor_targets: dict[Representation, Path],
    fps: float,
) -> None:
    with ExitStack() as outputs, progress("Rendering", "frames", total) as advance:
        add_picture = outputs.enter_context(writers.video(target, fps))
        stacks: dict[Representation, Callable[[Any], None]] = {
            kind: outputs.enter_context(writers.tensor_stack(path))
            for kind, path in tensor_targets.items()
        }
        for tensors in frames:
            add_picture(picture(tensors))
            for kind, add_tensor in stacks.items():
                add_tensor(tensors[kind])
            advance(1)
