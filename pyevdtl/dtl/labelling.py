"""Writing a teacher's predictions as labels."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from pyevdtl.dtl.data import Item
from pyevdtl.dtl.design import Design
from pyevdtl.dtl.teacher import Teacher, pseudo_labels
from pyevdtl.io.clips import write_png
from pyevdtl.io.output import whole_folder


def write_labels(
    teacher: Teacher, design: Design, items: list[Item], out: Path, advance: Callable[[int], object]
) -> None:
    """A folder for each sequence, as the `labels` setting reads them."""
    with whole_folder(out) as folder:
        for item in items:
            assert item.frame is not None
            frame = torch.from_numpy(item.frame())[None, None].to(teacher.mean.device)
            result = pseudo_labels(teacher, frame, design)[0].cpu().numpy()
            (folder / item.sequence).mkdir(parents=True, exist_ok=True)
            if design.is_depth:
                np.save(folder / item.sequence / f"{item.name}.npy", result)
            else:
                write_png(folder / item.sequence / f"{item.name}.png", result.astype(np.uint8))
            advance(1)
