"""Each training kernel three times over: as cases for warpcheck, in PyTorch, and in Liger."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from workloads import Case, Function

Draw = Callable[..., Tensor]
ADAMW = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.01}
STEP = 1000


@dataclass(frozen=True)
class Step:
    name: str
    # An aligned one and an odd one. A trial divides the first two sizes.
    shapes: Sequence[Sequence[int]]
    # These two take the sizes, and the dtype's name or a function that draws a tensor of a shape.
    # The times of several cases are added.
    cases: Callable[..., Sequence[Case]]
    inputs: Callable[..., Sequence[Tensor]]
    # As a user of PyTorch writes it.
    eager: Function
    # In float32, for compiling. A step that only joins two others has none.
    formula: Function | None
    # Takes the inputs, and returns a launch.
    liger: Callable[..., Callable[[], object]] | None = None
    # Whether Liger waits for the GPU before its kernel, and so cannot be captured in a graph.
    liger_waits: bool = False


def _rope_cases(tokens: int, sequences: int, heads: int, width: int, dtype: str) -> list[Case]:
    dims = {"B": sequences, "L": tokens, "H": heads, "D": width, "R": width // 2, "P": tokens}
    return [{"op": "rotary_embedding", "dims": dims, "dtypes": {"x": dtype}}]


def _rope_inputs(tokens: int, sequences: int, heads: int, width: int, draw: Draw) -> list[Tensor]:
    return [draw(sequences, tokens, heads, width), *(draw(tokens, width // 2) for _ in range(2))]


def _rope(x: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    (a, b), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
    return [torch.cat([a * cos - b * sin, b * cos + a * sin], -1)]


def _liger_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Callable[[], object]:
    """It turns queries and keys together, in place. The last 8 heads stand for the keys."""
    from liger_kernel.ops.rope import rope_forward

    q, k = (each.contiguous().transpose(1, 2) for each in x.split([x.shape[2] - 8, 8], 2))
    # True rotations, so that repeating them overflows nothing.
    angles = torch.atan2(sin, cos).repeat(1, 2)[None]
    cos, sin = angles.cos(), angles.sin()
    return lambda: rope_forward(q, k, cos, sin)


def _cross_entropy_cases(direction: str) -> Callable[[int, int, str], list[Case]]:
    return lambda tokens, classes, dtype: [
        {
            "op": f"cross_entropy_{direction}",
            "dims": {"N": tokens, "V": classes},
            "dtypes": {"logits": dtype},
        }
    ]


def _fused_cases(tokens: int, classes: int, dtype: str) -> list[Case]:
    """In place, as Liger's is."""
    (case,) = _cross_entropy_cases("backward")(tokens, classes, dtype)
    fused = {"subject": "cross_entropy_fused_gradient", "options": {"dlogits_is_logits": True}}
    return [case | fused]


def _loss_inputs(tokens: int, classes: int, draw: Draw) -> list[Tensor]:
    logits = draw(tokens, classes)
    return [logits, torch.randint(classes, (tokens,), device=logits.device)]


def _loss(logits: Tensor, labels: Tensor) -> list[Tensor]:
    return [F.cross_entropy(logits, labels, reduction="none")]


def _gradient_inputs(tokens: int, classes: int, draw: Draw) -> list[Tensor]:
    logits, labels = _loss_inputs(tokens, classes, draw)
    return [logits, labels, logits.float().logsumexp(1), draw(tokens).float()]


def _gradient(logits: Tensor, labels: Tensor, lse: Tensor, dloss: Tensor) -> list[Tensor]:
    is_label = torch.arange(logits.shape[1], device=logits.device) == labels[:, None]
    excess = (logits.float() - lse[:, None]).exp() - is_label.float()
    return [(excess * dloss[:, None]).to(logits.dtype)]


def _eager_gradient(saved: Tensor, labels: Tensor, _: Tensor, dloss: Tensor) -> list[Tensor]:
    """What autograd runs. The logits stand for the log-softmax that it has saved."""
    aten, dloss = torch.ops.aten, dloss.to(saved.dtype)
    spread = aten.nll_loss_backward(dloss, saved, labels, None, 0, -100, dloss[0])
    return [aten._log_softmax_backward_data(spread, saved, 1, saved.dtype)]


def _eager_both_passes(logits: Tensor, labels: Tensor) -> list[Tensor]:
    saved = logits.log_softmax(1)
    loss = F.nll_loss(saved, labels, reduction="none")
    return [loss, *_eager_gradient(saved, labels, loss, torch.ones_like(loss))]


def _liger_cross_entropy(with_gradient: bool) -> Callable[..., Callable[[], object]]:
    """Its one kernel also overwrites logits that need a gradient with that."""

    def prepare(logits: Tensor, labels: Tensor) -> Callable[[], object]:
        from liger_kernel.ops.cross_entropy import cross_entropy_forward

        logits = logits.clone().requires_grad_(with_gradient)
        return lambda: cross_entropy_forward(
            logits, labels, None, -100, 0.0, 0.0, "none", None, False
        )

    return prepare


def _adamw_cases(rows: int, width: int, dtype: str) -> list[Case]:
    """With moments of the parameter's dtype, as in PyTorch."""
    dtypes, attrs = {"param": dtype, "m": dtype}, {**ADAMW, "step": STEP}
    return [{"op": "adamw", "dims": {"N": rows * width}, "dtypes": dtypes, "attrs": attrs}]


def _adamw_inputs(rows: int, width: int, draw: Draw) -> list[Tensor]:
    param, grad, m, v = (draw(rows * width) for _ in range(4))
    return [param, grad, m, v.abs(), torch.tensor(float(STEP), device=param.device)]


def _fused_adamw(param: Tensor, grad: Tensor, m: Tensor, v: Tensor, step: Tensor) -> list[Tensor]:
    """The kernel behind torch.optim.AdamW(fused=True)."""
    lists = [param], [grad], [m], [v]
    torch._fused_adamw_(*lists, [], [step], **ADAMW, amsgrad=False, maximize=False)
    return [param, m, v]


def _adamw(param: Tensor, grad: Tensor, m: Tensor, v: Tensor, _: Tensor) -> list[Tensor]:
    lr, beta1, beta2, eps, weight_decay = ADAMW.values()
    new_m = beta1 * m.float() + (1 - beta1) * grad.float()
    new_v = beta2 * v.float() + (1 - beta2) * grad.float().square()
    quotient = new_m / (1 - beta1**STEP) / ((new_v / (1 - beta2**STEP)).sqrt() + eps)
    new_param = param.float() * (1 - lr * weight_decay) - lr * quotient
    return [param.copy_(new_param), m.copy_(new_m), v.copy_(new_v)]


def _mx_cases(rows: int, width: int, dtype: str) -> list[Case]:
    dtypes = {"x": dtype, "y": "e4m3"}
    return [{"op": "quantize_mx", "dims": {"N": rows, "H": width}, "dtypes": dtypes}]


def _quantize_mx(x: Tensor) -> list[Tensor]:
    rows, width = x.shape
    whole = F.pad(x, (0, -width % 32)) if width % 32 else x
    blocks = whole.float().view(rows, math.ceil(width / 32), 32)
    scales = ((blocks.abs().amax(-1, keepdim=True).view(torch.int32) >> 23) - 8).clamp(min=0)
    codes = (blocks * ((254 - scales) << 23).view(torch.float32)).clamp(-448, 448)
    return [codes.to(torch.float8_e4m3fn).flatten(1)[:, :width], scales.to(torch.uint8)]


_VOCABULARIES = (4096, 32000), (4093, 32003)
STEPS = (
    Step(
        "RoPE",
        ((4096, 4, 40, 128), (4093, 3, 37, 122)),
        _rope_cases,
        _rope_inputs,
        _rope,
        lambda x, cos, sin: [_rope(x.float(), cos.float(), sin.float())[0].to(x.dtype)],
        _liger_rope,
    ),
    Step(
        "cross-entropy forward",
        _VOCABULARIES,
        _cross_entropy_cases("forward"),
        _loss_inputs,
        _loss,
        lambda logits, labels: _loss(logits.float(), labels),
        _liger_cross_entropy(with_gradient=False),
        liger_waits=True,
    ),
    Step(
        "cross-entropy backward",
        _VOCABULARIES,
        _cross_entropy_cases("backward"),
        _gradient_inputs,
        _eager_gradient,
        _gradient,
    ),
    Step(
        "cross-entropy, fused",
        _VOCABULARIES,
        _fused_cases,
        _loss_inputs,
        _eager_both_passes,
        None,
        _liger_cross_entropy(with_gradient=True),
        liger_waits=True,
    ),
    Step("AdamW", ((8192, 4096), (8191, 4093)), _adamw_cases, _adamw_inputs, _fused_adamw, _adamw),
    Step(
        "MXFP8",
        ((16384, 4096), (16381, 3571)),
        _mx_cases,
        lambda rows, width, draw: [draw(rows, width)],
        _quantize_mx,
        _quantize_mx,
    ),
)
