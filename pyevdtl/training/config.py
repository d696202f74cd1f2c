"""Settings from a preset or a YAML file, with overrides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from pyevdtl.io.tables import naming, read_text

REQUIRED: Any = "???"


@dataclass
class RunConfig:
    out: str = REQUIRED
    steps: int = 1000
    seed: int = 1234
    learning_rate: float = 1e-4
    gradient_clip: float = 0.0
    precision: str = "32-true"
    accelerator: str = "auto"
    devices: int = 1
    nodes: int = 1
    workers: int = 0
    save_every: int = 200
    validate_every: int = 1000
    validation_batches: int = 16

    def check(self) -> None:
        self.at_least(1, "steps", "devices", "nodes", "save_every", "validate_every")
        self.at_least(0, "seed", "learning_rate", "gradient_clip", "workers", "validation_batches")

    def at_least(self, low: float, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            values = value if isinstance(value, list) else [value]
            if not values or not all(low <= item < 2**31 for item in values):
                raise ValueError(f"{name} must be at least {low} and below 2^31, got {value}")


# These may change when a run is resumed.
FREE_SETTINGS = (
    "out",
    "steps",
    "accelerator",
    "workers",
    "cache_megabytes",
    "save_every",
    "validate_every",
    "validation_batches",
)

Config = TypeVar("Config", bound=RunConfig)


def read_config(
    kind: type[Config],
    sources: Sequence[str],
    presets: Path,
    overrides: Sequence[str],
    **given: Any,
) -> Config:
    """Defaults, then files or presets by name, then `key=value` overrides, then `given`."""
    for override in overrides:
        if "=" not in override:
            raise ValueError(f"an override is key=value, such as steps=500; got {override!r}")
    try:
        layers = [OmegaConf.structured(kind), *(_file(source, presets) for source in sources)]
        layers.append(OmegaConf.from_dotlist(list(overrides)))
        config: Any = OmegaConf.merge(*layers)
        # Paths are text, in which ${...} means nothing.
        paths = {key: str(value) for key, value in given.items() if value is not None}
        config.update(dict.fromkeys(paths, ""))
        config = OmegaConf.to_object(config)
    except MissingMandatoryValue as error:
        raise ValueError(f"give --{error.key}") from None
    except (OmegaConfBaseException, yaml.YAMLError, TypeError) as error:
        key = getattr(error, "full_key", None)
        raise ValueError(f"{key or 'the settings'}: {str(error).splitlines()[0]}") from None
    vars(config).update(paths)
    config.check()
    return config


def _file(source: str, presets: Path) -> DictConfig:
    names = sorted(path.stem for path in presets.glob("*.yaml"))
    path = presets / f"{source}.yaml" if source in names else Path(source)
    if not path.exists():
        raise ValueError(f"{source} is neither a file nor one of the presets: {', '.join(names)}")
    with naming(path):
        content = OmegaConf.create(read_text(path))
        if not isinstance(content, DictConfig):
            raise ValueError("the settings must be lines of key: value")
    return content
