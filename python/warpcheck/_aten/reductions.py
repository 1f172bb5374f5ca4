"""Sums, statistics, scans, softmax and matrix products."""

import math
from typing import Any

from .._declaration import dtype_name
from .casts import converted, wrapped
from .precision import on_a_cpu
from .rules import Step, as_rows, rule, with_an_axis
from .shadows import HALVES, Array


def _terms(step: Step) -> Array:
    """A `dtype` converts the terms, and not the result."""
    x = step.given["x"]
    if x.dtype == step.dtype:
        return step.shadows.read(x)
    return step.shadows.narrowed(converted(step.shadows, x, step.dtype), step.dtype)


@rule("sum")
def _sum(step: Step, dim: Any = None) -> Array:
    return wrapped(_total(step, as_rows(_terms(step), dim)), step.dtype)


def _total(step: Step, rows: Array) -> Array:
    if step.inner_dtype is None or rows.is_whole:
        return rows.sum(-1)
    # PyTorch adds in a cascade, with up to 16 terms on each of four levels.
    return rows.sum(-1).may_round_terms(min(rows.shape[-1], 64), dtype_name(step.inner_dtype))


@rule("prims.sum")
def _sum_of_axes(step: Step, inp: Array, dims: list[int]) -> Array:
    return _total(step, as_rows(inp, dims)) if dims else inp


@rule("mean")
def _mean(step: Step, dim: Any = None) -> Array:
    rows = as_rows(_terms(step), dim)
    if rows.shape[-1] == 0:
        return step.array(math.nan)
    return rows.mean(-1)


@rule("prod")
def _product(step: Step, dim: Any = None) -> Array:
    rows = step.arrays.pad(as_rows(_terms(step), dim), -1, 1, 0, 1)
    product = rows.cumprod(-1).slice(-1, rows.shape[-1] - 1, rows.shape[-1])
    return wrapped(_stepwise(step, product, rows.shape[-1]), step.dtype)


def _stepwise(step: Step, product: Array, factors: int) -> Array:
    """PyTorch keeps a running product in its own dtype."""
    if step.dtype not in HALVES:
        return product
    return product.may_round_terms(2 * factors, dtype_name(step.dtype))


@rule("amax", "max.default")
def _largest(step: Step, x: Array, dim: Any = None) -> Array:
    return as_rows(x, dim).max(-1)


@rule("amin", "min.default")
def _smallest(step: Step, x: Array, dim: Any = None) -> Array:
    return as_rows(x, dim).min(-1)


def _any(step: Step, truths: Array, dim: Any) -> Array:
    return truths if dim == [] else step.arrays.pad(as_rows(truths, dim), -1, 1, 0, 0).max(-1)


rule("any")(lambda step, x, dim=None: _any(step, ~x.equals(0), dim))
rule("all")(lambda step, x, dim=None: ~_any(step, x.equals(0), dim))


@rule("var.correction")
def _variance(step: Step, x: Array, dim: Any, correction: float | None) -> Array:
    return as_rows(x, dim).variance(-1, 1 if correction is None else correction)


@rule("var_mean.correction")
def _variance_and_mean(step: Step, x: Array, dim: Any, correction: float | None) -> Any:
    return _variance(step, x, dim, correction), as_rows(x, dim).running_mean(-1)


@rule("cumsum")
def _running_sum(step: Step, dim: int) -> Array:
    return wrapped(with_an_axis(_terms(step)).cumsum(dim), step.dtype)


@rule("cumprod")
def _running_product(step: Step, dim: int) -> Array:
    x = with_an_axis(_terms(step))
    return wrapped(_stepwise(step, x.cumprod(dim), x.shape[dim]), step.dtype)


@rule("logcumsumexp")
def _running_logsumexp(step: Step, x: Array, dim: int) -> Array:
    """It may be taken one pair at a time, and each pair's result is rounded at its own size."""
    x = with_an_axis(x)
    top = x.max(dim).nominal()
    result = top + (x - top).finished().exp().cumsum(dim).log()
    reach = (result.abs().nominal().max(dim) + 1.0).nominal()
    slack = reach.may_round_terms(4 * x.shape[dim], "f32")
    return result + (slack - slack.nominal()).finished()


def _logsumexp(step: Step, x: Array, dim: int) -> Array:
    return (x * 1.0 if x.is_whole else x).logsumexp(dim)


@rule("logsumexp")
def _logsumexp_of_axes(step: Step, x: Array, dim: Any) -> Array:
    rows = as_rows(x, dim)
    result = _logsumexp(step, rows, -1)
    if step.dtype not in HALVES:
        return result
    return result + _slack_of_a_logarithm(step, rows.shape[-1])


def _slack_of_a_logarithm(step: Step, terms: int) -> Array:
    """Zero, give or take the roundings of a softmax's exponents, their sum and its logarithm."""
    slack = step.array(math.log(terms + 1) + 1).may_round_terms(3, dtype_name(step.dtype))
    return (slack - slack.nominal()).finished()


@rule("_safe_softmax")
def _softmax_or_zeros(step: Step, dim: int) -> Array:
    return with_an_axis(_terms(step)).softmax(dim)


@rule("_softmax")
def _softmax(step: Step, x: Array, dim: int) -> Array:
    """Where a whole line is masked, PyTorch gives NaN and most kernels zeros."""
    x = with_an_axis(x)
    return x.max(dim).equals(-math.inf).where(step.anything(), on_a_cpu(step, x.softmax(dim), 3))


@rule("_log_softmax")
def _log_softmax(step: Step, x: Array, dim: int) -> Array:
    x = with_an_axis(x)
    total = x.logsumexp(dim)
    if step.shadows.on_cpu and step.dtype in HALVES:
        total = total + _slack_of_a_logarithm(step, x.shape[dim])
    return x - total


@rule("_softmax_backward_data")
def _softmax_gradient(step: Step, grad_output: Array, output: Array, dim: int) -> Array:
    weights, upstream = with_an_axis(output), with_an_axis(grad_output)
    # PyTorch's kernel for the GPU stores these terms, and subtracts from them.
    terms = step.shadows.narrowed(weights * upstream, step.given["grad_output"].dtype)
    total = terms.sum(dim)
    # Where a matrix product follows the softmax, this is attention. Its kernels take the total from
    # their output, for which they have rounded the weights and then the result.
    if step.tags_of("grad_output").get("is_product") and step.shadows.input_dtype in HALVES:
        total = total.may_round_terms(3, dtype_name(step.shadows.input_dtype))
    # Other kernels, such as PyTorch's for the CPU, subtract before they weigh. That may overflow
    # where no term does. This span then has no bound, and only then may it be negative infinity.
    span = upstream.max(dim) - upstream.min(dim)
    return terms - weights * span.equals(-math.inf).where(step.anything(), total)


@rule("_log_softmax_backward_data")
def _log_softmax_gradient(step: Step, grad_output: Array, output: Array, dim: int) -> Array:
    """A kernel may take 1 - p as the sum of the other weights, which is the better way near 1."""
    weights, upstream = with_an_axis(output).exp(), with_an_axis(grad_output)
    one = step.array(1.0).may_round_terms(2 * weights.shape[dim] + 8, "f32")
    return upstream * one - weights * upstream.sum(dim)


@rule("mm", "bmm")
def _matrix_product(step: Step, x: Array, mat2: Array) -> Array:
    step.tags[0]["is_product"] = True
    return wrapped(x.matmul(mat2), step.dtype)


@rule("_int_mm")
def _integer_product(step: Step, x: Array, mat2: Array) -> Array:
    return wrapped(x.matmul(mat2), step.dtype)


def _plus(step: Step, product: Array, x: Array, alpha: Any, beta: Any) -> Array:
    """In 16 bits the product may be rounded before the other term joins it, as cuBLAS does."""
    scaled = product if alpha == 1 else product * alpha
    if beta == 0:
        return wrapped(scaled, step.dtype)
    term = x if beta == 1 else step.shadows.narrowed(x * beta, step.dtype)
    return wrapped(step.shadows.narrowed(scaled, step.dtype) + term, step.dtype)


@rule("addmm")
def _add_product(step: Step, x: Array, mat1: Array, mat2: Array, alpha: Any, beta: Any) -> Array:
    return _plus(step, mat1.matmul(mat2), x, alpha, beta)


@rule("baddbmm")
def _add_batch(step: Step, x: Array, batch1: Array, batch2: Array, alpha: Any, beta: Any) -> Array:
    return _plus(step, batch1.matmul(batch2), x, alpha, beta)


@rule("addmv")
def _add_vector(step: Step, x: Array, mat: Array, vec: Array, alpha: Any, beta: Any) -> Array:
    product = mat.matmul(vec.unsqueeze(-1)).reshape(step.shape)
    return on_a_cpu(step, _plus(step, product, x, alpha, beta), 2)


@rule("mv")
def _times_vector(step: Step, x: Array, vec: Array) -> Array:
    return wrapped(x.matmul(vec.unsqueeze(-1)), step.dtype)


@rule("dot")
def _dot(step: Step, x: Array, tensor: Array) -> Array:
    return wrapped(x.unsqueeze(0).matmul(tensor.unsqueeze(-1)), step.dtype)


@rule("_scaled_mm")
def _scaled_product(
    step: Step, x: Array, mat2: Array, scale_a: Array, scale_b: Array, bias: Array | None
) -> Any:
    """With one scale for each tensor, or for each row and column."""
    if (
        step.given["scale_a"].numel() not in (1, x.shape[0])
        or step.given["scale_result"] is not None
    ):
        return NotImplemented
    product = x.matmul(mat2) * scale_a.reshape([-1, 1]) * scale_b.reshape([1, -1])
    return product if bias is None else product + bias
