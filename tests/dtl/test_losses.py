import dense_twins
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from pyevdtl import dtl
from pyevdtl.dtl import depth
from pyevdtl.dtl.augmentation import View
from pyevdtl.dtl.config import DtlConfig
from pyevdtl.dtl.model import Outputs
from pyevdtl.dtl.scores import Tally

NONE = dict.fromkeys(["task", "translation", "consistency", "affinity", "distillation"], 0)


@pytest.fixture
def inputs():
    torch.manual_seed(1)
    labels = torch.randint(6, (2, 24, 32))
    labels[0, :9] = 255
    return torch.rand(2, 3, 24, 32), torch.rand(2, 1, 24, 32), labels


def kl(a, b):
    return (a.softmax(1) * (a.log_softmax(1) - b.log_softmax(1))).sum(1).mean()


@pytest.mark.parametrize("direction", ["teacher_first", "student_first"])
def test_the_five_losses_and_their_sum(tiny, inputs, direction):
    (images, frames, labels), model = inputs, tiny(translator=True)
    network, out = torch.nn.Conv2d(3, 6, 3, padding=1), model.branches(images)
    weights = dtl.LossWeights(direction=direction)
    terms = dtl.dual_transfer_losses(
        out, model.design, weights, frames, labels, dtl.Teacher(network)
    )
    wanted, seen = (network(x.expand(-1, 3, -1, -1)) for x in (frames, out.image.mean(1, True)))
    order = slice(None, None, 1 if direction == "teacher_first" else -1)
    expected = {
        "task": F.cross_entropy(out.prediction, labels, ignore_index=255),
        "translation": ((2 * out.image - 1) - (2 * frames - 1)).abs().mean(),
        "consistency": kl(*(wanted, seen)[order]),
        "affinity": dense_twins.affinity_loss(out.features, out.image_features).float(),
        "distillation": kl(*(wanted, out.prediction)[order]),
    }
    expected["loss"] = sum(expected.values()) - 0.9 * expected["affinity"]
    torch.testing.assert_close(terms, expected)


@pytest.mark.parametrize(
    ("name", "two_way", "reached"),
    [
        ("task", False, {"encoder", "decoder"}),
        ("translation", False, {"encoder", "translator"}),
        ("consistency", False, {"encoder", "translator"}),
        ("affinity", False, {"encoder", "decoder"}),
        ("affinity", True, {"encoder", "decoder", "translator"}),
        ("distillation", False, {"encoder", "decoder"}),
    ],
)
def test_where_each_gradient_goes(tiny, inputs, name, two_way, reached):
    (images, frames, labels), model = inputs, tiny(translator=True)
    teacher, weights = (
        dtl.Teacher(tiny(encoding="frame")),
        dtl.LossWeights(two_way_affinity=two_way),
    )
    out = model.branches(images)
    dtl.dual_transfer_losses(out, model.design, weights, frames, labels, teacher.train())[
        name
    ].backward()
    assert {n.split(".")[0] for n, p in model.named_parameters() if p.grad is not None} == reached
    assert not any(m.training for m in teacher.modules())
    assert all(p.grad is None for p in teacher.parameters())


@pytest.mark.parametrize("task", ["segmentation", "depth"])
@pytest.mark.parametrize("some_valid", [False, True])
def test_invalid_targets_give_finite_gradients(tiny, inputs, task, some_valid):
    model, labels = tiny(task=task), torch.full((2, 24, 32), 255)
    metres = torch.tensor([np.nan, np.inf, 0, -1]).repeat(2, 24, 8)
    if some_valid:
        labels[0, :4], metres[0, :4] = 3, 7
    extra = {"scale_invariant": 1, "gradient": 1} if task == "depth" else {}
    weights, targets = dtl.LossWeights(**NONE | {"task": 1} | extra), metres if extra else labels
    loss = dtl.dual_transfer_losses(model.branches(inputs[0]), model.design, weights, None, targets)
    loss["loss"].backward()
    assert (loss["loss"] > 0) == some_valid
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_depth_losses():
    design, weights = dtl.Design(task="depth"), dtl.LossWeights(1, 0, 0, 0, 1, 1, 0.25)
    metres = torch.tensor([[[80, 80 / np.e, np.nan, 500]]], dtype=torch.float32)
    levels = [1, 1 - 1 / 3.70378, 1, 1]
    np.testing.assert_allclose(depth.from_metres(metres, design)[0, 0], levels, rtol=1e-5)
    residual = torch.tensor([-0.1, 0.2, -0.9, -0.4])
    out = Outputs((torch.tensor(levels) + residual).view(1, 1, 1, 4), None)
    terms = dtl.dual_transfer_losses(
        out, design, weights, out.prediction, metres, lambda x: x - 0.5
    )
    expected = {"task": 0.7 / 3, "scale_invariant": 0.06, "gradient": 0.3 / 4, "distillation": 0.5}
    assert {name: terms[name].item() for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("classes", "merged"),
    [
        ("ddd17", [0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 1, 4, 4, 5, 5, 5, 5, 5, 5]),
        ("dsec", [5, 6, 1, 9, 2, 4, 10, 10, 7, 7, 0, 3, 3, 8, 8, 8, 8, 8, 8]),
    ],
)
def test_a_cityscapes_teachers_probabilities_are_summed(segformer, classes, merged):
    design = dtl.Design(classes=classes)
    design.check()
    frames = torch.rand(2, 1, 32, 32)
    network = transformers.SegformerForSemanticSegmentation.from_pretrained(segformer)
    mean, deviation = torch.tensor([[0.1, 0.2, 0.3], [0.5, 0.5, 0.25]])[..., None, None]
    logits = network((frames - mean) / deviation).logits
    sums = torch.zeros(2, max(merged) + 1, 8, 8).index_add(1, torch.tensor(merged), logits.exp())
    expected = F.interpolate(sums.log(), (32, 32), mode="bilinear")
    torch.testing.assert_close(dtl.load_teacher(segformer, design)(frames), expected)


def test_segmentation_scores():
    tally = Tally(dtl.Design(classes=["a", "b", "c", "absent"]))
    tally.add(torch.tensor([[[0, 0, 1]]]), torch.tensor([[[0, 1, 1]]]))
    tally.add(torch.tensor([[[2, 3, 0]]]), torch.tensor([[[1, 255, 0]]]))
    scores = tally.scores()
    assert scores.pop("iou") == pytest.approx({"a": 2 / 3, "b": 1 / 3, "c": 0})
    assert scores == pytest.approx({"miou": 1 / 3, "accuracy": 3 / 5})


def test_depth_scores_are_means_over_frames():
    tally, nan = Tally(dtl.Design(task="depth")), np.nan
    truth = torch.tensor([[[5, 25, nan]], [[40, 0, nan]], [[nan, nan, nan]]])
    tally.add(torch.tensor([[[5.0, 50, 9]], [[28, 9, 9]], [[9, 9, 9]]]), truth)
    two, other = np.log(2), -np.log(0.7)
    expected = {"abs_rel": 0.4, "rmse_log": (two / 2**0.5 + other) / 2, "si_log": two**2 / 8}
    expected |= {"delta1": 0.25, "delta2": 0.75, "delta3": 0.75, "rmse": (25 / 2**0.5 + 12) / 2}
    assert tally.scores() == pytest.approx(
        expected | {"error_10m": 0, "error_20m": 0, "error_30m": 12.5}
    )


@given(st.integers(0, 99), st.sampled_from([0.5, 1, 2]), st.integers(1, 30), st.integers(1, 30))
def test_a_view_is_a_scaled_crop_that_may_be_mirrored(seed, scale, height, width):
    view = View(np.random.default_rng(seed), 1, (12, 16), (height, width), [scale], True, "cpu")
    pixels = torch.arange(12 * 16.0).view(1, 1, 12, 16)
    seen = view(pixels, -1)[0, 0]
    inside = seen >= 0
    assert inside.all() if view.inside is None else torch.equal(view.inside[0], inside)
    whole = F.interpolate(pixels, scale_factor=scale, mode="nearest-exact")[0, 0]
    shape = min(height, len(whole)), min(width, whole.shape[1])
    part = seen[inside].view(shape)
    crops = whole.unfold(0, shape[0], 1).unfold(1, shape[1], 1)
    assert any((crops == form).all(3).all(2).any() for form in (part, part.flip(1)))


def test_the_papers_schedule():
    rates = [1e-3 * DtlConfig().rate_at(step) for step in (0, 500, 1000, 20_500, 40_000)]
    assert rates == pytest.approx([5e-6, (5e-6 * 1e-3) ** 0.5, 1e-3, 1e-3 * 0.5**0.9, 0])
