"""The representations beside their peers, a Numba loop and the memory floor."""

import numba_loops
import numpy as np
import pytest
import torch
from floor import floor
from peers import PEERS
from workloads import REAL, WORKLOADS, workload

import pyevdtl as ev

OPS = {
    "voxel grid": ("voxel_grid", {"bins": 5}, np.float32),
    "histogram": ("histogram", {"bins": 5}, np.float32),
    "histogram, uint8": ("histogram", {"bins": 5}, np.uint8),
    "stack": ("event_stack", {"bins": 3}, np.float32),
    "time surface": ("time_surface", {}, np.float32),
    "binned time surface": ("binned_time_surface", {"bins": 5}, np.float32),
}
COMMON = ["pyevdtl numpy", "pyevdtl torch", "numba", "floor 1", "floor 2"]
CASES = [
    (work, label, contender)
    for work in WORKLOADS
    for label, (name, _, _) in OPS.items()
    for contender in (*COMMON, *PEERS[name])
]


def assert_agree(theirs, ours, windows):
    theirs = np.reshape(theirs, ours.shape)
    if ours.dtype == np.uint8:  # the others wrap where we saturate
        theirs = np.where(ours == 255, 255, theirs)
    # With many windows, ours end 1 us after the last event and the peers' voxel grids on it.
    np.testing.assert_allclose(theirs, ours, rtol=1e-4, atol=2e-3 if windows == 1 else 2e-2)


@pytest.mark.parametrize(("work", "label", "contender"), CASES)
def test_representation(measure, work, label, contender):
    name, settings, dtype = OPS[label]
    op, load = getattr(ev, name), workload(work)
    events, window, windows = load.events, load.window, len(load.pieces)
    ours = op(events, window=window, dtype=dtype, **settings)
    per_window = ours if window else [ours]

    if contender.startswith("pyevdtl"):
        if contender.endswith("torch"):
            events, dtype = events.to("cpu"), getattr(torch, np.dtype(dtype).name)
            window = window and tuple(map(torch.from_numpy, window))

        def run():
            return op(events, window=window, dtype=dtype, **settings)

        np.testing.assert_array_equal(run(), ours)
    elif contender.startswith("floor"):
        run = floor([events.x, events.y, events.t, events.p], [ours], int(contender[-1]))
    elif contender == "numba":
        loop, shape = getattr(numba_loops, name), (windows, *per_window[0].shape)

        def run():
            grids = np.zeros(shape, dtype)
            for piece, grid in zip(load.pieces, grids, strict=True):
                loop(piece.x, piece.y, piece.t, piece.p, grid)
            return grids

        assert_agree(run(), ours, windows)
    else:
        pytest.importorskip(contender)
        peers = [PEERS[name][contender](piece, dtype) for piece in load.pieces]
        for peer, grid in zip(peers, per_window, strict=True):
            expected = peer.expected(grid) if peer.expected else grid
            assert_agree(peer.as_ours(peer.run()), expected, windows)
        stack = torch.stack if contender == "torch" else np.stack
        run = peers[0].run if windows == 1 else lambda: stack([peer.run() for peer in peers])

    large = len(events) >= 1_000_000
    targets = {"library": 5 if large else 2.5, "numba": 2 if large else 1.3}
    measure(run, "Representations", (work, label), contender, targets=targets, real=REAL)
