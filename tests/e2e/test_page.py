"""The page, in headless Chromium."""

import large_report
import support
from browsing import browse, needs_browser

REPORT = """region,seconds,flops,ram_bytes
nine,9,9e9,4e9
</td><script>document.title='run'</script>,0.5,,
ten,10,1e9,5e9
brief,0.002,1e6,2e7
"""

# Does what a reader would, and leaves what it saw in the document.
SORT_AND_HOVER = """
const names = () => Array.from(document.querySelector("tbody").rows, (row) => row.cells[1].textContent);
const heading = (text) => Array.from(document.querySelectorAll("th")).find((cell) => cell.textContent === text);
Object.assign(seen, { title: document.title, requests: performance.getEntriesByType("resource").length });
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
"""

# Each step notes the row that is chosen in each view, if that is in sight within its box.
HELPERS = """
const inSight = (element, box) => {
  const inner = element.getBoundingClientRect(), outer = element.closest(box).getBoundingClientRect();
  return inner.top >= Math.max(outer.top, 0) - 1 && inner.top < Math.min(outer.bottom, innerHeight);
};
const chosen = () => [["#regions tr", ".wide"], ["#roofline .spot", "figure"], [".card", "aside"]].map(([kind, box]) => {
  const element = $(kind + ".chosen");
  return element && inSight(element, box) ? Number(element.dataset.row) : null;
});
const point = (spot, type) => {
  spot.scrollIntoView({ block: "center", inline: "center" });
  const box = spot.getBoundingClientRect(), clientX = box.x + box.width / 2, clientY = box.y + box.height / 2;
  document.elementFromPoint(clientX, clientY).dispatchEvent(new MouseEvent(type, { bubbles: true, clientX, clientY }));
};
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const filter = (text) => {
  $("#filter").value = text;
  $("#filter").dispatchEvent(new Event("input"));
  return ["#regions tbody tr", ".card", ".tree .path[data-row]"].map((kind) =>
    $$(kind).filter((element) => element.checkVisibility()).length);
};
"""

EXPLORE = HELPERS + """
seen.best = $$(".best a").map((summary) => summary.innerText);
seen.bestBottom = $(".best").getBoundingClientRect().bottom;
seen.unanswered = $$("#roofline .spot").filter((spot, index) => {
  if (index % 5) return false;
  point(spot, "mousemove");
  return !$("#tip").textContent.includes(spot.dataset.tip.split("\\n")[0]);
}).length;
seen.marks = $$("#roofline .spot").length;

$("#regions").scrollIntoView();
$("#regions tr[data-row='2']").click();
seen.byRow = chosen();
$("#card-90").scrollIntoView({ block: "nearest" });
$("#card-90 summary").click();
seen.byCard = chosen();
point($("#roofline .spot[data-row='40']"), "click");
$$("#choices button").find((button) => button.textContent.startsWith("40."))?.click();
seen.byMark = [$(".card.chosen").id, $("#card-40 details").open, inSight($("#card-40"), "aside"), $("tr.chosen").dataset.row];
seen.path = [$(".path.chosen").checkVisibility(), $(".path.chosen").parentNode.firstElementChild.innerText];

$("#regions").scrollIntoView();
$("#regions tr[tabindex='0']").focus();
press("ArrowDown");
press("Enter");
seen.byKeys = [...chosen(), document.activeElement.closest(".card").id];
press("/");
seen.focus = document.activeElement.id;
filter("field_3");
seen.arrays = $$("#arrays + .wide tbody tr:not([hidden])").map((line) => line.cells[2].textContent);
seen.filtered = ["sweep_17 ", "field_3", "STAGE_4 field_3", "absent", ""].map(filter);

const box = $("#regions .wide");
box.scrollLeft = 500;
seen.pinned = [box.scrollLeft > 100, $("tr.chosen").cells[0].getBoundingClientRect().x - box.getBoundingClientRect().x];
"""

PHONE = HELPERS + """
$("#regions tr[data-row='7']").click();
seen.card = chosen()[2];
$("#card-7 .jumps button").click();
seen.row = chosen()[0];
seen.width = document.documentElement.scrollWidth;
"""


@needs_browser
class Page(support.Case):
    def large_page(self):
        large_report.write(self.dir)
        self.qplot("large.csv", "--machine", "haswell")
        return self.dir / "large.plots" / "index.html"

    def test_rows_marks_paths_and_cards_lead_to_each_other(self):
        seen = browse(self, self.large_page(), EXPLORE)
        self.assertLess(seen["bestBottom"], 500)
        for number, summary in enumerate(seen["best"]):
            self.assertRegex(summary, rf"sweep_{number} (?s:.*)field_{number} (?s:.*)main > stage_{number}")
        self.assertEqual((len(seen["best"]), seen["unanswered"]), (3, 0))
        self.assertGreater(seen["marks"], 200)
        self.assertEqual((seen["byRow"], seen["byCard"]), ([2] * 3, [90] * 3))
        self.assertEqual(seen["byMark"], ["card-40", True, True, "40"])
        self.assertRegex(f"{seen['path']}", r"True, 'sweep_39\b")
        self.assertEqual((seen["byKeys"], seen["focus"]), ([41, 41, 41, "card-41"], "filter"))
        named = sum(str(number).startswith("17") for number in range(300))
        both = sum(number % 7 == 3 and number % 10 == 4 for number in range(300))
        self.assertEqual([counts[:2] for counts in seen["filtered"]], [[count] * 2 for count in (named, 43, both, 0, 300)])
        self.assertEqual([counts[2] for counts in seen["filtered"][:4]], [named, 43, both, 0])
        self.assertEqual(seen["arrays"], ["field_3"] * 43)
        self.assertEqual(seen["pinned"], [True, 1])

    def test_on_a_phone_a_row_leads_to_its_card_and_back(self):
        self.assertEqual(browse(self, self.large_page(), PHONE, width=390), {"card": 7, "row": 7, "width": 390})

    def test_it_sorts_and_shows_values_on_hover_with_no_other_file(self):
        (self.dir / "typed.csv").write_text(REPORT)
        self.qplot("typed.csv", "--machine", "haswell")
        seen = browse(self, self.dir / "typed.plots" / "index.html", SORT_AND_HOVER)

        markup = REPORT.splitlines()[2].split(",")[0]
        self.assertEqual((seen["title"], seen["requests"], seen["repeatedIds"]), ("typed.csv", 0, 0))
        self.assertEqual(seen["longestFirst"], ["ten", "nine", markup, "brief"])
        self.assertEqual(seen["slowestFirst"], ["ten", "brief", "nine", markup])
        self.assertEqual(seen["pictures"], ["roofline", "qplot", "saturation", "speedup", "roofline-ram"])
        self.assertRegex(seen["tip"], r"^ten\n0.100 GFLOP/s(?s:.*)0.200 flop/byte")
        self.assertIn("cause is unknown", seen["advice"])


if __name__ == "__main__":
    support.main()
