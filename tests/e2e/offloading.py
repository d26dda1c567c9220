"""clang 19 with its host plug-in, which offloads to the CPU as it would to a GPU.

Debian's run-times for LLVM 14 and 19 cannot both be installed, so the newer is unpacked into a cached folder."""

import functools
import os
import platform
import shutil
import tempfile
import unittest
from pathlib import Path

from support import run

PACKAGES = ("libomp-19-dev", "libomp5-19", "clang-tools-19")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qprof-tests" / "llvm-19"


def unpack(clang):
    CACHE.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE.parent) as folder:
        if not shutil.which("apt-get") or run(["apt-get", "download", *PACKAGES], cwd=folder, status=None).returncode:
            raise unittest.SkipTest(f"cannot download {', '.join(PACKAGES)}")
        for package in Path(folder).glob("*.deb"):
            run(["dpkg", "-x", package, folder])
        llvm = Path(folder) / "usr" / "lib" / "llvm-19"
        (llvm / "bin" / "clang").symlink_to(Path(clang).resolve())  # the linker wrapper looks beside itself
        if not CACHE.exists():
            llvm.rename(CACHE)


@functools.cache
def offload_flags():
    """For clang-19. Skips the test if it cannot offload here."""
    clang = shutil.which("clang-19")
    if not clang:
        raise unittest.SkipTest("clang-19 is not installed")
    if not CACHE.exists():
        unpack(clang)
    target = "x86_64-pc-linux-gnu" if platform.machine() == "x86_64" else f"{platform.machine()}-unknown-linux-gnu"
    return ("-fopenmp", f"-fopenmp-targets={target}", f"-B{CACHE}/bin", f"-I{CACHE}/lib/clang/19/include",
            f"-L{CACHE}/lib", f"-Wl,-rpath,{CACHE}/lib")
