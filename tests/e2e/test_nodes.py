"""qplot run on two hosts made of namespaces. They share a folder, and have a temporary one each."""

import os
import subprocess
import sys
import unittest

import support

ELEMENTS = 50000
ADDRESSES = {"first": "10.77.0.1", "second": "10.77.0.2"}
UNSHARE = ["unshare", "--net", "--uts", "--mount", "--ipc"]
# Like ssh, it passes on no environment, and has a shell read its arguments.
REMOTE_SHELL = """#!/bin/sh
host=$1; shift
exec nsenter -t "$(cat "{root}/$host.pid")" -n -u -m -i env -i PATH="$PATH" TMPDIR="{root}/local" sh -c "$*"
"""
# Like srun, it passes on the environment and the working directory.
SRUN = """#!/bin/sh
shift 2
export SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0 SLURM_PROCID=0
for host in first second; do
    nsenter -t "$(cat "{root}/$host.pid")" -n -u -m -i env -C "$PWD" "$@" || exit
    SLURM_PROCID=1
done
"""
SERVER = """
import socket, sys
server = socket.create_server((sys.argv[1], 7000))
print(flush=True)
sys.stdin.read()
server.setblocking(False)
try:
    while server.accept():
        print("call")
except BlockingIOError:
    pass
"""


def can_make_hosts():
    try:
        return support.run([*UNSHARE, "ip", "link", "add", "type", "veth"], status=None).returncode == 0
    except FileNotFoundError:
        return False


@support.needs_tracer
@support.needs_program("mpicc")
@support.needs_program("ompi_info")
@unittest.skipUnless(can_make_hosts(), "making hosts takes iproute2 and the right to make namespaces")
class Nodes(support.Case):
    def setUp(self):
        super().setUp()
        self.root, self.dir = self.dir, self.dir / "shared folder"
        self.dir.mkdir()
        (self.root / "local").mkdir()
        self.hosts = {}
        for name in ADDRESSES:
            self.hosts[name] = self.start(*UNSHARE, "sh", "-c", "echo; exec cat").pid
            (self.root / f"{name}.pid").write_text(str(self.hosts[name]))
        self.on("first", "ip", "link", "add", "link0", "type", "veth", "peer", "name", "link0", "netns", self.hosts["second"])
        for name, address in ADDRESSES.items():
            self.on(name, "sh", "-ec", f"""hostname {name}; ip link set lo up; ip link set link0 up
                ip address add {address}/24 dev link0; mount -t tmpfs none /dev/shm; mount -t tmpfs none "$TMPDIR" """)
        for name, text in ("remote-shell", REMOTE_SHELL), ("srun", SRUN):
            (self.root / name).write_text(text.format(root=self.root))
            (self.root / name).chmod(0o755)
        (self.dir / "sweeps").write_text("2\n")
        (self.dir / "log").write_text("before\n")

    def start(self, *command):
        """A process that prints a line when it is ready, and ends with its input."""
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addCleanup(process.__exit__, None, None, None)
        process.stdout.readline()
        return process

    def enter(self, host):
        return ["nsenter", "-t", str(self.hosts[host]), "-n", "-u", "-m", "-i", "env", "-C", str(self.dir)]

    def on(self, host, *command, **options):
        environment = {"TMPDIR": self.root / "local", "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
        return support.run([*self.enter(host), *command], env=environment, **options)

    def mpirun(self, hosts, *arguments):
        return ["mpirun", "--host", hosts, "--bind-to", "none", "--mca", "plm_rsh_agent", self.root / "remote-shell",
                "--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp", "--mca", "mpi_yield_when_idle", "1",
                self.build("mpi_effects.c", compiler="mpicc"), ELEMENTS, *arguments]

    def measure(self, *command, **options):
        done = self.on("first", support.QPLOT, "run", "--machine", "haswell", "--format", "csv", *command, **options)
        return " ".join((done.stdout + done.stderr).split())

    def assert_ran_once(self, **ranks_on):
        ranks = [rank for listed in ranks_on.values() for rank in listed]
        self.assertCountEqual((self.dir / "log").read_text().split(), ["before", *ranks])
        self.assertEqual(list(self.dir.glob(".qplot*")), [])
        for host, listed in ranks_on.items():
            local = f"/proc/{self.hosts[host]}/root{self.root}/local"
            with open(f"{local}/log") as log:
                self.assertCountEqual(log.read().split(), listed)
            self.assertEqual([name for name in os.listdir(local) if name.startswith(".qplot")], [])

    def test_every_rank_is_counted_and_has_its_effects_once(self):
        # The ranks must see what the script wrote before them, and the script what they wrote.
        script = 'echo 3 > sweeps && "$@" && grep -q 2 log'
        said = self.measure("--", "sh", "-c", script, "sh", *self.mpirun("first:1,second:2"))
        row = self.report()["triad"]
        self.assertEqual([row[key] for key in ("ranks", "nodes", "calls", "flops", "flops_source")],
                         ["3", "2", "9", str(2 * ELEMENTS * 9), "trace"], said)
        self.assert_ran_once(first="0", second="12")

    def test_a_rank_on_another_node_is_stopped_before_it_calls_a_server(self):
        server = self.start(*self.enter("first"), sys.executable, "-c", SERVER, ADDRESSES["first"])
        said = self.measure("--", *self.mpirun("second", ADDRESSES["first"], 7000))
        self.assertEqual(server.communicate("")[0].split(), ["call"])
        self.assertIn("10.77.0.1 port 7000, a server that it did not start", said)
        self.assertIn("(on second)", said)
        self.assertEqual(self.report()["triad"]["flops"], "")
        self.assert_ran_once(second="0")

    def test_nothing_starts_on_a_node_that_has_no_qplot(self):
        self.on("second", "mount", "-t", "tmpfs", "none", support.QPLOT.parent)
        said = self.measure("--", *self.mpirun("first,second"))
        self.assertIn("which brought up no guard", said)
        self.assertEqual(self.report()["triad"]["flops"], "")
        self.assert_ran_once(first="0", second="1")

    def test_each_task_of_srun_has_a_guard_in_every_pass(self):
        task = 'echo $SLURM_PROCID | tee -a log >> "$TMPDIR/log"; exec "$0"'
        program = self.build(support.SOURCE / "examples/first-steps/app.c", "-g")
        said = self.measure("--loops", "--", self.root / "srun", "-n", 2, "sh", "-c", task, program)
        self.assertIn("trying variants", said)
        row = self.report()["triad"]
        self.assertEqual([row[key] for key in ("ranks", "nodes", "flops_source")], ["2", "2", "trace"], said)
        self.assert_ran_once(first="0", second="1")

    def test_srun_is_not_left_to_write_files_or_run_scripts(self):
        said = self.measure("--", self.root / "srun", "--task-prolog", "./setup", "sh", "-c", "echo $SLURM_PROCID >> log")
        self.assertIn('runs srun with "--task-prolog"', said)
        self.assertEqual((self.dir / "log").read_text().split(), ["before", "0", "1"])


if __name__ == "__main__":
    support.main()
