"""Setting up programs/scripted_pmu.c, the stand-in for a kernel with a PMU."""

import platform
import unittest

from support import SOURCE, Case

RAW = 4
FIRST_BOX = 20
FLOP_KERNELS = [f"-I{SOURCE}", f"-I{SOURCE}/libqprof", SOURCE / "qplot/events/flop_kernels.c"]
if platform.machine() == "x86_64":
    FLOP_KERNELS.append('-DQPROF_ARCH_BASE="base/x86/arch.h"')
needs_x86 = unittest.skipUnless(platform.machine() == "x86_64", "libpfm4 knows x86 events only on x86")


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
        library = self.build("scripted_pmu.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", link=["-ldl", "-pthread"])
        return {"LD_PRELOAD": library, "SCRIPTED_ROOT": self.root, "LIBPFM_FORCE_PMU": pmu,
                "XDG_CONFIG_HOME": self.dir / "config", "QPROF_EVENT_TABLE": "", **(env or {}),
                **{f"SCRIPTED_{name.upper()}": value for name, value in script.items()}}

    def count(self, pmu, *regions, env=None, **script):
        """Run regions of scripted_regions.c, and return their rows in order."""
        environment = self.environment(pmu, {"QPROF_MODE": "counters", **(env or {})}, **script)
        self.done = self.execute(self.build("scripted_regions.c", "-fPIC"), *regions, env=environment)
        return [self.report()[name] for name in regions]
