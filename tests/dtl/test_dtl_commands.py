import json
import time
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import processes
import pytest
import torch
from PIL import Image

import pyevdtl as ev
from pyevdtl import dtl
from pyevdtl.dtl.config import PRESETS, DtlConfig
from pyevdtl.training.config import read_config

SMALL = "--config tiny crop=[32,48] model.width=16 batch=4 warm_up=1 accelerator=cpu"


@pytest.fixture
def train(command, drives):
    def run(words, *more, data=drives, verb="train", fails=False):
        out = command(f"dtl {verb} {SMALL} --json {words}", *more, "--data", data, fails=fails)
        return out if fails else json.loads(out)

    return run


def launch(drives, teacher, out, *settings):
    paths = "--data", drives, "--teacher", teacher, "-o", out
    return processes.start(*f"dtl train {SMALL} --json".split(), *paths, *settings)


def test_it_learns_with_a_teacher_that_it_trains_first(train, command, drives):
    scores = train(
        "-o run steps=80 teacher_steps=60 validate_every=80", f"validation={drives}/train"
    )
    prior = train(
        "-o rows steps=1 --rows ce --seeds 1", f"validation={drives}/train", verb="ablate"
    )
    assert scores["miou"] > prior["position alone"]["miou"]["mean"]
    assert dtl.load("run/teacher/weights.safetensors").design.encoding == "frame"
    assert Image.open("run/samples.png").width > 5 * 320
    assert b"samples" in next(Path("run/curves").iterdir()).read_bytes()
    again = json.loads(
        command("dtl eval run/last.ckpt --split train --windows 50ms --json", drives)
    )
    assert again["50 ms"]["miou"] == pytest.approx(scores["miou"], abs=1e-4)


def test_the_tiny_preset_needs_no_data(command):
    scores = json.loads(
        command("dtl train --config tiny -o run simulate=2 steps=2 teacher_steps=2 --json")
    )
    night = json.loads(command("dtl eval run/weights.safetensors run/scenes/night --json"))
    assert (scores["samples"], list(night), night["10 ms"]["samples"]) == (
        6,
        ["10 ms", "50 ms", "250 ms"],
        2,
    )


@pytest.mark.parametrize(
    "words",
    [
        "model.encoding=est model.bins=3 precision=bf16-mixed",
        "model.encoding=stack_count model.count=500 optimizer=sgd learning_rate=0.2 workers=1",
        "model.resize=[64,96] scales=[0.5,2] model.dropout=true model.image_range=unit",
        "--config depth losses.gradient=0.25 losses.scale_invariant=1",
    ],
)
def test_a_step_moves_every_weight(train, words):
    train(f"-o run steps=2 teacher_steps=1 weight_decay=0 {words}")
    trained = dtl.load("run/weights.safetensors", translator=True)
    torch.manual_seed(1234)
    pairs = zip(trained.named_parameters(), dtl.Model(trained.design).parameters(), strict=True)
    assert [name for (name, after), before in pairs if torch.equal(after, before)] == []


def test_label_free_training_is_scored_against_the_teacher(
    train, command, drives, segformer, tmp_path
):
    ev.io.convert(ev.open(drives / "train/d0"), tmp_path / "own.h5")
    scores = train("--config no_labels -o run steps=2 --teacher", segformer, data="own.h5")
    words = "dtl eval run/weights.safetensors own.h5 --split test --windows 50ms --json --teacher"
    assert scores["against"] == "the teacher"
    assert json.loads(command(words, segformer))["50 ms"]["iou"] == pytest.approx(
        scores["iou"], abs=1e-3
    )


def test_translation_alone_on_the_authors_real_pairs(train, shared_data):
    data = shared_data / "ddd17_pairs"
    errors = [
        train(f"--config translation -o run{n} steps={n}", data=data)["image_error"]
        for n in (1, 30)
    ]
    assert errors[1] < errors[0]
    with pytest.raises(ValueError, match="trained only to translate"):
        dtl.load("run1/weights.safetensors").predict(None)


def test_ablation_gives_the_spread_over_seeds(train, files):
    words = "-o runs steps=2 --rows ce,ce_eit_fl --seeds 1,2 --teacher"
    summary = train(words, files["teacher"], verb="ablate")
    own = [
        json.loads(path.read_text())["miou"]
        for path in Path("runs/ce_eit_fl").glob("*/scores.json")
    ]
    assert list(summary) == ["ce", "ce_eit_fl", "position alone"]
    expected = {"mean": np.mean(own), "deviation": np.std(own, ddof=1)}
    assert summary["ce_eit_fl"]["miou"] == pytest.approx(expected)
    assert train(words, files["teacher"], verb="ablate") == summary


def test_a_killed_run_resumes_to_the_same_weights(drives, files, tmp_path):
    def start(name):
        settings = "steps=24", "save_every=3", "model.dropout=true"
        return launch(drives, files["teacher"], tmp_path / name, *settings)

    whole, killed = start("whole"), start("killed")
    while not (tmp_path / "killed" / "last.ckpt").exists():
        assert killed.poll() is None
        time.sleep(0.01)
    killed.kill()
    assert (killed.wait(), (tmp_path / "killed/weights.safetensors").exists()) == (-9, False)
    assert (start("killed").wait(), whole.wait()) == (0, 0)
    assert len({path.read_bytes() for path in tmp_path.glob("*/weights.safetensors")}) == 1


def test_two_processes_score_as_one_does(drives, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    # 18 samples make three batches, so one process has an empty turn.
    settings = "steps=6", "teacher_steps=2", "devices=2", f"validation={drives}/train"
    assert launch(drives, "train", tmp_path, *settings).wait() == 0
    curves = EventAccumulator(str(tmp_path / "curves")).Reload()
    alone = json.loads((tmp_path / "scores.json").read_text())
    for name in ("miou", "accuracy", "image_error"):
        assert curves.Scalars(f"validation/{name}")[-1].value == pytest.approx(
            alone[name], abs=1e-6
        )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--teacher {teacher11}", "the teacher's 11 classes"),
        ("--teacher {classes}", "this model takes events"),
        ("--teacher {teacher} --config depth", "gives segmentation, not depth"),
        ("--teacher missing.safetensors", "no such file"),
        ("--weights {depth} --config ce", "does not fit the model"),
        ("model.classes=3", "but the classes are 0 to 2"),
        ("model.backbone=resnet7", "a name of timm's"),
        ("model.encoding=spikes", "the encoding is one of"),
        ("model.duration=900000", "900 ms of events before it"),
        ("losses.translation=0", "need the translation loss"),
        ("labels=missing", "no such file or folder"),
        ("batch=1", "batch must be at least 2"),
    ],
)
def test_bad_settings_fail_before_training(train, files, words, message):
    assert message in train("-o run " + words.format(**files), fails=True)
    assert not list(Path().rglob("*.ckpt"))


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.iterdir()))
def test_presets_are_complete(preset):
    config = read_config(DtlConfig, [preset], PRESETS, [], data="data", out="run")
    with torch.device("meta"):
        assert (dtl.Model(config.model).translator is None) == (preset in ("ce", "ce_pl", "frames"))


@pytest.mark.parametrize("kind", ["classes", "depth"])
def test_predict(command, drives, files, kind):
    path, model = drives / "test/d3", dtl.load(files[kind])
    command("dtl predict --start 100ms --npy one.npy --weights", files[kind], path)
    command(
        "dtl predict --start 0s --end 300ms -o all.mp4 --npy all.npy --weights", files[kind], path
    )
    expected = model.predict(ev.open(path).window(100_000, 150_000))
    for result in (np.load("one.npy"), np.load("all.npy")[2]):
        assert np.isclose(result, expected, rtol=1e-3).mean() > 0.999
    assert cv2.VideoCapture("all.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 6
    assert Image.open("prediction.png").width > 400 * (2 + (kind == "classes"))


def test_export(command, files):
    model, images = dtl.load(files["classes"]), torch.rand(5, 3, 40, 56)
    report = json.loads(command("dtl export --json", files["classes"], "out.safetensors"))
    assert report["parameters"] == sum(p.numel() for p in model.parameters())
    assert dtl.load("out.safetensors", translator=True).translator is None
    command("dtl export --size 40x56", files["classes"], "out.onnx")
    (logits,) = onnxruntime.InferenceSession("out.onnx").run(None, {"images": images.numpy()})
    np.testing.assert_allclose(logits, model(images).detach(), atol=1e-4)
    assert "overwrite the input" in command(
        "dtl export out.safetensors out.safetensors", fails=True
    )
