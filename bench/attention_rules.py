"""Scores two usual tests of attention on the zoo and the controls, beside `warpcheck check`.

    python bench/attention_rules.py [--build build] [--target host]

It needs PyTorch and safetensors. Both tests use fixed shapes and normal values in 16 bits:

- a tolerance: atol = rtol = 2e-2, against float64;
- FlashAttention's rule: the largest error is at most twice that of plain PyTorch in 16 bits.
"""

import itertools
import tempfile
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

import plain_attention
from specimens import Case, Specimens, inputs_of, outputs_of

# Lq, Lk, D, Hq and Hkv. The lengths and widths are of the kinds that FlashAttention tests.
SHAPES = [(113, 203, 32, 4, 2), (128, 128, 64, 2, 2), (1, 339, 59, 6, 2), (256, 108, 40, 3, 1)]
# A subject runs those that its domain has, so each fault meets the variation that it needs.
VARIATIONS: list[dict[str, Any]] = [
    {},
    {"causal": True, "align": "bottom_right"},
    {"causal": True, "align": "bottom_right", "window_left": 40},
    {"causal": True, "align": "bottom_right", "axes": "packed"},
    {"softcap": 30, "mask": "additive"},
    {"mask": "bool"},
]
PAGED_VARIATIONS: list[dict[str, Any]] = [{}, {"window_left": 40}, {"softcap": 30}]
HALVES = ["f16", "bf16"]


def cases_of(operation: str) -> Iterator[Case]:
    common = {"op": operation, "recipe": "normal", "seed": 1}
    if operation == "paged_attention":
        shapes = [(1, 16, 64, 2), (4, 32, 128, 6)]
        for (queries, slots, width, key_heads), attributes, dtype, is_fp8 in itertools.product(
            shapes, PAGED_VARIATIONS, HALVES, [False, True]
        ):
            dims = {"B": 3, "Lq": queries, "Hq": 6, "Hkv": key_heads, "D": width}
            yield common | {
                "dims": dims | {"S": slots, "T": 12, "P": 64},
                "dtypes": {"q": dtype, "k_cache": "e4m3" if is_fp8 else dtype},
                "attrs": attributes,
                "tensors": {name: {"pattern": "random"} for name in ("page_table", "lengths")},
            }
        return
    for i, (queries, keys, width, heads, key_heads) in enumerate(SHAPES):
        for j, attributes in enumerate(VARIATIONS):
            is_packed = attributes.get("axes") == "packed"
            random = ["q_offsets", "k_offsets"] if is_packed else []
            random += ["mask"] if attributes.get("mask") == "bool" else []
            dims = {"B": 2 if is_packed else 1, "Hq": heads, "Hkv": key_heads, "Lq": queries}
            yield common | {
                "dims": dims | {"Lk": keys, "D": width, "Dv": width},
                "dtypes": {"q": HALVES[(i + j) % 2]},
                "attrs": attributes,
                "tensors": {name: {"pattern": "random"} for name in random},
            }


def rejections(case: Case, dump: dict[str, Tensor]) -> tuple[bool, bool]:
    """By the tolerance, and by FlashAttention's rule. As in such tests, lse is not looked at."""
    narrow = {
        name: each.to(dump["q"].dtype) if each.is_floating_point() else each
        for name, each in inputs_of(dump).items()
    }
    baseline = plain_attention.OPERATIONS[case["op"]](narrow, case["attrs"])
    by_tolerance = by_rule = False
    for name, output in outputs_of(dump).items():
        if name == "lse":
            continue
        expected = dump[f"{name}.expected"]
        by_tolerance |= not torch.allclose(output.double(), expected, rtol=2e-2, atol=2e-2)
        error, usual = ((each - expected).abs().max() for each in (output, baseline[name]))
        by_rule |= not error <= 2 * usual
    return by_tolerance, by_rule


def main() -> None:
    specimens = Specimens(__doc__)

    def verdicts(plugin: str, name: str, operation: str) -> dict[int, tuple[bool, bool]]:
        cases = list(cases_of(operation))
        return {i: rejections(cases[i], dump) for i, dump in specimens.dumps(plugin, name, cases)}

    zoo = specimens.subjects("zoo", "attention")
    first_findings = dict.fromkeys(dict(zoo), 0)
    # `check` goes on past a fault in one of several outputs, so most kernels get only the first of
    # the default budget's cases.
    for budget in ["--cases=60"], ["--cases=400"], []:
        if waiting := [name for name, first in first_findings.items() if not first]:
            with tempfile.TemporaryDirectory() as out:
                options = *budget, "--seed=1", "--shrink-time=0", f"--out={out}"
                for result in specimens.run("check", "zoo", *waiting, *options):
                    counts = [each["cases_until"] for each in result["findings"]]
                    first_findings[result["name"]] = min(counts, default=0)
    count = sum(map(bool, first_findings.values()))
    print(f"warpcheck catches {count} of {len(zoo)}.\n", flush=True)

    twins = {
        operation: verdicts("controls", f"control_{operation}_skeleton", operation)
        for operation in plain_attention.OPERATIONS
    }
    print("| Kernel | Fixed cases | 2e-2 rejects | FlashAttention's rule | warpcheck, at case |")
    print("|---|---|---|---|---|")
    for operation, found in twins.items():
        counts = [sum(each[rule] for each in found.values()) for rule in range(2)]
        print(f"| `control_{operation}_skeleton` | {len(found)} | {counts[0]} | {counts[1]} | |")
    caught = []
    for name, operation in zoo:
        found = verdicts("zoo", name, operation)
        # Where a rule also rejects the kernel without its fault, it has not found the fault.
        counts = [
            sum(each[rule] and not twins[operation][i][rule] for i, each in found.items())
            for rule in range(2)
        ]
        first = first_findings[name]
        print(
            f"| `{name}` | {len(found)} | {counts[0]} | {counts[1]} | {first or ''} |", flush=True
        )
        caught.append([*counts, first])
    totals = " | ".join(str(sum(map(bool, column))) for column in zip(*caught, strict=True))
    print(f"| Caught, of {len(caught)} | | {totals} |")


if __name__ == "__main__":
    main()
