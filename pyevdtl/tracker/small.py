"""The small network: real time on a CPU."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pyevdtl import _core
from pyevdtl._native import launch
from pyevdtl.ops.arguments import number, whole_number
from pyevdtl.tracker.chain import Chain
from pyevdtl.tracker.network import (
    Network,
    attend,
    check_patches,
    matching_loss,
    square,
)
from pyevdtl.tracker.traces import CHANNELS, NEWEST, Traces

_STRIDE = 2  # of the feature maps
_SIDE = 9  # of the template; the events' map is 15
_RADIUS = 4
_OFFSETS = (2 * _RADIUS + 1) ** 2
_RIGHT_WITHIN = 3.0  # pixels
_MOVING_ABOVE = 0.02  # pixels in a step
# A still track starts once its logits of moving, less this doubt each step, add up to enough.
_DOUBT, _ENOUGH = 0.6, 1.2


class SmallState(NamedTuple):
    template: Tensor
    memory: Tensor
    scores: Tensor
    """Of each offset between the template and the events."""
    logits: Tensor
    """That the feature moves, and that it is found."""
    urge: Tensor
    """That sum, from 0 to 1; it is 1 while the track moves."""
    confidence: Tensor
    """From 0 to 1, trained to say whether the track is within 3 pixels of its feature."""


class Small(Network):
    """Matches each step's traces with the first frame, so that error does not accumulate.

    A recurrent state, shared between tracks by attention, weighs that match against the motion.

    Args:
        width: the feature maps' channels.
        memory: the recurrent state's size, a multiple of 4.
        slope: of the leaky ReLUs.
    """

    name = "small"
    channels = CHANNELS
    sampling = "bilinear"
    history = 1_000_000
    knows_when_lost = True
    corner_settings: ClassVar[dict[str, Any]] = {"quality": 0.01, "block": 7}

    offsets: Tensor

    def __init__(self, width: int = 32, memory: int = 128, slope: float = 0.1) -> None:
        super().__init__()
        width, memory = (
            whole_number("width", width, 1, 1024),
            whole_number("memory", memory, 4, 4096),
        )
        if memory % 4:
            raise ValueError(f"memory must be a multiple of 4, got {memory}")
        slope = number("slope", slope, 0)
        self.config = {"width": width, "memory": memory, "slope": slope}

        def layer(before: int, kernel: int, stride: int, padding: int) -> list[nn.Module]:
            convolution = nn.Conv2d(before, width, kernel, stride, padding, bias=False)
            return [convolution, nn.BatchNorm2d(width), nn.LeakyReLU(slope, True)]

        def encoder(channels: int, depth: int, padding: int) -> list[nn.Module]:
            deeper = [module for _ in range(depth) for module in layer(width, 3, 1, padding)]
            return [*layer(channels, 5, _STRIDE, 1), *deeper]

        self.frame_encoder = Chain(*encoder(2, 3, padding=0)[:-1])
        self.event_encoder = Chain(*encoder(CHANNELS, 2, padding=1))
        self.event_encoder.softness = 2
        self.keys = Chain(*layer(width, 1, 1, 0)[:-1])
        self.motion = Chain(*layer(width, 3, 2, 0), *layer(width, 3, 2, 0))
        places = torch.arange(_SIDE) - _SIDE // 2
        self.window = nn.Parameter(torch.exp(-(places**2 + places[:, None] ** 2) / 32) / 100)
        self.fuse = nn.Sequential(
            nn.Linear(9 * width + 2 * _OFFSETS + 2, memory), nn.LeakyReLU(slope)
        )
        self.attention = nn.MultiheadAttention(memory, 4)
        self.recur = nn.GRUCell(2 * memory, memory)
        self.head = nn.Sequential(
            nn.Linear(2 * memory, memory), nn.LeakyReLU(slope), nn.Linear(memory, 6)
        )
        with torch.device("cpu"):  # real even while the weights are still to be loaded
            self.register_buffer("offsets", _STRIDE * square(_RADIUS).float(), persistent=False)

    def encoder(self) -> Traces:
        return Traces()

    def start(self, grey_patches: Tensor) -> SmallState:
        check_patches(grey_patches, 1)
        views = torch.cat([grey_patches, (grey_patches + 0.02).log()], 1)
        centred = views - views.mean((2, 3), keepdim=True)
        standard = centred * (centred.square().mean((2, 3), keepdim=True) + 1e-5).rsqrt()
        template = self.frame_encoder(standard).float() * self.window
        count, like = len(template), self.window
        memory, scores = (
            like.new_zeros(count, self.config["memory"]),
            like.new_zeros(count, _OFFSETS),
        )
        logits, urge = like.new_zeros(count, 2), like.new_zeros(count)
        return SmallState(template, memory, scores, logits, urge, like.new_ones(count))

    def step(
        self, event_patches: Tensor, state: SmallState, scenes: Tensor | None = None
    ) -> tuple[Tensor, SmallState]:
        check_patches(event_patches, CHANNELS, len(state.template))
        features = self.event_encoder(event_patches)
        scores = slide(state.template, self.keys(features).float())
        match = scores.softmax(1)
        found = (match[..., None] * self.offsets).sum(1)
        seen = [self.motion(features).flatten(1).float(), scores / 8, 4 * match, found / 2]
        fused = self.fuse(torch.cat(seen, 1))
        others = attend(self.attention, fused + state.memory, scenes)
        memory = self.recur(torch.cat([fused, others], 1).float(), state.memory).float()
        output = self.head(torch.cat([memory, fused], 1)).float()
        guess, trust, logits = output.split(2, 1)
        shift = torch.lerp(2 * guess, found, trust.sigmoid())
        evidence = logits[:, 0].detach()
        gathered = (state.urge + (evidence - _DOUBT) / _ENOUGH).clamp_(0, 1)
        urge = gathered.where(state.urge < 1, evidence > 0)
        # A still track keeps its place and its confidence, or noise would add up to a drift.
        active = (urge == 1) & (event_patches[:, NEWEST].amax((1, 2, 3)) > 0) | self.training
        confidence = logits[:, 1].detach().sigmoid().where(active, state.confidence)
        state = SmallState(state.template, memory, scores, logits, urge, confidence)
        return shift * active[:, None], state

    def own_loss(self, state: SmallState, label: Tensor, motion: Tensor, error: Tensor) -> Tensor:
        """Teaches the match where the feature is, and the logits what they stand for."""
        matching = matching_loss(state.scores.log_softmax(1), self.offsets, _STRIDE, label)
        facts = torch.stack([~(motion <= _MOVING_ABOVE), error < _RIGHT_WITHIN], 1).float()
        return 0.5 * matching + 2 * F.binary_cross_entropy_with_logits(state.logits, facts)

    def for_inference(self, dtype: torch.dtype = torch.float32) -> Network:
        fast: Any = deepcopy(self).eval().requires_grad_(False)
        for layers in (fast.frame_encoder, fast.event_encoder, fast.keys, fast.motion):
            layers.freeze(dtype)
        return fast


def slide(templates: Tensor, maps: Tensor) -> Tensor:
    """Each template's dot product with its own map, at each offset, row by row.

    The kernel has no gradient. For training, all pairs of cells are multiplied and the wanted ones
    picked, which is faster backwards than a depthwise convolution.
    """
    count, _, side, _ = maps.shape
    if maps.requires_grad or templates.requires_grad or torch.compiler.is_compiling():
        products = (templates.flatten(2).mT @ F.pad(maps, (1, 1, 1, 1)).flatten(2)).float()
        cells = (square(_RADIUS) + _RADIUS) @ torch.tensor([1, side + 2])
        pairs = (torch.arange(_SIDE**2) * (side + 2) ** 2 + cells)[:, None] + cells
        picked = products.flatten(1).index_select(1, pairs.flatten().to(maps.device))
        return picked.view(count, _SIDE**2, _OFFSETS).sum(1)
    scores = maps.new_empty(count, _OFFSETS)
    pair = (tensor.permute(0, 2, 3, 1).contiguous() for tensor in (templates, maps))
    launch(_core.slide_templates, *pair, scores, _RADIUS)
    return scores
