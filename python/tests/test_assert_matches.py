"""assert_matches passes what is as precise as its reference, and nothing else."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import warpcheck
from warpcheck import assert_matches


@pytest.fixture(autouse=True)
def seeded() -> None:
    torch.manual_seed(1)


def assert_wrong(kernel, reference, *arguments, match: str = "is wrong", **keywords) -> None:
    with pytest.raises(AssertionError, match=match) as raised:
        assert_matches(kernel, reference, *arguments, **keywords)
    assert not isinstance(raised.value, warpcheck.Undecided)


def rms_norm(x, gain):
    wide = x.float()
    wide = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-5)
    return gain * wide.to(x.dtype)


def fused_rms_norm(x, gain):
    return F.rms_norm(x.double(), gain.shape, gain.double(), 1e-5).to(x.dtype)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_kernel_may_round_where_its_reference_does_or_not(device, dtype) -> None:
    x, gain = torch.randn(9, 70).to(device, dtype), torch.randn(70).to(device, dtype)
    ulps = assert_matches(fused_rms_norm, rms_norm, x, gain, backward=True)
    assert set(ulps) == {"result", "d_x", "d_gain"}
    assert ulps["result"].allowed <= (1 if dtype == torch.bfloat16 else 50)


def test_it_may_round_nowhere_else() -> None:
    x, gain = torch.randn(9, 70).bfloat16(), torch.randn(70).bfloat16()
    assert_wrong(rms_norm, fused_rms_norm, x, gain)
    assert_matches(
        rms_norm, fused_rms_norm, x, gain, contract=warpcheck.Contract(rounded_intermediates=True)
    )


def test_a_result_must_be_rounded_to_the_nearest() -> None:
    def truncating(x):
        return ((x.float() * 3.1).view(torch.int32) & -65536).view(torch.float32).bfloat16()

    x = torch.randn(200).bfloat16()
    assert_wrong(truncating, lambda x: x * 3.1, x)
    assert_matches(truncating, truncating, x)


def test_a_failure_names_the_line_and_the_looser_arithmetic() -> None:
    def reference(a, b):
        product = a @ b
        return product * 0.5

    def with_tf32(a, b):
        a, b = ((each.view(torch.int32) & -8192).view(torch.float32) for each in (a, b))
        return a @ b * 0.5

    words = r"comes from test_assert_matches.py:\d+: product = a @ b\n  contract .*\(tf32=True\)"
    assert_wrong(with_tf32, reference, torch.randn(8, 20), torch.randn(20, 8), match=words)


def test_a_compiled_module_gets_the_parameters_of_its_reference() -> None:
    model, x = nn.Sequential(nn.Linear(8, 8), nn.Tanh()), torch.randn(4, 8)
    other = nn.Sequential(torch.compile(nn.Linear(8, 8), backend="eager"), nn.Tanh())
    assert "d_p0_weight" in assert_matches(other, model, x, backward=True)


def test_a_loss_may_take_one_less_a_weight_as_the_sum_of_the_others() -> None:
    class Loss(torch.autograd.Function):
        @staticmethod
        def forward(context, logits, error):
            weights = (logits - logits.amax(1, keepdim=True)).exp()
            total, others = weights.cumsum(1)[:, -1:], weights[:, 1:].sum(1, keepdim=True)
            context.gradient = torch.cat([-others * (1 + error), weights[:, 1:]], 1) / total
            return logits.logsumexp(1) - logits[:, 0]

        @staticmethod
        def backward(context, upstream):
            return context.gradient * upstream[:, None], None

    def reference(logits):
        return F.cross_entropy(logits, torch.zeros(len(logits), dtype=torch.long), reduction="none")

    logits = torch.randn(500, 300)
    assert_matches(lambda x: Loss.apply(x, 0), reference, logits, backward=True)
    assert_wrong(lambda x: Loss.apply(x, 1e-3), reference, logits, backward=True)


def test_a_gradient_may_be_gated_by_multiplying_it() -> None:
    x, gain = torch.randn(64), torch.randn(64)
    x[0], gain[0] = -1, torch.inf
    assert_matches(lambda x: x * (x > 0) * gain, lambda x: x.relu() * gain, x, backward=True)
    assert_wrong(lambda x: x * (x > 0.5) * gain, lambda x: x.relu() * gain, x, backward=True)


def test_a_deep_reference_is_decided_by_the_noise_verdict() -> None:
    layers = [each for _ in range(6) for each in (nn.Linear(64, 64), nn.LayerNorm(64), nn.GELU())]
    model, x = nn.Sequential(*layers), torch.randn(16, 64)
    assert_matches(model, model, x)
    assert_wrong(lambda x: model(x) * 1.02, model, x)
    assert_wrong(lambda x: model(x).index_fill(0, torch.tensor(3), torch.nan), model, x)


def test_a_long_product_that_is_two_percent_off_fails() -> None:
    a, b = torch.randn(32, 8192), torch.randn(8192, 32)
    assert_matches(lambda a, b: (a[:, None] * b.T).cumsum(-1)[..., -1], torch.mm, a, b)
    assert_wrong(lambda a, b: a @ b * 1.02, torch.mm, a, b)


@pytest.mark.parametrize("is_spelled_out", [False, True])
def test_attention_has_the_same_rules_however_it_is_written(is_spelled_out: bool) -> None:
    def spelled_out(q, k, v):
        scores = q.float() @ k.float().mT * 0.25
        hidden = torch.ones(40, 40, dtype=torch.bool, device=q.device).triu(1)
        return (scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v.float()).to(q.dtype)

    def one_step(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    class Flash(torch.autograd.Function):
        @staticmethod
        def forward(context, q, k, v):
            scores = (q.float() @ k.float().mT * 0.25).masked_fill(
                ~torch.ones(40, 40).tril().bool(), -torch.inf
            )
            p = scores.softmax(-1)
            o = (p.to(q.dtype).float() @ v.float()).to(q.dtype)
            context.saved = q.float(), k.float(), v.float(), p, o.float()
            return o

        @staticmethod
        def backward(context, d_o):
            q, k, v, p, o = context.saved
            delta = (d_o.float() * o).sum(-1, keepdim=True)
            ds = (p * (d_o.float() @ v.mT - delta)).to(d_o.dtype).float()
            return ds @ k * 0.25, ds.mT @ q * 0.25, p.to(d_o.dtype).float().mT @ d_o.float()

    reference = spelled_out if is_spelled_out else one_step
    inputs = [torch.randn(1, 2, 40, 16).half() for _ in range(3)]
    assert_matches(Flash.apply, reference, *inputs, backward=True)
    assert_wrong(lambda q, k, v: one_step(q * 1.02, k, v), reference, *inputs)


def test_softmaxs_gradient_may_overflow_only_where_a_difference_does() -> None:
    def reference(dy, y):
        return torch.ops.aten._softmax_backward_data(dy, y, -1, torch.float32)

    def factored(dy, y):
        return y * (dy - (dy * y).sum(-1, keepdim=True))

    def multiplied_out(dy, y):
        return y * dy - y * (dy * y).sum(-1, keepdim=True)

    def with_ones_first(dy, y):
        return factored(dy, y).index_fill(0, torch.tensor(0), 1)

    dy, y = torch.randn(30, 3), torch.randn(30, 3).softmax(-1)
    y[0], dy[0] = torch.tensor([0.0, 0, 1]), torch.tensor([-3e38, 1, 3e38])
    assert factored(dy, y)[0, 0].isnan()
    for kernel in factored, multiplied_out:
        assert_matches(kernel, reference, dy, y)
    for weights, row in ([0.0, 0, 1], [-1.5e38, 1, 1.5e38]), ([0.5, 0.25, 0.25], [1, torch.nan, 2]):
        y[0], dy[0] = torch.tensor(weights), torch.tensor(row)
        assert_matches(factored, reference, dy, y)
        assert_wrong(with_ones_first, reference, dy, y)


def test_any_of_tied_indices_passes_and_what_follows_uses_it() -> None:
    def reference(x, table):
        indices = x.topk(2).indices
        return indices.int(), table[indices]

    def with_indices(*rows):
        return lambda x, table: (torch.tensor(rows).int(), table[torch.tensor(rows)])

    x, table = torch.tensor([[1.0, 3, 3, 3], [4, 0, 2, 1]]), torch.randn(4)
    for first in [1, 2], [3, 1]:
        assert_matches(with_indices(first, [0, 2]), reference, x, table)
    for wrong in ([1, 1], [0, 2]), ([1, 0], [0, 2]), ([1, 2], [2, 0]), ([1, -1], [0, 2]):
        assert_wrong(with_indices(*wrong), reference, x, table)

    def mixed(x, table):
        return torch.tensor([[1, 2], [0, 2]]).int(), table[torch.tensor([[2, 3], [0, 2]])]

    assert_wrong(mixed, reference, x, table)


def test_argmax_may_take_either_of_two_but_must_take_one() -> None:
    x = torch.tensor([[5.0, 1, 5]])
    assert_matches(lambda x: torch.tensor([2]), lambda x: x.argmax(-1), x)
    assert_wrong(lambda x: torch.tensor([1]), lambda x: x.argmax(-1), x)


def test_views_and_updates_in_place_are_followed() -> None:
    def reference(state, rows, x):
        earlier = state.clone()
        state.T[1:3].mul_(2)
        state[rows] += x
        state[0, 0] = 7
        return earlier, state.sum(0)

    def forgets_to_store(state, rows, x):
        return reference(state.clone(), rows, x)

    arguments = torch.randn(5, 4), torch.tensor([3, 1]), torch.randn(2, 4)
    before = arguments[0].clone()
    assert set(assert_matches(reference, reference, *arguments)) == {"result0", "result1", "state"}
    assert torch.equal(arguments[0], before)
    assert_wrong(forgets_to_store, reference, *arguments, match="wrong in state")


def test_a_gradient_that_the_reference_lacks_must_be_zero() -> None:
    x, y = torch.randn(2, 9)
    assert_wrong(torch.mul, lambda x, y: x * y.detach(), x, y, backward=True, match="in d_y")


def test_a_captured_parameter_is_not_left_unjudged() -> None:
    layer = nn.Linear(4, 4)
    with pytest.raises(ValueError, match="needs a gradient and is no input"):
        assert_matches(lambda x: layer(x), lambda x: layer(x), torch.randn(4), backward=True)


@pytest.mark.skipif(
    bool(F.elu(torch.tensor(-1e-10)) == 0), reason="this PyTorch's own ELU takes 1 from exp"
)
def test_exp_less_one_needs_a_contract() -> None:
    x, contract = -torch.rand(99) / 100, warpcheck.Contract(approximate_math=True)
    assert_wrong(lambda x: x.exp() - 1, F.elu, x)
    assert_matches(lambda x: x.exp() - 1, F.elu, x, contract=contract)


def test_an_infinite_gain_may_be_multiplied_into_a_difference() -> None:
    x, gain = torch.rand(2, 40), torch.ones(40).index_fill(0, torch.tensor(3), torch.inf)
    assert_matches(lambda x, g: x[0] * g - x[1] * g, lambda x, g: (x[0] - x[1]) * g, x, gain)


def test_a_changed_input_fails() -> None:
    assert_wrong(torch.relu_, torch.relu, torch.randn(9), match="the kernel changed argument0")


def test_packed_codes_and_fp8() -> None:
    def dequantise(packed, scales, x):
        codes = torch.stack([packed & 15, packed >> 4], -1).flatten(1).to(torch.int8) - 8
        return (x @ (codes * scales).T).clamp(-448, 448).to(torch.float8_e4m3fn)

    def swapped(packed, scales, x):
        return dequantise(packed << 4 | packed >> 4, scales, x)

    arguments = torch.randint(256, (6, 8), dtype=torch.uint8), torch.rand(6, 1), torch.randn(3, 16)
    assert_matches(dequantise, dequantise, *arguments)
    assert_wrong(swapped, dequantise, *arguments)


def test_a_loop_over_data() -> None:
    def experts(x, choice, weights):
        result = torch.zeros_like(x)
        for expert in choice.unique().tolist():
            result[choice == expert] = x[choice == expert] @ weights[expert]
        return result

    def batched(x, choice, weights):
        return torch.einsum("ni,nij->nj", x, weights[choice])

    arguments = torch.randn(12, 5), torch.randint(3, (12,)), torch.randn(3, 5, 5)
    assert_matches(batched, experts, *arguments, backward=True)
    assert_wrong(lambda x, choice, w: batched(x, choice.flip(0), w), experts, *arguments)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (
            lambda x: torch.lgamma(x),
            r"aten.lgamma.default has no rule, at test_assert_matches.py:\d",
        ),
        (lambda x: F.dropout(x, 0.5), "is random, .* F.dropout"),
        (lambda x: x + torch.randint(2, x.shape), "is random"),
        (lambda x: torch.from_numpy(x.numpy()), "Tensor.numpy leaves PyTorch's operators"),
        (lambda x: (x, 3), "only tensors are judged"),
        (lambda x: x[x > 0.5], "depends on the values"),
    ],
)
def test_what_has_no_bounds_is_neither_a_pass_nor_a_failure(reference, words: str) -> None:
    with pytest.raises(ValueError, match=words):
        assert_matches(reference, reference, torch.rand(9))


def test_a_rounded_value_that_reaches_python_is_undecided() -> None:
    x = torch.rand(99)
    assert_matches(lambda x: x / x.max(), lambda x: x / x.max().item(), x)
    with pytest.raises(warpcheck.Undecided):
        assert_matches(lambda x: x / x.sum(), lambda x: x / x.sum().item(), x)


def test_the_kernel_is_not_blamed_where_the_reference_misses_its_own_bounds() -> None:
    def two_faced(x):
        return x * (2 if x.is_meta else 3)

    with pytest.raises(warpcheck.Undecided, match="the reference's own result is outside"):
        assert_matches(two_faced, two_faced, torch.rand(9))


def test_a_view_of_a_reversed_vector_has_its_elements() -> None:
    def steps(x):
        return x.flip(0)[1:] + x[:-1]

    x = torch.arange(1.0, 9).square()
    warpcheck.assert_matches(steps, steps, x)
    with pytest.raises(AssertionError):
        warpcheck.assert_matches(lambda x: steps(x) + 1, steps, x)
