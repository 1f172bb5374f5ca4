"""Subjects that are right, wrong and badly written, each in one way."""

import ctypes
import functools
import importlib
import sys
from pathlib import Path

import torch
from torch import Tensor

import warpcheck

print("imported")
with Path("imports").open("a") as log:
    log.write("once\n")

copy = functools.partial(warpcheck.subject, "cast", only={"x": torch.float32, "y": "f32"})


@copy(promises=["determinism"])
def returns(x: Tensor) -> Tensor:
    return x.clone()


@warpcheck.subject(
    "cast",
    only={"N": range(1, 65), "x": ["e4m3", "e5m2"], "y": "f32"},
    options={"block": [32, 64], "fused": [False, True]},
    layout="strided",
    alignment=1,
    accepts=lambda case: case["N"] != 7,
)
def writes(
    x: Tensor, x_scale_inv: Tensor, scale: None, y: Tensor, block: int, fused: bool, N: int
) -> None:
    assert (type(block), type(fused), scale) == (int, bool, None)
    assert len(x) == N <= 64 and N != 7
    torch.mul(x.float(), x_scale_inv, out=y)


@copy()
def declines(x: Tensor) -> Tensor:
    if len(x) % 2:
        raise warpcheck.Declined("an odd size")
    return x


@copy(needs_gpu=True)
def needs_gpu(x: Tensor) -> Tensor:
    return x


@copy()
def drops_tail(x: Tensor, y: Tensor) -> None:
    y[:20] = x[:20]


@copy()
def raises(x: Tensor) -> Tensor:
    if len(x) > 9:
        raise IndexError("too long")
    return x


@copy()
def reads_past_the_end(x: Tensor) -> Tensor:
    if len(x) > 4:
        ctypes.string_at(x.data_ptr() + 4 * len(x), 16)
    return x


@copy()
def changes_input(x: Tensor, y: Tensor) -> None:
    y.copy_(x)
    x.fill_(3)


@copy()
def returns_other_dtype(x: Tensor) -> Tensor:
    return x.double()


@warpcheck.subject("rmsnorm_forward", only={"x": "f32", "y": "f32"})
def forgets_output(x: Tensor) -> Tensor:
    return x


@copy(accepts=lambda case: case["H"] > 1)
def has_bad_predicate(x: Tensor) -> Tensor:
    return x


@warpcheck.subject(
    "gemm",
    only={"a": "f32", "bias": "none", "gelu": False, "accumulate": True},
    layout="strided",
    autotunes=True,
)
def tunes(a: Tensor, b: Tensor, d: Tensor, case: warpcheck.Case, tuned: set[str] = set()) -> None:  # noqa: B006
    assert d.stride() == case.strides("d")
    for _ in range(1 if repr(case) in tuned else 3):
        d += a @ b
    tuned.add(repr(case))


@copy(compiles_for=["N"])
def specialises(x: Tensor, N: int) -> Tensor:
    with Path("sizes").open("a") as log:
        print(N, file=log)
    return x


@copy()
def compiles(x: Tensor) -> Tensor:
    # An import counts as compiling does.
    if "slow_module" not in sys.modules:
        Path("slow_module.py").write_text("import time; time.sleep(2)")
        sys.path.append(".")
        importlib.import_module("slow_module")
    return x
