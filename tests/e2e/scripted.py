"""Setting up programs/scripted_pmu.c, the stand-in for a kernel with a PMU."""

import platform
import unittest

from support import PROGRAMS, SOURCE, Case, run

RAW = 4
FIRST_BOX = 20
FLOP_KERNELS = [f"-I{SOURCE}", f"-I{SOURCE}/libqprof", SOURCE / "qplot/events/flop_kernels.c"]
if platform.machine() in ("x86_64", "aarch64"):
    FLOP_KERNELS.append(f'-DQPROF_ARCH_BASE="base/{platform.machine().removesuffix("_64")}/arch.h"')
needs_x86 = unittest.skipUnless(platform.machine() == "x86_64", "libpfm4 knows x86 events only on x86")

BASICS = {0x3c: 2400, 0x300: 2100, 0xc0: 5000, 0x81d0: 900, 0x82d0: 100}
HASWELL = {**BASICS, 0x151: 30, 0x10f0: 10, 0x7f1: 21, 0x40f0: 7, (0x1b7, 0x3fbfc007f7): 12}
SKYLAKE = {**BASICS, 0x151: 30, 0x451: 10, 0x1ff1: 21, 0x40f0: 7, (0x1b7, 0x3fbc000491): 9, (0x1bb, 0x3fbc000122): 3,
           0x1c7: 1, 0x4c7: 10, 0x10c7: 100, 0x40c7: 1000, 0x2c7: 2, 0x8c7: 3, 0x20c7: 5, 0x80c7: 7}
BOTH = {"core_cycles": 2400, "ref_cycles": 2100, "instructions": 5000,
        "l1_bytes": 8 * 1000, "l2_bytes": 64 * 40, "l3_bytes": 64 * 28, "ram_bytes": 64 * 12}
DOUBLES, SINGLES = 1 + 2 * 10 + 4 * 100 + 8 * 1000, 2 + 4 * 3 + 8 * 5 + 16 * 7
WITH_FLOPS = {**BOTH, "flops_dp": DOUBLES, "flops_sp": SINGLES, "flops": DOUBLES + SINGLES}


def sources(row):
    return [row[f"{name}_source"] for name in ("flops", "l1", "l2", "l3", "ram")]


class ScriptedCase(Case):
    def setUp(self):
        super().setUp()
        self.root = self.dir / "root"
        self.devices = 0
        self.put("rates", "")
        self.put("sys/bus/event_source/devices/cpu/type", RAW)
        self.put("sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms", 1)  # by which libpfm4 knows a PMU
        self.put("sys/devices/system/cpu/smt/active", 1)
        self.put("proc/sys/kernel/perf_event_paranoid", 2)
        self.put("proc/cpuinfo", "flags : fpu")
        for index in range(4):
            self.put(f"sys/devices/system/cpu/cpu0/cache/index{index}/level", max(index, 1))
        self.put("proc/self/status", "Seccomp:\t0")

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def add_device(self, name, files):
        """Returns its type."""
        self.devices += 1
        for file, text in {"type": FIRST_BOX + self.devices, **files}.items():
            self.put(f"sys/bus/event_source/devices/{name}/{file}", text)
        return FIRST_BOX + self.devices

    def add_rates(self, rates, kind=RAW):
        """`rates` maps a config, or (config, config1), to events in a millisecond."""
        with open(self.root / "rates", "a") as file:
            for code, rate in rates.items():
                config, config1 = code if isinstance(code, tuple) else (code, 0)
                print(kind, config, config1, repr(rate), file=file)

    def environment(self, pmu, env=None, **script):
        library = self.build("scripted_pmu.c", PROGRAMS / "scripted_queue.c", PROGRAMS / "scripted_files.c",
                             "-shared", "-fPIC", "-U_FORTIFY_SOURCE", link=["-ldl", "-pthread"])
        return {"LD_PRELOAD": library, "SCRIPTED_ROOT": self.root, **({"LIBPFM_FORCE_PMU": pmu} if pmu else {}),
                "XDG_CONFIG_HOME": self.dir / "config", "QPROF_EVENT_TABLE": "", **(env or {}),
                **{f"SCRIPTED_{name.upper()}": value for name, value in script.items()}}

    def without_libpfm(self):
        """Settings under which libpfm4's soname leads to an empty library."""
        run(["cc", "-shared", "-x", "c", "/dev/null", "-o", self.dir / "libpfm.so.4"])
        return {"LD_LIBRARY_PATH": self.dir}

    def assert_figures(self, row, rates, milliseconds):
        for column, rate in rates.items():
            self.assert_near(row[column] or "nan", rate * milliseconds, 1e-4, slack=1)

    def add_controllers(self):
        """Two sockets with two channels each; 64 * 4 * (5 + 2) bytes a millisecond."""
        for box in range(2):
            self.add_rates({0x304: 5, 0xc04: 2}, self.add_device(f"uncore_imc_{box}", {"cpumask": "0,1"}))
        self.add_rates({0x304: 999}, self.add_device("uncore_imc_free_running_0", {"cpumask": "0,1"}))
        return 64 * 4 * 7

    def count(self, pmu, *regions, env=None, **script):
        """Run regions of scripted_regions.c, and return their rows in order."""
        environment = self.environment(pmu, {"QPROF_MODE": "counters", **(env or {})}, **script)
        self.done = self.execute(self.build("scripted_regions.c", "-fPIC"), *regions, env=environment)
        return [self.report()[name] for name in regions]
