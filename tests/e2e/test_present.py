"""qplot REPORT...: the table, the scripts and the pictures."""

import csv
import json
import os
import pty
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import large_report
import support
from support import parse_rows

DATA = support.SOURCE / "tests" / "data" / "present"
HAS_TRACER = (support.LIBDIR / "qprof" / "qprof-trace.so").exists()
AWKWARD = ["a b, c", 'q"1', "it's", "`touch pwned`", "x_1^{2}", "naïve 日本語", "=1+1", "back\\", "@macro $1",
           "<b>&amp;", "END", "%s%n"]


def texts(svg):
    return ["".join(element.itertext()).strip() for element in ElementTree.parse(svg).iterfind(".//{*}text")]


class Presenting(support.Case):
    def setUp(self):
        super().setUp()
        shutil.copy(DATA / "typed.csv", self.dir)
        self.plots = self.dir / "typed.plots"

    def show(self, *arguments, **options):
        return self.qplot("typed.csv", "--machine", "haswell", *arguments, **options)

    def type_report(self, heading, *rows):
        with open(self.dir / "typed.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([heading.split(), *rows])

    def test_text_and_script_are_as_recorded(self):
        done = self.show()
        self.assertEqual((done.stdout, done.stderr), ((DATA / "typed.txt").read_text(), ""))
        self.assertEqual((self.plots / "roofline.gp").read_text(), (DATA / "roofline.gp").read_text())

    def test_the_thread_counts_of_the_roofs_are_named_with_any_scaling(self):
        self.type_report("region threads seconds flops ram_bytes", *([f"on {n}", n, 1, 1e9, 1e9] for n in (4, 1, 2)))
        for machine, expected in (("ceiling,threads,value\nram,1,20\nflops_dp,1,50\n", "Roofs are for 1 thread. Those "
                                   "for 2 and 4 threads are scaled from the figures for 1 thread"),
                                  ("ceiling,value\nram,20\nflops_dp,50\n", "Roofs are for the whole machine")):
            (self.dir / "node.csv").write_text(machine)
            self.assertIn(expected, " ".join(self.qplot("typed.csv", "--machine", "node.csv").stdout.split()))

    def test_csv_and_json_hold_the_same_analysis_and_nothing_else(self):
        rows = parse_rows(self.show("--format", "csv", "--picture", "terminal").stdout)
        objects = json.loads(self.show("--format", "json").stdout)
        self.assertEqual(list(rows), [entry["region"] for entry in objects])
        self.assertEqual(rows["triad"].keys(), objects[0].keys())
        self.assertLessEqual(set("region gflops ai_l1 ai_l2 ai_l3 ai_ram traffic_level bound roof_gflops "
                                 "roof_fraction class advice".split()), rows["triad"].keys())
        self.assert_near(rows["triad"]["roof_gflops"], 68.3 * 2 / 32, 1e-8)
        self.assertEqual((rows["product"]["bound"], rows["product"]["ai_ram"]), ("compute", ""))

    def test_several_reports_make_one_table_and_a_folder_each(self):
        (self.dir / "other").mkdir()
        shutil.copy(self.dir / "typed.csv", self.dir / "other")
        objects = json.loads(self.show("other/typed.csv", "--format", "json", "--output", "out").stdout)
        self.assertEqual([entry["report"] for entry in objects], ["typed.csv"] * 3 + ["other/typed.csv"] * 3)
        self.assertEqual(len(list(self.dir.glob("out/*/roofline.svg"))), 2)

    def test_each_format_is_drawn_without_warnings(self):
        for picture, start in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
            self.assertEqual(self.show("--picture", picture, "--level", "L2").stderr, "")
            for name in ("roofline", "roofline-l2", "qplot", "saturation", "speedup"):
                self.assertTrue((self.plots / f"{name}.{picture}").read_bytes().startswith(start))
        drawn = self.show("--picture", "terminal").stdout
        self.assertIn("RAM 68.3 GB/s", drawn)
        self.assertLessEqual(max(map(len, drawn.split("\n"))), 100)
        drawn = self.show("--picture", "terminal", env={"COLUMNS": 80}).stdout
        self.assertLessEqual(max(map(len, drawn.split("\n"))), 80)

    def test_a_script_draws_by_itself_anywhere(self):
        self.show()
        shutil.copy(self.plots / "roofline.gp", self.dir)
        self.assertEqual(self.execute("gnuplot", "roofline.gp").stderr, "")
        self.assertEqual((self.dir / "roofline.svg").read_text(), (self.plots / "roofline.svg").read_text())

    def test_the_c_locale_gives_the_same_pictures_and_no_warning(self):
        self.type_report("region seconds flops ram_bytes", ["größe", 1, 1e9, 1e9])
        self.assertEqual(self.show("--picture", "png", env={"LC_ALL": "C"}).stderr, "")
        for picture in ("svg", "png"):
            done = self.execute("gnuplot", "-e", f"format='{picture}'", self.plots / "roofline.gp", env={"LC_ALL": "C"})
            self.assertEqual(done.stderr, "")
            name = f"roofline.{picture}"
            self.assertEqual((self.dir / name).read_bytes(), (self.plots / name).read_bytes())

    def test_an_edited_script_is_neither_overwritten_nor_run(self):
        self.show()
        script, picture = self.plots / "roofline.gp", self.plots / "roofline.svg"
        edited = "system 'touch ran'\n" + script.read_text()
        script.write_text(edited)
        picture.write_text("mine")
        self.assertIn("roofline.new.gp", self.show().stderr)
        self.assertEqual((script.read_text(), picture.read_text()), (edited, "mine"))
        self.assertIn("triad", texts(self.plots / "roofline.new.svg"))
        self.assertFalse((self.plots / "ran").exists())

    def test_no_picture_of_an_earlier_report_is_left(self):
        self.show("--picture", "terminal")
        (self.plots / "mine.gp").write_text("plot x\n")
        self.type_report("region seconds flops ram_bytes", ["only timed", 1, "", ""])
        self.assertIn("needs flops and bytes", self.show().stdout)
        self.assertEqual(sorted(path.name for path in self.plots.iterdir()), ["index.html", "mine.gp"])

    def test_a_page_that_is_not_qplots_is_kept(self):
        (self.dir / "index.html").write_text("<p>mine")
        self.assertIn("--output", self.show("--output", ".", status=1).stderr)
        self.assertEqual((self.dir / "index.html").read_text(), "<p>mine")

    def test_without_gnuplot_there_is_still_a_table_and_a_script(self):
        done = self.show(env={"PATH": self.dir})
        self.assertIn("non-temporal stores", done.stdout)
        self.assertIn("gnuplot is not installed", done.stderr)
        self.assertTrue((self.plots / "roofline.gp").exists())

    def test_an_unwritable_folder_costs_only_the_pictures(self):
        done = self.show("--output", "typed.csv/plots", status=1)
        self.assertIn("triad", done.stdout)
        self.assertIn("--output", done.stderr)

    def test_pictures_go_to_the_current_folder_if_none_can_be_made_beside_the_report(self):
        self.plots.write_text("in the way")
        (self.dir / "elsewhere").mkdir()
        support.run([support.QPLOT, "../typed.csv"], cwd=self.dir / "elsewhere")
        self.assertTrue((self.dir / "elsewhere" / "typed.plots" / "roofline.svg").exists())

    def test_names_stay_text_even_at_one_point(self):
        names = [*AWKWARD, "two\nlines\x1b[31m", "&#x3c;", "a[i[0]]>0", "\\U+0041",
                 "L" * 1000, "L" * 500 + "x" + "L" * 499]
        self.type_report("region seconds flops ram_bytes", *([name, 1, 1e9, 1e9] for name in names))
        done = self.show()
        self.assertEqual(done.stderr, "")
        self.assertNotIn("\x1b", done.stdout)
        self.assertLessEqual(max(map(len, done.stdout.split("\n"))), 100)
        labels = texts(self.plots / "roofline.svg")
        self.assertLessEqual({*AWKWARD, "two\\nlines\\x1b[31m"}, set(labels))
        self.assertLessEqual({"a[i[0]]>0", "\\U+0041"}, {label.replace("\u200b", "") for label in labels})
        self.assertEqual(len({label for label in labels if label.startswith("LLL")}), 2)
        self.assertEqual(list(self.dir.rglob("pwned")), [])
        self.assertEqual({entry["region"] for entry in json.loads(self.show("--format", "json").stdout)}, set(names))

    def test_text_fits_the_terminal_and_names_stay_apart(self):
        kinds = ("Flux", "Gradient", "Limiter")
        names = [f"lib::detail::ParallelFor<app::kernels::{kind}<double, 3>, lib::Range<lib::Threads>>::run" for kind in kinds]
        self.type_report("region seconds flops ram_bytes", *([name, 1, 1e9, 1e9] for name in names))
        for columns in (60, 80, 100, 200):
            shown = self.show(env={"COLUMNS": columns}).stdout
            self.assertLessEqual(max(len(line) for line in shown.split("\n") if "plots" not in line), columns)
            for kind, name in zip(kinds, names):
                self.assertRegex(shown, rf"(?m)^\d  .*{kind}(?s:.*)^\d\. .*{kind}")
                self.assertEqual(name in shown, columns == 200)
        self.assertEqual([sum(kind in text for text in texts(self.plots / "saturation.svg")) for kind in kinds], [1] * 3)

    def test_the_pages_table_has_no_gain_but_that_of_the_card(self):
        self.type_report("region threads seconds flops ram_bytes system_seconds page_faults repeated_faults",
                         ["refault", 1, 1, 1e8, 1e8, 0.6, 4e5, 4e5], ["plain", 1, 1, 1e8, 1e8, 0, 0, 0])
        self.show()
        page = (self.plots / "index.html").read_text()
        rows = dict(re.findall(r"<tr data-row=(\d+)>(.*)</tr>", page))
        cards = dict(re.findall(r"(?s)<section class=card id=card-(\d+)(.*?)</h3>", page))
        gains = {rank: set(re.findall(r">([\d.]+x)<", row)) - {"1.00x"} for rank, row in rows.items()}
        self.assertTrue(any(gains.values()))
        self.assertEqual(gains, {rank: set(re.findall(r"gain ([\d.]+x)", card)) for rank, card in cards.items()})

    def test_nested_regions_print_as_a_tree(self):
        self.type_report("region parent seconds flops ram_bytes", ["halo", "step", 1, 1e9, 1e9], ["setup", "", 2, 1e9, 1e9],
                         ["step", "solve", 2, 1e9, 1e9], ["solve", "", 3, 1e9, 1e9])
        self.assertRegex(self.show().stdout, r"\n\d  solve .*\n\d    step .*\n\d      halo ")

    def test_a_large_report_puts_its_best_loops_first_with_their_arrays_and_callers(self):
        large_report.write(self.dir)
        shown = self.qplot("large.csv", "--machine", "haswell").stdout
        drawn = "\n".join(texts(self.dir / "large.plots" / "roofline.svg"))
        for number in range(3):
            for text in (shown, drawn):
                self.assertRegex(text, rf"sweep_{number} \(a.c:\d+\)(?s:.{{0,90}})Arrays: +field_{number} 75%, stack 25% of "
                                       rf"its RAM bytes\s+Called from: main > stage_{number}\n")
        script = (self.dir / "large.plots" / "roofline.gp").read_text()
        for low, high in re.findall(r"set [xy]range \[(.*):(.*)\]", script):
            self.assertLess(float(high) / float(low), 1e4)
        self.assertLess(drawn.count("sweep_"), 20)

    def test_a_row_with_no_time_is_not_drawn_at_its_roof(self):
        self.type_report("region seconds flops ram_bytes", ["timed", 1, 1e9, 1e9], ["untimed", "", 1e9, 2e9])
        self.show()
        self.assertNotRegex((self.plots / "roofline.gp").read_text(), r'(?m)^[\d.]+ [\d.]+ "untimed"')
        self.assertLessEqual({"No rate:", "untimed"}, set(texts(self.plots / "roofline.svg")))

    def test_regions_off_the_axes_are_shown_at_the_margin(self):
        self.show()
        self.assertLessEqual({"No flops:", "copy", "no traffic", "product"}, set(texts(self.plots / "roofline.svg")))

    def test_the_margin_holds_many_regions(self):
        names = [f"exchange of halo {number}" for number in range(20)]
        self.type_report("region seconds flops ram_bytes", *([name, 1, 0, 1e9] for name in names))
        self.show()
        self.assertLessEqual(set(names), set(texts(self.plots / "roofline.svg")))

    def test_a_character_that_no_font_has_does_not_blot_out_a_png(self):
        (self.dir / "fonts.conf").write_text("<fontconfig></fontconfig>")
        pictures = []
        for name in ("a?b", "a\u65e5b"):
            self.type_report("region seconds flops ram_bytes", [name, 1, 1e9, 1e9])
            self.show(env={"FONTCONFIG_FILE": self.dir / "fonts.conf"})
            self.assertIn(name, texts(self.plots / "roofline.svg"))
            self.execute("gnuplot", "-e", "format='png'", self.plots / "roofline.gp")
            pictures.append((self.dir / "roofline.png").read_bytes())
        self.assertEqual(*pictures)

    def test_with_no_roofs_the_points_are_drawn(self):
        self.assertIn("--machine", self.qplot("typed.csv").stdout)
        labels = texts(self.plots / "roofline.svg")
        self.assertIn("triad", labels)
        self.assertFalse([label for label in labels if "GB/s" in label])

    def test_each_thread_count_gets_its_own_roofs(self):
        self.type_report("region threads seconds flops ram_bytes", ["one", 1, 1, 1e9, 1e9], ["all", 16, 1, 1e9, 1e9])
        self.show()
        self.assertIn("one (1 thread)", texts(self.plots / "roofline.svg"))
        self.assertIn("DP vector FMA 36.8 GFLOP/s", texts(self.plots / "roofline-threads-1.svg"))

    def test_estimates_are_hollow_and_tentative(self):
        self.type_report("region seconds flops ram_bytes ram_source", ["guess", 1, 1e9, 4e10, "estimated"])
        self.assertRegex(self.show().stdout, r"RAM\?(?s:.*)tentative(?s:.*)qplot run")
        self.assertIn('$RAM_estimated with points pointtype mark(12, "R")', (self.plots / "roofline.gp").read_text())

    def test_figures_from_several_sources_stand_side_by_side(self):
        self.type_report("region seconds flops ram_bytes ram_source modelled_ram_bytes declared_ram_bytes",
                         ["sweep", 1, 1e9, 6e9, "counters", 4e9, 3e9])
        self.assertRegex(self.show().stdout, r"sweep +RAM bytes +6.00 GB +4.00 GB +3.00 GB +1.50x +2.0x")

    def test_regions_can_be_chosen(self):
        detail = self.show("--region", "tri*").stdout
        self.assertRegex(detail, r"RAM +32.0 GB +1.45 +53.3 +68.3 +78% +0.0625 +16.0")
        self.assertNotIn("product", detail)
        self.assertIn("first 1 of 3", self.show("--top", "1").stdout)
        self.assertIn("no region", self.show("--region", "absent", status=1).stderr)

    def test_a_terminal_gets_emphasis_unless_no_color_is_set(self):
        for no_color, expected in (("", True), ("1", False)):
            reader, writer = pty.openpty()
            subprocess.run([support.QPLOT, "typed.csv", "--top", "1"], cwd=self.dir, stdout=writer, check=True,
                           env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color})
            self.assertEqual(b"\x1b[" in os.read(reader, 4096), expected)
            os.close(reader)
            os.close(writer)

    def test_an_mpi_job_shows_its_ranks_times_and_the_missing_one(self):
        for rank in (0, 2):
            self.execute(self.build("short_calls.c"), env={"QPROF_MODE": "time", "PMIX_NAMESPACE": "job",
                                                           "OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 3})
        shown = " ".join(self.qplot().stdout.split())
        self.assertIn("rank 1 of 3 is missing", shown)
        self.assertRegex(shown, r"least mean greatest # region ranks time time time 1 brief 2 \d")
        if HAS_TRACER:
            self.assertIn("qplot run -- mpirun -n 3 ", shown)

    def test_a_timed_run_shows_its_command_buckets_and_what_completes_it(self):
        program = self.build("short_calls.c")
        self.execute(program, "two words", env={"QPROF_MODE": "time"})
        shown = " ".join(self.qplot().stdout.split())
        self.assertRegex(shown, r"run (just now|\d+ seconds ago)")
        self.assertRegex(shown, r"bucket -?\d+, \d+% of the time")
        if HAS_TRACER:
            self.assertIn(f"qplot run -- {program} 'two words'", shown)
        self.assertIn("brief", texts(self.dir / "report.plots" / "buckets.svg"))


if __name__ == "__main__":
    support.main()
