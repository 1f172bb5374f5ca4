"""Makes each subject in a test module a test, which runs `warpcheck check` on it."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ._subject import description_of


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--warpcheck",
        default="",
        metavar="OPTIONS",
        help='options for warpcheck check, such as --warpcheck="--cases 200 --seed 1"',
    )


def _check(file: Path, name: str, options: str) -> None:
    command = [sys.executable, "-m", "warpcheck", "check", "--load", os.path.relpath(file), name]
    # The file imports what it does under pytest.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        command + shlex.split(options),
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if run.returncode == 0:
        print(run.stdout, end="")
    # To the command, a named subject that cannot run here is an error.
    elif f"warpcheck: {name} cannot run on" in run.stderr and "--strict" not in options:
        pytest.skip(run.stderr.rpartition("warpcheck: ")[2].strip())
    else:
        pytest.fail(run.stdout if run.returncode == 1 else run.stdout + run.stderr, pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: object
) -> pytest.Item | None:
    description = description_of(obj)
    if description is None or not isinstance(collector, pytest.Module):
        return None

    def test() -> None:
        _check(collector.path, description.name, collector.config.getoption("warpcheck"))

    vars(test)["pytestmark"] = getattr(obj, "pytestmark", [])
    vars(test)["place_as"] = description.function
    item: pytest.Item = pytest.Function.from_parent(collector, name=name, callobj=test)
    return item
