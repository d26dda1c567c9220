"""The Debian package."""

from installing import JOB, InstalledCase
from support import BUILD, main, needs_program


@needs_program("dpkg-shlibdeps")
class Package(InstalledCase):
    def test_the_package_names_its_needs_and_does_the_main_job(self):
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.dir)
        (package,) = self.dir.glob("qprof_*.deb")
        depends = self.execute("dpkg-deb", "--field", package, "Depends").stdout
        for needed in ("libc6", "libcsv", "libhwloc", "libjansson", "libpfm4", "gnuplot"):
            self.assertIn(needed, depends)
        self.assertIn("ldconfig", self.execute("dpkg-deb", "--info", package, "postinst").stdout)

        self.execute("dpkg-deb", "--extract", package, "root")
        prefix = self.dir / "root/usr"
        self.execute("cc", JOB, *self.pkg_config(prefix, "--cflags", "--libs", "qprof"))
        self.main_job("./a.out", prefix / "bin")


if __name__ == "__main__":
    main()
