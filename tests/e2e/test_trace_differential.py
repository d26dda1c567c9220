"""The tracer against single-stepping under ptrace, on random programs and real library calls."""

import os

import random_program
from support import PROGRAMS, Case, cpu_has, main, needs_tracer

# The same addresses in every run, and too far from 0 for 32 bits.
PLACED = ["-pie", "-fPIE", "-Wl,-Ttext-segment=0x200000000", "-Wl,-z,now"]
COMMON = {"LD_BIND_NOW": 1, "OPENBLAS_NUM_THREADS": 1}
SEEDS = int(os.environ.get("QPROF_TEST_SEEDS", 6))


@needs_tracer
class Differential(Case):
    def compare(self, program, **environment):
        """Checks the exact counts, and returns (traced, stepped) L2 bytes for each region."""
        stepper = self.build("trace/stepper.c", link=["-lZydis"])
        breakpoints = self.build("trace/breakpoints.c", "-shared", link=[])
        stepped = self.execute(stepper, program, env={**COMMON, "QPROF_MODE": "off", "LD_PRELOAD": breakpoints})
        expected = [[int(word) for word in line.split()] for line in stepped.stderr.splitlines()]
        self.masked_accesses = [sum(column) for column in zip(*expected)][4:]
        for counts in expected:  # the closing marker's call, with its push and its load, is not the region's
            counts[0] -= 1
            counts[2] -= 16
        for way in ({"QPROF_RECOUNT": 1}, {"QPROF_SAMPLING": "off"}):  # counts-only code, and probed code
            traced = self.execute(program, env={**COMMON, "QPROF_MODE": "trace", "QPROF_MACHINE": "haswell", **way,
                                                **environment})
            self.assertEqual(traced.stdout, stepped.stdout)
            rows = self.report()
            self.assertEqual(len(rows), len(expected))
            for number, counts in enumerate(expected):
                self.assertEqual([int(rows[str(number)][name]) for name in ("instructions", "flops", "l1_bytes")],
                                 counts[:3], (way, number))
        return [(int(rows[str(number)]["l2_bytes"]), counts[3]) for number, counts in enumerate(expected)]

    def test_random_programs(self):
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                source = self.dir / f"random{seed}.s"
                source.write_text(random_program.assembly(seed, functions=4, pieces=150))
                for traced, stepped in self.compare(self.build("trace/stepped.c", source, *PLACED)):
                    # Thread-local data moves, and the marker's own call has warmed a line or two.
                    self.assert_near(traced, stepped, 0.002, slack=384)
                if all(map(cpu_has, random_program.AVX512_FLAGS)):
                    self.assertTrue(all(self.masked_accesses), "AVX-512 masks, gathers or scatters did not run")

    def test_library_calls(self):
        calls = PROGRAMS / "trace/library_calls.c"
        self.compare(self.build("trace/stepped.c", calls, "-DWITH_FFTW", "-lopenblas", "-lfftw3", *PLACED))

    def test_stretches_change_no_count(self):
        source = self.dir / "random.s"
        source.write_text(random_program.assembly(SEEDS, functions=4, pieces=150))
        program = self.build("trace/stepped.c", source, *PLACED)
        self.compare(program, QPROF_LOOPS=1)


if __name__ == "__main__":
    main()
