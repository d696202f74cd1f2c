import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import twins
from cases import random_events
from named_values import filled, uniform

import pyevdtl as ev
from pyevdtl import dtl


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


def test_the_papers_parameter_counts():
    with torch.device("meta"):
        assert count(dtl.Model()) == 59_340_454
        assert count(dtl.Model(translator=True)) == 60_479_460 - 27  # without their projection


def test_the_authors_checkpoint_matches_the_test_vector(shared_data, tmp_path):
    shapes = json.loads((shared_data / "vectors" / "dtl_keys.json").read_text())
    state = {f"module.{name}": filled(name, shape, gain=3) for name, shape in shapes.items()}
    torch.save({"epoch": 3, "state_dict": state}, tmp_path / "model_best.pth.tar")
    expected = np.load(shared_data / "vectors" / "dtl_outputs.npz")
    images = torch.from_numpy(np.maximum(0, 4 * uniform("events", (1, 3, 128, 160)) - 3)).float()
    model = dtl.load(tmp_path / "model_best.pth.tar", translator=True)
    for form in (model, model.for_inference()):
        with torch.no_grad():
            outputs = form.branches(images)
        for name, result in (("logits", outputs.prediction), ("image", outputs.image)):
            wanted = expected[name].reshape(1, -1, 32, 40)
            np.testing.assert_allclose(result[..., ::4, ::4], wanted, atol=1e-4, rtol=0)
    assert count(dtl.load(tmp_path / "model_best.pth.tar")) == 59_340_454


@pytest.mark.parametrize(
    "settings",
    [
        {"backbone": "tiny", "output_stride": 8, "last_kernel": 3},
        {"backbone": "resnet18", "channels": 7, "width": 128},
        {"backbone": "resnet26", "task": "depth"},
        {"backbone": "mobilenetv2_050"},
    ],
    ids=lambda settings: settings["backbone"],
)
@pytest.mark.parametrize("size", [(37, 50), (16, 16)], ids=str)
def test_any_backbone_and_size_and_its_form_for_inference(settings, size):
    torch.manual_seed(0)
    model = dtl.Model(translator=True, **{"width": 32} | settings)
    images = torch.rand(4, settings.get("channels", 3), *size)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        model.branches(images)
        plain, fast = (m.branches(images) for m in (model.eval(), model.for_inference()))
        rough = model.for_inference(torch.bfloat16)(images)
    assert plain.prediction.shape == (4, 1 if "task" in settings else 6, *size)
    assert plain.image.shape == (4, 3, *size)
    scale = float(plain.prediction.abs().max())
    torch.testing.assert_close(fast.prediction, plain.prediction, atol=1e-4 * scale, rtol=0)
    torch.testing.assert_close(fast.image, plain.image, atol=1e-3, rtol=0)
    assert (rough - plain.prediction).abs().mean() < 0.05 * scale


def test_imagenet_weights_by_name_for_any_channels():
    try:
        model = dtl.Model(backbone="resnet18.a1_in1k", pretrained=True, encoding="six_channel")
    except ValueError:
        pytest.skip("the model hub cannot be reached")
    source = timm.create_model("resnet18.a1_in1k", pretrained=True)
    backbone = model.encoder.backbone
    torch.testing.assert_close(backbone.conv1.weight, source.conv1.weight.repeat(1, 2, 1, 1) / 2)
    torch.testing.assert_close(backbone.layer4.state_dict(), source.layer4.state_dict())


def test_the_count_image():
    events = ev.Events([0, 0, 0, 1, 1], [0] * 5, range(5), [1, 1, 0, 1, 1], (1, 3))
    model = dtl.Model(backbone="tiny", width=16)
    assert model.encode(events[:4])[0, :, 0].tolist() == [[1, 0.5, 0], [1, 0, 0], [0, 0, 0]]
    assert not model.encode(events[:0]).any()
    six = torch.from_numpy(ev.count_mean_std(events, order="released"))[None]
    assert torch.equal(model.encoding.from_stored(six), model.encode(events))


@pytest.mark.parametrize(
    ("encoding", "twin", "settings"),
    [
        ("stack_time", "event_stack", {}),
        ("stack_count", "event_stack", {"by": "count"}),
        ("voxel", "voxel_grid", {"normalize": True}),
        ("six_channel", "count_mean_std", {"order": "released"}),
    ],
)
def test_encodings(tiny, encoding, twin, settings):
    events = random_events(900)
    expected = getattr(twins, twin)(events, **settings)
    np.testing.assert_allclose(tiny(encoding=encoding).encode(events)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{"encoding": "est", "bins": 3}, {"resize": [40, 48]}, {"task": "depth"}], ids=str
)
def test_a_saved_model_predicts_the_same_for_any_kind_of_events(tiny, tmp_path, settings):
    model, events = tiny(**settings), random_events(3000, (20, 30))
    dtl.save(model, tmp_path / "m.safetensors")
    loaded, expected = dtl.load(tmp_path / "m.safetensors"), model.predict(events)
    assert (type(expected), expected.shape, loaded.training) == (np.ndarray, (20, 30), False)
    batch = loaded.predict(ev.collate([events[:9], events]).to("cpu"))
    np.testing.assert_allclose(batch[1], expected, rtol=1e-5)
    assert torch.is_tensor(batch)


def test_a_model_whose_batch_norms_were_shared_between_gpus_is_saved(tiny, tmp_path):
    model = torch.nn.SyncBatchNorm.convert_sync_batchnorm(tiny())
    dtl.save(model, tmp_path / "m.safetensors")
    torch.testing.assert_close(
        dtl.load(tmp_path / "m.safetensors").state_dict(), model.state_dict()
    )


def test_weights_of_format_version_1_still_open():
    model = dtl.load(Path(__file__).with_name("version1.safetensors"), translator=True)
    outputs = model.branches(torch.linspace(0, 1, 3 * 32 * 32).view(1, 3, 32, 32))
    figures = [outputs.prediction[0, 2, 5, 7].item(), outputs.image[0, 1, 20, 9].item()]
    assert figures == pytest.approx([1.79675, 0.32665], abs=1e-4)


def test_other_weights_are_refused(tiny, tmp_path):
    with pytest.raises(ValueError, match="weights of tracker/small, not of DTL"):
        dtl.load(Path(ev.__file__).parent / "tracker" / "small.safetensors")
    torch.save({"state_dict": {"fc.weight": torch.ones(2)}}, tmp_path / "other.pt")
    with pytest.raises(ValueError, match=r"not DTL's weights: they begin with fc\.weight"):
        dtl.load(tmp_path / "other.pt")
    with pytest.raises(ValueError, match="save the model itself"):
        dtl.save(tiny().for_inference(), tmp_path / "m.safetensors")
    with pytest.raises(ValueError, match="a name of timm's"):
        dtl.Model(backbone="hf-hub:someone/resnet18")
