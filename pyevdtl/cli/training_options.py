"""Arguments that the training commands share."""

from pathlib import Path
from typing import Annotated

import typer

Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as steps=500.")
]
Out = Annotated[Path | None, typer.Option("--out", "-o", help="The run; resumed if it exists.")]
Configs = Annotated[
    list[str] | None,
    typer.Option("--config", help="A preset's name, or a YAML file. Later ones override earlier."),
]
