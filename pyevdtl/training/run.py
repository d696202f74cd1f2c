"""A Lightning run whose every batch depends only on its number, so that resuming is exact."""

from __future__ import annotations

import itertools
import json
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
import yaml
from lightning.pytorch.callbacks import Checkpoint, RichProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch.utils.data import DataLoader, Dataset, Sampler

from pyevdtl.io.output import whole_file
from pyevdtl.training.config import FREE_SETTINGS, RunConfig
from pyevdtl.weights import KEY

CHECKPOINT = "last.ckpt"
WEIGHTS = "weights.safetensors"

Draw = Callable[[int, np.random.Generator], Any]
"""A batch, from the optimiser's step and a seeded generator."""


class Task(lightning.LightningModule):
    """Subclasses give `loss`, and say what they train."""

    shares_batch_norms = False
    """Whether several GPUs normalise by their joint statistics."""

    def __init__(self, config: RunConfig, training: Draw, validation: Draw | None) -> None:
        super().__init__()
        self.run_config, self.draw_training, self.draw_validation = config, training, validation

    def loss(self, batch: Any) -> dict[str, torch.Tensor]:
        """The batch's "loss", and any other figures to plot."""
        raise NotImplementedError

    def description(self) -> str:
        raise NotImplementedError

    def save_weights(self, path: Path) -> None:
        raise NotImplementedError

    def training_step(self, batch: Any, _: int) -> torch.Tensor:
        figures = self.loss(batch)
        if not figures["loss"].isfinite():
            raise ValueError(f"the loss is not finite at step {self.global_step}; lower the rate")
        self.log_dict({f"train/{k}": v for k, v in figures.items()}, prog_bar=True, batch_size=1)
        self.log("learning_rate", self.trainer.optimizers[0].param_groups[0]["lr"], batch_size=1)
        return figures["loss"]

    def validation_step(self, batch: Any, _: int) -> None:
        figures = {f"validation/{name}": value for name, value in self.loss(batch).items()}
        self.log_dict(figures, prog_bar=True, sync_dist=True, batch_size=1)

    def train_dataloader(self) -> DataLoader[Any]:
        return self.loader(self.draw_training, _Steps(self))

    def val_dataloader(self) -> Any:
        if self.draw_validation is None:
            return []
        processes = self.trainer.world_size
        rounds = range(-(-self.run_config.validation_batches // processes))
        keys = [(0, 1, number * processes + self.global_rank) for number in rounds]
        return self.loader(self.draw_validation, keys)

    def loader(self, draw: Draw, keys: Any) -> DataLoader[Any]:
        return DataLoader(
            _Batches(draw, self.run_config.seed),
            batch_size=None,
            sampler=keys,
            collate_fn=_unchanged,
            num_workers=self.run_config.workers,
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = self.description()
        checkpoint["settings"] = json.dumps(asdict(self.run_config))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        before = json.loads(checkpoint.get("settings", "{}"))
        for name, now in json.loads(json.dumps(asdict(self.run_config))).items():
            if name not in FREE_SETTINGS and before.get(name, now) != now:
                raise ValueError(
                    f"{self.run_config.out} holds a run with {name}={before[name]}, not {now}; "
                    "resume it as it was, or choose another folder"
                )

    def on_train_start(self) -> None:
        if self.trainer.is_global_zero:
            with whole_file(Path(self.run_config.out) / "config.yaml") as temporary:
                temporary.write_text(yaml.safe_dump(asdict(self.run_config), sort_keys=False))


def fit(task: Task) -> dict[str, float] | None:
    """Train, resuming from the output folder's checkpoint if it has one.

    Returns the last figures in the first process, and None in the others.
    """
    config, out = task.run_config, Path(task.run_config.out)
    task.draw_training(0, np.random.default_rng(0))  # bad data fails here, not inside a worker
    resume = out / CHECKPOINT if (out / CHECKPOINT).exists() else None
    if resume is None and (out / WEIGHTS).exists():
        raise ValueError(f"{out} has weights but no {CHECKPOINT} to resume; choose another folder")
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    shows_progress = os.isatty(1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice on loaders with a length
        try:
            trainer = lightning.Trainer(
                accelerator=config.accelerator,
                devices=config.devices,
                num_nodes=config.nodes,
                strategy="ddp" if config.devices * config.nodes > 1 else "auto",
                sync_batchnorm=task.shares_batch_norms and _on_several_gpus(config),
                precision=config.precision,  # type: ignore[arg-type]
                max_steps=config.steps,
                gradient_clip_val=config.gradient_clip or None,
                val_check_interval=min(config.validate_every, config.steps),
                check_val_every_n_epoch=None,
                num_sanity_val_steps=0,
                use_distributed_sampler=False,
                logger=TensorBoardLogger(out, "curves", "", default_hp_metric=False),
                log_every_n_steps=max(1, min(10, config.steps // 20)),
                plugins=[_WholeFiles()],
                callbacks=[_Saving(out, not shows_progress), *[RichProgressBar()] * shows_progress],
                enable_progress_bar=shows_progress,
                enable_model_summary=False,
            )
        except MisconfigurationException as error:
            raise ValueError(str(error)) from None
        trainer.fit(task, ckpt_path=resume, weights_only=True)
    if not trainer.is_global_zero:
        return None
    task.save_weights(out / WEIGHTS)
    figures = {name: float(value) for name, value in trainer.callback_metrics.items()}
    return {"steps": trainer.global_step} | figures


def _on_several_gpus(config: RunConfig) -> bool:
    several = config.devices * config.nodes > 1
    return several and config.accelerator != "cpu" and torch.cuda.is_available()


class _Steps(Sampler[tuple[int, int, int]]):
    def __init__(self, task: Task) -> None:
        self.task = task

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        task = self.task
        return ((step, 0, task.global_rank) for step in itertools.count(task.global_step))


class _Batches(Dataset[Any]):
    def __init__(self, draw: Draw, seed: int) -> None:
        self.draw, self.seed = draw, seed

    def __getitem__(self, key: tuple[int, int, int]) -> Any:
        return self.draw(key[0], np.random.default_rng([self.seed, *key]))


def _unchanged(batch: Any) -> Any:
    return batch


class _WholeFiles(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        with whole_file(Path(path)) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)
            file.flush()
            os.fsync(file.fileno())


class _Saving(Checkpoint):
    def __init__(self, out: Path, prints: bool) -> None:
        self.out, self.prints = out, prints

    def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
        step, config = trainer.global_step, trainer.lightning_module.run_config
        if step % config.save_every == 0 or step == config.steps:
            trainer.save_checkpoint(self.out / CHECKPOINT, weights_only=False)
            if self.prints and trainer.is_global_zero:
                figures = (f"{k} {float(v):.4g}" for k, v in trainer.callback_metrics.items())
                print(f"step {step} of {config.steps}", *figures, sep=", ", file=sys.stderr)
