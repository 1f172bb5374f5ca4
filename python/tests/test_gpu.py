"""What only a GPU shows: device faults, streams and real compilers."""

import json
from pathlib import Path
from typing import Any

import pytest
from program import SUBJECTS, report, run

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def checked(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Any]:
    options = "--target", "cuda", "--cases", 200, "--seed", 1, "--shrink-time", "4s"
    folder = tmp_path_factory.mktemp("check")
    return report("check", SUBJECTS / "triton_assorted.py", *options, folder=folder)


@pytest.mark.parametrize("name", ["tunes", "allocates", "allocates_often", "specialises"])
def test_a_correct_subject_passes(checked: dict[str, Any], name: str) -> None:
    # Triton may flush subnormals, so a case of nothing else is undecided.
    assert checked[name]["passed"] + checked[name]["undecided"] == 200, checked[name]["text"]
    assert checked[name]["passed"] > 180


def test_an_illegal_address_is_a_finding(checked: dict[str, Any]) -> None:
    finding = checked["overruns"]["findings"][0]
    assert finding["property"] == "memory"
    assert "cudaErrorIllegalAddress" in finding["message"]


def test_another_stream_is_a_finding(checked: dict[str, Any]) -> None:
    assert checked["leaves_its_stream"]["findings"][0]["property"] == "stream"


def test_tensors_that_a_subject_allocates_are_guarded(checked: dict[str, Any]) -> None:
    assert "never written" in checked["leaves_own_tensor_unwritten"]["findings"][0]["pattern"]
    assert checked["overruns_own_tensor"]["findings"][0]["property"] == "memory"


def test_the_contract_follows_triton(checked: dict[str, Any]) -> None:
    result = checked["approximates"]
    assert not result["findings"] and result["passed"] > 150, result["text"]
    assert any("because of Triton" in note for note in result["notes"])


def test_tf32_must_be_declared_and_is_named(tmp_path: Path) -> None:
    # A contract is named only after a search of its own, which takes longer.
    words = "multiplies_in_tf32", SUBJECTS / "triton_assorted.py", "--target", "cuda", "--seed", 1
    result = report("check", *words, "--shrink-time", "60s", folder=tmp_path)["multiplies_in_tf32"]
    assert "tf32=True" in result["findings"][0]["looser_contract"][0], result["text"]


def test_a_sanitizer_watches_a_python_subject() -> None:
    load = "--load", SUBJECTS / "triton_assorted.py", "--sanitizer", "memcheck"
    case = {"op": "cast", "subject": "overruns", "dtypes": {"x": "f32", "y": "f32"}}
    Path("inside.json").write_text(json.dumps({**case, "dims": {"N": 2}}))
    Path("outside.json").write_text(json.dumps({**case, "dims": {"N": 3}}))
    assert "memcheck found nothing" in run("replay", *load, "inside.json").stdout
    assert "Invalid __global__ read" in run("replay", *load, "outside.json").stdout


def test_a_file_may_start_cuda_and_use_torch_compile() -> None:
    Path("compiled.py").write_text(
        "import torch, warpcheck\n"
        "one = torch.ones((), device='cuda')\n"
        "@warpcheck.subject('cast', only={'x': 'f32', 'y': 'f16', 'N': 1000})\n"
        "@torch.compile\n"
        "def narrows(x): return (x * one).half()\n"
        "@warpcheck.subject('cast', only={'x': 'f32', 'y': 'f16', 'N': 1000})\n"
        "@torch.compile(mode='reduce-overhead')\n"
        "def replays(x): return (x + 0 * one).half()\n"
    )
    results = report("check", "compiled.py", "--cases", 50, "--seed", 1, "--timeout", "1s")
    for result in results["narrows"], results["replays"]:
        assert result["passed"] + result["undecided"] == 50, result["text"]
        assert not result.get("error")
        assert any("because of Triton" in note for note in result["notes"])


def test_coverage_names_a_line_of_triton() -> None:
    file = SUBJECTS / "triton_branches.py"
    finished = run(
        "check", "copies", file, "--coverage", "--cases", 100, "--seed", 1, "--json", "-"
    )
    (covered,) = json.loads(finished.stdout)["coverage"]["files"]
    lines = file.read_text().splitlines()
    assert [lines[number - 1].split("# ")[-1] for number in covered["not_reached"]] == ["seldom"]
    assert "if size == 40961" in finished.stderr


def test_a_comparison_in_triton_guides_a_campaign() -> None:
    words = "spoils_one_size", SUBJECTS / "triton_branches.py", "--seed", 1
    result = report("fuzz", *words, "--time", "20s", "--shrink-time", 0)["spoils_one_size"]
    assert result["findings"][0]["case"]["dims"] == {"N": 40961}, result["text"]
