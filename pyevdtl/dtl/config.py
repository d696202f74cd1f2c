"""The settings of `dtl train`."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from pyevdtl.dtl.design import Design
from pyevdtl.dtl.losses import LossWeights
from pyevdtl.ops.arguments import is_second
from pyevdtl.training.config import RunConfig

PRESETS = Path(__file__).with_name("presets")
TRAINED_HERE = "train"


@dataclass
class DtlConfig(RunConfig):
    """The defaults are the paper's, and where it is silent, those of the authors' other runs."""

    data: str | None = None
    validation: str | None = None
    labels: str | None = None
    time_unit: str | None = None
    simulate: int = 0
    cache_megabytes: int = 1000

    model: Design = field(default_factory=Design)
    pretrained: bool = True
    weights: str | None = None
    losses: LossWeights = field(default_factory=LossWeights)

    teacher: str = TRAINED_HERE
    teacher_data: str | None = None
    teacher_steps: int = 10_000
    teacher_zoom: float = 1.0

    steps: int = 40_000
    batch: int = 16
    optimizer: str = "sgd"
    learning_rate: float = 1e-3
    head_rate: float = 1.0
    weight_decay: float = 5e-6
    warm_up: int = 1000
    crop: list[int] | None = None
    scales: list[float] = field(default_factory=lambda: [0.5, 0.75, 1, 1.25, 1.5, 1.75, 2])
    flip: bool = True

    def check(self) -> None:
        super().check()
        self.model.check()
        self.losses.check()
        self.model.translator = self.losses.translation > 0
        if not (self.losses.need_targets or self.losses.distillation or self.losses.consistency):
            self.model.task = "translation"
        elif not self.model.predicts:
            raise ValueError("for translation alone, use --config translation")
        self.at_least(0, "simulate", "cache_megabytes", "head_rate", "weight_decay", "warm_up")
        self.at_least(0.1, "scales", "teacher_zoom")
        self.at_least(1, "teacher_steps")
        self.at_least(2, "batch")  # for the batch norm after the pyramid's pooling
        is_second("optimizer", self.optimizer, "sgd", "adamw")
        if self.crop is not None and (len(self.crop) != 2 or min(self.crop) < 16):
            raise ValueError(f"crop is a height and a width of at least 16, got {self.crop}")
        if self.data is None and not self.simulate:
            raise ValueError("give --data, or --config tiny, which simulates its own")
        if (self.losses.scale_invariant or self.losses.gradient) and not self.model.is_depth:
            raise ValueError("the scale_invariant and gradient losses are for depth")
        if self.model.channels not in (None, self.model.encoded_channels):
            raise ValueError("in training, model.channels follows from the encoding and its bins")

    def rate_at(self, step: int) -> float:
        """As a share of the learning rate: a geometric rise from 1/200, then a polynomial fall."""
        if step < self.warm_up:
            return 200 ** (step / self.warm_up - 1)
        return max(1 - (step - self.warm_up) / max(self.steps - self.warm_up, 1), 0) ** 0.9
