"""Work that depends on files which the run changed is counted right or not at all."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import support
import test_replay
from processes import comes_true

# The files that the run begins with, its steps, and the true amount.
CASES = {
    "a flag is removed": ({"flag": ""}, "?unlink:@flag work", 3000),
    "a flag is not there to remove": ({}, "?unlink:@flag work write:@flag", 1000),
    "a flag is renamed": ({"flag": ""}, "?rotate:@flag work", 3000),
    "a flag is not there to rename": ({}, "?rotate:@flag work write:@flag", 1000),
    "a flag is set again": ({"flag": ""}, "?stat:@flag work write:@flag", 3000),
    "a file is not there to update": ({}, "?update:@state work write:@state", 1000),
    "records are counted": ({"records": "x" * 50}, "extend:@records work", 150),
    "there are no records": ({"records": ""}, "extend:@records work" + 50 * " append:@records", 100),
    "the first records": ({}, "extend:@records work" + 50 * " append:@records", 100),
    "records are counted and removed": ({"records": "x" * 50}, "extend:@records work unlink:@records", 150),
    "records are counted by name": ({"records": "x" * 50}, "size:@records work append:@records", 150),
}
RUN = (support.QPLOT, "run", "--format", "csv", "--")
HABITS = ("write:@result append:@log ?unlink:@none amount:1000 work",
          "?stat:@log append:@log ?rotate:@result write:@result amount:1000 work",
          "mkdir:@more new:@more/part read:@more/part work unlink:@more/part",
          "write:@part move:@part,@result work")


class Files(test_replay.Replay):
    def folder(self, place, files):
        """A new folder with these files, as a prefix for their names."""
        self.dir = Path(tempfile.mkdtemp(dir=self.built))
        folder = Path(tempfile.mkdtemp(dir=self.built)) / "data" if place == "elsewhere" else self.dir / place
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder

    def steps(self, folder, steps):
        return self.effects(*(step.replace("@", f"{folder}/") for step in steps.split()))


class Replayed(Files):
    def assert_no_counts(self):
        self.assertEqual((self.report()["work"]["flops"], self.report()["work"]["calls"]), ("", "1"))

    def test_near_files_are_shown_as_the_run_found_them(self):
        for place in (".", "out/deeper"):
            for name, (files, steps, amount) in CASES.items():
                with self.subTest(name, place=place):
                    self.assert_counted(self.steps(self.folder(place, files), steps), 2 * amount)

    def test_work_that_depends_on_a_guess_has_no_counts(self):
        for name, (files, steps, amount) in CASES.items():
            with self.subTest(name):
                done = self.steps(self.folder("elsewhere", files), steps)
                if name == "a flag is set again":  # which is older than the run
                    self.assert_counted(done, 2 * amount)
                else:
                    self.assert_no_counts()

    def test_a_flag_that_another_process_may_have_set(self):
        self.effects("?stat:flag", "work", "write:flag")
        self.assert_no_counts()

    def test_ordinary_habits_keep_their_counts(self):
        for place in (".", "out", "elsewhere"):
            for steps in HABITS:
                folder = self.folder(place, {})
                for attempt in range(2):
                    with self.subTest(steps, place=place, attempt=attempt):
                        self.assert_counted(self.steps(folder, steps), 2000)

    def test_a_name_that_was_taken(self):
        for step in ("new", "newdir"):
            done = self.steps(self.folder("out", {"lock": ""}), f"?{step}:@lock work ?unlink:@lock")
            self.assert_withheld(done, "lock, which this run removed")

    def test_a_link_that_was_pointed_elsewhere(self):
        for place in (".", "elsewhere"):
            for path, first, second in (("now", "a/n", "b/n"), ("now/n", "a", "b")):
                folder = self.folder(place, {"a/n": "10", "b/n": "90"})
                (folder / "now").symlink_to(first)
                self.assert_withheld(self.steps(folder, f"read:@{path} work point:{second},@now"), "now")

    def test_a_link_that_is_only_written(self):
        folder = self.folder("out", {"a/n": "10", "b/n": "90"})
        (folder / "now").symlink_to("a")
        self.assert_counted(self.steps(folder, "point:b,@now read:@now/n work"), 180)

    def test_a_directory_that_took_anothers_place(self):
        for place in (".", "out", "elsewhere"):
            folder = self.folder(place, {"now/n": "10", "next/n": "90"})
            done = self.steps(folder, "read:@now/n work stop:90 move:@now,@past move:@next,@now")
            self.assert_withheld(done, "now, which this run created or replaced")

    def test_a_mapping_that_leaves_no_stamp(self):
        folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
        self.addCleanup(shutil.rmtree, folder)
        (folder / "state").write_text("1")
        self.assert_withheld(self.steps(folder, "mapped:@state work"), "state")

    def test_a_file_that_another_process_makes_is_not_waited_for(self):
        program = subprocess.Popen([self.program, "write:started", "await:ready", "work"], cwd=self.dir,
                                   env={"TMPDIR": self.scratch}, stderr=subprocess.PIPE, text=True)
        self.addCleanup(program.kill)
        self.assertTrue(comes_true((self.dir / "started").exists))
        self.put("ready", "")
        self.assertIn("waits for", program.communicate(timeout=60)[1])


class TwoWaysToOneFile(Files):
    def check(self, steps, amount, *launcher):
        folder = self.folder(".", {"a": "10\n"})
        os.link(folder / "a", folder / "b")
        done = self.execute(*launcher, self.program, *steps.split(), env={"TMPDIR": self.scratch})
        self.assert_counted(done, 2 * amount)

    def test_a_change_shows_under_every_name(self):
        self.check("amount:50 write:a amount:1 read:b work", 50)
        self.check("amount:50 write:a amount:1 read:b work", 50, *RUN)
        self.check("amount:50 write:a unlink:a amount:1 read:b work", 50, *RUN)

    def test_a_new_file_of_the_same_name_is_apart(self):
        self.check("amount:50 unlink:a write:a read:b work", 10, *RUN)

    def test_a_descriptor_that_was_open_before_the_change(self):
        self.check("hold:a amount:750 write:a resume work", 50, *RUN)
        self.check("hold:b hold:b rotate:a amount:750 write:a.old resume work", 50, *RUN)

    def test_a_mapping_that_was_made_before_the_change(self):
        self.folder(".", {"a": "10\n"})
        done = self.execute(*RUN, self.program, "hold:a", "view", "update:a", "work")
        self.assertIn("mapped for reading", done.stderr)
        self.assertEqual(self.report()["work"]["flops"], "")

    def test_a_link_that_the_run_made_is_made_again(self):
        self.check("?link:a,c work", 3000)


if __name__ == "__main__":
    support.main()
