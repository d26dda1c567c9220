"use strict";

// Numbers sort greatest first and text from A; another click reverses that. Unknowns stay last.
function sortBy(heading) {
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  const body = heading.closest("table").tBodies[0];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const rows = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: isText ? cell.textContent.trim() : parseFloat(cell.dataset.value) };
  });
  const unknown = (entry) => Number.isNaN(entry.key) || entry.key === "-";
  const compare = isText ? collator.compare : (a, b) => (a > b) - (a < b);

  rows.sort((a, b) => unknown(a) - unknown(b) || compare(a.key, b.key) * (ascending ? 1 : -1));
  body.append(...rows.map((entry) => entry.row));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}

// A spot's <title> serves where scripts are off, but a browser shows it only after a delay.
const tip = document.getElementById("tip");
document.addEventListener("mouseover", (event) => {
  const spot = event.target.closest(".spot");
  tip.hidden = !spot;
  if (!spot) return;
  spot.dataset.tip ??= spot.removeChild(spot.firstChild).textContent;
  tip.textContent = spot.dataset.tip;
  tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = Math.max(0, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)) + "px";
});
