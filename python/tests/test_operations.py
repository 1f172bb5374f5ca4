"""`check`, `replay`, `fuzz` and `script` on operations that references define."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from program import PROGRAM, ROOT, SUBJECTS, report, run, run_printed_replay

import warpcheck

FILE = SUBJECTS / "references.py"
KERNEL = """
#include "warpcheck/subject.hpp"

__global__ void relu(float* y, const float* x, const float* bias, long count, long width) {
  for (long i = threadIdx.x; i < count; i += 32) {
    const float sum = x[i] + bias[i % width % 64];
    y[i] = sum < 0 ? 0 : sum;
  }
}

WARPCHECK_SUBJECT(my_relu, "biased_relu") {
  subject.launch = [](const warpcheck::Call& call) {
    relu<<<1, 32>>>(call.data<float>("result"), call.data<float>("x"), call.data<float>("bias"),
                    call.dim("N") * call.dim("H"), call.dim("H"));
  };
}
"""
# PyTorch has no convolution of 0 groups, or of no elements.
DEPTHWISE = """
import torch.nn.functional as F
import warpcheck

@warpcheck.operation(x=warpcheck.Float("C T"), taps=warpcheck.Float("C 3"))
def depthwise(x, taps):
    return F.conv1d(x.float(), taps.float()[:, None], padding=1, groups=len(x))

@warpcheck.subject(depthwise, only={"x": "f32", "C": range(1, 9), "T": range(1, 99)})
def wrong_from_three_on(x, taps):
    return depthwise(x, taps) + (float("nan") if x.shape[1] >= 3 else 0)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory: pytest.TempPathFactory) -> dict[str, dict]:
    out = tmp_path_factory.mktemp("out")
    options = "--target=host", "--cases=100", "--seed=1", "--explain-time=0"
    return report("check", FILE, *options, f"--out={out}")


def test_right_subjects_pass(results) -> None:
    right = [result for name, result in results.items() if name.startswith("right")]
    assert len(right) == 5
    for result in right:
        assert result["findings"] == [], result["text"]
        assert result["passed"] >= 75


@pytest.mark.parametrize(
    ("name", "tensor", "dims"),
    [
        ("wrong_counts_ignored_labels", "result", {"N": 1}),
        ("wrong_gradient_of_wide_rows", "d_logits", {"N": 1, "V": 41}),
        ("wrong_takes_its_upstream_as_dense", "d_x", {"N": 2, "H": 2}),
        ("wrong_forgets_its_speed", "speed", {"N": 1}),
        ("wrong_ignores_the_gain", "result", {"A": 1}),
    ],
)
def test_wrong_ones_are_found_and_shrunk(results, name: str, tensor: str, dims: dict) -> None:
    finding = results[name]["findings"][0]
    assert finding["tensor"] == tensor
    assert finding["case"]["dims"].items() >= dims.items()


def test_explaining_gives_a_reference_no_size_that_it_has_not_declared() -> None:
    Path("depthwise.py").write_text(DEPTHWISE)
    (result,) = report("check", "depthwise.py", "--target=host", "--seed=1").values()
    assert "an error cut" not in result["text"]
    assert "\n  needs    T >= 3\n" in result["text"]


def test_a_finding_names_a_line_and_replays(results) -> None:
    text = results["right_loss"]["text"].partition("FAIL wrong_gradient_of_wide_rows")[2]
    assert "\n  bound    " in text
    assert run_printed_replay(text).returncode == 1


@pytest.mark.parametrize(
    "name",
    [
        "wrong_gradient_of_wide_rows",
        pytest.param("wrong_forgets_its_speed", marks=pytest.mark.slow),
        pytest.param("wrong_ignores_the_gain", marks=pytest.mark.slow),
    ],
)
def test_a_script_shows_the_fault_without_warpcheck(results, name: str) -> None:
    finding = results[name]["findings"][0]
    written = run("script", finding["file"], "--load", FILE)
    assert written.returncode == 0, written.stderr
    assert "warpcheck" not in written.stdout
    Path("bug.py").write_text(written.stdout)
    shown = subprocess.run([sys.executable, "-E", "bug.py"], capture_output=True, text=True)
    assert shown.stdout.startswith(finding["tensor"] + "["), shown.stderr
    words = shown.stdout.replace(",", "").split()
    assert abs(float(words[words.index("gives") + 1]) - float(words[-1])) > 1e-3


def test_a_cuda_kernel_implements_an_operation_from_python() -> None:
    Path("relu.cu").write_text(KERNEL)
    (result,) = report("check", FILE, "relu.cu", "my_relu", "--target=host", "--seed=1").values()
    assert 64 < result["findings"][0]["case"]["dims"]["H"] < 70


@pytest.mark.slow
def test_a_campaign_finds_a_fault() -> None:
    words = "--target=host", "--time=8s", "--seed=1"
    results = report("fuzz", FILE, "right_convolution", "wrong_gradient_of_wide_rows", *words)
    assert [len(each["findings"]) > 0 for each in results.values()] == [False, True]


@pytest.mark.slow
def test_the_manual_can_be_followed() -> None:
    page = ROOT / "docs/how-to/check-against-a-reference.md"
    # Only its blocks that name a file are to be run.
    text = re.sub(r"```(python|cpp)\n.*?```", "", page.read_text(), flags=re.DOTALL)
    Path("page.md").write_text(text)
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    subprocess.run([ROOT / "tests/examples/follow.sh", "page.md"], env=environment, check=True)


def test_an_operator_with_no_rule_is_exit_code_2() -> None:
    Path("gamma.py").write_text(
        "import warpcheck\n"
        "gamma = warpcheck.operation(lambda x: x.lgamma(), name='gamma', x=warpcheck.Float('N'))\n"
        "kernel = warpcheck.subject(gamma)(lambda x: x)\n"
    )
    finished = run("check", "gamma.py", "--target=host")
    assert finished.returncode == 2
    assert "aten.lgamma.default has no rule, at gamma.py:2" in finished.stderr


def test_an_example_gives_the_declaration(capsys) -> None:
    def reference(table, ids, offsets, keep, scale=2): ...

    torch.manual_seed(1)
    ids = torch.randint(50, (90,)).index_fill(0, torch.tensor(0), -1)
    example = torch.ones(50, 8).half(), ids, torch.tensor([0, 9, 9, 90]), torch.ones(90).bool(), 3
    warpcheck.operation(reference, like=example)
    assert capsys.readouterr().err == (
        "reference takes table=Float('A B', dtype='f16'), "
        "ids=Index('C', below='A', ignored=-1, dtype='i64'), "
        "offsets=Offsets('D', total='C', dtype='i64'), keep=Mask('C')\n"
    )


def test_a_declaration_must_fit_its_reference() -> None:
    with pytest.raises(TypeError, match=r"does not fit .*'y'"):
        warpcheck.operation(lambda x, y: x, x=warpcheck.Float("N"))
