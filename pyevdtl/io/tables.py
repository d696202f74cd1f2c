"""Text files that are read whole: tracks, poses, inertial samples, calibrations and lists."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pyevdtl.io import columns
from pyevdtl.io.delimited import Column, Table, decode
from pyevdtl.io.header import Role, roles_of
from pyevdtl.io.sensors import GRAVITY
from pyevdtl.io.source import Array, FormatError

_MOST_BYTES = 1 << 30
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_ASK_FOR_UNIT = "name their column t_s, t_ms, t_us or t_ns in a header"
_LONGEST_STEP = 100  # seconds
# To metres, m/s^2 and rad/s, by the first letter of the column's key.
_SCALES = {
    "p": {"mm": 1e-3, "cm": 1e-2},
    "a": {"g": GRAVITY, "mg": GRAVITY / 1000},
    "g": dict.fromkeys(("deg/s", "deg/sec", "deg s^-1", "\u00b0/s", "dps"), math.pi / 180),
}


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _read_bytes(path: Path) -> bytes:
    if path.stat().st_size > _MOST_BYTES:
        raise FormatError("the file is over the limit of 1 GiB")
    return path.read_bytes()


def read_text(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", decode(_read_bytes(path), exact=True))


def yaml_error(error: Exception) -> FormatError:
    """PyYAML's complaint, in one line."""
    mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
    fault = f"line {mark.line + 1}: {problem}" if mark else str(error).partition("\n")[0]
    return FormatError(f"this is not valid YAML or JSON: {fault}")


def roles(names: Mapping[str, str]) -> Role:
    """From each key's pattern for its names, which are in lower case and without punctuation."""

    def role(name: str) -> str | None:
        plain = re.sub(r"[\W_]", "", name.lower())
        key = next((key for key, pattern in names.items() if re.fullmatch(pattern, plain)), None)
        usual = columns.role(name)
        return key or (usual if usual in names else None)

    return role


class Numbers:
    """A file's table of numbers, whose columns go by its header's names or else by `layouts`.

    Args:
        names: for `roles`. The events' names for "t", "x" and "y" count too.
        layouts: the orders of unnamed columns. A header must name all of one of them.
    """

    def __init__(self, path: Path, names: Mapping[str, str], *layouts: Sequence[str]) -> None:
        self._data = _read_bytes(path)
        decode(self._data)
        expected = " or ".join(dict.fromkeys(f"'{' '.join(layout)}'" for layout in layouts))
        self._role = roles(names)
        self._table = table = Table(self._data, min(map(len, layouts)), self._role, expected)
        self.header = table.header
        self.places = self._places(layouts, expected)
        table.find_decimal_mark(self._data, list(self.places.values()))

    def _places(self, layouts: Sequence[Sequence[str]], expected: str) -> dict[str, int]:
        header = self.header
        keys = list(header.roles.values())
        # Beside another name for the same thing, "index" is pandas's row number.
        found = {
            place: key
            for place, key in header.roles.items()
            if keys.count(key) == 1 or header.name(place).lower() != "index"
        }
        named = {key: place for place, key in found.items()}
        if len(named) == len(found) and any(set(each) <= set(named) for each in layouts):
            return named
        layout = next((layout for layout in layouts if len(layout) == len(header.used)), ())
        places = dict(zip(layout, header.used, strict=False))
        # Names that are only partly known must at least agree with the usual order.
        if any(places.get(key) != place for place, key in header.roles.items()):
            names = columns.listing(header.names)
            raise FormatError(f"cannot tell {expected} among the columns {names}")
        stated = list(roles_of(header.misfit, self._role).values())
        if stated != list(layout[: len(stated)]):
            raise self._table.misfit_error("name every column")
        if not layout:
            raise FormatError(
                f"line {self._table.model_line} has {len(header.used)} columns; "
                f"expected {expected}, or a header that names them"
            )
        return places

    def read(self, *keys: str) -> list[Array]:
        """As float64, in metres, m/s^2 and rad/s if the header states other units."""
        wanted = [Column(self.places[key]) for key in keys]
        found, _ = self._table.parse(memoryview(self._data)[self._table.offset :], wanted)
        units = (self.header.unit(column.place).lower() for column in wanted)
        scales = (_SCALES.get(k[0], {}).get(unit, 1) for k, unit in zip(keys, units, strict=True))
        return [values * scale for values, scale in zip(found, scales, strict=True)]

    def seconds(self) -> Array:
        (times,) = self.read("t")
        return times / _PER_SECOND[time_unit(self._table, self.places["t"], times, "s")]

    def microseconds(self) -> Array:
        return microseconds(self._table, self._data, self.places["t"], "s")


def microseconds(table: Table, data: bytes, place: int, usual: str) -> Array:
    """A column of times, exactly."""
    rows = memoryview(data)[table.offset :]
    (times,), _ = table.parse(rows, [Column(place)])
    unit = time_unit(table, place, times, usual)
    return table.parse(rows, [Column.of_times(place, unit)])[0][0]


def time_unit(table: Table, place: int, times: Array, usual: str) -> str:
    """The stated unit; or the `usual` one, "s" or "us", unless the times speak against it."""
    if stated := table.header.time_unit(place, _ASK_FOR_UNIT):
        return stated
    largest, whole = abs(times).max(), columns.is_whole(times)
    if largest >= columns.LATEST_SECOND * _PER_SECOND[usual]:
        doubt = True
    elif usual == "s":
        steps = np.diff(np.unique(times))
        doubt = whole and len(steps) > 0 and steps.min() >= _LONGEST_STEP
    else:
        doubt = not whole and largest < columns.LATEST_SECOND
    if doubt:
        raise FormatError(
            f"times such as {times[-1]:.16g} do not look like {'micro' * (usual == 'us')}seconds; "
            f"{_ASK_FOR_UNIT}"
        )
    return usual
