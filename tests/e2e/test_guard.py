"""`qplot run` leaves to others what is theirs: input that the command does not read, servers and queues."""

import os
import pty
import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import support
from processes import comes_true
from support import PROGRAMS, QPLOT, needs_tracer

sys.dont_write_bytecode = True
sys.path.append(str(PROGRAMS))
import talker  # noqa: E402

NUMBERS = "".join(f"{number}\n" for number in range(100000)).encode()
V4, V6, UNIX, STREAM, DATAGRAM = map(int, (socket.AF_INET, socket.AF_INET6, socket.AF_UNIX, socket.SOCK_STREAM,
                                           socket.SOCK_DGRAM))
HAS_V6 = Path("/proc/net/if_inet6").exists() and "0" * 31 + "1" in Path("/proc/net/if_inet6").read_text()


def talking(function, *arguments):
    return [sys.executable, "-IS", PROGRAMS / "talker.py", function, *map(repr, arguments)]


def free_port():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


@needs_tracer
class Guard(support.Case):
    def measure(self, *command, options=(), **settings):
        return self.qplot("run", "--machine", "haswell", "--format", "csv", *options, "--", *command,
                          timeout=120, **settings)

    def then_work(self, command):
        """A command whose counts are the same each time, if the given one succeeds."""
        return ["sh", "-c", f'"$@" && {self.build("effects.c")} work', "sh", *command]

    def client(self, family, kind, address, way):
        """In C, since these are many, and Python is slow to start under the tracer."""
        place = [address.replace("\0", "@")] if family == UNIX else address
        return [self.build("client.c"), family, kind, way, *place]

    def assert_counted(self, done):
        (row,) = self.report().values()
        self.assertEqual(row["flops_source"], "trace", done.stderr)

    def assert_stopped(self, done, reason):
        (row,) = self.report().values()
        self.assertNotEqual(row["flops_source"], "trace")
        self.assertRegex(" ".join(done.stderr.split()), f"{reason}.*--twice")

    def enter(self, file):
        self.addCleanup(file.close)
        return file


class Input(Guard):
    def stream(self, ends, data):
        """The reading end, with `data` and then its end on their way."""
        reader, writer = (end if isinstance(end, int) else end.detach() for end in ends)

        def write():
            with open(writer, "wb") as file:
                file.write(data)
        threading.Thread(target=write, daemon=True).start()
        return self.enter(open(reader, "rb"))

    def sources(self, data):
        (self.dir / "input").write_bytes(data)
        return {"pipe": self.stream(os.pipe(), data), "socket": self.stream(socket.socketpair(), data),
                "file": self.enter(open(self.dir / "input", "rb"))}

    def check_parts(self, data, parts, options=()):
        """Each command takes its part in turn, and the rest is left."""
        for kind, source in self.sources(data).items():
            with self.subTest(kind):
                start = 0
                for command, size in parts:
                    self.measure("sh", "-c", f"({command}) >got", stdin=source, options=options)
                    self.assertEqual((self.dir / "got").read_bytes(), data[start:start + size], command)
                    start += size
                self.assertEqual(source.read(), data[start:])

    def test_a_loop_keeps_its_lines(self):
        loop = f"seq 3 | while read x; do {QPLOT} run -m haswell -- true >/dev/null; echo $x; done"
        done = self.execute("sh", "-c", loop)
        self.assertEqual(done.stdout, "1\n2\n3\n")

    def test_short_input_is_taken_as_it_is_read(self):
        self.check_parts(b"one\ntwo\nthree\n", [("true", 0), ("read x; echo $x", 4), ("head -c 5", 5)])

    def test_long_input_is_taken_as_it_is_read(self):
        parts = [("read x; echo $x; sleep 0.1", 2), ("true", 0), ("head -c 200001", 200001), ("dd bs=7 count=3", 21)]
        self.check_parts(NUMBERS, parts)
        self.check_parts(NUMBERS, parts[2:], options=["--twice"])

    def test_both_passes_get_all_of_it(self):
        for source in self.sources(NUMBERS).values():
            self.measure("sh", "-c", "cat >>got", stdin=source, options=["--twice"])
        self.assertEqual((self.dir / "got").read_bytes(), NUMBERS * 6)

    def test_the_native_pass_reads_on_where_the_traced_pass_was_stopped(self):
        os.mkfifo(self.dir / "fifo")
        self.check_parts(NUMBERS, [("head -c 70000; true <>fifo; head -c 150000", 220000)])

    def test_a_terminal_keeps_what_was_typed_ahead(self):
        keyboard, terminal = (self.enter(open(end, "r+b", buffering=0)) for end in pty.openpty())
        keyboard.write(b"one\ntwo\nthree\nfour\nfive\n")
        waits = "import os, select; select.select([0], [], []); os.write(1, os.read(0, 99))"
        self.measure("sleep", "0.2", stdin=terminal)
        reads_a_line = self.then_work(["sh", "-c", "read x; sleep 0.2; echo $x >>got"])
        self.assert_counted(self.measure(*reads_a_line, stdin=terminal))
        self.measure("sh", "-c", "head -c 2 >>got", stdin=terminal, options=["--twice"])
        self.measure("sh", "-c", f"{sys.executable} -ISc '{waits}' >>got", stdin=terminal)
        self.assertEqual((self.dir / "got").read_text(), "one\ntwtwo\n")
        os.set_blocking(terminal.fileno(), False)
        self.assertEqual(terminal.read(99), b"three\n")


class Sockets(Guard):
    def addresses(self):
        return [(V4, ("127.0.0.1", free_port())), (UNIX, str(self.dir / "socket")), (UNIX, f"\0{self.dir}"),
                *[(V6, ("::1", free_port()))] * HAS_V6]

    def requests(self, listener):
        listener.setblocking(False)
        requests = []
        try:
            while True:
                requests.append((self.enter(listener.accept()[0]) if listener.type == STREAM else listener).recv(9))
        except BlockingIOError:
            return requests

    def check_client(self, family, kind, address, way, bound=None, requests=1):
        with self.subTest((family, kind, address, way)), socket.socket(family, kind) as listener:
            (self.dir / "socket").unlink(missing_ok=True)
            listener.bind(bound or address)
            if kind == STREAM:
                listener.listen()
            done = self.measure(*self.client(family, kind, address, way))
            self.assertEqual(self.requests(listener), [b"job"] * requests)
            self.assert_stopped(done, "a server that it did not start")

    def test_a_connection_is_made_once(self):
        for family, address in self.addresses():
            self.check_client(family, STREAM, address, "write")
        self.check_client(V4, STREAM, ("0.0.0.0", port := free_port()), "write", bound=("127.0.0.1", port))

    def test_a_datagram_is_sent_once(self):
        for family, address in self.addresses():
            for way in ("write", "sendto", "sendmsg"):
                self.check_client(family, DATAGRAM, address, way)
        self.check_client(V4, DATAGRAM, ("127.0.0.1", free_port()), "sendmmsg", requests=2)

    def test_an_inherited_socket_is_used_once(self):
        ours, theirs = map(self.enter, socket.socketpair(type=DATAGRAM))
        done = self.measure(*talking("inherited", theirs.fileno()), pass_fds=[theirs.fileno()])
        self.assertEqual(self.requests(ours), [b"job"])
        self.assert_stopped(done, "inherited socket")

    def test_only_the_native_pass_serves_a_client(self):
        def call(family, kind, address):
            if (self.dir / "served").exists():
                return True
            with socket.socket(family, kind) as caller:
                if caller.connect_ex(address) == 0:
                    caller.send(b"job")
                    return kind == STREAM

        for (family, address), kind in zip(self.addresses(), (STREAM, STREAM, DATAGRAM, DATAGRAM)):
            with self.subTest((family, kind)):
                (self.dir / "served").unlink(missing_ok=True)
                caller = threading.Thread(target=comes_true, args=[lambda: call(family, kind, address)])
                caller.start()
                done = self.measure(*talking("server", family, kind, address, None))
                caller.join()
                self.assertEqual((self.dir / "served").read_text(), "job")
                self.assert_stopped(done, "waits for a client")

    def test_a_server_that_gives_up_waiting_has_no_counts(self):
        done = self.measure(*talking("server", V4, STREAM, ("127.0.0.1", 0), 1.5))
        self.assert_stopped(done, "waits for a client")

    def own_servers(self):
        hosts = [(V4, "127.0.0.1", "127.0.0.1"), (V4, "0.0.0.0", "127.0.0.1"),
                 *[(V6, "::1", "::1"), (V6, "::", "::1")] * HAS_V6]
        cases = []
        for kind in (STREAM, DATAGRAM):
            cases += [(UNIX, kind, name, name) for name in (f"socket{kind}", f"\0{self.dir}{kind}")]
            cases += [(family, kind, (bound, port), (called, port))
                      for family, bound, called in hosts for port in (0, free_port())]
        return talking("own_sockets", cases)

    def test_the_command_reaches_its_own_servers_and_leaves_their_addresses_free(self):
        self.assert_counted(self.measure(*self.then_work(self.own_servers())))

    def test_two_guards_do_not_meet(self):
        addresses = [(V4, ("127.0.0.1", free_port())), (UNIX, f"\0{self.dir}")]
        holder = subprocess.Popen([QPLOT, "run", "--", *talking("hold", addresses)], cwd=self.dir,
                                  env={"TMPDIR": self.dir}, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(holder.wait)
        self.addCleanup(holder.terminate)
        self.assertTrue(comes_true(lambda: list(self.dir.rglob("holding"))))
        cases = [(family, STREAM, address, address) for family, address in addresses]
        self.assert_counted(self.measure(*self.then_work(talking("own_sockets", cases))))

    def test_a_manager_and_a_fork_server(self):
        self.assert_counted(self.measure(*self.then_work(talking("pools"))))

    def test_look_ups_of_users_hosts_and_routes(self):
        listener = self.enter(socket.socket(V4, DATAGRAM))
        listener.bind(("127.0.0.1", 0))
        self.assert_counted(self.measure(*self.then_work(talking("look_ups", listener.getsockname()[1]))))


class OwnHost(Guard):
    """What would concern the whole host is tried in namespaces of the test's own."""

    def setUp(self):
        super().setUp()
        if self.execute("sh", "-c", "ip -V && unshare -rnm mount -t tmpfs none /run", status=None).returncode:
            self.skipTest("this needs ip, unshare and user namespaces")

    def measure_after(self, set_up, *command):
        return self.execute("unshare", "-rnm", "sh", "-ec", f'ip link set lo up; {set_up}; exec "$@"', "sh",
                            QPLOT, "run", "--machine", "haswell", "--format", "csv", "--", *command, timeout=120)

    def test_the_network_is_changed_once(self):
        done = self.measure_after("true", "ip", "address", "add", "10.0.0.1/32", "dev", "lo")
        self.assert_stopped(done, "network settings")

    @support.needs_program("mpirun")
    def test_open_mpi_over_the_hosts_own_address(self):
        set_up = ("ip link add one type veth peer two; ip address add 10.0.0.1/8 dev one; "
                  "ip link set one up; ip link set two up")
        if self.execute("unshare", "-rn", "sh", "-ec", set_up, status=None).returncode:
            self.skipTest("this kernel has no veth devices")
        program = self.build("mpi_triad.c", compiler="mpicc")
        self.assert_counted(self.measure_after(set_up, "mpirun", "--allow-run-as-root", "--oversubscribe",
                                               "--mca", "btl", "self,tcp", "-n", "2", program, "3000"))

    def test_another_host_is_not_called(self):
        done = self.measure_after("ip route add 10.0.0.0/8 dev lo",
                                  *self.client(V4, DATAGRAM, ("10.0.0.1", 9), "write"))
        self.assert_stopped(done, "10.0.0.1 port 9")

    def test_name_services_are_asked(self):
        (self.dir / "resolv.conf").write_text("nameserver 127.0.0.53\n")
        (self.dir / "nsswitch.conf").write_text("hosts: dns\n")
        set_up = ("for f in *.conf; do mount --bind $f /etc/$f; done; mount -t tmpfs none /run; mkdir -p /run/nscd; "
                  + shlex.join(map(str, talking("name_services"))))
        self.assert_counted(self.measure_after(set_up, *self.then_work(talking("resolve"))))


class Queues(Guard):
    KINDS = ("msg", "sem", "shm", "mq")

    def setUp(self):
        super().setUp()
        self.key = 0x71000000 + os.getpid()
        for kind in self.KINDS:
            self.addCleanup(talker.remove, kind, self.key)

    def test_what_others_made_is_used_once(self):
        for kind in self.KINDS:
            with self.subTest(kind):
                handle = talker.get(kind, self.key, talker.CREATE)
                self.assert_stopped(self.measure(*talking("by_key", kind, self.key)), "that it did not make")
                if kind != "mq":
                    self.assert_stopped(self.measure(*talking("add_one", kind, handle)), "that it did not make")
                self.assertEqual(talker.count(kind, handle), 1 if kind == "mq" else 2)

    def test_its_own_keys_are_free_for_the_native_pass(self):
        self.assert_counted(self.measure(*self.then_work(talking("own_objects", self.KINDS, self.key))))

    def test_a_fifo_of_its_own_is_not_waited_at_for_ever(self):
        def write():
            comes_true((self.dir / "fifo").exists, 120)
            (self.dir / "fifo").write_text("job")
        threading.Thread(target=write, daemon=True).start()
        self.assert_stopped(self.measure("sh", "-c", "mkfifo fifo; cat fifo >got"), "waits for a client")
        self.assertEqual((self.dir / "got").read_text(), "job")

    @support.needs_program("flock")
    def test_a_lock_file_stays_free(self):
        (self.dir / "lock").touch()
        with subprocess.Popen([QPLOT, "run", "--", "flock", "lock", "sh", "-c", ": >holding; sleep 600"], cwd=self.dir,
                              env={"TMPDIR": self.dir}, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            held = comes_true(lambda: list(self.dir.rglob("holding")))
            status = self.execute("flock", "-n", "lock", "true", status=None).returncode
            run.terminate()
        self.assertTrue(held and status == 0)

    def test_nothing_is_left_by_a_pass_that_is_killed(self):
        size = 1000003 + os.getpid()

        def segments():
            return Path("/proc/sysvipc/shm").read_text().split().count(str(size))
        with subprocess.Popen([QPLOT, "run", "--", *talking("stuck", self.key, size)], cwd=self.dir,
                              stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            made = comes_true(lambda: segments() == 2)
            run.terminate()
        self.assertTrue(made and comes_true(lambda: segments() == 0))


if __name__ == "__main__":
    support.main(workers=8)
