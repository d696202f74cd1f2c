"""Writing a file whole or not at all."""

from __future__ import annotations

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_unfinished: set[Path] = set()


def discard_unfinished() -> None:
    """Remove every temporary file, for a process that is about to end without unwinding."""
    for temporary in _unfinished:
        temporary.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, *, protect: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success and is removed otherwise.

    `protect` is the input, which `path` may not be under any name.
    """
    if protect is not None and path.exists() and path.samefile(protect):
        raise ValueError(f"{path}: the output would overwrite the input")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():
        raise ValueError(f"{path}: the output is not a regular file")
    target = path.resolve()
    # Encoders go by the extension. tempfile would make the result private to its owner.
    temporary = target.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    _unfinished.add(temporary)
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)
