"""The learning ops behave like torch's own."""

import pytest
import torch
from cases import random_events
from dense_cases import CASES, Scatter, assert_matches_twin, every_case, in_format, with_gradients
from dispatch import Calls

import pyevdtl as ev
from pyevdtl.nn import EST

SHAPE = (2, 3, 4, 5)
FIRST_OF_EACH = list({case.name: case for case in reversed(CASES)}.values())
TRACEABLE = [case for case in CASES if not isinstance(case, Scatter)]
every_op = pytest.mark.parametrize("case", FIRST_OF_EACH, ids=str)


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch._dynamo.reset()


def leaves(case, dtype=torch.float64):
    return [tensor.requires_grad_() for tensor in case.inputs(SHAPE, dtype)]


@every_case
def test_gradcheck(case):
    inputs = leaves(case)
    if case.settings.get("mode") == "tracker":
        inputs[1].requires_grad_(False)  # some centres lie on the rule's steps
    assert torch.autograd.gradcheck(case, inputs, fast_mode=True)


@every_op
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
def test_opcheck(case, layout):
    with Calls() as calls:
        with_gradients(case, [in_format(tensor, layout) for tensor in case.inputs(SHAPE)])
    (forward, arguments), *backwards = calls.seen
    assert backwards
    detached = [a.detach() if torch.is_tensor(a) else a for a in arguments]
    for index in range(1 if isinstance(case, Scatter) else len(case.inputs(SHAPE))):
        detached[index].requires_grad_()
    torch.library.opcheck(forward, detached)
    for op, arguments in backwards:
        torch.library.opcheck(op, [a.detach() if torch.is_tensor(a) else a for a in arguments])


@pytest.mark.parametrize("case", TRACEABLE, ids=str)
@torch._dynamo.config.patch(error_on_recompile=True)
def test_compiles_once_for_dynamic_shapes(case):
    op, settings = getattr(ev, case.name), case.settings
    compiled = torch.compile(
        lambda *i: op(*i, **settings), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for shape in [(7, 6, 4, 9), (3, 8, 9, 11), (5, 12, 7, 13)]:
        assert_matches_twin(case, case.inputs(shape), compiled)


def test_inductor_compiles_a_step_with_every_op():
    module, batch = EST(bins=3), ev.collate([random_events(50, (6, 7)).to("cpu")] * 2)

    def step(a, b, centers):
        a = a + module(batch)
        peaks = ev.correlation_map(a, b.mean((2, 3)), softmax=True)
        patches = ev.extract_patches(ev.affinity_graph(a)[0] + peaks[0], centers, 3)
        volume = torch.nn.functional.leaky_relu_(ev.local_correlation(a, b, 1))
        return ev.affinity_loss(a, b) + ev.distillation_loss(a, b) + patches.mean() + volume.mean()

    torch.manual_seed(0)
    inputs = [
        in_format(torch.randn(2, 6, 6, 7), "channels_last"),
        torch.randn(2, 6, 6, 7),
        torch.rand(4, 2) * 5,
    ]
    compiled = torch.compile(step, fullgraph=True, dynamic=True)
    torch.testing.assert_close(
        with_gradients(compiled, inputs), with_gradients(step, inputs), rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("case", TRACEABLE, ids=str)
def test_export_with_dynamic_shapes(case):
    class Wrapped(torch.nn.Module):
        def forward(self, inputs):
            return case(*inputs)

    example, other = case.inputs((7, 6, 4, 9)), case.inputs((3, 8, 9, 11))
    shapes = [[[torch.export.Dim.AUTO] * tensor.ndim for tensor in example]]
    program = torch.export.export(Wrapped(), (example,), dynamic_shapes=shapes)
    torch.testing.assert_close(program.module()(other), case(*other))


@every_op
def test_a_second_derivative_raises(case):
    inputs = leaves(case)
    first = torch.autograd.grad(case(*inputs).square().sum(), inputs, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        first[0].sum().backward()


@pytest.mark.parametrize("case", [c for c in FIRST_OF_EACH if len(c.inputs(SHAPE)) == 2], ids=str)
@pytest.mark.parametrize("side", [0, 1])
def test_only_the_wanted_gradient_is_computed(case, side):
    inputs = case.inputs(SHAPE)
    expected = torch.autograd.grad(case(*(both := leaves(case, torch.float32))).sum(), both)[side]
    result = case(*inputs[:side], inputs[side].requires_grad_(), *inputs[side + 1 :]).sum()
    with Calls() as calls:
        result.backward()
    ((_, arguments),) = calls.seen
    if case.name in ("correlation_map", "extract_patches"):
        assert list(arguments[-2:]) == [side == 0, side == 1]
    assert torch.equal(inputs[side].grad, expected)


@every_op
def test_autocast_accepts_mixed_types(case):
    inputs = case.inputs(SHAPE)
    inputs[0] = inputs[0].bfloat16()
    expected = with_gradients(case, [tensor.float() for tensor in inputs])
    with torch.autocast("cpu", torch.bfloat16):
        actual = with_gradients(case, inputs)
        narrow = case(*(tensor.bfloat16() for tensor in inputs))
    assert narrow.dtype == (torch.float32 if "loss" in case.name else torch.bfloat16)
    assert [grad.dtype for grad in actual[1:]] == [tensor.dtype for tensor in inputs]
    torch.testing.assert_close(actual, expected, rtol=2e-2, atol=5e-2, check_dtype=False)


@pytest.mark.parametrize("name", ["affinity_loss", "correlation_map", "local_correlation"])
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
def test_nothing_as_large_as_an_input_is_allocated_but_the_gradients(name, layout):
    case = next(case for case in CASES if case.name == name)
    inputs = [in_format(tensor, layout).requires_grad_() for tensor in case.inputs((2, 64, 11, 16))]
    with torch.profiler.profile(profile_memory=True) as profile:
        grads = torch.autograd.grad(case(*inputs).sum(), inputs)
    allocated = sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())
    assert allocated - sum(grad.nbytes for grad in grads) < 0.55 * inputs[0].nbytes
    assert grads[0].stride() == inputs[0].stride()


MAP = torch.zeros(2, 3, 4, 5)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("affinity_graph", (MAP[0],), ValueError, r"\(B, C, H, W\), got \(3, 4, 5\)"),
        ("affinity_graph", (MAP[:, :0],), ValueError, r"got \(2, 0, 4, 5\)"),
        ("affinity_graph", (MAP.long(),), TypeError, "floating type, got torch.int64"),
        ("affinity_graph", (MAP, 4), ValueError, "odd, got 4"),
        ("affinity_loss", (MAP, MAP[..., :2]), ValueError, r"\(2, 3, 4, 5\) and \(2, 3, 4, 2\)"),
        ("affinity_loss", (MAP, MAP.double()), TypeError, "float32 but teacher is torch.float64"),
        ("affinity_loss", (MAP, MAP.to("meta")), TypeError, "on cpu but teacher is .* on meta"),
        ("affinity_loss", (MAP.numpy(), MAP), TypeError, "NumPy array but teacher is a tensor"),
        ("correlation_map", (MAP, MAP[:, :2, 0, 0]), ValueError, r"N and C, .* and \(2, 2\)"),
        ("correlation_map", (MAP, MAP[..., 0, 0].half()), TypeError, "template is torch.float16"),
        ("local_correlation", (MAP, MAP[:1]), ValueError, r"one shape, .* \(1, 3, 4, 5\)"),
        ("local_correlation", (MAP, MAP, -1), ValueError, "radius .* got -1"),
        ("local_correlation", (MAP, MAP, 1, 0), ValueError, "dilation .* got 0"),
        (
            "local_correlation",
            (*[MAP[:1, :1, :1, :1].expand(9, 1, 999, 999)] * 2, 127),
            ValueError,
            "GB",
        ),
        ("extract_patches", (MAP, [[0, 0]]), ValueError, r"\(C, H, W\), got \(2, 3, 4, 5\)"),
        ("extract_patches", (MAP[0], MAP[0, 0]), ValueError, r"\(N, 2\), got \(4, 5\)"),
        ("extract_patches", (MAP[0], [[0, 0]], 3, "cubic"), ValueError, "got 'cubic'"),
        ("distillation_loss", (MAP, MAP, 0), ValueError, "temperature"),
        ("distillation_loss", (MAP, MAP, 1, MAP[:, 0]), ValueError, "bool .* got torch.float32"),
        ("scatter_events", (random_events(3).to("cpu"), MAP[0, 0]), ValueError, r"got \(4, 5\)"),
    ],
)
def test_errors_quote_what_was_received(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(ev, name)(*arguments)


def test_the_ops_on_single_events_pass_opcheck():
    events, surface = random_events(50).to("cpu"), ev.LiveTimeSurface((13, 17))
    batch, flow = ev.collate([events, events[:9]]), torch.randn(2, 13, 17, requires_grad=True)
    with Calls() as calls:
        ev.event_image(ev.warp(batch, flow, to=0)).var().backward()
        ev.flip(ev.rectify(batch, 9 * torch.rand(13, 17, 2)), True)
        ev.drop_pixels(events, torch.rand(13, 17) < 0.5)
        ev.drop_events(events, 0.5)
        ev.tore(batch, 2)
        surface.update(events)
        surface.read()
    assert len({op for op, _ in calls.seen}) == 11
    for op, arguments in calls.seen:
        torch.library.opcheck(op, [a.detach() if torch.is_tensor(a) else a for a in arguments])
