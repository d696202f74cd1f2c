"""What both kinds of training share: stepping a network through a batch of segments."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pyevdtl.ops import extract_patches
from pyevdtl.tracker.network import PATCH, Network
from pyevdtl.tracker.segments import Segment
from pyevdtl.tracker.storage import description_of, save
from pyevdtl.training.config import RunConfig
from pyevdtl.training.run import Draw, Task

REACH = PATCH / 2
"""How far a target may lie from a patch's centre."""


class TrackerTask(Task):
    def __init__(
        self, network: Network, config: RunConfig, training: Draw, validation: Draw | None
    ) -> None:
        super().__init__(config, training, validation)
        self.network = network.train().to(memory_format=torch.channels_last)

    def configure_optimizers(self) -> Any:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return torch.optim.Adam(trained, self.run_config.learning_rate)

    def description(self) -> str:
        return description_of(self.network)

    def save_weights(self, path: Path) -> None:
        save(self.network, path)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # `Unroll` moves what it needs


class Unroll:
    """The tracks of several segments in one batch, each attending only to those of its own."""

    def __init__(self, network: Network, segments: list[Segment], sampling: Any) -> None:
        self.network, self.segments, self.sampling = network, segments, sampling
        self.device = next(network.parameters()).device
        self.counts = [len(segment.points) for segment in segments]
        self.scenes = torch.repeat_interleave(torch.tensor(self.counts)).to(self.device)
        self.points = torch.cat([segment.points for segment in segments]).to(self.device)
        self.encoders = [network.encoder() for _ in segments]
        frames = list(map(self._warm_up, self.encoders, segments))
        self.grey_patches = self._cut(frames, self.points)
        self.state = network.start(self.grey_patches)

    def _warm_up(self, encoder: Any, segment: Segment) -> Tensor:
        """Returns the frame."""
        frame = segment.frame.to(self.device)
        for seen, window in enumerate(segment.history, 1):
            encoder(window.to(self.device))
            if seen == segment.picture_after:
                frame = encoder.as_frame()[None]
        return frame

    def patches(self, step: int, positions: Tensor) -> Tensor:
        pairs = zip(self.encoders, self.segments, strict=True)
        surfaces = [encode(segment.windows[step].to(self.device)) for encode, segment in pairs]
        return self._cut(surfaces, positions)

    def shift(self, patches: Tensor) -> Tensor:
        shift, self.state = self.network.step(patches, self.state, self.scenes)
        return shift.float()

    def _cut(self, images: list[Tensor], positions: Tensor) -> Tensor:
        pairs = zip(images, positions.split(self.counts), strict=True)
        patches = torch.cat([extract_patches(*pair, PATCH, self.sampling) for pair in pairs])
        return patches.contiguous(memory_format=torch.channels_last)


def masked_mean(values: Tensor, counted: Tensor) -> Tensor:
    """Over each track's counted steps in (steps, N), then over all tracks, the empty ones too."""
    return (values.where(counted, 0).sum(0) / counted.sum(0).clamp(min=1)).mean()
