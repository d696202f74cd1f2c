"""Lists of frames, such as images.txt: rows of a time and, if wanted, an image's path."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from pyevdtl import _core
from pyevdtl.io.delimited import Table, shown
from pyevdtl.io.header import SEPARATORS
from pyevdtl.io.source import Array, FormatError
from pyevdtl.io.tables import microseconds, read_text, roles

IMAGE_SUFFIX = r"\.(?:png|jpe?g|bmp|tiff?|p[gp]m|webp)"

_ROLE = roles({"t": "t", "file": r"(image|img|frame)?(file|path|name|filename|filepath)|image|img"})
_CELL = re.compile(r'(?:"[^"]*"|[^,;|\t])++')
_PATH = re.compile(
    rf"""(?P<before> *+(?:[-+.\d][-+.\de]*+ ++)*)(?P<quote>["']?)(?P<path>[^ ].*?{IMAGE_SUFFIX})"""
    r"(?P=quote)(?= |$)",
    re.IGNORECASE,
)
# Stands in for a path, whose spaces and signs would read as separators and comments.
_IMAGE = "<image>"
_TITLE = re.compile(r"""(?![\s,;|"']*+[-+.\d][-+.\de]*+([\s,;|"']|$)).*[^\W\d]""", re.IGNORECASE)
_LONGEST_LINE = 8192
_EXAMPLE = "a time and an image, such as 0.04 images/0001.png"


def read_frame_list(path: Path, usual_unit: str) -> tuple[Array, list[str]]:
    """The times in microseconds, and each one's image or none."""
    lines = read_text(path).split("\n")
    if not any(map(str.strip, lines)):
        return np.zeros(0, np.int64), []
    rows, paths = (list(part) for part in zip(*map(_without_path, lines), strict=True))
    first = next((row for row, image in zip(rows, paths, strict=True) if image), None)
    # A title's numbers must not pass for a time.
    for number, row in enumerate(rows):
        if paths[number] or not (_core.is_blank(row) or _TITLE.match(row)):
            break
        rows[number] = f"# {row}"
    data = "\n".join(rows).encode()
    table = Table(data, 1, _ROLE, _EXAMPLE, first and _separator(first))
    if first is None and table.separator == "," and not table.header.roles:
        table = Table(data, 1, _ROLE, _EXAMPLE, " ")  # the comma is a decimal one
    for number, (row, image) in enumerate(zip(rows, paths, strict=True), 1):
        if first and bool(image) != (number >= table.line and not _core.is_blank(row)):
            line = shown(lines[number - 1])
            raise FormatError(f"line {number} is not a time and an image: {line}")
    place = _place_of_times(table)
    table.ragged = first is not None
    table.find_decimal_mark(data, [place])
    return microseconds(table, data, place, usual_unit), list(filter(None, paths))


def _separator(row: str) -> str:
    """The one next to the image. With only two cells, a tab is any white space."""
    before, _, after = (part.strip(" ") for part in row.partition(_IMAGE))
    beside = before[-1:] or after[:1]
    return beside if beside in SEPARATORS and (beside != "\t" or row.count("\t") > 1) else " "


def _without_path(line: str) -> tuple[str, str]:
    """The line with a stand-in for its first image, and that image's path."""
    if len(line) <= _LONGEST_LINE and not _core.is_blank(line):
        for cell in _CELL.finditer(line):
            if found := _PATH.match(line, *cell.span()):
                row = line[: found.end("before")] + _IMAGE + line[found.end() :]
                return row, found["path"].replace("\\", "/")
    return line, ""


def _place_of_times(table: Table) -> int:
    places = [place for place, key in table.header.roles.items() if key == "t"]
    numbers = [place for place, cell in enumerate(table.cells) if _core.is_number(cell)]
    before = [place for place in numbers if _IMAGE in table.cells[place:]]
    places = places or before or numbers
    if len(places) != 1:
        raise FormatError(
            f"line {table.model_line} has several numbers; name the time's column t in a header, "
            "and put quotes around a path that begins with a number and a space"
        )
    return places[0]
