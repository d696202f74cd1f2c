"""`pyevdtl tracker prepare`, `truth` and `colmap`."""

from pathlib import Path
from typing import Annotated

import typer

from pyevdtl._optional import require_extras
from pyevdtl.cli import tracking_options as shared
from pyevdtl.cli.terminal import progress, say
from pyevdtl.io.tracks import write_tracks

PoseOut = Annotated[Path, typer.Argument(metavar="OUT", help="The pose file to write.")]


def prepare(
    raw: Annotated[Path, typer.Argument(metavar="RAW", help="A sequence, or a folder of them.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The clip, or a folder of them.")],
    frames: shared.FrameRange = None,
    test_clips: Annotated[
        bool, typer.Option("--test-clips", help="Cut the paper's clips, under their names.")
    ] = False,
    calib: shared.Calib = None,
    camera: shared.CameraName = None,
    model: shared.Lens = None,
    poses: shared.PoseFile = None,
    mirror_frames: shared.Mirror = False,
) -> None:
    """Undistort and index raw EC, EDS or Multiflow sequences, or your own."""
    require_extras("cli")
    from pyevdtl.tracker import preparing
    from pyevdtl.tracker.clip import find_clips

    if frames is not None and test_clips:
        raise ValueError("give --frames or --test-clips, not both")
    if out.resolve().is_relative_to(raw.resolve()):
        raise ValueError(f"{out} is inside the input, which is never changed")
    lens, paths, lines = shared.calibration(calib, camera, model), find_clips(raw), []
    with progress("Preparing", "sequences", len(paths)) as advance:
        for path in paths:
            clip = shared.open_clip(path, lens, poses, mirror_frames)
            target, indices = out / path.relative_to(raw), shared.frame_range(frames)
            if test_clips and (test := preparing.test_clip_of(clip)):
                target, indices = out / test[0], test[1]
            if indices is not None or not test_clips:
                written, skipped = preparing.prepare(clip, target, indices)
                lines.append(
                    f"{target}: {written} frames; {skipped} outside the poses were skipped"
                )
            advance(1)
    if not lines:
        raise ValueError(f"{raw} has none of {', '.join(preparing.TEST_CLIPS)}")
    for line in lines:
        say(line)


def truth(
    recording: shared.Sequence,
    out: Annotated[Path, typer.Option("--out", "-o")] = Path("tracks.gt.txt"),
    frames: shared.FrameRange = None,
    corners: Annotated[int, typer.Option(min=1, max=10_000, help="The most to detect.")] = 30,
    tolerance: Annotated[
        float, typer.Option(min=0, help="The largest reprojection error, in pixels.")
    ] = 1.5,
    calib: shared.Calib = None,
    camera: shared.CameraName = None,
    model: shared.Lens = None,
    poses: shared.PoseFile = None,
    mirror_frames: shared.Mirror = False,
) -> None:
    """Make reference tracks for a static scene, from its frames and poses."""
    lens = shared.calibration(calib, camera, model)
    clip = shared.open_clip(recording, lens, poses, mirror_frames)
    from pyevdtl.tracker.truth import reference_tracks

    with progress("Following corners", "frames") as advance:
        tracks = reference_tracks(clip, shared.frame_range(frames), corners, tolerance, advance)
    write_tracks(out, tracks, protect=[*clip.inputs, *filter(None, [calib])])
    rows = sum(len(track.seconds) for track in tracks.values())
    say(f"Wrote {out}: {len(tracks)} tracks of {rows / len(tracks):.0f} frames on average")


def export_model(
    recording: shared.Sequence,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The model's folder.")],
    calib: shared.Calib = None,
    camera: shared.CameraName = None,
    model: shared.Lens = None,
    poses: shared.PoseFile = None,
) -> None:
    """Write the poses and undistorted frames as a COLMAP text model."""
    clip = shared.open_clip(recording, shared.calibration(calib, camera, model), poses)
    from pyevdtl.tracker import colmap

    count = colmap.export_model(clip, out)
    say(f"Wrote {out}: {count} frames; {len(clip.frames) - count} outside the poses were skipped")


def import_model(
    recording: shared.Sequence,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A COLMAP text model.")],
    out: PoseOut,
) -> None:
    """Write a COLMAP model's poses at their frames' times."""
    clip = shared.open_clip(recording, None)
    from pyevdtl.io.poses import write_poses
    from pyevdtl.tracker import colmap

    found = colmap.import_model(clip, model)
    write_poses(out, found, protect=[*clip.inputs, model, *model.glob("[cip]*.txt")])
    say(f"Wrote {out}: {len(found.times)} poses")


def refine(
    recording: shared.Sequence,
    out: PoseOut,
    calib: shared.Calib = None,
    camera: shared.CameraName = None,
    model: shared.Lens = None,
    poses: shared.PoseFile = None,
) -> None:
    """Refine the poses by bundle adjustment, with pycolmap."""
    clip = shared.open_clip(recording, shared.calibration(calib, camera, model), poses)
    from pyevdtl.io.poses import write_poses
    from pyevdtl.tracker import colmap

    with progress("Matching and adjusting"):
        refined = colmap.refine_poses(clip)
    write_poses(out, refined, protect=[*clip.inputs, *filter(None, [calib])])
    say(f"Wrote {out}: {len(refined.times)} poses")
