"""One module per file format; `open_source` picks among them."""

from __future__ import annotations

import errno
import os
import re
from pathlib import Path

from pyevdtl.io.formats.aedat2 import Aedat2
from pyevdtl.io.formats.aedat4 import Aedat4
from pyevdtl.io.formats.bag import Bag, is_bag_folder
from pyevdtl.io.formats.folder import Folder, events_file
from pyevdtl.io.formats.hdf5 import Hdf5
from pyevdtl.io.formats.nmnist import NMnist
from pyevdtl.io.formats.npy import Npy, Npz
from pyevdtl.io.formats.prophesee import Dat, Raw
from pyevdtl.io.formats.text import Text
from pyevdtl.io.source import FormatError, Options, Source

_SIGNATURES: dict[bytes, type[Source] | str] = {
    rb"\x89HDF\r\n": Hdf5,
    rb"\x93NUMPY": Npy,
    rb"PK\x03\x04": Npz,
    rb"#!AER-DAT2\.": Aedat2,
    rb"#!AER-DAT4\.": Aedat4,
    rb"(%.*\n)*% (evt \d|format EVT)": Raw,
    rb"% Data file containing": Dat,
    rb"#ROSBAG|\x89MCAP|SQLite format 3": Bag,
    rb"#!AER-DAT[13]": "AEDAT 1 and 3 are not supported; convert the file to AEDAT 4 with DV",
    rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ": "this is a compressed archive; unpack it first",
}
_SUFFIXES: dict[str, type[Source]] = {
    ".raw": Raw,
    ".dat": Dat,
    ".bin": NMnist,
    ".txt": Text,
    ".csv": Text,
    ".tsv": Text,
    ".h5": Hdf5,  # its signature may follow a user block
    ".hdf5": Hdf5,
}
_SIGNED = {
    ".aedat": "AEDAT",
    ".aedat4": "AEDAT",
    ".npy": "NumPy",
    ".npz": "zip",
    ".bag": "ROS bag",
    ".db3": "SQLite",
    ".mcap": "MCAP",
}


def open_source(path: Path, options: Options) -> Source:
    """Open `path` as the format that its content, or failing that its extension, names."""
    if path.is_dir() and not is_bag_folder(path):
        return Folder(path, open_source(events_file(path), options))
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    kind = Bag if path.is_dir() else _detect(path)
    for name in ("order", "time_unit", "columns", "stream"):
        if getattr(options, name) is not None and name not in kind.accepts:
            raise FormatError(f"{name}= does not apply to {kind.format} files")
    return kind(path, options)


def _detect(path: Path) -> type[Source]:
    if not path.is_file():
        raise FormatError("this is not a regular file; pipes and devices cannot be read")
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise FormatError("the file is empty")
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head):
            if isinstance(kind, str):
                raise FormatError(kind)
            return kind
    suffix = path.suffix.lower()
    if suffix in _SIGNED:
        raise FormatError(f"the file lacks the {_SIGNED[suffix]} signature: damaged or misnamed")
    if suffix not in _SUFFIXES:
        known = ", ".join(sorted([*_SUFFIXES, *_SIGNED]))
        raise FormatError(f"unknown format; the readable ones are {known}")
    return _SUFFIXES[suffix]
