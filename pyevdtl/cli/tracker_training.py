"""`pyevdtl tracker train` and `finetune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pyevdtl._optional import require_extras
from pyevdtl.cli import tracking_options as shared
from pyevdtl.cli.options import Json
from pyevdtl.cli.terminal import print_json, progress, say, table
from pyevdtl.cli.training_options import Configs, Out, Overrides

Data = Annotated[Path | None, typer.Option(help="A folder of clips.")]

_PRESETS = Path(__file__).parents[1] / "tracker" / "presets"


def train(
    overrides: Overrides = None,
    data: Data = None,
    out: Out = None,
    configs: Configs = None,
    weights: shared.WeightsFile = None,
    as_json: Json = False,
) -> None:
    """Train on known tracks: simulated scenes, Multiflow or your own."""
    require_extras("cli", "tracker", "train")
    from pyevdtl.tracker.simulated import simulate_missing
    from pyevdtl.tracker.supervised import Supervised, SupervisedConfig
    from pyevdtl.training.config import read_config

    paths = {"data": data, "out": out, "weights": weights}
    settings = read_config(
        SupervisedConfig, configs or (), _PRESETS / "train", overrides or (), **paths
    )
    if settings.data is None:
        with progress("Simulating", "scenes", settings.simulate) as advance:
            simulate_missing(settings.clips, settings.simulate, advance)
    _fit(Supervised(settings), as_json)


def finetune(
    overrides: Overrides = None,
    data: Data = None,
    out: Out = None,
    configs: Configs = None,
    weights: shared.WeightsFile = None,
    as_json: Json = False,
) -> None:
    """Adapt a network to a camera, from recordings of static scenes with poses."""
    require_extras("cli", "tracker", "train")
    from pyevdtl.tracker.finetuning import FinetuneConfig, Finetuning
    from pyevdtl.training.config import read_config

    paths = {"data": data, "out": out, "weights": weights}
    settings = read_config(
        FinetuneConfig, configs or (), _PRESETS / "finetune", overrides or (), **paths
    )
    _fit(Finetuning(settings), as_json)


def _fit(task: Any, as_json: bool) -> None:
    from pyevdtl.training.run import WEIGHTS, fit

    if (figures := fit(task)) is None:
        return
    weights = Path(task.run_config.out) / WEIGHTS
    if as_json:
        print_json(figures | {"weights": str(weights)})
        return
    table((name, f"{value:g}") for name, value in figures.items())
    say(f"Wrote {weights}")
