"""Preprocess a recording of any length as RVT does, holding one window in memory at a time.

    python examples/rvt_preprocessing.py RECORDING LABELS.npy OUT.h5

LABELS.npy holds times in microseconds, or Prophesee's boxes. OUT.h5 gets `t`, each distinct label
time, and `data`, (labels, 20, H / 2, W / 2) uint8 counts. Needs the `io` extra.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np

import pyevdtl as ev
from pyevdtl.io.output import whole_file
from pyevdtl.transforms import StackedHistogram

BINS, CUTOFF, DURATION = 10, 10, 50_000


def label_times(path):
    labels = np.load(path)
    if labels.dtype.names:
        labels = labels["t" if "t" in labels.dtype.names else "ts"]
    return np.unique(labels).astype(np.int64, casting="same_kind")


def tensors(recording, times):
    stack = StackedHistogram(BINS, *recording.size, count_cutoff=CUTOFF)
    # RVT's windows are closed at both ends.
    for events in recording.windows(ends=times + 1, duration=DURATION + 1):
        # It raises a time that steps back to the one before.
        counts = stack.construct(events.replace(t=np.maximum.accumulate(events.t)))
        yield counts[:, 1::2, 1::2]  # its nearest-neighbour halving


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("recording", "labels", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--size", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"))
    options = parser.parse_args(arguments)
    times = label_times(options.labels)
    with (
        ev.open(options.recording, options.size) as recording,
        whole_file(options.out, protect=[recording.events_path, options.labels]) as temporary,
        h5py.File(temporary, "w") as out,
    ):
        shape = 2 * BINS, recording.size[0] // 2, recording.size[1] // 2
        out["t"] = times
        data = out.create_dataset(
            "data",
            (len(times), *shape),
            np.uint8,
            maxshape=(None, *shape),
            chunks=(1, *shape),
            compression="lzf",
        )
        for index, tensor in enumerate(tensors(recording, times)):
            data[index] = tensor
    print(f"Wrote {len(times)} tensors of shape {shape} to {options.out}")


if __name__ == "__main__":
    main()
