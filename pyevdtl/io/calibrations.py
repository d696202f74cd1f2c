"""Calibration files: the Event Camera Dataset's calib.txt, Kalibr, OpenCV, ROS and DSEC."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pyevdtl._optional import require
from pyevdtl.geometry.calibration import Calibration
from pyevdtl.io.columns import listing
from pyevdtl.io.source import FormatError
from pyevdtl.io.tables import Numbers, naming, read_text, yaml_error

Node = dict[str, Any]
"""Part of a file, with its keys in lower case and without underscores."""

_TEXT_COLUMNS = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_TEXT_NAMES = {key: key for key in _TEXT_COLUMNS} | {"cx": "cx|u0|ppx", "cy": "cy|v0|ppy"}
_DISTORTION_NAME = re.compile(r"(?i)dist(?!ance)|d$|[dk]_?\d")
_USUAL_DISTORTION_KEY = re.compile("d|dist(ortion)?(coeffs?|coefficients)?")
_FISHEYE = ("k1", "k2", "k3", "k4")
_MATRIX_KEYS = ("intrinsics", "cameramatrix", "k", "mtx")
_MODELS = {
    **dict.fromkeys(("radtan", "plumbbob", "rationalpolynomial", "none"), "radtan"),
    **dict.fromkeys(("fisheye", "equidistant", "equi", "kannalabrandt"), "fisheye"),
}
_MOST_CHARACTERS = 1 << 24


def read_calibration(
    path: str | os.PathLike[str], camera: str | None = None, model: str | None = None
) -> Calibration:
    path = Path(path)
    with naming(path):
        if path.suffix.lower() in (".txt", ".csv", ".tsv"):
            return _from_table(path, model)
        return _calibration(_chosen(_cameras(path), camera), model)


def read_pair(path: Path) -> tuple[Calibration, Calibration]:
    """EDS's event and frame cameras, which share a view: the first's axes, the second's matrix."""
    with naming(path):
        cameras = _cameras(path)
        frames, events = (_calibration(_chosen(cameras, name), None) for name in ("cam0", "cam1"))
        rigid = _numbers(cameras["cam1"].get("tcncnm1", ()))
        if len(rigid) != 16:
            raise FormatError("cam1 has no 4x4 T_cn_cnm1")
    return replace(events, view=frames.matrix), replace(
        frames, rotation=rigid.reshape(4, 4)[:3, :3]
    )


def write_calibration(path: Path, matrix: Any) -> None:
    """A calib.txt for a camera without distortion."""
    values = [*matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(), *[0.0] * 5]
    path.write_text(" ".join(map(str, values)) + "\n")


def _from_table(path: Path, model: str | None) -> Calibration:
    table = Numbers(path, _TEXT_NAMES, *(_TEXT_COLUMNS[:count] for count in (9, 8, 4)))
    values = dict(zip(table.places, table.read(*table.places), strict=True))
    if len(values["fx"]) > 1:
        raise FormatError(f"there are {len(values['fx'])} rows; expected one camera's")
    matrix = [values.pop(key)[0] for key in _TEXT_COLUMNS[:4]]
    if not values and (others := [n for n in table.header.names if _DISTORTION_NAME.match(n)]):
        raise FormatError(f"cannot tell k1, k2, p1, p2 and k3 among the columns {listing(others)}")
    fisheye = values.keys() == set(_FISHEYE)
    count = 8 if values.keys() & {"k4", "k5", "k6"} else 5 if "k3" in values else 4 * bool(values)
    keys = _FISHEYE if fisheye else _TEXT_COLUMNS[4 : 4 + count]
    distortion = [values[key][0] if key in values else 0.0 for key in keys]
    return Calibration(matrix, distortion, model or ("fisheye" if fisheye else "radtan"))


def _cameras(path: Path) -> dict[str, Node]:
    text = read_text(path).lstrip()
    if len(text) > _MOST_CHARACTERS:
        raise FormatError("the file is too large for a calibration")
    tree = _read_opencv(text) if text.startswith(("%YAML", "<")) else _read_yaml(text)
    return dict(_find_cameras("", tree, depth=3))


def _read_yaml(text: str) -> Any:
    yaml = require("yaml", extra="io")
    # JSON may be indented by tabs, and YAML may not.
    text = text.replace("\t", " ") if text.startswith("{") else text
    try:
        return yaml.safe_load(text.replace("!!opencv-matrix", ""))
    except (yaml.YAMLError, RecursionError) as error:
        raise yaml_error(error) from None


def _read_opencv(text: str) -> Any:
    cv2 = require("cv2", extra="tracker")

    def plain(node: Any) -> Any:
        if node.isMap():
            return {key: plain(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
        if node.isSeq():
            return [plain(node.at(index)) for index in range(node.size())]
        return node.string() if node.isString() else node.real()

    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return plain(storage.root())
    except (cv2.error, SystemError, RecursionError):
        raise FormatError("OpenCV cannot parse the file") from None


def _find_cameras(name: str, tree: Any, depth: int) -> Iterator[tuple[str, Node]]:
    if not isinstance(tree, dict) or depth == 0:
        return
    node = {_plain(key): value for key, value in tree.items()}
    if any(_holds_numbers(node.get(key)) for key in _MATRIX_KEYS):
        yield name, node
        return
    for key, value in tree.items():
        yield from _find_cameras(str(key), value, depth - 1)


def _chosen(cameras: dict[str, Node], wanted: str | None) -> Node:
    if not cameras:
        raise FormatError("found no camera: no key such as intrinsics or camera_matrix")
    names = [name for name in cameras if wanted is None or name.lower() == wanted.lower()]
    if len(names) != 1:
        raise FormatError(f"the cameras are {', '.join(map(repr, cameras))}; pick one with camera=")
    return cameras[names[0]]


def _calibration(node: Node, model: str | None) -> Calibration:
    if _plain(node.get("cameramodel") or "pinhole") != "pinhole":
        raise FormatError(f"the {node['cameramodel']} camera model is not supported, only pinhole")
    matrix = _numbers(next(node[key] for key in _MATRIX_KEYS if _holds_numbers(node.get(key))))
    distortion = _distortion(node)
    sides = node.get("resolution") or [node.get("imagewidth"), node.get("imageheight")]
    size = _numbers(sides)[::-1]
    stated = (int(size[0]), int(size[1])) if len(size) == 2 and np.isfinite(size).all() else None
    return Calibration(matrix, distortion, model or _model(node, len(distortion)), stated)


def _distortion(node: Node) -> Any:
    keys = [key for key in node if _DISTORTION_NAME.match(key) and node[key] is not None]
    keys = [key for key in keys if not key.endswith(("model", "type"))]
    lists = [key for key in keys if _holds_numbers(node[key])]
    lists = [key for key in lists if _USUAL_DISTORTION_KEY.fullmatch(key)][:1] or lists
    if keys and len(lists) != 1:
        raise FormatError(f"expected one list of distortion coefficients; found {listing(keys)}")
    return _numbers(node[lists[0]] if lists else ())


def _model(node: Node, coefficients: int) -> str:
    if stated := node.get("distortionmodel"):
        if _plain(stated) not in _MODELS:
            raise FormatError(f"the {stated} lens model is not supported, only radtan and fisheye")
        return _MODELS[_plain(stated)]
    flag = node.get("fisheyemodel", node.get("usefisheyemodel"))
    if flag is None and coefficients == 4:
        raise FormatError("four distortion coefficients could be radtan or fisheye; give model=")
    return "fisheye" if flag and _plain(flag) not in ("0", "false") else "radtan"


def _plain(word: Any) -> str:
    if isinstance(word, list | dict):
        raise FormatError("a list or a mapping stands where a word should")
    return re.sub(r"[\W_]", "", str(word).lower())


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and "data" in value)


def _numbers(value: Any) -> Any:
    value = value.get("data") if isinstance(value, dict) else value
    items = value if isinstance(value, list | tuple) else [value]
    rows = [item if isinstance(item, list) else [item] for item in items]
    try:
        return np.array([np.nan if cell is None else float(cell) for row in rows for cell in row])
    except (TypeError, ValueError, OverflowError):
        raise FormatError("a matrix or a list of coefficients holds more than numbers") from None
