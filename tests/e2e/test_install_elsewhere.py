"""Systems unlike the one that the tests run on: emulators, other libraries and environment modules."""

import platform
import shutil
import unittest

import support
from support import BUILD, QPLOT, SOURCE

on_x86 = unittest.skipUnless(platform.machine() == "x86_64", "this is about x86-64")


def words(done):
    return " ".join((done.stdout + done.stderr).split())


@on_x86
@support.needs_program("qemu-x86_64")
class Emulators(support.Case):
    def assert_says_once(self, done, name):
        self.assertEqual(words(done).count(f"emulator {name}, so times and roofs are the emulator's"), 1, words(done))
        for remedy in "qplot run", "--twice", "LD_PRELOAD":
            self.assertNotIn(remedy, words(done))

    def test_each_command_says_it_once_and_leads_to_no_other(self):
        program = self.build("packaged_job.c")
        self.assert_says_once(self.execute("qemu-x86_64", program), "QEMU")
        self.assertGreater(float(self.report()["job"]["seconds"]), 0)
        self.assert_says_once(self.execute("qemu-x86_64", QPLOT, "--machine", "haswell", "report.csv"), "QEMU")
        done = self.execute("qemu-x86_64", QPLOT, "run", "--machine", "haswell", "--", "true")
        self.assert_says_once(done, "QEMU")
        self.assertNotIn("tracing", words(done))

    def test_rosetta_is_known_by_its_name(self):
        done = self.execute("qemu-x86_64", "-cpu", "max,model-id=VirtualApple @ 2.50GHz", self.build("packaged_job.c"))
        self.assert_says_once(done, "Rosetta")


class Prefixes(support.Case):
    def header(self, name, text):
        path = self.dir / "prefix/include" / name
        path.parent.mkdir(parents=True)
        path.write_text(text)

    def test_the_header_of_gnu_libiconv_does_not_hide_glibc(self):
        self.header("iconv.h", "#define iconv_open libiconv_open\n#include_next <iconv.h>\n")
        self.execute("cc", "-c", "-D_GNU_SOURCE", "-Iprefix/include", f"-I{SOURCE}/libqprof", SOURCE / "libqprof/base/text.c")
        self.assertIn("iconv_open", self.execute("nm", "text.o").stdout.split())

    @on_x86
    def test_set_up_ends_by_naming_a_wrong_zydis(self):
        self.header("Zydis/Zydis.h", "#define ZYDIS_VERSION 0x0005000000000000ULL\n")
        done = self.execute("bash", "-ec", 'cd "$0"; . scripts/setup.sh; build_project "$@"', SOURCE, self.dir / "b",
                            "help", f"-DCMAKE_PREFIX_PATH={self.dir}/prefix")
        self.assertRegex(done.stderr.splitlines()[-1], "no tracer, as it needs Zydis 4 and .*prefix/include has Zydis 5; .")
        self.assertIn("has Zydis 5", (self.dir / "b/generated/build_parts.h").read_text())

    @support.needs_program("modulecmd")
    def test_the_module_file_finds_its_installation_through_a_link(self):
        installed = self.dir / "prefix/share/modulefiles/qprof/1"
        for folder in installed.parent, self.dir / "site/qprof":
            folder.mkdir(parents=True)
        shutil.copy(BUILD / "packaging/modulefile", installed)
        (self.dir / "site/qprof/1").symlink_to(installed)
        for folder in installed.parents[1], self.dir / "site":
            done = self.execute("sh", "-c", 'eval "$(modulecmd sh load qprof)"; echo "$PATH"', env={"MODULEPATH": folder})
            self.assertEqual(done.stdout.split(":")[0], str(self.dir.resolve() / "prefix/bin"), done.stderr)


if __name__ == "__main__":
    support.main()
