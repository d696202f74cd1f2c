"""The `pyevdtl` command."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Sequence

from pyevdtl._optional import require
from pyevdtl.io.output import discard_unfinished

_OPTION = re.compile(
    r"(?<= )(size|order|time_unit|columns|stream|drop_outside|camera|model)=(?:True)?(?![\w.]\w)"
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    previous = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        require("typer", extra="cli")
        require("rich", extra="cli")
        from pyevdtl.cli.app import app

        words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
        return int(app(words, prog_name="pyevdtl", standalone_mode=False) or 0)
    except (ValueError, ImportError) as error:
        return _fail(_OPTION.sub(lambda match: "--" + match[1].replace("_", "-"), str(error)))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause)
    except MemoryError:
        return _fail("out of memory; try a shorter window or fewer bins")
    except Exception as error:
        # Usage errors come from Click or from Typer's own copy of it, depending on the release.
        if not hasattr(error, "format_message"):
            raise
        return _fail(error.format_message(), status=2)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop(number: int, _: object) -> None:
    # Raising would not do: h5py often runs handlers inside finalizers, which swallow exceptions.
    discard_unfinished()
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def printable(text: str) -> str:
    """One line in which names and text from files cannot control the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _fail(message: str, status: int = 1) -> int:
    print(f"pyevdtl: {printable(message)}", file=sys.stderr)
    return status
