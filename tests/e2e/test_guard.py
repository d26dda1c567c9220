"""`qplot run` leaves to others what is theirs: input that the command does not read, servers and queues."""

import os
import pty
import socket
import subprocess
import sys
import threading

import support
from support import QPLOT, needs_tracer

NUMBERS = "".join(f"{number}\n" for number in range(100000)).encode()


@needs_tracer
class Guard(support.Case):
    def measure(self, *command, options=(), **settings):
        return self.qplot("run", "--machine", "haswell", "--format", "csv", *options, "--", *command,
                          timeout=120, **settings)

    def assert_counted(self, done):
        (row,) = self.report().values()
        self.assertEqual(row["flops_source"], "trace", done.stderr)
        return row


class Input(Guard):
    def stream(self, ends, data):
        """The reading end, with `data` and then its end on their way."""
        reader, writer = (end if isinstance(end, int) else end.detach() for end in ends)

        def write():
            with open(writer, "wb") as file:
                file.write(data)
        threading.Thread(target=write, daemon=True).start()
        return self.enter(open(reader, "rb"))

    def enter(self, file):
        self.addCleanup(file.close)
        return file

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
        done = self.execute("sh", "-c", f"seq 3 | while read x; do {QPLOT} run -m haswell -- true >/dev/null; echo $x; done")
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
        self.assert_counted(self.measure("sh", "-c", "read x; sleep 0.2; echo $x >>got", stdin=terminal))
        self.measure("sh", "-c", "head -c 2 >>got", stdin=terminal, options=["--twice"])
        self.measure("sh", "-c", f"{sys.executable} -ISc '{waits}' >>got", stdin=terminal)
        self.assertEqual((self.dir / "got").read_text(), "one\ntwtwo\n")
        os.set_blocking(terminal.fileno(), False)
        self.assertEqual(terminal.read(99), b"three\n")


if __name__ == "__main__":
    support.main()
