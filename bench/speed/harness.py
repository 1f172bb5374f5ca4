"""The harness's speed: checked cases, whole commands, and growth with a case's size."""

import json
import os
import random
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import peers
import workloads
from setting import Bench, print_head, print_row, shape, verdict
from workloads import Workload

VERDICTS = "passed", "undecided"


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3f}" if seconds < 0.01 else f"{1000 * seconds:.0f}"


def _small_shapes() -> list[tuple[int, ...]]:
    dice = random.Random(1)
    return [(dice.randint(1, 64), dice.randint(1, 512)) for _ in range(100)]


def _settings_for(work: Workload, shapes: list[tuple[int, ...]]) -> tuple[str, dict[str, str]]:
    """The subject, and what holds its cases to bf16 and to the range of those shapes."""
    case = work.case(*map(max, zip(*shapes, strict=True)), "bf16")
    start = "1.." if len(shapes) > 1 else ""
    sizes = {dim: f"{start}{size}" for dim, size in case["dims"].items()}
    return case["op"], sizes | case["dtypes"]


def checked_cases(bench: Bench) -> None:
    """Through `check`, with its own mix of layouts and recipes."""
    large = [bench.sizes(2048, 4096)]
    profiles = []
    print_head("Checked case, bf16", "ms", "PyTorch, ms", "Times its rate", "Aim")
    for work, shapes, aim in (
        (workloads.RMSNORM_FORWARD, _small_shapes(), 8),
        (workloads.RMSNORM_FORWARD, large, 3),
        (workloads.RMSNORM_BACKWARD, large, 3),
        (workloads.GEGLU_BACKWARD, large, 3),
        (workloads.GEMM, [bench.sizes(2304, 768, 4096)], 1),
    ):
        if not bench.runs(work):
            continue
        name = f"{work.name}, {shape(shapes[0]) if len(shapes) == 1 else 'up to 64 x 512'}"
        subject, settings = _settings_for(work, shapes)
        words = ["check", subject, "--property=accuracy", f"--target={bench.target}"]
        words += [f"--set={key}={values}" for key, values in settings.items()]
        ours = 1 / _case_rate(bench, 30 * bench.seconds, *words)
        peer = peers.check_seconds(bench, work, shapes)
        on_gpu = f"{aim}: {verdict(peer / ours >= aim)}" if bench.on_gpu else ""
        print_row(name, _milliseconds(ours), _milliseconds(peer), f"{peer / ours:.2f}", on_gpu)
        pairs = [word for setting in settings.items() for word in ("--set", *setting)]
        profiles.append((name, bench.run_stopwatch(6 * bench.seconds, "steps", subject, *pairs)))
    print_head("Each step, ms", *profiles[0][1])
    for name, seconds in profiles:
        print_row(name, *map(_milliseconds, seconds.values()))


def _case_rate(bench: Bench, seconds: float, *words: str) -> float:
    """Over the command's whole time, with its start."""
    start = time.perf_counter()
    with TemporaryDirectory() as out:
        options = ["--seed=1", f"--time={seconds}s", "--out", out, "--json", "-"]
        command = [f"{bench.programs}/warpcheck", *words, *options]
        finished = subprocess.run(command, capture_output=True, text=True)
        taken = time.perf_counter() - start
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)
    (result,) = json.loads(finished.stdout)["subjects"]
    return float(sum(result[verdict] for verdict in VERDICTS) / taken)


def _check_everything(bench: Bench) -> tuple[float, float]:
    """The seconds until the first subject's result, and until the end."""
    command = [f"{bench.programs}/warpcheck", "check", "--seed=1", f"--target={bench.target}"]
    command += ["--cases=10"] if bench.divisor > 1 else []
    start = time.perf_counter()
    with (
        TemporaryDirectory() as out,
        subprocess.Popen([*command, "--out", out], stdout=subprocess.PIPE, text=True) as process,
    ):
        ends = [time.perf_counter() for line in process.stdout or () if line.startswith("ok ")]
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return ends[0] - start, time.perf_counter() - start


def commands(bench: Bench) -> None:
    print_head("Command", "Measured", "Aim")
    first, whole = _check_everything(bench)
    for name, seconds, aim in ("first result", first, 2), ("default budget", whole, 30):
        on_gpu = f"{aim} s: {verdict(seconds <= aim)}" if bench.on_gpu else ""
        print_row(f"`check`, {name}", f"{seconds:.1f} s", on_gpu)

    # gemm spends more of its time on the CPU, where workers do not wait for each other.
    for subject in ("rmsnorm_forward", "gemm") if bench.on_gpu else ("rmsnorm_forward",):
        fuzz = "fuzz", subject, f"--target={bench.target}"
        one, two = (
            _case_rate(bench, 40 * bench.seconds, *fuzz, f"--jobs={jobs}") for jobs in (1, 2)
        )
        rates = f"{one:.0f} and {two:.0f} cases a second"
        print_row(f"`fuzz {subject}`, one worker and two", rates, f"more: {verdict(two > one)}")


def _seconds_after_an_edit(bench: Bench, jobs: int) -> float:
    """Until the verdict on a file of one kernel, which has been checked before."""
    source = (Path(__file__).parents[2] / "examples/single_file/rmsnorm.cu").read_text()
    with TemporaryDirectory() as folder:
        command = [f"{bench.programs.resolve()}/warpcheck", "check", "rmsnorm.cu", "--target=host"]
        command += ["--seed=1", f"--jobs={jobs}"]
        for text in source, source.replace("squares", "sum_of_squares"):
            Path(folder, "rmsnorm.cu").write_text(text)
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start


def host_commands(bench: Bench) -> None:
    print_head("On `host`", "Measured", "Aim")
    cores = len(os.sched_getaffinity(0))
    for jobs in 1, cores:
        seconds = _seconds_after_an_edit(bench, jobs)
        name = f"From an edit to its verdict, `--jobs {jobs}`"
        print_row(name, f"{seconds:.1f} s", f"3 s: {verdict(seconds <= 3)}")

    check = "check", "rmsnorm_forward", "--target=host"
    one, every = (
        _case_rate(bench, 30 * bench.seconds, *check, f"--jobs={jobs}") for jobs in (1, cores)
    )
    print_row(
        f"`check rmsnorm_forward`, one core and {cores}",
        f"{one:.0f} and {every:.0f} cases a second, or {every / one / cores:.2f} times the cores",
        f"0.8: {verdict(every >= 0.8 * cores * one)}",
    )


def growth(bench: Bench) -> None:
    """From each operation's largest standard case to one with ten times the rows."""
    print_head("Ten times, f32", "Time grows by", "Tensors, MiB", "Memory, MiB", "Memory's slope")
    for work, full in (
        (workloads.RMSNORM_FORWARD, (2048, 4096)),
        (workloads.RMSNORM_BACKWARD, (2048, 4096)),
        (workloads.GEGLU_BACKWARD, (4096, 2048)),
        (workloads.BATCHNORM, (256, 1024)),
        (workloads.GEMM, (768, 3072, 4096)),
    ):
        if not bench.runs(work):
            continue
        rows, *rest = bench.sizes(*full)
        small, large = (
            bench.stopwatch("growth", [work.case(factor * rows, *rest, "f32")])
            for factor in (1, 10)
        )
        slope = (large["memory"] - small["memory"]) / (large["bytes"] - small["bytes"])
        print_row(
            f"{work.name}, {shape([10 * rows, *rest])}",
            f"{large['seconds'] / small['seconds']:.1f}",
            *(f"{large[key] / 2**20:.0f}" for key in ("bytes", "memory")),
            f"{slope:.2f}",
        )
