"""Writing a file or a folder whole or not at all."""

from __future__ import annotations

import errno
import filecmp
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

_unfinished: set[Path] = set()


def discard_unfinished() -> None:
    """Remove every temporary file, for a process that is about to end without unwinding."""
    for temporary in _unfinished:
        _remove(temporary)


def seconds_text(microseconds: int) -> str:
    """Exact, where a float would round a Unix time."""
    whole, part = divmod(abs(int(microseconds)), 10**6)
    return f"{'-' * int(microseconds < 0)}{whole}.{part:06d}"


@contextmanager
def whole_file(path: Path, *, protect: Path | Iterable[Path] | None = None) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success and is removed otherwise.

    `protect` holds the inputs, which `path` may not be under any name.
    """
    inputs = [protect] if isinstance(protect, Path) else protect or ()
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path}: the output would overwrite the input")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():
        raise ValueError(f"{path}: the output is not a regular file")
    with _temporary(path, Path.touch) as temporary:
        yield temporary
        temporary.replace(path.resolve())


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` on success.

    A folder that has files is never replaced, since they may be the user's. It is accepted if it
    already holds everything that was written.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with _temporary(path, Path.mkdir) as temporary:
        yield temporary
        if not (path.exists() and any(path.iterdir())):
            temporary.replace(path.resolve())
            return
        for new in filter(Path.is_file, temporary.rglob("*")):
            old = path / new.relative_to(temporary)
            if not (old.is_file() and filecmp.cmp(new, old, shallow=False)):
                raise ValueError(f"{path} exists with other content; remove it or choose another")


@contextmanager
def _temporary(path: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    # Encoders go by the extension. tempfile would make the result private to its owner.
    temporary = path.resolve().with_name(f".{secrets.token_hex(8)}.partial{path.suffix}")
    with _watched(temporary):
        try:
            create(temporary)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        try:
            yield temporary
        finally:
            _remove(temporary)


@contextmanager
def _watched(temporary: Path) -> Iterator[None]:
    """A killed process cannot clean up, so a shell waits for its end of a pipe to close.

    The shell has a session of its own, which a signal to the whole job misses.
    """
    command = ["/bin/sh", "-c", 'read _; command -p rm -rf -- "$0"', str(temporary)]
    with Popen(
        command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
    ) as shell:
        _unfinished.add(temporary)
        try:
            yield
        finally:
            _unfinished.discard(temporary)
            shell.kill()  # forked workers may keep the pipe open


def _remove(temporary: Path) -> None:
    if temporary.is_dir():
        shutil.rmtree(temporary)
    temporary.unlink(missing_ok=True)
