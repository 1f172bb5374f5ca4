"""Runs the installed command. Each run imports torch, so a run serves as many tests as it can."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import warpcheck

PROGRAM = Path(warpcheck.__file__).parent.parent / "bin" / "warpcheck"
SUBJECTS = Path(__file__).parent / "subjects"
ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "pytorch"


def run(*words: object, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    command = [PROGRAM, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


def report(*words: object, folder: Path | None = None) -> dict[str, Any]:
    """The JSON report's subjects by name, each with the whole of the terminal's report."""
    finished = run(*words, "--json", "-", folder=folder)
    assert finished.stdout, finished.stderr
    subjects = json.loads(finished.stdout)["subjects"]
    return {each["name"]: {**each, "text": finished.stderr} for each in subjects}


def run_pytest(*words: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def run_printed_replay(output: str) -> subprocess.CompletedProcess[str]:
    command = output.partition("  replay   ")[2].splitlines()[0]
    return subprocess.run(command, shell=True, capture_output=True, text=True)
