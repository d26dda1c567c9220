"""qplot run --loops on stripped code that others wrote."""

import ctypes.util
import unittest

import support
from support import needs_program, needs_tracer


@needs_tracer
class Libraries(support.Case):
    def loops(self, *command, **options):
        self.qplot("run", "--loops", "--machine", "haswell", "--format", "csv", "--", *command, **options)
        whole, *loops = self.report().values()
        self.assertEqual(sum(int(row["flops"]) for row in loops), int(whole["flops"]))
        return whole, loops

    @unittest.skipUnless(ctypes.util.find_library("openblas") and ctypes.util.find_library("fftw3"),
                         "OpenBLAS or FFTW is not installed")
    def test_openblas_and_fftw(self):
        order, transforms, points = 480, 100, 4096
        program = self.build("loops_libraries.c", link=["-lopenblas", "-lfftw3"])
        _, loops = self.loops(program, order, transforms, env={"OPENBLAS_NUM_THREADS": 1})

        def flops(library):
            return sum(int(row["flops"]) for row in loops if library in row["region"] and row["iterations"])

        self.assert_near(flops("openblas"), 2 * order**3, 0.05)
        self.assert_near(flops("fftw3"), transforms * 4 * points * 12, 0.3)  # about 4 N log2(N)

    @needs_program("xz")
    def test_xz(self):
        (self.dir / "data").write_text("".join(f"{number**2}\n" for number in range(20_000)))
        whole, loops = self.loops("xz", "-1", "--stdout", "data")
        in_library = sum(int(row["instructions"]) for row in loops if "lzma" in row["region"])
        self.assertGreater(in_library, 0.8 * int(whole["instructions"]))


if __name__ == "__main__":
    support.main()
