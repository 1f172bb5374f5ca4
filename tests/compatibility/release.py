"""What the tests and `record` share: a release's source, its plug-in, and runs of a program."""

import functools
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PLUGIN = "libreleased.host.so"
# Stands in stored files for the folder that they were made in.
FOLDER = "@FOLDER@"

# Commands whose JSON reports are stored, with their exit codes.
REPORTS = {
    "list": (0, "list"),
    "check": (1, "check sound_norm drops_tail --seed 1 --cases 40"),
    "shrink": (1, "replay conditions.jsonl --subject drops_tail --shrink"),
    "profile": (0, "profile sound_norm --seed 1 --cases 20"),
    "conditions": (0, "replay conditions.jsonl --subject sound_norm --accept accepted.json"),
    "accepted": (0, "replay conditions.jsonl --subject drops_tail --accept accepted.json"),
}
# It is stopped long before its time is up, so a later version has a round to go on with.
CAMPAIGN = "fuzz drops_tail --time 1h --seed 1 --out campaign"
SHARD = "campaign/shards/0-of-1.json"


def read_json(path):
    return json.loads(Path(path).read_text())


def run(*command, code=0, **options):
    """Returns what the command printed. Another exit code than `code` is a failure."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if done.returncode != code:
        raise AssertionError(
            f"{' '.join(words)}\nexited with {done.returncode}, not {code}:\n{done.stdout}"
        )
    return done.stdout


def unpack(commit, folder):
    """Puts the files of a commit of this repository in a new folder."""
    git = ["git", "-C", HERE.parent.parent]
    try:
        run(*git, "cat-file", "-e", f"{commit}^{{commit}}")
    except AssertionError as error:
        raise AssertionError(
            f"this test needs the release's commit {commit}, which git does not find here. "
            f"In a shallow clone, run `git fetch --unshallow`.\n{error}"
        ) from None
    folder.mkdir()
    run(*git, "archive", "--output", folder / "source.tar", commit)
    run("tar", "-xf", "source.tar", cwd=folder)
    return folder


def toolkit():
    nvcc = shutil.which(os.environ.get("CUDACXX", "nvcc"))
    if nvcc is None:
        raise AssertionError("nvcc is not on the PATH, and CUDACXX does not name it")
    return Path(nvcc).resolve().parent.parent


def build_plugin(source, recipe, operations, folder):
    """Builds plugin/ for the host in `folder`, with nothing of warpcheck but the tree `source`.

    `recipe` is a release's build.json, and `operations` are those that its `list` gives.
    """
    compiler = os.environ.get("CXX", "c++")
    here = functools.partial(run, cwd=folder)
    for part in ("rewriter", "runtime"):
        files = [file for pattern in recipe[part] for file in sorted(source.glob(pattern))]
        (folder / f"{part}.cpp").write_text("".join(f'#include "{file}"\n' for file in files))
    here(compiler, "-std=c++20", f"-I{source}", "rewriter.cpp", "-o", "rewriter")

    flags = ["-O0", "-w", "-fPIC", "-fvisibility=hidden", *recipe["flags"]]
    flags += [f"-I{source / include}" for include in recipe["includes"]]
    libraries = [toolkit() / "include", toolkit() / "include/cccl"]
    libraries += os.environ.get("EIGEN_INCLUDE", "/usr/include/eigen3").split(":")
    flags += [f"-isystem{include}" for include in libraries]
    here(compiler, *flags, "-c", "runtime.cpp", "-o", "runtime.o")

    built_in = [one for one in operations if one["name"] != "product"]
    table = "".join(" ".join([one["name"], *variations_of(one)]) + "\\n" for one in built_in)
    for_kernels = [*recipe["kernel_flags"], f'-DRELEASED_OPERATIONS="{table}"']
    rewriting = ["./rewriter", compiler, *flags, "-include", "cuda_runtime.h"]
    here(*rewriting, *for_kernels, "-o", "subjects.o", "-c", HERE / "plugin/subjects.cu")
    # The runtime comes first, so that it keeps its own uninstrumented copies of inline functions.
    objects = ["runtime.o", "subjects.o"]
    for name in recipe["operations"]:
        objects.append(f"{name}.o")
        here(*rewriting, "-o", objects[-1], "-c", HERE / "plugin" / name)

    (folder / "exports.map").write_text("{ global: warpcheck_plugin; local: *; };\n")
    linking = ["-shared", "-Wl,--version-script=exports.map,--no-undefined", "-o", PLUGIN]
    here(compiler, *linking, *objects, *recipe["libraries"])
    return folder / PLUGIN


def variations_of(operation):
    kinds = operation["signature"].get("variations", {})
    return [name for names in kinds.values() for name in names]


class Program:
    """Some version of warpcheck, run with a released plug-in in a folder of its own."""

    def __init__(self, program, plugin, folder):
        self.folder = folder
        (folder / PLUGIN).symlink_to(plugin)
        # By way of the PATH, so that reports do not say where it is.
        path = f"{Path(program).absolute().parent}:{os.environ['PATH']}"
        self.options = {"cwd": folder, "env": {**os.environ, "PATH": path}}
        self.options["env"].pop("WARPCHECK_ACCEPT", None)

    def command(self, arguments):
        common = f"--load {PLUGIN} --target host --json report.json"
        (self.folder / "report.json").unlink(missing_ok=True)
        return f"warpcheck {arguments} {common}".split()

    def report(self, code, arguments):
        run(*self.command(arguments), code=code, **self.options)
        return read_json(self.folder / "report.json")

    def finding(self, arguments):
        """The file of the only finding of a command, as the program has just saved it."""
        [subject] = self.report(1, f"{arguments} --out fresh")["subjects"]
        [finding] = subject["findings"]
        file = Path(finding["file"])
        assert file.parts[0] == "fresh", f"{file} was not saved by this run"
        saved = read_json(self.folder / file)
        shutil.rmtree(self.folder / "fresh")
        return saved

    def inputs(self, line):
        """The checksum of a case's inputs, and each tensor's dtype, sizes, strides and address."""
        # A run saves only one finding for failures that are alike, so each case has its own run.
        (self.folder / "one.jsonl").write_text(line + "\n")
        saved = self.finding(f"replay one.jsonl --subject idle_{json.loads(line)['op']}")
        return {"checksum": saved["checksum"], "tensors": saved["finding"]["recorded"]}

    def handed(self, operation):
        """Each combination of tensors and dtypes that a subject with no rules is launched with."""
        dims = " ".join(f"--set {dim}=1..3" for dim in operation["signature"]["dims"])
        name = operation["name"]
        # The exit code is 2, because the subject declines every case.
        self.report(2, f"check logs_{name} --seed 1 --cases 2000 {dims}")
        lines = (self.folder / f"{name}.log").read_text().splitlines()
        return sorted({" ".join(sorted(line.split())) for line in lines})

    def fuzz_until(self, is_enough):
        """Runs the campaign until the subject's counts are enough, and returns its report."""
        shard = self.folder / SHARD
        # Only a campaign that is stuck meets this.
        deadline = time.monotonic() + 300
        with subprocess.Popen(self.command(CAMPAIGN), **self.options) as process:
            try:
                while not (shard.exists() and any(map(is_enough, read_json(shard)["subjects"]))):
                    assert process.poll() is None, f"the campaign exited with {process.returncode}"
                    assert time.monotonic() < deadline, "the campaign makes no progress"
                    time.sleep(0.05)
            finally:
                process.send_signal(signal.SIGINT)
        assert process.returncode == 1, f"the campaign exited with {process.returncode}, not 1"
        return read_json(self.folder / "report.json")


def dtypes_by_tensor(combinations):
    found = {}
    for pair in sorted({pair for line in combinations for pair in line.split()}):
        tensor, dtype = pair.split("=")
        found[tensor] = f"{found.get(tensor, '')} {dtype}".strip()
    return found
