"""What every command gets from its description: parsing, help, the manual page and completion."""

import re
import shlex
import subprocess

from support import QPLOT, SOURCE, Case, main, needs_program


class CommandLine(Case):
    def commands(self):
        names = re.findall(r"^  ([a-z]+) ", self.qplot("--help").stdout.split("\n\n")[1], re.MULTILINE)
        self.assertLessEqual({"run", "machine", "events", "compare", "sweep"}, set(names))
        return names

    def options(self, command):
        return set(re.findall(r"^  (?:-., |    )(--[a-z-]+)", self.qplot(command, "--help").stdout, re.MULTILINE))

    def complete(self, *words):
        script = 'source <("$0" completion); COMP_WORDS=(qplot "$@"); COMP_CWORD=$#; _qplot; printf "%s\\n" "${COMPREPLY[@]}"'
        return self.execute("bash", "-c", script, QPLOT, *words).stdout.splitlines()

    def test_version(self):
        version = re.search(r"project\(qprof VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[1]
        self.assertIn(version, self.qplot("--version").stdout)

    def test_every_command_has_examples_that_use_only_real_options(self):
        commands = self.commands()
        for command in commands:
            text = self.qplot("help", command).stdout
            self.assertEqual(text, self.qplot(command, "-h").stdout)
            examples = re.findall(r"^  (\S.*)", text.partition("\nExamples:\n")[2], re.MULTILINE)
            self.assertTrue(examples, command)
            for words in (shlex.split(example.partition(" -- ")[0]) for example in examples):
                if words[0] == "qplot" and len(words) > 1:
                    used = {word.split("=")[0] for word in words if word.startswith("--")}
                    self.assertLessEqual(used, self.options(words[1] if words[1] in commands else command), words)

    @needs_program("groff")
    def test_the_manual_page_is_clean_and_has_every_option(self):
        page = self.execute("groff", "-man", "-Tascii", "-ww", "-P-cbou", input=self.qplot("manual").stdout)
        self.assertEqual(page.stderr, "")
        for command in self.commands():
            section = re.search(rf"^   qplot {command}\n(.*?)^ {{0,3}}\S", page.stdout, re.MULTILINE | re.DOTALL)[1]
            for option in self.options(command) - {"--help"}:
                self.assertIn(option, section)

    def test_completion(self):
        (self.dir / "my report.csv").touch()
        self.assertEqual(self.complete("sw"), ["sweep"])
        self.assertEqual(self.complete("my"), ["my report.csv"])
        self.assertEqual(self.complete("events", "--format", "j"), ["json"])
        self.assertEqual(self.complete("--picture", "=", "p"), ["png", "pdf"])
        self.assertIn("true", self.complete("run", "--", "tru"))
        for command in self.commands():
            self.assertEqual(set(self.complete(command, "--")), self.options(command))

    def test_a_mistyped_command_gets_a_suggestion(self):
        for typed, meant in ("rnu", "run"), ("comapre", "compare"), ("event", "events"), ("MACHINE", "machine"):
            self.assertIn(f"did you mean 'qplot {meant}'?", self.qplot(typed, status=2).stderr)
        self.assertNotIn("did you mean", self.qplot("zzzzzz", status=2).stderr)

    def test_a_wrong_command_line_exits_with_2_and_a_failed_job_with_1(self):
        for arguments, words in [(["events", "--nope"], "--nope"), (["events", "--format", "xml"], "table, csv or json"),
                                 (["events", "--cpu"], "requires an argument"), (["run"], "too few arguments"),
                                 (["sweep", "--repeats", "2.5", "true"], "whole number"),
                                 (["sweep", "--repeats", "0", "true"], "at least 1"),
                                 (["sweep", "--timeout", "nan", "true"], "takes a number"),
                                 (["help", "run", "sweep"], "unexpected argument"),
                                 (["-m", "haswell", "run", "true"], "options go after the command")]:
            done = self.qplot(*arguments, status=2)
            self.assertEqual(done.stdout, "")
            self.assertIn(words, done.stderr)
        self.assertIn("Commands:", self.qplot(status=2).stdout)
        self.qplot("missing.csv", status=1)
        with open("/dev/full", "w") as full:
            self.assertEqual(subprocess.run([QPLOT, "--help"], stdout=full, stderr=subprocess.DEVNULL).returncode, 1)


if __name__ == "__main__":
    main()
