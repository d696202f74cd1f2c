"""The list of commands."""

from typing import Annotated

import typer

from pyevdtl import __version__
from pyevdtl.cli.convert import convert
from pyevdtl.cli.demo import demo
from pyevdtl.cli.info import info
from pyevdtl.cli.render import render

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, info, render, convert):
    app.command()(command)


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
    """Event-camera recordings to tensors and pictures."""
