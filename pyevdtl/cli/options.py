"""Arguments that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from pyevdtl.cli.terminal import progress
from pyevdtl.io import Recording, Summary
from pyevdtl.io.clips import has_stored_surfaces

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]

_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1}


def _reading(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading")


def _open(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A recording, or a folder with an events file.")
    ],
    size: Annotated[
        str | None, _reading("--size", "HxW", "The sensor's height and width: 480x640.")
    ] = None,
    order: Annotated[
        str | None, _reading("--order", "ORDER", "The order of four unnamed columns: txyp.")
    ] = None,
    time_unit: Annotated[
        str | None, _reading("--time-unit", "UNIT", "The times' unit: s, ms, us or ns.")
    ] = None,
    columns: Annotated[
        str | None, _reading("--columns", "MAP", "Column names or positions: x=u,y=v,t=0,p=sign.")
    ] = None,
    stream: Annotated[
        str | None,
        _reading("--stream", "NAME", "The camera, group or array, if there are several."),
    ] = None,
    drop_outside: Annotated[
        bool, _reading("--drop-outside", None, "Leave out events outside the sensor.")
    ] = False,
) -> Recording:
    return Recording(
        file,
        None if size is None else size_of(size),
        order=order,
        time_unit=time_unit,
        columns=None if columns is None else _columns(columns),
        stream=stream,
        drop_outside=drop_outside,
    )


def reads_clip(command: Callable[..., None]) -> Callable[..., None]:
    """Like `reads_recording`; but a clip of the tracker's authors, without events, is a path."""
    return reads_recording(command, as_path=has_stored_surfaces)


def reads_recording(
    command: Callable[..., None], as_path: Callable[[Path], bool] = lambda _: False
) -> Callable[..., None]:
    """Replace a command's first parameter, a `Recording`, by FILE and the reading options."""
    file, *reading = inspect.signature(_open).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**values: Any) -> None:
        given = {parameter.name: values.pop(parameter.name) for parameter in (file, *reading)}
        with nullcontext(given["file"]) if as_path(given["file"]) else _open(**given) as recording:
            command(recording, **values)

    parameters = [file, *own, *reading]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def survey(recording: Recording) -> Summary:
    with progress("Reading", "events") as recording.progress:
        summary = recording.summary()
    recording.progress = None
    return summary


def size_of(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)\s*[x, ]\s*(\d+)", text.strip().lower())):
        raise ValueError(f"--size takes the height and width, such as 480x640; got {text!r}")
    return int(match[1]), int(match[2])


def _columns(text: str) -> dict[str, str | int]:
    pairs = [[side.strip() for side in pair.partition("=")] for pair in text.split(",")]
    if sorted(key for key, _, name in pairs if name) != sorted("xytp"):
        raise ValueError(f"--columns takes the form x=NAME,y=NAME,t=NAME,p=NAME; got {text!r}")
    return {key: int(name) if name.isdecimal() else name for key, _, name in pairs}


def microseconds(option: str, text: str) -> int:
    """Read a time such as 1.5s. The unit is required, since 1000 could mean any of them."""
    if not (match := re.fullmatch(r"([+-]?(?:\d{1,18}(?:\.\d*)?|\.\d+)) ?(s|ms|us)", text.strip())):
        raise ValueError(f"{option} takes a number and a unit, such as 1.5s or 20ms; got {text!r}")
    return round(Decimal(match[1]) * _MICROSECONDS[match[2]])


def duration(option: str, text: str) -> int:
    if not 0 < (length := microseconds(option, text)) < 2**62:
        raise ValueError(f"{option} must be from 1us to about 100,000 years; got {text!r}")
    return length
