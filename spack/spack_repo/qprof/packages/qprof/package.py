from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import EnvironmentModifications, conflicts, depends_on, license, variant, version


class Qprof(CMakePackage):
    """Rooflines of marked regions and hot loops, with or without hardware counters."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("tracer", default=True, description="Count flops and bytes without hardware counters")
    variant("papi", default=False, description="Use PAPI on CPUs that have no event table")
    variant("gnuplot", default=True, description="Draw pictures")

    depends_on("c", type="build")
    depends_on("cmake@3.16:", type="build")
    depends_on("uthash", type="build")
    depends_on("hwloc@2.1:")
    depends_on("jansson")
    depends_on("libcsv")
    depends_on("libpfm4")
    depends_on("papi", when="+papi")
    depends_on("gnuplot", when="+gnuplot", type="run")
    depends_on("zydis@4 cflags=-fPIC", when="+tracer target=x86_64:")
    depends_on("libseccomp@2.5:", when="+tracer")
    depends_on("elfutils", when="+tracer")

    conflicts("platform=darwin", msg="qprof needs Linux")

    def cmake_args(self) -> "list[str]":
        return [self.define_from_variant("QPROF_TRACER", "tracer"), self.define("CMAKE_INSTALL_LIBDIR", "lib")]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.lib.python3.join("dist-packages"))
