"""DTL's training and validation steps."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyevdtl.dtl import pictures
from pyevdtl.dtl.augmentation import View
from pyevdtl.dtl.batches import Batch, Samples
from pyevdtl.dtl.classes import IGNORED
from pyevdtl.dtl.config import DtlConfig
from pyevdtl.dtl.data import Item, Span
from pyevdtl.dtl.evaluation import BATCH, samples_for, score_batch
from pyevdtl.dtl.losses import dual_transfer_losses
from pyevdtl.dtl.model import Model, at_own_size
from pyevdtl.dtl.scores import Tally
from pyevdtl.dtl.storage import description_of, save
from pyevdtl.dtl.teacher import Teacher
from pyevdtl.training.run import Task


class DualTransfer(Task):
    """Validation is against the teacher if the held-out items have no targets."""

    shares_batch_norms = True

    def __init__(
        self,
        config: DtlConfig,
        model: Model,
        teacher: Teacher | None,
        train: list[Item],
        held_out: list[Item],
    ) -> None:
        design, losses = model.design, config.losses
        frames = design.takes_frames or losses.need_teacher or losses.translation > 0
        span = None if design.takes_frames else Span.of(design)
        samples = Samples(train, span, frames, losses.need_targets, config.cache_megabytes << 20)
        super().__init__(config, partial(_draw, samples, config.batch), None)
        self.config, self.model = config, model.train().to(memory_format=torch.channels_last)
        # DDP wants a gradient for every parameter that is not frozen.
        predicts = losses.need_targets or losses.distillation > 0
        model.decoder.requires_grad_(predicts or losses.affinity > 0).last.requires_grad_(predicts)
        self._teachers = [teacher]  # in a list, so that it stays out of checkpoints
        self._judged_by_teacher = not all(item.target for item in held_out)
        step = max(len(held_out) // max(config.validation_batches * BATCH, 1), 1)
        held_out = held_out[::step][: config.validation_batches * BATCH]
        self._held_out = samples_for(model, held_out, Span.of(design), self.judge)
        self._tally = Tally(design)

    @property
    def teacher(self) -> Teacher | None:
        return self._teachers[0]

    @property
    def judge(self) -> Teacher | None:
        return self.teacher if self._judged_by_teacher else None

    def description(self) -> str:
        return description_of(self.model)

    def save_weights(self, path: Path) -> None:
        save(self.model, path)

    def configure_optimizers(self) -> Any:
        config, backbone = self.config, set(self.model.encoder.backbone.parameters())
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if (p in backbone) == own]} for own in (True, False)
        ]
        if config.optimizer == "adamw":
            return torch.optim.AdamW(groups, weight_decay=config.weight_decay, foreach=True)
        return torch.optim.SGD(
            groups, momentum=0.9, nesterov=True, weight_decay=config.weight_decay
        )

    def on_fit_start(self) -> None:
        if self.teacher is not None:
            self.teacher.to(self.device)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        rate = self.config.learning_rate * self.config.rate_at(self.global_step)
        backbone, heads = self.trainer.optimizers[0].param_groups
        backbone["lr"], heads["lr"] = rate, rate * self.config.head_rate

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch[0] and batch[0].on(device), batch[1]

    def loss(self, batch: tuple[Batch, int]) -> dict[str, Tensor]:
        (data, seed), config, model = batch, self.config, self.model
        torch.manual_seed(seed)  # so that dropout repeats after a resume
        images = at_own_size(data.images(model), model.design)
        settings = images.shape[2:], config.crop, config.scales, config.flip, self.device
        view = View(np.random.default_rng(seed), len(images), *settings)
        frames, targets = data.frames, data.targets
        if frames is not None:
            frames = view(at_own_size(frames, replace(model.design, encoding="frame")))
        if targets is not None:
            targets = view(targets[:, None], 0 if model.design.is_depth else IGNORED)[:, 0]
        outputs = model.branches(view(images))
        return dual_transfer_losses(
            outputs, model.design, config.losses, frames, targets, self.teacher, view.inside
        )

    def val_dataloader(self) -> Any:
        """Every process takes as many batches, some perhaps empty, and no item twice."""
        processes, batches = self.trainer.world_size, -(-len(self._held_out) // BATCH)
        numbers = range(self.global_rank, -(-batches // processes) * processes, processes)
        keys = [(number, 1, 0) for number in numbers]
        return self.loader(partial(_held_out_batch, self._held_out), keys) if keys else []

    def on_validation_epoch_start(self) -> None:
        self._tally = Tally(self.model.design)

    def validation_step(self, batch: tuple[Batch | None, int], _: int) -> None:
        data, number = batch
        if data is None:
            return
        results = score_batch(self.model, data, self.judge, self._tally)
        if number == 0:
            sheet = np.asarray(pictures.comparison(self.model.design, data, *results))
            writer: Any = self.logger
            writer.experiment.add_image("samples", sheet, self.global_step, dataformats="HWC")

    def on_validation_epoch_end(self) -> None:
        self._tally.sums = self.trainer.strategy.reduce(
            self._tally.sums.to(self.device), None, "sum"
        ).cpu()
        scores = {f"validation/{k}": v for k, v in self._tally.scores().items() if k != "iou"}
        self.log_dict(scores, batch_size=1)


def _draw(samples: Samples, size: int, _: int, random: np.random.Generator) -> tuple[Batch, int]:
    numbers = random.choice(len(samples), size, replace=len(samples) < size)
    return samples.batch(numbers.tolist()), int(random.integers(2**62))


def _held_out_batch(samples: Samples, number: int, _: object) -> tuple[Batch | None, int]:
    numbers = range(number * BATCH, min((number + 1) * BATCH, len(samples)))
    return samples.batch(numbers) if numbers else None, number
