"""The programs in a release's manual work with today's package: documented_test.py COMMIT [TEST...]

Pages and examples are taken from the release's commit, and built and run as they are. TARBALL names
today's package, and WHEELS the folder of its wheel. If one fails, mend the product, or give
CHANGELOG.md an upgrade step and take that step here.

To add a release, run `tests/compatibility/record COMMIT` and commit the folder that it makes.
"""

import os
import re
import sys
import tempfile
import unittest
from pathlib import Path

import release

COMMIT = sys.argv.pop(1)
# Where that release has each page. Its "walks" are those that follow.sh can follow from end to end.
PAGES = release.read_json(release.HERE / COMMIT / "pages.json")


class DocumentedTest(unittest.TestCase):
    """Works in an empty folder, beside the release's files and an installed copy of today's."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        top = Path(scratch.name)
        self.source = release.unpack(COMMIT, top / "release")
        self.examples = self.source / "examples"
        self.prefix, self.folder = top / "installed", top / "work"
        self.prefix.mkdir()
        self.folder.mkdir()
        self.environment = {
            **os.environ,
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "WARPCHECK_CACHE_DIR": str(top / "cache"),
        }
        self.install()

    def call(self, *command, code=0):
        return release.run(*command, code=code, cwd=self.folder, env=self.environment)

    def blocks(self, page, language):
        text = (self.source / page).read_text()
        found = re.findall(rf"^```{language}\b.*?\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        self.assertTrue(found, f"{page} has no block of {language}")
        return found

    def write(self, name, *parts):
        (self.folder / name).write_text("\n".join(parts))

    def follow(self, page):
        """Takes the page's steps in a new folder, and returns what they print."""

        # Exit codes and verdicts are promised. The wording and the cases that are drawn are not.
        def keep_steps(block):
            if block[1] != "console":
                names_a_file = " " in block[1]
                return block[0] if names_a_file else ""
            kept = re.findall(r"^(?:\$ .*|\d+$)", block[2], re.MULTILINE)
            return "\n".join(["```console", *kept, "```"])

        text = (self.source / page).read_text()
        folder = self.folder / Path(page).stem
        folder.mkdir()
        (folder / "page.md").write_text(re.sub(r"(?ms)^```([^\n]*)\n(.*?)^```", keep_steps, text))
        script = self.source / "tests/examples/follow.sh"
        output = release.run("bash", script, "page.md", cwd=folder, env=self.environment)
        verdicts = re.findall(r"(?m)^(?:FAIL|ok) .*?\(host\)", text)
        self.assertTrue(verdicts, page)
        for verdict in verdicts:
            self.assertIn(verdict, output)
        return output

    def check(self, *arguments, code=0):
        """The subjects in the report of `warpcheck check`, by name."""
        options = ["--target", "host", "--seed", "1", "--cases", "100", "--json", "report.json"]
        self.call("warpcheck", "check", *arguments, *options, code=code)
        report = release.read_json(self.folder / "report.json")
        return {subject["name"]: subject for subject in report["subjects"]}

    def assert_passes(self, *arguments):
        subjects = self.check(*arguments)
        self.assertTrue(subjects)
        for name, subject in subjects.items():
            self.assertGreater(subject["passed"], 50, name)
        return subjects


class FromTarball(DocumentedTest):
    def install(self):
        self.call("tar", "-xf", os.environ["TARBALL"], "-C", self.prefix, "--strip-components=1")

    def build(self, project):
        cmake = os.environ.get("CMAKE", "cmake")
        found = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DCUDAToolkit_ROOT={release.toolkit()}"]
        self.call(cmake, "-S", project, "-B", "build", *found)
        self.call(cmake, "--build", "build")


class Pages(FromTarball):
    def test_tutorial(self):
        self.assertIn("after 1 regression", self.follow(PAGES["tutorial"]))

    def test_glue_of_readme_and_plugins(self):
        # The tutorial's first kernel is right only where H is a multiple of 4.
        kernel = self.blocks(PAGES["tutorial"], "cpp")[0]
        for page in ("README.md", PAGES["glue"]):
            with self.subTest(page):
                self.write("rmsnorm.cu", kernel, self.blocks(page, "cpp")[0])
                self.assert_passes("rmsnorm.cu", "--set", "H=4,64,200")
                [finding] = self.check("rmsnorm.cu", code=1)["my_rmsnorm"]["findings"]
                self.assertEqual(finding["property"], "accuracy")

    def test_adapters_of_plugins(self):
        # The page points to this file for its table of ways to adapt a launcher.
        names = ["no_stream", "fixed_eps", "dense_rows", "no_side_output", "accumulates"]
        names += ["in_place", "scratch", "prints", "throws_and_glue_declines", "block_sizes"]
        subjects = self.check(self.source / PAGES["adapters"], *names)
        self.assertEqual([name for name in names if subjects[name]["passed"] > 0], names)

    def test_new_operation(self):
        self.assertTrue("operation" in PAGES or PAGES["walks"])
        if "operation" in PAGES:
            self.write("operation.cu", self.blocks(PAGES["operation"], "cpp")[0])
            self.assert_passes("operation.cu", self.examples / "new_operation/kernel.cu")
        for page in PAGES["walks"]:
            with self.subTest(page):
                self.follow(page)

    def test_calls_of_kernels_and_gemm_compile(self):
        given = """void* x, void* gamma, void* y, void* rsigma, void* a, void* b, void* d,
            void* bias, long rows, long columns, long m, long k, long n, void* workspace,
            std::size_t workspace_bytes, cudaStream_t stream"""
        for page in ("kernels", "gemm"):
            include, body = self.blocks(PAGES[page], "cpp")[0].split("\n", 1)
            self.write(f"{page}.cpp", include, f"void call({given}) {{", body, "}", "int main() {}")
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.25)",
            "project(calls LANGUAGES CXX)",
            "find_package(warpcheck REQUIRED)",
            *(
                f"add_executable({name} {name}.cpp)\n"
                f"target_link_libraries({name} PRIVATE warpcheck::{name})"
                for name in ("kernels", "gemm")
            ),
        )
        self.build(self.folder)
        for name in ("kernels", "gemm"):
            self.assertTrue((self.folder / "build" / name).is_file())


class Examples(FromTarball):
    def assert_builds_and_passes(self, example, *tests):
        self.build(self.examples / example)
        output = self.call(os.environ.get("CTEST", "ctest"), "--test-dir", "build", "-V")
        for name in tests:
            self.assertRegex(output, rf": {re.escape(name)} \.* +Passed")

    def test_single_file(self):
        self.assert_passes(self.examples / "single_file/rmsnorm.cu")

    def test_kernels(self):
        self.assert_builds_and_passes("kernels", "normalize_on_host")

    def test_find_package(self):
        self.assert_builds_and_passes("find_package", "geglu")

    def test_googletest(self):
        properties = ("accuracy", "memory", "determinism", "stream")
        self.assert_builds_and_passes("googletest", *(f"my_cast.{name}" for name in properties))

    def test_new_operation(self):
        self.assert_builds_and_passes("new_operation", "rmsnorm_silu")


class Python(DocumentedTest):
    # The page leaves the kernel to its reader.
    LIBRARY = """
import torch

def rmsnorm(x, gamma, eps):
    wide = x.float()
    scale = torch.rsqrt((wide * wide).mean(-1, keepdim=True) + eps)
    return (wide * scale * gamma.float()).to(x.dtype)
"""

    def install(self):
        wheel = ["--no-index", "--find-links", os.environ["WHEELS"], "warpcheck"]
        self.call(sys.executable, "-m", "pip", "install", "--target", self.prefix, *wheel)
        self.environment["PYTHONPATH"] = f"{self.prefix}:{self.folder}"
        self.write("my_library.py", self.LIBRARY)

    def test_subject(self):
        self.write("kernels.py", "import my_library", self.blocks(PAGES["python"], "python")[0])
        self.assert_passes("kernels.py")
        options = "--warpcheck=--cases 200 --seed 1 --set x=bf16 --target host"
        pytest = [sys.executable, "-m", "pytest", "kernels.py", options]
        self.assertIn("1 passed", self.call(*pytest))
        self.write("my_library.py", self.LIBRARY.replace(".mean(", ".sum("))
        self.assertIn("FAIL my_rmsnorm: accuracy", self.call(*pytest, code=1))
        for page in PAGES["python_walks"]:
            with self.subTest(page):
                self.follow(page)

    def test_assert_correct(self):
        def script(factor):
            self.write(
                "judge.py",
                "import my_library, torch, warpcheck",
                "torch.manual_seed(1)",
                "x, gamma = torch.randn(4, 64).bfloat16(), torch.randn(64).bfloat16()",
                f"y = my_library.rmsnorm(x, gamma, 1e-6) * {factor}",
                self.blocks(PAGES["python"], "python")[1],
                "print(list(ulps), ulps['y'].off <= ulps['y'].allowed)",
            )
            return sys.executable, "judge.py"

        self.assertIn("['y'] True", self.call(*script(1)))
        self.assertIn("AssertionError", self.call(*script(1.1), code=1))

    def test_subjects_of_the_pytorch_example_load(self):
        example = self.examples / "pytorch/torch_kernels.py"
        self.call("warpcheck", "list", "--load", example, "--target", "host", "--json", "list.json")
        self.assertTrue(release.read_json(self.folder / "list.json")["subjects"])


if __name__ == "__main__":
    unittest.main()
