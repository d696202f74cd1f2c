"""The paper's tables and figures in small, on simulated drives, as in docs/dtl-results.md.

Takes a working folder, in which it resumes. About an hour on two cores.
"""

import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from workloads import DATA

from pyevdtl.drawing import sheet
from pyevdtl.dtl import LossWeights, dual_transfer_losses, load, load_teacher, pictures, simulated
from pyevdtl.dtl.batches import Samples
from pyevdtl.dtl.data import Span, open_data, usable
from pyevdtl.dtl.evaluation import evaluate, position_prior

DOCS = Path(__file__).resolve().parents[1] / "docs"
OUT = Path(sys.argv[1])
SCENES = OUT / "classes" / "scenes"
TEACHERS = {name: OUT / f"{name}_teacher" / "weights.safetensors" for name in ("classes", "depth")}
GROUPS = {
    "classes": [
        "--rows",
        "ce,ce_eit,ce_eit_sc,ce_eit_fl,full,no_labels,voxel,six_channel,no_sc,ce_pl",
    ],
    "depth": ["--config", "depth", "--rows", "ce,full", "--data", SCENES],
    "long": ["--rows", "ce,full", "steps=3600", "--data", SCENES],
    "few": ["--rows", "ce,full", "simulate=20", f"validation={SCENES / 'test'}"],
}


def seeds_of(group):
    return (1,) if group == "long" else (1, 2, 3)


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
    simulated.run(simulated.jobs(SCENES, 180) + simulated.jobs(OUT / "few" / "scenes", 20), int)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(train_teacher, TEACHERS))
        jobs = [pool.submit(train_group, name, seed) for name in GROUPS for seed in seeds_of(name)]
    for job in jobs:
        job.result()


def models(group, row):
    folders = (OUT / group / row / f"seed{seed}" for seed in seeds_of(group))
    return [load(folder / "weights.safetensors", translator=True) for folder in folders]


def items(folder, design, history=250_000):
    """The same moments serve every window."""
    train, test, _ = open_data(folder, design)
    return [item for item in train + test if item.history >= history]


def spread(nets, folder, names, duration=50_000, history=250_000, scale=100, digits=1):
    own = items(folder, nets[0].design, history)
    scores = [evaluate(net, own, Span(duration)) for net in nets]
    values = scale * np.array([[score[name] for name in names] for score in scores])
    if len(nets) == 1:
        return [f"{value:.{digits}f}" for value in values[0]]
    pairs = zip(values.mean(0), values.std(0, ddof=1), strict=True)
    return [f"{mean:.{digits}f} ± {deviation:.{digits}f}" for mean, deviation in pairs]


def table(header, rows):
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    print("\n".join("| " + " | ".join(line) + " |" for line in lines), end="\n\n", flush=True)


def prior(design):
    train = items(SCENES / "train", design, 50_000)
    return position_prior(design, train, items(SCENES / "test", design))


def report_classes():
    nets = {row: models("classes", row) for row in GROUPS["classes"][1].split(",")}
    rows = {
        row: [
            *spread(own, SCENES / "test", ["miou", "accuracy"]),
            *(spread(own, SCENES / "test", ["miou"], d)[0] for d in (10_000, 250_000)),
        ]
        for row, own in nets.items()
    }
    scores = prior(nets["ce"][0].design)
    rows["position alone"] = [*(f"{100 * scores[n]:.1f}" for n in ("miou", "accuracy")), "", ""]
    table(["Row", "mIoU", "Accuracy", "mIoU, 10 ms", "mIoU, 250 ms"], rows)

    lit = {
        "teacher, on frames": [load(TEACHERS["classes"])],
        "ce": nets["ce"],
        "full": nets["full"],
    }
    lights = "test", "night", "overexposed"
    rows = {row: [spread(own, SCENES / x, ["miou"])[0] for x in lights] for row, own in lit.items()}
    table(["Model", "Day", "Night", "Over-exposed"], rows)

    rows = {
        f"{row}, {drives} drives, {steps} steps": [
            *spread(models(group, row), scenes / "train", ["miou"], history=150_000),
            *spread(models(group, row), SCENES / "test", ["miou"]),
        ]
        for group, scenes, drives, steps in (
            ("classes", SCENES, 180, 900),
            ("long", SCENES, 180, 3600),
            ("few", OUT / "few" / "scenes", 20, 900),
        )
        for row in ("ce", "full")
    }
    table(["Row", "Training drives", "Held-out drives"], rows)


def report_gradients():
    """Each weighted loss's pull on the shared encoder, at the end of the first seed's training."""
    net, weights = models("classes", "full")[0].train(), LossWeights()
    teacher = load_teacher(TEACHERS["classes"], net.design)
    samples = Samples(items(SCENES / "train", net.design, 150_000), Span(50_000), True, True)
    found = defaultdict(list)

    def gradient(term):
        parts = torch.autograd.grad(term, list(net.encoder.parameters()), retain_graph=True)
        return torch.cat([part.flatten() for part in parts])

    for batch in samples.in_order(8):
        outputs = net.branches(batch.images(net))
        terms = dual_transfer_losses(
            outputs, net.design, weights, batch.frames, batch.targets, teacher
        )
        pulls = {
            name: getattr(weights, name) * gradient(term)
            for name, term in terms.items()
            if name != "loss"
        }
        for name, pull in pulls.items():
            found[name].append(
                [
                    pull.norm() / pulls["task"].norm(),
                    torch.cosine_similarity(pull, pulls["task"], 0),
                ]
            )
    rows = {name: [f"{mean:.2f}" for mean in np.mean(own, 0)] for name, own in found.items()}
    table(["Loss", "Size beside the task's", "Cosine with the task's"], rows)


def report_depth():
    names = ["abs_rel", "rmse_log", "si_log", "delta1", "delta2", "delta3"]
    nets = {row: models("depth", row) for row in ("ce", "full")}
    nets["teacher, on frames"] = [load(TEACHERS["depth"])]
    rows = {
        row: spread(own, SCENES / "test", names, scale=1, digits=3) for row, own in nets.items()
    }
    scores = prior(nets["ce"][0].design)
    table(["Row", *names], rows | {"position alone": [f"{scores[name]:.3f}" for name in names]})


def draw():
    """The first three test drives, and the first seed."""

    def tiles(net, span, number):
        batch = Samples(items(SCENES / "test", net.design), span, True, True).batch([2 * number])
        predicted, image = net.infer(batch.images(net), translate=True)
        return dict(pictures.tiles(net.design, batch, 0, predicted, batch.targets, image, False))

    alone, full = (models("classes", row)[0] for row in ("ce_eit", "full"))
    depth, translations, depths = models("depth", "full")[0], [], []
    for number in range(3):
        without, both = (tiles(net, Span(50_000), number) for net in (alone, full))
        translations += [(name, both[name]) for name in ("events", "frame")]
        translations += [("no transfer", without["translation"]), ("full", both["translation"])]
        translations += [(name, both[name]) for name in ("classes", "truth")]
        by_count = {n: tiles(depth, Span(50_000, n), number) for n in (2000, 6000, 18_000)}
        depths += [(f"{n:,} events", own["depth"]) for n, own in by_count.items()]
        depths += [(name, by_count[2000][name]) for name in ("truth", "frame")]
    sheet(translations, 6, 160).save(DOCS / "dtl-translation.png", optimize=True)
    sheet(depths, 5, 160).save(DOCS / "dtl-depth.png", optimize=True)


def report_real():
    """Mean absolute error on shake_b, after training on shake_a."""
    words = "--data", DATA / "shake_a", f"validation={DATA / 'shake_b'}", "-o", OUT / "shake"
    dtl("train", "--config", "translation", *words, "crop=[160,208]", "flip=false", "batch=4")
    net = load(OUT / "shake" / "weights.safetensors", translator=True)
    train, test = (
        usable(items(DATA / name, net.design, 0), net.design, True, False)
        for name in ("shake_a", "shake_b")
    )
    moving = [item for item in test if len(item.events(Span(50_000))) > 20_000]
    rows = defaultdict(list)
    for part in (test, moving):
        frames = np.array([item.frame() for item in part])
        rows["translation"].append(f"{evaluate(net, part, Span(50_000))['image_error']:.3f}")
        for name, source in (("shake_a's", train), ("shake_b's own", test)):
            mean = np.mean([item.frame() for item in source], 0)
            rows[f"{name} mean frame"].append(f"{abs(frames - mean).mean():.3f}")
    table(["Prediction", f"All {len(test)} frames", f"The {len(moving)} in motion"], rows)


if __name__ == "__main__":
    train()
    report_classes()
    report_gradients()
    report_depth()
    draw()
    if DATA.is_dir():
        report_real()
