"""Subjects that compile, tune, fault and leave their stream, on a GPU."""

import functools

import torch
import triton
import triton.language as tl
from torch import Tensor

import warpcheck

copy = functools.partial(warpcheck.subject, "cast", only={"x": "f32", "y": "f32"})


@triton.jit
def copy_kernel(x, y, size, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, mask=at < size), mask=at < size)


@triton.jit
def exact_kernel(x, y, SIZE: tl.constexpr):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(y + at, tl.load(x + at, mask=at < SIZE), mask=at < SIZE)


@triton.autotune([triton.Config({"BLOCK": block}) for block in (128, 256)], key=[])
@triton.jit
def add_kernel(x, y, size, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + at, mask=at < size) + tl.load(y + at, mask=at < size)
    tl.store(y + at, total, mask=at < size)


@copy(autotunes=True)
def tunes(x: Tensor, y: Tensor, N: int) -> None:
    add_kernel[lambda chosen: (triton.cdiv(N, chosen["BLOCK"]),)](x, y.zero_(), N)


@copy()
def overruns(x: Tensor, y: Tensor, N: int) -> None:
    size = N + (1 << 20 if N > 2 else 0)
    copy_kernel[(triton.cdiv(size, 128),)](x, y, size, BLOCK=128)


@copy(promises=["stream_order"])
def leaves_its_stream(x: Tensor, y: Tensor) -> None:
    with torch.cuda.stream(torch.cuda.default_stream()):
        y.copy_(x)


@copy(promises=["determinism", "stream_order", "graph_capture"])
def allocates(x: Tensor) -> Tensor:
    return x.clone()


@copy(compiles_for=["N"])
def specialises(x: Tensor, y: Tensor, N: int) -> None:
    exact_kernel[(triton.cdiv(N, 128),)](x, y, N)
