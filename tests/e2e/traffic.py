"""What the tests of modelled traffic share."""

from collections import namedtuple

from support import Case

KIB, MIB = 1 << 10, 1 << 20
LEVELS = ("l2", "l3", "ram")
# Off and on. The padding keeps the stack in the same place.
SAMPLING = ({"QPROF_SAMPLING": "off", "PADDING": "x"}, {"QPROF_SAMPLING": "auto", "PADDING": ""})

# For one element: the bytes that stay in caches, its flops, and the bytes that cross a level that they do not fit
# above. A plain store is read and then written back. A non-temporal one reaches RAM alone, and always.
Formula = namedtuple("Formula", "cached flops bytes streamed")
FORMULAS = {"triad": Formula(24, 2, 32, 0), "dot": Formula(16, 2, 16, 0), "streaming_triad": Formula(16, 2, 16, 8)}


def allowed_error(row, expected, share=0.02):
    return share * float(expected) + 512 + 0.001 * float(row["l1_bytes"])


def sampling_errors(sampled, exact):
    """{(region, level): the error as a share of what is allowed}"""
    return {(region, level): (float(sampled[region][f"{level}_bytes"]) - float(row[f"{level}_bytes"]))
            / allowed_error(row, row[f"{level}_bytes"])
            for region, row in exact.items() for level in LEVELS if row[f"{level}_bytes"]}


class TrafficCase(Case):
    def trace(self, command, machine, **env):
        """Conflicts in L1 and L2 follow addresses, so runs that are compared get the same ones."""
        self.execute("setarch", "-R", *command, env={"QPROF_MODE": "trace", "QPROF_MACHINE": machine, **env})
        return self.report()

    def run_kernels(self, machine, jobs, **env):
        program = self.build("cache_kernels.c", "-fopenmp")
        return self.trace([program, *(word for job in jobs for word in job)], machine, **env)

    def assert_traffic(self, row, level, expected, share=0.02):
        self.assertAlmostEqual(float(row[f"{level}_bytes"]), expected, delta=allowed_error(row, expected, share))
        self.assertEqual(row[f"{level}_source"], "trace")

    def check_streams(self, machine, caches, kernels, factors=(0.25, 0.5, 2, 8)):
        """Sweep arrays whose size is each factor times each cache's. Sizes too near another cache's are left out."""
        sizes = {int(cache * factor) for cache in caches for factor in factors}
        sizes = [size for size in sorted(sizes) if not any(cache / 2 < size < 2 * cache for cache in caches)]
        jobs = [(kernel, size // FORMULAS[kernel].cached // 8 * 8, 1 + 16 * MIB // size)
                for kernel in kernels for size in sizes]
        rows = self.run_kernels(machine, jobs)
        levels = LEVELS if len(caches) == 3 else ("l2", "ram")
        for kernel, count, passes in jobs:
            row, formula = rows[f"{kernel} {count}"], FORMULAS[kernel]
            self.assertEqual(int(row["flops"]), formula.flops * count * passes)
            self.assertEqual(bool(row["l3_bytes"]), "l3" in levels)
            for level, cache in zip(levels, caches):
                each = (formula.bytes if formula.cached * count > cache else 0) + (level == "ram") * formula.streamed
                with self.subTest(machine=str(machine), kernel=kernel, count=count, level=level):
                    self.assert_traffic(row, level, each * count * passes)

    def check_traps(self, machine, caches, millions, *names):
        command = [self.build("cache_traps.c"), millions, *caches, *names]
        exact, sampled = (self.trace(command, machine, **env) for env in SAMPLING)
        errors = sampling_errors(sampled, exact)
        self.assertEqual({key: error for key, error in errors.items() if abs(error) > 1}, {})
        self.assertTrue(any(errors.values()), "nothing was sampled")
        doubted = {region for region, level in errors if sampled[region][f"{level}_source"] != "trace"}
        self.assertLessEqual(len(doubted), (len(exact) + 5) // 6, doubted)
