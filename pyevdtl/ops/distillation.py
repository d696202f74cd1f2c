"""The Kullback-Leibler divergence between two maps of logits."""

from typing import Literal

from pyevdtl import _core
from pyevdtl._arrays import Array, empty, empty_like, kind_of, library_of, on_device_of
from pyevdtl.ops.arguments import is_second, number
from pyevdtl.ops.dense import Launch, as_arrays, as_loss, check_floats, check_pair, step, sum_type


def distillation_loss(
    student: Array,
    teacher: Array,
    temperature: float = 1.0,
    mask: Array | None = None,
    direction: Literal["teacher_first", "student_first"] = "teacher_first",
) -> Array:
    """The mean over pixels of a KL divergence between two (B, K, H, W) maps of logits.

    With s and q the student's and teacher's softmax(logits / temperature) over K, a pixel gives
    KL[q || s] = sum of q * (ln q - ln s), as in ordinary distillation; "student_first" gives
    KL[s || q], as DTL's Eq. 5 prints it. The result is multiplied by the temperature squared.

    `mask` is (B, H, W) bool: the mean is then over its true pixels, or 0 if there are none.
    Gradients reach each input that requires them, so detach a fixed teacher.

    >>> import numpy as np
    >>> student, teacher = np.log([[0.5, 0.5], [0.9, 0.1]]).reshape(2, 1, 2, 1, 1)
    >>> round(float(distillation_loss(student, teacher)), 6)
    0.368064
    """
    student, teacher = as_arrays(student=student, teacher=teacher)
    temperature = number("temperature", temperature, 1e-6)
    student_first = is_second("direction", direction, "teacher_first", "student_first")
    divergence = _divergence(student, teacher, temperature, student_first)
    if mask is not None:
        _, mask = as_arrays(student=student, mask=mask)
    with on_device_of(student):
        return as_loss(_mean(divergence, mask, temperature**2), student, teacher)


def _mean(pixels: Array, mask: Array | None, scale: float) -> Array:
    if mask is None:
        samples, height, width = pixels.shape
        return pixels.sum() * (scale / (max(samples, 1) * height * width))
    if kind_of(mask) != "b" or mask.shape != pixels.shape:
        raise ValueError(
            f"mask must be bool of shape {tuple(pixels.shape)}, "
            f"got {mask.dtype} of shape {tuple(mask.shape)}"
        )
    return library_of(mask).where(mask, pixels, 0).sum() * scale / mask.sum().clip(1, None)


@step(
    "pixel_divergence(Tensor student, Tensor teacher, float temperature, bool student_first) "
    "-> Tensor"
)
def _divergence(
    launch: Launch, student: Array, teacher: Array, temperature: float, student_first: bool
) -> Array:
    check_floats("student", student, "BKHW")
    check_floats("teacher", teacher, "BKHW")
    agree = student.shape == teacher.shape
    check_pair(("student", "teacher"), student, teacher, agree, "have one shape", sum_type)
    samples, _, height, width = student.shape
    out = empty(student, (samples, height, width), sum_type(student))
    a, b = (student, teacher) if student_first else (teacher, student)
    launch(_core.divergence, a, b, out[:, None], temperature)
    return out


@step(
    "pixel_divergence_backward(Tensor grad, Tensor own, Tensor other, float temperature, "
    "bool own_first) -> Tensor"
)
def _divergence_backward(
    launch: Launch, grad: Array, own: Array, other: Array, temperature: float, own_first: bool
) -> Array:
    out = empty_like(own)
    a, b = (own, other) if own_first else (other, own)
    launch(_core.divergence_gradient, a, b, grad[:, None], out, temperature, own_first)
    return out
