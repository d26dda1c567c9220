"""The real perf_event and PAPI paths, on the events that need no PMU."""

import functools
import resource
import unittest
from pathlib import Path

from scripted import ScriptedCase, needs_x86
from support import QPLOT, main, run

FAULTS = "perf::PAGE-FAULTS"
PAGES = 5000
THREAD_START = 60  # new threads also fault their stacks in


@functools.cache
def counts(name):
    return run([QPLOT, "events", name], status=None).returncode == 0


def needs_event(name):
    return unittest.skipUnless(counts(name), f"{name} does not count here; 'qplot events {name}' says why")


@needs_event(FAULTS)
class Kernel(ScriptedCase):
    def measure(self, events, *arguments, env=None, **options):
        self.done = self.execute(self.build("page_faults.c", "-no-pie"), *arguments,
                                 env={"QPROF_MODE": "counters", "QPROF_EVENTS": events, **(env or {})}, **options)
        return self.report()

    def assert_pages(self, cell, pages=PAGES, slack=5):
        self.assertTrue(cell and pages <= float(cell) <= pages + slack, f"{cell!r} is not {pages}")

    def assert_every_thread_and_no_child(self, rows, column):
        self.assert_pages(rows["alone"][column])
        self.assert_pages(rows["own threads"][column], slack=20)
        self.assert_pages(rows["early threads"][column], slack=THREAD_START)
        self.assert_pages(rows["late threads"][column], slack=THREAD_START)
        self.assert_pages(rows["fork"][column], 0, slack=THREAD_START)

    def test_page_faults_of_every_thread_and_no_child(self):
        self.assert_every_thread_and_no_child(self.measure(FAULTS, env={"QPROF_MODE": "auto"}), FAULTS)

    @needs_event("mem:0x1000:w")
    def test_breakpoints_count_exactly(self):
        symbols = run(["nm", self.build("page_faults.c", "-no-pie")]).stdout.split()
        name = f"mem:0x{symbols[symbols.index('watched') - 2]}/4:w"
        rows = self.measure(f"{name},{FAULTS}")
        self.assertEqual({region: float(row[name]) for region, row in rows.items()},
                         {"alone": PAGES, "own threads": PAGES, "early threads": PAGES, "late threads": PAGES,
                          "fork": 0})
        self.assert_pages(rows["alone"][FAULTS])

    def test_names_as_people_type_them(self):
        rows = self.measure(f" {FAULTS} ,,software/config=5,config1=0/, NO_SUCH_EVENT,{FAULTS},")
        self.assert_pages(rows["alone"][FAULTS])
        self.assert_pages(rows["alone"]["software/config=5,config1=0/"])
        self.assertEqual(rows["alone"]["NO_SUCH_EVENT"], "")
        self.assertEqual(self.done.stderr.count("NO_SUCH_EVENT is not counted"), 1)

    def test_a_table_may_use_software_events(self):
        (self.dir / "pages.events").write_text(f"ram_bytes = 4096 * {FAULTS}\nestimated = first touches only\n")
        row = self.measure("", env={"QPROF_EVENT_TABLE": "pages.events"})["alone"]
        self.assert_pages(float(row["ram_bytes"]) / 4096)
        self.assertEqual(row["ram_source"], "estimated")

    def test_auto_rations_reads_in_a_hot_loop_and_counts_the_region_around_it(self):
        (self.dir / "pages.events").write_text(f"l4_bytes = {FAULTS}")
        rows = self.measure("", "hot", env={"QPROF_EVENT_TABLE": "pages.events"})
        self.assert_pages(rows["hot"]["l4_bytes"], 0, slack=THREAD_START)
        rows = self.measure("", "hot", env={"QPROF_EVENT_TABLE": "pages.events", "QPROF_MODE": "auto"})
        self.assertEqual(rows["hot"]["l4_bytes"], "")
        self.assert_pages(rows["around"]["l4_bytes"], slack=THREAD_START)

    def test_qplot_run_counts_a_command_with_no_markers_and_its_children(self):
        program = self.build("page_faults.c", "-DQPROF_DISABLE")
        self.qplot("run", "--once", "-m", "skylake", "--", "sh", "-c", '"$0" threads; "$0" threads', program,
                   env={"QPROF_EVENTS": FAULTS})
        self.assert_pages(self.report()["(whole run)"][FAULTS], 2 * PAGES, slack=2500)  # three programs load

    def test_a_whole_runs_counts_cover_no_more_than_its_time(self):
        self.qplot("run", "--once", "-m", "skylake", "--", "true", env={"QPROF_EVENTS": "perf::TASK-CLOCK"})
        row = self.report()["(whole run)"]
        self.assertTrue(0 < 1e-9 * float(row["perf::TASK-CLOCK"]) <= float(row["seconds"]), row)

    def test_qplot_stops_counting_when_a_script_starts_a_marked_program(self):
        (self.dir / "job.sh").write_text(f"""counting() {{ ls -l /proc/$PPID/fd | grep -q perf_event; }}
            counting || exit 3
            {self.build("page_faults.c", "-no-pie")} threads
            for try in $(seq 200); do counting || exit 0; sleep 0.05; done
            exit 4""")
        self.qplot("run", "--once", "-m", "skylake", "--", "sh", "job.sh", env={"QPROF_EVENTS": FAULTS})
        self.assert_pages(self.report()["own threads"][FAULTS], slack=20)

    def test_the_kernels_own_events_need_no_libpfm4(self):
        self.assert_pages(self.measure(FAULTS, env=self.without_libpfm())["alone"][FAULTS])

    def test_counters_mode_without_a_pmu_takes_software_events(self):
        row = self.measure("", env=self.environment("", {"LIBPFM_FORCE_PMU": "perf"}, dead=1))["alone"]
        self.assert_pages(row[FAULTS])
        self.assertIn("no hardware counters", self.done.stderr)

    def test_an_old_kernel_withholds_counts_that_include_a_child(self):
        rows = self.measure(FAULTS, env=self.environment("perf", dead=1, old_kernel=1))
        self.assert_pages(rows["late threads"][FAULTS], slack=THREAD_START)
        self.assertEqual(rows["fork"][FAULTS], "")
        self.assertIn("child process", rows["fork"]["note"])

    def test_many_threads_leave_the_program_its_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        row = self.measure(f"{FAULTS},perf::TASK-CLOCK,perf::MAJOR-FAULTS", "crowd", preexec_fn=limit)["crowd"]
        self.assert_pages(row[FAULTS], slack=500)

    def test_a_program_that_closes_our_descriptors_keeps_its_data(self):
        self.assertEqual(self.measure(FAULTS, "close")["closed"][FAULTS], "")

    @needs_event(f"papi::{FAULTS}")
    def test_papi_counts_across_threads(self):
        self.assert_pages(self.measure(f"papi::{FAULTS}", "threads")["own threads"][f"papi::{FAULTS}"], slack=20)

    @needs_event(f"papi::{FAULTS}")
    @needs_x86
    def test_papi_follows_every_thread_and_withholds_a_childs_counts(self):
        name = f"papi::{FAULTS}"
        rows = self.measure(name, env={"LD_PRELOAD": self.build("papi_permit.c", "-shared", "-fPIC", link=[])})
        for region in "alone", "early threads", "late threads", "own threads":
            self.assert_pages(rows[region][name], slack=THREAD_START)
        self.assertEqual(rows["fork"][name], "")

    @needs_event(f"papi::{FAULTS}")
    @unittest.skipUnless(Path("/usr/include/papi.h").exists(), "libpapi-dev is not installed")
    def test_a_host_that_uses_papi_is_not_disturbed(self):
        program = self.build("papi_host.c", "-lpapi")
        done = self.execute(program, env={"QPROF_MODE": "counters", "QPROF_EVENTS": f"papi::{FAULTS},{FAULTS}"})
        self.assert_pages(done.stdout.strip(), 2000, slack=20)
        for region, pages in ("before", 1000), ("during", 2000), ("after", 3000):
            self.assert_pages(self.report()[region][FAULTS], pages)
            self.assert_pages(self.report()[region][f"papi::{FAULTS}"], pages)


if __name__ == "__main__":
    main()
