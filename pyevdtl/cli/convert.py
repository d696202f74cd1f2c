"""`pyevdtl convert`."""

from pathlib import Path
from typing import Annotated

import typer

from pyevdtl import io
from pyevdtl.cli.options import reads_recording
from pyevdtl.cli.terminal import progress, say


@reads_recording
def convert(
    recording: io.Recording,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="Ends in .h5, .hdf5 or .npz.")],
    compress: Annotated[bool, typer.Option(help="Compress HDF5: smaller, but slower.")] = True,
) -> None:
    """Write a recording as indexed HDF5 or npz, with its frames, IMU and triggers."""
    with progress("Checking, then writing", "events") as recording.progress:
        io.convert(recording, out, compress=compress)
    say(
        f"Wrote {out}: {recording.summary().count:,} events, {len(recording.frames):,} frames, "
        f"{len(recording.imu):,} IMU samples, {len(recording.triggers):,} triggers"
    )
