"""Seeded mixtures of the habits in programs/habits.c, run by replay and by qplot run. Measuring must leave the
world as an unmeasured run does, and every rate must rest on the program's own count.

    python3 tests/e2e/test_habits.py             # the seeds below
    HABIT_SEEDS=100:300 python3 tests/e2e/test_habits.py Habits.test_mixtures
"""

import os
import random
import shutil
import socket
import threading
import time

import support

STEADY = ["fixed", "self_timed", "logs_date", "monte_carlo", "autosaves", "awaits_signals", "leaves_timer"]
VARYING = ["seeded", "calibrated", "doubling", "until_deadline", "until_alarm", "until_woken", "asynchronous"]
# These may cost the whole program its counts, in one way of measuring or in both.
WORLDLY = ["forked_worker", "flips_link", "extends_file", "removes_flag", "maps_state", "writes_through_link",
           "takes_job", "reads_input"]
WAYS = {"replay": [], "run": [support.QPLOT, "run", "--format", "json", "--"]}
INPUT = "0123456789"


class Queue:
    """A server on the loopback address that hands out jobs and logs the answers."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.log = []
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self):
        for job in range(20, 120, 20):
            with self.listener.accept()[0] as connection:
                connection.send(bytes([job]))
                self.log.append(connection.makefile().read())
            if self.log[-1] == "close":
                return

    def close(self):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.recv(1)
            connection.send(b"close")
        self.thread.join()
        self.listener.close()
        return self.log[:-1]


@support.needs_tracer
class Habits(support.Case):
    def lay_out(self, port):
        shutil.rmtree(self.dir)
        (self.dir / "data").mkdir(parents=True)
        for name, text in {"small": "10", "large": "90", "records": " " * 20, "flag": "", "state": " ", "one": "5"}.items():
            (self.dir / "data" / name).write_text(text)
        (self.dir / "current").symlink_to("data/small")
        os.link(self.dir / "data/one", self.dir / "data/twin")
        (self.dir / "port").write_text(str(port))
        time.sleep(0.01)

    def files(self):
        found = {str(path.relative_to(self.dir)): path for path in self.dir.rglob("*") if not path.is_dir()}
        return {name: len(path.read_text().splitlines()) if name in ("truth", "dated.log")
                else os.readlink(path) if path.is_symlink() else path.read_bytes()
                for name, path in found.items() if not name.startswith(("report.", "port"))}

    def world_after(self, words, launcher=(), **env):
        """What a run leaves: its status, its output, the input that it did not read, files and the server's log."""
        queue = Queue()
        try:
            self.lay_out(queue.port)
            done = self.execute("sh", "-c", '"$@" >&2; echo $?; cat', "sh", *launcher,
                                self.build("habits.c", "-ffp-contract=off"), *words, input=INPUT, env=env)
        finally:
            log = queue.close()
        output = [line for line in done.stderr.splitlines() if line.endswith(" is done")]
        return done.stdout, output, self.files(), log

    def measure(self, words, way, expected):
        """The program's own counts, and the report's rows."""
        self.assertEqual(self.world_after(words, WAYS[way]), expected)
        truth = dict(line.split() for line in (self.dir / "truth").read_text().splitlines())
        return truth, self.report() if (self.dir / "report.csv").exists() else {}

    def check(self, words, ways=WAYS):
        """Returns the names of the rows that got no rate."""
        expected, withheld = self.world_after(words, QPROF_MODE="off"), []
        for way in ways:
            with self.subTest(way=way, words=" ".join(words)):
                truth, rows = self.measure(words, way, expected)
                # Two draws of varying work agree about once in 400 runs. A fault shows twice in a row.
                if any(row["gflops"] and name.split("-")[-1] in VARYING for name, row in rows.items()):
                    truth, rows = self.measure(words, way, expected)
                for name, row in rows.items():
                    if row["gflops"]:
                        self.assert_near(row["flops"], truth[name.split()[0]], 0.02)
                    else:
                        withheld.append(name)
                        self.assertTrue(row["note"] or any(other.get("run_note") for other in rows.values()))
                if not set(words) & set(WORLDLY):
                    for name in (name for name in truth if name.split("-")[1] in STEADY):
                        self.assertTrue(rows[name]["gflops"], rows[name])
                        self.assertNotIn("withheld", rows[name]["note"])
        return withheld

    def test_ordinary_habits_keep_their_rates_with_no_note(self):
        words = ["0"] + [word for number in range(6) for habit in ("self_timed", "monte_carlo", "logs_date")
                         for word in (habit, str(number))]
        self.assertEqual(self.check(words), [])
        for row in self.report().values():
            self.assertNotIn("seeded", row)
            self.assertNotRegex(row["note"] + row.get("run_note", ""), "seed|clock|varies|checked")

    def test_every_clock_and_timer_is_slowed(self):
        words = ["0", "until_alarm", "0", "until_alarm", "1", "until_woken", "0"]
        words += [word for clock in range(5) for word in ("until_deadline", str(clock))]
        self.assertGreaterEqual(len(self.check(words, ["replay"])), 7)  # one may come out right by chance

    def test_every_source_of_seeds_is_noticed(self):
        for source in range(6):
            self.check(["0", "seeded", str(source)], ["run"])

    def test_varying_work_gets_no_verdict(self):
        self.world_after(["0", "until_deadline", "0"], WAYS["run"])
        row = support.parse_rows(self.qplot("report.csv", "--format", "csv").stdout)["1-until_deadline"]
        self.assertEqual([row[column] for column in ("gflops", "class", "gain")], ["", "", ""])

    def test_each_loop_is_recounted(self):
        self.qplot("run", "--loops", "--", self.build("mostly_steady.c", "-g"))
        loops = {name.split()[0]: row for name, row in self.report().items()}
        self.assertTrue(loops["solve"]["gflops"] and loops["work"]["gflops"])
        self.assertEqual((loops["polish"]["gflops"], loops["polish"]["varies"]), ("", "yes"))

    def test_mixtures(self):
        for seed in range(*map(int, os.environ.get("HABIT_SEEDS", "0:12").split(":"))):
            chosen = random.Random(seed)
            habits = chosen.sample(STEADY, 2) + chosen.sample(VARYING, chosen.randint(0, 2))
            habits += chosen.sample(WORLDLY, chosen.randint(0, 2))
            chosen.shuffle(habits)
            self.check([chosen.choice("003")] + [word for habit in habits for word in (habit, str(chosen.randrange(30)))])


if __name__ == "__main__":
    support.main()
