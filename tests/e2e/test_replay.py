"""The replay at exit: a plain run ends with a full report, and its effects happen once."""

import ctypes
import fcntl
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import support
from processes import comes_true, is_running, line_of_descendants
from support import LINK, SOURCE, needs_program, needs_tracer

LEVELS = ("l1", "l2", "l3", "ram")


@needs_tracer
class Replay(support.Case):
    def setUp(self):
        super().setUp()
        self.program = self.build("effects.c")
        self.scratch = self.dir.with_name(self.dir.name + "-scratch")
        self.scratch.mkdir()

    def tearDown(self):
        self.assertEqual(list(self.scratch.iterdir()), [], "temporary files were left")

    def effects(self, *steps, env=None, **options):
        return self.execute(self.program, *steps, env={"TMPDIR": self.scratch, **(env or {})}, **options)

    def put(self, name, text):
        (self.dir / name).write_text(text)

    def text(self, name):
        return (self.dir / name).read_text()

    def assert_counted(self, done, flops, slack=0):
        row = self.report()["work"]
        self.assertEqual(row["flops_source"], "trace", done.stderr)
        self.assert_near(row["flops"], flops, 0, slack)
        self.assertGreater(float(row["seconds"]), 0)

    def assert_withheld(self, done, reason):
        row = self.report()["work"]
        self.assertNotIn("trace", [row[f"{quantity}_source"] for quantity in ("flops", *LEVELS)])
        self.assertGreater(float(row["seconds"]), 0)
        self.assertIn(reason, done.stderr)
        self.assertIn("qplot run -- ", done.stderr)


class OrdinaryPrograms(Replay):
    def test_the_first_example_gives_a_full_roofline(self):
        self.execute(self.build(SOURCE / "examples/first-steps/app.c"))
        rows = self.report()
        self.assertEqual(float(rows["triad"]["flops"]), 5 * 2 * 8e6)
        for level in LEVELS:
            self.assertGreater(float(rows["triad"][f"{level}_bytes"]), 0)
        analysis = support.parse_rows(self.qplot("report.csv", "--format", "csv").stdout)
        self.assertGreater(float(analysis["polynomial"]["ai_l1"]), float(analysis["triad"]["ai_l1"]))
        self.assertGreater(float(analysis["triad"]["gflops"]), 0)

    def test_input_and_result_files(self):
        self.put("input", "300\n")
        for _ in range(2):
            done = self.effects("read:input", "read:optional", "work", "write:result", "user", "print:hello")
            self.assert_counted(done, 600)
        self.assertEqual((done.stdout, self.text("result")), ("hello\n", "300\n"))
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        self.assertIn("QPROF_MODE=time", done.stderr)
        self.assertEqual(self.report("report.old.csv")["work"]["flops"], "600")

    def test_own_temporary_files_and_directories(self):
        done = self.effects("mkdir:out", "cd:out", "amount:70", "new:part", "amount:1", "read:part", "work",
                            "rotate:part", "write:gone", "unlink:gone", "exit:7", status=7)
        self.assert_counted(done, 140)
        self.assertEqual(os.listdir(self.dir / "out"), ["part.old"])

    def test_standard_input_from_a_file_starts_where_it_did(self):
        self.put("input", "1\n250\n")
        with open(self.dir / "input", "rb", buffering=0) as file:
            file.seek(2)
            self.assert_counted(self.effects("read:-", "work", stdin=file), 500)

    def test_searches_that_are_not_the_programs_own_do_not_count(self):
        (self.dir / "out").mkdir()
        places = {"LD_LIBRARY_PATH": self.dir / "out", "XDG_CACHE_HOME": self.dir / "out/cache"}
        self.assert_counted(self.effects("work", "write:out/result", env=places), 2000)

    def test_an_unread_pipe_is_no_obstacle(self):
        self.assert_counted(self.effects("work", input="5\n"), 2000)

    def test_pthreads(self):
        self.assert_counted(self.effects("threads", "write:result"), 4000)

    def test_a_main_thread_that_ends_first(self):
        self.assert_counted(self.effects("work", "leave"), 2000)

    def check_team(self, compiler):
        self.program = self.build("effects.c", "-fopenmp", compiler=compiler)
        done = self.effects("team", "write:result", env={"OMP_NUM_THREADS": 3})
        self.assert_counted(done, 6000, slack=20)  # the run-time has a few flops of its own

    def test_gcc_openmp(self):
        self.check_team("cc")

    @needs_program("clang")
    def test_clang_openmp(self):
        self.check_team("clang")

    @needs_program("likwid-pin")
    def test_likwid_pin(self):
        cpus = sorted(os.sched_getaffinity(0))[:2]
        program = self.build("effects.c", "-fopenmp", compiler="cc")
        done = self.execute("likwid-pin", "-c", ",".join(map(str, cpus)), program, "team")
        self.assert_counted(done, 2000 * len(cpus), slack=20)
        done = self.execute("likwid-pin", "-c", cpus[0], program, "team", "+exit:4")
        self.assertIn(f"qplot run -- likwid-pin -c {cpus[0]} {program} team", done.stderr)

    def test_bound_threads_keep_their_number(self):
        self.program = self.build("effects.c", "-fopenmp", compiler="cc")
        self.assert_counted(self.effects("team", env={"OMP_PROC_BIND": "true"}),
                            2000 * len(os.sched_getaffinity(0)), slack=20)

    @needs_program("gfortran")
    def test_fortran_units(self):
        self.put("input", "400\n")
        self.execute("gfortran", "-O2", SOURCE / "include/qprof.f90", support.PROGRAMS / "fortran_files.f90",
                     "-o", "app", *LINK)
        done = self.execute("sh", "-c", "./app >output 2>&1")
        self.assert_counted(done, 800)
        self.assertEqual(self.text("log"), "2.0\n")
        self.assertRegex(self.text("output"), r"^finished\nqprof: replaying")

    def test_other_modes_are_not_replayed(self):
        done = self.effects("work", env={"QPROF_MODE": "time"})
        self.assertEqual((done.stderr, self.report()["work"]["flops"]), ("", ""))

    def test_a_thread_that_waits_for_input_does_not_hold_up_the_exit(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.effects("listen", "sleep:20", "work", "print:end", stdin=reader, timeout=60).stdout, "end\n")


class NothingRunsOn(Replay):
    def setUp(self):
        super().setUp()
        self.program = self.build("leftovers.c")

    def test_threads_timers_and_signals(self):
        for kind in ("thread", "sigwait", "timer", "alarm", "pending"):
            with self.subTest(kind):
                self.assert_counted(self.effects(kind, status=5), 2000)
                self.assertEqual(self.text("result"), "final")

    def test_locks_and_pipes_are_given_up_first(self):
        reader, writer = os.pipe()
        program = subprocess.Popen([self.program, "lock"], cwd=self.dir, env={"TMPDIR": self.scratch},
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pass_fds=[writer])
        self.addCleanup(program.kill)
        os.close(writer)
        with program.stdout, open(reader) as pipe:
            self.assertEqual((program.stdout.read(), pipe.read()), (b"", ""))
        with open(self.dir / "lock", "w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.assertTrue(comes_true(lambda: len(line_of_descendants(program.pid)) == 4), "there is no replay")
        program.terminate()
        self.assertEqual(program.wait(), -signal.SIGTERM)

    def test_a_child_that_waits_for_its_parents_end_is_not_kept_waiting(self):
        self.assert_withheld(self.effects("child", status=5), "leaves processes running")
        self.assertEqual(self.text("orphan"), "alone")

    def test_a_child_of_the_shell_is_no_obstacle(self):
        done = self.execute("bash", "-c", f"exec {self.program} pending > >(cat)", status=5)
        self.assert_counted(done, 2000)

    def test_a_file_in_the_place_of_standard_error_gets_no_messages(self):
        self.assert_counted(self.effects("reopen", status=5), 2000)
        self.assertEqual(self.text("errors"), "")

    def test_a_preloaded_library_ends_once(self):
        library = self.build("last_words.c", "-shared", "-fPIC", link=[])
        self.assert_counted(self.effects("pending", env={"LD_PRELOAD": library}, status=5), 2000)
        self.assertEqual(self.text("words"), f"{self.program.name}\n")


class EffectsHappenOnce(Replay):
    def test_append(self):
        self.put("log", "start\n")
        self.assert_counted(self.effects("work", "append:log"), 2000)
        self.assertEqual(self.text("log"), "start\n1000\n")

    def test_rename(self):
        self.put("log", "first\n")
        self.assert_counted(self.effects("work", "rotate:log", "write:log"), 2000)
        self.assertEqual((self.text("log.old"), self.text("log")), ("first\n", "1000\n"))

    def test_unlink(self):
        self.put("lock", "")
        self.put("keep", "kept")
        self.assert_counted(self.effects("work", "unlink:lock", "+unlink:keep"), 2000)
        self.assertEqual(self.text("keep"), "kept")

    def test_system(self):
        self.put("log", "start\n")
        self.assert_counted(self.effects("system:mkdir -p out && echo once | cat >>log", "work"), 2000)
        self.assertEqual(self.text("log"), "start\nonce\n")

    @needs_program("bash")
    def test_bash(self):
        self.assert_counted(self.effects("popen:bash -c 'echo $(echo 40)'", "work"), 80)

    def test_a_command_is_sealed_too(self):
        self.put("input", "40\n")
        self.assert_counted(self.effects("popen:cat input", "work"), 80)
        self.assert_withheld(self.effects("popen:cat input", "work", "amount:9", "write:input"), "input")

    def test_a_copy_of_the_program(self):
        self.assert_withheld(self.effects("fork"), "starts another process")

    def test_a_shared_mapping(self):
        self.put("counter", "0")
        self.assert_withheld(self.effects("work", "map:counter"), "counter")
        self.assertEqual(self.text("counter"), "1")

    def test_posix_shared_memory(self):
        segment = Path(f"/dev/shm/qprof-test-{os.getpid()}")
        segment.write_text("0")
        self.addCleanup(segment.unlink)
        self.effects("work", f"shm:/{segment.name}")
        self.assertEqual(segment.read_text(), "1")

    def test_system_v_shared_memory(self):
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.POINTER(ctypes.c_ubyte)
        segment = libc.shmget(0, 4096, 0o600)
        self.addCleanup(libc.shmctl, segment, 0, None)
        self.assert_withheld(self.effects("work", f"sysv:{segment}"), "System V shared memory")
        self.assertEqual(libc.shmat(segment, None, 0)[0], 1)

    def test_a_socket(self):
        with socket.socket(type=socket.SOCK_DGRAM) as listener:
            listener.bind(("127.0.0.1", 0))
            self.assert_withheld(self.effects("work", f"udp:{listener.getsockname()[1]}"), "opens a socket")
            listener.recv(9)
            self.assertRaises(BlockingIOError, listener.recv, 9, socket.MSG_DONTWAIT)

    def test_a_signal(self):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])  # these queue up, so each one counts
        self.assert_withheld(self.effects("work", f"signal:{os.getpid()}"), "signals another process")
        self.assertIsNotNone(signal.sigtimedwait([signal.SIGRTMIN], 0))
        self.assertIsNone(signal.sigtimedwait([signal.SIGRTMIN], 0))

    def test_a_fifo(self):
        os.mkfifo(self.dir / "feed")
        reader = os.open(self.dir / "feed", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.assert_withheld(self.effects("work", "write:feed"), "opens the FIFO")
        self.assertEqual(os.read(reader, 99), b"1000\n")

    def test_an_inherited_descriptor(self):
        with open(self.dir / "log", "w") as log:
            self.assert_counted(self.effects("work", f"put:{log.fileno()}", pass_fds=[log.fileno()]), 2000)
        self.assertEqual(self.text("log"), "x")

    def test_a_crash_leaves_no_core_file(self):
        done = self.execute("sh", "-c", f"ulimit -c $(ulimit -Hc); {self.program} work +crash")
        self.assert_withheld(done, "signal 6")
        self.assertEqual(list(self.dir.glob("core*")), [])


class OtherWorkIsWithheld(Replay):
    def test_input_from_a_pipe(self):
        self.assert_withheld(self.effects("read:-", "work", input="5\n"), "standard input")

    def test_input_from_a_terminal(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"5\n")
        self.assert_withheld(self.effects("read:-", "work", stdin=terminal), "standard input")

    def test_the_remedy_keeps_a_redirection(self):
        self.put("input", "5\n")
        done = self.execute("sh", "-c", f"{self.program} read:- work +exit:1 <input")
        self.assertRegex(done.stderr, r"qplot run -- .* work \S+ < /.*/input\n")

    def test_input_from_another_descriptor(self):
        self.put("input", "xy")
        with open(self.dir / "input") as file:
            done = self.effects(f"get:{file.fileno()}", "work", pass_fds=[file.fileno()])
        self.assert_withheld(done, "inherited descriptor")

    def test_a_checkpoint_that_was_created(self):
        self.assert_withheld(self.effects("read:state", "work", "amount:9", "write:state"), "state")

    def test_a_checkpoint_that_was_changed_in_place(self):
        self.put("state", "10\n")
        self.assert_withheld(self.effects("advance:state", "work"), "state, which this run created or changed")
        self.assertEqual(self.text("state"), "20\n")

    def test_a_log_that_is_read_back(self):
        self.put("log", "10\n")
        self.assert_withheld(self.effects("append:log", "+append:log", "read:log", "work"), "log")

    def test_an_input_that_was_removed(self):
        (self.dir / "spool").mkdir()
        for name in ("job", "spool/job"):
            self.put(name, "10\n")
            self.assert_withheld(self.effects(f"read:{name}", "work", f"unlink:{name}"), "removed")

    def test_a_directory_that_was_changed(self):
        (self.dir / "out").mkdir()
        self.assert_withheld(self.effects("list:out", "work", "write:out/one"), "lists")

    def test_a_replaced_binary(self):
        self.program = shutil.copy(self.program, self.dir / "app")
        self.assert_withheld(self.effects("work", "rotate:app"), "replaced")

    def test_different_calls(self):
        done = self.effects("work", "+work")
        self.assertEqual(self.report()["work"]["flops"], "")
        self.assertIn("calls", done.stderr.splitlines()[-1])

    def test_a_different_ending(self):
        self.assert_withheld(self.effects("work", "+exit:4"), "status 4")

    def test_a_file_that_is_extended_shows_its_first_size(self):
        for size in (0, 7, 14):
            self.assert_counted(self.effects("extend:records", "work"), 2 * (100 + size))

    def test_no_memory_for_a_second_copy(self):
        self.program = self.build("effects.c", support.PROGRAMS / "huge_usage.c")
        self.assert_withheld(self.effects("work"), "no room for a second copy")

    def test_a_rank_is_not_replayed(self):
        rank = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2}
        self.assertIn(f"qplot run -- mpirun -n 2 {self.program} work", self.effects("work", env=rank).stderr)

    def test_a_library_that_was_loaded_late(self):
        script = (f"import ctypes; q = ctypes.CDLL('{support.LIBDIR}/libqprof.so');"
                  "q.qprof_begin(b'work'); q.qprof_end(b'work')")
        self.assert_withheld(self.execute(sys.executable, "-c", script), "starts with libqprof")

    def test_qplot_repeats_the_command(self):
        self.effects("read:-", "work", "print:a b", input="5\n")
        shown = self.qplot("report.csv")
        self.assertIn(f"qplot run -- {self.program} read:- work 'print:a b'", shown.stdout + shown.stderr)


class Interruption(Replay):
    def start_endless_replay(self, **options):
        """The waiter, and its line of descendants: qplot, the supervisor and the replay."""
        program = subprocess.Popen([self.program, "work", "+sleep:600000", "exit:5"], cwd=self.dir, text=True,
                                   env={"TMPDIR": self.scratch}, stdin=subprocess.DEVNULL,
                                   stderr=subprocess.PIPE, start_new_session=True, **options)
        self.addCleanup(program.kill)
        family = [program.pid]
        while len(family) < 4 and program.poll() is None:
            family = line_of_descendants(program.pid)
        return program, family

    def finish(self, program, family, status):
        errors = program.communicate(timeout=60)[1]
        self.assertEqual(program.returncode, status)
        self.assertTrue(comes_true(lambda: not any(map(is_running, family))))
        row = self.report()["work"]
        self.assertEqual((row["calls"], row["flops"]), ("1", ""))
        return errors

    def test_ctrl_c_abandons_the_replay(self):
        program, family = self.start_endless_replay()
        os.killpg(program.pid, signal.SIGINT)
        self.assertIn("interrupted", self.finish(program, family, -signal.SIGINT))

    def test_a_killed_replay_leaves_the_timed_report(self):
        program, family = self.start_endless_replay()
        os.kill(family[3], signal.SIGKILL)
        self.assertIn("signal 9", self.finish(program, family, 5))

    def test_a_killed_qplot_leaves_the_status(self):
        program, family = self.start_endless_replay()
        os.kill(family[1], signal.SIGKILL)
        self.finish(program, family, 5)
        self.assertTrue(comes_true(lambda: not os.listdir(self.scratch)))

    def test_what_the_caller_ignores_stays_ignored(self):
        program, family = self.start_endless_replay(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        os.killpg(program.pid, signal.SIGHUP)
        os.kill(family[3], signal.SIGKILL)
        self.assertIn("signal 9", self.finish(program, family, 5))

    def test_the_replay_dies_with_the_program(self):
        program, family = self.start_endless_replay()
        program.kill()
        self.finish(program, family, -signal.SIGKILL)


if __name__ == "__main__":
    support.main()
