"""Loops are named after the user's function and the line of their statement, and listed whole."""

import json
import re
import shutil

import support


@support.needs_tracer
class Names(support.Case):
    def check(self, source, *command):
        shutil.copy(support.PROGRAMS / source, self.dir)
        self.execute(*command, "-g", source, "-o", "app")
        self.qplot("run", "--loops", "--no-what-if", "--machine", "haswell", "--", "./app", env={"OMP_NUM_THREADS": 1})
        lines = (self.dir / source).read_text().splitlines()
        wanted = {f"{found[1]} ({source}:{number})" for number, line in enumerate(lines, 1)
                  if (found := re.search(r"\S +(?://|!) ([\w:]+)$", line))}
        rows = self.report()
        self.assertEqual({name for name, row in rows.items() if row["is_loop"] and float(row["flops"]) > 1e5}, wanted)

        last = next(line for line in lines if "the end of" in line)
        name = next(name for name in wanted if last.split()[-1] in name)
        listed = json.loads((self.dir / "report.qprof.json").read_text())["parts"]["loops"][name]["source"]
        self.assertIn(last, [line["text"] for line in listed])

    @support.needs_program("g++")
    def test_lambdas_and_algorithms_from_gcc(self):
        self.check("loop_names.cpp", "g++", "-O3", "-fopenmp")

    @support.needs_program("clang++")
    def test_lambdas_and_algorithms_from_clang(self):
        self.check("loop_names.cpp", "clang++", "-O2", "-fopenmp")

    @support.needs_program("gfortran")
    def test_fortran(self):
        self.check("loop_names.f90", "gfortran", "-O3", "-fopenmp")

    @support.needs_program("rustc")
    def test_rust(self):
        self.check("loop_names.rs", "rustc", "-O")


if __name__ == "__main__":
    support.main()
