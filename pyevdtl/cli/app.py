"""The list of commands."""

from typing import Annotated

import typer

from pyevdtl import __version__
from pyevdtl.cli import (
    dtl_predict,
    dtl_training,
    dtl_use,
    tracker_data,
    tracker_scores,
    tracker_training,
)
from pyevdtl.cli.convert import convert
from pyevdtl.cli.demo import demo
from pyevdtl.cli.info import info
from pyevdtl.cli.render import render
from pyevdtl.cli.simulate import simulate
from pyevdtl.cli.track import track

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, info, render, convert, simulate, track):
    app.command()(command)

tracker = typer.Typer(help="Train and score the feature tracker, and prepare its data.")
app.add_typer(tracker, name="tracker")
for command in (
    tracker_training.train,
    tracker_training.finetune,
    tracker_data.prepare,
    tracker_data.truth,
    tracker_scores.score,
    tracker_scores.evaluate,
    tracker_scores.robustness,
):
    tracker.command()(command)

colmap = typer.Typer(help="Exchange poses with COLMAP.")
tracker.add_typer(colmap, name="colmap")
colmap.command("export")(tracker_data.export_model)
colmap.command("import")(tracker_data.import_model)
colmap.command("refine")(tracker_data.refine)

dtl = typer.Typer(help="Segmentation and depth from events.")
app.add_typer(dtl, name="dtl")
dtl.command()(dtl_training.train)
dtl.command("eval")(dtl_use.evaluate)
for command in (dtl_predict.predict, dtl_training.ablate, dtl_use.label, dtl_use.export):
    dtl.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pyevdtl {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Event-camera recordings to tensors, pictures, tracks, classes and depth."""
