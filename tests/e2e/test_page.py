"""The page, in headless Chromium."""

import html
import json
import os
import re

import support

REPORT = """region,seconds,flops,ram_bytes
nine,9,9e9,4e9
</td><script>document.title='run'</script>,0.5,,
ten,10,1e9,5e9
brief,0.002,1e6,2e7
"""

# Does what a reader would, and leaves what it saw in the document.
PROBE = """<script>
const names = () => Array.from(document.querySelector("tbody").rows, (row) => row.cells[1].textContent);
const heading = (text) => Array.from(document.querySelectorAll("th")).find((cell) => cell.textContent === text);
const seen = { title: document.title, requests: performance.getEntriesByType("resource").length };
heading("time").click();
seen.longestFirst = names();
heading("GFLOP/s").click();
heading("GFLOP/s").click();
seen.slowestFirst = names();

document.querySelector("#roofline").scrollIntoView();
// The last mark is the key's; the one before it is the first-ranked region.
const mark = Array.from(document.querySelectorAll("#roofline use")).at(-2).getBoundingClientRect();
const under = document.elementFromPoint(mark.x + mark.width / 2, mark.y + mark.height / 2);
under.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
seen.tip = document.getElementById("tip").hidden ? null : document.getElementById("tip").textContent;
const ids = Array.from(document.querySelectorAll("[id]"), (element) => element.id);
seen.repeatedIds = ids.length - new Set(ids).size;
seen.pictures = Array.from(document.querySelectorAll("figure"), (figure) => figure.id);
seen.advice = document.querySelector(".card li").textContent;
document.body.textContent = JSON.stringify(seen);
</script>"""


@support.needs_program("chromium")
class Page(support.Case):
    def browse(self, page):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", f"--user-data-dir={self.dir / 'profile'}",
                 "--window-size=1200,900", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        document = self.execute("chromium", *flags, "--dump-dom", page.as_uri()).stdout
        return json.loads(html.unescape(re.search(r"<body>(.*?)\s*</body>", document, re.S)[1]))

    def test_it_sorts_and_shows_values_on_hover_with_no_other_file(self):
        (self.dir / "typed.csv").write_text(REPORT)
        self.qplot("typed.csv", "--machine", "haswell")
        alone = self.dir / "alone.html"
        alone.write_text((self.dir / "typed.plots" / "index.html").read_text().replace("</body>", PROBE + "</body>"))
        seen = self.browse(alone)

        markup = REPORT.splitlines()[2].split(",")[0]
        self.assertEqual((seen["title"], seen["requests"], seen["repeatedIds"]), ("typed.csv", 0, 0))
        self.assertEqual(seen["longestFirst"], ["ten", "nine", markup, "brief"])
        self.assertEqual(seen["slowestFirst"], ["ten", "brief", "nine", markup])
        self.assertEqual(seen["pictures"], ["roofline", "qplot", "saturation", "speedup", "roofline-ram"])
        self.assertRegex(seen["tip"], r"^ten\n0.100 GFLOP/s(?s:.*)0.200 flop/byte")
        self.assertIn("cause is unknown", seen["advice"])


if __name__ == "__main__":
    support.main()
