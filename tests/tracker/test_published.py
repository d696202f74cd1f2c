"""The published network, its form for inference, and its files."""

import json
import os
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import vector
from omegaconf import OmegaConf
from torch.nn import functional as F

from pyevdtl import tracker
from pyevdtl.winograd import SameConvolution

NARROW = {"width": 6, "base": 2}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Through a file laid out as Lightning writes the authors'."""
    path = tmp_path_factory.mktemp("authors") / "weights_mf.ckpt"
    settings = {"config": OmegaConf.create({"feature_dim": 384}), "seen": defaultdict(list, a=[1])}
    content = {
        "epoch": 3,
        "state_dict": vector.network().state_dict(),
        "hyper_parameters": settings,
    }
    torch.save(content, path)
    return tracker.load(path)


def test_the_test_vector(published):
    shifts, peaks = vector.run(published)
    np.testing.assert_allclose(shifts, vector.SHIFTS, atol=1e-5, rtol=0)
    np.testing.assert_allclose(peaks, vector.PEAKS, atol=1e-5, rtol=0)
    assert sum(parameter.numel() for parameter in published.parameters()) == 34_893_408
    assert not published.training


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 5e-3)])
def test_the_test_vector_for_inference(published, dtype, tolerance):
    shifts, peaks = vector.run(published.for_inference(dtype))
    np.testing.assert_allclose(shifts, vector.SHIFTS, atol=tolerance, rtol=0)
    np.testing.assert_allclose(peaks, vector.PEAKS, atol=tolerance / 5, rtol=0)


def test_the_authors_keys(published, shared_data):
    expected = json.loads((shared_data / "vectors" / "tracker_keys.json").read_text())
    assert {name: list(t.shape) for name, t in published.state_dict().items()} == expected


@pytest.mark.parametrize("slope", [0, 0.15])
def test_inference_follows_the_configuration_and_takes_tracks_in_turns(slope):
    net = vector.network(width=130, base=1, slope=slope)
    before = vector.run(net, 17)[0]
    np.testing.assert_allclose(vector.run(net.for_inference(), 17)[0], before, atol=2e-5)
    np.testing.assert_array_equal(vector.run(net, 17)[0], before)


@pytest.mark.parametrize("taps", [3, 5])
@pytest.mark.parametrize("side", [1, 8, 31])
def test_winograd_is_a_convolution(taps, side):
    torch.manual_seed(0)
    kernel, bias = torch.randn(5, 128, taps, taps) / 40, torch.randn(5)
    maps = torch.randn(2, 128, side, side + 5)
    expected = F.conv2d(maps.double(), kernel.double(), bias.double(), padding="same").float()
    torch.testing.assert_close(SameConvolution(kernel, bias)(maps), expected, atol=2e-4, rtol=0)


@pytest.mark.parametrize("training", [False, True])
def test_tracks_attend_only_within_their_scene(training):
    net = vector.network(**NARROW)
    net.joint_encoder.multihead_attention0.train(training)
    torch.manual_seed(0)
    grey, events = torch.rand(5, 1, 31, 31), torch.rand(5, 10, 31, 31)
    alone = net.step(events[:2], net.start(grey[:2]))[0]
    masked = net.step(events, net.start(grey), torch.tensor([0, 0, 1, 1, 1]))[0]
    torch.testing.assert_close(masked[:2], alone)
    assert (net.step(events, net.start(grey))[0][:2] - alone).abs().max() > 1e-4


def test_wrong_patches_are_refused():
    net = vector.network(**NARROW)
    with pytest.raises(ValueError, match=r"\(2, 10, 31, 31\), got \(3, 10, 31, 31\)"):
        net.step(torch.zeros(3, 10, 31, 31), net.start(torch.zeros(2, 1, 31, 31)))


def test_our_weights_keep_their_configuration(tmp_path):
    net, path = vector.network(**NARROW, slope=0.3), tmp_path / "net.safetensors"
    tracker.save(net, path)
    np.testing.assert_array_equal(vector.run(tracker.load(path))[0], vector.run(net)[0])
    relu = vector.run(vector.network(**NARROW, slope=0))[0]
    np.testing.assert_array_equal(vector.run(tracker.load(path, slope=0))[0], relu)


def test_weights_of_format_1_still_load():
    stored = tracker.load(Path(__file__).with_name("version1.safetensors"))
    expected = vector.run(vector.network(width=1, base=1, slope=0.2))[0]
    np.testing.assert_array_equal(vector.run(stored)[0], expected)


def test_a_checkpoints_code_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": vector.tensors(**NARROW), "callbacks": Trap()}, tmp_path / "a.ckpt")
    assert tracker.load(tmp_path / "a.ckpt").config == NARROW | {"slope": 0.1}
    assert not (tmp_path / "ran").exists()


def write_truncated(path):
    torch.save({"state_dict": vector.tensors(**NARROW)}, path)
    path.write_bytes(path.read_bytes()[:5000])


def write_changed(**changes):
    return lambda path: torch.save({"state_dict": vector.tensors(**NARROW) | changes}, path)


def write_described(**description):
    metadata = {"pyevdtl": json.dumps({"format_version": 1} | description)}
    return lambda path: safetensors.torch.save_file({"a": torch.ones(1)}, path, metadata)


def write_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("weights_mf.ckpt", "")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_text("hello"), "neither safetensors nor"),
        (write_truncated, "cannot read the weights"),
        (write_archive, "unpack it first"),
        (lambda path: torch.save({"fc.weight": torch.ones(2)}, path), "begin with fc.weight"),
        (lambda path: torch.save([1, 2], path), "no tensors"),
        (write_changed(extra=torch.ones(1)), "extra is unknown"),
        (write_changed(**{"predictor.weight": torch.ones(3, 32)}), r"\(3, 32\), not \(2, 32\)"),
        (write_changed(**{"predictor.weight": torch.full((2, 32), np.nan)}), "not finite"),
        (write_described(model="dtl", config={}), "weights of dtl"),
        (write_described(format_version=2), "newer pyevdtl"),
    ],
)
def test_foreign_files_are_refused(tmp_path, write, message):
    write(tmp_path / "other.ckpt")
    with pytest.raises(ValueError, match=f"other.ckpt: .*{message}"):
        tracker.load(tmp_path / "other.ckpt")
