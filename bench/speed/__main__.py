"""Prints the tables of docs/results/speed.md, with PyTorch measured in the same run."""

import argparse
from pathlib import Path

import torch

import attention
import comparing
import harness
import kernels
import training
from setting import Bench


def _references(bench: Bench) -> None:
    import references  # It needs the package, which most parts do not.

    references.checked_references(bench)


PARTS = {
    "cases": harness.checked_cases,
    "attention": attention.checked_attention,
    "references": _references,
    "compare": comparing.compared_problems,
    "commands": harness.commands,
    "host": harness.host_commands,
    "growth": harness.growth,
    "kernels": kernels.bandwidth,
    "training": training.bandwidth,
    "gemm": kernels.gemm,
}


def main() -> None:
    parser = argparse.ArgumentParser("bench/speed", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--host", action="store_true", help="use one core, and no GPU")
    parser.add_argument("--seconds", type=float, default=0.5, help="of repeats, for each median")
    parser.add_argument("--divide", type=int, default=1, help="every size by this, for a trial")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    given = parser.parse_args()
    if not (given.build / "bin/stopwatch").exists():
        parser.error(f"{given.build} has no bin/stopwatch; `./run test-all -N` builds it")
    if not (given.host or torch.cuda.is_available()):
        parser.error("PyTorch sees no GPU; --host measures the CPU")
    if given.divide < 1 or not given.seconds > 0:
        parser.error("--divide and --seconds are positive")

    bench = Bench(
        given.build / "bin", not given.host, given.seconds, given.divide, not given.no_compile
    )
    torch.set_num_threads(1)
    device = torch.cuda.get_device_name() if bench.on_gpu else "One core of the CPU"
    print(f"{device}, PyTorch {torch.__version__}")
    for part in given.parts:
        PARTS[part](bench)


main()
