"""Which column of a table is which, and what unit its times are in."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pyevdtl.events import MAX_SIDE, to_microseconds
from pyevdtl.io.source import Array, FormatError, Options

_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "[u\u00b5\u03bc](?:s|secs?)|micros|microseconds?",
    "ns": "ns|nsecs?|nanos|nanoseconds?",
}
_TIME = r"(?:time ?stamp|time|stamp|t)s?"
_DETAIL = r"(?: ?(?:coord|coordinate|pos|position|addr|address|px|pix|pixel)s?|s)?(?: px)?(?: \d+)*"
_NAMES = {
    "x": rf"(?:x|col|column){_DETAIL}",
    "y": rf"(?:y|row){_DETAIL}",
    "t": rf"{_TIME}(?: ?(?:in )?(?:{'|'.join(_UNITS.values())}))?|\w*seconds",
    "p": r"(?:ps?|pols?|polarity|polarities|on|sign)(?: \d+)*",
}
_ORDERS = ("txyp", "xytp", "xypt", "tpxy", "ptxy", "pxyt")
ENOUGH_ROWS = 32
_NOT_MICROSECONDS = 10**17  # over 3,000 years
LATEST_SECOND = 10**11  # likewise
ASK_FOR_UNIT = "give time_unit= (s, ms, us or ns)"


def _words(name: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", name.lower()))
    return re.sub(r"^(events?|pixel|pos) ", "", words)


def role(name: str) -> str | None:
    """Which of x, y, t and p a column of this name holds, if any."""
    words = _words(name)
    return next((key for key, pattern in _NAMES.items() if re.fullmatch(pattern, words)), None)


def unit_in(name: str) -> str | None:
    """The unit in a name such as `t_us`, `Time [ms]` or `seconds`."""
    words = _words(name)
    if re.fullmatch(_TIME, words):
        return None
    lead = rf"(?:{_TIME} ?(?:in )?)?"
    return next((u for u, text in _UNITS.items() if re.fullmatch(f"{lead}(?:{text})", words)), None)


def by_name(names: Sequence[str]) -> dict[str, int] | None:
    """The positions of x, y, t and p, if exactly one name fits each."""
    roles = [role(name) for name in names]
    if any(roles.count(key) != 1 for key in "xytp"):
        return None
    return {key: roles.index(key) for key in "xytp"}


def by_option(options: Options, names: Sequence[str]) -> dict[str, int] | None:
    """The positions of x, y, t and p, if the user gave them."""
    if options.columns is not None:
        return {key: _position(options.columns[key], names) for key in "xytp"}
    if options.order is None:
        return None
    if len(names) != 4:
        raise FormatError(f"order= names 4 columns, but there are {len(names)}; use columns=")
    return {key: options.order.index(key) for key in "xytp"}


def _position(wanted: str | int, names: Sequence[str]) -> int:
    if isinstance(wanted, str):
        if wanted in names:
            return names.index(wanted)
        folded = [name.casefold() for name in names]
        if folded.count(wanted.casefold()) == 1:
            return folded.index(wanted.casefold())
    elif 0 <= wanted < len(names):
        return wanted
    found = listing(names) if any(names) else f"{len(names)} unnamed ones, numbered from 0"
    raise FormatError(f"columns= asks for {wanted!r}, but the columns are: {found}")


def listing(names: Sequence[str] | Mapping[str, Any]) -> str:
    shown = [name[:80] for name in list(names)[:20]]
    return ", ".join(shown) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def by_values(sample: Array, options: Options) -> dict[str, int]:
    """The positions of x, y, t and p, if the first rows allow only one reading."""
    if sample.shape[1] != 4:
        raise FormatError(
            f"there are {sample.shape[1]} unnamed columns; say which are x, y, t, p with columns="
        )
    columns = np.ascontiguousarray(sample.T, np.float64)
    # A few strays must not hide the order: checking the events reports them far better.
    side = MAX_SIDE if options.size is None else 2 * max(options.size)
    whole = columns == np.rint(columns)
    pixel, polarity = abs(columns) < side, whole & (abs(columns) <= 1)
    possible, with_whole_pixels = [], []
    for order in _ORDERS:
        x, y, p = map(order.index, "xyp")
        if np.count_nonzero(~(pixel[x] & pixel[y] & polarity[p])) <= len(sample) // 100:
            possible.append(order)
            if whole[x].all() and whole[y].all():
                with_whole_pixels.append(order)
    possible = with_whole_pixels or possible
    if len(possible) > 1 and len(sample) >= ENOUGH_ROWS:
        possible = [order for order in possible if _rises(columns[order.index("t")])] or possible
    # Of the usual layouts, only the Event Camera Dataset's begins with fractional times.
    if not len(sample) or (_ORDERS[0] in with_whole_pixels and not whole[0].all()):
        possible = [_ORDERS[0]]
    if len(possible) != 1:
        doubt = f"could be {' or '.join(possible)}" if possible else "fit no usual order"
        raise FormatError(f"the unnamed columns {doubt}; give order=, such as txyp or xytp")
    return {key: possible[0].index(key) for key in "xytp"}


def is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool((values == np.rint(values)).all())


def _rises(t: Array) -> bool:
    return bool(t[-1] > t[0] and (np.diff(t) < 0).sum() <= len(t) // 100)


def unit_of_whole_times(sample: Array) -> str:
    """Times that state no unit are microseconds, if they are integers that can be."""
    if len(sample) and sample.dtype.kind == "f":
        raise FormatError(f"the times are floats such as {sample[-1]} in no unit; {ASK_FOR_UNIT}")
    if len(sample) and sample.max() >= _NOT_MICROSECONDS:
        raise FormatError(f"{sample.max()} is too large for microseconds; {ASK_FOR_UNIT}")
    return "us"


def microseconds(t: Array, unit: str) -> Array:
    if unit == "us" and t.dtype.kind in "iu" and (t.dtype.itemsize < 8 or t.dtype.kind == "i"):
        return np.ascontiguousarray(t, np.int64)
    try:
        return to_microseconds(t.astype(t.dtype.newbyteorder("="), copy=False), unit)
    except ValueError as error:
        worst = t[np.argmax(np.where(np.isfinite(t), np.abs(t), np.inf))]
        raise FormatError(f"the time {worst} {unit} does not fit in int64 microseconds") from error
