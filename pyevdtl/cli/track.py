"""`pyevdtl track`."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from pyevdtl.cli import options
from pyevdtl.cli import tracking_options as shared
from pyevdtl.cli.terminal import duration_text, print_json, progress, say
from pyevdtl.cli.writers import VIDEO_CODECS
from pyevdtl.io import Recording
from pyevdtl.io.tracks import read_points, writing_tracks


@options.reads_clip
def track(
    recording: Recording | Path,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A track file, or rows of x y.")
    ] = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="A .csv gets the confidence.")] = Path(
        "tracks.txt"
    ),
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the tracks.")] = None,
    weights: shared.WeightsFile = None,
    corners: Annotated[int, typer.Option(min=1, help="The most to detect.")] = 30,
    frame: Annotated[int | None, typer.Option(min=0, help="Start from this frame.")] = None,
    duration: Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this.")] = None,
    period: shared.Period = None,
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="End no track that is lost or leaves the image.")
    ] = False,
    redetect: Annotated[
        bool, typer.Option("--redetect", help="Replace ended tracks with corners of later frames.")
    ] = False,
    events_only: Annotated[
        bool, typer.Option("--events-only", help="Use no frame, as with a camera that has none.")
    ] = False,
    coordinates: Annotated[
        Literal["raw", "undistorted", "normalized"], typer.Option(help="Of the output.")
    ] = "raw",
    calib: shared.Calib = None,
    camera: shared.CameraName = None,
    model: shared.Lens = None,
    mirror_frames: shared.Mirror = False,
    device: shared.Device = "cpu",
    dtype: shared.Precision = "float32",
    as_json: options.Json = False,
) -> None:
    """Follow corners, or given points, through a recording."""
    if video is not None and video.suffix.lower() not in VIDEO_CODECS:
        raise ValueError(f"{video}: a video must end in {', '.join(VIDEO_CODECS)}")
    if video is not None and video.resolve() == out.resolve():
        raise ValueError("--out and --video name the same file")
    settings = shared.run_settings(period, device, dtype)
    from pyevdtl.cli.track_video import drawing
    from pyevdtl.tracker.clip import Clip
    from pyevdtl.tracker.running import Run

    clip = Clip(recording, shared.calibration(calib, camera, model), None, mirror_frames)
    starts = None if points is None else read_points(points)
    if frame is not None and events_only:
        raise ValueError("give --frame or --events-only, not both")
    if frame is not None and starts is not None and starts.time is not None:
        raise ValueError("the points' time picks the frame; leave out --frame")
    run = Run(
        clip,
        starts,
        frame,
        use_frames=not events_only,
        redetect=redetect,
        duration=None if duration is None else options.duration("--duration", duration),
        undistort=calib is not None or coordinates != "raw" or clip.is_eds,
        network=weights,
        corners=corners,
        coordinates=coordinates,
        keep_all=keep_all,
        **settings,
    )
    inputs = [*clip.inputs, *filter(None, (points, calib, weights))]
    ids, steps, began = set(), -1, time.perf_counter()
    with ExitStack() as stack:
        writer = stack.enter_context(writing_tracks(out, inputs))
        draw = stack.enter_context(drawing(video, run, inputs)) if video else None
        advance = stack.enter_context(progress("Tracking", "steps", run.steps + 1))
        for step in run:
            writer.add(*step)
            if draw:
                draw(step)
            ids.update(step.ids.tolist())
            steps += 1
            advance(1)
        if not ids:
            raise ValueError(f"{clip.path}: the events show no corners; try a shorter --period")
    seconds, alive = time.perf_counter() - began, len(run.tracker.current.ids)
    if as_json:
        facts = {"tracks": len(ids), "alive": alive, "steps": steps, "start": run.start}
        print_json(facts | {"period": run.period, "seconds_taken": seconds})
        return
    say(
        f"Followed {len(ids)} tracks for {duration_text(steps * run.period)} in {seconds:.1f} s; "
        f"{alive} reach the end. Wrote {out}" + (f" and {video}" if video else "")
    )
