"""What a release stored or built works with today's program: stored_test.py COMMIT [TEST...]

Its cases draw the same bits in the same places, its findings fail as they did, its campaign goes
on, its reports' fields are all still there, and a plug-in built with its headers and emulator loads
and is handed only the dtypes that it knew. A failure here means that a promise to users is broken,
so mend the program and leave the stored files alone.

To add a release, run `tests/compatibility/record COMMIT` and commit the folder that it makes.
"""

import html
import json
import os
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import release
from release import read_json

COMMIT = sys.argv.pop(1)
STORED = release.HERE / COMMIT
OPERATIONS = read_json(STORED / "reports/list.json")["operations"]
COUNTS = ["passed", "failed", "unsupported", "undecided", "not_run", "accepted"]


def setUpModule():
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    folder = Path(scratch.name)
    source = release.unpack(COMMIT, folder / "source")
    recipe = read_json(STORED / "build.json")
    ReleaseTest.plugin = release.build_plugin(source, recipe, OPERATIONS, folder)


def fields(value, path="report"):
    """Each field's path and type. The items of a list share a path."""
    found = {f"{path}: {type(value).__name__}"}
    if isinstance(value, dict):
        found.update(*(fields(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        found.update(*(fields(item, f"{path}[]") for item in value))
    return found


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.json")}


class ReleaseTest(unittest.TestCase):
    """Runs today's program in a copy of the release's folder."""

    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(shutil.copytree(STORED, Path(scratch.name).resolve() / "copy"))
        for file in self.folder.glob("findings/*.json"):
            file.write_text(file.read_text().replace(release.FOLDER, str(self.folder)))
        self.program = release.Program(os.environ["WARPCHECK"], self.plugin, self.folder)

    def then_and_now(self, name):
        then = read_json(STORED / f"reports/{name}.json")
        return then, self.program.report(*release.REPORTS[name])

    def assert_keeps_fields(self, then, now):
        self.assertEqual(sorted(fields(then) - fields(now)), [])
        self.assertEqual(now["format"], then["format"])

    def assert_replays(self, file):
        then = read_json(file)
        [subject] = self.program.report(1, f"replay {file.relative_to(self.folder)}")["subjects"]
        properties = [finding["property"] for finding in subject["findings"]]
        self.assertEqual(properties, [then["finding"]["property"]])
        # With --subject the finding is saved anew, with the checksum of today's inputs.
        now = self.program.finding(
            f"replay {file.relative_to(self.folder)} --subject {then['subject']}"
        )
        for key in ("checksum", "op", "seed", "dims", "dtypes", "attrs", "options"):
            self.assertEqual(now.get(key), then.get(key), key)
        self.assertEqual(len(now.get("after", [])), len(then.get("after", [])))
        self.assertEqual(now["finding"].get("tensor"), then["finding"].get("tensor"))


class Cases(ReleaseTest):
    def test_each_has_the_same_bits_in_the_same_places(self):
        cases = (STORED / "cases.jsonl").read_text().splitlines()
        inputs = (STORED / "inputs.jsonl").read_text().splitlines()
        self.assertEqual(len(cases), len(inputs))
        covered = {json.loads(case)["op"] for case in cases}
        self.assertEqual(covered, {one["name"] for one in OPERATIONS})
        for case, line in zip(cases, inputs, strict=True):
            with self.subTest(case):
                then = json.loads(line)
                self.assertRegex(then["checksum"], "^[0-9a-f]{16}$")
                self.assertEqual(self.program.inputs(case), then)


class Findings(ReleaseTest):
    def test_each_fails_the_same_property_on_the_same_bits(self):
        files = sorted(self.folder.glob("findings/*.json"))
        saved = [read_json(file) for file in files]
        self.assertLessEqual({"accuracy", "memory"}, {one["finding"]["property"] for one in saved})
        self.assertTrue(any("after" in one for one in saved))
        for file in files:
            with self.subTest(file.name):
                self.assert_replays(file)

    def test_each_accepted_condition_meets_the_same_cases(self):
        for name in ("conditions", "accepted"):
            with self.subTest(name):
                [then], [now] = (report["subjects"] for report in self.then_and_now(name))
                self.assertEqual([now[key] for key in COUNTS], [then[key] for key in COUNTS])
                self.assertTrue(then["accepted_findings"])
                entries = zip(then["accepted_findings"], now["accepted_findings"], strict=True)
                for was, entry in entries:
                    self.assertEqual({key: entry.get(key) for key in was}, was)


class Campaign(ReleaseTest):
    def test_it_resumes_whole(self):
        before = read_json(self.folder / release.SHARD)
        [then] = before["subjects"]
        findings = contents(self.folder / "campaign/findings")
        self.assertTrue(findings)

        report = self.program.fuzz_until(
            lambda counts: all(counts[key] > then[key] + 50 for key in ("passed", "failed"))
        )
        [this_run] = report["subjects"]
        after = read_json(self.folder / release.SHARD)
        [now] = after["subjects"]
        for key in COUNTS:
            self.assertEqual(now[key], then[key] + this_run[key], key)
        self.assertEqual(after["runs"], before["runs"] + 1)
        # A new round would have started from 0, and have spent less than all runs together.
        lost = after["seconds"] - after["round"]["spent"]
        self.assertLess(lost, before["round"]["spent"] / 2)
        self.assertEqual(now["timeline"][0], then["timeline"][0])
        self.assertEqual(sum(now["error_over_bound"]), now["passed"])
        for key in ("sizes", "choices"):
            for name, counts in then[key].items():
                for value in counts if key == "choices" else range(len(counts)):
                    self.assertGreaterEqual(now[key][name][value], counts[value], (name, value))

        self.assertEqual({file: file.read_bytes() for file in findings}, findings)
        reported = {self.folder / finding["file"] for finding in this_run["findings"]}
        self.assertLessEqual(set(findings), reported)
        for file in findings:
            self.assertGreaterEqual(now["hits"][file.name], then["hits"][file.name])
        self.assertGreater(sum(now["hits"][file.name] for file in findings), then["failed"])
        self.assert_keeps_fields(before, after)
        self.assert_keeps_fields(read_json(STORED / "reports/fuzz.json"), report)

    def test_it_runs_its_whole_corpus(self):
        cases = len(contents(self.folder / "campaign/corpus"))
        self.assertGreater(cases, 0)
        [subject] = self.program.report(1, "fuzz drops_tail --minimize --out campaign")["subjects"]
        self.assertGreaterEqual(subject["passed"] + subject["undecided"], cases)

    def test_its_corpus_and_findings_replay(self):
        [subject] = self.program.report(0, "replay campaign/corpus")["subjects"]
        cases = len(contents(self.folder / "campaign/corpus"))
        self.assertEqual(subject["passed"] + subject["undecided"], cases)
        findings = contents(self.folder / "campaign/findings")
        self.assertTrue(findings)
        for file in findings:
            self.assert_replays(file)

    def test_its_page_shows_its_counts_and_findings(self):
        release.run("warpcheck", "report", "campaign", "--out", "page.html", **self.program.options)
        page = html.unescape(re.sub("<[^>]*>", " ", (self.folder / "page.html").read_text()))
        [then] = read_json(self.folder / release.SHARD)["subjects"]
        self.assertIn(f" {sum(then[key] for key in COUNTS):,} ", page)
        self.assertTrue(then["hits"])
        for name, hits in then["hits"].items():
            self.assertIn(name, page)
            self.assertIn(f" {hits:,} failing case", page)
            finding = read_json(self.folder / "campaign/findings" / name)["finding"]
            self.assertIn(finding["worst"], page)


class Reports(ReleaseTest):
    def test_every_field_is_still_there_with_its_type(self):
        for name in release.REPORTS:
            with self.subTest(name):
                self.assert_keeps_fields(*self.then_and_now(name))


class Plugin(ReleaseTest):
    def test_every_subject_and_operation_is_listed(self):
        then, now = self.then_and_now("list")
        for key in ("name", "op", "skipped", "tags"):
            self.assertEqual(*([one[key] for one in each["subjects"]] for each in (now, then)))
        self.assertLessEqual(*({one["name"] for one in each["operations"]} for each in (then, now)))

    def test_sound_kernels_pass(self):
        names = [one["name"] for one in read_json(STORED / "reports/list.json")["subjects"]]
        sound = [name for name in names if name.startswith("sound_")]
        self.assertGreaterEqual(len(sound), 2)
        for name in sound:
            with self.subTest(name):
                [subject] = self.program.report(0, f"check {name} --seed 1 --cases 300")["subjects"]
                self.assertEqual(subject["passed"] + subject["undecided"], 300)
                self.assertGreater(subject["passed"], 250)

    def test_faulty_kernels_are_caught(self):
        faults = {"drops_tail": "accuracy", "overruns": "memory", "forgets_gate": "accuracy"}
        for name, broken in faults.items():
            with self.subTest(name):
                found = self.program.finding(f"check {name} --seed 1")
                self.assertEqual(found["finding"]["property"], broken)

    # A built subject cannot handle a dtype or a tensor that came after it. So a new dtype must not
    # join "any", "floats" or "fp8" for it, in its own operation or in a built-in one.
    def test_subjects_are_handed_exactly_the_dtypes_of_their_release(self):
        then = read_json(STORED / "handed.json")
        for operation in OPERATIONS:
            name = operation["name"]
            with self.subTest(name):
                handed = self.program.handed(operation)
                self.assertEqual(release.dtypes_by_tensor(handed), then["dtypes"][name])
                if name == "product":
                    self.assertEqual(handed, then["product"])


if __name__ == "__main__":
    unittest.main()
