"""Arguments that the tracking commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pyevdtl._optional import require_extras
from pyevdtl.cli import options
from pyevdtl.geometry.calibration import Calibration

if TYPE_CHECKING:
    from pyevdtl.tracker.clip import Clip


def _camera(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Camera")


Sequence = Annotated[Path, typer.Argument(metavar="RECORDING", help="With frames and poses.")]
Calib = Annotated[Path | None, _camera("--calib", "calib.txt, or a Kalibr or OpenCV file.", "FILE")]
CameraName = Annotated[str | None, _camera("--camera", "Which of the file's cameras.", "NAME")]
Lens = Annotated[
    Literal["radtan", "fisheye"] | None, _camera("--model", "The lens, if the file does not say.")
]
PoseFile = Annotated[Path | None, _camera("--poses", "Rows of t px py pz qx qy qz qw.", "FILE")]
Mirror = Annotated[bool, _camera("--mirror-frames", "Flip the frames left to right.")]
FrameRange = Annotated[
    str | None, typer.Option("--frames", metavar="FIRST:LAST", help="Indices, both included.")
]
WeightsFile = Annotated[
    Path | None,
    typer.Option("--weights", metavar="FILE", help="Ours or the authors'; else the shipped model."),
]
Period = Annotated[
    str | None, typer.Option("--period", metavar="TIME", help="Of a step: 10ms, or 5ms on EDS.")
]
Device = Annotated[str, typer.Option("--device", help="cpu, cuda or cuda:N.")]
Precision = Annotated[
    Literal["float32", "bfloat16", "float16"], typer.Option("--dtype", help="Of the convolutions.")
]


def calibration(path: Path | None, camera: str | None, model: str | None) -> Calibration | None:
    if path is None and (camera or model):
        raise ValueError("--camera and --model describe the file of --calib, which is not given")
    return None if path is None else Calibration.read(path, camera, model)


def open_clip(
    path: Path, lens: Calibration | None, poses: Path | None = None, mirror: bool = False
) -> "Clip":
    require_extras("cli")
    from pyevdtl.tracker.clip import Clip

    return Clip(path, lens, poses, mirror)


def frame_range(text: str | None) -> range | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})\s*[:-]\s*(\d{1,9})", text.strip())):
        raise ValueError(f"--frames takes the first and last index, such as 8:88; got {text!r}")
    return range(int(match[1]), int(match[2]) + 1)


def run_settings(period: str | None, device: str, dtype: str) -> dict[str, Any]:
    """Keyword arguments of `Run`."""
    require_extras("cli", "tracker")
    import torch

    length = None if period is None else options.duration("--period", period)
    return {"period": length, "device": device, "dtype": getattr(torch, dtype)}
