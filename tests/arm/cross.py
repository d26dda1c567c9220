"""Builds test programs here for the machine of tests/arm.sh, whose own compiler is slow."""

from support import PROGRAMS, SOURCE, run

ROOT = SOURCE / "build/arm/system/root"
LIBDIR = SOURCE / "build/arm/build/lib"


def cross_build(source, output, *flags):
    if not (LIBDIR / "libqprof.so").exists():
        run([SOURCE / "tests/arm.sh", "true"], timeout=None)
    run(["aarch64-linux-gnu-gcc", f"--sysroot={ROOT}", "-O2", "-D_GNU_SOURCE", f"-I{SOURCE / 'include'}", PROGRAMS / source,
         "-o", output, *flags, f"-L{LIBDIR}", f"-L{ROOT}/usr/lib/aarch64-linux-gnu", "-lqprof", "-lm", "-pthread",
         "-Wl,-z,now,--as-needed,--allow-shlib-undefined"])
    return output
