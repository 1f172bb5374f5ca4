"""Runs deploy/slurm/campaign.sbatch on a real Slurm of one node.

The cluster lives in namespaces of its own. It has no network but loopback, and the kernel ends all
its processes when this script, their process 1, ends.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "deploy/slurm/campaign.sbatch"
SKIP = 77

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# The node claims what two tasks ask for, whatever the machine has.
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=32768
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def enter_namespaces():
    if os.getpid() == 1:
        output_of("ip", "link", "set", "lo", "up")
        # Slurm resolves no name on a machine whose only address is 127.0.0.1.
        output_of("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        output_of("hostname", "localhost")
        return
    unshare = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        print("a private Slurm needs root, and the right to make namespaces")
        sys.exit(SKIP)
    os.execvp("unshare", [*unshare, sys.executable, *sys.argv])


class OnSlurm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="warpcheck-slurm-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.folder.chmod(0o755)  # munged wants its socket within everyone's reach.
        os.chdir(cls.folder)
        for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH"))]:
            del os.environ[name]
        os.environ["SLURM_CONF"] = str(cls.folder / "slurm.conf")
        Path("slurm.conf").write_text(CONFIGURATION.format(folder=cls.folder))
        Path("munge.key-file").write_bytes(os.urandom(128))
        Path("munge.key-file").chmod(0o600)

        files = ["socket", "key-file", "pid-file", "seed-file"]
        cls.start("munged", "--foreground", *(f"--{f}={cls.folder}/munge.{f}" for f in files))
        cls.wait_until(Path("munge.socket").exists)
        cls.start("slurmctld", "-D")
        cls.start("slurmd", "-D")
        cls.wait_until(lambda: output_of("sinfo", "--noheader", "--format=%t") == "idle")

    @classmethod
    def start(cls, *command):
        with open(f"{command[0]}.log", "w") as log:
            daemon = subprocess.Popen(command, stdout=log, stderr=log)
        cls.addClassCleanup(daemon.wait)
        cls.addClassCleanup(daemon.terminate)

    @classmethod
    def logs(cls):
        return "".join(f"\n== {log.name}\n{log.read_text()}" for log in cls.folder.glob("*.log"))

    @classmethod
    def wait_until(cls, holds):
        give_up = time.monotonic() + 180
        while not holds():
            if time.monotonic() > give_up:
                raise AssertionError("it did not happen" + cls.logs())
            time.sleep(0.2)

    def submit(self, array, *arguments):
        options = ["--parsable", f"--array={array}", "--gres=none"]
        plugin = ["--target", "host", "--load", os.environ["WARPCHECK_FAULTY"]]
        return output_of("sbatch", *options, SCRIPT, *plugin, *arguments)

    def field(self, task, name):
        words = output_of("scontrol", "show", "job", task).split()
        return dict(word.split("=", 1) for word in words if "=" in word)[name]

    def expect_exit(self, job, tasks, code):
        self.wait_until(lambda: not output_of("squeue", "--noheader", f"--jobs={job}"))
        codes = [self.field(f"{job}_{task}", "ExitCode") for task in tasks]
        self.assertEqual(codes, [f"{code}:0"] * len(tasks), self.logs())

    def test_two_shards_make_one_report(self):
        job = self.submit("0-1", "faulty_truncating_store", "--time", "3s", "--out", "two shards")
        self.expect_exit(job, [0, 1], 1)
        for task in [0, 1]:
            shard = json.loads(Path(f"two shards/shards/{task}-of-2.json").read_text())
            self.assertEqual(shard["shard"], f"{task}/2")
            self.assertGreater(shard["subjects"][0]["failed"], 0)
        output_of(os.environ["WARPCHECK"], "report", "two shards")
        page = Path("report.html").read_text(encoding="utf-8")
        self.assertIn("two shards/findings/faulty_truncating_store", page)

    def test_a_task_near_its_limit_requeues_and_runs_what_is_left(self):
        job = self.submit("0", "sound_rmsnorm", "--time", "6s", "--out", "requeued")
        self.wait_until(lambda: any(Path("requeued/corpus").glob("*/*.json")))
        output_of("scancel", "--batch", "--signal=USR1", job)
        self.expect_exit(job, [0], 0)
        self.assertEqual(self.field(f"{job}_0", "Restarts"), "1")
        shard = json.loads(Path("requeued/shards/0-of-1.json").read_text())
        self.assertGreaterEqual(shard["round"]["spent"], 6)
        self.assertIn("resuming, with", Path(f"warpcheck-{job}_0.log").read_text())

    # As in a preemption, the workers get Slurm's SIGTERM too.
    def test_a_cancelled_task_blames_no_case(self):
        job = self.submit("0", "sound_rmsnorm", "--time", "1h", "--out", "cancelled")
        self.wait_until(lambda: any(Path("cancelled/corpus").glob("*/*.json")))
        output_of("scancel", job)
        self.wait_until(lambda: not output_of("squeue", "--noheader", f"--jobs={job}"))
        self.assertIn("1 subject passed", Path(f"warpcheck-{job}_0.log").read_text())
        shard = json.loads(Path("cancelled/shards/0-of-1.json").read_text())
        self.assertEqual((shard["subjects"][0]["failed"], shard["retired"]), (0, []))

    def test_an_array_that_starts_at_one_is_refused(self):
        job = self.submit("1-2", "--time", "1s", "--out", "refused")
        self.expect_exit(job, [1, 2], 2)
        self.assertIn("from 0 to 1", Path(f"warpcheck-{job}_1.log").read_text())
        self.assertFalse(Path("refused").exists())


if __name__ == "__main__":
    enter_namespaces()
    unittest.main()
