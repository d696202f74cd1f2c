"""Events to dense grids.

Every function here takes `Events` or a batch, and:

- `window=(start, end)`: half-open microseconds, by default `events.window`, else all the events.
  On a stream, K starts and ends give (K, ...). On a batch of B, scalars apply to every sample,
  B values pair with the samples, and (B, K) gives (B, K, ...).
- `dtype=`: float32 by default.
- `out=`: an array of the result's shape, which is overwritten and returned.

Below, s is +1 for ON and -1 for OFF, and u = (t - start) / (end - start).
"""

from typing import Any, Literal

from pyevdtl._arrays import Array
from pyevdtl._limits import MAX_BINS, MAX_DEPTH
from pyevdtl.events import EventBatch, Events
from pyevdtl.ops.arguments import is_second, number, whole_number
from pyevdtl.ops.representation import Representation
from pyevdtl.ops.windows import Window

_histogram = Representation("histogram", "int bins, int? cutoff", lambda bins, _: (bins, 2), True)
_event_stack = Representation("event_stack", "int bins, bool by_count", lambda n, _: (n,), True)
_voxel_grid = Representation("voxel_grid", "int bins, bool normalize", lambda bins, _: (bins,))
dsec_voxel_grid = Representation("dsec_voxel_grid", "int bins, bool normalize", lambda n, _: (n,))
_count_mean_std = Representation("count_mean_std", "bool released_order", lambda _: (6,))
_time_surface = Representation("time_surface", "float tau, bool linear", lambda *_: (2,))
_binned_time_surface = Representation("binned_time_surface", "int bins", lambda bins: (bins, 2))
_tore = Representation("tore", "int depth", lambda depth: (2, depth))


def histogram(
    events: Events | EventBatch,
    bins: int = 1,
    cutoff: int | None = None,
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """Counts of shape (bins, 2, H, W), OFF then ON, each at most `cutoff`.

    An event's bin is `bins * (t - start) // (end - start)`. Integer outputs saturate.

    >>> events = Events([0, 0, 1], [0, 0, 0], [0, 25, 60], [1, 0, 1], size=(1, 2))
    >>> histogram(events, bins=2, dtype="uint8")[:, :, 0].tolist()
    [[[1, 0], [1, 0]], [[0, 0], [0, 1]]]
    """
    if cutoff is not None:
        cutoff = whole_number("cutoff", cutoff, 0, 2**31 - 1)
    return _histogram(events, (whole_number("bins", bins, 1, MAX_BINS), cutoff), window, dtype, out)


def event_stack(
    events: Events | EventBatch,
    bins: int = 3,
    by: Literal["time", "count"] = "time",
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """Sums of s, of shape (bins, H, W): the stacks of Wang et al. (2019).

    By time, bins are the histogram's. By count, stored event i of the window's n goes to bin
    `bins * i // n`. Integer outputs saturate.

    >>> events = Events([0, 0, 1], [0, 0, 0], [0, 25, 60], [1, 0, 1], size=(1, 2))
    >>> event_stack(events, bins=3, by="count")[:, 0].tolist()
    [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0]]
    """
    settings = whole_number("bins", bins, 1, MAX_BINS), is_second("by", by, "time", "count")
    return _event_stack(events, settings, window, dtype, out)


def voxel_grid(
    events: Events | EventBatch,
    bins: int = 5,
    normalize: bool = False,
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """E2VID's grid of shape (bins, H, W): bin b sums s * max(0, 1 - |b - (bins - 1) * u|).

    Float coordinates also spread bilinearly over four pixels. `normalize` gives each window's
    non-zero cells zero mean and unit population deviation, or zeros if they are all equal.

    >>> events = Events([0, 0, 1], [0, 0, 0], [0, 25, 100], [1, 0, 1], size=(1, 2))
    >>> voxel_grid(events, bins=3)[:, 0].tolist()
    [[0.5, 0.0], [-0.5, 0.0], [0.0, 1.0]]
    """
    settings = whole_number("bins", bins, 1, MAX_BINS), bool(normalize)
    return _voxel_grid(events, settings, window, dtype, out)


def count_mean_std(
    events: Events | EventBatch,
    order: Literal["paper", "released"] = "paper",
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """Ev-SegNet's image of shape (6, H, W): counts, means of u, and sample deviations of u.

    Each comes as OFF then ON. `order="released"` gives the order of the authors' files instead:
    ON count, OFF count, ON mean, ON deviation, OFF mean, OFF deviation. A mean of no events, and
    a deviation of fewer than two, is 0.

    >>> events = Events([0, 0, 0], [0, 0, 0], [0, 25, 50], [1, 1, 1], size=(1, 1))
    >>> count_mean_std(events, window=(0, 100)).ravel().tolist()
    [0.0, 3.0, 0.0, 0.25, 0.0, 0.25]
    """
    settings = (is_second("order", order, "paper", "released"),)
    return _count_mean_std(events, settings, window, dtype, out)


def time_surface(
    events: Events | EventBatch,
    tau: float = 30_000,
    decay: Literal["exp", "linear"] = "exp",
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """exp(-age / tau) or max(0, 1 - age / tau), of shape (2, H, W), OFF then ON.

    The age is the window's end minus the newest time at that pixel and polarity; `tau` is in
    microseconds. Cells where nothing fired inside the window are 0.

    >>> events = Events([0, 0, 1], [0, 0, 0], [0, 25, 50], [1, 1, 0], size=(1, 2))
    >>> time_surface(events, tau=100, decay="linear")[:, 0].tolist()
    [[0.0, 1.0], [0.75, 0.0]]
    """
    settings = number("tau", tau, 1e-6), is_second("decay", decay, "exp", "linear")
    return _time_surface(events, settings, window, dtype, out)


def binned_time_surface(
    events: Events | EventBatch,
    bins: int = 5,
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """The newest u in each of the histogram's cells, or 0: shape (bins, 2, H, W).

    This is the input of the data-driven feature tracker (Messikommer et al., 2023).

    >>> events = Events([0, 0, 0], [0, 0, 0], [10, 25, 75], [1, 1, 0], size=(1, 1))
    >>> binned_time_surface(events, bins=2, window=(0, 100))[:, :, 0, 0].tolist()
    [[0.0, 0.25], [0.75, 0.0]]
    """
    settings = (whole_number("bins", bins, 1, MAX_BINS),)
    return _binned_time_surface(events, settings, window, dtype, out)


def tore(
    events: Events | EventBatch,
    depth: int = 8,
    *,
    window: Window = None,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """The TORE volume (Baldwin et al., 2022) of shape (2, depth, H, W): OFF then ON, newest first.

    Each is ln((age + 1) / 151), with the age at the window's end held between 150 microseconds
    and 5 seconds. A missing event counts as the oldest, so empty cells are 10.41 and not 0.

    >>> events = Events([0, 0], [0, 0], [0, 1000], [1, 1], size=(1, 1))
    >>> tore(events, depth=3, dtype=float)[1, :, 0, 0].round(2).tolist()
    [0.0, 1.89, 10.41]
    """
    return _tore(events, (whole_number("depth", depth, 1, MAX_DEPTH),), window, dtype, out)
