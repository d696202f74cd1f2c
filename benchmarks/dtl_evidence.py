"""The paper's tables and figures in small, on simulated drives, as in docs/dtl-results.md.

Takes a working folder, in which it resumes. About 45 minutes on two cores.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SEEDS = (1, 2, 3)
OUT = Path(sys.argv[1])
SCENES = OUT / "classes" / "scenes"
TEACHERS = {name: OUT / f"{name}_teacher" / "weights.safetensors" for name in ("classes", "depth")}
GROUPS = {
    "classes": ["--rows", "ce,ce_eit,ce_eit_sc,ce_eit_fl,full,no_labels,voxel,six_channel"],
    "depth": ["--config", "depth", "--rows", "ce,full", "--data", SCENES],
    "few": ["--rows", "ce,full", "simulate=20", f"validation={SCENES / 'test'}"],
}


def dtl(verb, *words):
    command = [sys.executable, "-m", "pyevdtl", "dtl", verb, "--config", "tiny", *words]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(command, check=True, env=one_thread, stdout=sys.stderr)


def train_teacher(name):
    task = ["--config", "depth"] * (name == "depth")
    words = "--data", SCENES / "frames", "-o", TEACHERS[name].parent, "steps=3500"
    dtl("train", *task, "--config", "frames", *words)


def train_group(name, seed):
    teacher = TEACHERS.get(name, TEACHERS["classes"])
    dtl("ablate", *GROUPS[name], "--seeds", str(seed), "--teacher", teacher, "-o", OUT / name)


def train():
    from pyevdtl.dtl import simulated

    simulated.run(simulated.jobs(SCENES, 180) + simulated.jobs(OUT / "few" / "scenes", 20), int)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(train_teacher, TEACHERS))
        jobs = [pool.submit(train_group, name, seed) for name in GROUPS for seed in SEEDS]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    train()
