"""Tables, messages and progress. Nothing printed here is read as markup."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from pyevdtl.cli import printable


def say(message: str) -> None:
    Console(soft_wrap=True).print(Text(printable(message)))


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    grid = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    for column in grid.columns:
        column.overflow = "fold"
    Console().print(grid)


@contextmanager
def progress(
    label: str, unit: str = "", total: int | None = None
) -> Iterator[Callable[[int], None]]:
    """Show a bar while standard error is a terminal; yield the function that advances it."""
    console = Console(stderr=True)
    count = TextColumn(f"{{task.completed:,}} {unit}" if unit else "")
    parts = TextColumn(label), BarColumn(), count, TimeElapsedColumn()
    with Progress(*parts, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def duration_text(microseconds: float) -> str:
    if microseconds >= 1e6:
        return f"{microseconds / 1e6:,.3f} s"
    return f"{microseconds / 1e3:.3g} ms" if microseconds >= 1e3 else f"{microseconds:.3g} us"


def rate_text(per_second: float) -> str:
    if per_second >= 1e6:
        return f"{per_second / 1e6:,.1f} M events/s"
    return f"{per_second:,.0f} events/s"
