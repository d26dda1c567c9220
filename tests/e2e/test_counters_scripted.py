"""From markers to picture on scripted Haswell and Skylake PMUs. Codes here are the vendor's."""

import csv
import errno
import io
import shutil

from scripted import BASICS, BOTH, HASWELL, SKYLAKE, WITH_FLOPS, ScriptedCase, needs_x86, sources
from support import main, needs_program, needs_tracer


@needs_x86
class Cores(ScriptedCase):
    def test_skylake_is_scaled_from_groups_that_take_turns(self):
        self.add_rates(SKYLAKE)
        row, = self.count("skx", "process:1:400")
        self.assert_figures(row, WITH_FLOPS, 400)
        self.assert_near(row["counted_share"], 0.22, 0.2)
        self.assertEqual(self.done.stderr.count("not counted"), 0)
        row, = self.count("skx", "process:1:400", counters=8)
        self.assertEqual(sources(row), ["counters", "estimated", "counters", "estimated", "estimated"])

    def test_haswell_has_no_flops_and_survives_its_sibling_erratum(self):
        self.add_rates(HASWELL)
        row, = self.count("hsw_ep", "process:1:400", sibling_limit=2)
        self.assert_figures(row, BOTH, 400)
        self.assertEqual(row["flops"], "")
        row, = self.count("hsw_ep", "process:1:400", env={"QPROF_MODE": "auto", "QPROF_PASS_COUNTING": 1}, sibling_limit=2)
        self.assertEqual(sources(row)[2:4], ["counters", "counters"])

    def test_auto_counts_too_and_time_does_not(self):
        self.add_rates(SKYLAKE)
        row, = self.count("skx", "process:1:400", env={"QPROF_MODE": "auto"}, counters=8)
        self.assert_figures(row, {"core_cycles": BOTH["core_cycles"], "l2_bytes": BOTH["l2_bytes"]}, 400)
        self.assertEqual(self.count("skx", "process:1:400", env={"QPROF_MODE": "time"})[0]["l2_bytes"], "")
        row, = self.count("skx", "process:1:400", env={"QPROF_MODE": "auto", "QPROF_EVENT_TABLE": "none"})
        self.assertEqual(row["core_cycles"], "")

    def test_events_that_a_hypervisor_filters_are_not_taken_for_zero(self):
        self.add_rates({**BASICS, 0x151: 30})
        self.add_rates({1: 5000}, kind=0)  # the kernel's own name for instructions
        row, = self.count("skx", "process:1:400", filtered=1)
        self.assert_figures(row, {"instructions": 5000, "l2_bytes": 64 * 30}, 400)
        self.assertEqual(sources(row), ["", "estimated", "estimated", "", ""])
        self.assertIn("never moved", row["note"])

        row, = self.count("skx", "process:1:400", counters=8)
        self.assertEqual((row["flops"], row["flops_source"]), ("0", "counters"))

    def test_a_counter_that_a_hypervisor_only_pretends_to_have_is_left_unused(self):
        self.add_rates(SKYLAKE)
        self.assert_figures(self.count("skx", "process:1:400", counters=6, real=5)[0], WITH_FLOPS, 400)

    def test_groups_are_sized_to_what_runs(self):
        self.add_rates(SKYLAKE)
        shares = []
        for counters, pinned in (4, 1), (4, 0), (8, 0):
            row, = self.count("skx", "process:1:400", counters=counters, pinned=pinned)
            self.assert_figures(row, WITH_FLOPS, 400)
            shares.append(float(row["counted_share"]))
        self.assertTrue(shares[0] < shares[1] < shares[2], shares)

    def test_many_short_calls_and_threads_add_up(self):
        self.add_rates(SKYLAKE)
        process, threads = self.count("skx", "process:300:1", "thread:2:200")
        self.assert_figures(process, WITH_FLOPS, 300)
        self.assert_figures(threads, WITH_FLOPS, 800)

    def test_a_group_that_ran_too_little_or_never_gives_no_value(self):
        self.add_rates(SKYLAKE)
        row, = self.count("skx", "process:1:6")
        self.assertEqual([row[column] for column in WITH_FLOPS if column != "ref_cycles"], [""] * 9)
        self.assertEqual(sources(row), [""] * 5)
        self.assertIn("run the region for longer", row["note"])

        row, = self.count("skx", "process:1:400", sibling_limit=0)
        self.assertEqual((row["flops"], row["l2_bytes"], float(row["counted_share"])), ("", "", 0))

    def test_a_leap_of_the_counts_in_either_direction_is_left_out(self):
        self.add_rates(SKYLAKE)
        for row, milliseconds in zip(self.count("skx", "leap:10:100", "thread-leap:10:100", rdpmc=1), (1000, 2000)):
            self.assert_figures(row, WITH_FLOPS, milliseconds)

    def test_rdpmc_agrees_with_read_through_wraps_and_retries(self):
        self.add_rates(SKYLAKE)
        for counters, interrupt in (4, 1 << 60), (4, 7), (8, 41), (4, 1):
            with self.subTest(counters=counters, interrupt=interrupt):
                row, = self.count("skx", "thread:20:10", rdpmc=1, counters=counters, interrupt=interrupt)
                self.assert_figures(row, WITH_FLOPS, 400)
                self.assertGreater(int(self.done.stdout), 80)

    def test_rdpmc_is_not_used_where_the_kernel_forbids_it_or_gives_no_times(self):
        self.add_rates(SKYLAKE)
        for rdpmc in 0, 2:
            self.assert_figures(self.count("skx", "thread:1:200", rdpmc=rdpmc)[0], WITH_FLOPS, 400)
            self.assertEqual(int(self.done.stdout), 0)

    def test_time_on_the_other_kind_of_core_is_not_scaled(self):
        self.add_rates(SKYLAKE)
        self.add_device("cpu_core", {"cpus": "0"})
        self.add_device("cpu_atom", {"cpus": "1"})
        self.assert_figures(self.count("skx", "process:1:400", counters=8, low=4)[0], WITH_FLOPS, 400)
        row, = self.count("skx", "process:1:400", counters=8, low=4, away=5)
        self.assertEqual(row["flops"], "")
        self.assertIn("taskset", row["note"])

    def test_a_cpu_with_no_table_gets_papi_presets(self):
        self.add_rates({0x3c: 2400, 0xc0: 5000, 0x151: 30, 0x8010: 7, 0x1010: 10, 0x211: 100})
        row, = self.count("snb", "process:1:400", env={"QPROF_EVENTS": "PAPI_DP_OPS"}, counters=8)
        self.assertEqual((row["instructions"], row["l2_source"]), (str(5000 * 400), "estimated"))
        self.assertEqual(float(row["PAPI_DP_OPS"]), (7 + 2 * 10 + 4 * 100) * 400)

    def test_where_there_is_no_l3_the_misses_of_l2_go_to_memory(self):
        self.add_rates({0x4f2e: 9, 0x412e: 2})
        with_l3, = self.count("snb", "process:1:400", counters=8)
        shutil.rmtree(self.root / "sys/devices/system/cpu/cpu0/cache/index3")
        self.add_rates({0x412e: 9})
        without, = self.count("snb", "process:1:400", counters=8)
        self.assertEqual((without["l3_bytes"], with_l3["l3_source"]), ("", "estimated"))
        self.assertEqual(without["ram_bytes"], with_l3["l3_bytes"])

    @needs_tracer
    def test_qplot_run_takes_each_quantity_from_its_best_source(self):
        self.add_rates({**SKYLAKE, 0x151: 30000})
        command = "-m", "skylake", "--", self.build("scripted_regions.c", "-fPIC"), "process:1:400"
        self.qplot("run", "--once", *command, env=self.environment("skx", counters=8))
        self.assertEqual(sources(self.report()["process:1:400"]),
                         ["counters", "estimated", "counters", "estimated", "estimated"])
        done = self.qplot("run", *command[2:], env=self.environment("skx"))
        row = self.report()["process:1:400"]
        self.assertEqual(sources(row), ["trace", "trace", "counters", "trace", "trace"])
        self.assertIn("l2_bytes disagree", done.stdout)
        self.assertEqual(float(row["counted_share"]), 1, "only cycles and L2's two events should be open")

    @needs_program("gnuplot")
    def test_from_markers_to_picture(self):
        for pmu, machine, rates in ("skx", "skylake", SKYLAKE), ("hsw_ep", "haswell", HASWELL):
            self.add_rates(rates)
            self.count(pmu, "process:1:400")
            analysis, = csv.DictReader(io.StringIO(self.qplot("report.csv", "-m", machine, "-f", "csv").stdout))
            self.assertEqual(analysis["traffic_level"], "L1")
            if rates is SKYLAKE:
                self.assert_near(analysis["ai_l2"], WITH_FLOPS["flops"] / BOTH["l2_bytes"], 1e-3)
            else:
                self.assertEqual(analysis["ai_l2"], "")
            pictures = [path.read_text() for path in (self.dir / "report.plots").glob("*.svg")]
            self.assertTrue(any("process:1:400" in picture for picture in pictures))


@needs_x86
class MemoryControllers(ScriptedCase):
    def test_they_serve_only_long_regions_of_the_whole_process(self):
        self.add_rates(SKYLAKE)
        rate = self.add_controllers()
        long, short, threads = self.count("skx", "process:2:2000", "process:100:2", "thread:1:400")
        self.assertEqual([row["ram_source"] for row in (long, short, threads)], ["counters", "estimated", "estimated"])
        self.assert_figures(long, {"ram_bytes": rate}, 4000)
        self.assert_figures(short, BOTH, 200)
        self.assertIn("under 0.1 s", short["note"])
        self.assertIn("single threads", threads["note"])

    def test_they_give_way_on_a_busy_machine_or_without_permission(self):
        self.add_rates(HASWELL)
        self.add_controllers()
        busy, = self.count("hsw_ep", "process:1:2000", noise=1)
        denied, = self.count("hsw_ep", "process:1:2000", refuse_uncore=errno.EACCES)
        for row in busy, denied:
            self.assertEqual(row["ram_source"], "estimated")
            self.assert_figures(row, BOTH, 2000)
        self.assertIn("other processes", busy["note"])

    def test_silent_ones_are_no_measurement(self):
        self.add_rates(SKYLAKE)
        self.add_device("uncore_imc_0", {"cpumask": 0})
        row, = self.count("skx", "process:1:2000")
        self.assertEqual(row["ram_source"], "estimated")
        self.assert_figures(row, BOTH, 2000)
        self.assertIn("memory controllers never moved", row["note"])

    def test_they_are_not_used_beside_the_hbm_of_xeon_max(self):
        self.add_rates({0xcf05: 1}, self.add_device("uncore_imc_0", {"cpumask": 0}))
        self.add_rates({(0x12a, 0x73c004477): 100})
        self.assert_figures(self.count("spr", "process:1:2000", counters=8, low=4)[0], {"ram_bytes": 64}, 2000)
        self.add_device("uncore_hbm_0", {"cpumask": 0})
        self.assert_figures(self.count("spr", "process:1:2000", counters=8, low=4)[0], {"ram_bytes": 6400}, 2000)

    def test_knights_landing_has_a_fourth_level(self):
        self.add_rates({0x101: 8, 0x102: 4}, self.add_device("uncore_edc_eclk_0", {"cpumask": 0}))
        row, = self.count("knl", "process:1:2000", counters=2)
        self.assert_figures(row, {"l4_bytes": 64 * 12}, 2000)
        self.assertEqual((row["l4_source"], row["l3_bytes"], row["flops_source"]), ("counters", "", "estimated"))


@needs_x86
class UsersTables(ScriptedCase):
    def test_a_file_of_the_same_name_overrides_the_built_in_table(self):
        self.add_rates(SKYLAKE)
        box = self.add_device("fabric", {"cpumask": 0, "format/event": "config:0-7,32-35", "format/umask": "config:8-15",
                                         "events/reads": "event=0x107,umask=0x38"})
        self.add_rates({0x100003807: 3, 0x2047: 2}, box)
        self.put("../config/qprof/events/skylake.events",
                 "l2_bytes = 32 * r151 - L1D:0x4\nram_bytes = 64*fabric/reads/ + fabric/event=0x47,umask=32/")
        row, = self.count("skx", "process:1:2000")
        self.assert_figures(row, {"l2_bytes": 32 * 30 - 10, "ram_bytes": 64 * 3 + 2}, 2000)
        self.assertEqual(row["flops"], "")

    def test_a_wrong_name_is_reported_with_its_line_and_the_rest_is_counted(self):
        self.add_rates(SKYLAKE)
        self.put("../mine.events", "instructions = INSTRUCTION_RETIRED\nl2_bytes = L1D:REPLACEMENT\n + L1E")
        row, = self.count("skx", "process:1:10", env={"QPROF_EVENT_TABLE": "mine.events"})
        self.assertIn("mine.events:3: L1E: no event", self.done.stderr)
        self.assertEqual((row["instructions"], row["l2_bytes"]), ("50000", ""))


@needs_x86
class Refusals(ScriptedCase):
    def assert_refused(self, *words, **script):
        """Both the library and `qplot events` give the cause; auto stays silent, and time is still reported."""
        listing = self.qplot("events", env=self.environment("skx", **script)).stdout
        row, = self.count("skx", "process:1:1", **script)
        for word in words:
            self.assertIn(word, " ".join(listing.split()))
            self.assertIn(word, self.done.stderr)
        self.assertEqual((row["flops"], row["l2_bytes"], row["core_cycles"]), ("", "", ""))
        self.assertGreater(float(row["seconds"]), 0)

    def test_no_pmu(self):
        self.put("proc/cpuinfo", "flags : fpu hypervisor")
        self.assert_refused("virtual machine has no PMU", "bare-metal", refuse=errno.ENOENT)
        self.put("proc/cpuinfo", "flags : fpu")
        self.assert_refused("the kernel finds no PMU", refuse=errno.ENOENT)

    def test_paranoid(self):
        for level, distribution in (3, "Debian"), (4, "Ubuntu"):
            self.put("proc/sys/kernel/perf_event_paranoid", level)
            self.assert_refused(distribution, "kernel.perf_event_paranoid=2", refuse=errno.EACCES)

    def test_seccomp_is_named_before_paranoid(self):
        self.put("proc/sys/kernel/perf_event_paranoid", 4)
        self.put("proc/self/status", "Seccomp:\t2")
        self.assert_refused("seccomp", "--cap-add PERFMON", refuse=errno.EPERM)

    def test_a_kernel_without_the_call(self):
        self.assert_refused("CONFIG_PERF_EVENTS", refuse=errno.ENOSYS)

    def test_counters_that_stay_at_zero(self):
        self.assert_refused("stay at zero", dead=1)

    def test_counters_that_others_hold(self):
        self.assert_refused("other events hold the counters", pinned=4)

    def test_hybrid_cores(self):
        self.add_device("cpu_core", {"cpus": "0"})
        self.add_device("cpu_atom", {"cpus": "1"})
        self.assert_refused("hybrid cores", "taskset", away=100)

    def test_memory_controllers_need_a_lower_setting(self):
        self.add_controllers()
        listing = self.qplot("events", env=self.environment("skx", refuse_uncore=errno.EACCES)).stdout
        self.assertIn("perf_event_paranoid=0", listing)
        self.assertIn("counts, in group", listing)

    def test_an_unknown_cpu(self):
        listing = " ".join(self.qplot("events", env=self.environment("perf")).stdout.split())
        for words in "unknown to libpfm4", "no table of its own", "QPROF_EVENT_TABLE":
            self.assertIn(words, listing)


if __name__ == "__main__":
    main()
