"""Settings from a preset or a YAML file, with overrides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from pyevdtl.io.tables import naming, read_text, yaml_error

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
        config: Any = OmegaConf.structured(kind)
        for source in sources:
            config = _with_file(config, _path(source, presets))
        config = OmegaConf.merge(config, OmegaConf.from_dotlist(list(overrides)))
        # Paths are text, in which ${...} means nothing.
        paths = {key: str(value) for key, value in given.items() if value is not None}
        config.update(dict.fromkeys(paths, ""))
        config = OmegaConf.to_object(config)
    except MissingMandatoryValue as error:
        raise ValueError(f"give --{error.key}") from None
    except (OmegaConfBaseException, yaml.YAMLError, TypeError) as error:
        raise _setting_error(error) from None
    vars(config).update(paths)
    config.check()
    return config


def _path(source: str, presets: Path) -> Path:
    names = sorted(path.stem for path in presets.glob("*.yaml"))
    path = presets / f"{source}.yaml" if source in names else Path(source)
    if not path.exists():
        raise ValueError(f"{source} is neither a file nor one of the presets: {', '.join(names)}")
    return path


def _with_file(config: DictConfig, path: Path) -> Any:
    with naming(path):
        text = read_text(path)
        try:
            if not isinstance(yaml.safe_load(text), dict | None):
                raise ValueError("the settings must be lines of key: value")
            content = OmegaConf.create(text)
            _refuse_escapes(OmegaConf.to_container(content))
            return OmegaConf.merge(config, content)
        except (yaml.YAMLError, RecursionError) as error:
            raise yaml_error(error) from None
        except (OmegaConfBaseException, TypeError) as error:
            raise _setting_error(error) from None


def _refuse_escapes(value: Any) -> None:
    """Between double quotes, YAML takes the \\n of a Windows path for a line end."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_escapes(item)
    elif isinstance(value, str) and any(character < " " for character in value):
        raise ValueError(
            f"{value!r} has a control character; write paths with / or in single quotes"
        )


def _setting_error(error: Exception) -> ValueError:
    key = getattr(error, "full_key", None)
    return ValueError(f"{key or 'the settings'}: {str(error).splitlines()[0]}")
