"""What the parts share: the settings, warpcheck's programs and the tables."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from workloads import GEMM, Case, Workload


@dataclass(frozen=True)
class Bench:
    programs: Path
    on_gpu: bool
    seconds: float
    divisor: int
    compiles: bool

    @property
    def target(self) -> str:
        return "cuda" if self.on_gpu else "host"

    def sizes(self, *full: int) -> tuple[int, ...]:
        return tuple(max(1, size // self.divisor) for size in full)

    def stopwatch(self, what: str, cases: Iterable[Case]) -> Any:
        with NamedTemporaryFile("w", suffix=".jsonl") as file:
            file.writelines(json.dumps(case) + "\n" for case in cases)
            file.flush()
            return self.run_stopwatch(self.seconds, what, file.name)

    def run_stopwatch(self, seconds: float, *words: str) -> Any:
        command = [f"{self.programs}/stopwatch", *words, f"--seconds={seconds}"]
        return json.loads(subprocess.check_output(command + ([] if self.on_gpu else ["--host"])))

    def runs(self, work: Workload) -> bool:
        """The host has no cuBLASLt."""
        return self.on_gpu or work is not GEMM


def shape(sizes: Sequence[int]) -> str:
    return " x ".join(map(str, sizes))


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
