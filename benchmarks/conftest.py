import os
import time

import pytest

THREADS = 2

# Before the libraries that read them are imported.
for variable in ("OMP", "MKL", "RAYON", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = str(THREADS)
os.environ["POLARS_MAX_THREADS"] = str(THREADS)


@pytest.fixture(autouse=True)
def _equal_threads():
    import torch

    import pyevdtl as ev

    torch.set_num_threads(THREADS)
    ev.set_num_threads(THREADS)


@pytest.fixture
def measure(benchmark):
    """Times `run` as one cell of the report: a row of a table, under a contender."""

    def timed(run, table, row, contender, **notes):
        benchmark.group = f"{table}: {' / '.join(row)}"
        benchmark.extra_info.update(table=table, row=row, contender=contender, **notes)
        time.sleep(0.02)  # lets the previous contender's threads stop spinning
        run()
        benchmark(run)

    return timed
