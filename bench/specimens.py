"""Runs the zoo and the controls through `warpcheck replay --dump`, for judges in Python."""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

Case = dict[str, Any]


class Specimens:
    def __init__(self, description: str | None) -> None:
        """Reads the command line."""
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--build", type=Path, default=Path("build"))
        parser.add_argument("--target", default="auto")
        self._options = parser.parse_args()

    def run(self, command: str, plugin: str, *words: str) -> Any:
        """The subjects of the command's JSON report."""
        build = self._options.build
        line = [build / "bin/warpcheck", command, "--load", build / f"lib/libwarpcheck_{plugin}.so"]
        line += [*words, "--target", self._options.target, "--json", "-"]
        report = subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout
        return json.loads(report)["subjects"]

    def subjects(self, plugin: str, operations: str) -> list[tuple[str, str]]:
        """The name and the operation of each whose operation holds that regular expression."""
        listed = self.run("list", plugin)
        return [(each["name"], each["op"]) for each in listed if re.search(operations, each["op"])]

    def dumps(
        self, plugin: str, subject: str, cases: Iterable[Case]
    ) -> Iterator[tuple[int, dict[str, Tensor]]]:
        """The index and the tensors of each case that gave outputs."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "cases.jsonl")
            file.write_text("\n".join(map(json.dumps, cases)))
            options = "--subject", subject, "--dump", "--out", folder, "--property", "accuracy"
            for note in self.run("replay", plugin, str(file), *options)[0]["notes"]:
                dumped = re.search(r"(\d+) is dumped in (.+)", note)
                dump = load_file(dumped[2]) if dumped else {}
                if dumped and outputs_of(dump):
                    yield int(dumped[1]) - 1, dump


def inputs_of(dump: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in dump.items() if "." not in name}


def outputs_of(dump: dict[str, Tensor]) -> dict[str, Tensor]:
    suffix = ".output"
    return {name.removesuffix(suffix): each for name, each in dump.items() if name.endswith(suffix)}
