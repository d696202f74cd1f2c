"""The sets of classes, and how Cityscapes' fall into the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

IGNORED = 255

# Each of Cityscapes' classes in its order, with its class in DDD17 and in DSEC-Semantic.
_CITYSCAPES = {
    "road": ("flat", "road"),
    "sidewalk": ("flat", "sidewalk"),
    "building": ("background", "building"),
    "wall": ("background", "wall"),
    "fence": ("background", "fence"),
    "pole": ("object", "pole"),
    "traffic light": ("object", "traffic sign"),
    "traffic sign": ("object", "traffic sign"),
    "vegetation": ("vegetation", "vegetation"),
    "terrain": ("vegetation", "vegetation"),
    "sky": ("background", "background"),
    "person": ("human", "person"),
    "rider": ("human", "person"),
    **dict.fromkeys(["car", "truck", "bus", "train", "motorcycle", "bicycle"], ("vehicle", "car")),
}
SETS = {
    "ddd17": ["flat", "background", "object", "vegetation", "human", "vehicle"],
    "dsec": [
        *("background", "building", "fence", "person", "pole", "road", "sidewalk", "vegetation"),
        *("car", "wall", "traffic sign"),
    ],
    "cityscapes": list(_CITYSCAPES),
}


def class_names(classes: Any) -> list[str]:
    """From the name of a set, a number of classes, or their names."""
    if isinstance(classes, str) and classes.lower() in SETS:
        return list(SETS[classes.lower()])
    if isinstance(classes, int) and 2 <= classes <= IGNORED:
        return [f"class {number}" for number in range(classes)]
    names = list(map(str, classes)) if isinstance(classes, list | tuple) else []
    if not 2 <= len(set(names)) == len(names) <= IGNORED:
        raise ValueError(
            f"classes are {', '.join(SETS)}, a number from 2 to {IGNORED}, or that many different "
            f"names; got {classes!r}"
        )
    return names


def groups_of(own: Sequence[str], wanted: Sequence[str]) -> list[list[int]]:
    """For each wanted class, the numbers of those among a teacher's `own` that make it up."""
    own, targets = [name.lower() for name in own], [name.lower() for name in wanted]
    if sorted(own) == sorted(_CITYSCAPES) and targets in (SETS["ddd17"], SETS["dsec"]):
        own = [_CITYSCAPES[name][targets == SETS["dsec"]] for name in own]
    if set(own) != set(targets):
        raise ValueError(
            f"the teacher's {len(own)} classes ({', '.join(own[:20])}) are not the model's "
            f"{len(targets)} ({', '.join(targets[:20])}); set model.classes, or use another teacher"
        )
    return [[number for number, name in enumerate(own) if name == target] for target in targets]
