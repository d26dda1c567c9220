// What every page does: tables sort, and marks show their values. links.js, which follows, ties a report together.
"use strict";

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {HTMLElement[]}
 */
function all(selector, root = document) {
  return Array.from(root.querySelectorAll(selector));
}

/**
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
function targetOf(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * Numbers sort greatest first and text from A; another click reverses that. Unknowns stay last.
 * @param {HTMLTableCellElement} heading
 */
function sortBy(heading) {
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText || heading.textContent === "#";
  const table = /** @type {HTMLTableElement} */ (heading.closest("table"));
  const collator = new Intl.Collator(undefined, { numeric: true });
  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    const text = (cell.textContent ?? "").trim();
    return { row, text, value: parseFloat(cell.dataset.value ?? ""), unknown: Number(text === "-") };
  });

  entries.sort((a, b) => {
    const order = isText ? collator.compare(a.text, b.text) : Number(a.value > b.value) - Number(a.value < b.value);
    return a.unknown - b.unknown || (ascending ? order : -order);
  });
  table.tBodies[0].append(...entries.map((entry) => entry.row));
  for (const other of all("th", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

/** @param {Event} event */
function sortOnRequest(event) {
  const heading = targetOf(event, "th");
  if (!(heading instanceof HTMLTableCellElement)) return;
  if (event instanceof KeyboardEvent && event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  sortBy(heading);
}

/** @param {HTMLElement} spot */
function nameOf(spot) {
  return (spot.dataset.tip ?? "").split("\n")[0];
}

/**
 * The marks under the pointer, nearest first, and one for each name.
 * @param {MouseEvent} event
 */
function spotsAt(event) {
  const target = targetOf(event, ".spot");
  if (!target?.parentNode) return [];
  const box = target.getBoundingClientRect();
  const scale = box.width / 2 / Number(target.getAttribute("r"));
  const pointed = event.clientX > 0 || event.clientY > 0;
  const x = Number(target.getAttribute("cx")) + (pointed ? (event.clientX - box.x - box.width / 2) / scale : 0);
  const y = Number(target.getAttribute("cy")) + (pointed ? (event.clientY - box.y - box.height / 2) / scale : 0);
  const near = all(".spot", target.parentNode)
    .reverse()
    .map((spot) => {
      const distance = Math.hypot(Number(spot.getAttribute("cx")) - x, Number(spot.getAttribute("cy")) - y);
      return { spot, distance };
    })
    .filter(({ spot, distance }) => spot === target || distance <= Number(spot.getAttribute("r")))
    .sort((a, b) => a.distance - b.distance)
    .map(({ spot }) => spot);
  const keys = near.map((spot) => spot.dataset.row ?? nameOf(spot));
  return near.filter((_, index) => keys.indexOf(keys[index]) === index);
}

/**
 * @param {HTMLElement} popup
 * @param {number} x
 * @param {number} y
 */
function showAt(popup, x, y) {
  popup.hidden = false;
  popup.style.left = popup.style.top = "0";
  popup.style.left = Math.max(0, Math.min(x + 14, innerWidth - popup.offsetWidth - 20)) + "px";
  popup.style.top = Math.max(0, Math.min(y + 14, innerHeight - popup.offsetHeight - 4)) + "px";
}

const [tip] = all("#tip");

/** @param {MouseEvent} event */
function showTip(event) {
  const [nearest, ...others] = spotsAt(event);
  tip.hidden = !nearest;
  if (!nearest) return;
  const list = others.map(nameOf).join(others.length > 12 ? ", " : "\n");
  tip.textContent = nearest.dataset.tip + (list ? `\n\nAlso here:\n${list}` : "");
  showAt(tip, event.clientX, event.clientY);
}

// A spot's <title> serves where scripts are off, but a browser shows it only after a delay.
for (const spot of all(".spot")) {
  spot.dataset.tip = spot.textContent ?? "";
  spot.replaceChildren();
}
document.addEventListener("click", sortOnRequest);
document.addEventListener("keydown", sortOnRequest);
document.addEventListener("mouseover", showTip);
document.addEventListener("mousemove", showTip);
addEventListener("scroll", () => (tip.hidden = true));
