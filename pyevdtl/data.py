"""Windows of recordings as a torch data set."""

import bisect
import operator
import os
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from pyevdtl.events import Events
from pyevdtl.io import Recording
from pyevdtl.ops.arguments import whole_number

_MOST_OPEN = 16  # each holds a file and a cache


class WindowDataset(Dataset[Any]):
    """Each item is `Events` of tensors that carry their window. Use `collate` as `collate_fn`.

    Recordings are indexed once, here. Workers may be forked or spawned, and open their own files.

    Args:
        recordings: paths, or `Recording`s; or one of either.
        duration: of each window, in microseconds.
        stride: from one window to the next, by default the duration. Windows begin at a
            recording's earliest event, and one that would pass its latest is left out.
        ends: in place of a stride, each recording's times at which windows end, such as labels'.
        targets: each recording's values, one for each of its windows. Items are then pairs.
        transform: called with the events, and the target if there is one; gives the item.
        options: those of `pyevdtl.open`, for the paths.
    """

    def __init__(
        self,
        recordings: Any,
        duration: int,
        *,
        stride: int | None = None,
        ends: Sequence[Any] | None = None,
        targets: Sequence[Any] | None = None,
        transform: Callable[..., Any] | None = None,
        **options: Any,
    ) -> None:
        if isinstance(recordings, str | os.PathLike | Recording):
            recordings = [recordings]
            ends, targets = (None if own is None else [own] for own in (ends, targets))
        if ends is not None and stride is not None:
            raise ValueError("give ends or a stride, not both")
        self.duration = whole_number("duration", duration, 1, 2**62)
        stride = whole_number("stride", duration if stride is None else stride, 1, 2**62)
        self.recordings = [
            own if isinstance(own, Recording) else Recording(own, **options) for own in recordings
        ]
        for name, lists in (("ends", ends), ("targets", targets)):
            if lists is not None and len(lists) != len(self.recordings):
                raise ValueError(
                    f"{len(self.recordings)} recordings need as many lists of {name}, "
                    f"got {len(lists)}"
                )
        self.ends: list[Any] = []
        for number, recording in enumerate(self.recordings):
            with recording:
                start, end = recording.time_range or (0, 0)
            own = (
                range(start + self.duration, end + 1, stride)
                if ends is None
                else _times(ends[number])
            )
            if targets is not None and len(targets[number]) != len(own):
                raise ValueError(
                    f"{recording.path} has {len(own)} windows but {len(targets[number])} targets"
                )
            self.ends.append(own)
        self.targets, self.transform = targets, transform
        self._firsts = list(accumulate(map(len, self.ends), initial=0))
        self._open: dict[int, None] = {}  # from the least recently read

    def __len__(self) -> int:
        return self._firsts[-1]

    def locate(self, index: int) -> tuple[int, int]:
        """An item's recording, and its place among that one's windows."""
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"item {index} is outside a data set of {len(self)}")
        index %= len(self)
        number = bisect.bisect_right(self._firsts, index) - 1
        return number, index - self._firsts[number]

    def __getitem__(self, index: int) -> Any:
        number, place = self.locate(index)
        events = self._read(number, int(self.ends[number][place])).to("cpu")
        item = (events,) if self.targets is None else (events, self.targets[number][place])
        if self.transform is not None:
            return self.transform(*item)
        return events if self.targets is None else item

    def _read(self, number: int, end: int) -> Events:
        self._open[number] = self._open.pop(number, None)
        if len(self._open) > _MOST_OPEN:
            stale = next(iter(self._open))
            del self._open[stale]
            self.recordings[stale].close()
        return self.recordings[number].window(end - self.duration, end)


def _times(ends: Any) -> np.ndarray:
    times = np.asarray(ends)
    if times.ndim != 1 or (times.dtype.kind not in "iu" and len(times)):
        raise TypeError(
            f"a recording's ends are a list of whole microseconds, got {times.dtype} of shape "
            f"{times.shape}"
        )
    return times.astype(np.int64)
